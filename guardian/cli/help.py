"""How help looks: each command's ends with an example, and a flag shows no type."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

EXAMPLES = {
    "": "guardian demo",
    "alert-test": "guardian alert-test --profile prod",
    "check": "guardian check tfplan",
    "demo": "guardian demo",
    "doctor": "guardian doctor --probe",
    "drill": "guardian drill --profile staging",
    "export": "guardian export 27ed8c -o case.json",
    "findings": "guardian findings --since 7d --status open --resource 'orders*'",
    "holds": "guardian holds list",
    "holds clear": "guardian holds clear --profile prod",
    "holds list": "guardian holds list --format json",
    "holds policy": "guardian holds policy > deny.json",
    "holds resume": "guardian holds resume --profile prod",
    "policy": "guardian policy > guardian-reader.json",
    "redrive": "guardian redrive --profile prod",
    "release": "guardian release role/orders --for 30m --reason 'Renaming it'",
    "replay": "guardian replay --history 7d",
    "report": "guardian report --since 30d -o report.html",
    "resolve": "guardian resolve 27ed8c --reason 'orders is retired on Friday'",
    "restore": "guardian restore 27ed8c --yes",
    "run": "guardian run -- terraform apply tfplan",
    "scan": "guardian scan --region eu-west-1 --fail-on critical",
    "show": "guardian show 27ed8c",
    "silence": "guardian silence --resource 'orders*' --for 2h --reason 'Moving to a new role'",
    "silence end": "guardian silence end 5f3a9c01",
    "silence list": "guardian silence list --all",
    "stackset": "guardian stackset -o stackset",
    "sweep": "guardian sweep --profile prod",
    "timeline": "guardian timeline role/orders --since 2026-03-02",
    "uses": "guardian uses role/orders",
    "why": "guardian why role/orders",
}


def epilog(path: str) -> str | None:
    return f"Example: {EXAMPLES[path]}" if path in EXAMPLES else None


def _without_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""  # Typer would show <bool>, as if the flag took a value.
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

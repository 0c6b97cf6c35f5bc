"""guardian drill"""

import signal
import sys
from typing import Annotated

import typer

from guardian.aws.install import deployed_settings
from guardian.cli import output
from guardian.cli.account import connect
from guardian.cli.options import Format, FormatOption
from guardian.cli.output import Style
from guardian.drill import checklist
from guardian.drill.checklist import Result
from guardian.drill.props import TAG, Props
from guardian.drill.steps import Drill
from guardian.model import drills
from guardian.model.commands import guardian_command
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.times import parse_duration

_STYLES = {"ok": Style.GREEN, "skipped": Style.DIM, "failed": Style.RED}


def drill(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    page: Annotated[bool, typer.Option("--page", help="Alert at full severity, and page too.")] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Only remove what a killed drill left.")] = False,
    wait: Annotated[str, typer.Option(metavar="DURATION", help="How long to wait at each step.")] = "6m",
    form: FormatOption = Format.TABLE,
) -> None:
    """Harm throwaway resources for real, and time each link of the answer."""
    seconds, account = parse_duration(wait), connect()
    aws, install = account.aws, account.install
    settings = deployed_settings(aws, install) if install else account.settings
    props = Props(aws, account.region, settings, drills.new_stem(pages=page))
    where = f"account {aws.account}, in {account.region}"
    if clean:
        _clean(props, where, yes)
        return
    output.warn([_announcement(props, where, page, has_stack=install is not None)])
    _ask(yes)
    steps: list[Result] = []
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled job cleans up too.
    try:
        for step in checklist.run(Drill(props, account.table() if install else None, seconds).steps()):
            steps.append(step)
            if form is Format.TABLE:
                _print(step)
    finally:
        signal.signal(signal.SIGTERM, before)
        output.warn(["Removing what the drill made..."])
        is_clean = _remove(props, *props.own())
    has_passed = all(step.status != "failed" for step in steps)
    if form is Format.JSON:
        output.print_json({"passed": has_passed, "cleaned": is_clean, "steps": steps})
    raise typer.Exit(1 if not has_passed else 0 if is_clean else Unreadable.exit_status)


def _announcement(props: Props, where: str, page: bool, *, has_stack: bool) -> str:
    alerts = "It sends alerts that are marked as a drill, and " + ("WILL PAGE." if page else "pages nobody.")
    return (
        f"As {props.aws.caller()}, this makes three roles and two functions in {where}. "
        f"They are named {props.stem}-*, are tagged {TAG}, and are deleted at the end. "
        "Roles are free, and the functions are never invoked, so it costs under a cent. "
        + (alerts if has_stack else "No stack is deployed there, so it tries only the gate.")
    )


def _clean(props: Props, where: str, yes: bool) -> None:
    functions, roles = props.left_over()
    if not (functions or roles):
        output.say(f"No drill has left anything in {where}.")
        return
    named = [*(f"function {name}" for name in functions), *(f"role {name}" for name in roles)]
    output.warn([f"This deletes, from {where}: {', '.join(named)}."])
    _ask(yes)
    if not _remove(props, functions, roles):
        raise typer.Exit(Unreadable.exit_status)
    output.say("They are gone.")


def _ask(yes: bool) -> None:
    if not (yes or (sys.stdin and sys.stdin.isatty() and typer.confirm("Go ahead?", err=True))):
        raise GuardianError("Nothing was changed. To go ahead without being asked, add --yes.")


def _remove(props: Props, functions: list[str], roles: list[str]) -> bool:
    if errors := list(dict.fromkeys(map(str, props.remove(functions, roles)))):
        again = guardian_command("drill", "--clean", region=props.region)
        output.warn([*errors, f"Something may be left. Mend that, and run: {again}"])
    return not errors


def _print(step: Result) -> None:
    took = "" if step.status == "skipped" else f"{step.seconds:.0f} s"
    output.say(f"{step.status:<8}", _STYLES[step.status], end="")
    output.say(output.one_line(f"{step.name:<16} {took:>6}  {step.detail}"))
    if step.fix:
        output.say(f"{'':<33}Next: {step.fix}")
    sys.stdout.flush()

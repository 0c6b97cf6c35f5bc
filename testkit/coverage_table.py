"""Run as a module, it writes the table in docs/coverage.md from what the services declare."""

from pathlib import Path

from guardian import services
from guardian.model.kinds import ANY
from guardian.model.traits import SlowUpdates
from guardian.services import holding

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
_START = "<!-- Generated: python -m testkit.coverage_table -->\n"
_END = "<!-- End of what is generated. -->\n"
_HEADINGS = ("Service", "References", "Updates followed", "Permissions", "Watch", "Hold", "Gate")


_CATALOG = services.enabled().catalog
_BY_NAME = {kind.name: kind for kind in (*_CATALOG.kinds, ANY)}


def _is_indirection(kind):
    """It only leads from a user to what is used, as a key's alias does."""
    return bool(kind.uses) and not kind.workload and not (kind.read and _CATALOG.can_be_missed(kind))


def _used(kind, passed):
    """The name of each target, with whether the use goes on to what the target uses."""
    for reference in kind.references:
        for target in (_BY_NAME[each.name] for each in reference.targets):
            if not _is_indirection(target):
                yield "any other type" if target is ANY else target.name, reference.leads_on
            elif target not in passed and passed[0].name not in target.uses:
                yield from _used(target, (*passed, target))


def _references(service):
    for kind in (kind for kind in service.kinds if not _is_indirection(kind)):
        used = list(dict.fromkeys(_used(kind, (kind,))))
        noun = f"**{kind.name}**" if kind.can_be_live else kind.name
        arrows = {"→": [name for name, leads_on in used if leads_on]}
        arrows["⇢"] = [name for name, leads_on in used if not leads_on and name not in arrows["→"]]
        if used or kind.guarded or kind.workload:
            yield noun + ";".join(f" {arrow} {', '.join(names)}" for arrow, names in arrows.items() if names)


def _row(service):
    actions = {action for kind in service.kinds for action in (*kind.actions, *kind.discover_actions)}
    cells = (
        [f"`{service.name}`"],
        _references(service),
        (f"{kind.name}: {slow.followed}" for kind in service.kinds if (slow := kind.trait(SlowUpdates))),
        (f"`{action}`" for action in sorted(actions)),
        ["replay only" if service.is_replay_only else "yes"],
        sorted(operation for name, operation in holding.DENIED if name == service.name),
        sorted(service.dangerous),
    )
    return ["<br>".join(cell) or "-" for cell in cells]


def table():
    enabled = services.enabled()
    rows = [_row(service) for service in sorted(enabled, key=lambda service: service.name)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (_HEADINGS, ["---"] * len(_HEADINGS), *rows))


def current_page():
    before, _, rest = PAGE.read_text().partition(_START)
    return f"{before}{_START}\n{table()}\n{_END}{rest.partition(_END)[2]}"


if __name__ == "__main__":
    PAGE.write_text(current_page())

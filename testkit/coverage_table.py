"""Run as a module, it writes the table in docs/coverage.md from what the services declare."""

from pathlib import Path

from guardian import services
from guardian.model.traits import SlowUpdates
from guardian.services import holding

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
_START = "<!-- Generated: python -m testkit.coverage_table -->\n"
_END = "<!-- End of what is generated. -->\n"
_HEADINGS = ("Service", "References", "Updates followed", "Permissions", "Watch", "Hold", "Gate")


def _is_indirection(kind):
    """It only leads from a user to what is used."""
    return not kind.workload and bool(kind.uses) and (not kind.guarded or kind.read is None)


def _used(kind, by_name, passed=()):
    for name in kind.uses:
        if name not in passed:
            target = by_name[name]
            yield from _used(target, by_name, (*passed, name)) if _is_indirection(target) else [name]


def _references(service, by_name):
    for kind in service.kinds:
        used = list(dict.fromkeys(_used(kind, by_name)))
        noun = f"**{kind.name}**" if kind.workload or kind.idle_after else kind.name
        if _is_indirection(kind):
            continue
        if used and kind.name not in used:  # A template refers to its own name, which leads back to it.
            yield f"{noun} → {', '.join(used)}"
        elif kind.guarded or kind.workload:
            yield noun


def _row(service, by_name):
    actions = {action for kind in service.kinds for action in (*kind.actions, *kind.discover_actions)}
    cells = (
        [f"`{service.name}`"],
        _references(service, by_name),
        (f"{kind.name}: {slow.followed}" for kind in service.kinds if (slow := kind.trait(SlowUpdates))),
        (f"`{action}`" for action in sorted(actions)),
        ["replay only" if service.is_replay_only else "yes"],
        sorted(operation for name, operation in holding.DENIED if name == service.name),
        sorted(service.dangerous),
    )
    return ["<br>".join(cell) or "-" for cell in cells]


def table():
    enabled = services.enabled()
    by_name = {kind.name: kind for kind in enabled.catalog.kinds}
    rows = [_row(service, by_name) for service in sorted(enabled, key=lambda service: service.name)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (_HEADINGS, ["---"] * len(_HEADINGS), *rows))


def current_page():
    before, _, rest = PAGE.read_text().partition(_START)
    return f"{before}{_START}\n{table()}\n{_END}{rest.partition(_END)[2]}"


if __name__ == "__main__":
    PAGE.write_text(current_page())

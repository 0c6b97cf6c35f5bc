"""The IAM actions that the declared reads need."""

from collections import defaultdict
from collections.abc import Iterable

from guardian.model.kinds import Kind


def read_actions(kinds: Iterable[Kind], *, discover: bool) -> list[tuple[tuple[str, ...], list[str]]]:
    """Each set of ARN patterns, with the actions that apply to it. `discover` adds the list calls."""
    targets: dict[str, set[str]] = defaultdict(set)
    for kind in kinds:
        for action in (*kind.actions, *(kind.discover_actions if discover else ())):
            targets[action].update(kind.action_resources.get(action, ("*",)))
    actions: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for action, resources in sorted(targets.items()):
        actions[("*",) if "*" in resources else tuple(sorted(resources))].append(action)
    return sorted(actions.items())

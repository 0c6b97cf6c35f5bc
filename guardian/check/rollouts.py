"""Updates that are already running when a change is checked."""

from collections.abc import Iterable, Iterator, Sequence

from guardian.graph.reach import Graph
from guardian.model.facts import Fact, Seen, Source

_LANDING = Source("rollout", "The end of a running update", "read")


def landings(graph: Graph, targets: Iterable[str], planned: Sequence[Fact], at: float) -> Iterator[Fact]:
    """The targets' users arrive where they are heading, unless the change sends them elsewhere.

    Terraform's state has an ECS service on its new role as soon as UpdateService returns. A plan that is made
    during the rollout therefore shows no move, while a read still shows the old role in use.
    """
    key = graph.catalog.key
    moved = {(key(fact.resource), fact.says.slot) for fact in planned}
    needed = {each for target in map(key, targets) for each in (target, *graph.watchers(target))}
    for user in {user for target in needed for user in graph.users(target)}:
        for name, slot in graph.timeline(user).slots.items():
            if slot.running and (user, name) not in moved:
                goal = slot.running.started
                yield Fact(graph.arn(user), at, Seen(name, goal.value, goal.refs, goal.part), _LANDING)

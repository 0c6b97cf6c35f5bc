"""What any rule would find, had two calls of one second come in the other order. It is worth an `info`."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from guardian.graph.folds import Folds
from guardian.graph.reach import Graph
from guardian.graph.ties import rival
from guardian.graph.timeline import Timeline
from guardian.model.advice import Advice
from guardian.model.facts import Fact
from guardian.model.kinds import Catalog
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext

_ADVICE = Advice(
    impact="CloudTrail's times are whole seconds, so only a live read can tell whether any harm was done.",
    by_hand="look at it in AWS, and deploy again if it is not as your code says",
)


class _OtherOrder(Folds):
    def __init__(self, last: frozenset[str]) -> None:
        self._last = last

    def timeline(self, key: str, facts: list[Fact], catalog: Catalog) -> Timeline:
        return Timeline(key, facts, catalog, self._last)


def episodes(
    context: RuleContext, found: Sequence[Episode], rules: Callable[[RuleContext], list[Episode]]
) -> Iterator[Episode]:
    """`found` is what `rules` give for the assumed order. The watch reads a tie before it has settled."""
    key, graph = context.key, context.graph
    unsettled = () if context.at_once else context.timeline.ties
    ties = [tie for tie in unsettled if tie[0].at + context.settling <= context.now]
    if not ties:
        return
    other = Graph(graph, graph.catalog, _OtherOrder(frozenset(it.id for it in map(rival, ties) if it)))
    cases = [(replace(context, graph=other), found)]
    # In the other order, a function that was given two roles may run as the one that has since been deleted.
    for target, uses in other.reach(key).items():
        if uses[-1].end == NEVER and all(use.end < NEVER for use in graph.reach(key).get(target, ())):
            alone = other.among(target, {key: uses[-1].path[-1]})
            cases.append((replace(context, graph=alone, key=target), rules(replace(context, key=target))))
    for case, known in cases:
        for episode in rules(case):
            is_harm = episode.due < episode.end == NEVER and not episode.is_doubtful
            if is_harm and not any(_is_same(episode, each) for each in known):
                yield replace(
                    episode,
                    title=f"{episode.title}, if calls of one second came in the other order",
                    due=NEVER,
                    noted=episode.due,
                    evidence=(*episode.evidence, *(fact for tie in ties for fact in tie)),
                    watches=(*episode.watches, case.key),
                    advice=_ADVICE,
                )


def _is_same(episode: Episode, known: Episode) -> bool:
    """Two findings with one start would have one id."""
    is_at_the_same_time = known.end == NEVER or known.start == episode.start
    return (known.rule, known.resource) == (episode.rule, episode.resource) and is_at_the_same_time

"""The one evaluator: facts, laid over a base graph, give episodes and findings. It reads and stores nothing.

The judge has only a base, the table. A replay has only facts. The check and the gate have both: what live
reads show of an account, and what a plan or a call would do to it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from guardian import rules
from guardian.engine import wording
from guardian.graph import policies
from guardian.graph.joins import ends_of
from guardian.graph.reach import Graph
from guardian.model.facts import Fact
from guardian.model.findings import Finding
from guardian.model.kinds import Catalog
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.rules.left_behind.followers import leader_of

OnFault = Callable[[str, Exception], None]
"""Is told of a resource that could not be evaluated, by its key."""

STEP = 0.001
"""The seconds between the steps of a plan. Thousands of them still fit in a settling period."""


@dataclass(frozen=True)
class Conclusion:
    """One episode, with what it takes to word it."""

    context: RuleContext
    episode: Episode

    @property
    def is_open_harm(self) -> bool:
        now = self.context.now
        return self.episode.standing(now) is Standing.HARM and not self.episode.is_over(now)

    @cached_property
    def finding(self) -> Finding:
        identifier = wording.finding_id(self.context, self.episode)
        is_harm = self.episode.standing(self.context.now) is Standing.HARM
        return wording.describe(self.context, self.episode, identifier=identifier, is_harm=is_harm)

    @property
    def source_ids(self) -> set[str]:
        """The calls and reads that it rests on."""
        return {fact.source.id for fact in (self.episode.cause, *self.episode.evidence)}


@dataclass(frozen=True, slots=True)
class Evaluation:
    """All that the rules conclude about one resource."""

    context: RuleContext
    episodes: Sequence[Episode]

    @classmethod
    def of(cls, context: RuleContext) -> "Evaluation":
        return cls(context, rules.episodes(context))

    @property
    def conclusions(self) -> list[Conclusion]:
        return [Conclusion(self.context, episode) for episode in self.episodes]


def _fail(_key: str, error: Exception) -> None:
    raise error


def evaluate(
    base: Graph,
    facts: Iterable[Fact] = (),
    *,
    now: float,
    settling: float = 60,
    at_once: bool = True,
    subjects: Iterable[str] | None = None,
    on_fault: OnFault = _fail,
) -> Iterator[Evaluation]:
    """Evaluate `subjects`, which are keys, and what watches them, such as the images in a repository.

    By default the subjects are the resources that `facts` are about, and all that those use.
    """
    overlay = _Overlay(base, facts)
    graph = Graph(overlay, base.catalog)

    def context(key: str) -> RuleContext:
        return RuleContext(graph, key, now, settling, at_once)

    for key in overlay.changed():
        try:
            overlay.link(context(key))
        except Exception as error:
            on_fault(key, error)
    graph.forget_users()
    keys = overlay.concerned() if subjects is None else set(subjects)
    for key in sorted(keys.union(*map(graph.watchers, keys))):
        try:
            evaluation = Evaluation.of(context(key))
        except Exception as error:
            on_fault(key, error)
        else:
            yield evaluation


def conclusions(evaluations: Iterable[Evaluation], facts: Iterable[Fact]) -> list[Conclusion]:
    """What these facts cause or add to, as opposed to what was wrong before them."""
    ours = {fact.source.id for fact in facts}
    every = (each for evaluation in evaluations for each in evaluation.conclusions)
    return [each for each in every if not ours.isdisjoint(each.source_ids)]


def watched_by(context: RuleContext) -> set[str]:
    """What its verdict rests on besides what it uses: an image's repository, a node group's cluster."""
    # An alias that has gone is a finding of its own only while its function exists.
    graph, key = context.graph, context.key
    owner = graph.catalog.owner(key) if context.timeline.absence else None
    texts = (arn for arn in policies.managed(context.timeline) if not policies.is_awss_own(arn))
    ends = (link.target for link in ends_of(context.timeline))
    rests_on = (graph.container(key), leader_of(context), owner, *ends, *filter(graph.catalog.knows, texts))
    return {each for each in rests_on if each and each != key}


def empty_graph(catalog: Catalog) -> Graph:
    return Graph(_Nothing(), catalog)


class _Nothing:
    def facts(self, key: str) -> Sequence[Fact]:
        return ()

    def users(self, key: str) -> Mapping[str, str]:
        return {}

    def watchers(self, key: str) -> Collection[str]:
        return ()


class _Overlay:
    """A base graph with more facts, and with the references that those facts make."""

    def __init__(self, base: Graph, facts: Iterable[Fact]) -> None:
        self._base = base
        self._facts: dict[str, dict[str, Fact]] = defaultdict(dict)
        self._users: dict[str, dict[str, str]] = defaultdict(dict)
        self._watchers: dict[str, set[str]] = defaultdict(set)
        for fact in facts:
            self._facts[base.catalog.key(fact.resource)][fact.id] = fact

    def facts(self, key: str) -> Sequence[Fact]:
        return [*self._base.facts(key), *self._facts.get(key, {}).values()]

    def users(self, key: str) -> Mapping[str, str]:
        return {**self._base.users(key), **self._users.get(key, {})}

    def watchers(self, key: str) -> Collection[str]:
        return {*self._base.watchers(key), *self._watchers.get(key, ())}

    def changed(self) -> list[str]:
        """Whose references may be new. A new role in an instance profile is new to its users too."""
        onward = (key for key in self._facts if self._base.catalog.kind(key).uses)
        return list(
            dict.fromkeys([*self._facts, *(user for key in onward for user in self._base.users(key))])
        )

    def link(self, context: RuleContext) -> None:
        for target, uses in context.graph.reach(context.key).items():
            self._users[target][context.key] = uses[-1].path[-1]
        for watched in watched_by(context):
            self._watchers[watched].add(context.key)

    def concerned(self) -> set[str]:
        return {*self._facts, *self._users}

"""The policies that a role or a resource had at each time, with the texts of managed ones filled in."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import filterfalse, pairwise
from typing import NamedTuple

from guardian.graph.reach import Graph
from guardian.graph.slot import SlotValue
from guardian.graph.spans import SpanIndex, overlap
from guardian.graph.timeline import Incarnation, Timeline
from guardian.model.arns import Arn, is_arn
from guardian.model.aws_policies import well_known
from guardian.model.facts import ACCESS, GRANT, TEXT, Fact, Seen, Set
from guardian.model.needs import Admits
from guardian.model.permissions import Document
from guardian.model.policies import takes_away
from guardian.model.times import ALWAYS, NEVER
from guardian.model.traits import HoldsPolicies

_MOST_TEXTS = 100
"""Each is a request, and a role holds about 20 at once. Those that left it longer ago count as unknown."""


class Policy(NamedTuple):
    """One text of one policy, for as long as it applied."""

    name: str
    document: Document
    start: float
    end: float
    opened: Fact
    closed: Fact | None


class Era(NamedTuple):
    """A stretch in which none of a resource's policies changed."""

    start: float
    end: float
    policies: Sequence[Policy]
    incarnation: Incarnation
    may_have_more: bool
    """A role or function that is older than the record may, until a read has listed its policies."""

    @property
    def documents(self) -> list[Document]:
        return [each.document for each in self.policies] + [None] * self.may_have_more

    def narrows(self, before: "Era") -> bool:
        """Could something that was allowed before be denied now?"""
        is_same = self.incarnation is before.incarnation
        return is_same and None not in before.documents and takes_away(before.documents, self.documents)


def eras(graph: Graph, key: str) -> list[Era]:
    timeline = graph.timeline(key)
    policies = SpanIndex(_policies(graph, timeline))
    has_many = _family(timeline) != ACCESS
    moments = sorted({at for each in policies.all for at in (each.start, each.end)})

    def between(start: float, end: float) -> list[float]:
        return moments[bisect_right(moments, start) : bisect_left(moments, end)]

    return [
        Era(start, end, policies.covering(start), life, has_many and life.known_from == NEVER)
        for life in (timeline.incarnations if moments else ())
        for start, end in pairwise([life.start, *between(life.start, life.end), life.end])
    ]


def narrowings(graph: Graph, key: str) -> list[Era]:
    timeline = graph.timeline(key)
    has_policies = timeline.kind.has(HoldsPolicies) or timeline.kind.has(Admits)
    found = eras(graph, key) if has_policies and timeline.family(_family(timeline)) else []
    return [era for before, era in pairwise(found) if era.narrows(before)]


def may_have_narrowed(graph: Graph, key: str, since: float) -> bool:
    """Is it worth the reads that would tell? A text that is not known may have allowed anything."""
    timeline = graph.timeline(key)
    every = _texts(timeline) or list(_policies(graph, timeline))
    old, new = ({(it.name, it.document) for it in every if it.start <= at <= it.end} for at in (since, NEVER))
    gone, come = ([document for _, document in each] for each in (old - new, new - old))
    return timeline.incarnation is not None and bool(old) and (None in gone or takes_away(gone, come))


def managed(timeline: Timeline) -> list[str]:
    """The ARNs of the managed policies that are attached to it now."""
    return [name for name, slot in timeline.family(GRANT).items() if slot.current and is_arn(name)]


def is_awss_own(policy: str) -> bool:
    return Arn.parse(policy).account == "aws"


def unread(graph: Graph, key: str) -> Iterator[str]:
    """Those of a role's managed policies whose present text neither an event nor a read has shown."""
    for arn in filterfalse(well_known, managed(graph.timeline(key))):
        timeline = graph.timeline(graph.catalog.key(arn))
        if not (timeline.absence or any(each.end == NEVER and each.document for each in _texts(timeline))):
            yield arn


def _family(timeline: Timeline) -> str:
    own = timeline.kind.trait(Admits)
    return GRANT if timeline.kind.has(HoldsPolicies) else own.family if own else ACCESS


def _policies(graph: Graph, timeline: Timeline) -> Iterator[Policy]:
    own, family = timeline.kind.trait(Admits), _family(timeline)
    latest_first = sorted(
        ((name, slot.history) for name, slot in timeline.family(family).items() if slot.history),
        key=lambda each: -each[1][-1].end,
    )
    looked_up = {name for name, _ in latest_first[:_MOST_TEXTS] if not well_known(name)}
    for name, slot in timeline.family(family).items():
        for held in slot.history:
            if family == GRANT and is_arn(name):
                texts = _texts(graph.timeline(graph.catalog.key(name))) if name in looked_up else []
                yield from _while_attached(name, held, texts)
            else:
                document = own.as_policy(held.document) if own and held.document else held.document
                yield Policy(name, document, held.start, held.end, held.opened, held.closed)


def _while_attached(arn: str, held: SlotValue, texts: Sequence[Policy]) -> Iterator[Policy]:
    # Until its first text, and between a delete and a create, only AWS's best-known policies are known.
    edges = [ALWAYS, *(at for each in texts for at in (each.start, each.end)), NEVER]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    unseen = [Policy(arn, well_known(arn), *gap, held.opened, None) for gap in gaps]
    for text in (*texts, *unseen):
        if span := overlap(text, held):
            opened = held.opened if span.start == held.start else text.opened
            yield Policy(
                arn, text.document, *span, opened, held.closed if span.end == held.end else text.closed
            )


def _texts(policy: Timeline) -> list[Policy]:
    """SetDefaultPolicyVersion names only a version. Another call, or a read, has given its text."""
    found = []
    for held in policy.slot(TEXT).history:
        life = policy.incarnation_at(held.start)
        said = (fact.says for fact in (life.facts if life and held.value else ()))
        given = (it.document for it in said if isinstance(it, Set | Seen) and it.value == held.value)
        document = held.document or next(filter(None, given), None)
        found.append(Policy(policy.key, document, held.start, held.end, held.opened, held.closed))
    return found

"""What exists, so that an environment's values can be matched in memory. No value is stored or printed."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from guardian.graph.reach import Graph
from guardian.model.arns import Arn, partition_of
from guardian.model.errors import Unreadable
from guardian.model.facts import Active
from guardian.model.findings import Rule
from guardian.model.kinds import Catalog, Kind
from guardian.model.mentions import MENTIONS, Targets, mentioned
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.times import ALWAYS, DAY, MINUTE
from guardian.model.traits import KnownByName
from guardian.services import evidence
from guardian.services.declare import Resource
from guardian.store import resources

if TYPE_CHECKING:
    from guardian.engine.engine import Engine

_ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:\d{12}:[\w+=.@:/-]{1,512}", re.ASCII)
_QUEUE_URL = re.compile(r"sqs\.([\w-]+)\.amazonaws\.com(?:\.cn)?/(\d{12})/([\w-]+(?:\.fifo)?)", re.ASCII)
_MOST_LOOKUPS = 20
_LIST_LASTS, _RECORD_LASTS = 15 * MINUTE, 5


class Directory:
    """A sweep asks AWS's lists. An event has only the record, so that it lists nothing in AWS.

    What is neither on record nor named by its ARN or URL, such as an old parameter, waits for a sweep.
    """

    def __init__(self) -> None:
        self._cached: dict[tuple[Kind, str, bool], tuple[float, Targets]] = {}

    def mentioned(
        self, engine: "Engine", graph: Graph, user: str, values: Collection[str], *, is_swept: bool
    ) -> set[str]:
        # What it, or a version's function, has named before may be gone by now, and that is the harm.
        key = graph.catalog.key(user)
        named = [link.arn for link in graph.timeline(key).slot(MENTIONS).links]
        if values and (function := graph.catalog.owner(key)):
            named += resources.last_evaluation(engine.store, function).reach  # One row, unlike its facts.
        known = [Targets(named)]
        if values and engine.seeks_mentions:
            region = Arn.parse(user).region
            known += (self._of(engine, kind, region, is_swept) for kind in known_by_name(graph.catalog))
            found = {graph.catalog.key(arn) for each in known for arn in each.identified_in(values)}
            known.append(Targets(_written_out(engine, graph, values, found)))
        return mentioned(values, user, known)

    def _of(self, engine: "Engine", kind: Resource, region: str, is_swept: bool) -> Targets:
        until, found = self._cached.get((kind, region, is_swept), (ALWAYS, None))
        if found is None or until <= engine.clock():
            arns = set(resources.workloads(engine.store, kind.name, region if "{region}" in kind.arn else ""))
            with suppress(Unreadable):  # The sweep lists each kind itself, and reports the failure there.
                arns.update(listed(engine.aws, kind, region) if is_swept and engine.aws else ())
            found, lasts = Targets(arns), _LIST_LASTS if is_swept else _RECORD_LASTS
            self._cached[kind, region, is_swept] = engine.clock() + lasts, found
        return found


def known_by_name(catalog: Catalog) -> list[Resource]:
    return [kind for kind in catalog.kinds if isinstance(kind, Resource) and kind.has(KnownByName)]


def listed(aws: Aws, kind: Resource, region: str) -> list[str]:
    """All of a kind. Its `discover` may leave out those that refer to nothing."""
    with surprises_as_unknown(f"list {kind.name}"):
        if kind.listed:
            return [arn for arn, _ in kind.listing(aws, region)]
        return list(kind.discover(aws, region) if kind.discover else ())


def _written_out(engine: "Engine", graph: Graph, values: Collection[str], found: set[str]) -> Iterator[str]:
    """The ARNs and queue URLs in the values, if they exist. The event that made one may be late."""
    assert engine.aws
    catalog = graph.catalog
    text = "\n".join(values)
    written = _ARN.findall(text)
    written += (str(Arn(partition_of(url[0]), "sqs", *url)) for url in _QUEUE_URL.findall(text))
    # A qualifier or a path may follow: `table/orders/index/by-day`.
    starts = {arn[: cut.start()] for arn in written for cut in re.finditer("[:/]|$", arn)}
    followed = {arn for arn in starts if isinstance(catalog.kind(arn), Resource) and catalog.kind(arn).read}
    unknown = (arn for arn in Targets(followed).identified_in(values) if catalog.key(arn) not in found)
    for arn in sorted(it for it in unknown if Arn.parse(it).account == engine.aws.account)[:_MOST_LOOKUPS]:
        # Only AWS's spelling is kept: GetRole answers whatever path a value has put before the role's name.
        if graph.timeline(catalog.key(arn)).incarnation:
            yield graph.arn(catalog.key(arn))
            continue
        with suppress(Unreadable):  # Its message would quote a text that may name nothing.
            yield from filter(None, [catalog.kind(arn).find(engine.aws, arn)])


def traffic(engine: "Engine", graph: Graph, arn: str) -> list[Active]:
    """When a mentioned resource was last used, in the day before its delete or before now."""
    key = graph.catalog.key(arn)
    absence, uses = graph.timeline(key).absence, graph.uses_at(key, engine.clock(), Rule.DELETED_IN_USE)
    at = absence.start if absence else engine.clock()
    # Metrics lag by minutes, but they cost money, and a harm can stay open for months.
    if not (engine.aws and evidence.can_read(arn) and engine.clock() < at + DAY):
        return []
    if use := next((each for each in uses if each.is_mention), None):
        with suppress(Unreadable):  # Evidence can only raise a verdict.
            region = Arn.parse(arn).region or Arn.parse(use.workload).region
            last = evidence.measured(engine.aws, region, [arn], at)[arn].used_at
            return [Active(last)] if last else []
    return []

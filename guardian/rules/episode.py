"""What a rule is given, and what it gives back."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from guardian.graph.reach import Graph, Use
from guardian.graph.spans import runs
from guardian.graph.timeline import Timeline
from guardian.model.advice import Advice, Lost, Variant
from guardian.model.crowds import Crowd
from guardian.model.facts import LABEL, Fact
from guardian.model.findings import Rule
from guardian.model.times import MINUTE, NEVER

# An event may be dated a little ahead of our clock. Only an end well ahead has not happened yet.
_CLOCK_SKEW = 5 * MINUTE


class RuleContext(Struct, frozen=True):
    graph: Graph
    key: str
    now: float
    settling: float
    at_once: bool = False
    """Give no deploy time to finish: for a scan, and for the gate."""
    crowd: Crowd | None = None
    """Set if the graph shows only some of the resource's users."""

    @property
    def timeline(self) -> Timeline:
        return self.graph.timeline(self.key)

    @property
    def arn(self) -> str:
        return self.graph.arn(self.key)

    def label(self, arn: str | None = None) -> str:
        arn, catalog = arn or self.arn, self.graph.catalog
        slot = self.graph.timeline(catalog.key(arn)).slots.get(LABEL) if catalog.kind(arn).workload else None
        return (slot.history[-1].value if slot and slot.history else None) or catalog.label(arn)

    def grace_until(self, deadline: float) -> float:
        return min(deadline, self.now) if self.at_once else deadline

    def settled_at(self, start: float) -> float:
        return self.grace_until(start + self.settling)


class Standing(Enum):
    NOTHING = auto()
    PENDING = auto()
    INFO = auto()
    HARM = auto()


class Episode(Struct, frozen=True, kw_only=True):
    rule: Rule
    variant: Variant = Variant.PLAIN
    resource: str
    title: str
    start: float
    end: float = NEVER
    due: float = NEVER
    """It is harm if it lasts beyond this."""
    noted: float = NEVER
    """It is worth an `info` if it lasts until this."""
    is_near_miss: bool = False
    """It is worth an `info` if it ends before it is due."""
    is_instant: bool = False
    """It is resolved from the start, and is judged when due all the same."""
    is_doubtful: bool = False
    """Events suggest it, but a lost one would explain it as well. Only a live read can raise it."""
    cause: Fact
    """The call to blame, or else the read that showed it."""
    closed: Fact | None = None
    evidence: tuple[Fact, ...] = ()
    uses: tuple[Use, ...] = ()
    affected: tuple[str, ...] = ()
    """Who suffers, where no use says."""
    watches: tuple[str, ...] = ()
    """Other resources whose facts it rests on."""
    slot: str | None = None
    wanted: str | None = None
    actual: str | None = None
    lost: tuple[Lost, ...] = ()
    advice: Advice | None = None
    """Takes the place of the service's, where too little is known to give commands."""

    def is_over(self, now: float) -> bool:
        return self.end <= now + _CLOCK_SKEW

    def is_history(self, now: float, after: float) -> bool:
        """Did Guardian learn of its end over `after` seconds ago? The event that ended it may come late."""
        learned = self.closed.received if self.closed else self.end
        return self.is_over(now) and learned < now - after

    def standing(self, now: float) -> Standing:
        if self.is_instant:
            if now < min(self.due, self.noted):
                return Standing.PENDING
            return Standing.HARM if self.due <= now else Standing.INFO
        if self.due < self.end and (self.due <= now or self.is_over(now)):
            return Standing.HARM
        if self.noted <= min(now, self.end):
            return Standing.INFO
        if not self.is_over(now):
            return Standing.PENDING
        return Standing.INFO if self.is_near_miss else Standing.NOTHING

    def next_change(self, now: float) -> float:
        """When the clock alone would change its standing."""
        if self.is_over(now) and not self.is_instant:
            return NEVER
        return min((at for at in (self.due, self.noted, self.end) if at > now), default=NEVER)


def merged(episodes: Iterable[Episode]) -> Iterator[Episode]:
    """Make one of the episodes on a resource that run into each other. Repeats add evidence."""
    by_resource: dict[str, list[Episode]] = {}
    for episode in episodes:
        by_resource.setdefault(episode.resource, []).append(episode)
    for same in by_resource.values():
        for whole, parts in runs(same):
            first = min(parts, key=lambda part: (part.due >= part.end, part.due))
            last = max(parts, key=lambda part: part.end)
            yield replace(
                first,
                start=whole.start,
                end=whole.end,
                noted=min(part.noted for part in parts),
                closed=last.closed,
                # A part that ended early may have wanted a Lambda version that has since been deleted.
                wanted=first.wanted if first.end == last.end else last.wanted,
                evidence=tuple(fact for part in parts for fact in part.evidence),
            )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]

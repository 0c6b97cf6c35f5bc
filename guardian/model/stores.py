"""What is known of a store as it goes, and the `data-lost` verdict on that, which every layer shares."""

from enum import Enum, auto
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from guardian.model.errors import Unreadable
from guardian.model.findings import Severity
from guardian.model.spelling import counted
from guardian.model.times import DAY, spoken

YOUNG = 7 * DAY
"""Previews and tests come and go within this."""


class Contents(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A plan, a call and a live read each show a part of it. A default means "not shown"."""

    born: float | None = None
    count: int | None = None
    is_measured: bool = False
    """Its metrics of the last 24 hours were read."""
    used_at: float | None = None
    written_at: float | None = None
    """The last traffic in those hours, and the last write."""
    is_replica: bool = False
    """Its data is another's, as that of a cluster's member is."""
    is_protected: bool = False
    """AWS will refuse the delete."""
    is_retained: bool = False
    snapshot: str | None = None
    """The name of its final snapshot, which is empty if AWS chooses it."""
    engine: str | None = None
    """The restore of a cluster's snapshot must name it."""
    has_backups: bool = False
    keeps_backups: bool = False

    def __or__(self, other: Self) -> Self:
        shown = {name: it for name, it in asdict(other).items() if it is not None and it is not False}
        return replace(self, **shown)

    @property
    def is_busy(self) -> bool:
        return self.used_at is not None

    @property
    def is_empty(self) -> bool:
        """DynamoDB counts a table's items only every six hours."""
        return self.count == 0 and self.is_measured and self.written_at is None

    @property
    def copy(self) -> str | None:
        """Which copy outlives the delete, as a sentence."""
        if self.is_retained:
            return "The old one is retained."
        if self.snapshot is not None:
            return "A final snapshot stays."
        if self.has_backups and self.keeps_backups:
            return "Its backups stay, until they expire."
        return None

    def is_young(self, at: float) -> bool:
        return self.born is not None and at - self.born < YOUNG


class Weighed(NamedTuple):
    contents: Contents
    """What the reads that worked have shown."""
    errors: tuple[Unreadable, ...] = ()


class Successor(Enum):
    NONE = auto()
    RESTORED = auto()
    REWOUND = auto()
    """It is restored from the snapshot that the old one was made from, and lacks all that came since."""
    EMPTY = auto()
    FOLLOWED = auto()
    """It is empty, and a user is known to move to it."""


def verdict(
    contents: Contents, successor: Successor, at: float, *, is_transit: bool = False
) -> Severity | None:
    """None if nothing is lost. A queue or a stream `is_transit`: only what waits in it can be lost."""
    holds_data = bool(contents.count or contents.written_at)
    is_passing = successor is Successor.NONE and contents.is_young(at)
    if is_transit:
        has_messages = holds_data if contents.count is None else contents.count > 0
        if contents.is_retained or not has_messages:
            return None
        return Severity.INFO if is_passing else Severity.WARNING
    if contents.is_replica or contents.is_empty or successor is Successor.RESTORED:
        return None
    if contents.copy and successor is Successor.NONE:
        return None
    if contents.is_protected and not contents.is_retained:
        return Severity.WARNING if successor is Successor.FOLLOWED else Severity.INFO
    if successor is not Successor.NONE:
        return Severity.WARNING if contents.copy or successor is Successor.REWOUND else Severity.CRITICAL
    if is_passing:
        return Severity.INFO
    if contents.is_busy:
        return Severity.CRITICAL
    return Severity.WARNING if holds_data or contents.has_backups else Severity.INFO


def at_worst(contents: Contents) -> Contents:
    """As the evidence might show it. If that is no harm, no evidence is needed."""
    return contents | Contents(count=1, used_at=1)


def traffic(contents: Contents, at: float) -> str | None:
    """Completes "it ...". None if no metrics were read."""
    if last := contents.written_at or contents.used_at:
        return f"was {'written to' if contents.written_at else 'used'} {spoken(max(at - last, 0))} ago"
    return "shows no traffic in the last 24 hours" if contents.is_measured else None


def impact(contents: Contents, unit: str, at: float, *, is_past: bool = False) -> str:
    """What is lost, how much, and which copy stays."""
    amount = f"{'held' if is_past else 'holds'} {_about(contents.count, unit)}" if contents.count else None
    used = traffic(contents, at) if contents.is_busy or amount else None
    known = ", and ".join(filter(None, [amount, used]))
    if is_past:
        known = known.replace(" ago", " before its delete").replace(
            "shows no traffic in the", "had no traffic in its"
        )
    refused = "AWS will refuse to delete it, so its data stays." * contents.is_protected
    lost = "Its automated backups go with it." if contents.has_backups else "No copy is known to stay."
    notes = " It is less than seven days old." * contents.is_young(at)
    notes += " Its traffic was not read." * bool(amount and not contents.is_measured)
    copy = contents.copy if contents.is_retained else refused or contents.copy or lost
    return f"{f'It {known}.' if known else 'How much it holds is not known.'}{notes} {copy}"


def _about(count: int, unit: str) -> str:
    for name, size in (("billion", 10**9), ("million", 10**6)):
        if count >= size:
            return f"{count / size:,.1f} {name} {unit}s"
    return counted(count, unit)

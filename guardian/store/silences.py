"""Silences. They sort by their end, so that reading the active ones reads no others."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from guardian.settings.alerts import Match
from guardian.store.codec import decode, encode
from guardian.store.findings import KEEP_RESOLVED
from guardian.store.table import Key, Row, Store, sortable

_PARTITION = "silences"


class Silence(Struct, frozen=True, kw_only=True):
    id: str
    match: Match
    reason: str
    created_by: str
    start: float
    end: float
    ended_by: str | None = None
    """Who ended it early."""

    @property
    def label(self) -> str:
        """How the log of a muted alert names it."""
        return f"silence {self.id} by {self.created_by}: {self.reason}"


def together(parts: Sequence[Silence]) -> Silence:
    """Stands for several that each cover some of a finding's workloads. It is never stored."""
    authors, reasons = (
        dict.fromkeys(it) for it in zip(*((it.created_by, it.reason) for it in parts), strict=True)
    )
    id = "+".join(each.id for each in parts)
    return replace(parts[0], id=id, created_by=", ".join(authors), reason="; ".join(reasons))


def ids_in(id: str) -> list[str]:
    """Of the silences that must all last, for the one with this id to go on muting."""
    return id.split("+")


def add(store: Store, silence: Silence) -> None:
    store.write([_row_of(silence)])


def end(store: Store, silence: Silence, now: float, by: str) -> bool:
    """False if someone else ended it first."""
    before, after = _row_of(silence), _row_of(replace(silence, end=now, ended_by=by))
    moved = [before.key] if before.key != after.key else []
    return store.commit([after], moved, expect={before.key: before.token})


def active(store: Store, now: float) -> list[Silence]:
    rows = store.query(_PARTITION, low=sortable(now))
    return [silence for row in rows if (silence := decode(row.body, Silence)).end > now]


def everything(store: Store) -> list[Silence]:
    return [decode(row.body, Silence) for row in store.query(_PARTITION)]


def _row_of(silence: Silence) -> Row:
    key = Key(_PARTITION, f"{sortable(silence.end)}#{silence.id}")
    token = "ended" if silence.ended_by else "set"
    return Row(key, encode(silence), token, expires=silence.end + KEEP_RESOLVED)

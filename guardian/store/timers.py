"""Timers: rows that say when a resource is next due, listed in order of that time.

Whoever has news of a resource writes its timer, with a new token. A worker spends or moves a timer only if
the token is still the one that it read, so news that arrives during the work is never lost.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from guardian.model.facts import Source
from guardian.model.times import NEVER
from guardian.store.codec import decode, encode
from guardian.store.table import Index, Key, Row, Store, new_token, sortable


class Timer(NamedTuple):
    key: str
    due: float
    cause: str = ""
    """Whose share of a run's time it draws on. The sweep's is empty."""
    failures: int = 0
    """How many tries in a row have raised."""
    is_claimed: bool = False
    """A run has begun on it. If it falls due like this, that run was killed."""
    token: str = ""

    @classmethod
    def of(cls, row: Row) -> "Timer":
        return decode(row.body, cls)._replace(token=row.token)


def cause_of(source: Source) -> str:
    """`PRINCIPAL/SESSION`, shortened. What AWS does by itself, such as expiring images, goes by its name."""
    names = (source.actor.principal, source.actor.session) if source.actor else (source.name, None)
    return "/".join(f"{zlib.crc32(str(name).encode()):x}" for name in names)


@dataclass(frozen=True)
class Queue:
    name: str
    key_of: Callable[[str, float], Key]
    """Where the timer for a resource and a time is stored."""
    index: Index | None = None
    """What lists the timers in order, unless their own keys do. An index lags."""

    def row(self, key: str, due: float = 0, cause: str = "") -> Row:
        return self.row_of(Timer(key, due, cause))

    def row_of(self, timer: Timer) -> Row:
        """It gets a new token."""
        indexed = {self.index: Key(self.name, sortable(timer.due))} if self.index else {}
        return Row(self.key_of(timer.key, timer.due), encode(timer[:-1]), new_token(), indexed)

    def in_order(
        self, store: Store, until: float | None = None, *, page: int | None = None
    ) -> Iterator[Timer]:
        """The earliest first."""
        high = None if until is None else sortable(until)
        return map(Timer.of, store.query(self.name, index=self.index, high=high, page=page))

    def move(self, store: Store, timer: Timer, due: float) -> Timer | None:
        """Returns the moved timer, or None if news came first. NEVER spends it."""
        old, new = self.key_of(timer.key, timer.due), self.row_of(timer._replace(due=due))
        puts = [new] if due < NEVER else []
        deletes = [] if puts and new.key == old else [old]
        is_moved = store.commit(puts, deletes, expect={old: timer.token})
        return timer._replace(due=due, token=new.token) if is_moved else None


# The names of the rows and partitions are the stored format.
JUDGEMENTS = Queue("due", lambda key, _due: Key(f"resource#{key}", "mark"), "list")
"""One timer a resource, beside its facts, so that one query finds both."""
HOLDS = Queue("holds#errands", lambda key, due: Key("holds#errands", f"{sortable(due)}#{key}"))
"""One timer for each time asked for: a release that ends in an hour must not put off a lift that is due."""

row = JUDGEMENTS.row
in_order = JUDGEMENTS.in_order


def key_of(key: str) -> Key:
    return JUDGEMENTS.key_of(key, 0)


def get(store: Store, key: str) -> Timer | None:
    found = store.get(key_of(key))
    return Timer.of(found) if found else None

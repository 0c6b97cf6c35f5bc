"""The resources whose judgement keeps raising or being killed. `work` notes them, and `sweep` alerts."""

from collections.abc import Mapping

from msgspec import Struct

from guardian.model.times import DAY, MINUTE
from guardian.store import timers
from guardian.store.codec import decode, encode
from guardian.store.table import Key, Row, Store

_PARTITION = "blind#unjudged"
_STREAK = 10 * MINUTE
"""Two retries. A throttled table fails a judgement once, and a fault of ours fails it every time."""


class Streak(Struct, frozen=True):
    key: str
    error: str
    first: float
    last: float


def note(store: Store, errors: Mapping[str, str], now: float) -> None:
    """`errors` is by the resource's key."""
    first = {each.key: each.first for each in _streaks(store) if now <= each.last + _STREAK}
    streaks = (Streak(key, error[:500], first.get(key, now), now) for key, error in errors.items())
    store.write(Row(Key(_PARTITION, each.key), encode(each), expires=now + DAY) for each in streaks)


def lasting(store: Store, now: float) -> list[Streak]:
    """A streak ends when its retries have come and have not failed. An overdue one has proved nothing."""
    return [
        each
        for each in _streaks(store)
        if each.last >= each.first + _STREAK and (now <= each.last + _STREAK or _is_overdue(store, each, now))
    ]


def _is_overdue(store: Store, streak: Streak, now: float) -> bool:
    timer = timers.get(store, streak.key)
    return timer is not None and timer.due <= min(now, streak.last + _STREAK)


def _streaks(store: Store) -> list[Streak]:
    return [decode(row.body, Streak) for row in store.query(_PARTITION)]

"""What a reading of saved events yields."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from guardian.model.calls import Call

Wanted = frozenset[tuple[str, str]]
"""Pairs of `Call.service` and `Call.name`."""

Progress = Callable[[int, int], None]
"""Told how much is done, and out of how much. The total may grow."""

Sink = Callable[[Sequence[Call]], None]
"""Takes wanted calls as they are read, in whichever process reads them. It must pickle."""

MOST_CALLS_HELD = 5000


class Scope(Struct, frozen=True):
    """Which records a reading takes, and where their calls go."""

    wanted: Wanted
    since: float | None = None
    accounts: tuple[str, ...] = ()
    """Only the records that these accounts logged. Empty for all."""
    sink: Sink | None = None


@contextmanager
def gathering(scope: Scope) -> Iterator[Scope]:
    """The same scope, whose sink is called less often. A log file has only a few wanted calls."""
    sink, held = scope.sink, list[Call]()
    if sink is None:
        yield scope
        return

    def hold(calls: Sequence[Call]) -> None:
        held.extend(calls)
        if len(held) >= MOST_CALLS_HELD:
            sink(held.copy())
            held.clear()

    yield replace(scope, sink=hold)
    if held:
        sink(held)


class Trail(Struct, frozen=True, kw_only=True):
    calls: tuple[Call, ...] = ()
    """The wanted calls, as read: they are not sorted, and may repeat. Empty if a sink took them."""
    relevant: int = 0
    records: int = 0
    """Every record read, wanted or not. Those out of scope are left out, here and in the times."""
    files: int = 0
    first: float | None = None
    last: float | None = None
    places: frozenset[tuple[str, str]] = frozenset()
    """The accounts and regions that logged the records. Either is empty where a record does not say."""
    problems: tuple[str, ...] = ()
    """Sentences about bad input, each naming its place."""
    unread: tuple[str, ...] = ()
    """Sentences about what AWS did not hand over."""


def merge(trails: Iterable[Trail]) -> Trail:
    parts = list(trails)
    return Trail(
        calls=tuple(call for part in parts for call in part.calls),
        relevant=sum(part.relevant for part in parts),
        records=sum(part.records for part in parts),
        files=sum(part.files for part in parts),
        first=min((part.first for part in parts if part.first is not None), default=None),
        last=max((part.last for part in parts if part.last is not None), default=None),
        places=frozenset(place for part in parts for place in part.places),
        problems=tuple(problem for part in parts for problem in part.problems),
        unread=tuple(gap for part in parts for gap in part.unread),
    )

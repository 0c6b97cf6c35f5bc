"""Pages of a sorted stream, and the cursor that says where one ended."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from guardian.model.errors import GuardianError
from guardian.model.times import epoch, iso

T = TypeVar("T")

_WITHOUT_LIMIT = 100


class Cursor(NamedTuple):
    """A position, not an offset, so that what is added meanwhile shifts no page."""

    time: str
    id: str

    def __str__(self) -> str:
        return f"{self.time},{self.id}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        time, _, name = text.strip().partition(",")
        try:
            if name and iso(epoch(time)) == time:
                return cls(time, name)
        except (ValueError, OverflowError):
            pass
        raise GuardianError(f"--after {text!r} is not a cursor. Give the one that the last page ended with.")


class Page(Generic[T]):
    """At most `limit` items. `next` and `is_empty` hold only once they have been read."""

    def __init__(self, items: Iterable[T], limit: int | None, cursor_of: Callable[[T], Cursor]) -> None:
        self._items, self._limit, self._cursor_of = items, limit, cursor_of
        self.next: Cursor | None = None
        self.is_empty = True

    def __iter__(self) -> Iterator[T]:
        last = None
        for count, item in enumerate(self._items):
            if count == self._limit:
                self.next = last
                return
            last, self.is_empty = self._cursor_of(item), False
            yield item


def first_fetch(limit: int | None, streams: int) -> int:
    """How many rows to ask of each stream at first. Those that turn out to fill the page are asked again."""
    return _WITHOUT_LIMIT if limit is None else min(limit // max(streams, 1) + 1, _WITHOUT_LIMIT)

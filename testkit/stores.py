"""Wrappers for any store, which count its work or die at a chosen write, and rows to start a test from."""

from guardian.store import holds
from guardian.store.codec import encode
from guardian.store.table import Row, new_token


def held_row(arn):
    return Row(holds.key_of(arn), encode(holds.Hold(arn=arn, state="held")), new_token())


class CountingStore:
    """Counts calls (`requests`), rows handed back (`read`), and rows put or deleted (`written`)."""

    def __init__(self, store):
        self.store = store
        self.reset()

    def reset(self):
        self.requests = self.read = self.written = 0

    def get(self, key):
        row = self.store.get(key)
        self.requests += 1
        self.read += row is not None
        return row

    def query(self, partition, **options):
        self.requests += 1
        for row in self.store.query(partition, **options):
            self.read += 1
            yield row

    def write(self, puts=(), deletes=()):
        puts, deletes = list(puts), list(deletes)
        self.store.write(puts, deletes)
        self.requests += bool(puts or deletes)
        self.written += len(puts) + len(deletes)

    def commit(self, puts=(), deletes=(), *, expect):
        committed = self.store.commit(puts, deletes, expect=expect)
        self.requests += 1
        self.written += (len(puts) + len(deletes)) * committed
        return committed


class Crash(BaseException):
    """The process died. No `except Exception` can tidy up after it."""


MOMENTS = ("before", "midway", "after")


class CrashingStore:
    """Raises `Crash` once, at write or commit number `at` (from 1), and works again afterwards.

    "midway" lands the later half of a write's rows, since a write has no order. A commit is atomic,
    so midway through one nothing lands. With `at=None` it only counts `writes`.
    """

    def __init__(self, store, at=None, when="before"):
        assert when in MOMENTS
        self.store, self.at, self.when = store, at, when
        self.writes = 0
        self.crashed = False

    def get(self, key):
        return self.store.get(key)

    def query(self, partition, **options):
        return self.store.query(partition, **options)

    def write(self, puts=(), deletes=()):
        puts, deletes = list(puts), list(deletes)
        if not self._is_fatal():
            return self.store.write(puts, deletes)
        total = len(puts) + len(deletes)
        lost = {"before": total, "midway": (total + 1) // 2, "after": 0}[self.when]
        self.store.write(puts[lost:], deletes[max(0, lost - len(puts)) :])
        raise self._crash()

    def commit(self, puts=(), deletes=(), *, expect):
        if not self._is_fatal():
            return self.store.commit(puts, deletes, expect=expect)
        if self.when == "after":
            self.store.commit(puts, deletes, expect=expect)
        raise self._crash()

    def _is_fatal(self):
        self.writes += 1
        return self.writes == self.at

    def _crash(self):
        self.crashed = True
        return Crash(f"{self.when} write {self.at}")

"""The store in a SQLite file, or in memory."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from guardian.store.table import (
    COMMIT_LIMIT,
    FORMAT_VERSION,
    INDEXES,
    Index,
    Key,
    Row,
    StoreError,
    require_known_format,
    sort_range,
)

_APPLICATION_ID = int.from_bytes(b"GRDN")
_INDEX_COLUMNS = [f"{index}_{half}" for index in INDEXES for half in ("pk", "sk")]
_SCHEMA = [
    f"CREATE TABLE rows (pk, sk, body, token, expires, {', '.join(_INDEX_COLUMNS)}, PRIMARY KEY (pk, sk))",
    *(f"CREATE INDEX {i} ON rows ({i}_pk, {i}_sk, pk, sk) WHERE {i}_pk IS NOT NULL" for i in INDEXES),
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_PUT = f"INSERT OR REPLACE INTO rows VALUES ({', '.join('?' * (5 + len(_INDEX_COLUMNS)))})"
_UNINDEXED = (None,) * len(_INDEX_COLUMNS)
_LARGEST_PAGE = 1000
_LONGEST_WAIT = 600
"""For another writer, whose whole replay is one transaction."""


class SqliteStore:
    def __init__(self, path: Path | None = None, *, create: bool = True) -> None:
        self._name = str(path or "the in-memory store")
        if path and not create and not path.exists():
            raise StoreError(f"{path} does not exist. Make it with `guardian replay --db` or `scan --db`.")
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(
                path or ":memory:", timeout=_LONGEST_WAIT, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise StoreError(f"{path} cannot be opened: {error}. Does its folder exist?") from error
        try:
            self._prepare(create)
        except StoreError:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        if create and self._is_empty():
            with self.transaction():
                if self._is_empty():  # Another first writer may have had the lock before us.
                    for statement in _SCHEMA:
                        self._db.execute(statement)
        if self._select("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise StoreError(f"{self._name} is not a Guardian database. Nothing was changed.")
        require_known_format(self._select("PRAGMA user_version")[0][0], self._name)

    def _is_empty(self) -> bool:
        return not self._select("SELECT 1 FROM sqlite_master")

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make every write inside one: a replay reaches the file whole, and in one flush."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            try:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    yield
            except sqlite3.Error as error:
                raise StoreError(f"{self._name} cannot be written: {error}.") from error

    def get(self, key: Key) -> Row | None:
        found = self._select("SELECT * FROM rows WHERE pk = ? AND sk = ?", key)
        return _row(found[0]) if found else None

    def query(
        self,
        partition: str,
        *,
        prefix: str = "",
        low: str = "",
        high: str | None = None,
        index: Index | None = None,
        descending: bool = False,
        page: int | None = None,
    ) -> Iterator[Row]:
        pk, sk, order = ("pk", "sk", ["sk"])
        if index:
            pk, sk, order = (f"{index}_pk", f"{index}_sk", [f"{index}_sk", "pk", "sk"])
        select = f"SELECT * FROM rows WHERE {pk} = ? AND {sk} BETWEEN ? AND ?"
        resume = f" AND ({', '.join(order)}) {'<' if descending else '>'} ({', '.join('?' * len(order))})"
        sort = f" ORDER BY {', '.join(column + ' DESC' * descending for column in order)} LIMIT ?"
        bounds, size = sort_range(prefix, low, high), page or _LARGEST_PAGE
        after: tuple[str, ...] = ()
        while True:
            found = self._select(select + resume * bool(after) + sort, (partition, *bounds, *after, size))
            yield from map(_row, found)
            if len(found) < size:
                return
            last = _row(found[-1])
            after = (last.indexed[index].sort, *last.key) if index else (last.key.sort,)
            bounds = (bounds[0], after[0]) if descending else (after[0], bounds[1])
            size = min(2 * size, _LARGEST_PAGE)

    def write(self, puts: Iterable[Row] = (), deletes: Iterable[Key] = ()) -> None:
        with self.transaction():
            self._db.executemany(_PUT, map(_columns, puts))
            self._db.executemany("DELETE FROM rows WHERE pk = ? AND sk = ?", deletes)

    def commit(
        self, puts: Sequence[Row] = (), deletes: Sequence[Key] = (), *, expect: Mapping[Key, str | None]
    ) -> bool:
        # DynamoDB's limit holds here too, so that what passes on SQLite passes there.
        if len({*(row.key for row in puts), *deletes, *expect}) > COMMIT_LIMIT:
            raise ValueError(f"a commit holds at most {COMMIT_LIMIT} rows")
        with self.transaction():
            for key, token in expect.items():
                row = self.get(key)
                if (row.token if row else None) != token:
                    return False
            self.write(puts, deletes)
            return True

    def partitions(self, prefix: str) -> list[str]:
        """The rest of the name of each partition under a prefix. DynamoDB would need a scan for this."""
        sql = "SELECT DISTINCT pk FROM rows WHERE pk BETWEEN ? AND ?"
        return [name.removeprefix(prefix) for (name,) in self._select(sql, sort_range(prefix, "", None))]

    def _select(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"{self._name} cannot be read: {error}.") from error


def _columns(row: Row) -> tuple[object, ...]:
    indexed: Iterable[str | None] = _UNINDEXED
    if row.indexed:
        indexed = [half for index in INDEXES for half in row.indexed.get(index, (None, None))]
    return (*row.key, row.body, row.token, row.expires, *indexed)


def _row(columns: Any) -> Row:
    pk, sk, body, token, expires = columns[:5]
    indexed: dict[Index, Key] = {}
    if columns[5:] != _UNINDEXED:
        places = zip(INDEXES, columns[5::2], columns[6::2], strict=True)
        indexed = {index: Key(partition, sort) for index, partition, sort in places if partition}
    return Row(Key(pk, sk), body, token, indexed, expires)

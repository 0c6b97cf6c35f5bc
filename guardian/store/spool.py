"""A scratch file in which a replay's processes leave what they read, so that no process holds all of it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from guardian.store.table import StoreError

_LONGEST_WAIT = 600


@dataclass(frozen=True)
class Spool:
    """It holds no connection, so it can be handed to another process."""

    path: Path

    def add(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        """Each row has an account, a key and a body. A key may have many rows."""
        listed = list(rows)  # Other processes wait while this one writes.
        with self._connected() as db, db:
            db.executemany("INSERT INTO rows VALUES (?, ?, ?)", listed)

    def add_problems(self, sentences: Iterable[str]) -> None:
        with self._connected() as db, db:
            db.executemany("INSERT INTO problems VALUES (?)", zip(sentences))

    def problems(self) -> list[str]:
        with self._connected() as db:
            return [sentence for (sentence,) in db.execute("SELECT sentence FROM problems")]

    def accounts(self) -> list[str]:
        """Call it once all is added. The largest come first, so that no process is left alone with one."""
        with self._connected() as db:
            db.execute("CREATE INDEX IF NOT EXISTS by_key ON rows (account, key)")
            return [row[0] for row in db.execute("SELECT account FROM rows GROUP BY 1 ORDER BY -count(), 1")]

    def bodies(self, account: str, key: str | None = None) -> Iterator[bytes]:
        where, values = ("", [account]) if key is None else ("AND key = ?", [account, key])
        with self._connected() as db:
            for (body,) in db.execute(
                f"SELECT body FROM rows WHERE account = ? {where} ORDER BY key", values
            ):
                yield body

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_LONGEST_WAIT)) as db:
                db.execute("PRAGMA synchronous = OFF")
                yield db
        except sqlite3.Error as error:
            raise StoreError(f"{self.path} cannot be used: {error}. TMPDIR names another folder.") from error


@contextmanager
def temporary_spool() -> Iterator[Spool | None]:
    """None where nothing can be written, as in a container with a read-only root."""
    try:
        folder = TemporaryDirectory(prefix="guardian-")
    except OSError:
        folder = None
    if folder is None:
        yield None
        return
    with folder:
        spool = Spool(Path(folder.name, "spool"))
        with spool._connected() as db:
            db.execute("CREATE TABLE rows (account, key, body)")
            db.execute("CREATE TABLE problems (sentence)")
        yield spool

"""Undoes gzip, a piece at a time, and bounds what a file may unpack to."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from guardian.trail import limits
from guardian.trail.limits import FileRefused

GZIP_MAGIC = b"\x1f\x8b\x08"
GZIP_WINDOW = 16 + zlib.MAX_WBITS

_PIECE = 16 * 1024
_LAYERS = 3
_OTHER_FORMATS = {
    rb"BZh\d": "is packed with bzip2. Unpack it, and replay what it holds.",
    rb"\xfd7zXZ": "is packed with xz. Unpack it, and replay what it holds.",
    rb"\x28\xb5\x2f\xfd": "is packed with zstd. Unpack it, and replay what it holds.",
    rb"7z\xbc\xaf": "is a 7z archive. Unpack it, and replay what it holds.",
    rb"PAR1|ORC|Obj\x01": "is Parquet, ORC or Avro. Export it as JSON: in Athena, with format = 'JSON'.",
    rb"(?:[^\0]\0){8}|(?:\0[^\0]){8}": "is UTF-16 without a byte order mark. Save it as UTF-8.",
}


class Stream(io.RawIOBase):
    """Chunks, as the file that gzip and tarfile want."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class Allowance:
    """How much one file may unpack to, over all its layers and members."""

    def __init__(self) -> None:
        self._packed = 0
        self._unpacked = 0

    @property
    def is_spent(self) -> bool:
        return self._unpacked > max(limits.UNPACKED_SIZE, limits.UNPACKED_RATIO * self._packed)

    def spend(self, size: int) -> None:
        self._unpacked += size
        if self.is_spent:
            raise FileRefused(
                f"unpacks to over {limits.UNPACKED_SIZE // limits.MB} MB and {limits.UNPACKED_RATIO} times "
                "its size, the limit for gzip and zip, so the rest was not read. "
                "If you trust it, unpack it first."
            )

    def earned_by(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            for start in range(0, len(chunk), _PIECE):
                self._packed += _PIECE
                yield chunk[start : start + _PIECE]

    def bounded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.spend(len(chunk))
            yield chunk


def unpacked(
    chunks: Iterator[bytes], allowance: Allowance, damaged: Callable[[str], None]
) -> tuple[bytes, Iterator[bytes]]:
    """Its first bytes, and all up to any damage. `damaged` gets words that go on from the file's name."""
    head, chunks = _peek(chunks)
    for _ in range(_LAYERS):
        if head.startswith(GZIP_MAGIC):
            head, chunks = _peek(allowance.bounded(_gunzip(chunks, damaged)))
    for magic, refusal in _OTHER_FORMATS.items():
        if re.match(magic, head):
            raise FileRefused(refusal)
    return head, chunks


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < 512 and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chain([head], chunks)


def _gunzip(chunks: Iterator[bytes], damaged: Callable[[str], None]) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=io.BufferedReader(Stream(chunks))) as file:
            yield from iter(partial(file.read1, _PIECE), b"")
    except EOFError:
        damaged("is cut short: its gzip data ends early.")
    except (gzip.BadGzipFile, zlib.error):
        damaged("has damaged gzip data, so the rest was not read. Records near the damage may be wrong.")

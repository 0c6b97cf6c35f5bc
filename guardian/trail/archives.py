"""The files in a zip or tar archive. None is written out under its name, so a name can do no harm."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

from guardian.trail import limits
from guardian.trail.layout import is_log_name
from guardian.trail.limits import FileRefused
from guardian.trail.text import BLOCK
from guardian.trail.unpacking import Allowance, Stream

Member = tuple[str, Iterator[bytes]]

_EXTENDED_HEADERS = (b"x", b"X", b"g", b"L", b"K")  # pax's, and GNU's long name and link
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError, RuntimeError)


def members(head: bytes, chunks: Iterator[bytes], allowance: Allowance) -> Iterator[Member]:
    """Both it and each member's bytes raise FileRefused."""
    found = _in_zip(chunks, allowance) if head.startswith(b"PK\x03\x04") else _in_tar(chunks)
    return (member for member in found if all(map(is_log_name, filter(None, member[0].split("/")))))


def _in_zip(chunks: Iterator[bytes], allowance: Allowance) -> Iterator[Member]:
    with SpooledTemporaryFile(limits.READ_AT_ONCE) as copy:  # Its index is at its end.
        for chunk in chunks:
            copy.write(chunk)
        try:
            archive = zipfile.ZipFile(copy)
        except _DAMAGE:
            raise FileRefused("is a zip archive that is damaged or cut short.") from None
        if "xl/workbook.xml" in archive.namelist():
            raise FileRefused("is a spreadsheet. Save it as CSV.")
        for entry in archive.infolist():
            if not entry.filename.endswith("/"):
                yield entry.filename, allowance.bounded(_unzipped(archive, entry))


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    # zipfile can bound only what deflate unpacks at a time.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FileRefused("has a password, or is packed with another method than deflate. Unpack it first.")
    try:
        yield from _read(archive.open(entry))
    except _DAMAGE:
        raise FileRefused("is damaged in its archive.") from None


def _in_tar(chunks: Iterator[bytes]) -> Iterator[Member]:
    try:
        stream = io.BufferedReader(Stream(chunks))
        with tarfile.open(mode="r|", fileobj=stream, tarinfo=_Header, ignore_zeros=True) as archive:
            for entry in archive:
                name = entry.name.encode(errors="replace").decode()
                if entry.issparse():
                    raise FileRefused("holds a sparse file, so the rest was not read. Unpack it first.")
                if entry.isfile() and (file := archive.extractfile(entry)):
                    yield name, _read(file)
    except _DAMAGE:
        raise FileRefused(
            "is a tar archive that is damaged or cut short, so the rest was not read."
        ) from None


def _read(file: IO[bytes]) -> Iterator[bytes]:
    try:
        yield from iter(partial(file.read, BLOCK), b"")
    except tarfile.TarError:
        raise FileRefused("is cut short in its archive.") from None


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """tarfile would pass over a damaged header in silence, as it does over the padding at the end."""
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It would read an extended header whole, whatever its size."""
        if self.type in _EXTENDED_HEADERS and not 0 <= self.size <= limits.TAR_HEADER_SIZE:
            raise FileRefused(
                f"has a tar header of over {limits.TAR_HEADER_SIZE // 1024} KB, the limit for a name and "
                "its attributes, so the rest was not read."
            )
        return super()._proc_member(archive)  # type: ignore[misc]

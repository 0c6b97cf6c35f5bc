"""Reads saved events from files, folders and standard input."""

import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from guardian.trail.layout import is_log_name
from guardian.trail.limits import MB
from guardian.trail.stream import CHUNK, read_stream
from guardian.trail.trail import Progress, Scope, Trail, gathering, merge
from guardian.trail.workers import share

_BATCH_SIZE = MB // 2
_WORTH_PROCESSES = 8 * MB


class _File(NamedTuple):
    path: str
    size: int
    is_regular: bool = True
    """Only this process can read its own standard input and pipes."""


def read_paths(paths: Sequence[str], scope: Scope, progress: Progress | None = None) -> Trail:
    """Bad input is never raised, but named in `problems`. Progress is in bytes on disk."""
    problems: list[str] = []
    files = [file for path in paths for file in _find(path, problems)]
    total, done = sum(file.size for file in files), 0

    def advance(size: int) -> None:
        nonlocal done
        done = min(done + size, total)
        if progress and total:
            progress(done, total)

    batches = list(_batches(files))
    read = partial(_read_batch, scope)
    parallel = total >= _WORTH_PROCESSES and all(file.is_regular for file in files)
    trails = share(
        batches,
        elsewhere=read if parallel else None,
        here=partial(read, advance=advance),
        returned=lambda batch: advance(sum(file.size for file in batch)),
    )
    return merge([Trail(problems=tuple(problems)), *trails])


def _find(path: str, problems: list[str]) -> list[_File]:
    if path == "-":
        return [_File(path, 0, is_regular=False)]
    try:
        status = os.stat(path)  # noqa: PTH116 - Path would read "" as "."
    except (OSError, ValueError) as error:
        problems.append(_cannot_read(path, error))
        return []
    if not stat.S_ISDIR(status.st_mode):
        return [_File(path, status.st_size, stat.S_ISREG(status.st_mode))]
    known = len(problems)
    files = sorted(_walk(Path(path), problems))
    if not files and len(problems) == known:
        problems.append(f"{path} holds no log files.")
    return files


def _walk(top: Path, problems: list[str]) -> Iterator[_File]:
    pending, visited = [top], set()
    while pending:
        path = pending.pop()
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield _File(str(path), status.st_size)
            elif stat.S_ISDIR(status.st_mode) and (real := path.resolve()) not in visited:
                visited.add(real)  # links can form a loop
                inside = (child for child in path.iterdir() if is_log_name(child.name))
                pending += sorted(inside, reverse=True)
        except OSError as error:
            problems.append(_cannot_read(str(path), error))


def _batches(files: list[_File]) -> Iterator[list[_File]]:
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += file.size
        if size >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_batch(scope: Scope, batch: list[_File], advance: Callable[[int], None] = lambda _: None) -> Trail:
    trails = []
    with gathering(scope) as gathered:
        for file in batch:
            failures: list[str] = []
            trail = read_stream(_shown(file.path), _chunks(file.path, advance, failures), gathered)
            # A file that could not be read only seems empty or cut short.
            trails.append(replace(trail, problems=tuple(failures)) if failures else trail)
    return merge(trails)


def _chunks(path: str, advance: Callable[[int], None], problems: list[str]) -> Iterator[bytes]:
    if path == "-" and (sys.stdin is None or sys.stdin.closed):
        problems.append("standard input is closed.")
        return
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk
                advance(len(chunk))
    except OSError as error:
        problems.append(_cannot_read(path, error))


def _cannot_read(path: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return f"{_shown(path)} does not exist."
    return f"{_shown(path)} cannot be read: {getattr(error, 'strerror', None) or error}."


def _shown(path: str) -> str:
    """A file's name need not be UTF-8, but a message must."""
    return "standard input" if path == "-" else os.fsencode(path).decode(errors="replace")

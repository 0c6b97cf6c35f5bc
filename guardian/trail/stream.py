"""Reads one file's bytes, wherever they come from, into a Trail."""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from guardian.trail import limits, tables
from guardian.trail.json_lines import read_json
from guardian.trail.limits import FileRefused
from guardian.trail.logfile import read_sound_log
from guardian.trail.tally import Tally
from guardian.trail.text import in_blocks, text_of
from guardian.trail.trail import Scope, Trail, merge
from guardian.trail.unpacking import Allowance, unpacked

CHUNK = 16 * limits.MB
"""How much to read at a time. A log file that fits in the first chunk is read the quick way."""

_JSON_START = re.compile(r'\s*[\[{]|\s*"\{(?!"")|\s*$')
_ZIP_OR_TAR = re.compile(rb"(?s)PK\x03\x04|.{257}ustar[\0 ]")
_ARCHIVE_LAYERS = 3
_WHY_NOT_CSV = "It has no request parameters, and only they say what was changed."
_INSTEAD = (
    "Replay the trail's log files, the console's JSON download, the output of "
    "`aws cloudtrail lookup-events --output json`, or any export that keeps the whole record."
)


def read_stream(source: str, chunks: Iterator[bytes], scope: Scope) -> Trail:
    return _read(source, chunks, scope, Allowance())


def _read(source: str, chunks: Iterator[bytes], scope: Scope, allowance: Allowance, depth: int = 0) -> Trail:
    closing: list[str] = []
    try:
        head, second = next(chunks, b""), next(chunks, b"")
        if not head and source.endswith((".gz", ".zip", ".tgz", ".tar")):
            raise FileRefused("is empty, as a failed download leaves it.")
        if not second and read_sound_log(head, quick := Tally(source, scope), allowance):
            return quick.trail()
        chunks = chain([head, second], chunks)
        head, chunks = unpacked(chunks if depth else allowance.earned_by(chunks), allowance, closing.append)
    except FileRefused as refusal:
        return Trail(files=1, problems=(f"{source} {refusal}",))
    if not _ZIP_OR_TAR.match(head):
        return _scan(in_blocks(text_of(chunks, closing.append)), Tally(source, scope), closing)

    from guardian.trail.archives import members  # zipfile and tarfile take 10 ms to import

    trails = []
    try:
        if depth == _ARCHIVE_LAYERS:
            raise FileRefused(f"lies in {depth} other archives, which is the limit. Unpack them first.")
        for name, content in members(head, chunks, allowance):
            trails.append(_read(f"{source}/{name}", content, scope, allowance, depth + 1))
            if allowance.is_spent:
                break
        if not trails:
            raise FileRefused("holds no log files.")
    except FileRefused as refusal:
        closing.append(str(refusal))
    return merge([*trails, Trail(problems=tuple(f"{source} {fault}" for fault in dict.fromkeys(closing)))])


def _scan(blocks: Iterator[str], tally: Tally, faults: list[str]) -> Trail:
    """`faults` grows as the blocks are read."""
    source = tally.source
    start = next(blocks)
    blocks, start = chain([start], blocks), start[: 64 * 1024]
    is_json = _JSON_START.match(start)
    is_table = not is_json and tables.is_table(start)
    if is_table and tables.lacks_parameters(start):
        return Trail(files=1, problems=(f"{source} is a CSV export. {_WHY_NOT_CSV} {_INSTEAD}",))
    try:
        if is_table:
            tables.read_table(blocks, start, tally)
        else:
            read_json(blocks, tally)
    except FileRefused as refusal:
        faults.append(str(refusal))
    closing = [f"{source} {fault}" for fault in dict.fromkeys(faults)]
    trail = tally.trail(*closing)
    if tally.recognized or not (trail.problems or tally.has_passed_over):
        return trail
    # A list of every line that is wrong would bury the point: this is another kind of file.
    verdict = f"{source} holds no CloudTrail records. {_INSTEAD}"
    if not (is_json or is_table):
        return replace(trail, problems=(*closing[:1], verdict))
    return replace(trail, problems=tuple(dict.fromkeys((*trail.problems[:1], *(closing or [verdict])))))

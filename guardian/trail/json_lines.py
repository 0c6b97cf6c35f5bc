"""Reads JSON a line at a time, so that damage costs one line. A value that spans lines is streamed."""

import re
from collections.abc import Iterator
from itertools import chain

import msgspec

from guardian.trail import limits
from guardian.trail.documents import Documents
from guardian.trail.limits import FileRefused
from guardian.trail.logfile import read_sound_block
from guardian.trail.records import BadRecord
from guardian.trail.tally import Tally

# CloudWatch Logs puts a time and a stream's name before each record. `tail --format json` adds a line break.
_LABEL = re.compile(
    r'\n(?:[^\s{}\[\]",][^{}"\n]*+(?=\{)|[^\s{\["]{0,9}\d{4}-\d\d-\d\dT[^{}"\n]*+(?=\n\{|\n\Z)'
    r"|(?:RESOURCES|NEXTTOKEN)\t.*)"
)
_MORE_COLUMNS = re.compile(r'\}\t\w[^{}"\n]*')  # The AWS CLI's `--output text`


def read_json(blocks: Iterator[str], tally: Tally) -> None:
    """Raises FileRefused."""
    first = 1
    for block in blocks:
        if not read_sound_block(block, tally):
            lines = _bare(block).split("\n")
            for index, line in enumerate(lines):
                has_ended = index < len(lines) - 1
                if line.strip() and (begun := _read_line(line, first + index, tally, has_ended=has_ended)):
                    rest = chain(["\n".join(lines[index + 1 :])], map(_bare, blocks))
                    _read_rest(begun, rest, tally)
                    return
        tally.searched(block)
        first += block.count("\n")


def _bare(block: str) -> str:
    """Without the words around its records, or the marks that joining files leaves between them."""
    for mark in "\ufeff\x1e\x1a":
        block = block.replace(mark, "")
    return _MORE_COLUMNS.sub("}", _LABEL.sub("\n", "\n" + block)[1:])


def _read_line(line: str, number: int, tally: Tally, *, has_ended: bool) -> Documents | None:
    """Returns the parser if the line only begins a value."""
    if len(line) <= limits.DECODED_AT_ONCE:
        try:
            value = msgspec.json.decode(line.strip(", \t\r"))
        except (ValueError, RecursionError):
            pass
        else:
            tally.add(value, f"line {number}")
            return None
    is_among_lines = has_ended and tally.recognized and not line.rstrip().endswith(("{", "["))
    documents = Documents(tally, number)
    try:
        documents.read(line + "\n" * has_ended)
        if not has_ended or (documents.is_unfinished and not is_among_lines):
            return documents
        documents.end()
    except BadRecord as error:
        if not has_ended:
            raise _refusal(tally, error) from None
        tally.problem(f"{tally.source}, line {number}: the rest of it was skipped, as {error}.")
    return None


def _read_rest(documents: Documents, blocks: Iterator[str], tally: Tally) -> None:
    try:
        for block in blocks:
            documents.read(block)
        documents.end()
    except BadRecord as error:
        raise _refusal(tally, error) from None


def _refusal(tally: Tally, error: BadRecord) -> FileRefused:
    place = f"after record {tally.recognized:,}" if tally.recognized else "at its start"
    return FileRefused(f"is damaged {place}, so the rest was not read: {error}.")

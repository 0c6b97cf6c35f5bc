"""Reads CSV: a column for each field, as Athena writes it, or the whole record in one cell."""

import csv
import io
import re
from collections.abc import Iterator

from guardian.trail import limits
from guardian.trail.tally import Tally

_MOST_TITLES = 10
_DELIMITERS = ",;\t|"
_HEADER = re.compile(r"(?im)^(?:[^{\n]*[,;\t|])?[ \"']*event[ _]?name[ \"']*(?:[,;\t|][^{\n]*)?\r?$")
_QUOTED_JSON = re.compile(r'\{\s*""[\w@]')
_TAB_HEADER = re.compile(r"[@\w .]+(?:\t[@\w .]+)+\r?\n")


def is_table(start: str) -> bool:
    return bool(_HEADER.search(start) or _QUOTED_JSON.search(start) or _TAB_HEADER.match(start))


def lacks_parameters(start: str) -> bool:
    """As the console's CSV does. It has neither their column nor one with the whole record."""
    header = _HEADER.search(start)
    return header is not None and not re.search(r"(?i)request[ _]?parameters|eventName\W*:", start)


def read_table(blocks: Iterator[str], start: str, tally: Tally) -> None:
    """Raises FileRefused."""
    header = _HEADER.search(start)
    lead = re.sub(r'"[^"]*"', "", header[0] if header else start.partition("{")[0])
    csv.field_size_limit(limits.RECORD_SIZE)
    rows = csv.reader(
        _lines(blocks, tally), delimiter=max(_DELIMITERS, key=lead.count), skipinitialspace=True
    )
    titles: list[list[str]] = []
    while True:
        place = f"line {rows.line_num + 1}"
        try:
            cells = next(rows, None)
        except csv.Error:
            tally.skipped(place, limits.TOO_LARGE)
            continue
        if cells is None:
            return
        # A title, or a header such as `@timestamp,@message`, comes again where files were joined.
        if (text := "".join(cells).strip()) and cells not in titles:
            may_be_title = not tally.recognized and len(titles) < _MOST_TITLES and "{" not in text
            if not tally.add(tuple(cells), place, is_optional=may_be_title) and may_be_title:
                titles.append(cells)


def _lines(blocks: Iterator[str], tally: Tally) -> Iterator[str]:
    for block in blocks:
        yield from io.StringIO(block.replace("\ufeff", ""), newline="")
        tally.searched(block)

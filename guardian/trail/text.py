"""A file's text, in blocks of whole lines."""

import re
from collections.abc import Callable, Iterator

import webencodings

from guardian.trail import limits
from guardian.trail.limits import FileRefused

BLOCK = 128 * 1024
_JOINED_LOGS = '}{"Records":['
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # Unlike U+FFFD, no sound input holds one.


def text_of(chunks: Iterator[bytes], damaged: Callable[[str], None]) -> Iterator[str]:
    """UTF-8, or the UTF-16 of PowerShell's `>`. `damaged` gets words that go on from the file's name."""
    is_sound = True
    try:
        for piece in webencodings.iter_decode(chunks, "utf-8", errors="surrogateescape")[0]:
            text, bad = (piece, 0) if piece.isascii() else _BAD_BYTE.subn("\ufffd", piece)
            if bad and is_sound:
                is_sound = False
                damaged("has bytes that are not valid UTF-8. They were read as U+FFFD. Save it as UTF-8.")
            yield text
    except UnicodeDecodeError:
        damaged("has bytes that are not valid UTF-16, so the rest was not read.")
    except FileRefused as refusal:
        damaged(str(refusal))


def in_blocks(pieces: Iterator[str]) -> Iterator[str]:
    """Only a line that is longer than any record is split. `zcat` joins log files without a line break."""
    held: list[str] = []
    size = 0
    for piece in pieces:
        size += len(piece)
        end = 0 if size < BLOCK else piece.rfind("\n") + 1 or piece.rfind(_JOINED_LOGS) + 1
        if end or size > limits.RECORD_SIZE:
            end = end or len(piece)
            yield "".join([*held, piece[:end]])
            held, size = [piece[end:]], len(piece) - end
        else:
            held.append(piece)
    yield "".join(held)

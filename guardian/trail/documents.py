"""Reads JSON of any length through a streaming parser. A wrapper gives up its records as they come."""

import re
from dataclasses import dataclass
from typing import Any

import ijson

from guardian.trail import limits
from guardian.trail.columns import FIELDS, spelled
from guardian.trail.exports import ABOUT_THE_QUERY
from guardian.trail.logfile import read_sound_block
from guardian.trail.records import BadRecord
from guardian.trail.tally import Tally
from guardian.trail.text import BLOCK

_BETWEEN_RECORDS = re.compile(r',(?=\s*\{\s*"eventVersion")')


@dataclass(slots=True)
class _Open:
    """An object or a list that has not ended. It holds only those of its members that have."""

    members: Any
    start: int
    key: str | None
    """Its name in the object around it."""

    @property
    def is_record(self) -> bool:
        """Or a field of one. Those are never searched: any caller can put the text of a record in them."""
        names = self.members if isinstance(self.members, dict) else ()
        return any(spelled(name) in FIELDS for name in (self.key or "", *names))


class Documents:
    """JSON values, one after another. After damage it is of no more use."""

    def __init__(self, tally: Tally, line: int) -> None:
        self._tally, self._line = tally, line
        self._tokens = ijson.sendable_list()
        self._parser = ijson.basic_parse_coro(self._tokens, multiple_values=True, use_float=True)
        self._open: list[_Open] = []
        self._key: str | None = None
        self._read = self._read_at_last_token = self._taken = 0

    @property
    def is_unfinished(self) -> bool:
        return bool(self._open)

    def read(self, text: str) -> None:
        """Raises BadRecord at damage, once it has taken the records that came before."""
        for start in range(0, len(text), BLOCK):
            piece = text[start : start + BLOCK]
            if fault := self._read_piece(piece) or self._make_room():
                self._salvage()
                raise BadRecord(fault)
            self._tally.searched(piece)

    def end(self) -> None:
        """Raises BadRecord."""
        try:
            self._parser.close()
        except (ijson.JSONError, ValueError):
            self._salvage()
            raise BadRecord("it is not valid JSON, or is cut short") from None

    def _read_piece(self, piece: str) -> str | None:
        """A wrapper's whole records go the quick way, past the parser, which is ten times as slow."""
        commas = [each.start() for each in _BETWEEN_RECORDS.finditer(piece)]
        if len(commas) < 2:
            return self._parse(piece)
        first, last = commas[0], commas[-1]
        if fault := self._parse(piece[:first]):
            return fault
        if self._is_in_large_list():
            self._empty(self._open[-1], is_optional=False)
            before = self._tally.recognized
            if read_sound_block(f"[{piece[first + 1 : last].lstrip()}]", self._tally):
                self._taken += self._tally.recognized - before
                first = last
        return self._parse(piece[first:])

    def _is_in_large_list(self) -> bool:
        if not self._open or any(each.is_record for each in self._open):
            return False
        return isinstance(self._open[-1].members, list) and self._is_large(self._open[-1])

    def _parse(self, piece: str) -> str | None:
        """What is wrong with it, if anything. The parser's own message would quote the text."""
        fault = None
        try:
            self._parser.send(piece.encode() or b" ")  # No bytes at all would mean the end.
        except (ijson.JSONError, ValueError):
            fault = "it is not valid JSON"
        self._read += len(piece)
        if self._tokens:
            self._read_at_last_token = self._read
        return self._build() or fault

    def _build(self) -> str | None:
        opened, key = self._open, self._key
        for token, value in self._tokens:
            if token == "map_key":
                key = value
                continue
            if token in ("start_map", "start_array"):
                if len(opened) == limits.FILE_NESTING:
                    return f"it is nested deeper than {limits.FILE_NESTING} levels, the limit for a file"
                opened.append(_Open({} if token == "start_map" else [], self._read, key))
                key = None
                continue
            if token in ("end_map", "end_array"):
                ended = opened.pop()
                key, value = ended.key, ended.members
            if not opened:
                self._take(value, is_optional=isinstance(value, dict | list) and self._is_large(ended))
            elif key is None:
                opened[-1].members.append(value)
            else:
                opened[-1].members[key] = value
            key = None
        self._key = key
        self._tokens.clear()
        return None

    def _is_large(self, value: _Open) -> bool:
        return self._read - value.start > limits.DECODED_AT_ONCE

    def _make_room(self) -> str | None:
        """A large value without a record's fields is a wrapper, and need not be held whole."""
        held_from = self._read_at_last_token
        for each in self._open:
            if each.is_record or not self._is_large(each):
                held_from = each.start
                break
            self._empty(each, is_optional=False)
        return limits.TOO_LARGE if self._read - held_from > limits.RECORD_SIZE else None

    def _salvage(self) -> None:
        for each in self._open:
            if each.is_record:
                return
            self._empty(each, is_optional=True)

    def _empty(self, wrapper: _Open, *, is_optional: bool) -> None:
        members = wrapper.members
        if isinstance(members, list):
            for item in members:
                self._take(item, is_optional=is_optional)
            members.clear()
        else:
            for name in [name for name in members if name not in ABOUT_THE_QUERY]:
                self._take(members.pop(name), is_optional=True)

    def _take(self, value: object, *, is_optional: bool) -> None:
        self._taken += 1
        place = f"line {self._line}" + f", value {self._taken}" * (self._taken > 1 or bool(self._open))
        self._tally.add(value, place, is_optional=is_optional)

"""The quick way through sound records: it decodes six fields of a record, and the rest if wanted."""

from datetime import datetime
from itertools import compress
from typing import Annotated

import msgspec
from isal import isal_zlib
from msgspec import Meta, Raw, Struct

from guardian.trail import limits
from guardian.trail.exports import is_plain
from guardian.trail.records import (
    ACCOUNT,
    EARLIEST,
    SUMMARY_CATEGORIES,
    BadRecord,
    is_name,
    operation_of,
    service_of,
)
from guardian.trail.tally import Tally
from guardian.trail.unpacking import GZIP_MAGIC, GZIP_WINDOW, Allowance


class _Log(Struct, rename="pascal", forbid_unknown_fields=True):
    records: list[Raw]


class _Head(Struct, rename="camel", gc=False):
    event_time: Annotated[datetime, Meta(tz=True)]
    event_source: str
    event_name: str
    event_category: str | None = None
    aws_region: str = ""
    recipient_account_id: str = ""


_decode_logs = msgspec.json.Decoder(_Log).decode_lines
_decode_lines = msgspec.json.Decoder(Raw).decode_lines
_decode_list = msgspec.json.Decoder(list[Raw]).decode
_decode_head = msgspec.json.Decoder(_Head).decode


def read_sound_log(data: bytes, tally: Tally, allowance: Allowance) -> bool:
    """False if anything is out of the ordinary. The slow way then says what, with a new tally."""
    try:
        if is_packed := data.startswith(GZIP_MAGIC):
            member = isal_zlib.decompressobj(GZIP_WINDOW)
            data = member.decompress(data, limits.READ_AT_ONCE)
            if not member.eof or member.unused_data:
                return False
        if not data.isascii():
            data.decode()  # msgspec does not check the fields that it skips
        records = _in_logs(data)
        allowance.spend(len(data) if is_packed else 0)
        return _add(records, tally)
    except (isal_zlib.IsalError, ValueError, RecursionError, BadRecord):  # type: ignore[misc]
        return False


def read_sound_block(block: str, tally: Tally) -> bool:
    """Takes whole records, a list of them, or whole log files. False leaves them all."""
    try:
        if block.startswith("[{"):
            records = _decode_list(block.encode())
        elif block.startswith('{"Records"'):
            records = _in_logs(block.encode())
        elif len(block) <= limits.DECODED_AT_ONCE:
            records = _decode_lines(block.encode())
        else:
            return False
        if not (records and _add(records, tally)):
            return False
    except (ValueError, RecursionError, BadRecord):
        return False  # A call that was kept by then is not kept twice, and nothing was counted.
    tally.recognized += len(records)
    return True


def _in_logs(data: bytes) -> list[Raw]:
    return [record for log in _decode_logs(data) for record in log.records]


def _add(records: list[Raw], tally: Tally) -> bool:
    if not (heads := list(map(_decode_head, records))):
        return True
    places = {(head.recipient_account_id, head.aws_region) for head in heads}
    if tally.accounts and (others := {account for account, _ in places}.difference(tally.accounts)):
        own = (head.recipient_account_id not in others for head in heads)
        return all(map(ACCOUNT.fullmatch, others)) and _add(list(compress(records, own)), tally)
    kinds = {(head.event_source, head.event_name, head.event_category) for head in heads}
    first, last = _span(heads)
    if (
        not EARLIEST <= first <= last <= tally.latest
        or max(map(len, records)) > limits.RECORD_SIZE
        or not all(_is_call(*kind) for kind in kinds)
    ):
        return False
    if last < tally.since:
        return True
    if first < tally.since:
        recent = (head.event_time.timestamp() // 1 >= tally.since for head in heads)
        return _add(list(compress(records, recent)), tally)

    sources: dict[str, set[str]] = {}
    for source, name, _ in kinds:
        if tally.wants(service_of(source), operation_of(name)):
            sources.setdefault(name, set()).add(source)
    for head, record in zip(heads, records, strict=True):
        if head.event_name in sources and head.event_source in sources[head.event_name]:
            if not is_plain(event := msgspec.json.decode(record)):
                return False
            tally.keep(event)
    tally.count(len(heads), first, last)
    tally.places |= places
    return True


def _is_call(source: str, name: str, category: str | None) -> bool:
    """A wrapper may have CloudTrail's field names too, with a source of its own such as `aws:kinesis`."""
    return ".amazonaws." in source and is_name(name) and category not in SUMMARY_CATEGORIES


def _span(heads: list[_Head]) -> tuple[float, float]:
    times = [head.event_time for head in heads]
    return min(times).timestamp() // 1, max(times).timestamp() // 1

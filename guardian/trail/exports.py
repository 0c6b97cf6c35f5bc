"""Finds the events in whatever a log tool wrapped them in, by their shape."""

import base64
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from guardian.trail import limits
from guardian.trail.columns import FIELDS, restored, spelled
from guardian.trail.fields import mapping
from guardian.trail.records import SUMMARY_CATEGORIES, BadRecord, is_notification
from guardian.trail.unpacking import GZIP_MAGIC, GZIP_WINDOW

Found = dict[str, Any] | BadRecord
NO_EVENT: Found = {}
"""Stands for a part of an export that rightly holds none: a header, an empty page, or a heartbeat."""
NOT_A_RECORD = "it has no usable eventName, and holds no record that has"

ABOUT_THE_QUERY = ("statistics", "status", "QueryStatus", "timed_out")
"""The members of a reply that say whether its records are all there."""

_PAGES = frozenset({"records", "events", "logevents", "results", "rows", "hits", "messages", "data"})
_LIKE_A_RECORD = re.compile(r'(?i)"event_?(?:version|name)\\*"|\bevent_?name\s*=')
_BASE64 = re.compile(r"(?:H4sI|eyJ|ew[o0])[A-Za-z0-9+/]+=*")  # gzip, `{"`, or `{` and a line break
_NEEDED_COLUMNS = ("errorCode", "responseElements")
_OBJECT_OR_NULL = (dict, type(None))
_DECODER = json.JSONDecoder(parse_int=str)
_UNFINISHED = ("scheduled", "queued", "running", "timeout", "timed_out", "cancelled", "failed")


class Finder:
    """One for each file, as a table's header comes before its rows."""

    def __init__(self) -> None:
        self._header: list[str] = []
        self._is_in_base64 = False
        self._insights_rows = 0

    def events_in(self, value: object) -> list[Found]:
        """Each is a record or an EventBridge event, or says why it is not. A tuple is a table's row."""
        if isinstance(value, dict):
            return self._in_object(value)
        if isinstance(value, list):
            return self._in_list(value)
        if isinstance(value, tuple):
            return self._in_row(value)
        return self._in_text(value) if isinstance(value, str) else []

    def _in_row(self, cells: Sequence[Any]) -> list[Found]:
        if len(cells) > 1 and _is_header(cells):
            self._header = [spelled(str(cell)) for cell in cells]
            return [NO_EVENT]
        if not self._header:
            return self._in_fields(cells)
        if len(cells) < len(self._header) or any(cells[len(self._header) :]):
            return [BadRecord(f"it has {len(cells)} columns, and the header has {len(self._header)}")]
        row = dict(zip(self._header, cells, strict=False))
        if found := self._beside_record(row):
            return found
        # A query that leaves out errorCode makes a denied DeleteRole look like a delete.
        missing = [name for name in _NEEDED_COLUMNS if name not in row and "requestParameters" in row]
        return [BadRecord(f"its table has no {missing[0]} column. Select all") if missing else restored(row)]

    def _in_object(self, value: dict[str, Any]) -> list[Found]:
        if is_plain(value) or value.get("eventCategory") in SUMMARY_CATEGORIES or "insightDetails" in value:
            return [value]
        if "detail-type" in value or "detail" in value:
            return self._in_envelope(value)
        if (cells := _athena_row(value)) is not None:
            return self._in_row(cells) or ([] if self._header else [NO_EVENT])
        if "recordsMatched" in value:
            return self._past_row_limit(value["recordsMatched"])
        if columns := mapping(value.get("ResultSetMetadata")).get("ColumnInfo"):
            names = [mapping(column).get("Name") for column in columns] if isinstance(columns, list) else []
            self._in_row(names)  # Only the first page of Athena's results has a header row.
        fields = {spelled(name): inner for name, inner in value.items()}
        if isinstance(fields.get("eventName"), str) and not is_notification(fields.get("eventSource")):
            return self._beside_record(fields) or [restored(value)]
        if "results" in value and "statistics" in value:
            value = {"results": None} | value  # The rows are counted before their statistics are read.
        found = self._in_fields(value.values())
        if _is_unfinished(value):
            return [*found, BadRecord("its query had not finished, so records are missing")]
        return found or ([NO_EVENT] if _is_empty_page(value) else [])

    def _past_row_limit(self, matched: object) -> list[Found]:
        """Logs Insights stops at 10,000 rows and says "Complete"."""
        rows, self._insights_rows = self._insights_rows, 0
        if isinstance(matched, int | float) and 0 < rows < matched:
            lack = f"its query matched {matched:,.0f} records and returned {rows:,}"
            return [BadRecord(f"{lack}. Query shorter periods, or use filter-log-events")]
        return []

    def _in_envelope(self, value: dict[str, Any]) -> list[Found]:
        kind = str(value.get("detail-type", "via CloudTrail"))
        is_state_event = not kind.endswith("via CloudTrail") and str(value.get("source")).startswith("aws.")
        found = [] if is_state_event else self.events_in(value.get("detail"))
        if len(found) == 1 and isinstance(found[0], dict) and "eventName" in found[0]:
            return [value | {"detail": found[0], "detail-type": "via CloudTrail"}]
        return found or ([value] if "detail-type" in value else self._in_fields(value.values()))

    def _beside_record(self, fields: dict[str, Any]) -> list[Found]:
        """Splunk keeps the whole record in `_raw`, beside fields that it flattened.

        CloudTrail's own fields are not searched: any caller can put the text of a record in its user agent.
        """
        return self._in_fields(
            inner for name, inner in fields.items() if spelled(name.partition(".")[0]) not in FIELDS
        )

    def _in_fields(self, values: Iterable[object]) -> list[Found]:
        holders = [found for found in map(self.events_in, values) if found]
        found = [event for events in holders for event in events]
        # Elastic and Datadog hold one record twice: as it came, and as they parsed it.
        if (
            len(found) == len(holders) > 1
            and len({str(mapping(e).get("eventID", id(e))) for e in found}) == 1
        ):
            return [max(found, key=_wholeness)]
        return found

    def _in_list(self, items: list[Any]) -> list[Found]:
        if row := _named_cells(items):
            self._insights_rows += "field" in items[0]
            return self._in_object(row)
        each = [self.events_in(item) for item in items]
        if any(event is not NO_EVENT for found in each for event in found):
            # In a list of records, an item that holds none is a record lost.
            are_objects = any(isinstance(item, dict) for item in items)
            for item, found in zip(items, each, strict=True):
                if item and (are_objects or isinstance(item, list)) and not found:
                    found.append(BadRecord(NOT_A_RECORD))
        return [event for found in each for event in found]

    def _in_text(self, text: str) -> list[Found]:
        if not self._is_in_base64 and len(text) > 100 and _BASE64.fullmatch(text):
            return self._in_base64(text)
        if "{" not in text:
            return []
        try:
            return [event for value in _json_in(text) for event in self.events_in(value)]
        except ValueError:
            pass
        damaged = BadRecord("the record in it is not valid JSON, or was cut short by the tool that saved it")
        return [damaged] if _LIKE_A_RECORD.search(text) else []

    def _in_base64(self, text: str) -> list[Found]:
        """As a subscription of CloudWatch Logs hands its events to Lambda or Kinesis."""
        self._is_in_base64 = True  # Each further layer would multiply the limit.
        try:
            data = base64.b64decode(text)
            if data.startswith(GZIP_MAGIC):
                most = min(limits.UNPACKED_RATIO * len(data), limits.READ_AT_ONCE)
                member = zlib.decompressobj(GZIP_WINDOW)
                data = member.decompress(data, most)
                if not member.eof or member.unused_data:
                    return [BadRecord("the gzip data in it is cut short, or unpacks to more than the limit")]
            return self._in_text(data.decode())
        except (ValueError, zlib.error):
            return [BadRecord("the gzip data in it is damaged")] if text.startswith("H4sI") else []
        finally:
            self._is_in_base64 = False


def is_plain(record: dict[str, Any]) -> bool:
    """Is it a record just as CloudTrail writes it?"""
    return (
        isinstance(record.get("eventName"), str)
        and isinstance(record.get("requestParameters", ""), _OBJECT_OR_NULL)
        and isinstance(record.get("responseElements"), _OBJECT_OR_NULL)
        and isinstance(record.get("serviceEventDetails"), _OBJECT_OR_NULL)
        and isinstance(record.get("userIdentity"), dict)
    )


def _json_in(text: str) -> Iterator[object]:
    """A log line has words around its object, and a Firehose record may have several. Raises ValueError."""
    try:
        yield msgspec.json.decode(text)
    except ValueError:
        end = 0
        while (start := text.find("{", end)) >= 0:
            end = _DECODER.raw_decode(text, start)[1]  # msgspec cannot say where a value ends.
            yield msgspec.json.decode(text[start:end])


def _is_header(cells: Iterable[object]) -> bool:
    return any(isinstance(cell, str) and len(cell) < 20 and spelled(cell) == "eventName" for cell in cells)


def _wholeness(event: Found) -> int:
    return sum(isinstance(mapping(event).get(field), dict) for field in FIELDS)


def _athena_row(value: dict[str, Any]) -> list[Any] | None:
    cells = value.get("Data")
    if isinstance(cells, list) and any("VarCharValue" in mapping(cell) for cell in cells):
        return [mapping(cell).get("VarCharValue") for cell in cells]
    return None


def _named_cells(items: list[Any]) -> dict[str, Any]:
    """A row as Logs Insights lists it, `{"field": NAME, "value": VALUE}`, or Lake, `{NAME: VALUE}`."""
    if not all(isinstance(item, dict) and len(item) <= 2 for item in items):
        return {}
    if all("field" in item for item in items):
        return {str(item["field"]): item.get("value") for item in items}
    row = {name: value for item in items for name, value in item.items()}
    return row if len(row) == len(items) == sum(map(len, items)) else {}


def _is_unfinished(value: dict[str, Any]) -> bool:
    """Logs Insights, Lake and Elastic answer with what they have so far."""
    status = value.get("status") if "results" in value else value.get("QueryStatus")
    return str(status).lower() in _UNFINISHED or value.get("timed_out") is True


def _is_empty_page(value: dict[str, Any]) -> bool:
    is_heartbeat = value.get("messageType") == "CONTROL_MESSAGE" or value.get("lastrow") is True
    return is_heartbeat or any(inner == [] and name.lower() in _PAGES for name, inner in value.items())

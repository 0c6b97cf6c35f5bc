"""Forms, XML, JSON and CBOR, read into values keyed by the member names of a botocore shape."""

from typing import Any
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import cbor2
import msgspec
from botocore.parsers import PROTOCOL_PARSERS, ResponseParserError

from guardian.gate.wire.messages import Malformed

Shape = Any

_MAX_FIELDS = 50_000
_NUMBERS = {"integer": int, "long": int, "float": float, "double": float}


def wire_name(shape: Shape, default: str) -> str:
    name: str = shape.serialization.get("name", default)
    return name


def from_text(shape: Shape, text: str) -> Any:
    """Text that is not of its type stays text: rejecting it is AWS's business."""
    if shape.type_name == "boolean":
        return {"true": True, "false": False}.get(text.lower(), text)
    try:
        return _NUMBERS.get(shape.type_name, str)(text)
    except ValueError:
        return text


def read_json(body: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(b"{}" if not body or body.isspace() else body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise Malformed("the body is not a JSON object") from None


def read_cbor(body: bytes) -> dict[str, Any]:
    try:
        return msgspec.convert(cbor2.loads(body) if body else {}, dict[str, Any])
    except (cbor2.CBORDecodeError, ValueError, RecursionError):
        raise Malformed("the body is not a CBOR map") from None


def read_pairs(encoded: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(
            encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS
        )
    except ValueError:
        raise Malformed(f"the parameters are not UTF-8, or number over {_MAX_FIELDS:,}") from None


def read_form(*parts: bytes) -> dict[str, str]:
    form: dict[str, str] = {}
    for name, value in (pair for part in parts for pair in read_pairs(part)):
        # AWS might act on one value while the other is judged.
        if form.setdefault(name, value) != value:
            raise Malformed("a parameter is given twice, with different values")
    return form


def read_xml(body: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(body.strip())
    except (ElementTree.ParseError, ValueError, LookupError):
        raise Malformed("the body is not XML") from None


def from_form(shape: Shape, form: dict[str, str], protocol: str) -> Any:
    """Undo the flattening of `Tags.member.1.Key=team`."""
    root = _Field()
    for name, text in form.items():
        field = root
        for part in name.split("."):
            field = field.setdefault(part, _Field())
        field.text = text
    return _from_field(shape, root, is_ec2=protocol == "ec2")


def from_xml(shape: Shape, body: bytes, protocol: str) -> Any:
    """A reply of success. Times stay as text, as they are in CloudTrail."""
    parser = PROTOCOL_PARSERS[protocol](timestamp_parser=str, blob_parser=str)
    try:
        return parser.parse({"status_code": 200, "headers": {}, "body": body.strip()}, shape)
    except (ResponseParserError, LookupError, ValueError, TypeError, AttributeError):
        raise Malformed("the body is not the operation's reply") from None


class _Field(dict[str, "_Field"]):
    text = ""

    def under(self, name: str) -> "_Field":
        return self.get(name, _Field())

    def numbered(self) -> list["_Field"]:
        return [self[name] for name in sorted(filter(str.isdecimal, self), key=lambda n: (len(n), n))]


def _from_field(shape: Shape, field: _Field, is_ec2: bool) -> Any:
    is_flat = is_ec2 or shape.serialization.get("flattened")
    if shape.type_name == "structure":
        return {
            name: _from_field(member, field[sent], is_ec2)
            for name, member in shape.members.items()
            if (sent := _field_name(member, name, is_ec2)) in field
        }
    if shape.type_name == "list":
        items = field if is_flat else field.under(wire_name(shape.member, "member"))
        return [_from_field(shape.member, item, is_ec2) for item in items.numbered()]
    if shape.type_name == "map":
        key, value = wire_name(shape.key, "key"), wire_name(shape.value, "value")
        entries = (field if is_flat else field.under("entry")).numbered()
        return {each.under(key).text: _from_field(shape.value, each.under(value), is_ec2) for each in entries}
    return from_text(shape, field.text)


def _field_name(member: Shape, name: str, is_ec2: bool) -> str:
    sent = wire_name(member, name)
    return str(member.serialization.get("queryName", sent[0].upper() + sent[1:])) if is_ec2 else sent

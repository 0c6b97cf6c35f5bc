"""Reads the upstream's replies, and checks and writes the shim's own."""

import base64
import json
from xml.sax.saxutils import escape

from botocore.awsrequest import HeadersDict
from botocore.parsers import ResponseParserError, create_parser
from botocore.validate import ParamValidator

from testkit.shim.wire import Refusal, wire_name


def parse(call, status, headers, body):
    """The reply as boto3 would give it. Raises its `Refusal`."""
    response = {"status_code": status, "headers": HeadersDict(headers), "body": body}
    try:
        reply = create_parser(call.protocol).parse(response, call.model.output_shape)
    except ResponseParserError:
        reply = {}
    if status >= 300:
        error = reply.get("Error", {})
        raise Refusal(error.get("Code") or str(status), error.get("Message", ""), status)
    reply.pop("ResponseMetadata", None)
    return reply


def faults(call, reply):
    """Where a reply breaks botocore's model of it."""
    shape = call.model.output_shape
    if shape is None:
        return {f"{call.action} has no output"} if reply else set()
    report = ParamValidator().validate(reply, shape).generate_report()
    return {*report.splitlines(), *_unknown_values(shape, reply)}


def _unknown_values(shape, value):
    if shape.type_name == "structure" and isinstance(value, dict):
        for name in value.keys() & shape.members.keys():
            yield from _unknown_values(shape.members[name], value[name])
    elif shape.type_name == "list" and isinstance(value, list):
        for item in value:
            yield from _unknown_values(shape.member, item)
    elif getattr(shape, "enum", None) and value not in shape.enum:
        yield f"{value!r} is not a {shape.name}"


def encode(call, reply):
    shape, name = call.model.output_shape, call.operation
    if shape and (payload := shape.serialization.get("payload")):
        return 200, _headers(call), reply[payload]
    if "json" in call.protocol:
        body = json.dumps(_to_json(shape, reply) if shape else {})
        return call.model.http.get("responseCode", 200), _headers(call), body.encode()
    body = _to_xml(shape, reply) if shape else ""
    if call.protocol == "query":
        body = f"<{name}Result>{body}</{name}Result>"
    return 200, _headers(call), f"<{name}Response>{body}</{name}Response>".encode()


def encode_refusal(call, refusal):
    headers = _headers(call)
    body = f"<Error><Code>{refusal.code}</Code><Message>{escape(refusal.message)}</Message></Error>"
    if "json" in call.protocol:
        headers.append(("X-Amzn-ErrorType", refusal.code))
        body = json.dumps({"__type": refusal.code, "message": refusal.message})
    elif call.protocol == "query":
        body = f"<ErrorResponse>{body}</ErrorResponse>"
    elif call.protocol == "ec2":
        body = f"<Response><Errors>{body}</Errors></Response>"
    return refusal.status, headers, body.encode()


def _headers(call):
    kinds = {"json": "application/x-amz-json-1.1", "rest-json": "application/json"}
    return [("Content-Type", kinds.get(call.protocol, "text/xml"))]


def _to_json(shape, value):
    match shape.type_name:
        case "structure" if not shape.is_document_type:
            members = ((name, shape.members[name], item) for name, item in value.items() if item is not None)
            return {wire_name(name, inner): _to_json(inner, item) for name, inner, item in members}
        case "list":
            return [_to_json(shape.member, item) for item in value]
        case "map":
            return {key: _to_json(shape.value, item) for key, item in value.items()}
        case "timestamp":
            return value.timestamp()
        case "blob":
            return base64.b64encode(value).decode()
    return value


def _to_xml(shape, value):
    def element(name, inner, item):
        return f"<{wire_name(name, inner)}>{_to_xml(inner, item)}</{wire_name(name, inner)}>"

    match shape.type_name:
        case "structure":
            return "".join(element(name, shape.members[name], item) for name, item in value.items())
        case "list":
            return "".join(element("member", shape.member, item) for item in value)
        case "timestamp":
            return value.isoformat()
        case "boolean":
            return str(value).lower()
    return escape(str(value))

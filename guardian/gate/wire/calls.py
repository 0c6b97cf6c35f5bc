"""Requests and replies, read as Calls."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from guardian.gate.wire import decoding
from guardian.gate.wire.apis import CBOR, FORM_PROTOCOLS, Api
from guardian.gate.wire.decoding import Shape
from guardian.gate.wire.messages import Malformed, Reply, Request, unpacked
from guardian.gate.wire.recording import recorded


class Operation(Struct, frozen=True):
    api: Api
    protocol: str
    name: str
    fields: dict[str, str]
    """What was read in order to name it: the path's labels, or the whole form."""


def is_named_in_body(apis: Sequence[Api], request: Request) -> bool:
    return (
        any(api.protocol_of(request) in FORM_PROTOCOLS for api in apis)
        and "x-amz-target" not in request.headers
    )


def operation_in_head(apis: Sequence[Api], request: Request) -> Operation | None:
    for api in apis:
        if found := api.operation_in_head(request):
            return Operation(api, api.protocol_of(request), *found)
    return None


def operation_in_body(apis: Sequence[Api], request: Request, body: bytes) -> Operation | None:
    form = decoding.read_form(request.query.encode(), unpacked(request.headers, body))
    # Old SDKs send old versions, so the version only chooses between APIs that share a name.
    for api in sorted(apis, key=lambda api: api.model.api_version != form.get("Version")):
        if api.form_protocol and (name := api.operation_in_form(form)):
            return Operation(api, api.form_protocol, name, form)
    return None


def parameters(operation: Operation, request: Request, body: bytes) -> dict[str, Any]:
    """CloudTrail's `requestParameters`. Raises Malformed."""
    shape = operation.api.model.operation_model(operation.name).input_shape
    if shape is None:
        return {}
    try:
        if operation.protocol in FORM_PROTOCOLS:
            given = decoding.from_form(shape, operation.fields, operation.protocol)
        elif operation.protocol == CBOR:
            given = decoding.read_cbor(unpacked(request.headers, body))
        else:
            given = _json_members(shape, request.headers, body) | _url_members(shape, operation, request)
        return _as_object(recorded(shape, given))
    except RecursionError:
        raise Malformed("the parameters are nested too deeply") from None


def elements(operation: Operation, reply: Reply) -> dict[str, Any]:
    """CloudTrail's `responseElements`. A success that cannot be read is still a success, with none."""
    shape = operation.api.model.operation_model(operation.name).output_shape
    if shape is None:
        return {}
    try:
        if operation.protocol in FORM_PROTOCOLS:
            given = decoding.from_xml(shape, unpacked(reply.headers, reply.body), operation.protocol)
        elif operation.protocol == CBOR:
            given = decoding.read_cbor(unpacked(reply.headers, reply.body))
        else:
            given = _json_members(shape, reply.headers, reply.body)
        return _as_object(recorded(shape, given))
    except (Malformed, RecursionError):
        return {}


def failure(reply: Reply) -> tuple[str, str | None]:
    """An error's code and message. Emulators and load balancers mix formats, so the body says which."""
    code = message = None
    try:
        body = unpacked(reply.headers, reply.body).lstrip()
        if body.startswith(b"<"):
            root = decoding.read_xml(body)
            code, message = root.findtext(".//{*}Code"), root.findtext(".//{*}Message")
        else:
            read = decoding.read_cbor if "smithy-protocol" in reply.headers else decoding.read_json
            fields = {key.lower(): text for key, text in read(body).items()}
            code, message = fields.get("__type") or fields.get("code"), fields.get("message")
    except Malformed:
        pass
    qualified = str(reply.headers.get("x-amzn-errortype") or code or reply.status)
    return qualified.partition(":")[0].rpartition("#")[2], message if isinstance(message, str) else None


def reveals_account(operation: Operation) -> bool:
    return operation.api.service == "sts" and operation.name.startswith(("AssumeRole", "GetCallerIdentity"))


def account_revealed(operation: Operation, signer: str | None, reply: Reply) -> tuple[str, str] | None:
    """The access key id that a reply of STS is about, and its account."""
    said = elements(operation, reply)
    key = signer if operation.name == "GetCallerIdentity" else said.get("credentials", {}).get("accessKeyId")
    account = re.match(r"arn:[^:]+:[^:]+::(\d{12}):", said.get("assumedRoleUser", said).get("arn", ""))
    return (key, account[1]) if key and account else None


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _json_members(shape: Shape, headers: dict[str, str], body: bytes) -> dict[str, Any]:
    payload = shape.serialization.get("payload")
    if payload is None:
        given = decoding.read_json(unpacked(headers, body))
    elif shape.members[payload].type_name == "structure":
        given = {payload: decoding.read_json(unpacked(headers, body))}
    else:
        given = {}
    for name, member in shape.members.items():
        if location := member.serialization.get("location"):
            # AWS reads such a member from its own place only, so a namesake in the body must not count.
            given.pop(name, None)
            text = headers.get(decoding.wire_name(member, name).lower())
            if location == "header" and text is not None:
                given[name] = decoding.from_text(member, text)
    return given


def _url_members(shape: Shape, operation: Operation, request: Request) -> dict[str, Any]:
    query = decoding.read_pairs(request.query.encode())
    given: dict[str, Any] = {}
    for name, member in shape.members.items():
        location, sent = member.serialization.get("location"), decoding.wire_name(member, name)
        if location == "uri" and sent in operation.fields:
            given[name] = decoding.from_text(member, operation.fields[sent])
        elif location == "querystring" and (value := _query_member(member, sent, query)) is not None:
            given[name] = value
    return given


def _query_member(member: Shape, sent: str, query: list[tuple[str, str]]) -> Any:
    if member.type_name == "map":
        return dict(query) or None
    texts = [text for name, text in query if name == sent]
    if member.type_name == "list":
        return [decoding.from_text(member.member, text) for text in texts] or None
    if len(set(texts)) > 1:
        raise Malformed("a parameter is given twice, with different values")
    return decoding.from_text(member, texts[0]) if texts else None

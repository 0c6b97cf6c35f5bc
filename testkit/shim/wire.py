"""Reads a request from AWS's wire protocols, by botocore's models."""

import base64
import json
import re
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qs, unquote

import cbor2
from botocore.utils import parse_timestamp

from testkit.emulator import session

CBOR = "smithy-rpc-v2-cbor"
"""Terraform's provider 6 speaks it to CloudWatch. The shim reads it, and leaves the reply to the upstream."""
_SCOPE = re.compile(r"Credential=[^/]*/\d+/([^/]*)/([^/]+)/")
_SDK_NAMES = {
    "elasticloadbalancing": "elbv2",
    "monitoring": "cloudwatch",
    "states": "stepfunctions",
    "elasticfilesystem": "efs",
    "es": "opensearch",
}
_SCALARS = {
    "blob": base64.b64decode,
    "boolean": lambda value: value in (True, "true"),
    "double": float,
    "float": float,
    "integer": int,
    "long": int,
    "timestamp": parse_timestamp,
}


class Refusal(Exception):
    """An error reply, from the shim or from its upstream."""

    def __init__(self, code, message, status=400):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


@dataclass
class Call:
    """`params` and `reply` are as boto3 takes and gives them."""

    service: str
    region: str
    operation: str
    params: dict
    protocol: str = field(default="json", repr=False)
    user_agent: str = field(default="", repr=False)
    at: float = field(default=0, repr=False)
    reply: dict | None = field(default=None, repr=False)
    error: Refusal | None = None
    forward: object = field(default=None, repr=False)
    """Sends the request upstream, and returns the reply or raises its `Refusal`."""

    @property
    def action(self):
        return f"{self.service}:{self.operation}"

    @property
    def model(self):
        return operation_model(self.service, self.operation)


@cache
def service_model(service):
    return session().get_service_model(service)


@cache
def operation_model(service, operation):
    return service_model(service).operation_model(operation)


def decode(method, target, headers, body):
    """The call that a request makes, or None if it is unsigned or unknown to botocore."""
    scope = _SCOPE.search(headers.get("Authorization", ""))
    if not scope:
        return None
    service, named = _SDK_NAMES.get(scope[2], scope[2]), headers.get("X-Amz-Target", "")
    if named.startswith("DynamoDBStreams"):
        service = "dynamodbstreams"
    if service == "apigateway" and target.startswith("/v2/"):
        service = "apigatewayv2"
    model = service_model(service)
    if named:
        protocol, operation = "json", named.rpartition(".")[2]
    elif headers.get("Smithy-Protocol"):
        protocol, operation = CBOR, target.rpartition("/")[2]
    elif model.protocol.startswith("rest"):
        protocol, (operation, outside) = model.protocol, _route(service, method, target)
    else:
        form = {name: values[0] for name, values in parse_qs(body.decode("latin-1"), True).items()}
        protocol, operation = "ec2" if service == "ec2" else "query", form.get("Action")
    if operation not in model.operation_names:
        return None
    shape = model.operation_model(operation).input_shape
    if shape is None:
        params = {}
    elif protocol == CBOR:
        params = _from_json(shape, cbor2.loads(body) if body else {})
    elif protocol in ("query", "ec2"):
        params = _from_form(shape, form, "", protocol) or {}
    else:
        is_json = body and protocol != "rest-xml" and "payload" not in shape.serialization
        params = _from_json(shape, (json.loads(body) if is_json else {}) | ({} if named else outside))
    return Call(service, scope[1], operation, params, protocol, headers.get("User-Agent", ""))


@cache
def _routes(service):
    model, routes = service_model(service), []
    for operation in model.operation_names:
        http = model.operation_model(operation).http
        path, _, query = http["requestUri"].partition("?")
        path = http.get("authPath", path)  # An S3 client cuts the bucket out of the model's path.
        pattern = re.sub(
            r"{(\w+)(\+?)}", lambda m: f"(?P<{m[1]}>{'.+' if m[2] else '[^/]+'})", path.rstrip("/")
        )
        shape = model.operation_model(operation).input_shape
        required = [shape.members[name].serialization for name in shape.required_members] if shape else []
        needs = {*parse_qs(query, True), *(r["name"] for r in required if r.get("location") == "querystring")}
        # The route that asks most of the query string, and then has the most literal path, wins.
        rank = (-len(needs), path.count("{"), len(required))
        routes.append((rank, http["method"], re.compile(pattern + "/?"), needs, operation))
    return sorted(routes, key=lambda route: route[0])


def _route(service, method, target):
    path, _, query = target.partition("?")
    query = parse_qs(query, True)
    for _, verb, pattern, needs, operation in _routes(service):
        if verb == method and needs <= query.keys() and (found := pattern.fullmatch(path)):
            values = {name: values if len(values) > 1 else values[0] for name, values in query.items()}
            return operation, values | {name: unquote(value) for name, value in found.groupdict().items()}
    return None, {}


def wire_name(name, shape):
    return shape.serialization.get("name", name)


def _from_json(shape, value):
    match shape.type_name:
        case "structure" if not shape.is_document_type:
            sent = ((name, inner, value.get(wire_name(name, inner))) for name, inner in shape.members.items())
            return {name: _from_json(inner, item) for name, inner, item in sent if item is not None}
        case "list":
            return [
                _from_json(shape.member, item) for item in (value if isinstance(value, list) else [value])
            ]
        case "map":
            return {key: _from_json(shape.value, item) for key, item in value.items()}
    return _SCALARS.get(shape.type_name, lambda same: same)(value)


def _from_form(shape, form, path, protocol):
    if path and not any(name == path or name.startswith(f"{path}.") for name in form):
        return None
    if shape.type_name == "structure":
        found = {
            name: _from_form(inner, form, f"{path}.{_form_name(name, inner, protocol)}".lstrip("."), protocol)
            for name, inner in shape.members.items()
        }
        return {name: value for name, value in found.items() if value is not None}
    if shape.type_name == "list":
        stem, items = path if protocol == "ec2" else f"{path}.{wire_name('member', shape.member)}", []
        while (item := _from_form(shape.member, form, f"{stem}.{len(items) + 1}", protocol)) is not None:
            items.append(item)
        return items
    if shape.type_name == "map":
        entries = {}
        while key := form.get(f"{path}.entry.{len(entries) + 1}.{wire_name('key', shape.key)}"):
            place = f"{path}.entry.{len(entries) + 1}.{wire_name('value', shape.value)}"
            entries[key] = _from_form(shape.value, form, place, protocol)
        return entries
    return _from_json(shape, form[path])


def _form_name(name, shape, protocol):
    name = shape.serialization.get("queryName") or wire_name(name, shape)
    return name[0].upper() + name[1:] if protocol == "ec2" else name

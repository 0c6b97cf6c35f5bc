"""The guarded APIs, from botocore's models: their hosts, and which operation a request names."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from botocore.exceptions import DataNotFoundError
from botocore.model import ServiceModel

from guardian.aws.sessions import loader
from guardian.gate.wire.messages import Request
from guardian.model.arns import GLOBAL_REGION, partition_of
from guardian.model.errors import GuardianError

FORM_PROTOCOLS = ("query", "ec2")
CBOR = "smithy-rpc-v2-cbor"
_PROTOCOLS = (*FORM_PROTOCOLS, "json", "rest-json", CBOR)
_CBOR_PATH = re.compile(r"/service/(?:[^/]*\.)?([^/]+)/operation/([^/]+)$")
_ACCOUNT_HOSTS = {"dynamodb": r"\d{12}\.ddb"}
"""New SDKs call DynamoDB at 111122223333.ddb.eu-west-1.amazonaws.com."""
_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"


class _Template(NamedTuple):
    """How a REST operation is addressed."""

    operation: str
    method: str
    segments: list[str]
    query: frozenset[tuple[str, str]]

    def labels_in(self, segments: list[str]) -> dict[str, str] | None:
        last = len(self.segments) - 1
        if self.segments[last].endswith("+}") and len(segments) > last:
            segments = [*segments[:last], "/".join(segments[last:])]
        if len(segments) != len(self.segments):
            return None
        labels = {}
        for expected, actual in zip(self.segments, segments, strict=True):
            if expected.startswith("{") and actual:
                labels[expected.strip("{+}")] = unquote(actual)
            elif expected != actual:
                return None
        return labels


class Api:
    def __init__(self, description: dict[str, Any]) -> None:
        self.model = ServiceModel(description)
        self.protocols = _protocols(description)
        self.form_protocol = next((each for each in self.protocols if each in FORM_PROTOCOLS), None)
        self.service: str = self.model.signing_name
        self.endpoint_variable = "AWS_ENDPOINT_URL_" + re.sub(r"\W", "_", self.model.service_id).upper()
        self.label: str = self.model.endpoint_prefix.removeprefix("api.")
        self._is_global = _is_global(self.model.endpoint_prefix)
        self._operations = frozenset(description["operations"])
        self._templates = _templates(description["operations"]) if "rest-json" in self.protocols else []
        labels = "|".join(filter(None, [re.escape(self.label), _ACCOUNT_HOSTS.get(self.label)]))
        self._host = re.compile(
            rf"(?:vpce-[a-z0-9-]+\.)?(?:fips\.)?(?:api(?:-fips)?\.)?(?:{labels})(?:-fips)?"
            rf"(?:\.(?:{_REGION}|global|us-gov))?(?:\.vpce)?\.(?:{'|'.join(map(re.escape, aws_domains()))})"
        )

    def serves(self, host: str) -> bool:
        """Is this the control plane's host, in any partition? Data planes have other names."""
        return self._host.fullmatch(host) is not None

    def recorded_region(self, signed_for: str) -> str:
        """A global service records its calls in one region, whichever a custom endpoint was signed for."""
        return GLOBAL_REGION[partition_of(signed_for)] if self._is_global else signed_for

    def protocol_of(self, request: Request) -> str:
        """An SDK that is newer than botocore's model may send CBOR to any service."""
        if "smithy-protocol" in request.headers or _CBOR_PATH.match(request.path):
            return CBOR
        if "x-amz-target" in request.headers and "json" in self.protocols:
            return "json"
        return self.form_protocol or self.protocols[0]

    def operation_in_head(self, request: Request) -> tuple[str, dict[str, str]] | None:
        """The operation of a JSON, CBOR or REST request, and the members that its path holds."""
        protocol, target = self.protocol_of(request), self.model.metadata.get("targetPrefix", "")
        if protocol == CBOR:
            named = _CBOR_PATH.search(request.path)
            is_ours = named and target in (named[1], "") and named[2] in self._operations
            return (named[2], {}) if named and is_ours else None
        if protocol == "json":
            prefix, _, name = request.headers.get("x-amz-target", "").rpartition(".")
            return (name, {}) if prefix.endswith(target) and name in self._operations else None
        segments = _segments(request.path)
        query = set(parse_qsl(request.query, keep_blank_values=True))
        for template in self._templates:
            if template.method == request.method and template.query <= query:
                labels = template.labels_in(segments)
                if labels is not None:
                    return template.operation, labels
        return None

    def operation_in_form(self, form: dict[str, str]) -> str | None:
        return form["Action"] if form.get("Action") in self._operations else None


def load_apis(services: Iterable[str]) -> tuple[Api, ...]:
    """`services` are named as for `boto3.client`."""
    return tuple(_load(service) for service in sorted(set(services)))


def is_readable(service: str) -> bool:
    """Does the gate read one of the service's protocols? It does not read CloudFront's REST with XML."""
    return bool(_protocols(_description(service)))


def region_in(host: str) -> str:
    found = re.search(rf"\.({_REGION})\.", host)
    return found[1] if found else ""


def is_within(host: str, domain: str) -> bool:
    return host == domain or host.endswith(f".{domain}")


@cache
def aws_domains() -> tuple[str, ...]:
    partitions = [partition["outputs"] for partition in loader().load_data("partitions")["partitions"]]
    return tuple(sorted({each[kind] for each in partitions for kind in ("dnsSuffix", "dualStackDnsSuffix")}))


def s3_hosts() -> list[str]:
    """Each region's, since NO_PROXY has no wildcard for the middle of a name. A bucket's lies within them."""
    return [
        f"{label}.{partition['outputs']['dnsSuffix']}"
        for partition in loader().load_data("partitions")["partitions"]
        for region in partition["regions"]
        for label in (["s3"] if region.endswith("global") else [f"s3.{region}", f"s3.dualstack.{region}"])
    ]


@cache
def _load(service: str) -> Api:
    description = _description(service)
    if not is_readable(service):
        protocol = description["metadata"]["protocol"]
        raise GuardianError(f"The gate cannot guard {service}: it does not read the {protocol} protocol.")
    return Api(description)


def _description(service: str) -> Any:
    try:
        return loader().load_service_model(service, "service-2")
    except DataNotFoundError:
        raise GuardianError(f"The gate cannot guard {service!r}: botocore knows no such service.") from None


def _protocols(description: dict[str, Any]) -> list[str]:
    metadata = description["metadata"]
    listed = metadata.get("protocols") or [metadata["protocol"]]
    # SQS moved to JSON in 2023, and older Terraform providers still send it forms.
    former = ["query"] if "awsQueryCompatible" in metadata else []
    return [protocol for protocol in (*listed, *former) if protocol in _PROTOCOLS]


def _is_global(endpoint_prefix: str) -> bool:
    services = loader().load_data("endpoints")["partitions"][0]["services"]
    return services.get(endpoint_prefix, {}).get("isRegionalized") is False


def _segments(path: str) -> list[str]:
    # Older SDKs end some of Lambda's paths with a slash.
    return path.strip("/").split("/")


def _templates(operations: dict[str, Any]) -> list[_Template]:
    """Most specific first: a fixed segment beats a label, and then a fixed query beats none."""
    templates = []
    for name, operation in operations.items():
        path, _, query = operation["http"]["requestUri"].partition("?")
        fixed = frozenset(parse_qsl(query, keep_blank_values=True))
        templates.append(_Template(name, operation["http"]["method"], _segments(path), fixed))
    return sorted(
        templates, key=lambda each: ([part.startswith("{") for part in each.segments], -len(each.query))
    )

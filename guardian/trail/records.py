"""One event, in any wrapping, to a Call. Handlers import this: only msgspec and the standard library."""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from guardian.model.arns import is_arn
from guardian.model.calls import Call
from guardian.model.errors import GuardianError
from guardian.model.times import epoch
from guardian.trail.actors import actor_of
from guardian.trail.fields import HIDDEN, NULLS, mapping, text

EARLIEST = epoch("2000-01-01")
LATEST = epoch("2200-01-01")
PARAMETERS = ("requestParameters", "responseElements", "serviceEventDetails")
SUMMARY_CATEGORIES = ("Insight", "Aggregated")

API_VERSION = re.compile(r"\d{8}([vV]\d+)?$")
ACCOUNT = re.compile(r"[0-9]{12}")
_NO_ERROR = frozenset({"success", "false", *map(str.lower, NULLS)})
"""Splunk's add-on for AWS gives every call that worked the `errorCode` "success". Others fill in `false`."""
_LOST_CASE = re.compile(r"[a-z_]{3,}(name|arn|url|id|identifier|definition|count|deployment)")
_REGION = re.compile(r"[a-z]{2,8}(-[a-z]{1,16}){1,3}-[0-9]{1,2}")


class BadRecord(GuardianError):
    """An event lacks what every Call needs. The message quotes no value, as any of them may be a secret."""


class Heading(NamedTuple):
    """Enough of an event to count it, and to tell whether it matters."""

    service: str
    name: str
    at: float
    region: str


def parse_event(event: object) -> Call:
    """Read a CloudTrail record, bare or as EventBridge or LookupEvents wraps it, or a state event."""
    record, envelope = _unwrap(event)
    return _from_state_event(envelope) if record is None else _from_record(record, envelope)


def heading_of(event: object) -> Heading | None:
    """None for an Insights or aggregated record, which sums up calls and is not one itself."""
    record, envelope = _unwrap(event)
    if record is None:
        return _state_heading(envelope)
    if record.get("eventCategory") in SUMMARY_CATEGORIES or "insightDetails" in record:
        return None
    return _record_heading(record, envelope)


def recipient_of(event: object) -> str | None:
    """The account that logged it."""
    record, envelope = _unwrap(event)
    return next((each for each in _accounts(record or {}, envelope) if ACCOUNT.fullmatch(str(each))), None)


def is_name(value: object) -> bool:
    """Of a call or a service. With a stray control character, it would pass for one that is not watched."""
    return (name := text(value)) is not None and name.isascii() and name.isprintable()


def is_notification(source: object) -> bool:
    """S3, SQS and Kinesis send `Records` with CloudTrail's field names, but a source such as `aws:s3`."""
    return isinstance(source, str) and source.startswith("aws:")


def why_incomplete(event: object, call: Call) -> str | None:
    """Why the call's parameters cannot be read, if they cannot. It would then change nothing, in silence."""
    record, _ = _unwrap(event)
    if record is None:
        return None
    flattened = _flattened_fields(tuple(record))
    for field in PARAMETERS:
        value = record.get(field)
        if not value and field.lower() in flattened:
            return f"its {field} were flattened into separate fields. Export the whole record"
        if not isinstance(value, dict) and value not in (None, HIDDEN):
            return f"its {field} are not a JSON object. Export the whole record (in Lake, select eventJson)"
    if _has_lost_case(tuple(call.request)):
        return "the names in its requestParameters have lost their capitals. Export the record as it came"
    if _is_wrapped(call.request):
        return "each value in its requestParameters was put in a list. Export the record as it came"
    # AWS itself logs none for a call that it denied, or for one of its own, such as KMS's DeleteKey.
    is_shown = any(value != HIDDEN for value in call.request.values())
    if not (is_shown or call.error or record.get("eventType") == "AwsServiceEvent"):
        # Where CloudTrail has none to give, the reply stands in: CreateFunction's repeats the request.
        if record.get("requestParameters") and not call.response:
            return "CloudTrail hid its requestParameters, or left them out for their size"
        if "requestParameters" not in record or not (call.response or call.resources):
            return "it has no requestParameters. Export the whole record"
    if not (call.error or "responseElements" in record or "eventVersion" in record):
        return "it was exported without responseElements. Export the whole record"
    return None


@lru_cache(maxsize=1024)
def _flattened_fields(keys: tuple[str, ...]) -> set[str]:
    return {key.partition(".")[0].lower() for key in keys if "." in key}


@lru_cache(maxsize=1024)
def _has_lost_case(keys: tuple[str, ...]) -> bool:
    """Athena's OpenX SerDe, which a Glue crawler chooses, turns `roleName` into `rolename` at every depth."""
    return all(map(str.islower, keys)) and any(map(_LOST_CASE.fullmatch, keys))


def _is_wrapped(request: dict[str, Any]) -> bool:
    """Elastic's `fields` give `"roleName": ["orders"]`. AWS names its own lists in the plural."""
    are_lists = all(isinstance(value, list) for value in request.values())
    return are_lists and any(key.endswith(("Name", "Arn", "Url", "Id")) for key in request)


@lru_cache(maxsize=1024)
def service_of(source: str) -> str:
    """`lambda`, from `lambda.amazonaws.com` or `aws.lambda`."""
    return source.lower().partition(".amazonaws.")[0].removeprefix("aws.")


@lru_cache(maxsize=4096)
def operation_of(event_name: str) -> str:
    """`DeleteFunction`, from `DeleteFunction20150331`."""
    return API_VERSION.sub("", event_name)


def _unwrap(event: object) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """The record, which a state event lacks, and the envelope, which may be empty."""
    if not isinstance(event, dict):
        raise BadRecord("it is not a JSON object")
    if "CloudTrailEvent" in event:
        return _looked_up(event["CloudTrailEvent"]), {}
    if "detail-type" not in event and "detail" not in event:
        return event, {}
    if not isinstance(event.get("detail"), dict):
        raise BadRecord("its detail is not a JSON object")
    # Only the detail-type can tell: ECS's state events have an `eventName` too.
    kind = text(event.get("detail-type"))
    return (None if kind and not kind.endswith("via CloudTrail") else event["detail"]), event


def _record_heading(record: dict[str, Any], envelope: dict[str, Any]) -> Heading:
    name = _required("eventName", is_name, record.get("eventName"))
    source = _required("eventSource", is_name, record.get("eventSource"), envelope.get("source"))
    at = _time("eventTime", record.get("eventTime"), envelope.get("time"))
    region = text(record.get("awsRegion")) or text(envelope.get("region")) or ""
    return Heading(service_of(source), operation_of(name), at, region)


def _state_heading(event: dict[str, Any]) -> Heading:
    source, at = _required("source", is_name, event.get("source")), _time("time", event.get("time"))
    return Heading(service_of(source), event["detail-type"], at, text(event.get("region")) or "")


def _looked_up(record: object) -> dict[str, Any]:
    if isinstance(record, str):
        try:
            record = msgspec.json.decode(record)
        except (ValueError, RecursionError):
            raise BadRecord("its CloudTrailEvent is not valid JSON") from None
    if not isinstance(record, dict):
        raise BadRecord("its CloudTrailEvent is not a JSON object")
    return record


def _from_record(record: dict[str, Any], envelope: dict[str, Any]) -> Call:
    service, name, at, _ = _record_heading(record, envelope)
    return Call(
        at=at,
        service=service,
        name=name,
        account=_required("recipientAccountId", ACCOUNT.fullmatch, *_accounts(record, envelope)),
        region=_required("awsRegion", _REGION.fullmatch, record.get("awsRegion"), envelope.get("region")),
        id=text(record.get("eventID")) or _content_hash(record),
        actor=actor_of(record),
        request=_parameters(record.get("requestParameters")) or _details(record),
        response=_parameters(record.get("responseElements")),
        resources=_arns(record.get("resources")) or _arns(envelope.get("resources")),
        error=_error(record),
        message=text(record.get("errorMessage")),
    )


def _accounts(record: dict[str, Any], envelope: dict[str, Any]) -> tuple[Any, ...]:
    identity = mapping(record.get("userIdentity"))
    return record.get("recipientAccountId"), envelope.get("account"), identity.get("accountId")


def _from_state_event(event: dict[str, Any]) -> Call:
    service, name, at, _ = _state_heading(event)
    return Call(
        at=at,
        service=service,
        name=name,
        account=_required("account", ACCOUNT.fullmatch, event.get("account")),
        region=_required("region", _REGION.fullmatch, event.get("region")),
        id=text(event.get("id")) or _content_hash(event),
        request=event["detail"],
        resources=_arns(event.get("resources")),
        is_state_event=True,
    )


def _required(field: str, fits: Callable[[str], object], *candidates: object) -> str:
    for candidate in candidates:
        if isinstance(candidate, str) and fits(candidate):
            return candidate
    raise BadRecord(f"it has no usable {field}")


def _time(field: str, *candidates: object) -> float:
    """In whole seconds. A time that AWS could not have written is passed over."""
    for candidate in candidates:
        try:
            if isinstance(candidate, str) and EARLIEST <= (at := epoch(candidate)) < LATEST:
                return at // 1
        except (ValueError, OverflowError):
            continue
    raise BadRecord(f"it has no usable {field} (ISO 8601, between the years 2000 and 2200)")


def _parameters(value: object) -> dict[str, Any]:
    """Parameters over 100 KB are replaced by a note, which must not be read as the request."""
    found = mapping(value)
    return {} if found.get("omitted") in ("true", True) else found


def _details(record: dict[str, Any]) -> dict[str, Any]:
    """What a service event is about. A secret's RotationSucceeded names it only in `additionalEventData`."""
    secret = mapping(record.get("additionalEventData")).get("SecretId")
    return mapping(record.get("serviceEventDetails")) or ({"secretId": secret} if secret else {})


def _arns(resources: object) -> tuple[str, ...]:
    if not isinstance(resources, list):
        return ()
    listed = (item.get("ARN") if isinstance(item, dict) else item for item in resources)
    return tuple(arn for arn in listed if isinstance(arn, str) and is_arn(arn))


def _error(record: dict[str, Any]) -> str | None:
    """Any sign of failure counts: a failed delete that is read as done is a false alarm."""
    code = record.get("errorCode")
    if all(str(sign).lower() in _NO_ERROR for sign in (code, record.get("errorMessage") or None)):
        return None
    return text(code) or "UnknownError"


def _content_hash(event: dict[str, Any]) -> str:
    try:
        canonical = msgspec.json.encode(event, order="sorted")
    except (TypeError, ValueError, RecursionError):
        raise BadRecord("it has no id, and is not plain JSON") from None
    return hashlib.sha256(canonical).hexdigest()[:32]

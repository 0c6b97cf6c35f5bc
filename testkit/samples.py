"""Samples of every handled event: those in the cases, and one filled in from botocore's models."""

from datetime import UTC, datetime

from guardian.services import holding
from guardian.services.registry import clients_of
from guardian.trail.records import parse_event
from testkit.cases import ROOT, Case
from testkit.emulator import ACCOUNT, REGION
from testkit.fleet import trusting
from testkit.shim import trail
from testkit.shim.wire import Call, service_model

_AT = 1_772_445_600
_DEEPEST = 5


def _arn(service, resource):
    return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"


_DIGEST = "sha256:" + "a" * 64
_KEY = _arn("kms", "key/1234abcd")
_IMAGE = f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/sample@{_DIGEST}"
_TRUST = trusting(_arn("iam", "oidc-provider/sample"))
_BY_ENDING = {
    "openidconnectproviderarn": _arn("iam", "oidc-provider/sample"),
    "provider": _arn("iam", "oidc-provider/sample"),
    **dict.fromkeys(("role", "rolearn", "principalarn"), _arn("iam", "role/sample")),
    **dict.fromkeys(("policyarn", "permissionsboundary"), _arn("iam", "policy/sample")),
    "policydocument": _TRUST,
    **dict.fromkeys(("keyid", "keyarn"), _KEY),
    **dict.fromkeys(("key", "tagkeys"), holding.TAG_KEY),
    "resourcearn": _arn("sagemaker", "model/sample"),
    "groupid": "sg-0123456789abcdef0",
    "cloudwatchrolearn": _arn("iam", "role/sample"),
    "topicarn": _arn("sns", "sample"),
    "subscriptionarn": _arn("sns", "sample:01"),
    **dict.fromkeys(("dbinstanceidentifier", "dbclusteridentifier"), "sample"),
    "attributename": "KmsMasterKeyId",
    "aliasname": "alias/sample",
    "launchtemplateid": "lt-0123456789abcdef0",
    "imageid": "ami-0123456789abcdef0",
    **dict.fromkeys(
        ("targetgrouparn", "targetgrouparns", "identifier"),
        _arn("elasticloadbalancing", "targetgroup/sample/01"),
    ),
    **dict.fromkeys(("image", "imageuri"), _IMAGE),
    "digest": _DIGEST,
    "registryid": ACCOUNT,
    "queueurl": f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/sample",
    "eventsourcearn": _arn("sqs", "sample"),
    "streamarn": _arn("dynamodb", "table/sample/stream/2026-03-02T09:00:00.000"),
    "functionarn": _arn("lambda", "function:sample"),
    **dict.fromkeys(("taskdefinition", "taskdefinitionarn"), _arn("ecs", "task-definition/sample:2")),
    "releaseversion": "1.29.0-20240227",
    **dict.fromkeys(("version", "versions", "qualifier"), "2"),
}
_SCALARS = {"integer": 2, "long": 2, "float": 0.5, "double": 0.5, "boolean": False}
_FAILURES = ("failures", "unsuccessfullydeletedlaunchtemplateversions", "return")

# What botocore has no model of.
_SERVICE_EVENTS = [("kms", "DeleteKey", _KEY)]
_STATE_DETAILS = {
    "rds": {"SourceArn": _arn("rds", "cluster:sample"), "Message": "The engine version upgrade finished."},
    "autoscaling": {"AutoScalingGroupName": "sample", "InstanceRefreshId": "sample"},
    "ecr": {
        "action-type": "DELETE",
        "result": "SUCCESS",
        "repository-name": "sample",
        "image-digest": _DIGEST,
        "image-tag": "sample",
    },
}


def _filled(shape, name="", depth=0):
    match shape.type_name:
        case "structure":
            members = shape.members.items() if depth < _DEEPEST else ()
            return {
                member: _filled(inner, member.lower(), depth + 1)
                for member, inner in members
                if member.lower() not in _FAILURES
            }
        case "list":
            return [_filled(shape.member, name, depth)]
        case "map":
            return (
                {"KmsMasterKeyId": _KEY}
                if name == "attributes"
                else {"2": _filled(shape.value, name, depth + 1)}
            )
        case "timestamp":
            return datetime.fromtimestamp(_AT, UTC)
        case "string":
            known = (value for ending, value in _BY_ENDING.items() if name.endswith(ending))
            return shape.enum[0] if shape.enum else next(known, "sample")
    return name == "applyimmediately" or _SCALARS.get(shape.type_name)


def _record(client, operation):
    call = Call(client, REGION, operation, {}, at=_AT)
    call.params = _filled(call.model.input_shape)
    call.reply = call.model.output_shape and _filled(call.model.output_shape)
    return trail.record_of(call, "run-1")


def _modelled(service):
    tagging = {operation for name, operation in holding.TAG_CALLS if name == service.name}
    offered = ((client, it) for client in clients_of(service) for it in service_model(client).operation_names)
    for client, operation in (each for each in offered if each[1] in {*service.calls, *tagging}):
        record = _record(client, operation)
        yield record
        if operation in service.rejections:
            yield record | {"errorCode": "ValidationException", "errorMessage": "Invalid release version"}
    for name, operation, resource in _SERVICE_EVENTS:
        if name == service.name:
            bare = {"requestParameters": None, "responseElements": None, "resources": [{"ARN": resource}]}
            yield _record("kms", "DisableKey") | bare | {"eventName": operation}
    if detail := _STATE_DETAILS.get(service.name):
        yield from (trail.envelope(each, service.name, REGION, _AT, detail) for each in service.state_events)


def timelines():
    return [[parse_event(event) for event in Case(folder).events] for folder in sorted(ROOT.glob("*/*"))]


def modelled(service):
    return sorted(map(parse_event, _modelled(service)), key=lambda call: (call.name, call.error or ""))

"""A service's scalable target and scaling policies, which are deleted along with it.

Application Auto Scaling logs these calls under EC2 Auto Scaling's name.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import ApiCall
from guardian.model.facts import ATTACHMENT, Cleared, Seen, Set
from guardian.model.reading import Aws, pages
from guardian.services import paths
from guardian.services.declare import Service
from guardian.services.reads import unless_missing
from guardian.services.service import Said

ACTIONS = (
    "application-autoscaling:DescribeScalableTargets",
    "application-autoscaling:DescribeScalingPolicies",
)

_DEEPEST = 12
_API = "application-autoscaling"
_TARGET = ATTACHMENT + "scaling"
_SERVICE = re.compile(r"service/[\w-]{1,255}/[\w-]{1,255}", re.ASCII)
_BY_AWS = re.compile(r"/AWSServiceRoleFor|^(ecs|[\w.-]*autoscaling)\.amazonaws\.com$|^AWS Internal$")
_OF_A_TARGET = ("MinCapacity", "MaxCapacity", "SuspendedState")
_OF_A_POLICY = (
    "PolicyName",
    "PolicyType",
    "StepScalingPolicyConfiguration",
    "TargetTrackingScalingPolicyConfiguration",
    "PredictiveScalingPolicyConfiguration",
)


def target(service: str, values: Mapping[str, Any]) -> Set:
    return Set(
        _TARGET,
        "scalable target",
        document=_document(service, "RegisterScalableTarget", values, _OF_A_TARGET),
    )


def policy(service: str, name: str, values: Mapping[str, Any]) -> Set:
    document = _document(service, "PutScalingPolicy", values, _OF_A_POLICY)
    return Set(f"{_TARGET}/{name}", f"scaling policy {name}", document=document)


def _which(service: str) -> dict[str, str]:
    resource = Arn.parse(service).resource
    return {
        "ServiceNamespace": "ecs",
        "ResourceId": resource,
        "ScalableDimension": "ecs:service:DesiredCount",
    }


def _document(service: str, operation: str, values: Mapping[str, Any], kept: tuple[str, ...]) -> str:
    params = {name: value for name, value in _as_the_sdk_has_it(dict(values)).items() if name in kept}
    return ApiCall(_API, operation, _which(service) | params).as_document()


def _as_the_sdk_has_it(value: Any, depth: int = 0) -> Any:
    """CloudTrail lowers the first letter of each name. This API has no maps, so every key is a name."""
    if isinstance(value, dict) and depth < _DEEPEST:
        named = ((key[:1].upper() + key[1:], item) for key, item in value.items() if item is not None)
        return {key: _as_the_sdk_has_it(item, depth + 1) for key, item in named}
    if isinstance(value, list) and depth < _DEEPEST:
        return [_as_the_sdk_has_it(item, depth + 1) for item in value]
    return None if isinstance(value, dict | list) else value


def _changed(call: Call) -> Said:
    resource, name = paths.text(call.request, "resourceId") or "", paths.text(call.request, "policyName")
    if call.request.get("serviceNamespace") != "ecs" or not _SERVICE.fullmatch(resource):
        return
    service = call.home()._replace(service="ecs").sibling(resource)
    # AWS makes these calls itself when a service is deleted. That is the loss, and not a caller's wish.
    is_by_aws = call.actor is not None and _BY_AWS.search(call.actor.principal) is not None
    if call.name == "RegisterScalableTarget":
        yield service, target(service, call.request)
    elif call.name == "PutScalingPolicy" and name:
        yield service, policy(service, name, call.request)
    elif call.name == "DeregisterScalableTarget" and not is_by_aws:
        yield service, Cleared(_TARGET)
    elif name and not is_by_aws:
        yield service, Cleared(f"{_TARGET}/{name}")


_CALLS = ("RegisterScalableTarget", "DeregisterScalableTarget", "PutScalingPolicy", "DeleteScalingPolicy")
SERVICE = Service(name=_API, source="autoscaling", kinds=(), calls=dict.fromkeys(_CALLS, _changed))


def read(aws: Aws, service: str) -> Iterator[Seen]:
    region, which = Arn.parse(service).region, _which(service)
    named = {"ServiceNamespace": "ecs", "ResourceIds": [which["ResourceId"]]}
    reply = unless_missing(
        lambda: aws.call(_API, region, "DescribeScalableTargets", **named), "NotImplemented"
    )
    for described in paths.tables(reply, "ScalableTargets"):
        listed = pages(aws, _API, region, "DescribeScalingPolicies", **which)
        policies = (each for page in listed for each in paths.tables(page, "ScalingPolicies"))
        found = [
            target(service, described),
            *(policy(service, each["PolicyName"], each) for each in policies),
        ]
        yield from (Seen(each.slot, each.value, (), document=each.document) for each in found)


def planned(service: str, values: dict[str, Any]) -> list[Set]:
    """A tool's scalable target or scaling policy. Its owner is whichever service `ResourceId` names."""
    name = paths.text(values, "PolicyName|Name")
    bounds = {field: paths.first(values, field) for field in ("MinCapacity", "MaxCapacity")}
    return [Set(f"{_TARGET}/{name}", f"scaling policy {name}") if name else target(service, bounds)]

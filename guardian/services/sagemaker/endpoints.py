"""Endpoints: each runs on a config, and an update to another can roll back without a word."""

import re
from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import (
    Gone,
    Implied,
    Ref,
    Seen,
    Set,
    State,
    Statement,
    UpdateRejected,
    UpdateStarted,
)
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws
from guardian.model.traits import SlowUpdates
from guardian.services import paths
from guardian.services.declare import List, Reference, Resource, Type
from guardian.services.declare.slots import filled, refs
from guardian.services.ecr import IMAGE
from guardian.services.reads import moment, reason
from guardian.services.sagemaker import advice, definitions, reads
from guardian.services.sagemaker.shapes import CONFIG

MISSING_CONFIG = re.compile(r'Could not find endpoint configuration "(?:arn:[^"\s]{1,200}/)?([\w-]{1,63})"')

_STATES: dict[str, State] = {"inservice": "settled", "updaterollbackfailed": "mixed", "failed": "down"}
_ON_CONFIG = Reference(
    "EndpointConfigName", definitions.CONFIG, slot=CONFIG, value=lambda arn: last_segment(arn).lower()
)
_PINNED = Reference(
    "ProductionVariants.DeployedImages.ResolvedImage|ShadowProductionVariants.DeployedImages.ResolvedImage",
    IMAGE,
    slot=CONFIG,
)
"""The digests that its models' tags were resolved to."""


def _on_config(endpoint: str, values: object) -> Set:
    return next(filled([_ON_CONFIG], values, endpoint))


def _update(call: Call, endpoint: str) -> list[Statement]:
    wanted = _on_config(endpoint, call.request)
    # A rollback comes back InService, perhaps with no FailureReason. Only the config tells.
    return [UpdateStarted(CONFIG, wanted.value, wanted.refs or None, exact=True)]


def rejected_update(call: Call, endpoint: str) -> Iterator[Statement | tuple[str, Statement]]:
    wanted, missing = _on_config(endpoint, call.request), MISSING_CONFIG.search(call.message or "")
    # If it is the requested config that is missing, the caller made a typo, and was told.
    if not wanted.refs or (missing and missing[1].lower() == wanted.value):
        return
    yield UpdateRejected(wanted.refs[0].arn)
    if missing and (config := definitions.CONFIG.named(missing[1], Arn.parse(endpoint))):
        yield Implied(CONFIG, missing[1].lower(), (Ref(config),))
        yield config, Gone(implied=True)


def _status(described: dict[str, Any]) -> str:
    """State events say IN_SERVICE where the API says InService."""
    return (paths.text(described, "EndpointStatus") or "").replace("_", "").lower()


def _state(endpoint: str, described: dict[str, Any], since: float | None = None) -> Seen:
    serving, state = _on_config(endpoint, described), _STATES.get(_status(described), "running")
    pending = paths.first(described, "PendingDeploymentSummary") if state != "settled" else None
    wanted = _on_config(endpoint, pending)
    return Seen(
        CONFIG,
        serving.value,
        (*serving.refs, *refs([_PINNED], described, endpoint)) if serving.refs else None,
        state=state,
        reason=reason(described.get("FailureReason")),
        wanted=wanted.value if wanted.value != serving.value else None,
        wanted_refs=wanted.refs,
        since=since,
    )


def state_change(call: Call, endpoint: str) -> Iterator[Statement]:
    if status := _status(call.request):
        yield Gone() if status == "deleting" else _state(endpoint, call.request)


def _reading(aws: Aws, arn: str, described: dict[str, Any], _: Hints) -> Reading:
    state = _state(arn, described, moment(described.get("LastModifiedTime")))
    return ENDPOINT.shown(aws, arn, described, state, parts=reads.tags(aws, described["EndpointArn"]))


ENDPOINT: Resource = Resource(
    name="endpoint",
    arn="sagemaker:{region}:{account}:endpoint/{EndpointName|EndpointArn}",
    key=str.lower,
    workload=True,
    create="CreateEndpoint",
    delete="DeleteEndpoint",
    calls={"CreateEndpoint": lambda call, arn: [_on_config(arn, call.request)], "UpdateEndpoint": _update},
    traits=(SlowUpdates("UpdateEndpoint"),),
    get=reads.describing("Endpoint", _reading),
    listed=List("ListEndpoints", "Endpoints[]", {"MaxResults": 100}),
    actions=("sagemaker:ListTags",),
    references=(_ON_CONFIG, _PINNED),
    advise=advice.for_endpoint,
    types=(Type("aws_sagemaker_endpoint AWS::SageMaker::Endpoint", needs_old_target=True),),
)

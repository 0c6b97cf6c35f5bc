"""Endpoint configs and models. Neither ever changes, and an endpoint runs on its copy of them."""

from collections.abc import Iterator
from typing import Any

from guardian.model.calls import Call
from guardian.model.facts import Exists, Seen, Statement
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.model.traits import Copied
from guardian.services.declare import Reference, Resource, Type
from guardian.services.declare.slots import filled
from guardian.services.ecr import IMAGES
from guardian.services.iam import ROLE
from guardian.services.reads import moment, reading
from guardian.services.sagemaker import reads, shapes
from guardian.services.sagemaker.shapes import DEFINITION


def _kind_of(arn: str) -> Resource:
    return MODEL if MODEL.owns(arn) else CONFIG


def _defined(call: Call, arn: str) -> Iterator[Statement]:
    request = shapes.in_api_case(call.request)
    (uses,) = filled(_kind_of(arn).references, request, arn)
    if uses.refs or "ProductionVariants" in request:
        yield Exists(
            created=True, definition=shapes.definition(request), fingerprint=shapes.fingerprint(request)
        )
    yield uses


def _reading(aws: Aws, arn: str, described: dict[str, Any], _: Hints) -> Reading:
    born, (uses,) = moment(described.get("CreationTime")), filled(_kind_of(arn).references, described, arn)
    return reading(
        Exists(born=born, definition=shapes.definition(described), fingerprint=shapes.fingerprint(described)),
        [Seen(DEFINITION, uses.value, uses.refs, since=born)],
        reads.tags(aws, described.get("ModelArn") or described["EndpointConfigArn"]),
    )


_RUNS_AS = Reference("ExecutionRoleArn", ROLE, slot=DEFINITION)

# SageMaker's ARNs are sometimes lower-cased and sometimes not.
MODEL: Resource = Resource(
    name="model",
    arn="sagemaker:{region}:{account}:model/{ModelName|ModelArn}",
    key=str.lower,
    traits=(Copied(),),
    create="CreateModel",
    delete="DeleteModel",
    calls={"CreateModel": _defined},
    get=reads.describing("Model", _reading),
    actions=("sagemaker:ListTags",),
    references=(
        _RUNS_AS,
        Reference("PrimaryContainer.Image|Containers.Image|Container.Image", IMAGES, slot=DEFINITION),
    ),
    types=(
        Type("aws_sagemaker_model"),
        Type("AWS::SageMaker::Model"),
    ),
)
CONFIG: Resource = Resource(
    name="endpoint config",
    arn="sagemaker:{region}:{account}:endpoint-config/{EndpointConfigName|EndpointConfigArn}",
    key=str.lower,
    traits=(Copied(),),
    create="CreateEndpointConfig",
    delete="DeleteEndpointConfig",
    calls={"CreateEndpointConfig": _defined},
    get=reads.describing("EndpointConfig", _reading),
    actions=("sagemaker:ListTags",),
    references=(
        Reference("ProductionVariants.ModelName|ShadowProductionVariants.ModelName", MODEL, slot=DEFINITION),
        _RUNS_AS,
    ),
    types=(
        Type("aws_sagemaker_endpoint_configuration"),
        Type("AWS::SageMaker::EndpointConfig"),
    ),
)

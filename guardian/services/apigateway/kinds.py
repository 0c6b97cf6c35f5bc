"""An API, its deployments and its stages, for each of the two versions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from guardian.model.facts import Set
from guardian.model.kinds import last_segment
from guardian.model.traits import Copied, NeedsAccess, Numerous
from guardian.services import paths
from guardian.services.apigateway import reads, shapes
from guardian.services.apigateway.shapes import CALLED, EXPORTED, ROUTES, SERVED, api_of
from guardian.services.declare import Attachment, Reference, Resource, Type
from guardian.services.declare.types import Slots

_GET = ("apigateway:GET",)
_READABLE = ("/restapis", "/restapis/*/stages", "/restapis/*/stages/*", "/apis", "/apis/*")
"""The one action would also read the values of API keys."""
_SCOPE = {_GET[0]: tuple(f"arn:*:apigateway:*::{path}" for path in _READABLE)}


class Version(NamedTuple):
    api: Resource
    deployment: Resource
    stage: Resource


def _planned(stage: str, values: object, path: str = "DeploymentId") -> list[Set]:
    """A new deployment also ends what a live read has exported of the old one."""
    served = shapes.serving(stage, values, path)
    return [served, *(Set(slot, served.value) for slot in EXPORTED)]


def _own_stage(deployment: str, values: object) -> list[tuple[str, Set]]:
    """A deployment that names a stage makes it, as the Serverless Framework's does."""
    stage = shapes.stage_in(api_of(deployment), values)
    return [(stage, says) for says in _planned(stage, {"DeploymentId": deployment})] if stage else []


def quick_stage(api: str, values: object) -> Iterator[tuple[str, Set]]:
    if paths.text(values, "Target"):
        yield f"{api}/stages/$default", shapes.serving(f"{api}/stages/$default", {"AutoDeploy": True})


def _version(noun: str, under: str, id: str, tools: tuple[str, str], parts: dict[str, Slots]) -> Version:
    """`tools` are how its Terraform and its CloudFormation types begin."""
    arn, (terraform, stack), is_rest = f"apigateway:{{region}}::/{under}/{{{id}}}", tools, id == "RestApiId"
    own = f"{terraform}{'rest_' * is_rest}api {stack}{id.removesuffix('Id')}"
    api = Resource(
        name=noun,
        arn=arn,
        client="apigateway" if is_rest else "apigatewayv2",
        guarded=False,
        traits=(Copied(), Numerous(), ROUTES),
        read=None if is_rest else reads.api,
        references=CALLED,
        types=(
            Type(own, "id", slots=shapes.body, versions=quick_stage),
            *(Attachment(name, id, slots=slots) for name, slots in parts.items()),
        ),
    )
    deployment = Resource(
        name=f"{noun} deployment",
        arn=f"{arn}/deployments/{{DeploymentId|Id}}",
        client=api.client,
        guarded=False,
        read=None if is_rest else reads.deployment,
        references=(Reference(None, api, slot="api"),),
        types=(Type(f"{terraform}deployment {stack}Deployment", slots=shapes.snapshot, versions=_own_stage),),
    )
    stage = Resource(
        name=f"{noun} stage",
        arn=f"{arn}/stages/{{StageName|Name}}",
        client=api.client,
        label=lambda it: f"stage {last_segment(it)} of API {last_segment(api_of(it))}",
        container=api_of,
        workload=True,
        guarded=False,
        traits=(
            Numerous(),
            NeedsAccess("apigateway.amazonaws.com", shapes.caller),
        ),
        read=reads.stage,
        discover=reads.rest_stages if is_rest else reads.v2_stages,
        actions=_GET,
        discover_actions=_GET,
        action_resources=_SCOPE,
        references=(
            Reference(None, (deployment, api), slot=SERVED),
            *(replace(each, path=None, slot=EXPORTED[0]) for each in CALLED),
        ),
        types=(Type(f"{terraform}stage {stack}Stage", slots=_planned),),
    )
    return Version(api, deployment, stage)


REST = _version(
    "REST API",
    "restapis",
    "RestApiId",
    ("aws_api_gateway_", "AWS::ApiGateway::"),
    {
        "aws_api_gateway_integration": shapes.integration,
        "aws_api_gateway_method": shapes.route,
        "aws_api_gateway_authorizer AWS::ApiGateway::Authorizer": shapes.authorizer,
        "AWS::ApiGateway::Method": lambda *given: [*shapes.integration(*given), *shapes.route(*given)],
    },
)
V2 = _version(
    "API",
    "apis",
    "ApiId",
    ("aws_apigatewayv2_", "AWS::ApiGatewayV2::"),
    {
        "aws_apigatewayv2_integration AWS::ApiGatewayV2::Integration": shapes.integration,
        "aws_apigatewayv2_route AWS::ApiGatewayV2::Route": shapes.route,
        "aws_apigatewayv2_authorizer AWS::ApiGatewayV2::Authorizer": shapes.authorizer,
    },
)

"""The slots of an API and of a stage, from a call, a reply, or a deploy tool's resource."""

import re
from collections.abc import Iterable, Iterator

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn
from guardian.model.commands import command
from guardian.model.facts import Ref, Set
from guardian.model.findings import Severity
from guardian.model.kinds import last_segment
from guardian.model.placeholders import is_placeholder
from guardian.model.traits import HasRoutes
from guardian.services import paths
from guardian.services.declare import CRITICAL, Loss, Reference
from guardian.services.declare.slots import arn_only, refs
from guardian.services.iam import ROLE
from guardian.services.lambda_.shapes import INVOKED

ROUTES = HasRoutes(family="route:", ends="integration:", reset="body")
SERVED = "deployment"
EXPORTED = ("exported", "exported-with-roles")
URI = "IntegrationUri|Uri|Integration.Uri|AuthorizerUri"
_CREDENTIALS = "CredentialsArn|Credentials|Integration.Credentials"
_ROLE = f"{_CREDENTIALS}|AuthorizerCredentialsArn|AuthorizerCredentials"
_FUNCTION = re.compile(r"(arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w.$:-]+)(?:/[a-z-]*invocations)?$")


def api_of(arn: str) -> str:
    return arn.rsplit("/", 2)[0]


def _deploy_again(harm: Harm, impact: str, severity: Severity) -> Advice:
    def next_step(stage: str, *, deploys_by_itself: bool) -> str:
        api, name = last_segment(api_of(stage)), last_segment(stage)
        if ":/restapis/" in stage:
            return command("apigateway", "create-deployment", stage, rest_api_id=api, stage_name=name)
        if deploys_by_itself:
            return command("apigatewayv2", "get-integrations", stage, api_id=api)
        return command("apigatewayv2", "create-deployment", stage, api_id=api, stage_name=name)

    steps = (next_step(it.arn, deploys_by_itself=it.path[1] == api_of(it.arn)) for it in harm.sufferers)
    by_hand = f"give the API a {harm.kind} that exists, and deploy it: a stage serves its last deployment"
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=tuple(steps))


_FAILS = Loss(CRITICAL, "Requests that need it get a server error.", _deploy_again, gap_is_harmless=True)
CALLED = (
    Reference(
        URI,
        INVOKED,
        _FAILS,
        find=lambda uri, _: _FUNCTION.findall(str(uri)),
        slot=ROUTES.ends,
        leads_on=False,
    ),
    Reference(_ROLE, ROLE, _FAILS, find=arn_only, slot=ROUTES.ends, leads_on=False),
)


def own_id(values: object, path: str) -> str | None:
    """CloudFormation may put the API's id before it."""
    return paths.name((paths.text(values, path) or "").rpartition("|")[2])


def method(values: object) -> str | None:
    """A REST API's method stands for both a route and its integration."""
    resource, verb = paths.name(values, "ResourceId"), paths.name(values, "HttpMethod")
    return resource and verb and f"{resource}/{verb}"


def _leading(route: str | None, end: str | None) -> list[Set]:
    return [Set(ROUTES.family + route, end and ROUTES.ends + end)] if route else []


def _calling(id: str | None, api: str, values: object) -> list[Set]:
    return [Set(ROUTES.ends + id, refs=refs(CALLED, values, api))] if id else []


def integration(api: str, values: object) -> list[Set]:
    if id := method(values):
        return [*_leading(id, id), *_calling(id, api, values)]
    return _calling(own_id(values, "IntegrationId|Id"), api, values)


def authorizer(api: str, values: object) -> list[Set]:
    return _calling(own_id(values, "AuthorizerId|Id"), api, values)


def route(_api: str, values: object) -> list[Set]:
    """A route can keep the id of an authorizer that it no longer asks."""
    id = method(values) or own_id(values, "RouteId|Id")
    is_asked = paths.text(values, "AuthorizationType|Authorization") in (None, "CUSTOM")
    asking = _leading(id and f"{id}/authorizer", own_id(values, "AuthorizerId") if is_asked else None)
    target = (paths.text(values, "Target") or "").removeprefix("integrations/")
    return asking if method(values) else [*asking, *_leading(id, own_id(target, ""))]


def described(api: str, document: object, slots: Iterable[str], value: str | None) -> Iterator[Set]:
    """What an OpenAPI document calls. Those that it calls with a role are apart: they need no permission."""
    found = [(refs(CALLED, each, api), paths.arn(each, _ROLE)) for each in paths.every(document, "**")]
    for slot, has_role in zip(slots, (False, True), strict=True):
        held = {ref.arn: ref for called, role in found if bool(role) == has_role for ref in called}
        yield Set(slot, value, tuple(held[arn] for arn in sorted(held)))


def body(api: str, values: object) -> Iterator[Set]:
    """A `Target` makes an HTTP API with one route."""
    given = paths.every(values, "Body|BodyS3Location|Target")
    quick = {"Uri": paths.text(values, "Target"), "Credentials": paths.text(values, _CREDENTIALS)}
    slots = ROUTES.reset, f"{ROUTES.reset}-with-roles"
    document = paths.first(values, "Body") or quick
    return described(api, document, slots, paths.fingerprint(given)) if any(given) else iter(())


def deployment_in(api: str, values: object, path: str) -> str | None:
    """CloudFormation's Ref of one that is yet to be made gives its ARN."""
    id = own_id(last_segment(paths.text(values, path) or ""), "")
    return id and f"{api}/deployments/{id}"


def snapshot(deployment: str, _values: object = None) -> list[Set]:
    """One that a change is yet to make is taken to hold the API as the change leaves it."""
    api = api_of(deployment)
    return [Set("api", api, (Ref(api, follows=is_placeholder(deployment)),))]


def serving(stage: str, values: object, path: str = "DeploymentId") -> Set:
    if str(paths.first(values, "AutoDeploy")).lower() == "true":
        return Set(SERVED, refs=(Ref(api_of(stage), follows=True),))
    deployment = deployment_in(api_of(stage), values, path)
    return Set(SERVED, deployment, (Ref(deployment),) if deployment else ())


def stage_in(api: str, values: object) -> str | None:
    name = paths.name(values, "StageName")
    return name and f"{api}/stages/{name}"


def caller(stage: str) -> str:
    """The start of the ARN by which a function's permission knows the stage's routes."""
    where = Arn.parse(stage)._replace(service="execute-api", account="{account}")
    return where.sibling(f"{last_segment(api_of(stage))}/")

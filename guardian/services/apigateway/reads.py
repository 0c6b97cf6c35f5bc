"""Live reads of APIs. A stage's variables can be secrets, and no statement may repeat one."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn, partition_of
from guardian.model.facts import Exists, Seen
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws, items, pages
from guardian.services import paths
from guardian.services.apigateway import shapes
from guardian.services.apigateway.shapes import ROUTES, api_of
from guardian.services.declare.slots import as_seen
from guardian.services.declare.types import Slots
from guardian.services.reads import GONE, moment, unless_missing

_VARIABLE = re.compile(r"\$\{stageVariables\.(\w+)\}")


def _get(aws: Aws, api: str, operation: str, **params: Any) -> dict[str, Any] | None:
    """`params` are spelled as in version 2. The REST API's start in lower case."""
    client, params = "apigatewayv2", {"ApiId": last_segment(api), **params}
    if ":/restapis/" in api:
        params["RestApiId"] = params.pop("ApiId")
        client, params = "apigateway", {key[0].lower() + key[1:]: params[key] for key in params}
    region = Arn.parse(api).region
    return unless_missing(lambda: aws.call(client, region, operation, **params), "NotFoundException")


def rest_stages(aws: Aws, region: str) -> Iterator[str]:
    for id in paths.texts(list(pages(aws, "apigateway", region, "GetRestApis", limit=500)), "items.id"):
        yield from _stages(aws, region, f"/restapis/{id}")


def v2_stages(aws: Aws, region: str) -> Iterator[str]:
    for api in items(aws, "apigatewayv2", region, "GetApis", "Items"):
        yield from _stages(aws, region, f"/apis/{api['ApiId']}")


def _stages(aws: Aws, region: str, resource: str) -> Iterator[str]:
    """An API has ten at most, unless AWS has raised that."""
    api = str(Arn(partition_of(region), "apigateway", region, "", resource))
    page = _get(aws, api, "GetStages")
    while page:
        yield from (f"{api}/stages/{name}" for name in paths.texts(page, "Item.StageName|Items.StageName"))
        page = page.get("NextToken") and _get(aws, api, "GetStages", NextToken=page["NextToken"])


def stage(aws: Aws, arn: str, _: Hints) -> Reading:
    found = _get(aws, api_of(arn), "GetStage", StageName=last_segment(arn))
    if found is None:
        return GONE
    served = shapes.serving(arn, found)
    document = _export(aws, arn) if served.value else None
    variables = paths.table(found, "Variables|StageVariables")
    text = _VARIABLE.sub(lambda it: paths.name(variables.get(it[1])) or it[0], json.dumps(document))
    exported = shapes.described(arn, text, shapes.EXPORTED, None)
    return Reading((Exists(), *map(as_seen, [replace(served, refs=()) if document else served, *exported])))


def _export(aws: Aws, stage: str) -> Any:
    """What it serves, as OpenAPI. AWS exports no WebSocket API."""
    api, asked = api_of(stage), {"StageName": last_segment(stage)}
    if ":/restapis/" in api:
        form = {"ExportType": "oas30", "Accepts": "application/json"}
        reply = _get(aws, api, "GetExport", Parameters={"extensions": "apigateway"}, **asked, **form)
    elif paths.text(_get(aws, api, "GetApi"), "ProtocolType") == "HTTP":
        reply = _get(aws, api, "ExportApi", Specification="OAS30", OutputType="JSON", **asked)
    else:
        return None
    return reply and json.loads(reply["body"])


def deployment(aws: Aws, arn: str, _: Hints) -> Reading:
    found = _get(aws, api_of(arn), "GetDeployment", DeploymentId=last_segment(arn))
    if found is None:
        return GONE
    made = moment(found.get("CreatedDate"))
    return Reading((Exists(), *(replace(as_seen(each), since=made) for each in shapes.snapshot(arn))))


def api(aws: Aws, arn: str, _: Hints) -> Reading:
    if (found := _get(aws, arn, "GetApi")) is None:
        return GONE

    def listed(operation: str, slots: Slots) -> list[Seen]:
        parts = items(aws, "apigatewayv2", Arn.parse(arn).region, operation, "Items", ApiId=last_segment(arn))
        # Nothing shows what a WebSocket deployment holds. A change whose event is lost is taken to be in it.
        since = 0 if found["ProtocolType"] == "WEBSOCKET" else None
        return [replace(as_seen(says), since=since) for part in parts for says in slots(arn, part)]

    said = [*listed("GetRoutes", shapes.route), *listed("GetIntegrations", shapes.integration)]
    if any(each.value for each in said if each.slot.endswith("/authorizer")):
        said += listed("GetAuthorizers", shapes.authorizer)
    return Reading((Exists(), *said), complete=(ROUTES.family, ROUTES.ends, ROUTES.reset))

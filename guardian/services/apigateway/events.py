"""What API Gateway's calls say. The two versions share the names of most, and differ in their fields."""

from collections.abc import Callable, Iterable
from typing import Any

from guardian.model.calls import Call
from guardian.model.facts import Cleared, Gone, Set, Statement
from guardian.model.kinds import Handler, Said
from guardian.services import paths
from guardian.services.apigateway import shapes
from guardian.services.apigateway.kinds import REST, V2, quick_stage
from guardian.services.apigateway.shapes import ROUTES

_VERBS = "ANY DELETE GET HEAD OPTIONS PATCH POST PUT"
_Fields = dict[str, Any]
_Reader = Callable[[str, _Fields], Iterable[Statement | tuple[str, Statement]]]


def _fields(call: Call) -> _Fields:
    """A REST API's record wraps the body, as in `putIntegrationInput`, and an update is a list of patches."""
    wrapped = paths.table(call.request, f"{call.name}Input")
    patches = paths.tables([wrapped, call.request], "PatchOperations")
    patched = {(paths.text(each, "Path") or "").strip("/"): each.get("value") for each in patches}
    return wrapped | patched | call.response | call.request


def _handler(read: _Reader) -> Handler:
    def handle(call: Call) -> Said:
        fields = _fields(call)
        for api in (*REST.api.all_in(fields, call.home()), *V2.api.all_in(fields, call.home())):
            yield from (each if isinstance(each, tuple) else (api, each) for each in read(api, fields))

    return handle


def _if_given(path: str, read: _Reader) -> _Reader:
    return lambda api, fields: read(api, fields) if paths.mentions(fields, path) else ()


def _cleared(*reads: Callable[[str, _Fields], list[Set]]) -> _Reader:
    return lambda api, fields: [Cleared(says.slot) for read in reads for says in read(api, fields)]


def _resource_deleted(api: str, fields: _Fields) -> Iterable[Statement | tuple[str, Statement]]:
    return [says for verb in _VERBS.split() for says in _METHOD_DELETED(api, fields | {"httpMethod": verb})]


def _stage_changed(api: str, fields: _Fields, path: str = "DeploymentId") -> Said:
    """Only an export shows all that it now serves, so this asks for a read."""
    if stage := shapes.stage_in(api, fields):
        yield from ((stage, Set(slot, hidden=True)) for slot in shapes.EXPORTED)
        if (served := shapes.serving(stage, fields, path)).refs:
            yield stage, served


def _deployed(api: str, fields: _Fields) -> Said:
    """A canary's deployment leaves the stage on its own."""
    if deployment := shapes.deployment_in(api, fields, "DeploymentId|Id"):
        yield from ((deployment, says) for says in shapes.snapshot(deployment))
    if not paths.first(fields, "CanarySettings"):
        yield from _stage_changed(api, fields, "DeploymentId|Id")


_METHOD_DELETED = _cleared(shapes.integration, shapes.route)
_READERS: dict[str, _Reader] = {
    "CreateApi": lambda api, fields: [*shapes.body(api, fields), *quick_stage(api, fields)],
    "ImportApi ReimportApi": lambda *_: [Set(ROUTES.reset, hidden=True)],
    "PutRestApi": lambda _, fields: [Set(ROUTES.reset, hidden=fields.get("mode") != "overwrite")],
    "DeleteApi DeleteRestApi": lambda *_: [Gone()],
    "CreateIntegration PutIntegration": shapes.integration,
    "UpdateIntegration": _if_given(shapes.URI, shapes.integration),
    "DeleteIntegration": _cleared(shapes.integration),
    "CreateAuthorizer UpdateAuthorizer": _if_given(shapes.URI, shapes.authorizer),
    "CreateRoute PutMethod": shapes.route,
    "UpdateRoute": _if_given("Target", shapes.route),
    "UpdateMethod": _if_given("AuthorizationType|AuthorizerId", shapes.route),
    "DeleteRoute": _cleared(shapes.route),
    "DeleteMethod": _METHOD_DELETED,
    "DeleteResource": _resource_deleted,
    "CreateDeployment": _deployed,
    "CreateStage UpdateStage": _stage_changed,
    "DeleteStage": lambda api, fields: [(it, Gone()) for it in [shapes.stage_in(api, fields)] if it],
}
CALLS = {name: _handler(read) for names, read in _READERS.items() for name in names.split()}

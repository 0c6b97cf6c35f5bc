"""ECS's events, as facts."""

from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import (
    PAUSED,
    Cleared,
    Exists,
    Implied,
    Ref,
    Seen,
    Set,
    State,
    UpdateStarted,
)
from guardian.model.kinds import last_segment
from guardian.model.mentions import HIDDEN_ENVIRONMENT
from guardian.services import paths
from guardian.services.declare import Says
from guardian.services.declare.slots import filled, slot_with
from guardian.services.ecs import needs, shapes
from guardian.services.ecs.shapes import AT_ZERO, CONTROLLER, DEFINITION, DEPLOYMENT, TASK_SET, in_words
from guardian.services.elasticloadbalancing import TARGET_GROUP
from guardian.services.reads import reason
from guardian.services.service import Said

_STARTS_A_DEPLOYMENT = (
    "taskDefinition",
    "forceNewDeployment",
    "networkConfiguration",
    "loadBalancers",
    "serviceRegistries",
    "platformVersion",
    "serviceConnectConfiguration",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
)
_STATES: dict[str | None, State] = {
    "SERVICE_DEPLOYMENT_IN_PROGRESS": "running",
    "SERVICE_DEPLOYMENT_COMPLETED": "settled",
    "SERVICE_DEPLOYMENT_FAILED": "failed",
}


def _primary(call: Call) -> dict[str, Any]:
    deployments = paths.tables(call.response, "service.deployments")
    return next((each for each in deployments if each.get("status", "PRIMARY") == "PRIMARY"), {})


def _deployed(call: Call, service: str) -> str | None:
    asked = shapes.task_definition(service, call.request, "taskDefinition")
    # Only the reply says which revision a family stood for.
    if asked and asked != shapes.family_of(asked):
        return asked
    return shapes.task_definition(service, call.response, "service.taskDefinition") or asked


def _refs(service: str, definition: str | None, *shapes_of_it: object) -> tuple[Ref, ...]:
    """A deployment is of a task definition, into the target groups of the first shape that has any."""
    balanced = next(
        (each for each in shapes_of_it if paths.mentions(each, "LoadBalancers|LoadBalancer")), None
    )
    return (*([Ref(definition)] if definition else []), *needs.target_groups(service, balanced))


def register_task_definition(call: Call) -> Said:
    near, reply = call.home().sibling(""), paths.table(call.response, "taskDefinition")
    (uses,) = filled(needs.OF_A_DEFINITION, call.request | reply, near)
    revision = shapes.task_definition(near, reply, "taskDefinitionArn") or (
        shapes.task_definition(near, f"{reply.get('family')}:{reply.get('revision')}")
    )
    if revision:
        yield revision, Exists(created=True)
        yield revision, uses
        if revision != shapes.family_of(revision):
            yield shapes.family_of(revision), Set(DEFINITION, revision, (Ref(revision),))
    elif family := shapes.task_definition(near, call.request, "family"):
        yield family, uses


def _controller(call: Call) -> Says:
    if controller := shapes.controller([call.response.get("service"), call.request]):
        yield Set(CONTROLLER, controller)
    elif call.name == "UpdateService" and "deploymentController" in call.request:
        yield Cleared(CONTROLLER)


def _settings(call: Call) -> Says:
    """The reply has the cluster's defaults filled in. It overrides the request, slot by slot."""
    return iter((*shapes.settings(call.request), *shapes.settings(call.response.get("service"))))


def create_service(call: Call, service: str) -> Says:
    definition = _deployed(call, service)
    yield Set(
        DEPLOYMENT,
        in_words(definition),
        _refs(service, definition, call.request, call.response.get("service")),
    )
    yield HIDDEN_ENVIRONMENT
    yield from _controller(call)
    yield from _settings(call)
    if shapes.is_at_zero([call.response.get("service"), call.request]):
        yield Set(PAUSED, AT_ZERO)


def update_service(call: Call, service: str) -> Says:
    definition, primary = _deployed(call, service), _primary(call)
    # Tools resend what has not changed. Then the deployment in the reply is the old one, long since over.
    is_over = primary.get("rolloutState") in ("COMPLETED", "FAILED")
    is_elsewhere = shapes.task_definition(service, primary, "taskDefinition") not in (None, definition)
    is_rolling = not shapes.controller(call.response.get("service"))
    leaves_groups = call.request.get("loadBalancers") == [] and bool(primary)
    is_asked = is_rolling and (
        leaves_groups or any(call.request.get(field) for field in _STARTS_A_DEPLOYMENT)
    )
    both = (call.request, call.response.get("service"))
    uses, has_groups = _refs(service, definition, *both), paths.mentions(list(both), "LoadBalancers")
    yield from _controller(call)
    yield from _settings(call)
    if is_asked and (is_elsewhere or not is_over):
        yield HIDDEN_ENVIRONMENT
        yield UpdateStarted(
            DEPLOYMENT,
            in_words(definition),
            uses or None,
            id=None if is_elsewhere else paths.text(primary, "id"),
            exact=definition is not None and definition != shapes.family_of(definition),
            renews=not uses and "taskDefinition" not in call.request,
            keeps=TARGET_GROUP.service if definition and not has_groups else None,
        )
    elif definition:
        yield Implied(DEPLOYMENT, in_words(definition), uses, only_if_unknown=True)
    if type(call.request.get("desiredCount")) is int:
        is_at_zero = shapes.is_at_zero([call.request, call.response.get("service")])
        yield Set(PAUSED, AT_ZERO) if is_at_zero else Cleared(PAUSED)


def switch_task_set(call: Call, service: str) -> Says:
    """How CodeDeploy and other controllers move a service."""
    definition = shapes.task_definition(service, call.response, "taskSet.taskDefinition")
    yield HIDDEN_ENVIRONMENT
    yield Set(DEPLOYMENT, in_words(definition), _refs(service, definition, call.response.get("taskSet")))


def change_task_set(call: Call, service: str) -> Says:
    task_set = call.request | paths.table(call.response, "taskSet")
    if given := paths.text(task_set, "id|taskSet|taskSetArn"):
        slot = TASK_SET + last_segment(given)
        if call.name == "DeleteTaskSet" or not shapes.runs_tasks(task_set):
            yield Cleared(slot)
        elif definition := shapes.task_definition(service, task_set, "taskDefinition"):
            yield Set(slot, in_words(definition), _refs(service, definition, task_set))


def planned_service(service: str, values: dict[str, Any]) -> Iterator[Set]:
    definition = shapes.task_definition(service, paths.text(values, "TaskDefinition"))
    yield Set(DEPLOYMENT, in_words(definition), _refs(service, definition, values))
    yield from (says for says in shapes.settings(values) if says.value)
    if shapes.is_at_zero(values):
        yield Set(PAUSED, AT_ZERO)


def planned_family(revision: str, _values: object) -> list[tuple[str, Set]]:
    """A service that names only the family gets its newest revision."""
    return [(shapes.family_of(revision), slot_with(DEFINITION, (Ref(revision),)))]


def deployment_change(call: Call) -> Said:
    listed = next((arn for arn in call.resources if Arn.parse(arn).resource.startswith("service/")), None)
    service = shapes.service_in(call.request | {"serviceArn": listed}, call.home())
    state, why = _STATES.get(paths.text(call.request, "eventName")), reason(call.request.get("reason"))
    if service is None or state is None:
        return
    if state == "running" and "rolling back" in (why or "").lower():
        # This names the deployment that it returns to, and may be all that arrives.
        yield service, Seen(DEPLOYMENT, state="failed", reason=why)
    else:
        deployment = paths.text(call.request, "deploymentId")
        yield service, Seen(DEPLOYMENT, state=state, id=deployment, reason=why if state == "failed" else None)

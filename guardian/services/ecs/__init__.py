"""ECS: a service uses the roles of its task definition, and the images that its deployment pinned."""

from typing import Any

from guardian.model.arns import Arn
from guardian.model.facts import Gone, Set
from guardian.model.kinds import Kind
from guardian.model.times import MINUTE
from guardian.model.traits import Copied, RollsOutWhenMade, SlowDelete, SlowUpdates
from guardian.services.declare import Attachment, Resource, Type
from guardian.services.ecs import advice, events, needs, reads, scaling, shapes
from guardian.services.service import Service


def _resolve(given: str, near: Arn) -> str | None:
    """Application Auto Scaling names a service `service/CLUSTER/NAME`."""
    return shapes.service_in({"Service": given}, near) if "service/" in given else None


ECS_SERVICE = Resource(
    name="ECS service",
    arn="ecs:{region}:{account}:service/{Service}",
    pattern=r"service/(?P<cluster>[^/]+)/(?P<name>[^/]+)",
    resolve=_resolve,
    identify=shapes.service_in,
    workload=True,
    guarded=False,
    traits=(
        RollsOutWhenMade(),
        SlowUpdates("a deployment that the circuit breaker or an alarm rolls back"),
        SlowDelete(10 * MINUTE),
    ),
    create="CreateService",
    calls={
        "CreateService": events.create_service,
        "UpdateService": events.update_service,
        "UpdateServicePrimaryTaskSet": events.switch_task_set,
        "CreateTaskSet UpdateTaskSet DeleteTaskSet": events.change_task_set,
        "DeleteService": lambda *_: [Gone(lingers=True)],
    },
    read=reads.service,
    discover=reads.services,
    actions=(
        "ecs:DescribeServices",
        "ecs:DescribeServiceRevisions",
        "ecs:DescribeTaskDefinition",
        "ecs:ListServiceDeployments",
        *scaling.ACTIONS,
    ),
    discover_actions=("ecs:ListClusters", "ecs:ListServices"),
    references=(needs.TO_START, needs.IN_TARGET_GROUPS.in_slot(shapes.DEPLOYMENT)),
    uses=("task definition", "task family", "role", "image", "image tag"),
    advise=advice.for_service,
    types=(
        Type("aws_ecs_service", slots=events.planned_service, waits_if="wait_for_steady_state"),
        Attachment("aws_appautoscaling_target", "ResourceId", slots=scaling.planned),
        Attachment("aws_appautoscaling_policy", "ResourceId", slots=scaling.planned),
        Type(
            "AWS::ECS::Service",
            create_only="Cluster Role SchedulingStrategy ServiceName",
            slots=events.planned_service,
        ),
        Attachment(
            "AWS::ApplicationAutoScaling::ScalableTarget",
            "ResourceId",
            create_only="ResourceId ScalableDimension ServiceNamespace",
            slots=scaling.planned,
        ),
    ),
)


def _planned_definition(arn: str, values: dict[str, Any]) -> list[Set]:
    return [Set(shapes.DEFINITION, refs=needs.definition_refs(arn, values))]


TASK_DEFINITION = Resource(
    name="task definition",
    arn="ecs:{region}:{account}:task-definition/{TaskDefinition}",
    pattern=r"task-definition/(?P<name>[^/:]+:[0-9]+)",
    names=r"[A-Za-z0-9_-]{1,255}:[0-9]{1,24}",
    guarded=False,  # A service goes on starting tasks from one that is deregistered. A rule cannot.
    traits=(Copied(),),
    delete="DeregisterTaskDefinition",
    calls={"DeregisterTaskDefinition": lambda *_: [shapes.DEREGISTERED]},
    read=reads.task_definition,
    actions=("ecs:DescribeTaskDefinition",),
    references=(needs.TO_START,),
    uses=("role", "image", "image tag"),
    types=(
        Type(
            "aws_ecs_task_definition",
            "arn",
            deleted=shapes.DEREGISTERED,
            slots=_planned_definition,
            versions=events.planned_family,
        ),
        Type(
            "AWS::ECS::TaskDefinition",
            "arn",
            create_only="ContainerDefinitions Cpu EnableFaultInjection EphemeralStorage ExecutionRoleArn "
            "Family InferenceAccelerators IpcMode Memory NetworkMode PidMode PlacementConstraints "
            "ProxyConfiguration RequiresCompatibilities RuntimePlatform TaskRoleArn Volumes",
            deleted=shapes.DEREGISTERED,
            slots=_planned_definition,
        ),
    ),
)
# What a call names when it gives no revision, and its reply was not logged.
FAMILY = Kind(
    name="task family",
    service="ecs",
    pattern=r"task-definition/[^/:]+",
    guarded=False,
    traits=(Copied(),),
    references=(needs.TO_START,),
    uses=("task definition", "role", "image", "image tag"),
)

SERVICE = Service(
    name="ecs",
    kinds=(ECS_SERVICE, TASK_DEFINITION, FAMILY),
    calls={"RegisterTaskDefinition": events.register_task_definition},
    state_events={"ECS Deployment State Change": events.deployment_change},
)

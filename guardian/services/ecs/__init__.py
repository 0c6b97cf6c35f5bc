"""ECS: a service uses the roles of its task definition, and the images that its deployment pinned."""

from dataclasses import replace

from guardian.model.arns import Arn
from guardian.model.facts import Gone
from guardian.model.kinds import Kind
from guardian.model.times import MINUTE
from guardian.model.traits import Copied, HasEnvironment, RollsOutWhenMade, SlowDelete, SlowUpdates
from guardian.services.declare import Attachment, Reference, Resource, Type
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
        HasEnvironment(reads.environments),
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
    references=(
        Reference(None, lambda: (TASK_DEFINITION, FAMILY), slot=shapes.DEPLOYMENT),
        # A read links it straight to what its definition names, since only it knows the pinned digests.
        *(replace(each, path=None) for each in needs.OF_A_DEFINITION),
        needs.IN_TARGET_GROUPS,
    ),
    advise=advice.for_service,
    types=(
        Type("aws_ecs_service", slots=events.planned_service, waits_if="wait_for_steady_state"),
        Attachment("aws_appautoscaling_target", "ResourceId", slots=scaling.planned),
        Attachment("aws_appautoscaling_policy", "ResourceId", slots=scaling.planned),
        Type("AWS::ECS::Service", slots=events.planned_service),
        Attachment("AWS::ApplicationAutoScaling::ScalableTarget", "ResourceId", slots=scaling.planned),
    ),
)

TASK_DEFINITION: Resource = Resource(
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
    references=needs.OF_A_DEFINITION,
    types=(
        Type(
            "aws_ecs_task_definition",
            "arn",
            deleted=shapes.DEREGISTERED,
            versions=events.planned_family,
        ),
        Type("AWS::ECS::TaskDefinition", "arn", deleted=shapes.DEREGISTERED),
    ),
)
# What a call names when it gives no revision, and its reply was not logged.
FAMILY: Kind = Kind(
    name="task family",
    service="ecs",
    pattern=r"task-definition/[^/:]+",
    guarded=False,
    traits=(Copied(),),
    references=(Reference(None, TASK_DEFINITION, slot=shapes.DEFINITION), *needs.OF_A_DEFINITION),
)

SERVICE = Service(
    name="ecs",
    kinds=(ECS_SERVICE, TASK_DEFINITION, FAMILY),
    calls={"RegisterTaskDefinition": events.register_task_definition},
    state_events={"ECS Deployment State Change": events.deployment_change},
)

"""Auto Scaling groups."""

from collections.abc import Iterator
from typing import Any

from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.facts import DRAINED, DRAINING, Cleared, Exists, Gone, Seen, Set, Statement, Tagged
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.model.times import HOUR
from guardian.model.traits import SlowUpdates
from guardian.services import elasticloadbalancing, paths
from guardian.services.autoscaling import advice, refreshes, shapes
from guardian.services.autoscaling.configurations import CONFIGURATION
from guardian.services.autoscaling.shapes import TARGET_GROUP, TEMPLATE
from guardian.services.declare import ANY_NAME, Attachment, Get, List, Reference, Resource, Type
from guardian.services.declare.slots import as_seen, refs, slot_with
from guardian.services.ec2 import TEMPLATES
from guardian.services.ec2.images import IMAGE
from guardian.services.reads import moment

_EKS = ("AWSServiceRoleForAmazonEKSNodegroup", "eks-nodegroup.amazonaws.com")
_REGISTERS_WITH = Reference(
    "TargetGroupARNs[]|TrafficSources.Identifier|TrafficSource.Identifier|LbTargetGroupArn|AlbTargetGroupArn",
    elasticloadbalancing.TARGET_GROUP,
    slot=TARGET_GROUP,
)


def _attached(group: str, values: object) -> list[Set]:
    return [slot_with(TARGET_GROUP + ref.arn, (ref,)) for ref in refs([_REGISTERS_WITH], values, group)]


def _launches_from(group: str, values: object) -> list[Set]:
    launch = None if shapes.belongs_to_a_node_group(values) else shapes.launch(group, values)
    return [launch] if launch else []


def _settings(group: str, values: object) -> list[Set]:
    return [*_launches_from(group, values), *_attached(group, values)]


def _changed(call: Call, group: str) -> Iterator[Statement]:
    is_by_eks = call.actor and call.actor.name in _EKS
    yield from _attached(group, call.request) if is_by_eks else _settings(group, call.request)
    if call.name.startswith("Update") and paths.number(call.request, "MaxSize") == 0:
        yield Set(DRAINING)


def _detach(call: Call, group: str) -> list[Cleared]:
    return [Cleared(each.slot) for each in _attached(group, call.request)]


def _reading(aws: Aws, arn: str, described: dict[str, Any], hints: Hints) -> Reading:
    if described.get("Status", "").lower().startswith("delet"):
        return Reading((Gone(lingers=True),))
    template = next(map(as_seen, _launches_from(arn, described)), Seen(TEMPLATE, refs=()))
    statements: list[Statement] = [
        *map(as_seen, _attached(arn, described)),
        *([Seen(DRAINED, refs=())] if described.get("MaxSize") == 0 else []),
        Tagged(paths.tags(described, "Tags")),
    ]
    unread: tuple[AwsError, ...] = ()
    try:
        statements.append(refreshes.after_last(aws, arn, template))
    except AwsError as error:
        unread = (error,)
        # With no refresh to follow, the template is known all the same.
        statements += [] if TEMPLATE in hints.asked else [template]
    exists = Exists(born=moment(described.get("CreatedTime")), partial=bool(unread))
    return Reading((exists, *statements), (TARGET_GROUP, DRAINED), unread, described["AutoScalingGroupARN"])


GROUP = Resource(
    name="Auto Scaling group",
    arn="autoscaling:{region}:{account}:autoScalingGroup:*:autoScalingGroupName/"
    "{AutoScalingGroupARN|AutoScalingGroupName}",
    pattern=r"autoScalingGroup:[^:]*:autoScalingGroupName/(?P<name>.+)",
    names=ANY_NAME,
    key=shapes.key,
    workload=True,
    guarded=False,
    create="CreateAutoScalingGroup",
    delete="DeleteAutoScalingGroup",
    calls={
        "CreateAutoScalingGroup UpdateAutoScalingGroup": _changed,
        "AttachLoadBalancerTargetGroups AttachTrafficSources": _changed,
        "DetachLoadBalancerTargetGroups DetachTrafficSources": _detach,
        "StartInstanceRefresh": refreshes.start,
    },
    traits=(SlowUpdates("instance refresh", usual=2 * HOUR),),
    get=Get(
        "DescribeAutoScalingGroups",
        {"AutoScalingGroupNames": ["{name}"]},
        at="AutoScalingGroups[]",
        lingers=True,
        then=_reading,
    ),
    listed=List("DescribeAutoScalingGroups", "AutoScalingGroups[]", {"MaxRecords": 100}),
    actions=("autoscaling:DescribeInstanceRefreshes",),
    references=(Reference(None, (*TEMPLATES, CONFIGURATION, IMAGE), slot=TEMPLATE), _REGISTERS_WITH),
    advise=advice.for_group,
    types=(
        Type("aws_autoscaling_group AWS::AutoScaling::AutoScalingGroup", slots=_settings),
        Attachment("aws_autoscaling_attachment aws_autoscaling_traffic_source_attachment", slots=_attached),
    ),
)

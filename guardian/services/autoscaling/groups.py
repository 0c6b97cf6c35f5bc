"""Auto Scaling groups."""

from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.facts import DRAINED, DRAINING, Cleared, Exists, Gone, Ref, Seen, Set, Statement, Tagged
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.model.times import HOUR
from guardian.model.traits import SlowUpdates
from guardian.services import paths
from guardian.services.autoscaling import advice, refreshes, shapes
from guardian.services.autoscaling.shapes import TARGET_GROUP, TEMPLATE
from guardian.services.declare import ANY_NAME, Attachment, Get, List, Resource, Type
from guardian.services.declare.slots import as_seen
from guardian.services.ec2.shapes import USED_BY_GROUPS
from guardian.services.reads import moment

_EKS = ("AWSServiceRoleForAmazonEKSNodegroup", "eks-nodegroup.amazonaws.com")
_TARGET_GROUPS = (
    "TargetGroupARNs[]|TrafficSources.Identifier|TrafficSources.Member.Identifier"
    "|TrafficSource.Identifier|LbTargetGroupArn|AlbTargetGroupArn"
)


def _attached(_group: str, values: object) -> list[Set]:
    arns = filter(paths.arn, paths.texts(values, _TARGET_GROUPS))
    return [
        Set(TARGET_GROUP + arn, arn, (Ref(arn),))
        for arn in arns
        if Arn.parse(arn).service == "elasticloadbalancing"
    ]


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
    uses=(*USED_BY_GROUPS, "launch configuration", "AMI", "target group"),
    advise=advice.for_group,
    types=(
        Type("aws_autoscaling_group", slots=_settings),
        Attachment("aws_autoscaling_attachment", slots=_attached),
        Attachment("aws_autoscaling_traffic_source_attachment", slots=_attached),
        Type(
            "AWS::AutoScaling::AutoScalingGroup",
            create_only="AutoScalingGroupName InstanceId",
            slots=_settings,
        ),
    ),
)

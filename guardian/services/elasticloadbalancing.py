"""Target groups. AWS refuses to delete one that a listener uses, but not one that a group launches into."""

from typing import Any

from guardian.model.calls import Call
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Get, Resource, Service, Type
from guardian.services.service import REFUSED

TARGET_GROUP = Resource(
    name="target group",
    arn="elasticloadbalancing:{region}:{account}:targetgroup/{Name}/{TargetGroupArn}",
    pattern=r"targetgroup/(?P<name>[^/]+)/[^/]+",
    client="elbv2",
    delete="DeleteTargetGroup",
    get=Get(
        "DescribeTargetGroups",
        {"TargetGroupArns": ["{arn}"]},
        at="TargetGroups[]",
        missing="TargetGroupNotFound",
    ),
    types=(Type("aws_lb_target_group aws_alb_target_group AWS::ElasticLoadBalancingV2::TargetGroup", "arn"),),
)


def _foresee_delete(aws: Aws, call: Call) -> dict[str, Any]:
    """While it has a load balancer AWS refuses, and Terraform tries again until the listener has moved."""
    found = [TARGET_GROUP.describe(aws, arn) for arn in TARGET_GROUP.in_call(call)]
    return REFUSED if paths.every(found, "LoadBalancerArns[]") else {}


SERVICE = Service(
    name="elasticloadbalancing",
    kinds=(TARGET_GROUP,),
    foresee={"DeleteTargetGroup": _foresee_delete},
)

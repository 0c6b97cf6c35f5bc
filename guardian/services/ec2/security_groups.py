"""Security groups. AWS deletes one that has no network interface, whatever would launch with it next."""

from typing import Any

from guardian.model.calls import Call
from guardian.model.kinds import last_segment
from guardian.model.reading import Aws
from guardian.services.declare import Get, Resource, Type
from guardian.services.service import REFUSED

SECURITY_GROUP = Resource(
    name="security group",
    arn="ec2:{region}:{account}:security-group/{GroupId}",
    names=r"sg-[A-Za-z0-9]{1,32}",
    delete="DeleteSecurityGroup",
    get=Get(
        "DescribeSecurityGroups",
        {"GroupIds": ["{name}"]},
        at="SecurityGroups[]",
        missing="InvalidGroup.NotFound",
    ),
    types=(Type("aws_security_group AWS::EC2::SecurityGroup", "id", id_prefix="sg-"),),
)


def foresee_delete(aws: Aws, call: Call) -> dict[str, Any]:
    """While an interface has it AWS refuses, and Terraform tries again until that has gone."""
    for group in SECURITY_GROUP.in_call(call):
        attached = [{"Name": "group-id", "Values": [last_segment(group)]}]
        if aws.call("ec2", call.region, "DescribeNetworkInterfaces", Filters=attached)["NetworkInterfaces"]:
            return REFUSED
    return {}

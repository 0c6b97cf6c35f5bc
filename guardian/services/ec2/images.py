"""AMIs. One that is looked up in SSM at each launch is not held on to."""

from typing import Any

from guardian.model.facts import Exists, Gone
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.services.declare import Get, Resource, Type
from guardian.services.remedies import DISABLED


def _reading(_aws: Aws, _arn: str, image: dict[str, Any], _: Hints) -> Reading:
    return Reading((Gone(how=DISABLED) if image.get("State") == "disabled" else Exists(),))


IMAGE = Resource(
    name="AMI",
    arn="ec2:{region}::image/{ImageId}",
    names=r"ami-[A-Za-z0-9_]{1,32}",
    # Asked for by id, whoever owns it, and with those that lists hide. What is left cannot be launched.
    get=Get(
        "DescribeImages",
        {"ImageIds": ["{name}"], "IncludeDeprecated": True, "IncludeDisabled": True},
        at="Images[]",
        missing="InvalidAMIID.NotFound InvalidAMIID.Unavailable",
        gone_if=("State", "deregistered"),
        then=_reading,
    ),
    types=(Type("aws_ami aws_ami_copy aws_ami_from_instance", "id"),),
)

"""Log groups. An ECS task whose awslogs group is missing does not start."""

from typing import Any

from guardian.model.facts import Exists
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.services.declare import Fix, Get, Resource, Service, Type
from guardian.services.reads import GONE

# Lambda makes a group for each function by itself, and makes it again if it is deleted.
_NOT_LAMBDA = {"logGroupName": [{"anything-but": {"prefix": "/aws/lambda/"}}]}


def _reading(_aws: Aws, arn: str, first: dict[str, Any], _: Hints) -> Reading:
    """Groups are listed in the order of their names, so the prefix itself comes first."""
    return Reading((Exists(),)) if first["logGroupName"] == LOG_GROUP.fields(arn)["name"] else GONE


LOG_GROUP: Resource = Resource(
    name="log group",
    arn="logs:{region}:{account}:log-group:{LogGroupName}",
    pattern=r"log-group:(?P<name>[^:]+)(?::\*)?",
    names=r"[A-Za-z0-9_./#-]{1,512}",
    key=lambda arn: arn.removesuffix(":*"),
    create="CreateLogGroup",
    delete="DeleteLogGroup",
    get=Get(
        "DescribeLogGroups", {"logGroupNamePrefix": "{name}", "limit": 1}, at="LogGroups[]", then=_reading
    ),
    remedy=Fix(
        "make the log group again, with its retention", "logs create-log-group --log-group-name {name}"
    ),
    types=(Type("aws_cloudwatch_log_group"), Type("AWS::Logs::LogGroup")),
)

SERVICE = Service(
    name="logs", kinds=(LOG_GROUP,), only=dict.fromkeys(("CreateLogGroup", "DeleteLogGroup"), _NOT_LAMBDA)
)

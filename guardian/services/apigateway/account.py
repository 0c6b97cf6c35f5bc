"""API Gateway's account settings. Every REST API of a region writes its logs through one role."""

from collections.abc import Iterator

from guardian.model.arns import Arn, partition_of
from guardian.model.calls import Call
from guardian.model.facts import Exists, Set
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import WARNING, Loss, Reference, Resource, Type
from guardian.services.declare.slots import as_seen, refs, slot_of
from guardian.services.iam import ROLE

_NO_LOGS = "REST APIs keep serving, but write no logs, and a stage that asks for logs cannot be deployed."
_LOGS_AS = Reference("CloudWatchRoleArn|Value", ROLE, Loss(WARNING, _NO_LOGS), slot="role:", leads_on=False)


def _role(arn: str, account: str, values: object) -> Set:
    """The ARN names no account, so each account has a slot. A replay may hold several."""
    return slot_of(f"role:{account}", [_LOGS_AS], values, Arn.parse(arn)._replace(account=account))


def _update(call: Call, arn: str) -> list[Set]:
    patches = paths.every(call.request, "PatchOperations[]|UpdateAccountInput.PatchOperations[]")
    changes = [each for each in patches if (paths.text(each, "Path") or "").lower() == "/cloudwatchrolearn"]
    if paths.mentions(call.response, "CloudWatchRoleArn"):
        return [_role(arn, call.account, call.response)]
    return [_role(arn, call.account, each) for each in changes[-1:]]


def _planned(arn: str, values: object) -> list[Set]:
    return [_role(arn, Arn.parse(ref.arn).account, values) for ref in refs([_LOGS_AS], values, arn)]


def _in_region(aws: Aws, arn: str) -> Set:
    return _role(arn, aws.account, aws.call("apigateway", Arn.parse(arn).region, "GetAccount"))


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    return Reading((Exists(), as_seen(_in_region(aws, arn))))


def _discover(aws: Aws, region: str) -> Iterator[str]:
    arn = str(Arn(partition_of(region), "apigateway", region, "", "/account"))
    return iter([arn] if _in_region(aws, arn).refs else [])


ACCOUNT = Resource(
    name="API Gateway account",
    arn="apigateway:{region}::/account",
    label=lambda arn: f"API Gateway in {Arn.parse(arn).region}",
    workload=True,
    calls={"UpdateAccount": _update},
    read=_read,
    discover=_discover,
    actions=("apigateway:GET",),
    discover_actions=("apigateway:GET",),
    action_resources={"apigateway:GET": ("arn:*:apigateway:*::/account",)},
    references=(_LOGS_AS,),
    types=(Type("aws_api_gateway_account AWS::ApiGateway::Account", slots=_planned),),
)

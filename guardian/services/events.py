"""EventBridge rules. An enabled one uses each of its targets, and the role that it reaches them with."""

from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn, is_arn
from guardian.model.facts import Set
from guardian.model.kinds import ANY
from guardian.model.needs import SENDING, calls
from guardian.model.reading import Aws, items, pages
from guardian.model.traits import NeedsAccess
from guardian.services import paths
from guardian.services.declare import (
    WARNING,
    Attachment,
    Fix,
    Get,
    List,
    Loss,
    Part,
    Reference,
    Resource,
    Service,
    Switch,
    Type,
)
from guardian.services.ecs import TASK_DEFINITION
from guardian.services.iam import ROLE
from guardian.services.lambda_.shapes import INVOKED
from guardian.services.logs import LOG_GROUP
from guardian.services.sns import TOPIC
from guardian.services.sqs import QUEUE
from guardian.services.states import MACHINE

_DELIVERING = calls(
    f"{SENDING} ecs:RunTask",
    # RunTask is judged on a revision, and a target may name only the family.
    on=lambda arn: None if ":ecs:" in arn and not arn.rpartition(":")[2].isdecimal() else arn,
)
_RULE = {"Name": "{name}", "EventBusName": "{bus}"}


def target_references(noun: str, fix: Fix, within: str = "") -> tuple[Reference, ...]:
    """For a rule's targets and a schedule's, which have one shape. `within` is the path to the target."""
    loss = Loss(
        WARNING, f"The {noun} still fires, but nothing reaches this target.", fix, gap_is_harmless=True
    )
    targets = {
        f"{within}Arn": (*INVOKED, QUEUE, TOPIC, LOG_GROUP, MACHINE, ANY),
        f"{within}EcsParameters.TaskDefinitionArn|{within}EcsTarget.TaskDefinitionArn": (TASK_DEFINITION,),
        f"{within}RoleArn": (ROLE,),
    }
    return tuple(
        Reference(path, to, loss, slot="target", leads_on=False, needs=_DELIVERING)
        for path, to in targets.items()
    )


def _identify(values: object, near: Arn) -> str | None:
    """A rule on the default bus has no bus in its ARN. A bus's ARN says where the rule is."""
    if in_full := next(filter(RULE.owns, paths.texts(values, "RuleArn|Arn")), None):
        return in_full
    name, bus = paths.name(values, "Rule|Name"), paths.first(values, "EventBusName")
    if name is None or not (bus is None or paths.text(bus)):
        return None  # A hidden bus must not be taken for the default one.
    if bus and is_arn(bus):
        near = Arn.parse(bus)
        bus = near.resource.removeprefix("event-bus/")
    resource = f"rule/{name}" if bus in (None, "default") else f"rule/{bus}/{name}"
    return paths.arn(str(near._replace(service="events", resource=resource)))


def _discover(aws: Aws, region: str) -> Iterator[str]:
    for bus in paths.texts(list(pages(aws, "events", region, "ListEventBuses")), "EventBuses.Name"):
        rules = items(aws, "events", region, "ListRules", "Rules", EventBusName=bus)
        yield from (rule["Arn"] for rule in rules if rule.get("State") != "DISABLED")


def _planned_state(_rule: str, values: dict[str, Any]) -> Iterator[Set]:
    """Terraform's provider had only `is_enabled` before 5.27."""
    if "state" not in values and isinstance(state := Switch("IsEnabled", "false").state(values), Set):
        yield state


_TARGETS = Part(
    "target:",
    "TargetId|Id|Ids[]",
    within="Targets[]",
    put="PutTargets",
    remove="RemoveTargets",
    failed="FailedEntries.TargetId",
    listed=List("ListTargetsByRule", "Targets[]", {"Rule": "{name}", "EventBusName": "{bus}"}),
    references=target_references(
        "rule",
        Fix(
            "put the target again with an ARN that exists, or remove it if it is no longer wanted",
            "events remove-targets --rule {name} --event-bus-name {bus} --ids {part}",
        ),
    ),
)
_WITHOUT_ITS_ROLE = Loss(
    WARNING,
    "The rule still fires, but nothing reaches the targets that have no role of their own.",
    Fix(
        "put the rule again with a role that exists. That replaces all its settings, so start from these",
        "events describe-rule --name {name} --event-bus-name {bus}",
    ),
    gap_is_harmless=True,
)

RULE: Resource = Resource(
    name="rule",
    arn="events:{region}:{account}:rule/{Name}",
    pattern=r"rule/(?:(?P<bus>.+)/)?(?P<name>[^/]+)",
    identify=_identify,
    workload=True,
    traits=(NeedsAccess("events.amazonaws.com"),),
    put="PutRule",
    delete="DeleteRule",
    switch=Switch("State", "DISABLED", enable="EnableRule", disable="DisableRule"),
    references=(Reference("RoleArn", ROLE, _WITHOUT_ITS_ROLE, leads_on=False),),
    parts=(_TARGETS,),
    get=Get("DescribeRule", _RULE, missing="ResourceNotFoundException"),
    discover=_discover,
    discover_actions=("events:ListEventBuses", "events:ListRules"),
    types=(
        Type("aws_cloudwatch_event_rule", slots=_planned_state),
        Attachment("aws_cloudwatch_event_target", slots=_TARGETS.slots),
        Type("AWS::Events::Rule"),
    ),
)

SERVICE = Service(name="events", kinds=(RULE,))

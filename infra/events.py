"""Queues, and the rules that fill them."""

from collections.abc import Iterable

from aws_cdk import Aws, Duration
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from guardian.aws.install import BUS, DEAD_LETTER_QUEUE
from guardian.services.service import Service

from .access import allow, own_arn
from .patterns import Pattern, patterns

LONGEST_RETENTION = Duration.days(14)
# ECR's expiry of an image is recorded as read-only, and a rule whose state is just ENABLED drops those.
_STATE = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"

Target = events.CfnRule.TargetProperty


def queue(
    scope: Construct,
    id: str,
    key: kms.IKey | None,
    *,
    name: str | None = None,
    retention: Duration = LONGEST_RETENTION,
    visibility: Duration | None = None,
    dead_letters: sqs.DeadLetterQueue | None = None,
) -> sqs.Queue:
    # Never the AWS managed key: EventBridge cannot use it.
    return sqs.Queue(
        scope,
        id,
        queue_name=name,
        encryption=sqs.QueueEncryption.KMS if key else sqs.QueueEncryption.SQS_MANAGED,
        encryption_master_key=key,
        enforce_ssl=True,
        retention_period=retention,
        visibility_timeout=visibility,
        dead_letter_queue=dead_letters,
    )


def dead_letter_queue(scope: Construct, key: kms.IKey | None, region: str) -> sqs.Queue:
    made = queue(scope, "DeadLetters", key, name=DEAD_LETTER_QUEUE)
    admit_rules(made, region)
    return made


def admit_rules(to: sqs.Queue, region: str) -> None:
    """Let Guardian's rules send to the queue, by a pattern: a statement for each would outgrow its policy."""
    rules = [own_arn("events", region, f"rule/{name}") for name in ("guardian-*", f"{BUS}/{BUS}")]
    to.add_to_resource_policy(
        iam.PolicyStatement(
            principals=[iam.ServicePrincipal("events.amazonaws.com")],
            actions=["sqs:SendMessage"],
            resources=[to.queue_arn],
            conditions={"ArnLike": {"aws:SourceArn": rules}},
        )
    )


def checking_rules() -> iam.PolicyStatement:
    return allow(
        ["events:DescribeRule", "events:ListTargetsByRule"], own_arn("events", "*", "rule/guardian*")
    )


def target(arn: str, dead_letters: sqs.Queue, role: iam.IRole | None = None) -> Target:
    return Target(
        id="guardian",
        arn=arn,
        role_arn=role.role_arn if role else None,
        dead_letter_config=events.CfnRule.DeadLetterConfigProperty(arn=dead_letters.queue_arn),
    )


class Rules(Construct):
    """One region's rules."""

    def __init__(self, scope: Construct, services: Iterable[Service], to: Target) -> None:
        super().__init__(scope, "Rules")
        self._target = to
        self.names = tuple(self._add(name, pattern) for name, pattern in patterns(services).items())
        """The names of the rules on the default bus."""

    def wait_for(self, *queues: sqs.Queue) -> None:
        """Create the rules after the queues' policies. An event that came before those would be lost."""
        self.node.add_dependency(*(each.node.find_child("Policy") for each in queues))

    def add_bus(self) -> None:
        # Without a resource policy, a bus takes events from its own account alone.
        bus = events.CfnEventBus(self, "Bus", name=BUS)
        self._add(BUS, {"account": [Aws.ACCOUNT_ID]}, bus.ref)

    def _add(self, name: str, pattern: Pattern, bus: str | None = None) -> str:
        events.CfnRule(
            self,
            name,
            name=name,
            event_bus_name=bus,
            event_pattern=pattern,
            state=_STATE,
            targets=[self._target],
        )
        return name

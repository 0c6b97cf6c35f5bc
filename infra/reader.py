"""The role through which one account runs `scan`, `findings`, `report` and `doctor` with `--read-role`."""

from aws_cdk import Aws, CfnOutput, CfnParameter, Stack
from aws_cdk import aws_iam as iam

from guardian.aws.install import DEAD_LETTER_QUEUE, PARAMETER
from guardian.services import enabled
from guardian.settings import Settings

from . import access, events
from .access import allow, own_arn
from .construct import Guardian

NAME = "guardian-reader"
TRUSTED_ACCOUNT = "ReaderAccount"


def add_reader(guardian: Guardian, settings: Settings) -> None:
    """The role has a fixed name, so that one `--read-role` fits every account."""
    trusted = CfnParameter(
        guardian,
        TRUSTED_ACCOUNT,
        description="The account whose principals may assume the reader role",
        allowed_pattern=r"\d{12}",
    )
    trusted.override_logical_id(TRUSTED_ACCOUNT)
    statements = [
        *access.reads(enabled(settings.services).catalog.kinds, discover=True),
        *_examining(guardian),
    ]
    role = iam.Role(
        guardian,
        "Reader",
        role_name=NAME,
        description="Reads Guardian's findings and what a scan reads, and changes nothing",
        path=settings.stack.role_path,
        assumed_by=iam.ArnPrincipal(f"arn:{Aws.PARTITION}:iam::{trusted.value_as_string}:root"),
        managed_policies=[guardian.auditor_policy],
        inline_policies={"guardian": iam.PolicyDocument(statements=statements)},
    )
    access.acknowledge_wildcards(role, statements, "A scan reads the whole account.")
    CfnOutput(Stack.of(guardian), "ReaderRole", value=role.role_arn)


def _examining(guardian: Guardian) -> list[iam.PolicyStatement]:
    """What `doctor` reads, beyond what an auditor may."""
    functions = [function.function_arn for function in guardian.functions.values()]
    topics = dict.fromkeys((guardian.topic.topic_arn, guardian.alarm_topic.topic_arn))
    return [
        access.checking_trails(),
        allow(["cloudwatch:DescribeAlarms", "lambda:ListEventSourceMappings"], "*"),
        events.checking_rules(),
        allow(["ec2:DescribeRegions", "secretsmanager:DescribeSecret"], "*"),
        allow(["lambda:GetFunctionConcurrency"], *functions),
        allow(["sns:ListSubscriptionsByTopic"], *topics),
        allow(["sqs:GetQueueAttributes"], own_arn("sqs", "*", DEAD_LETTER_QUEUE)),
        # In any region, so that "not installed here" is an answer and not a denial.
        allow(["ssm:GetParameter"], own_arn("ssm", "*", f"parameter{PARAMETER}")),
    ]

"""Roles, and the statements that go into them. Nothing is granted by CDK's broad `grant` methods."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from aws_cdk import Acknowledgment, Aws, Stack, Tags, Validations
from aws_cdk import aws_iam as iam
from constructs import Construct, IConstruct

from guardian.model.arns import Arn, is_arn
from guardian.model.kinds import Kind
from guardian.model.traits import HasEnvironment, KeepsData
from guardian.services.access import read_actions
from guardian.services.evidence import READ_METRICS
from guardian.settings.alerts import Alerts
from guardian.settings.stack import Stack as StackSettings


def allow(
    actions: Iterable[str], *resources: str, when: Mapping[str, Any] | None = None
) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=sorted(set(actions)), resources=list(resources), conditions=when)


def own_arn(service: str, region: str, resource: str) -> str:
    return f"arn:{Aws.PARTITION}:{service}:{region}:{Aws.ACCOUNT_ID}:{resource}"


def reads(kinds: Collection[Kind], *, discover: bool = False) -> list[iam.PolicyStatement]:
    """The statements that allow these kinds' live reads and, with `discover`, their list calls."""
    own = [allow(actions, *resources) for resources, actions in read_actions(kinds, discover=discover)]
    # A read that finds a mentioned queue gone also asks whether it was busy.
    return own + [allow([READ_METRICS], "*")] * any(kind.has(HasEnvironment) for kind in kinds)


def weighing(kinds: Iterable[Kind]) -> list[iam.PolicyStatement]:
    """The reads of a deleted store's metrics and backups. They show no item."""
    actions = [action for kind in kinds if (trait := kind.trait(KeepsData)) for action in trait.actions]
    return [allow(actions, "*")] if actions else []


def checking_trails() -> iam.PolicyStatement:
    """An organization's trail is in another account, so no narrower ARN would do."""
    return allow(
        ["cloudtrail:DescribeTrails", "cloudtrail:GetEventSelectors", "cloudtrail:GetTrailStatus"], "*"
    )


def sending(alerts: Alerts, topic_arn: str, home: str) -> Iterator[iam.PolicyStatement]:
    yield allow(["sns:ListSubscriptionsByTopic", "sns:Publish"], topic_arn)
    if alerts.topic_key_arn:
        yield allow(["kms:Decrypt", "kms:GenerateDataKey*"], alerts.topic_key_arn)
    if secrets := [arn for secret in alerts.secrets for arn in _secret_arns(secret, home)]:
        yield allow(["secretsmanager:GetSecretValue"], *secrets)
        # A secret may be under any KMS key. The condition lets the role decrypt these secrets and no more.
        context = {"kms:ViaService": "secretsmanager.*", "kms:EncryptionContext:SecretARN": secrets}
        yield allow(["kms:Decrypt"], "*", when={"StringLike": context})


def _secret_arns(secret: str, home: str) -> list[str]:
    """Secrets Manager ends an ARN with six characters of its own, which a given ARN may have already."""
    if is_arn(secret):
        return [str(Arn.parse(secret)), f"{secret}-??????"]
    return [own_arn("secretsmanager", home, f"secret:{secret}-??????")]


def role(
    scope: Construct,
    id: str,
    settings: StackSettings,
    service: str,
    statements: Sequence[iam.PolicyStatement],
) -> iam.IRole:
    """A role with these statements inline, so it is never without them and no construct can add more."""
    made = iam.Role(
        scope,
        id,
        assumed_by=iam.ServicePrincipal(f"{service}.amazonaws.com"),
        path=settings.role_path,
        inline_policies={"guardian": iam.PolicyDocument(statements=statements)},
    )
    return made.without_policy_updates()


def apply_company_rules(scope: Construct, settings: StackSettings) -> None:
    for key, value in settings.tags.items():
        Tags.of(scope).add(key, value)
    if boundary := settings.permissions_boundary:
        arn = boundary if is_arn(boundary) else own_arn("iam", "", f"policy/{boundary}")
        policy = iam.ManagedPolicy.from_managed_policy_arn(scope, "Boundary", arn)
        iam.PermissionsBoundary.of(scope).apply(policy)


def acknowledge(scope: IConstruct, rule: str, reason: str) -> None:
    """Suppress one of cdk-nag's findings."""
    Validations.of(scope).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def acknowledge_wildcards(scope: IConstruct, statements: Iterable[iam.PolicyStatement], reason: str) -> None:
    for statement in statements:
        for kind, values in (("Action", statement.actions), ("Resource", statement.resources)):
            for value in values:
                if "*" in value:
                    acknowledge(
                        scope, f"IAM5[{kind}::{_as_nag_writes(Stack.of(scope).resolve(value))}]", reason
                    )


def _as_nag_writes(value: Any) -> str:
    match value:
        case {"Fn::Join": [separator, parts]}:
            return str(separator).join(map(_as_nag_writes, parts))
        case {"Fn::GetAtt": [resource, attribute]}:
            return f"<{resource}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
    return str(value)

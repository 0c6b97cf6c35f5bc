"""Advice that is the same whichever workload suffers."""

from msgspec.structs import replace

from guardian.model.advice import Advice, Harm, Variant
from guardian.model.arns import is_arn
from guardian.model.commands import ApiCall, command
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import last_segment
from guardian.model.needs import Admits

RESTORE = "guardian restore {id}"
"""The finding's id is filled in."""
DISABLED = "disabled"
SCHEDULED = "scheduled for deletion"
WITHOUT_MATERIAL = "left without its key material"
UNAVAILABLE = "cut off from its key store"
"""How a KMS key can be out of use and still come back."""


def give_back_policy(harm: Harm, impact: str, severity: Severity = Severity.CRITICAL) -> Advice:
    """For stripped-in-use, where `harm.wanted` is the policy that was lost."""
    role, policy = last_segment(harm.resource), harm.wanted or ""
    commands: tuple[str, ...] = (RESTORE,)
    # Attached alone, the last of several policies would allow what another of them denied.
    if is_arn(policy) and len(harm.lost) <= 1:
        commands = (command("iam", "attach-role-policy", harm.resource, role_name=role, policy_arn=policy),)
    return Advice(
        severity=severity, impact=impact, by_hand="give the role its policies back", commands=commands
    )


def set_policy_again(harm: Harm, admits: Admits) -> Advice | None:
    """For a queue or a topic whose own policy was emptied."""
    if harm.variant is not Variant.EMPTIED:
        return None
    return Advice(
        severity=Severity.CRITICAL,
        impact="What AWS's services send to it is denied, and lost unless they have a dead-letter queue.",
        by_hand="set the policy again",
        commands=(admits.put_back(harm.resource, harm.lost[0].document or "POLICY"),),
    )


def put_back(harm: Harm, impact: str, severity: Severity = Severity.CRITICAL) -> Advice:
    """For a deleted role, endpoint config or model."""
    if harm.is_defined:
        return Advice(severity=severity, impact=impact, by_hand="put it back as it was", commands=(RESTORE,))
    by_hand = "make it again from your code, as Guardian never saw its definition"
    return Advice(severity=severity, impact=impact, by_hand=by_hand)


def put_settings_back(harm: Harm, impact: str, severity: Severity = Severity.CRITICAL) -> Advice:
    """For setting-lost."""
    calls = [ApiCall.from_document(each.document) for each in harm.lost if each.document]
    unknown = "".join(
        f"; the {each.what} must come from your code" for each in harm.lost if not each.document
    )
    return Advice(
        severity=severity,
        impact=impact,
        in_code="have its settings replaced whenever it is (in Terraform, replace_triggered_by)",
        by_hand=f"put each back as it was, which `{RESTORE}` does too{unknown}",
        commands=tuple(call.as_command(harm.resource) for call in calls),
    )


def mend_role(harm: Harm, impact: str, severity: Severity = Severity.CRITICAL) -> Advice:
    """For a role that was deleted or stripped."""
    if harm.rule is Rule.STRIPPED_IN_USE:
        return give_back_policy(harm, impact, severity)
    role = last_segment(harm.resource)
    profiles = dict.fromkeys(
        arn for each in harm.sufferers for arn in each.path if ":instance-profile/" in arn
    )
    rejoin = (
        command(
            "iam",
            "add-role-to-instance-profile",
            arn,
            instance_profile_name=last_segment(arn),
            role_name=role,
        )
        for arn in profiles
    )
    advice = put_back(harm, impact, severity)
    return replace(advice, commands=(*advice.commands, *rejoin))


def revive_key(harm: Harm, impact: str, severity: Severity = Severity.CRITICAL) -> Advice:
    """For a KMS key that is out of use or gone, as `harm.actual` says."""
    enable = command("kms", "enable-key", harm.resource, key_id=last_segment(harm.resource))
    if harm.actual == DISABLED:
        return Advice(severity=severity, impact=impact, by_hand="enable the key", commands=(enable,))
    if harm.actual in (WITHOUT_MATERIAL, UNAVAILABLE):
        is_empty = harm.actual == WITHOUT_MATERIAL
        by_hand = "import the same key material again" if is_empty else "connect its custom key store again"
        describe = command("kms", "describe-key", harm.resource, key_id=last_segment(harm.resource))
        return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=(describe,))
    if harm.actual != SCHEDULED:
        by_hand = "move to another key; what only this one could decrypt must come from a backup"
        return Advice(severity=severity, impact=impact, by_hand=by_hand)
    cancel = command("kms", "cancel-key-deletion", harm.resource, key_id=last_segment(harm.resource))
    return Advice(
        severity=severity,
        impact=f"{impact} Once the key's waiting period ends, nothing can decrypt that data again.",
        by_hand="cancel the deletion, which leaves the key disabled, and then enable it",
        commands=(cancel, enable),
    )


def create_queue(arn: str) -> str:
    """SQS rejects a name that ends in `.fifo` unless the attribute says so too."""
    attributes = "FifoQueue=true" if arn.endswith(".fifo") else None
    return command("sqs", "create-queue", arn, queue_name=last_segment(arn), attributes=attributes)

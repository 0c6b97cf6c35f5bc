"""The change to the code that mends a harm. It never names what the plan shows to be set already.

A new kind of fix gets a file in lab/fixes, where real Terraform applies it.
"""

from guardian.check.advice import addresses, order, users
from guardian.check.change import Action
from guardian.check.steps import Steps
from guardian.check.verdicts import CheckVerdict, Outcome
from guardian.model.findings import Rule
from guardian.rules import SPECS


def in_code(verdict: CheckVerdict, steps: Steps) -> str | None:
    """Prose, then code on lines that start with two spaces. None leaves it to the watch's own fix."""
    return (_for_stack if steps.change.tool == "CloudFormation" else _for_terraform)(verdict, steps)


def _for_stack(verdict: CheckVerdict, steps: Steps) -> str | None:
    resource, inventory = verdict.cause.resource, steps.inventory
    if not SPECS[verdict.episode.rule].takes_away:
        return None
    if verdict.outcome is Outcome.GAP:
        return "Nothing needs to change."
    if verdict.outcome is Outcome.IF_INTERRUPTED:
        return f"Deploy the move of its users first, and change {resource.address} in a later deploy."
    if rival := inventory.wanted.get((verdict.key, verdict.cause.says.slot)):
        return (
            f"The clean-up of {resource.address} deletes what {rival.resource.address} stands for. "
            "Keep the old logical id (overrideLogicalId in the CDK), or give the new resource another name."
        )
    retain = {
        Action.REPLACE: " Or keep the old one with UpdateReplacePolicy: Retain.",
        Action.DELETE: " Or deploy DeletionPolicy: Retain on it before you remove it.",
    }
    return " ".join(users.keep_or_move(verdict, steps)) + retain.get(resource.action, "")


def _for_terraform(verdict: CheckVerdict, steps: Steps) -> str | None:
    cause, rule = verdict.cause, verdict.episode.rule
    if cause.advice:
        return f"{cause.advice}."
    if one_owner := addresses.one_owner(verdict.key, steps):
        return one_owner
    if rule is Rule.SETTING_LOST:
        return order.replace_too(verdict, steps)
    if rule is Rule.REPLACED_IN_USE:
        return order.new_name(verdict.key, steps)
    if not SPECS[rule].takes_away:
        return None
    if verdict.outcome is Outcome.GAP:
        return "Nothing needs to change. If the apply stops halfway, run it again."
    if verdict.outcome is Outcome.IF_INTERRUPTED or order.is_move_rejected(verdict, steps):
        later = f"Move its users in one apply, and change {cause.resource.address} in the next."
        return " ".join(order.users_first(verdict, steps)) or later
    return " ".join(users.keep_or_move(verdict, steps))

"""What the gate says about a call."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from guardian.check.losses import PASTE
from guardian.check.result import CheckFinding
from guardian.engine.evaluation import Conclusion
from guardian.engine.live import MOST_NAMED
from guardian.gate.judging.assessment import Assessment
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.judging.step import PendingCall
from guardian.model.advice import Variant
from guardian.model.commands import ApiCall
from guardian.model.facts import GRANT
from guardian.model.findings import Finding, Rule
from guardian.restore import roles
from guardian.restore.past import recall, recall_stripped
from guardian.restore.plan import CannotRestore, RestoreStep
from guardian.services.iam import BOUNDARY, ROLE
from guardian.services.remedies import RESTORE

_GIVE_A_PLAN = (
    "The gate had no plan. With one, it passes a swap or a teardown, and waits out a rollout: "
    "save it with terraform plan -out=FILE, then apply that file, or give it with --plan FILE."
)
_SCRIPT = "Waiting cannot save a script that deletes the users only after this call: change its order, or use"


def harm(step: PendingCall, found: Assessment) -> str:
    """Completes "DeleteRole on role orders: ..."."""
    catalog = step.state.catalog
    more = max(each.affected_total for each in found.harms) - MOST_NAMED
    if not any(each.episode.uses for each in found.in_use):
        return "it would be stripped of its permissions, a day or less after it was assumed through OIDC"
    users = ", ".join(f"{catalog.label(user)} ({user})" for user in found.users[:MOST_NAMED])
    users += f" and {more} more" if more > 0 else ""
    if all(each.rule is Rule.STRIPPED_IN_USE for each in found.harms):
        return f"it would be stripped of its permissions while in use by {users}"
    return f"it is in use by {users}"


def refusal(step: PendingCall, found: Assessment, waited: float, plan: CheckedPlan | None) -> str:
    still = f", still after {waited:.0f} s of waiting" if waited else ""
    allow = " ".join(f"--allow {shlex.quote(each.resource)}" for each in found.harms[:MOST_NAMED])
    is_script = not plan and "terraform" not in step.call.user_agent.lower()
    last = _SCRIPT if is_script else "If the harm is intended, use"
    return f"{harm(step, found)}{still}. {_remedy(step, found, plan)} {last} guardian run {allow}"


def fix(harm: Conclusion) -> str:
    """`guardian restore` needs a record, and the gate's ends with the run. So its steps are spelled out."""
    offer = RESTORE.format(id=harm.finding.id)
    if offer not in harm.finding.fix:
        return harm.finding.fix
    if not (steps := _restoring(harm)):
        later = harm.finding.fix.replace(offer, RESTORE.format(id="ID"))
        return f"{later}\nID is the one that `guardian findings` gives it."
    # A step that fails must stop the rest, or a role would get its Allow without its Deny.
    chain = " && ".join(ApiCall(s.service, s.operation, s.params).as_command(harm.context.arn) for s in steps)
    lines = [f"  {chain}" if line.strip() == offer else line for line in harm.finding.fix.split("\n")]
    if any(offer in line for line in lines):
        lines = [line.replace(f"`{offer}`", "the last command") for line in lines] + [f"  {chain}"]
    return "\n".join(lines)


def _restoring(harm: Conclusion) -> list[RestoreStep]:
    timeline, episode = harm.context.timeline, harm.episode
    if timeline.kind is not ROLE:
        return []
    if timeline.absence:
        past, present = recall(timeline, episode.start, is_deleted=True), None
    else:
        past = recall_stripped(harm.context, episode.start, episode.end)
        held = {name: slot.current.document for name, slot in timeline.family(GRANT).items() if slot.current}
        present = roles.Present(past.last_trust if past else None, held, timeline.values().get(BOUNDARY))
    with suppress(CannotRestore):
        plan = roles.plan(harm.context.arn, past, present)
        return [] if plan.withheld else plan.steps
    return []


def _on_one_line(fix: str) -> str:
    """Each command is set apart, or the next one and the words after it would read as its arguments."""
    lines = (line.strip() for line in fix.splitlines())
    return " ".join(
        f"`{line}`" if line.startswith("aws ") else " ".join(line.split()) for line in lines if line
    )


def mismatch(findings: Sequence[Finding]) -> str:
    return " ".join(f"{each.title}. Fix: {_on_one_line(each.fix)}" for each in findings)


def loss(finding: Finding) -> str:
    return f"its data would be lost. {finding.impact}"


def refused_loss(finding: Finding) -> str:
    allow = f"If the loss is intended, use guardian run --allow {shlex.quote(finding.resource)}"
    return f"{loss(finding)} Keep a copy first: a final snapshot, or point-in-time recovery. {allow}"


def doubt(reasons: Sequence[str]) -> str:
    others = f" ({len(reasons) - 1} more failed)" if len(reasons) > 1 else ""
    return f"it cannot tell whether the call is safe: {reasons[0].rstrip('.')}{others}"


def unreadable(reasons: Sequence[str]) -> str:
    denials = (re.search(r"([\w-]+:\w+): \w*(Denied|Unauthorized|Authorization)", each) for each in reasons)
    actions = ", ".join(sorted({each[1] for each in denials if each}))
    grant = f" Grant the gate {actions}: `guardian policy` prints all that it needs." if actions else ""
    return f"{doubt(reasons)}.{grant} To pass what cannot be checked, use guardian run --fail-open"


def foretold(finding: CheckFinding) -> str:
    allow = f"If the harm is intended, use guardian run --allow {finding.resource}"
    # An [[allow]] table would not survive being put on one line.
    advice = _on_one_line(finding.fix.partition(PASTE)[0].rstrip())
    return f"the check of the plan calls it critical. {finding.title}. {advice} {allow}"


def refused_stack(harms: Sequence[CheckFinding]) -> str:
    named, more = harms[:MOST_NAMED], len(harms) - MOST_NAMED
    said = " ".join(f"{each.title} ({each.severity}, {each.rule})." for each in named)
    allow = " ".join(dict.fromkeys(f"--allow {shlex.quote(each.address or each.resource)}" for each in named))
    advice = _on_one_line(harms[0].fix.partition(PASTE)[0].rstrip())
    rest = f" There are {more} more." * (more > 0)
    return f"{said}{rest} {advice} If the harm is intended, use guardian run {allow}"


def _remedy(step: PendingCall, found: Assessment, plan: CheckedPlan | None) -> str:
    if found.failed_moves:
        causes = " ".join(f"{title.rstrip('.')}." for title in found.failed_moves[:MOST_NAMED])
        return f"{causes} Mend the cause of that, and deploy again."
    # The check knows what the code sets already.
    if plan and (warning := next(filter(None, map(plan.warning, found.in_use)), None)):
        return _on_one_line(warning.fix)
    if any(each.episode.variant is Variant.REATTACHED for each in found.in_use):
        return "A policy that is only renamed in the code needs a moved block."
    if plan:
        return "The plan does not foresee this harm. Move the users first, or give them a longer --wait."
    if found.is_moving:
        return f"An update of a user is under way, so a longer --wait would do. {_GIVE_A_PLAN}"
    # `create_before_destroy` cannot reorder an `inline_policy` block, nor a profile's one role.
    if step.removes_grant:
        return f"Attach the new policy, or move the users, first. {_GIVE_A_PLAN}"
    if not step.call.name.startswith(("Delete", "Deregister", "Schedule")):
        return f"Move the users first. {_GIVE_A_PLAN}"
    return (
        "Move the users first: if Terraform is replacing it, that takes lifecycle "
        f"{{ create_before_destroy = true }} on it, and another name for its replacement. {_GIVE_A_PLAN}"
    )

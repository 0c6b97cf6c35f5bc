"""Plans the return of a function's permission, or of the settings that a replaced resource lost."""

from guardian.model.arns import Arn
from guardian.model.commands import ApiCall
from guardian.model.errors import Unreadable
from guardian.model.facts import Seen
from guardian.model.reading import Aws
from guardian.restore.plan import CannotRestore, RestorePlan, RestoreStep
from guardian.rules import SPECS
from guardian.rules.episode import RuleContext
from guardian.store.findings import Record


def plan(record: Record, context: RuleContext, aws: Aws) -> RestorePlan:
    label, present = context.label(), _present(context, aws)
    episodes = (
        each for each in SPECS[record.finding.rule].episodes(context) if each.start <= record.start < each.end
    )
    made, region = RestorePlan(), Arn.parse(context.arn).region
    for episode, lost in ((each, lost) for each in episodes for lost in each.lost):
        if lost.what in present or (lost.document and lost.document in present):
            made.kept.append(f"The {label} has its {lost.what}.")
        elif episode.is_over(context.now):
            made.withheld.append(f"The {label} has been changed since, so it is not given its {lost.what}.")
        elif lost.document is None:
            made.gaps.append(f"The record does not hold all of the {lost.what}. Take it from your code.")
        else:
            call, what = ApiCall.from_document(lost.document), f"Give {label} back its {lost.what}"
            step = RestoreStep(what, call.service, region, call.operation, call.params, is_needed_later=False)
            made.steps.append(step)
    if any(step.params.get("PolicyType") == "StepScaling" for step in made.steps):
        made.limits.append("A step scaling policy gets a new ARN, which its alarms must be given.")
    return made


def _present(context: RuleContext, aws: Aws) -> set[str | None]:
    if (reading := context.timeline.kind.look(aws, context.arn)) is None:
        raise CannotRestore(f"The {context.label()} has been deleted again, so nothing can be put back.")
    if reading.unread:
        reasons = "; ".join(map(str, reading.unread))
        raise Unreadable(f"The {context.label()} cannot be read in full: {reasons}")
    return {it for says in reading.statements if isinstance(says, Seen) for it in (says.value, says.document)}

"""From a finding to a plan. What the lost resource needs, and is gone too, comes first."""

from dataclasses import dataclass, field

from guardian.engine.pruning import KEEP_RESTORABLE
from guardian.graph.reach import Graph
from guardian.model.arns import Arn
from guardian.model.errors import AwsError, GuardianError
from guardian.model.findings import Rule, Status
from guardian.model.kinds import Kind, last_segment
from guardian.model.needs import Admits
from guardian.model.reading import Aws
from guardian.model.times import NEVER
from guardian.restore import functions, roles, settings
from guardian.restore.inputs import conform
from guardian.restore.past import Past, recall, recall_stripped
from guardian.restore.plan import CannotRestore, RestorePlan, RestoreStep
from guardian.rules import denied
from guardian.rules.episode import RuleContext
from guardian.services.declare.slots import refs
from guardian.services.iam import ROLE
from guardian.services.lambda_.permissions import ADMITS
from guardian.services.sagemaker import CONFIG, MODEL
from guardian.store.findings import Record

_NOUNS: dict[Kind, str] = {CONFIG: "EndpointConfig", MODEL: "Model"}
_UNKNOWN_TO_TOOLS = (
    "Terraform and CloudFormation do not know of the result. Import it, or delete it once its users have "
    "moved: a deploy that creates the same name will fail."
)


def plan_for(record: Record, context: RuleContext, aws: Aws, *, is_pruned: bool) -> RestorePlan:
    """It reads AWS, and changes nothing. `is_pruned` is true of the deployed table."""
    graph = context.graph
    finding, kind = record.finding, graph.catalog.kind(record.key)
    is_removed = finding.rule in (Rule.DELETED_IN_USE, Rule.STRIPPED_IN_USE) and kind in (ROLE, *_NOUNS)
    is_setting = finding.rule is Rule.SETTING_LOST or (
        finding.rule is Rule.STRIPPED_IN_USE and kind.trait(Admits) is ADMITS
    )
    if not (is_removed or is_setting):
        raise GuardianError(
            f"Restore puts back a deleted endpoint config, model or role, or lost policies or settings. "
            f"{finding.id} is {finding.rule} on {graph.catalog.label(finding.resource)}: "
            f"`guardian show {finding.id}` has its fix."
        )
    if (owner := Arn.parse(finding.resource).account) != aws.account:
        raise GuardianError(
            f"{finding.resource} belongs to account {owner}, but these credentials are for {aws.account}. "
            "Nothing was changed. Set AWS_PROFILE."
        )
    if is_setting:
        return settings.plan(record, context, aws)
    is_deleted, end = finding.rule is Rule.DELETED_IN_USE, NEVER if record.end is None else record.end
    # Once its facts are half pruned, a role could come back with an Allow and without its Deny.
    if kind is ROLE and is_pruned and end + KEEP_RESTORABLE < context.now:
        raise CannotRestore(
            f"{finding.id} ended over a day ago, so the table no longer holds all of the role's policies. "
            "Take them from your code, or replay the log with --db and restore from that file."
        )
    if is_deleted:
        past = recall(context.timeline, record.start, is_deleted=True)
    else:
        past = recall_stripped(context, record.start, end)
        if past and not past.grants and end == NEVER and any(denied.exposures(context)):
            raise CannotRestore(
                f"No Allow can give back just what was lost. `guardian show {finding.id}` has its fix."
            )
    if kind is ROLE:
        present = roles.look(aws, finding.resource)
        plan = roles.plan(finding.resource, past, present, aws)
        if is_deleted and past and not plan.withheld:
            copy = f"guardian-rebind-{finding.id}"
            plan.add(functions.plan(finding.resource, past, present, graph, aws, copy))
    else:
        plan = _Planner(graph, aws, record.start).definition(finding.resource, past)
    if plan.steps:
        plan.limits.append(_UNKNOWN_TO_TOOLS)
        if finding.status is Status.RESOLVED:
            plan.gaps.insert(
                0, f"This finding is resolved, so it may not be needed. {finding.resolution or ''}"
            )
    return plan


@dataclass
class _Planner:
    graph: Graph
    aws: Aws
    start: float
    visited: set[str] = field(default_factory=set)

    def definition(self, arn: str, past: Past | None) -> RestorePlan:
        """For an endpoint config or a model."""
        kind, label = self.graph.catalog.kind(arn), self.graph.catalog.label(arn)
        if kind.find(self.aws, arn):
            return RestorePlan(kept=[f"The {label} exists, and is left alone."])
        if past is None or past.definition is None:
            raise CannotRestore(
                f"The definition of {label} is unknown: it is older than the record, or its event hid it. "
                "Take it from your code, or replay the log that holds its creation."
            )
        noun, name = _NOUNS[kind], last_segment(arn)
        definition = {f"{noun}Name": name} | past.definition
        if past.tags:
            definition["Tags"] = [{"Key": key, "Value": value} for key, value in sorted(past.tags.items())]
        made = conform("sagemaker", f"Create{noun}", name, definition, is_from_event=past.is_from_event)
        plan = RestorePlan()
        for ref in refs(CONFIG.references, made.params, arn):
            plan.add(self._needed(ref.arn, label))
        plan.gaps += [
            f"Left out of {label}: {path}, which is hidden or is no input." for path in made.left_out
        ]
        region = Arn.parse(arn).region
        what = f"Create {label} in {region}"
        plan.steps.append(RestoreStep(what, "sagemaker", region, f"Create{noun}", made.params))
        return plan

    def _needed(self, arn: str, user: str) -> RestorePlan:
        key = self.graph.catalog.key(arn)
        if key in self.visited or Arn.parse(arn).account != self.aws.account:
            return RestorePlan()
        self.visited.add(key)
        timeline = self.graph.timeline(key)
        # It may have gone before its user or after, and a restore that failed may have begun it again.
        lost = next((gone.start for gone in timeline.absences if gone.end > self.start), NEVER)
        past = recall(timeline, lost, is_deleted=True)
        try:
            if timeline.kind is not ROLE:
                return self.definition(arn, past)
            present = roles.look(self.aws, arn)
            return RestorePlan() if present and lost == NEVER else roles.plan(arn, past, present, self.aws)
        except (CannotRestore, AwsError) as error:
            label = self.graph.catalog.label(arn)
            return RestorePlan(
                gaps=[f"The {user} needs {label}, and AWS will refuse it if that is gone. {error}"]
            )

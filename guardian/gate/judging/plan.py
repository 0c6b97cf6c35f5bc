"""What a deploy's plan says about the harm that one of its calls would do."""

from collections import defaultdict
from collections.abc import Iterable

from guardian.check.change import Action
from guardian.check.outlook import Outlook
from guardian.check.result import CheckFinding, Result
from guardian.engine.evaluation import Conclusion
from guardian.model.advice import Variant
from guardian.model.facts import GRANT, RESERVE, Gone
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Catalog

_PROFILES_ROLE = "role"


class CheckedPlan:
    """A plan, with the check's verdict on it."""

    def __init__(self, outlook: Outlook, result: Result, catalog: Catalog) -> None:
        self.result = result
        self._outlook = outlook
        self._key = catalog.key
        self._findings: dict[str, list[CheckFinding]] = defaultdict(list)
        for finding in result.findings:
            self._findings[catalog.key(finding.resource)].append(finding)
        failed = (each.resource for each in result.not_checked if each.why == "failed-read")
        self._unread = set(map(catalog.key, filter(None, failed)))

    def address(self, arn: str) -> str | None:
        resource = self._outlook.resource(arn)
        return resource.address if resource else None

    def allowed(self, arn: str) -> str | None:
        """The exception that the check applied. It may name an attachment's address, which no call shows."""
        findings = self._findings.get(self._key(arn), ())
        if any(each.severity is not Severity.INFO for each in findings):
            return None
        return next((each.allowed for each in findings if each.allowed), None)

    def has_weighed(self, arn: str) -> bool:
        """Then the check has the say on a store's data. No call shows that its successor is restored."""
        return self._outlook.is_removed(arn) and self._key(arn) not in self._unread

    def critical(self, arns: Iterable[str]) -> CheckFinding | None:
        findings = (each for arn in arns for each in self._findings.get(self._key(arn), ()))
        return next((each for each in findings if each.severity is Severity.CRITICAL), None)

    def warning(self, harm: Conclusion) -> CheckFinding | None:
        """The check's own warning about the same resource."""
        return next((each for each in self._about(harm) if each.severity is not Severity.INFO), None)

    def deletes_users(self, harm: Conclusion) -> bool:
        return not self.warning(harm) and not self._staying(harm)

    def closes_gap(self, harm: Conclusion) -> str | None:
        """How the plan ends a harm that it causes, in words that follow "the plan"."""
        arn, episode = harm.context.arn, harm.episode
        # A plan after a failed apply no longer shows a renamed attachment, so the calls have the say.
        if self.warning(harm) or episode.variant is Variant.REATTACHED:
            return None
        if episode.variant is Variant.LAST_POLICY and self._outlook.ends_with(arn, GRANT):
            return "gives it a policy again"
        is_emptied = isinstance(episode.cause.says, Gone) and episode.cause.says.yields
        if is_emptied and self._outlook.ends_with(arn, _PROFILES_ROLE):
            return "gives it a role again"
        if self._outlook.comes_back(arn) and harm.context.key not in self._unread:
            return "creates it again"
        lasting = [use for use in episode.uses if use.end > harm.context.now]
        # The check found no mention in the end state of those that the plan updates.
        is_moved = all(use.is_mention and self._changes(use.workload) for use in lasting)
        if lasting and is_moved and self._outlook.is_removed(arn):
            return "takes it out of that environment"
        foreseen = {self._key(user) for each in self._about(harm) for user in each.affected}
        return "closes that gap" if foreseen and self._staying(harm) <= foreseen else None

    def drops_concurrency(self, function: str) -> bool:
        return self._outlook.resource(function) is not None and not self._outlook.ends_with(function, RESERVE)

    def _changes(self, arn: str) -> bool:
        resource = self._outlook.resource(arn)
        return resource is not None and resource.action is not Action.KEEP

    def _about(self, harm: Conclusion) -> list[CheckFinding]:
        """An image's harm may be foreseen on its repository."""
        keys = {
            harm.context.key,
            self._key(harm.finding.resource),
            harm.context.graph.container(harm.context.key),
        }
        found = (finding for key in keys for finding in self._findings.get(key or "", ()))
        return [finding for finding in found if finding.rule is not Rule.DATA_LOST]

    def _staying(self, harm: Conclusion) -> set[str]:
        """The keys of the users that the plan neither deletes nor replaces."""
        episode, outlook = harm.episode, self._outlook
        users = {use.sufferer: use.workload for use in episode.uses if use.end > harm.context.now}
        # No reference leads to a role that is assumed through OIDC, so it stands for its own users.
        users = users or {arn: arn for arn in episode.affected}
        return {
            self._key(sufferer)
            for sufferer, workload in users.items()
            if not (outlook.is_deleted(workload) or outlook.comes_back(workload))
        }

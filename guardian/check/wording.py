"""A verdict as a finding. The watch's words tell of the past, and these of what a change would do."""

from msgspec.structs import asdict, replace

from guardian.check import advice
from guardian.check.advice.spelling import first_and_others
from guardian.check.result import CheckFinding, When, identifier
from guardian.check.steps import Steps
from guardian.check.verdicts import CheckVerdict, Outcome
from guardian.engine.wording import describe
from guardian.model.advice import Variant
from guardian.model.facts import Gone
from guardian.model.findings import Rule, Severity, Status
from guardian.model.placeholders import THE_NEXT, spelled_out
from guardian.rules.episode import Standing, sentence

_TITLES: dict[Rule | Variant, str] = {
    Rule.DELETED_IN_USE: "{it} would be {how}{when}",
    Rule.REPLACED_IN_USE: "{it} would come back under its name, and leave {users} bound to the old one",
    Rule.SETTING_LOST: "{it} would come back under its name, and {may}lose its {lost}",
    Variant.LAST_POLICY: "{it} would lose its last policy{when}",
    Variant.REATTACHED: "{it} can lose a policy that it is meant to keep{when}",
    Variant.DENIED: "{it} would no longer allow {calls}, which {needing} needs",
    Variant.MISSED: "{it} would stay on version {actual} when the next is published",
    Variant.STRANDED: "provisioned concurrency would stay on {it} when the next is published",
}
_WHEN = {
    Outcome.LASTS: ", and {users} would still use it",
    Outcome.IF_INTERRUPTED: " before {users} can move off it",
    Outcome.GAP: " for a moment, while in use by {users}",
}
_MOST_SEVERE = {Outcome.IF_INTERRUPTED: Severity.WARNING, Outcome.LASTS: Severity.CRITICAL}


def finding(verdict: CheckVerdict, steps: Steps) -> CheckFinding:
    context, episode, outcome = verdict.conclusion.context, verdict.episode, verdict.outcome
    is_passing = outcome in (Outcome.GAP, Outcome.IF_INTERRUPTED)
    is_harm = is_passing or episode.standing(context.now) is Standing.HARM
    told = describe(context, episode, identifier=identifier(episode.rule, episode.resource), is_harm=is_harm)
    foretold = replace(
        told,
        severity=min(told.severity, _MOST_SEVERE.get(outcome, Severity.INFO), key=lambda each: each.rank),
        status=Status.OPEN,
        resolved_at=None,
        resolution=None,
        title=_title(verdict),
        impact="If the deploy stops or its update fails: " * is_passing + told.impact,
        fix=advice.in_code(verdict, steps) or told.fix,
    )
    on_paths = (steps.inventory.created.get(steps.catalog.key(arn)) for path in told.paths for arn in path)
    [foretold] = spelled_out([foretold], [THE_NEXT, *(each.resource.address for each in on_paths if each)])
    when = When.IF_INTERRUPTED if is_passing else When.ALWAYS
    return CheckFinding(**asdict(foretold), address=verdict.cause.resource.address, when=when)


def _title(verdict: CheckVerdict) -> str:
    episode, label, cause = verdict.episode, verdict.conclusion.context.label, verdict.cause.says
    template = _TITLES.get(episode.rule if episode.variant is Variant.PLAIN else episode.variant)
    if template is None:
        return f"After this change: {episode.title[:1].lower()}{episode.title[1:]}"
    # Those who have moved off by the end suffer only meanwhile.
    users = [label(use.sufferer) for use in episode.uses if use.end >= episode.end]
    return sentence(
        template.replace("{when}", _WHEN.get(verdict.outcome, "")).format(
            it=label(episode.resource),
            how=cause.how if isinstance(cause, Gone) else "deleted",
            users=first_and_others(users, "other workload") or "whatever assumes it",
            may="may " * (verdict.outcome is Outcome.POSSIBLE),
            lost=first_and_others([each.what for each in episode.lost], "other setting"),
            actual=episode.actual,
            calls="".join(each.what for each in episode.lost[:1]),
            needing=label(next(iter(episode.affected), None)),
        )
    )

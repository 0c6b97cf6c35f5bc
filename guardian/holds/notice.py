"""Says, once, that a tag keeps being removed and how to stop that."""

from guardian.engine import announce
from guardian.engine.engine import Engine
from guardian.holds import scope
from guardian.model.arns import GLOBAL_REGION, Arn
from guardian.model.facts import Fact
from guardian.model.findings import LIST_CAP, Evidence, Finding, Rule, Severity, Status
from guardian.model.times import iso
from guardian.rules.episode import RuleContext
from guardian.services.holding import TAG_KEY
from guardian.services.paths import fingerprint
from guardian.store.findings import Record
from guardian.store.table import Row

IGNORE_TAGS = f'ignore_tags {{ keys = ["{TAG_KEY}"] }}'


def rows(engine: Engine, context: RuleContext, removals: int, last: Fact | None) -> list[Row]:
    """A finding and its alerts. `last` is the latest removal, if its event arrived."""
    where, now = Arn.parse(context.arn), iso(context.now)
    users = list(dict.fromkeys(use.sufferer for use in scope.present_uses(context)))
    evidence = [Evidence(event_id=last.source.id, time=iso(last.at), name=last.source.name)] if last else []
    how_often = "once" if removals == 1 else f"{removals} times"
    finding = Finding(
        id=fingerprint(context.key) + fingerprint([context.key, context.now])[:4],
        rule=Rule.BLOCKED,
        severity=Severity.WARNING,
        status=Status.RESOLVED,
        resource=context.arn,
        affected=tuple(users[:LIST_CAP]),
        affected_total=len(users),
        account=where.account,
        region=where.region or GLOBAL_REGION.get(where.partition, ""),
        confirmed=True,
        opened_at=now,
        resolved_at=now,
        actor=last.source.actor if last else None,
        title=f"The hold on {context.label()} was removed {how_often}, "
        "and Guardian has stopped putting it back",
        impact="It is still in use and still watched, but IAM no longer refuses to delete it.",
        fix=f"Terraform removes tags that it does not know. Add `{IGNORE_TAGS}` to the aws provider block, "
        "and then bring the hold back:\n  guardian holds resume",
        evidence=tuple(evidence),
        evidence_total=len(evidence),
    )
    record = Record(
        finding=finding,
        subject=context.key,
        key=context.key,
        start=context.now,
        end=context.now,
        changed=context.now,
        revision=1,
        tags=context.timeline.tags,
        affected_tags=announce.affected_tags(context, finding, scope.present_uses(context)),
    )
    return announce.rows(engine, None, record)

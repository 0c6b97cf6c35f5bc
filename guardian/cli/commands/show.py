"""guardian show"""

import sys

from guardian import services
from guardian.audit.story import Story, story
from guardian.cli import listing, queries
from guardian.cli.options import SourceOption
from guardian.cli.output import one_line, print_json, say_fields
from guardian.cli.queries import Form
from guardian.cli.verdicts import who
from guardian.model.findings import report


def show(
    finding_id: queries.IdArgument, form: queries.FormOption = Form.TABLE, db: SourceOption = None
) -> None:
    """Tell the whole story of one finding, with the alerts sent."""
    with queries.open_record(db) as store:
        print_story(story(store, finding_id), form)


def print_story(story: Story, form: Form) -> None:
    finding = story.finding
    if form is Form.JSON:
        more = {"alerts": story.alerts, "closed_by": story.closed_by, "tags": story.tags}
        print_json(report([finding]) | more)
    elif form is Form.CSV:
        more = {
            "closed_by": story.closed_by,
            "evidence": "\n".join(
                f"{e.time} {e.name} {e.event_id} {e.error or ''}".strip() for e in finding.evidence
            ),
            "alerts": "\n".join(f"{a.time} {a.destination} {a.change} {a.result}" for a in story.alerts),
        }
        listing.write_csv(sys.stdout, (*listing.FINDING_COLUMNS, *more), [listing.flat(finding) | more])
    else:
        _print_in_words(story)


def _print_in_words(story: Story) -> None:
    finding, actor, label = story.finding, story.finding.actor, services.enabled().catalog.label
    unlisted = finding.affected_total - len(finding.affected)
    fields: dict[str, list[str | None]] = {
        "finding": [f"{finding.id}  {finding.rule}  {finding.severity}  {finding.status}"],
        "resource": [finding.resource],
        "where": [f"{finding.account}  {finding.region}"],
        "opened": [finding.opened_at + "  (there before Guardian)" * finding.preexisting],
        "resolved": [finding.resolved_at and f"{finding.resolved_at}  {finding.resolution or ''}"],
        "by": [who(actor), actor.session or actor.principal, actor.source_identity] if actor else [],
        "confirmed": ["yes, by a live read" if finding.confirmed else "no", finding.unknown],
        "affected": [*finding.affected, f"and {unlisted:,} more" if unlisted > 0 else None],
        "path": [" -> ".join(map(label, path)) for path in finding.paths],
        "tags": [f"{key}={value}" for key, value in sorted(story.tags.items())],
        "impact": [finding.impact],
        "fix": [*finding.fix.split("\n")],
    }
    print(one_line(finding.title), end="\n\n")
    say_fields(
        {
            name: "\n".join(one_line(line).rstrip() for line in lines if line)
            for name, lines in fields.items()
        },
        9,
    )
    is_capped = finding.evidence_total > len(finding.evidence)
    print(
        f"\nEvidence ({len(finding.evidence)} of {finding.evidence_total:,})" if is_capped else "\nEvidence"
    )
    evidence = (
        (e.time, e.name, label(e.resource) if e.resource else "-", e.event_id, e.error or "")
        for e in finding.evidence
    )
    listing.write_table(sys.stdout, ("TIME", "EVENT", "ON", "EVENT ID", "ERROR"), evidence, "  ")
    print("\nAlerts" if story.alerts else "\nNo alert was sent.")
    alerts = ((a.time, a.destination, a.change, a.result, a.detail or "") for a in story.alerts)
    listing.write_table(sys.stdout, ("TIME", "TO", "CHANGE", "RESULT", "DETAIL"), alerts, "  ")

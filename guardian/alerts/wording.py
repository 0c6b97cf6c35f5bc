"""What an alert says, whatever carries it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from guardian.alerts.console import links
from guardian.alerts.messages import SAMPLE_PREFIX
from guardian.model.commands import guardian_command
from guardian.model.drills import is_drill
from guardian.model.findings import Finding, Severity, Status

_OWN_COMMAND = re.compile(r"^  guardian (?!run ).*|(?<=`)guardian [\w -]+(?=`)", re.MULTILINE)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.status is Status.RESOLVED, -f.severity.rank, f.opened_at, f.id))


def state(finding: Finding) -> str:
    """`Critical`, `Warning, unconfirmed`, `Resolved`, or `Withdrawn` for an alert that proved wrong."""
    if finding.id.startswith(SAMPLE_PREFIX):
        return "Test"
    if is_drill(finding):
        return "Drill, resolved" if finding.status is Status.RESOLVED else "Drill"
    if finding.status is Status.RESOLVED:
        return "Withdrawn" if finding.severity is Severity.INFO else "Resolved"
    return finding.severity.capitalize() + ("" if finding.confirmed else ", unconfirmed")


def headline(finding: Finding) -> str:
    return f"{state(finding)}: {finding.title}"


def command(home: str, *words: str) -> str:
    return guardian_command(*words, region=home or None)


def with_region(finding: Finding, home: str) -> Finding:
    """The `guardian` commands in its fix then work from any profile's region."""
    return replace(finding, fix=_OWN_COMMAND.sub(rf"\g<0> --region {home}", finding.fix)) if home else finding


def byline(finding: Finding) -> str:
    """Who, where and when."""
    who = ""
    if actor := finding.actor:
        session = (actor.session or "").rpartition("/")[2]
        person = actor.source_identity or (session if "@" in session else None)
        who = actor.name + (f" for {person}" if person else "") + (f" ({actor.tool})" if actor.tool else "")
    when = finding.opened_at.replace("T", " ").replace("Z", " UTC")
    return " · ".join(filter(None, (who, finding.account, finding.region, when)))


def explanation(finding: Finding) -> str:
    if finding.status is Status.RESOLVED:
        return finding.resolution or "It has been resolved."
    if finding.confirmed or finding.id.startswith(SAMPLE_PREFIX):
        return finding.impact
    why = f": {finding.unknown}" if finding.unknown else "."
    return f"{finding.impact}\nUnconfirmed. This rests on events alone, because no live read agreed{why}"


def count(total: int) -> str:
    return "1 finding" if total == 1 else f"{total:,} findings"


def digest_headline(total: int) -> str:
    return f"Guardian's first sweep: {count(total)} from before it was installed"


def tally(findings: Sequence[Finding]) -> str:
    states = Counter(state(finding).partition(",")[0].lower() for finding in worst_first(findings))
    return ", ".join(f"{number} {name}" for name, number in states.items())


def plain(finding: Finding, home: str = "") -> str:
    """The finding as an e-mail."""
    parts = [f"{headline(finding)}\n{byline(finding)}", explanation(finding)]
    if finding.status is Status.OPEN and finding.fix:
        parts.append(f"Fix: {finding.fix}")
    affected = [f"Affected: {arn}" for arn in finding.affected[:10]]
    if finding.affected_total > len(affected):
        affected.append(f"and {finding.affected_total - len(affected)} more")
    parts.append("\n".join([f"Resource: {finding.resource}", *affected]))
    parts.append("\n".join(f"{label}: {url}" for label, url in links(finding)))
    if not finding.id.startswith(SAMPLE_PREFIX):
        parts.append(f"The whole story: {command(home, 'show', finding.id)}")
    return "\n\n".join(filter(None, parts))

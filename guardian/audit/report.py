"""The report: one HTML page that loads nothing and runs nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from guardian import __version__
from guardian.audit import drawing
from guardian.audit.coverage import Coverage
from guardian.audit.incidents import Incident, incidents
from guardian.aws.organization import Member
from guardian.model.findings import Finding, Status, report
from guardian.model.kinds import Catalog
from guardian.model.times import epoch, iso, spoken


def render(
    findings: Sequence[Finding],
    catalog: Catalog,
    *,
    scope: Sequence[str],
    now: float,
    members: Sequence[Member] = (),
    coverage: Sequence[Coverage] = (),
) -> Iterator[str]:
    """`scope` says what was asked for, in a few phrases. `members` are the accounts visited, if several."""

    def kind(arn: str) -> str:
        noun, label = catalog.kind(arn).name, catalog.label(arn)
        return noun if label.startswith(noun) else label.partition(" ")[0]

    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": kind,
        "name": lambda arn: catalog.label(arn).removeprefix(kind(arn)).strip(),
        "label": catalog.label,
        "when": lambda time: time.replace("T", " ").replace("Z", " UTC"),
        "lasted": lambda finding: spoken(epoch(finding.resolved_at) - epoch(finding.opened_at)),
        "passages": _passages,
        "paths": _paths,
        "sequel": drawing.sequel,
    }
    return environment.get_template("report.html").generate(
        incidents=sorted(incidents(findings), key=_urgency, reverse=True),
        counts=report(findings)["summary"],
        overview=drawing.overview(findings) if findings else None,
        accounts=sorted({finding.account for finding in findings}),
        members={member.account: member for member in members},
        account_rows=_account_rows(findings, members),
        scope=scope,
        coverage=coverage,
        made=iso(now),
        version=__version__,
        width=drawing.WIDTH,
    )


def _account_rows(
    findings: Sequence[Finding], members: Sequence[Member]
) -> list[tuple[Member, Counter[str]]]:
    """Each account with its open findings by severity. The unread come first, and then the worst."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        counts[finding.account][finding.severity if finding.status is Status.OPEN else finding.status] += 1
    rows = ((member, counts[member.account]) for member in members)
    return sorted(rows, key=lambda row: (row[0].problem is None, -row[1]["critical"], -row[1]["warning"]))


def _urgency(incident: Incident) -> int:
    return incident.severity.rank + 1 if incident.status is Status.OPEN else 0


def _paths(finding: Finding) -> Sequence[Sequence[str]]:
    """Only a harm to something in use records its paths. The rest lie in the workload itself."""
    owners = [arn for arn in finding.affected[:1] if arn != finding.resource]
    return finding.paths or [(*owners, finding.resource)]


def _passages(fix: str) -> list[tuple[bool, str]]:
    """A fix as runs of prose and of commands, each with whether it is commands."""
    runs = groupby(fix.split("\n"), lambda line: line.startswith("  "))
    return [(is_commands, "\n".join(line.strip() for line in lines)) for is_commands, lines in runs]

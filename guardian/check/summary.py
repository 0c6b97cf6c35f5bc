"""The sentences that the table and the Markdown share."""

from collections import Counter
from collections.abc import Iterable

from guardian.check.change import NotChecked, Why
from guardian.check.result import Result
from guardian.model.spelling import counted

_OPEN: dict[Why, str] = {
    "offline": "offline",
    "unknown-type": "unknown type",
    "failed-read": "a read failed",
    "partial-plan": "partial plan",
    "unresolved": "unresolved",
    "closed": "some places were not searched",
    "no-verdict": "a stack could not be compared",
}


def verdict_line(result: Result) -> str:
    severities = Counter(finding.severity for finding in result.harms)
    by_severity = ", ".join(f"{count} {severity}" for severity, count in severities.items())
    harms = f"{counted(len(result.harms), 'finding')} ({by_severity})" if result.harms else "No harm found"
    causes = ", ".join(dict.fromkeys(_OPEN[each.why] for each in result.not_checked))
    if not (result.harms or result.has_verdict):
        return f"No verdict: {causes}."
    allowed = sum(bool(each.allowed) for each in result.findings)
    gaps = {each.address and (each.plan, each.address) for each in result.not_checked}
    besides = f", besides {allowed:,} allowed" * bool(allowed)
    extent = "not all was checked" if None in gaps else f"{len(gaps):,} not checked in full"
    unchecked = f", but {extent} ({causes})" * bool(gaps)
    return f"{harms} in {counted(result.changes, 'change')}{besides}{unchecked}."


def by_reason(not_checked: Iterable[NotChecked]) -> dict[str, list[str]]:
    """The addresses that each reason applies to."""
    grouped: dict[str, dict[str, None]] = {}
    for each in not_checked:
        name = f"{each.address} (in {each.plan})" if each.address and each.plan else each.address or each.plan
        grouped.setdefault(each.reason, {}).update(dict.fromkeys(filter(None, [name])))
    return {reason: list(addresses) for reason, addresses in grouped.items()}

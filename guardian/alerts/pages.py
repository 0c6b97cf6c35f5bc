"""A page stands for all the findings of one cause, and is resolved when the last of them is."""

from msgspec.structs import replace

from guardian.alerts.messages import Message
from guardian.model.findings import Severity
from guardian.store.deliveries import Thread, thread_id

_MOST_FINDINGS = 10_000
"""Their ids are kept in one row, which holds 400 KB."""


def turn(message: Message, now: float) -> tuple[Thread, bool]:
    """The page as this message leaves it, and whether the pager must hear of that."""
    worst = max(
        (alert.finding.severity for it in message.parts for alert in it.alerts), key=lambda it: it.rank
    )
    before = message.thread
    # A critical that joined a warning's page would wake nobody.
    if before and not message.is_follow_up and not _has_room(before, worst):
        before = None
    page = before or _new(message, worst, now)
    is_open = dict.fromkeys(page.open, True) | {it.finding.id: not it.is_resolved for it in message.parts}
    page = replace(
        page,
        open=tuple(name for name in is_open if is_open[name]),
        severity=max(page.severity, worst, key=lambda it: it.rank),
    )
    if before and not message.is_follow_up:
        page = replace(page, total=page.total + len(is_open) - len(before.open), last_joined=now)
    return page, not (before and page.open and page.total > 1 and page.severity is before.severity)


def _has_room(page: Thread, severity: Severity) -> bool:
    return severity.rank <= page.severity.rank and len(page.open) < _MOST_FINDINGS


def _new(message: Message, severity: Severity, now: float) -> Thread:
    # The oldest, so that a message which is repeated after a crash has the same key.
    first = min(message.parts, key=lambda it: it.alerts[0].queued)
    # A finding that opens again may have given its id to a page that others still keep open.
    is_taken = first.log.thread and not message.is_follow_up
    key = f"{first.finding.id}-{first.alerts[0].revision}" if is_taken else first.finding.id
    return Thread(
        id=thread_id(message.group, now, key),
        ts=key,
        total=len(message.parts),
        last_joined=now,
        severity=severity,
    )

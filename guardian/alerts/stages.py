"""The stages of delivery that decide: mute, deduplicate and group. They do no I/O and read no clock.

`Dispatcher.run` calls them in order.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse

from msgspec.structs import replace

from guardian.alerts.messages import Message, Pace, Unsent
from guardian.alerts.routing import concerns, is_covered
from guardian.model.findings import Rule, Severity, Status
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.settings.alerts import Match
from guardian.store.outbox import Alert
from guardian.store.silences import Silence, together

RETRY_REJECTED = HOUR
_BACKLOG_AFTER = MINUTE
_MOST_OF_A_PRINCIPAL = 30
NO_AUDIENCE = Silence(
    id="no-audience",
    match=Match(),
    reason="the topic has no confirmed subscriber yet",
    created_by="Guardian",
    start=0,
    end=NEVER,
)
"""Mutes what `awaits_audience` while a destination reaches nobody. It is never stored as a silence."""


def mute(
    waiting: Iterable[Unsent], silences: Sequence[Silence]
) -> tuple[list[Unsent], list[tuple[Unsent, Silence | None]]]:
    """Split the findings into those to send, and those that are muted, each with its silence.

    One with no silence was resolved while it was muted, and its silence has ended since.
    """
    audible, muted = [], []
    for unsent in waiting:
        silence = _silence_over(unsent, silences)
        if silence or _was_resolved_while_muted(unsent):
            muted.append((unsent, silence))
        else:
            audible.append(unsent)
    return audible, muted


def deduplicate(waiting: Iterable[Unsent], now: float) -> list[Unsent]:
    """Leave out each finding that the destination rejected in the last hour, unless it has changed since."""
    return [
        unsent
        for unsent in waiting
        if not _was_rejected(unsent, unsent.alerts[-1]) or now >= unsent.log.entries[-1].at + RETRY_REJECTED
    ]


def take_turns(waiting: Iterable[Unsent]) -> list[Unsent]:
    """Each principal's first finding comes before any one's second, and so for each one's AWS sessions.

    Within a turn, criticals go first.
    """

    def by_turn(findings: Iterable[Unsent], cause: Callable[[Unsent], object]) -> list[Unsent]:
        had: Counter[object] = Counter()

        def turn(unsent: Unsent) -> int:
            had[cause(unsent)] += 1
            return had[cause(unsent)]

        return sorted(findings, key=turn)

    by_severity = sorted(waiting, key=lambda it: it.finding.severity is not Severity.CRITICAL)
    by_session = by_turn(by_severity, lambda it: it.alerts[0].group)
    return by_turn(by_session, _principal)


def group(waiting: Sequence[Unsent], pace: Pace, now: float, caveat: str = "") -> list[Message]:
    """Make the messages: one for each deploy or for each change, as `pace` says, and then the digest."""
    others = [unsent for unsent in waiting if not (pace.takes_digest and is_for_digest(unsent))]
    messages = _sum_up(list(_by_deploy(others, pace)), pace, now) if pace.groups else list(_by_change(others))
    if pace.takes_digest and (digest := tuple(filter(is_for_digest, waiting))):
        messages.append(Message(parts=digest, is_digest=True, caveat=caveat))
    # `guardian alert-test` is waiting for its sample, so that goes ahead of a backlog.
    return sorted(messages, key=lambda message: not message.parts[0].is_sample)


def _sum_up(messages: list[Message], pace: Pace, now: float) -> list[Message]:
    """A backlog becomes one message, behind what is new. It is more overdue deploys than one burst takes,
    or so many of one principal that they would become overdue, as when each CI job has its own session."""

    def is_opening(message: Message) -> bool:
        return not (message.is_follow_up or message.parts[0].is_sample)

    def is_overdue(message: Message) -> bool:
        return min(unsent.alerts[0].queued for unsent in message.parts) < now - _BACKLOG_AFTER

    openings = list(filter(is_opening, messages))
    overdue = list(filter(is_overdue, openings))
    new = list(filterfalse(is_overdue, openings))
    waiting = Counter(_principal(message.parts[0]) for message in new)
    summed = overdue if pace.burst and len(overdue) > pace.burst else []
    summed += [it for it in new if pace.burst and waiting[_principal(it.parts[0])] > _MOST_OF_A_PRINCIPAL]
    if not summed:
        return messages
    ids = set(map(id, summed))
    backlog = Message(parts=tuple(unsent for message in summed for unsent in message.parts))
    return [*(message for message in messages if id(message) not in ids), backlog]


def _principal(unsent: Unsent) -> str | None:
    return unsent.finding.actor.principal if unsent.finding.actor else None


def space_out(messages: Iterable[Message], roused: Mapping[str, float], pace: Pace) -> Iterator[Message]:
    """Hold back a group's further criticals, so that a long `terraform destroy` notifies once a minute."""
    for message in messages:
        if message.group and message.group in roused and message.has_critical:
            earliest = roused[message.group] + pace.between_criticals
            yield replace(message, send_at=max(message.send_at, earliest))
        else:
            yield message


def is_for_digest(unsent: Unsent) -> bool:
    """Did the first sweep find it, and has this destination yet to be told?"""
    logged = [entry.detail for entry in unsent.log.entries if entry.result != "rejected"]
    if not logged:
        return opens_preexisting(unsent.alerts)
    return unsent.finding.preexisting and set(logged) == {NO_AUDIENCE.label}


def awaits_audience(unsent: Unsent) -> bool:
    """The digest and "there is no trail" come minutes after the install, before anyone has subscribed."""
    return is_for_digest(unsent) or (unsent.finding.rule is Rule.BLIND and not unsent.log.believed_open)


def opens_preexisting(alerts: Sequence[Alert]) -> bool:
    return alerts[0].finding.preexisting and alerts[0].change == "opened"


def _silence_over(unsent: Unsent, silences: Sequence[Silence]) -> Silence | None:
    # Whoever was told of a finding is told of its end, or they would go on believing in it.
    if unsent.is_sample or (unsent.is_resolved and unsent.log.believed_open):
        return None
    if NO_AUDIENCE in silences and awaits_audience(unsent):
        return NO_AUDIENCE
    # Match the finding as it was while open. A withdrawal is `info`, so it would slip past a silence on
    # `critical`, and take the muted opening with it.
    alert = next((a for a in reversed(unsent.alerts) if a.finding.status is Status.OPEN), unsent.alerts[-1])
    stored = [each for each in silences if each is not NO_AUDIENCE and concerns(alert, each.match)]
    if not is_covered(alert, (each.match for each in stored)):
        return None
    return next((each for each in stored if is_covered(alert, [each.match])), None) or together(stored)


def _was_resolved_while_muted(unsent: Unsent) -> bool:
    was_held = unsent.log.last_was("muted") and unsent.log.entries[-1].change != "resolved"
    return was_held and unsent.is_resolved and not unsent.log.believed_open


def _was_rejected(unsent: Unsent, alert: Alert) -> bool:
    return unsent.log.last_was("rejected") and alert.revision <= unsent.log.entries[-1].revision


def _by_change(waiting: Iterable[Unsent]) -> Iterator[Message]:
    for unsent in waiting:
        # A rejected alert is merged into the finding's next change, which says all that it said.
        first = sum(_was_rejected(unsent, alert) for alert in unsent.alerts) + 1
        for alerts in (unsent.alerts[:first], *((alert,) for alert in unsent.alerts[first:])):
            yield Message(parts=(Unsent(alerts, unsent.log),))


def _by_deploy(waiting: Iterable[Unsent], pace: Pace) -> Iterator[Message]:
    """New findings are grouped by AWS session or sweep, and follow-ups by the message that they follow."""
    incidents: dict[str, list[Unsent]] = defaultdict(list)
    follow_ups: dict[str | None, list[Unsent]] = defaultdict(list)
    for unsent in waiting:
        if unsent.log.believed_open:
            # A finding that an earlier release paged has a page of its own, and no thread.
            follow_ups[unsent.log.thread or (unsent.finding.id if pace.pages else None)].append(unsent)
        else:
            incidents[unsent.alerts[0].group or unsent.finding.id].append(unsent)
    for parts in incidents.values():
        name, queued = parts[0].alerts[0].group, [unsent.alerts[0].queued for unsent in parts]
        send_at = min(max(queued) + pace.quiet, min(queued) + pace.longest_wait)
        yield Message(parts=tuple(parts), group=name, send_at=0 if name is None else send_at)
    yield from (Message(parts=tuple(parts), is_follow_up=True) for parts in follow_ups.values())

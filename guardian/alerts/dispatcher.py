"""Delivers one destination's unsent alerts. `Dispatcher.run` is the list of stages:

    collect      read the outbox, and put each finding's alerts together
    mute         set aside what a silence matches, and the first digest while nobody could hear it
    deduplicate  leave out what the destination has just rejected
    take turns   put no cause's second finding before another's first
    group        make messages: one for a deploy's findings, for a backlog, and for the first sweep's digest
    space out    hold back a deploy's further criticals, if it has just notified
    send         hand a message to the destination
    record       log the answer, and take what was sent out of the outbox

What is not recorded stays in the outbox, so a retry is only a later run, after a backoff.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import dropwhile

from msgspec.structs import replace

from guardian.alerts import pages, stages
from guardian.alerts.messages import SAMPLE_PREFIX, Answer, Destination, Down, Message, Undelivered, Unsent
from guardian.alerts.recorder import Recorder
from guardian.model.errors import AwsError
from guardian.model.findings import Severity
from guardian.model.times import DAY, HOUR, MINUTE, Clock
from guardian.store import deliveries, outbox, silences, sweeps
from guardian.store.deliveries import DestinationState, Thread
from guardian.store.leases import LeaseLost
from guardian.store.outbox import Alert
from guardian.store.silences import Silence
from guardian.store.table import Store

FIRST_RETRY = 5
LONGEST_RETRY = 5 * MINUTE
LONGEST_RETRY_AFTER = HOUR
_BUSY_RETRY = 10
_RETRY_FOR_A_CRITICAL = 15
_DIGEST_WAITS = 30 * MINUTE
"""What a longer first sweep has found by then goes out as a digest of its own."""

Send = Callable[[Destination, Message, float], Answer]


class Dispatcher:
    def __init__(
        self, store: Store, name: str, stored: tuple[DestinationState, str] | None, clock: Clock
    ) -> None:
        self.name = name
        self.sent = 0
        self.errors: list[str] = []
        self.wake_at: list[float] = []
        self._store, self._clock = store, clock
        state, token = stored or (DestinationState(), None)
        self._recorder = Recorder(store, name, state, token, clock)
        self._digest_due: float | None = None
        self._caveat = ""
        # Both by finding: since when its alerts have been due, and how many of them are still unsent.
        self._due_since: dict[str, float] = {}
        self._alerts_left: Counter[str] = Counter()

    @property
    def due_since(self) -> float | None:
        return min(self._due_since.values(), default=None)

    def run(self, destination: Destination, send: Send, deadline: float) -> None:
        if self._must_wait(deadline):
            return
        try:
            waiting, active = self._collect(destination)
            audible, muted = stages.mute(waiting, active)
            fresh = stages.deduplicate(audible, self._clock())
            grouped = stages.group(stages.take_turns(fresh), destination.pace, self._clock(), self._caveat)
            messages = list(stages.space_out(grouped, self._recorder.state.roused, destination.pace))
            due = self._schedule(audible, messages)
            self._recorder.muted(muted)
            self._send_and_record(due, destination, send, deadline)
            self._change_state(due_since=self.due_since)
            self._recorder.release()
        except LeaseLost:
            self.wake_at.append(self._clock() + _BUSY_RETRY)
        except AwsError:  # The table failed a request. The next sender need not wait out the lease.
            with suppress(AwsError, LeaseLost):
                self._recorder.release()
            raise

    def retire(self) -> None:
        """Drop the alerts of a destination that has left the settings.

        An opening is kept for a day, in case the destination was removed by mistake.
        """
        recorder, now = self._recorder, self._clock()
        if now < recorder.state.leased_until:
            return
        alerts = self._outbox()
        for name, (first, *_) in list(alerts.items()):
            if first.change == "opened" and now < first.queued + DAY and not name.startswith(SAMPLE_PREFIX):
                self._due_since[name] = first.queued
                del alerts[name]
        with suppress(LeaseLost):
            recorder.dropped(self._with_logs(alerts), "the deployed settings have no such destination")
            recorder.release()

    def _must_wait(self, deadline: float) -> bool:
        """Is the time up, the destination in its backoff, or another sender at work on it?"""
        state, now = self._recorder.state, self._clock()
        retry_at = state.retry_at
        # A long outage has made the backoff long, and a new critical must not sit it out.
        if state.failed_at is not None and now < retry_at:
            new = outbox.waiting(self._store, self.name, since=state.failed_at)
            if any(it.change == "opened" and it.finding.severity is Severity.CRITICAL for it in new):
                retry_at = min(retry_at, state.failed_at + _RETRY_FOR_A_CRITICAL)
        if max(state.leased_until, retry_at) <= now < deadline:
            return False
        self._due_since = {} if state.due_since is None else {"": state.due_since}
        self.wake_at.append(retry_at if now < retry_at else now + _BUSY_RETRY)
        return True

    def _collect(self, destination: Destination) -> tuple[list[Unsent], list[Silence]]:
        """What is unsent, and the silences in force. An idle run reads only the outbox."""
        stored = cache(lambda: silences.active(self._store, self._clock()))
        has_audience = cache(destination.has_audience)

        def in_force(is_audience_awaited: bool) -> list[Silence]:
            return stored() + ([stages.NO_AUDIENCE] if is_audience_awaited and not has_audience() else [])

        if muting := self._recorder.state.silences:
            active = {silence.id for silence in in_force(stages.NO_AUDIENCE.id in muting)}
            if not active.issuperset(muting):
                self._recorder.unmute(active)
        alerts = self._outbox()
        if any(map(stages.opens_preexisting, alerts.values())):
            alerts = self._without_unfinished_digest(alerts)
        waiting = self._with_logs(alerts)
        return waiting, in_force(any(map(stages.awaits_audience, waiting))) if waiting else []

    def _without_unfinished_digest(
        self, alerts: dict[str, tuple[Alert, ...]]
    ) -> dict[str, tuple[Alert, ...]]:
        swept, now = sweeps.status(self._store), self._clock()
        self._digest_due = swept.first_judged
        if swept.first_judged is not None:
            return alerts
        due = self._digest_due = (swept.last_started or now) + _DIGEST_WAITS
        self._caveat = f"The sweep is still under way. {swept.how_far}"
        is_long = swept.first_finished is None and now >= due
        return {
            name: each
            for name, each in alerts.items()
            if not stages.opens_preexisting(each) or (is_long and each[0].queued <= due)
        }

    def _outbox(self) -> dict[str, tuple[Alert, ...]]:
        """Each finding's unsent alerts, oldest first."""
        found = defaultdict(list)
        for alert in outbox.waiting(self._store, self.name):
            found[alert.finding.id].append(alert)
        return {name: tuple(sorted(each, key=lambda alert: alert.revision)) for name, each in found.items()}

    def _with_logs(self, alerts: dict[str, tuple[Alert, ...]]) -> list[Unsent]:
        logs = self._recorder.logs = deliveries.logs(self._store, self.name, list(alerts))
        return [Unsent(each, logs[name]) for name, each in alerts.items()]

    def _schedule(self, audible: Sequence[Unsent], messages: Sequence[Message]) -> deque[Message]:
        """The messages to send now. It also notes since when each finding is due, for the Overdue alarm."""
        for unsent in audible:
            released = self._digest_due if stages.is_for_digest(unsent) else None
            self._due_since[unsent.finding.id] = max(min(a.queued for a in unsent.alerts), released or 0)
            self._alerts_left[unsent.finding.id] = len(unsent.alerts)
        now = self._clock()
        for message in messages:
            if message.send_at > now:
                self.wake_at.append(message.send_at)
                self._settle(message)
        self._change_state(due_since=self.due_since)
        return deque(message for message in messages if message.send_at <= now)

    def _send_and_record(
        self, due: deque[Message], destination: Destination, send: Send, deadline: float
    ) -> None:
        tried = 0
        while due:
            # One message always goes, or a backlog that takes until the deadline to read would never shrink.
            if tried and self._clock() >= deadline:
                self.wake_at.append(self._clock())
                return
            if tried == destination.pace.burst:
                self._rest(tried)
                return
            self._recorder.lease()
            message = self._with_thread(due.popleft(), destination.pace.window)
            page, is_news = pages.turn(message, self._clock()) if destination.pace.pages else (None, True)
            outgoing = replace(message, thread=page or message.thread)
            answer = send(destination, outgoing, self._clock()) if is_news else None
            if message.group and message.has_critical and not isinstance(answer, Undelivered):
                self._note_roused(message.group, destination.pace.between_criticals)
            self._record(message, answer or page, due)
            tried += is_news

    def _note_roused(self, group: str, lasting: float) -> None:
        now = self._clock()
        roused = self._recorder.state.roused | {group: now}
        self._change_state(roused={name: at for name, at in roused.items() if now < at + lasting})

    def _with_thread(self, message: Message, window: float) -> Message:
        """Add the Slack message or the page that this one continues, which this very run may have posted."""
        parts = tuple(Unsent(each.alerts, self._recorder.logs[each.finding.id]) for each in message.parts)
        thread = None
        if message.is_follow_up and parts[0].log.thread:
            thread = deliveries.thread(self._store, self.name, parts[0].log.thread)
            thread = thread and self._without_strays(thread, parts)
        elif message.group:
            latest = deliveries.latest_thread(self._store, self.name, message.group)
            queued = min(each.alerts[0].queued for each in parts)
            # An edit notifies nobody, so a new finding is never added to a message that says "resolved".
            if latest and queued <= latest.last_joined + window and latest.has_open:
                thread = latest
        return replace(message, parts=parts, thread=thread)

    def _without_strays(self, page: Thread, parts: Sequence[Unsent]) -> Thread:
        """A large page is recorded in several commits. After a crash between two, the rest of its findings
        go to another page, and must not keep this one open. One that is still here ends the search."""

        def has_left(name: str) -> bool:
            return deliveries.logs(self._store, self.name, [name])[name].thread != page.id

        own = {each.finding.id for each in parts}
        return replace(page, open=tuple(dropwhile(has_left, (it for it in page.open if it not in own))))

    def _record(self, message: Message, answer: Answer, due: deque[Message]) -> None:
        """Log the answer, and change what is still `due` in this run if the message was not taken."""
        if not isinstance(answer, Undelivered):
            self._settle(message)
            self._change_state(failures=0, retry_at=0, failed_at=None, error=None, due_since=self.due_since)
            self._recorder.sent(message.parts, answer, is_last=not due)
            self.sent += 1
            return
        self.errors.append(f"{self.name}: {answer}")
        self._change_state(error=str(answer))
        if message.parts[0].is_sample and not answer.retry_after:
            self._recorder.dropped(message.parts, str(answer))  # A failed test must not ring the alarm.
            self._settle(message)
        elif isinstance(answer, Down):
            self._back_off(answer.retry_after)
            due.clear()
        elif half := len(message.parts) // 2:  # Halve a rejected message until the finding to blame is alone.
            due.extendleft(replace(message, parts=p) for p in (message.parts[half:], message.parts[:half]))
        else:
            self._recorder.rejected(message.parts[0], str(answer))
            _merge_into_next_change(message.parts[0], due)

    def _settle(self, message: Message) -> None:
        """These alerts no longer count as overdue."""
        for unsent in message.parts:
            self._alerts_left[unsent.finding.id] -= len(unsent.alerts)
            if not self._alerts_left[unsent.finding.id]:
                del self._due_since[unsent.finding.id]

    def _back_off(self, retry_after: float) -> None:
        failures = self._recorder.state.failures
        self._change_state(failures=failures + 1, failed_at=None if retry_after else self._clock())
        backoff = min(FIRST_RETRY * 2 ** min(failures, 10), LONGEST_RETRY)
        self._rest(max(backoff, min(retry_after, LONGEST_RETRY_AFTER)))

    def _rest(self, seconds: float) -> None:
        self._change_state(retry_at=self._clock() + seconds)
        self.wake_at = [self._recorder.state.retry_at]

    def _change_state(self, **changes: object) -> None:
        """The new state is stored with the recorder's next write."""
        self._recorder.state = replace(self._recorder.state, **changes)


def _merge_into_next_change(rejected: Unsent, due: deque[Message]) -> None:
    """Otherwise a rejected opening could be sent an hour after its finding's resolution."""
    for position, later in enumerate(due):
        if later.parts[0].finding.id == rejected.finding.id:
            merged = Unsent(rejected.alerts + later.parts[0].alerts, rejected.log)
            due[position] = replace(later, parts=(merged,))
            return

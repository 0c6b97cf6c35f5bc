"""Empties the outbox: one dispatcher for each destination, side by side, so that none waits for another."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from guardian.alerts import wording
from guardian.alerts.dispatcher import Dispatcher
from guardian.alerts.messages import Answer, Destination, Down, Message, Rejected, Undelivered, error_code
from guardian.model import drills
from guardian.model.errors import Unreadable
from guardian.model.findings import Severity
from guardian.model.times import Clock
from guardian.store import deliveries, outbox
from guardian.store.outbox import Alert
from guardian.store.table import Store

PATIENCE = 15
"""How many real seconds to wait for an answer. `deliver` can outlast its deadline by this much."""

Occasion = Literal["routine", "queued", "unknown"]
"""A routine run trusts the outbox's index, which lags, to say that nothing waits. One that has just queued
alerts leaves those of a removed destination to the next routine run."""


class DeliveryResult(Struct, frozen=True, kw_only=True):
    sent: int = 0
    """Messages, each of which may hold several alerts."""
    errors: tuple[str, ...] = ()
    """One line for each failed try. None quotes a credential, so they are safe to log."""
    overdue: float = 0
    """How many seconds the oldest unsent alert has been due."""
    wake_at: float | None = None
    """When to send again: a group is complete then, or a backoff ends. None leaves it to the schedule."""

    @property
    def failed(self) -> int:
        return len(self.errors)


def deliver(
    store: Store,
    destinations: Mapping[str, Destination],
    clock: Clock,
    *,
    deadline: float,
    patience: float | None = PATIENCE,
    occasion: Occasion = "unknown",
    home: str = "",
) -> DeliveryResult:
    """Send what is due until `deadline`. A destination that was begun before it gets at least one message.

    With `patience=None`, destinations are called in turn and on this thread, so that a run can be repeated.
    """
    states = deliveries.states(store)
    oldest = [] if occasion == "queued" else list(islice(outbox.all_waiting(store), 10))
    if occasion == "routine" and not (oldest or any(state.silences for state, _ in states.values())):
        return DeliveryResult()
    dispatchers = [Dispatcher(store, name, states.get(name), clock) for name in destinations]
    if patience is None:
        for dispatcher in dispatchers:
            dispatcher.run(destinations[dispatcher.name], partial(_send, home), deadline)
    else:
        send = partial(_send_within, patience, home)
        with ThreadPoolExecutor(max(len(dispatchers), 1)) as pool:
            list(pool.map(lambda each: each.run(destinations[each.name], send, deadline), dispatchers))
    # The alerts of a removed destination soon become the oldest, so the head of the outbox shows them.
    for name in sorted({alert.destination for alert in oldest} - set(destinations)):
        dispatchers.append(Dispatcher(store, name, states.get(name), clock))
        dispatchers[-1].retire()
    now = clock()
    due_since = [dispatcher.due_since for dispatcher in dispatchers if dispatcher.due_since is not None]
    return DeliveryResult(
        sent=sum(dispatcher.sent for dispatcher in dispatchers),
        errors=tuple(error for dispatcher in dispatchers for error in dispatcher.errors),
        overdue=now - min([now, *due_since]),
        wake_at=min((at for dispatcher in dispatchers for at in dispatcher.wake_at), default=None),
    )


def _send_within(
    patience: float, home: str, destination: Destination, message: Message, now: float
) -> Answer:
    """A call that hangs is left behind. It has no store, so it can record nothing later."""
    # Not a pool: its threads are joined at exit, and one that hangs would keep the process alive.
    call: Future[Answer] = Future()
    send = partial(_send, home, destination, message, now)
    threading.Thread(target=lambda: call.set_result(send()), daemon=True).start()
    try:
        return call.result(patience)
    except TimeoutError:
        return Down("it did not answer")


def _addressed(message: Message, home: str) -> Message:
    def addressed(alert: Alert) -> Alert:
        finding = wording.with_region(alert.finding, home)
        # A pager may subscribe to the topic, with a filter on the severity.
        severity = Severity.INFO if drills.must_not_page(finding) else finding.severity
        return replace(alert, finding=replace(finding, severity=severity))

    parts = tuple(replace(part, alerts=tuple(map(addressed, part.alerts))) for part in message.parts)
    return replace(message, parts=parts, home=home)


def _send(home: str, destination: Destination, message: Message, now: float) -> Answer:
    try:
        return destination.send(_addressed(message, home), now)
    except Undelivered as refusal:
        return refusal
    except (OSError, Unreadable) as error:
        return Down(error_code(error))
    except Exception as error:  # A fault that one finding provokes must not stop the others.
        return Rejected(f"the message could not be made: {error_code(error)}")

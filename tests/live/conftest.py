"""The deployed engine's work, with real reads of the shim, on a clock that the test moves."""

import time

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.times import DAY
from guardian.store import findings, outbox
from guardian.store.sqlite import SqliteStore
from guardian.trail.records import parse_event
from testkit.emulator import ACCOUNT, REGION, session


class Watch:
    def __init__(self, shim):
        self.shim = shim
        # Ahead of the emulator's own clock, so that nothing seems to be made in the future.
        self.now = float(int(time.time()) + 3)
        shim.clock = lambda: self.now
        self.engine = Engine(
            store=SqliteStore(),
            services=services.enabled(),
            clock=lambda: self.now,
            aws=BotoAws(account=ACCOUNT, region=REGION, session=session()),
            route=lambda _record: ("sns",),
            retention=400 * DAY,
        )
        self.delivers = lambda event: True
        self._taken = 0

    def only_calls(self):
        """From now on, state events are lost."""
        self.delivers = lambda event: "eventID" in event["detail"]

    def lose_events(self):
        self._taken = len(self.shim.events())

    def run(self, seconds):
        """Deliver events and judge what falls due, as the functions would."""
        end = self.now + seconds
        while True:
            events = self.shim.events()
            ingest(self.engine, map(parse_event, filter(self.delivers, events[self._taken :])))
            self._taken = len(events)
            progress = judge_due(self.engine)
            assert not progress.faults
            if self.now >= end:
                return
            self.now = max(self.now, min(progress.next_due, end))

    @property
    def findings(self):
        return [record.finding for record in findings.everything(self.engine.store)]

    @property
    def alerts(self):
        waiting = sorted(outbox.all_waiting(self.engine.store), key=lambda alert: alert.queued)
        return [(alert.change, alert.finding.rule) for alert in waiting]

    def reads(self, action):
        return sum(call.action == action for call in self.shim.calls)


@pytest.fixture
def watch(shimmed, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    return Watch(shimmed)

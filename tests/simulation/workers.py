"""Guardian's deployed functions, with the queues and schedules that start them."""

from contextlib import suppress
from functools import partial

from guardian.alerts.sender import deliver
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.holds.controller import keep
from guardian.holds.releasing import release
from guardian.model.calls import Actor
from guardian.model.errors import Unreadable
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.store import outbox, timers
from guardian.sweep.run import advance
from testkit.stores import Crash
from tests.simulation.account import REGION
from tests.simulation.weather import Tagger


class Workers:
    def __init__(self, world):
        self._world, self._tagger = world, Tagger(world)
        self._next_wake = NEVER

    def ingest(self, call):
        world = self._world
        try:
            ingest(world.engine, [call])
        except Crash:
            world.later(MINUTE, partial(self.ingest, call))
        self.wake(world.now + 1)

    def wake(self, at):
        """Only the earliest wake is kept: each run works out the next."""
        if at < NEVER and (second := int(at) + 1) < self._next_wake:
            self._next_wake = second
            self._world.later(second - self._world.now, partial(self._woken, second))

    def _woken(self, second):
        if second == self._next_wake:
            self._next_wake = NEVER
            self.work()

    def work(self):
        world = self._world
        engine = world.engine

        def send():
            return deliver(engine.store, world.inboxes, engine.clock, deadline=world.now + 30, patience=None)

        try:
            progress = judge_due(engine, until=world.now + MINUTE, send=send)
            kept = keep(engine, world.settings, self._tagger, until=world.now + 10, regions=(REGION,))
            world.faults += progress.faults.values()
            world.faults += kept.faults.values()
            sent = send()
        except Crash:
            self.wake(world.now + MINUTE)
            return
        self.wake(max(min(progress.next_due, kept.next_due, sent.wake_at or NEVER), world.now))
        # The schedule runs each minute. It is skipped here for as long as it would find nothing to do.
        is_unsent = next(outbox.all_waiting(world.store), None) is not None
        due = next((timer.due for timer in timers.in_order(world.store)), NEVER)
        self.wake(world.now + MINUTE if is_unsent else max(due, world.now + MINUTE))

    def release_a_hold(self):
        world = self._world
        for resource in world.rng.sample(held := world.account.held(), min(1, len(held))):
            world.note(f"someone releases {resource}")
            someone = Actor(principal="someone")
            with suppress(Crash, Unreadable):
                release(
                    world.engine,
                    self._tagger,
                    resource,
                    by=someone,
                    reason="",
                    seconds=HOUR,
                    sleep=world.pause,
                )
            self.wake(world.now + MINUTE)

    def sweep(self, every=0):
        world = self._world
        try:
            step = advance(world.engine, (REGION,), every=every, until=world.now + 4 * MINUTE)
        except Crash:
            step = None
        world.note(f"sweep: {step}")
        self.wake(world.now)
        if step is None or not step.finished:
            world.later(5 * MINUTE, partial(self.sweep, every))

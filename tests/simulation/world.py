"""One run: an agenda on a fake clock, with deploys on one side and Guardian's workers on the other."""

import heapq
import itertools
import random
from collections import defaultdict
from functools import partial

from guardian import services
from guardian.engine.engine import Engine
from guardian.holds.triggers import followups
from guardian.model.times import DAY, HOUR, MINUTE, NEVER, epoch, iso
from guardian.settings import Settings
from guardian.settings.holds import Holds
from guardian.trail.records import parse_event
from tests.simulation import services as models
from tests.simulation.account import Account
from tests.simulation.memory import MemoryStore
from tests.simulation.services.crowds import CROWDS, bystander
from tests.simulation.services.shared import FOR_ALL_APPS
from tests.simulation.weather import CALM, STALL, Inbox, Reader, Table, Weather
from tests.simulation.workers import Workers

CROWDED_EVERY = 100


class World:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.now = epoch("2026-03-02T09:00:00Z")
        self.log = []
        self.weather = CALM
        self.is_installed = False
        self.lost = set()
        self.past_is_known = False
        self.faults = []
        self.harm_spans = {}
        """For each rule and resource, the [start, end] of every harm that the account has had."""
        self.ever_affected, self.ever_users = defaultdict(set), defaultdict(set)
        """By resource, all who have suffered a harm of it, and all who have used it."""
        self.is_heard_in_full = True
        self.crowd = CROWDS[seed // CROWDED_EVERY % len(CROWDS)] if (seed + 1) % CROWDED_EVERY == 0 else None
        self.is_timed = self.crowd is not None and seed // CROWDED_EVERY % 2 == 1
        """Nothing goes wrong but the crowd, so no alert has an excuse for being late."""
        self._agenda, self._order, self._depth = [], itertools.count(), 0
        self._deploying = 0
        self.account = Account(lambda: self.now, self._emit)
        self.store = MemoryStore(lambda: self.now)
        self.inboxes = {
            "sns": Inbox(self, "sns"),
            "slack": Inbox(self, "slack", groups=True, quiet=5, longest_wait=10),
        }
        self.settings = Settings(holds=Holds(mode="enforce" if seed % 2 else "off", roles=True))
        self.engine = Engine(
            store=Table(self, self.store),
            services=services.enabled(),
            clock=lambda: self.now,
            aws=Reader(self),
            route=lambda *_: tuple(self.inboxes),
            retention=400 * DAY,
            followups=followups(self.settings),
        )
        self.workers = Workers(self)

    def run(self):
        rng, storm = (
            self.rng,
            Weather(interleave=0.2, repeated=0.3) if self.is_timed else Weather.random(self.rng),
        )
        if rng.random() < 0.1:
            stories = [rng.choice(FOR_ALL_APPS)] * rng.randint(2, 3)
        else:
            stories = rng.choices(models.stories(), k=rng.randint(1, 3))
        stories += filter(None, [self.crowd, self.is_timed and bystander])
        self.note(f"{storm}, {', '.join(story.__name__ for story in stories)}")
        apps = {f"app{n}": story(self.account, rng, f"app{n}") for n, story in enumerate(stories)}
        self.weather, self.is_installed = storm, rng.random() < 0.7
        self._deploy(apps, "setup")
        self.is_heard_in_full = self.is_installed and not (storm.lost or storm.late)
        self.past_is_known = not self.lost and not storm.late
        self.is_installed = True
        if rng.random() < 0.7 or self.is_timed:
            self.quiet()
            self.past_is_known = True
        self.wait(rng.choice((2 * MINUTE, 3 * HOUR, 3 * DAY)))
        self.weather = storm
        self._deploy(apps, "change")
        self.wait(rng.choice((25 * MINUTE, 4 * HOUR)))
        self._deploy({name: app for name, app in apps.items() if rng.random() < 0.4}, "mend")
        self.quiet()
        return self

    def note(self, what):
        self.log.append(f"{iso(self.now)[5:-1]}  {what}")

    def happens(self, mishap):
        chance = getattr(self.weather, mishap)
        return chance > 0 and self.rng.random() < chance

    def pause(self, seconds):
        """A worker waits for a reply. Meanwhile, anything may happen."""
        self.now += seconds
        if self.weather is CALM or self._depth == 2:
            return
        if self.happens("stall"):
            self.note("a worker stalls")
            self.later(MINUTE, self.workers.work)
            self._meanwhile(STALL)
        elif self.happens("interleave"):
            if self.rng.random() < 0.3:
                self.later(0, self.workers.work)
            self._meanwhile(self.rng.choice((0, 0, 2)))

    def _meanwhile(self, seconds):
        self._depth += 1
        self.wait(seconds)
        self._depth -= 1

    def later(self, seconds, action):
        heapq.heappush(self._agenda, (self.now + seconds, next(self._order), action))

    def wait(self, seconds):
        end = self.now + seconds
        while self._agenda and self._agenda[0][0] <= end:
            at, _, action = heapq.heappop(self._agenda)
            self.now = max(self.now, at)
            action()
        self.now = max(self.now, end)

    def _deploy(self, apps, stage):
        for name, app in apps.items():
            self._deploying += 1
            self.later(self.rng.uniform(0, MINUTE), partial(self._step, app, f"{name}-{stage}"))
        # A sweep here holds up the other workers, as a function of its own does not.
        if self.is_installed and self.rng.random() < 0.4 and not self.is_timed:
            self.later(self.rng.uniform(0, 5 * MINUTE), self.workers.sweep)
        if self.is_installed and self.settings.holds.is_on and self.rng.random() < 0.4:
            self.later(self.rng.uniform(0, 5 * MINUTE), self.workers.release_a_hold)
        while self._deploying:
            self.wait(MINUTE)

    def _step(self, app, session):
        self.account.log.session = session
        delay = next(app, models.LATER)
        self._note_harms()
        if delay is models.LATER:
            self._deploying -= 1
        else:
            self.later(delay, partial(self._step, app, session))

    def _note_harms(self):
        harms = self.account.harms()
        for harm in harms:
            for resource in (harm.resource, *harm.stand_ins):
                self.ever_affected[resource] |= harm.affected
                self.ever_users[resource] |= harm.affected
        for target, users in self.account.users().items():
            self.ever_users[self.account.last(target).part_of or target] |= {who for who, _ in users}
        present = {(harm.rule, each) for harm in harms for each in (harm.resource, *harm.stand_ins)}
        for harm in present | self.harm_spans.keys():
            spans = self.harm_spans.setdefault(harm, [])
            if harm in present and not (spans and spans[-1][1] == NEVER):
                spans.append([self.now, NEVER])
            elif harm not in present and spans[-1][1] == NEVER:
                spans[-1][1] = self.now

    def quiet(self):
        """Every late event arrives, and sweeps run with nothing going wrong."""
        self.weather = CALM
        self.wait(3 * HOUR + MINUTE)
        self.workers.sweep()
        self.wait(HOUR)
        self.workers.sweep(every=NEVER)
        self.wait(HOUR)

    def _emit(self, identifier, name, event):
        detail = event["detail"]
        about = f"{detail.get('requestParameters') or detail} {detail.get('errorCode', '')}"
        if not self.is_installed or self.happens("lost"):
            self.lost.add(identifier)
            self.note(f"{name} {about} (lost)")
            return
        delays = [self._delay() for _ in range(1 + self.happens("repeated"))]
        self.note(f"{name} {about} (arrives after {[round(d) for d in delays]})")
        for delay in delays:
            self.later(delay, partial(self.workers.ingest, parse_event(event)))

    def _delay(self):
        longest = self.rng.choice((MINUTE, 10 * MINUTE, 3 * HOUR)) if self.happens("late") else 5
        return self.rng.uniform(0, longest)

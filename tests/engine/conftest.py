from collections import namedtuple

import pytest

from guardian.engine.ingest import append, ingest
from guardian.model.facts import Fact, Source
from guardian.model.times import MINUTE
from guardian.store import findings
from guardian.trail.records import parse_event
from tests.simulation.services import iam
from tests.simulation.services.lambda_ import Function
from tests.simulation.world import World

Read = namedtuple("Read", "at operation params")


class Deployed(World):
    """The simulation's world with nothing going wrong, for a test to play one timeline in."""

    def __init__(self):
        super().__init__(seed=0)
        self.is_installed = True

    def play(self, steps):
        for seconds in steps:
            self.wait(seconds)

    def arrive(self, calls):
        """Deliver events that were held back, and leave time to judge them."""
        ingest(self.engine, calls)
        self.workers.wake(self.now)
        self.wait(MINUTE)

    def learn(self, resource, says, ago=0):
        """Store a fact that no modelled event gives, such as the gate's refusal of a call."""
        source = Source(f"call-{self.account.new_id()}", "Call")
        append(self.engine, [Fact(resource, self.now - ago, says, source, self.now)])
        self.workers.wake(self.now)

    def role_in_use(self, name="orders", users=1):
        """A role and its functions, which have been judged and read."""
        role = iam.create_role(self.account, name)
        functions = [Function(self.account, f"{name}-{number}", role) for number in range(users)]
        self.wait(10 * MINUTE)
        return role, *functions

    def reads(self):
        """A list that gains the time, operation and parameters of each live read from now on."""
        made, call = [], self.engine.aws.call

        def noted(service, region, operation, /, **params):
            made.append(Read(self.now, operation, params))
            return call(service, region, operation, **params)

        self.engine.aws.call = noted
        return made

    @property
    def findings(self):
        return [record.finding for record in findings.everything(self.store)]

    @property
    def alerts(self):
        return [finding for _, finding in self.inboxes["sns"].received]

    def rows(self, resource):
        return list(self.store.query(f"resource#{self.engine.catalog.key(resource)}"))


@pytest.fixture
def world():
    return Deployed()


@pytest.fixture
def held_back(world, monkeypatch):
    """Runs a step whose events do not arrive, and returns them."""

    def run(step):
        calls = []
        with monkeypatch.context() as patch:
            patch.setattr(world.account, "_emit", lambda _id, _name, event: calls.append(parse_event(event)))
            step()
        return calls

    return run

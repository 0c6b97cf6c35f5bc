"""Everything that goes wrong between the account and Guardian."""

from dataclasses import dataclass

from guardian.alerts.messages import Down, Pace
from guardian.model.errors import AwsError
from testkit.stores import MOMENTS, Crash, CrashingStore
from tests.simulation.account import ACCOUNT, HOLD, REGION

LONGEST_STALENESS = 10
STALL = 6 * 60


@dataclass(frozen=True)
class Weather:
    """The chance of each mishap."""

    lost: float = 0
    repeated: float = 0
    late: float = 0
    stale: float = 0
    failed: float = 0
    crash: float = 0
    interleave: float = 0
    lagging: float = 0
    """An index answers from a few seconds ago."""
    stall: float = 0
    """A worker stands still for longer than any lease, and then goes on."""

    @classmethod
    def random(cls, rng):
        worst = cls(
            lost=0.3,
            repeated=0.3,
            late=0.3,
            stale=0.4,
            failed=0.3,
            crash=0.03,
            interleave=0.1,
            lagging=0.5,
            stall=0.002,
        )
        return cls(**{name: rng.choice((0, chance / 4, chance)) for name, chance in vars(worst).items()})


CALM = Weather()


class Reader:
    """The `Aws` that Guardian reads through."""

    account = ACCOUNT

    def __init__(self, world):
        self._world = world

    def call(self, service, region, operation, /, **params):
        world = self._world
        assert region in ("", REGION)
        world.pause(0.05)
        if world.happens("failed"):
            raise AwsError(f"{service}:{operation}", "ThrottlingException", "Rate exceeded")
        lag = world.rng.uniform(0, LONGEST_STALENESS) if world.happens("stale") else 0
        return world.account.recorded.read(service, operation, params, lag)


class Tagger:
    """A write that fails may have taken effect all the same."""

    def __init__(self, world):
        self._world = world

    def tag(self, arn):
        return self._write(arn, (HOLD,))

    def untag(self, arn):
        self._write(arn, ())

    def _write(self, arn, tags):
        world = self._world
        world.pause(0.05)
        fails, exists = world.happens("failed"), world.account.get(arn) is not None
        if exists and not (fails and world.rng.random() < 0.5):
            world.account.change(arn, tags=tags)
            world.account.shows(arn, Tags=[{"Key": key, "Value": value} for key, value in tags])
            world.note(f"{arn} is {'held' if tags else 'let go'}")
        if fails:
            raise AwsError("tagging", "RequestTimeout", "no answer")
        if world.happens("crash"):
            raise Crash("after tagging")
        return exists


class Table:
    """A store between whose operations other workers run, and at whose writes this one may die."""

    def __init__(self, world, store):
        self._world, self._store = world, store
        # A slow table makes a crowd of a hundred outlast a judgement's time, as thousands would.
        self._latency = 0.1 if world.crowd else 0.004

    def get(self, key):
        self._world.pause(self._latency)
        return self._store.get(key)

    def query(self, partition, **options):
        world = self._world
        world.pause(self._latency)
        is_behind = options.get("index") and world.happens("lagging")
        lag = world.rng.uniform(0, LONGEST_STALENESS) if is_behind else 0
        return self._store.query(partition, **options, lag=lag)

    def write(self, puts=(), deletes=()):
        return self._writer().write(puts, deletes)

    def commit(self, puts=(), deletes=(), *, expect):
        return self._writer().commit(puts, deletes, expect=expect)

    def _writer(self):
        self._world.pause(2 * self._latency)
        if self._world.happens("crash"):
            return CrashingStore(self._store, 1, self._world.rng.choice(MOMENTS))
        return self._store


class Inbox:
    """A destination that is sometimes down."""

    def __init__(self, world, name, **pace):
        self._world, self._name = world, name
        self.pace = Pace(**pace)
        self.received = []

    def has_audience(self):
        return True

    def send(self, message, now):
        if self._world.happens("failed"):
            raise Down("it answered 500")
        for finding in message.findings:
            self.received.append((now, finding))
            state = f"{finding.status} {'confirmed' if finding.confirmed else 'unconfirmed'}"
            self._world.note(f"{self._name} is told: {state} {finding.id} {finding.title}")

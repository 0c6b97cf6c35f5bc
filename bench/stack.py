"""The real handlers on a simulated clock, with a metered table and an account in memory."""

import io
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from functools import partial
from random import Random
from types import SimpleNamespace
from typing import Any, Self
from unittest.mock import patch
from urllib.request import Request

from bench.account import Account
from bench.metering import MeteredStore
from bench.runs import Killed, Runs
from guardian.alerts.sender import deliver
from guardian.aws import Pacer
from guardian.aws.pacing import quota_of
from guardian.handlers import ingest, sweep, waking, work
from guardian.handlers.runtime import Place, Runtime, logger
from guardian.model.errors import AwsError
from guardian.model.times import DAY
from guardian.settings import Settings
from guardian.store.sqlite import SqliteStore
from testkit import trails
from testkit.deploys import ACCOUNT, REGION, Step

# Assumed, in seconds. They make up each invocation's duration, together with the waits of pacing.
PER_INVOCATION = 0.1
PER_TABLE_REQUEST = 0.01
PER_AWS_CALL = 0.1
PER_REFUSAL = 1.5
"""The SDK's three tries."""
DELIVERY = 2

BATCH = 10
"""How many events one invocation takes from a busy queue."""

TIMEOUTS = {"ingest": 30, "work": 180, "sweep": 2 * sweep.SCHEDULE}
"""As in the stack's template."""
_AT_ONCE = {"ingest": 5, "work": 2}
"""How many runs each queue may start. The schedule's come on top."""
_REDELIVERY = 6 * TIMEOUTS["ingest"]

_SECRETS = {"slack": "https://hooks.invalid/guardian", "pagerduty": "0" * 32}

_PLACE = Place(
    account=ACCOUNT,
    region=REGION,
    table="guardian",
    topic_arn=f"arn:aws:sns:{REGION}:{ACCOUNT}:guardian",
    wake_queue_url="wakes",
    forwarding_regions=("us-east-1",),
)


def event_of(random: Random, at: float, step: Step, by: str = "deployer/run") -> dict[str, Any]:
    """`by` is ROLE/SESSION."""
    record = trails.record(random, at, step, *by.split("/"))
    return {"detail-type": "AWS API Call via CloudTrail", "source": f"aws.{step.service}", "detail": record}


def batch_of(*bodies: str) -> dict[str, Any]:
    return {"Records": [{"messageId": str(number), "body": body} for number, body in enumerate(bodies)]}


@contextmanager
def captured_log() -> Iterator[io.StringIO]:
    log = io.StringIO()
    usual = logger.registered_handler.setStream(log)
    try:
        with redirect_stdout(log):
            yield log
    finally:
        logger.registered_handler.setStream(usual)


class Stack:
    """The functions run side by side, as the template allows. One run's destinations take turns."""

    def __init__(
        self,
        existing: Iterable[Step],
        per_table_request: float = PER_TABLE_REQUEST,
        settings: Settings | None = None,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.alerts: list[dict[str, Any]] = []
        self.alerted_at: list[float] = []
        self.posts: list[tuple[float, str, dict[str, Any]]] = []
        """What Slack and PagerDuty took: when, which of them, and the payload."""
        self.fails: Callable[[str], bool] | None = None
        """Asked at each request to "table", "slack" or an AWS service. Runs may then raise."""
        self.account, self.table = Account(), SqliteStore()
        self.metered = MeteredStore(self.table, self.counts, partial(self._table_request, per_table_request))
        self.is_timed = True
        self._runs, self._random = Runs(trails.START), Random(1)
        self._queues: dict[str, deque[str]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._runtime = Runtime(
            place=_PLACE, settings=settings or Settings(), aws=_Aws(self), clock=lambda: self.now
        )
        self._runtime.store = self.metered
        self._warm_readers: list[_Aws] = []
        for step in existing:
            self.account.plan(self.now - DAY, step)
        sweeper = _Aws(self, Pacer(clock=lambda: self.now, sleep=self.spend))
        self.swept = sweeper.calls
        sweeping = partial(sweep.run, self._runtime, sweeper, partial(self._runs.together, sweep.READERS))
        self._runs.every(waking.SCHEDULE, partial(self._invoke, "work", partial(self._work, {})))
        self._runs.every(sweep.SCHEDULE, partial(self._invoke, "sweep", sweeping))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_timed, killed = True, self.counts["killed"]
        with captured_log():
            self._runs.kill_all()
        self.counts["killed"] = killed
        self.table.close()

    @property
    def now(self) -> float:
        return self._runs.now

    def spend(self, seconds: float) -> None:
        """A run waits. Meanwhile others go on, and its timeout may pass."""
        if self.is_timed:
            self._runs.wait(seconds)

    def call(self, at: float, step: Step, by: str = "deployer/run") -> dict[str, Any]:
        """Change the account at this time. Returns the event, which is not yet delivered."""
        self.account.plan(at, step)
        return event_of(self._random, at, step, by)

    def deliver(self, at: float, events: Sequence[dict[str, Any]]) -> None:
        self.counts["events"] += len(events)
        self.queue("ingest", at, list(map(json.dumps, events)))

    def queue(self, function: str, at: float, bodies: Sequence[str]) -> None:
        self.counts["messages"] += len(bodies)
        self._runs.at(at, partial(self._poll, function, bodies))

    def set_up_until(self, end: float) -> None:
        """Run with requests that cost nothing, so that even a crowded account is swept and judged whole."""
        self.is_timed, self._runtime.store = False, self.table
        self.run_until(end)
        self.is_timed, self._runtime.store = True, self.metered
        self.counts.clear()

    def run_until(self, end: float) -> None:
        with (
            captured_log() as log,
            patch.object(work, "deliver", partial(deliver, patience=None)),
            patch.object(work, "_secret", lambda _, name: _SECRETS[name]),
            patch(
                "guardian.alerts.slack.WebhookClient", lambda *_, **__: SimpleNamespace(send_dict=self._slack)
            ),
            patch("guardian.alerts.pagerduty.urlopen", self._pager),
        ):
            try:
                self._runs.run_until(end)
            except Exception as error:
                error.add_note(f"The log ends:\n{log.getvalue()[-2000:]}")
                raise
        self.counts["log bytes"] += len(log.getvalue())
        self.counts["metric values"] += log.getvalue().count('"CloudWatchMetrics"')

    def _poll(self, function: str, arrived: Sequence[str] = ()) -> None:
        waiting = self._queues[function]
        waiting += arrived
        while waiting and self._running[function] < _AT_ONCE[function]:
            self._running[function] += 1
            bodies = [waiting.popleft() for _ in range(min(BATCH, len(waiting)))]
            self._invoke(function, partial(self._consume, function, bodies))

    def _consume(self, function: str, bodies: Sequence[str]) -> None:
        failed = bodies if function == "ingest" else []
        try:
            if function == "ingest":
                reply = ingest.run(self._runtime, batch_of(*bodies))
                failed = [bodies[int(each["itemIdentifier"])] for each in reply["batchItemFailures"]]
                assert self.fails or not failed
            else:
                self._work(batch_of(*bodies))
        finally:
            self._running[function] -= 1
            self._runs.at(self.now, partial(self._poll, function))
            if failed:
                self.queue(function, self.now + _REDELIVERY, failed)

    def _work(self, event: dict[str, Any]) -> None:
        """Each container has a pacer of its own, and keeps it from one run to the next."""
        pacer = Pacer(burst_seconds=10, clock=lambda: self.now, sleep=self.spend)
        reader = self._warm_readers.pop() if self._warm_readers else _Aws(self, pacer)
        try:
            work.run(self._runtime, event, reader)
        finally:
            self._warm_readers.append(reader)

    def _invoke(self, function: str, invocation: Callable[[], object]) -> None:
        def run() -> None:
            began = self.now
            self.counts["invocations"] += 1
            try:
                self.spend(PER_INVOCATION)
                invocation()
            except Killed:
                self.counts["killed"] += 1
            except (AwsError, work.Faults):
                if self.fails is None:
                    raise
            spent = round((self.now - began) * 1000)
            self.counts.update({"milliseconds": spent, "sweep milliseconds": spent * (function == "sweep")})

        self._runs.start(run, TIMEOUTS[function])

    def _table_request(self, seconds: float) -> None:
        self.spend(seconds)
        if self.fails and self.fails("table"):
            raise AwsError("dynamodb:Query", "ThrottlingException", "Rate exceeded")

    def _slack(self, payload: dict[str, Any]) -> SimpleNamespace:
        self.spend(PER_AWS_CALL)
        if self.fails and self.fails("slack"):
            return SimpleNamespace(status_code=503, body="", headers={})
        self.posts.append((self.now, "slack", payload))
        return SimpleNamespace(status_code=200, body="ok", headers={})

    def _pager(self, request: Request, **_: object) -> AbstractContextManager[SimpleNamespace]:
        self.spend(PER_AWS_CALL)
        assert isinstance(request.data, bytes)
        self.posts.append((self.now, "pagerduty", json.loads(request.data)))
        return nullcontext(SimpleNamespace(status=202))


class _Aws:
    """It is its own SNS client too."""

    account = ACCOUNT

    def __init__(self, stack: Stack, pacer: Pacer | None = None) -> None:
        self._stack, self._pacer = stack, pacer
        self.calls: Counter[tuple[str, str]] = Counter()
        """By quota and region."""

    def call(self, service: str, region: str, operation: str, /, **params: Any) -> dict[str, Any]:
        stack = self._stack
        if self._pacer and stack.is_timed:
            self._pacer.wait(service, region, operation)
        self._count(service)
        self.calls[quota_of(service, operation), region] += 1
        if self._pacer and stack.fails and stack.fails(service):
            stack.spend(PER_REFUSAL)
            self._pacer.throttled(service, region, operation)
            raise AwsError(f"{service}:{operation}", "Throttling", "Rate exceeded")
        if operation == "SendMessage":
            stack.queue("work", stack.now + params["DelaySeconds"], [params["MessageBody"]])
        elif operation == "GetQueueUrl":
            return {"QueueUrl": params["QueueName"]}
        elif operation == "GetQueueAttributes":
            return {"Attributes": {"ApproximateNumberOfMessages": "0"}}
        return stack.account.answer(stack.now, service, region, operation, params)

    def client(self, _service: str, _region: str = "") -> Self:
        return self

    def publish(self, **request: Any) -> None:
        self._count("sns")
        self._stack.alerts.append(json.loads(json.loads(request["Message"])["default"]))
        self._stack.alerted_at.append(self._stack.now)

    def _count(self, service: str) -> None:
        self._stack.counts.update(("AWS calls", f"{service} calls"))
        self._stack.spend(PER_AWS_CALL)

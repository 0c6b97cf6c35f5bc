"""The real handlers on moto, with the test in place of Lambda's triggers and of the clock."""

import heapq
import json
import math
import uuid
from itertools import count
from types import SimpleNamespace

from guardian.aws import BotoAws
from guardian.aws.install import BUS
from guardian.handlers import ingest, sweep, waking, work
from guardian.handlers.runtime import Place, Runtime
from guardian.model.times import epoch
from guardian.settings import parse
from guardian.store import findings, outbox, timers
from guardian.store.codec import encode
from testkit.emulator import ACCOUNT, REGION
from testkit.stores import Crash

CONTEXT = SimpleNamespace(
    function_name="guardian", memory_limit_in_mb=512, invoked_function_arn="", aws_request_id="request"
)
TICK = {"detail-type": "Scheduled Event"}
DELIVERY = 2
"""Seconds from a call to its event's arrival."""


def batch(*bodies):
    """What Lambda hands a function for these SQS messages."""
    texts = (body if isinstance(body, str) else json.dumps(body) for body in bodies)
    return {"Records": [{"messageId": str(uuid.uuid4()), "body": text} for text in texts]}


class _Aws(BotoAws):
    """The emulator's clients, which are made once for all tests. It tells of each wake that is sent."""

    def __init__(self, emulator, on_wake):
        super().__init__(account=ACCOUNT, region=REGION)
        self._clients = SimpleNamespace(
            get=lambda service, region: emulator.client(service, region or REGION)
        )
        self._on_wake = on_wake
        self.skips_the_queue = False

    def call(self, service, region, operation, /, **params):
        is_skipped = operation == "SendMessage" and self.skips_the_queue
        reply = {} if is_skipped else super().call(service, region, operation, **params)
        if operation == "SendMessage":
            self._on_wake(params["DelaySeconds"], params["MessageBody"])
        return reply


class Deployment:
    """Live reads are off until a test sets `reader`. Set `runtime.store` to wrap or replace the table."""

    def __init__(self, moto, installed, monkeypatch, toml=""):
        self.now, self.reader, self.wakes, self.has_schedule = 0.0, None, [], True
        self._sqs, self._agenda, self._order = moto.client("sqs"), [], count()
        place = Place(
            account=ACCOUNT,
            region=REGION,
            table=installed.table,
            topic_arn=installed.topic_arn,
            wake_queue_url=installed.wake_queue_url,
        )
        aws = _Aws(moto, self._woken)
        self.runtime = Runtime(place=place, settings=parse(toml), aws=aws, clock=lambda: self.now)
        for module in (ingest, work, sweep):
            monkeypatch.setattr(module, "deployed", lambda: self.runtime)
        for module in (work, sweep):
            monkeypatch.setattr(module, "_reader", lambda: self.reader)
        self._inbox = subscribe(moto, installed.topic_arn)

    def play(self, events, *, then=None):
        """Deliver each event at its time, and run on for the settling period, as a replay does."""
        for event in events:
            self._plan(epoch(event["time"]) + DELIVERY, ingest.handler, batch(event))
        last = max(epoch(event["time"]) for event in events)
        self.run_until(last + (then or self.runtime.settings.settling_seconds + 2 * DELIVERY))

    def run_until(self, end):
        while True:
            planned = self._agenda[0][0] if self._agenda else math.inf
            if min(planned, tick := self._next_tick()) > end:
                break
            at, _, handler, event = (
                heapq.heappop(self._agenda) if planned <= tick else (tick, 0, work.handler, TICK)
            )
            self.now = at
            try:
                assert not (handler(event, CONTEXT) or {}).get("batchItemFailures")
            except Crash:
                if handler is ingest.handler:  # SQS brings an event back. Nothing brings back a wake.
                    self._plan(at + 1, handler, event)
        self.now = end

    def _next_tick(self):
        """The scheduled runs that would find nothing to do are skipped."""
        store = self.runtime.store
        first = next(timers.in_order(store, page=1), None)
        due = self.now if next(outbox.all_waiting(store), None) else first.due if first else None
        if due is None or not self.has_schedule:
            return math.inf
        return (max(due, self.now) // waking.SCHEDULE + 1) * waking.SCHEDULE

    def _woken(self, delay, body):
        self.wakes.append(body)
        self._plan(self.now + delay, work.handler, batch(body))

    def _plan(self, at, handler, event):
        heapq.heappush(self._agenda, (at, next(self._order), handler, event))

    def findings(self):
        return [json.loads(encode(record.finding)) for record in findings.everything(self.runtime.store)]

    def published(self):
        """What the topic has sent since the last call."""
        return [json.loads(body) for body in drain(self._sqs, self._inbox)]


def subscribe(emulator, topic_arn):
    """The URL of a queue that gets the topic's messages."""
    sqs = emulator.client("sqs")
    url = sqs.create_queue(QueueName="inbox")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    raw = {"RawMessageDelivery": "true"}
    emulator.client("sns").subscribe(TopicArn=topic_arn, Protocol="sqs", Endpoint=arn, Attributes=raw)
    return url


def drain(sqs, url):
    bodies = []
    while messages := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
        for message in messages:
            bodies.append(message["Body"])
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    return bodies


def start_trail(emulator):
    emulator.client("s3", "us-east-1").create_bucket(Bucket="logs")
    trails = emulator.client("cloudtrail")
    trails.create_trail(
        Name="all", S3BucketName="logs", IsMultiRegionTrail=True, IncludeGlobalServiceEvents=True
    )
    trails.start_logging(Name="all")


def put_rule(emulator, name=BUS, region=REGION):
    """One of Guardian's rules. The default is the one on its own bus, which an install always has."""
    events, bus = emulator.client("events", region), BUS if name == BUS else "default"
    if bus == BUS:
        events.create_event_bus(Name=BUS)
    target = {"Id": "guardian", "Arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:guardian-events"}
    events.put_rule(Name=name, EventBusName=bus, EventPattern='{"source": ["aws.iam"]}')
    events.put_targets(Rule=name, EventBusName=bus, Targets=[target])

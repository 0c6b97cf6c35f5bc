"""A sender on a fake clock, with a local Slack and a topic that keeps what it is given."""

import json
from collections import Counter
from uuid import UUID

from msgspec.structs import replace

from guardian import settings
from guardian.alerts.destinations import build
from guardian.alerts.sender import deliver
from guardian.model.calls import Actor
from guardian.model.findings import Evidence, Finding, Rule, Severity, Status
from guardian.settings.alerts import Match
from guardian.store import deliveries, outbox, silences, sweeps
from guardian.store.findings import Record
from guardian.store.sqlite import SqliteStore

START = 1_772_444_467.0
TOPIC = "arn:aws:sns:eu-west-1:111122223333:guardian"
DEPLOYER = Actor(
    principal="arn:aws:iam::111122223333:role/deployer",
    session="arn:aws:sts::111122223333:assumed-role/deployer/run-7",
    tool="Terraform",
)


def finding(name="orders-v1", **changes):
    usual = Finding(
        id=f"id-{name}",
        rule=Rule.DELETED_IN_USE,
        severity=Severity.CRITICAL,
        status=Status.OPEN,
        resource=f"arn:aws:iam::111122223333:role/{name}",
        affected=("arn:aws:lambda:eu-west-1:111122223333:function:orders",),
        affected_total=1,
        account="111122223333",
        region="eu-west-1",
        confirmed=True,
        opened_at="2026-03-02T09:41:07Z",
        actor=DEPLOYER,
        title=f"Role {name} was deleted while function orders still runs as it",
        impact="New invocations will fail.",
        fix="run terraform apply again, or\n"
        "  aws lambda update-function-configuration --function-name orders",
        evidence=(
            Evidence(
                event_id=str(UUID(int=7)),
                time="2026-03-02T09:41:07Z",
                name="DeleteRole",
            ),
        ),
        evidence_total=1,
    )
    return replace(usual, **changes)


def record_of(found, tags=None, affected_tags=({},)):
    key = found.resource
    return Record(
        finding=found, subject=key, key=key, start=0, changed=0, tags=tags or {}, affected_tags=affected_tags
    )


class Topic:
    def __init__(self):
        self.published, self.before_publish = [], lambda request: None
        self.subscriptions = [f"{TOPIC}:80289ba6-0fd4-4079-afb4-ce8c8260f0ca"]

    def list_subscriptions_by_topic(self, TopicArn):
        if isinstance(self.subscriptions, Exception):
            raise self.subscriptions
        return {"Subscriptions": [{"SubscriptionArn": each} for each in self.subscriptions]}

    def publish(self, **request):
        self.before_publish(request)
        self.published.append(request)

    @property
    def bodies(self):
        return [json.loads(json.loads(request["Message"])["default"]) for request in self.published]

    @property
    def story(self):
        return [(body["id"], body["status"]) for body in self.bodies]


class World:
    """`slack` is reached by "webhook", by "bot", or not at all."""

    def __init__(self, slack=None, by=None, store=None):
        self.now, self.store, self.topic, self.slack = START, store or SqliteStore(), Topic(), slack
        self.outcomes, self._revisions = [], Counter()
        text = '[alerts.slack.ops]\nsecret = "guardian/slack"\n' if by else ""
        if by == "bot":
            text += f'channel = "#ops"\napi_url = "{slack.api_url}"'
        self.settings = settings.parse(text).alerts
        self.secret = by and (slack.token if by == "bot" else slack.webhook_url)
        self.destinations = build(self.settings, TOPIC, lambda region: self.topic, self.read_secret)

    def read_secret(self, name):
        if isinstance(self.secret, Exception):
            raise self.secret
        return self.secret

    def queue(self, found, change="opened", group="deploy", to=None, tags=None):
        self._revisions[found.id] += 1
        common = {"finding": found, "revision": self._revisions[found.id], "queued": self.now, "group": group}
        common["affected_tags"] = ({},) * len(found.affected)
        self.store.write(
            outbox.row_of(outbox.Alert(destination=name, change=change, tags=tags or {}, **common))
            for name in to or self.destinations
        )
        return found

    def resolve(self, found, resolution="Function orders has moved.", to=None, **changes):
        resolved = replace(found, status=Status.RESOLVED, resolution=resolution, **changes)
        return self.queue(resolved, "resolved", to=to)

    def silence(self, seconds, **match):
        made = silences.Silence(
            id=f"s{seconds}",
            match=Match(**match),
            reason="migration",
            created_by="ana",
            start=self.now,
            end=self.now + seconds,
        )
        silences.add(self.store, made)
        return made

    def finish_first_sweep(self):
        self.store.write([sweeps.row_of(sweeps.SweepStatus(first_judged=self.now))])

    def run(self, store=None, **options):
        options.setdefault("deadline", self.now + 30)
        self.outcomes.append(deliver(store or self.store, self.destinations, lambda: self.now, **options))
        return self.outcomes[-1]

    def wait(self, seconds):
        """Runs the sender as the stack does: now, when it asks, and each minute."""
        until = self.now + seconds
        while (wake := min(self.run().wake_at or self.now + 60, self.now + 60)) <= until:
            self.now = wake
        self.now = until
        return self.run()

    def log(self, found, destination="sns"):
        entries = deliveries.deliveries(self.store, found.id)
        return [(entry.change, entry.result) for entry in entries if entry.destination == destination]

    @property
    def unsent(self):
        return list(outbox.all_waiting(self.store))

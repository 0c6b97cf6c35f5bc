"""When Guardian cannot see, it says so once, and says when that is over."""

import json

import pytest
from msgspec.structs import replace

from guardian.aws import BotoAws
from guardian.aws.install import BUS, DEAD_LETTER_QUEUE, PARAMETER, Pointer
from guardian.engine import schedule
from guardian.handlers import sweep, work
from guardian.model.errors import AwsError
from guardian.model.times import HOUR, MINUTE
from guardian.services import enabled
from guardian.store import sweeps, timers
from guardian.store.codec import encode
from guardian.store.sqlite import SqliteStore
from testkit.cases import case
from testkit.emulator import ACCOUNT, REGION
from testkit.slack import text_of
from testkit.stores import Crash
from tests.handlers.deployment import CONTEXT, TICK, drain, put_rule, start_trail


@pytest.fixture
def watching(deploy, moto, shimmed, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    start_trail(moto)
    pointer = Pointer(home_region=REGION, dead_letter_queue_url="", rules=("guardian-iam",))
    moto.client("ssm", "us-east-1").put_parameter(Name=PARAMETER, Type="String", Value=encode(pointer))
    put_rule(moto)
    put_rule(moto, "guardian-iam", "us-east-1")

    def watching(toml="", store=SqliteStore, only=("lambda",)):
        """SQLite and a sweep of one service are quicker. A test of a command needs the deployed table."""
        off = (each.name for each in enabled() if only and each.name not in only)
        deployment = deploy("".join(f"services.{name} = false\n" for name in off) + toml)
        if store:
            deployment.runtime.store = store()
        deployment.reader, deployment.now = BotoAws(account=ACCOUNT, region=REGION), 4e9
        deployment.runtime.place = replace(deployment.runtime.place, forwarding_regions=("us-east-1",))
        return deployment

    return watching


def is_mended(alerts, words):
    ((rule, status, title),) = alerts
    return (rule, status) == ("blind", "resolved") and title.startswith(f"{words}, after ")


def alerts_after(deployment, runs=2):
    for _ in range(runs):
        sweep.handler(TICK, CONTEXT)
        deployment.run_until(deployment.now + sweep.SCHEDULE)
    return [(each["rule"], each["status"], each["title"]) for each in deployment.published()]


def test_a_stopped_trail_is_alerted_once_for_all_regions_and_again_if_it_recurs(
    watching, moto, slack, guardian
):
    deployment, trails = watching(slack.toml, store=None), moto.client("cloudtrail")
    title = f"Guardian gets no API calls from {REGION}, us-east-1"
    assert alerts_after(deployment) == []
    trails.stop_logging(Name="all")
    assert alerts_after(deployment, 3) == [("blind", "open", title)]
    (post,) = slack.posts
    assert "aws cloudtrail start-logging" in text_of(post)
    (finding,) = json.loads(guardian("findings", "--format", "json").out)["findings"]
    assert "Trail all is stopped" in guardian("show", finding["id"]).out
    trails.start_logging(Name="all")
    assert is_mended(alerts_after(deployment), "A trail is logging again")
    trails.delete_trail(Name="all")
    assert alerts_after(deployment) == [("blind", "open", title)]
    assert [each["status"] for each in deployment.findings()] == ["resolved", "open"]


@pytest.mark.parametrize(
    ("region", "bus", "rule"), [(REGION, BUS, BUS), ("us-east-1", "default", "guardian-iam")]
)
def test_a_disabled_rule_is_alerted_and_a_sweep_starts_when_it_is_enabled(watching, moto, region, bus, rule):
    deployment, events = watching(), moto.client("events", region)
    title = f"Guardian's rules do not pass on the events of {region}"
    for spell in (1, 2):
        events.disable_rule(Name=rule, EventBusName=bus)
        assert alerts_after(deployment) == [("blind", "open", title)]
        assert sweeps.status(deployment.runtime.store).number == spell
        events.enable_rule(Name=rule, EventBusName=bus)
        assert is_mended(alerts_after(deployment, 1), "Every rule passes events on again")
        assert sweeps.status(deployment.runtime.store).number == spell + 1
    assert [each["status"] for each in deployment.findings()] == ["resolved", "resolved"]


def test_a_missing_forwarding_stack_is_alerted_once_it_has_had_time_to_deploy(watching, moto):
    deployment = watching()
    moto.client("ssm", "us-east-1").delete_parameter(Name=PARAMETER)
    assert alerts_after(deployment) == []
    deployment.now += HOUR
    assert [(status, "us-east-1" in title) for _, status, title in alerts_after(deployment)] == [
        ("open", True)
    ]


@pytest.mark.parametrize(("failures", "statuses"), [(2, []), (4, ["open", "resolved"])])
def test_a_resource_that_can_never_be_judged_is_named(watching, monkeypatch, failures, statuses):
    deployment, role = watching(), f"arn:aws:iam::{ACCOUNT}:role/odd"
    deployment.runtime.store.write([timers.row(role, deployment.now)])
    with monkeypatch.context() as patch:
        patch.setattr(schedule, "judge", lambda *_: 1 / 0)
        for _ in range(failures):
            with pytest.raises(work.Faults):
                work.handler(TICK, CONTEXT)
            sweep.handler(TICK, CONTEXT)
            deployment.now += 5 * MINUTE
    titles = {"open": f"Guardian cannot judge {role}", "resolved": "Everything is being judged again"}
    alerts = [(rule, status, title.partition(",")[0]) for rule, status, title in alerts_after(deployment, 3)]
    assert alerts == [("blind", each, titles[each]) for each in statuses]


def test_so_is_one_whose_judgement_is_killed_each_time_before_any_slow_step(watching, monkeypatch):
    def die(*_):
        raise Crash

    deployment, role = watching(), f"arn:aws:iam::{ACCOUNT}:role/huge"
    deployment.runtime.store.write([timers.row(role, deployment.now)])
    monkeypatch.setattr("guardian.engine.judge._choose", die)
    assert alerts_after(deployment, 8) == [("blind", "open", f"Guardian cannot judge {role}")]


def test_dead_letters_are_sent_again_once_the_table_takes_writes(watching, moto, installed, monkeypatch):
    def down(*_):
        raise AwsError("dynamodb:PutItem", "InternalServerError", "Try again.")

    deployment, sqs = watching(), moto.client("sqs")
    letter = json.dumps(case("role-deleted-update-fails").events[0])
    sqs.send_message(QueueUrl=installed.dead_letter_queue_url, MessageBody=letter)
    monkeypatch.setattr("guardian.ops.redrive._POLL_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(deployment.runtime.store, "write", down)
        with pytest.raises(AwsError):
            sweep.handler(TICK, CONTEXT)
    assert drain(sqs, installed.queue_url) == []
    sweep.handler(TICK, CONTEXT)
    assert (drain(sqs, installed.queue_url), drain(sqs, installed.dead_letter_queue_url)) == ([letter], [])


def test_a_sweep_that_crashes_stops_no_check(watching, moto, monkeypatch):
    deployment = watching()
    moto.client("cloudtrail").stop_logging(Name="all")
    monkeypatch.setattr(sweep, "advance", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sweep.handler(TICK, CONTEXT)
    deployment.run_until(deployment.now + MINUTE)
    assert [each["rule"] for each in deployment.published()] == ["blind"]


def test_a_trail_that_cannot_be_checked_is_a_warning_of_its_own_and_resolves_nothing(watching, moto, shimmed):
    deployment = watching()
    deployment.runtime.aws = deployment.reader
    shimmed.deny("cloudtrail:GetTrailStatus")
    title = f"Guardian may not check its trail in {REGION}, us-east-1"
    assert alerts_after(deployment) == [("blind", "open", title)]
    shimmed.allow()
    moto.client("cloudtrail").stop_logging(Name="all")
    alerts_after(deployment)
    shimmed.deny("cloudtrail:DescribeTrails")
    alerts_after(deployment)
    found = [(each["severity"], each["status"]) for each in deployment.findings()]
    assert found == [("warning", "resolved"), ("critical", "open"), ("warning", "open")]


def test_one_that_was_resolved_by_hand_stays_resolved(watching, moto, guardian):
    deployment = watching(store=None)
    moto.client("cloudtrail").stop_logging(Name="all")
    alerts_after(deployment)
    assert guardian("resolve", deployment.findings()[0]["id"], "--reason", "No trail here").status == 0
    assert [status for _, status, _ in alerts_after(deployment)] == ["resolved"]
    moto.client("cloudtrail").start_logging(Name="all")
    assert alerts_after(deployment) == []


def test_a_sweep_that_is_denied_everything_is_alerted_once_whatever_the_routes(watching, shimmed):
    deployment = watching(
        'sweep.every_hours = 1\n[[alerts.routes]]\nto = ["sns"]\nrule = ["left-behind"]', only=()
    )
    title = "Guardian's sweep could not read the account"
    shimmed.deny("*")
    assert alerts_after(deployment) == [("blind", "open", title)]
    deployment.now += HOUR
    assert alerts_after(deployment) == []
    shimmed.allow()
    shimmed.deny("eks:*")  # One denied service is for doctor to report, even in an empty account.
    deployment.now += HOUR
    assert is_mended(alerts_after(deployment), "A sweep has read the account again")


def test_the_alert_waits_for_the_first_subscriber(watching, moto):
    deployment, sns = watching(), moto.client("sns")
    (inbox,) = sns.list_subscriptions()["Subscriptions"]
    sns.unsubscribe(SubscriptionArn=inbox["SubscriptionArn"])
    moto.client("cloudtrail").stop_logging(Name="all")
    assert alerts_after(deployment) == []
    raw = {"RawMessageDelivery": "true"}
    sns.subscribe(TopicArn=inbox["TopicArn"], Protocol="sqs", Endpoint=inbox["Endpoint"], Attributes=raw)
    work.handler(TICK, CONTEXT)
    assert [(each["rule"], each["status"]) for each in deployment.published()] == [("blind", "open")]


def test_another_region_s_dead_letters_are_alerted_until_they_are_gone(watching, moto):
    deployment, sqs = watching(), moto.client("sqs", "us-east-1")
    deployment.runtime.place = replace(
        deployment.runtime.place, forwarding_regions=("us-west-2", "us-east-1")
    )
    queue = sqs.create_queue(QueueName=DEAD_LETTER_QUEUE)["QueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody="{}")
    title = "Events from us-east-1 could not be forwarded to Guardian"
    assert alerts_after(deployment) == [("blind", "open", title)]
    sqs.purge_queue(QueueUrl=queue)
    assert is_mended(alerts_after(deployment, 1), "No dead letters are left")


def test_dead_letters_that_cannot_be_counted_fail_the_run_and_resolve_nothing(watching, moto, shimmed):
    deployment, sqs = watching(), moto.client("sqs", "us-east-1")
    deployment.runtime.aws = deployment.reader
    sqs.send_message(QueueUrl=sqs.create_queue(QueueName=DEAD_LETTER_QUEUE)["QueueUrl"], MessageBody="{}")
    alerts_after(deployment, 1)
    shimmed.deny("sqs:GetQueueUrl")
    with pytest.raises(AwsError, match="GetQueueUrl"):
        sweep.handler(TICK, CONTEXT)
    assert [each["status"] for each in deployment.findings()] == ["open"]


def test_a_sweep_that_does_not_end_is_alerted(watching, monkeypatch):
    deployment = watching()
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "SWEEPING", 0)
        assert alerts_after(deployment, 1) == []
        deployment.now += 17 * HOUR
        assert alerts_after(deployment, 1) == []
        deployment.now += HOUR
        assert [status for _, status, title in alerts_after(deployment) if "not finished" in title] == [
            "open"
        ]
    assert [status for _, status, _ in alerts_after(deployment, 1)] == ["resolved"]

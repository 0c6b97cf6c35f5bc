"""The work is prompt without its schedule, cannot run away, and says when it is in trouble."""

import json

import pytest
from msgspec.structs import replace

from guardian.aws import BotoAws
from guardian.engine import schedule
from guardian.handlers import ingest, metrics, sweep, waking, work
from guardian.model.errors import AwsError
from guardian.model.times import HOUR, MINUTE, epoch
from guardian.store import sweeps, timers
from guardian.store.sqlite import SqliteStore
from testkit import emulator
from testkit.cases import case
from tests.handlers.deployment import CONTEXT, TICK, batch, put_rule, start_trail

INCIDENT = case("role-deleted-update-fails")
END = epoch(INCIDENT.events[-1]["time"])


@pytest.fixture
def deploy(deploy):
    """On SQLite, which is quicker."""
    with SqliteStore() as store:

        def with_store(toml=""):
            deployment = deploy(toml)
            deployment.runtime.store = store
            return deployment

        yield with_store


def latest(capsys, name):
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if name in line]
    (definition,) = lines[-1]["_aws"]["CloudWatchMetrics"]
    assert (definition["Namespace"], definition["Dimensions"]) == (metrics.NAMESPACE, [["service"]])
    assert lines[-1]["service"] == metrics.SERVICE
    return lines[-1][name][0]


def test_wakes_alone_bring_the_alert_as_the_settling_period_ends(deploy):
    deployment = deploy()
    deployment.has_schedule = False
    deployment.play(INCIDENT.events)
    INCIDENT.check(deployment.published())


def test_the_schedule_alone_brings_it_if_no_wake_can_be_sent(deploy, moto, installed):
    deployment = deploy()
    moto.client("sqs").delete_queue(QueueUrl=installed.wake_queue_url)
    deployment.play(INCIDENT.events, then=3 * MINUTE)
    INCIDENT.check(deployment.published())


def test_many_wakes_lead_to_one(deploy):
    deployment = deploy()
    deployment.runtime.store.write([timers.row("key", 30)])
    for _ in range(20):
        work.handler(batch("{}"), CONTEXT)
    assert deployment.wakes == ['{"hops":1}']


def test_a_chain_of_wakes_ends_before_lambda_would_end_it(deploy):
    deployment = deploy()
    deployment.has_schedule = False
    deployment.runtime.store.write([timers.row(f"key-{second}", second) for second in range(5, 500, 5)])
    work.handler(batch("not a wake"), CONTEXT)
    deployment.run_until(HOUR)
    assert len(deployment.wakes) == waking.MOST_HOPS < 15


def test_what_can_wait_for_the_schedule_wakes_nothing(deploy):
    deployment = deploy()
    deployment.runtime.store.write([timers.row("key", 61)])
    work.handler(TICK, CONTEXT)
    assert not deployment.wakes


def test_a_fault_fails_the_run_after_the_other_alerts_have_gone(deploy, log, monkeypatch):
    def judge(engine, key, *more, judge=schedule.judge):
        return 1 / 0 if key == "cursed" else judge(engine, key, *more)

    deployment = deploy()
    deployment.now = END + HOUR
    ingest.handler(batch(*INCIDENT.events), CONTEXT)
    deployment.now += MINUTE
    deployment.runtime.store.write([timers.row("cursed", 0)])
    monkeypatch.setattr(schedule, "judge", judge)
    with pytest.raises(work.Faults):
        work.handler(TICK, CONTEXT)
    INCIDENT.check(deployment.published())
    assert '"resource":"cursed","error":"ZeroDivisionError' in log.getvalue()


def test_a_backlog_leaves_time_for_alerts_and_shows_as_overdue(deploy, monkeypatch, capsys):
    def slowly(engine, key, *more, judge=schedule.judge):
        deployment.now += 10
        return judge(engine, key, *more)

    deployment = deploy()
    deployment.now = HOUR
    deployment.runtime.store.write([timers.row(f"key-{number}", 0) for number in range(50)])
    monkeypatch.setattr(schedule, "judge", slowly)
    work.handler(TICK, CONTEXT)
    assert latest(capsys, metrics.OVERDUE) == HOUR + work.JUDGING
    assert len(deployment.wakes) == 1


def test_an_alert_that_cannot_be_delivered_shows_as_overdue_until_it_is(deploy, slack, capsys):
    deployment = deploy(slack.toml)
    slack.script(*[500] * 100)
    deployment.play(INCIDENT.events, then=20 * MINUTE)
    assert latest(capsys, metrics.OVERDUE) > 15 * MINUTE
    INCIDENT.check(deployment.published())
    slack._script.clear()
    deployment.run_until(deployment.now + HOUR)
    assert slack.messages
    capsys.readouterr()
    work.handler(TICK, CONTEXT)
    assert metrics.OVERDUE not in capsys.readouterr().out  # No value is no breach, and is not billed.


def test_the_first_sweep_starts_by_itself_and_its_digest_follows(deploy, moto):
    emulator.create_function(moto, "orders")
    moto.client("iam").delete_role(RoleName="orders")
    start_trail(moto)
    put_rule(moto)
    deployment = deploy("sweep.every_hours = 2")
    deployment.reader, deployment.now = deployment.runtime.aws, 4e9
    for _ in range(7):  # Plain moto lacks some reads, and the first four runs try them.
        sweep.handler(TICK, CONTEXT)
        deployment.run_until(deployment.now + sweep.SCHEDULE)
    (digest,) = deployment.published()
    assert [(each["rule"], each["confirmed"]) for each in digest["findings"]] == [("deleted-in-use", True)]

    deployment.now += 2 * HOUR
    sweep.handler(TICK, CONTEXT)
    assert sweeps.status(deployment.runtime.store).number == 2


def test_dead_letters_that_cannot_be_counted_do_not_pass_for_none(deploy, shimmed):
    runtime = deploy().runtime
    runtime.place = replace(runtime.place, forwarding_regions=("us-east-1",))
    runtime.aws = BotoAws(account=emulator.ACCOUNT, region=emulator.REGION)
    shimmed.deny("sqs:GetQueueUrl")
    with pytest.raises(AwsError, match="GetQueueUrl"):
        sweep.run(runtime, runtime.aws)

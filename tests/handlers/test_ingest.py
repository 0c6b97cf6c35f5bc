"""Whatever is in the queue, the good events are stored, and no secret is."""

import json

import pytest

from guardian.handlers import ingest
from guardian.model.times import MINUTE
from guardian.store import timers
from testkit.cases import case
from testkit.slack import MARKER
from testkit.stores import CountingStore
from tests.handlers.deployment import CONTEXT, batch

INCIDENT = case("role-deleted-update-fails")
GOOD = INCIDENT.events[0]


def failures(event):
    reply = ingest.handler(event, CONTEXT)
    return [failure["itemIdentifier"] for failure in reply["batchItemFailures"]]


def due(deployment):
    return [timer.key for timer in timers.in_order(deployment.runtime.store)]


@pytest.mark.parametrize(
    "poison",
    [f'{{"password": "{MARKER}', "[" * 100_000, "null", GOOD | {"detail": MARKER}, {"eventName": MARKER}],
    ids=["cut short", "nested", "null", "no detail", "no source"],
)
def test_a_poison_event_fails_alone_and_is_not_logged(poison, deploy, log):
    deployment, event = deploy(), batch(poison, GOOD)
    assert failures(event) == [event["Records"][0]["messageId"]]
    assert len(due(deployment)) == 1
    assert event["Records"][0]["messageId"] in log.getvalue()
    assert MARKER not in log.getvalue()


def test_sqs_makes_a_dead_letter_of_the_poison_event_alone(deploy, moto, installed):
    deploy()
    sqs, queue = moto.client("sqs"), installed.queue_url
    dead = sqs.get_queue_attributes(QueueUrl=installed.dead_letter_queue_url, AttributeNames=["QueueArn"])
    policy = json.dumps({"deadLetterTargetArn": dead["Attributes"]["QueueArn"], "maxReceiveCount": 2})
    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"RedrivePolicy": policy, "VisibilityTimeout": "0"})
    for body in (json.dumps(GOOD), "poison", json.dumps(INCIDENT.events[1])):
        sqs.send_message(QueueUrl=queue, MessageBody=body)

    while messages := sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages"):
        failed = failures({"Records": [{"messageId": m["MessageId"], "body": m["Body"]} for m in messages]})
        for message in (each for each in messages if each["MessageId"] not in failed):
            sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])

    letters = sqs.receive_message(QueueUrl=installed.dead_letter_queue_url, MaxNumberOfMessages=10)
    assert [letter["Body"] for letter in letters["Messages"]] == ["poison"]


def test_a_fault_of_our_own_is_logged_by_its_place_and_not_its_words(deploy, log, monkeypatch):
    def faulty(_engine, calls):
        raise KeyError(MARKER)

    deploy()
    monkeypatch.setattr(ingest, "ingest", faulty)
    assert len(failures(batch(GOOD))) == 1
    assert "KeyError < " in log.getvalue()
    assert MARKER not in log.getvalue()


def test_events_stay_in_the_queue_while_the_table_is_away(deploy, moto, installed):
    deployment = deploy()
    assert not due(deployment)
    moto.client("dynamodb").delete_table(TableName=installed.table)
    assert len(failures(batch(*INCIDENT.events[:3]))) == 3


def test_another_account_s_event_is_dropped(deploy):
    deployment = deploy()
    assert not failures(batch(json.dumps(GOOD).replace("111122223333", "999999999999")))
    assert not due(deployment)
    assert not deployment.wakes


def test_a_batch_wakes_the_work_once_and_stands_even_if_it_cannot(deploy, moto, installed):
    deployment = deploy()
    assert not failures(batch(*INCIDENT.events))
    assert deployment.wakes == ["{}"]
    moto.client("sqs").delete_queue(QueueUrl=installed.wake_queue_url)
    assert not failures(batch(*INCIDENT.events))


def test_a_batch_is_stored_in_two_writes_even_if_an_event_is_in_it_twice(deploy):
    deployment = deploy()
    deployment.runtime.store = counted = CountingStore(deployment.runtime.store)
    assert not failures(batch(*INCIDENT.events[:4], GOOD))
    assert counted.requests == 2
    assert due(deployment)


def planted(value):
    """Puts the marker wherever a deploy's secrets can be: in environments, keys and error messages."""
    if not isinstance(value, dict):
        return value
    value = {key: planted(inner) for key, inner in value.items()}
    if "functionName" in value:
        value["environment"] = {"variables": {"PASSWORD": MARKER}}
    if "image" in value:
        value["environment"] = {"PASSWORD": MARKER}
    if "principalId" in value:
        value["accessKeyId"] = MARKER
    if "errorMessage" in value:
        value["errorMessage"] += f" Value: {MARKER}"
    return value


@pytest.mark.parametrize("name", ["role-deleted-update-fails", "rollback-then-clean-up"])
def test_no_secret_reaches_the_table_a_log_or_an_alert(name, deploy, slack, log, moto, installed, capsys):
    events = [planted(event) for event in case(name).events]
    assert '"PASSWORD"' in json.dumps(events)
    deployment = deploy(slack.toml)
    slack.script(500)  # Its error page repeats the webhook's URL.
    deployment.play(events, then=10 * MINUTE)

    rows = moto.client("dynamodb").scan(TableName=installed.table)["Items"]
    for place in (rows, log.getvalue() + capsys.readouterr().out, deployment.published(), slack.messages):
        assert place
        assert MARKER not in str(place)

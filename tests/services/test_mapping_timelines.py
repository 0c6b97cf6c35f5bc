"""The timelines here are synthetic, and their verdicts are model-labelled."""

import pytest

from testkit.container_log import FUNCTION, arn
from testkit.verdicts import brief, deleted

QUEUE = arn("sqs", "jobs.fifo")
URL = "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs.fifo"
TABLE = arn("dynamodb", "table/orders")
OLD, NEW = (f"{TABLE}/stream/2026-03-02T{time}.000" for time in ("09:00:00", "10:00:06"))
UUID = "a1b2c3d4-5678-90ab-cdef-11111111111"
MAPPING = arn("lambda", f"event-source-mapping:{UUID}1")
STREAMING = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}


def connect(log, source, number=1, **params):
    reply = {"UUID": f"{UUID}{number}", "EventSourceArn": source, "FunctionArn": FUNCTION}
    log.lambda_("CreateEventSourceMapping", reply, FunctionName="api", EventSourceArn=source, **params)
    return log.wait()


def table(log, operation, stream, specification=STREAMING):
    reply = stream and {"TableDescription": {"LatestStreamArn": stream}}
    schema = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}]} if operation == "CreateTable" else {}
    log.dynamodb(operation, reply, TableName="orders", StreamSpecification=specification, **schema)


def test_a_queue_is_deleted_under_its_mapping(log, replay):
    connect(log, QUEUE).sqs("DeleteQueue", QueueUrl=URL)
    [finding] = replay(log)
    assert (finding["resource"], finding["affected"], finding["status"]) == (QUEUE, [MAPPING], "open")


def test_a_queue_that_is_back_resolves_it(log, replay):
    connect(log, QUEUE).sqs("DeleteQueue", QueueUrl=URL)
    log.wait().sqs("CreateQueue", QueueName="jobs.fifo")
    assert brief(replay(log)) == [deleted(QUEUE, "resolved")]


@pytest.mark.parametrize(
    ("created", "updated", "is_live"), [(False, None, False), (True, False, False), (False, True, True)]
)
def test_only_an_enabled_mapping_is_live(log, replay, created, updated, is_live):
    connect(log, QUEUE, Enabled=created)
    if updated is not None:
        log.lambda_("UpdateEventSourceMapping", UUID=f"{UUID}1", Enabled=updated)
    log.wait().sqs("DeleteQueue", QueueUrl=URL)
    assert brief(replay(log)) == [deleted(QUEUE)] * is_live


@pytest.mark.parametrize(("state", "is_live"), [("Updating", True), ("Disabled", False)])
def test_an_update_shows_a_mapping_that_is_older_than_the_log(log, replay, state, is_live):
    reply = {"EventSourceArn": QUEUE, "State": state}
    log.lambda_("UpdateEventSourceMapping", reply, UUID=f"{UUID}1", BatchSize=5)
    log.wait().sqs("DeleteQueue", QueueUrl=URL)
    assert brief(replay(log)) == [deleted(QUEUE)] * is_live


def close_stream(log):
    table(log, "CreateTable", OLD)
    table(connect(log, OLD), "UpdateTable", OLD, {"StreamEnabled": False})


@pytest.mark.parametrize("has_reply", [True, False])
def test_a_mapping_stays_on_a_closed_stream(log, replay, has_reply):
    close_stream(log)
    table(log, "UpdateTable", NEW if has_reply else None)
    [finding] = replay(log)
    assert brief([finding]) == [("left-behind", MAPPING, "open")]
    assert (
        f"--function-name {FUNCTION} --event-source-arn {NEW if has_reply else 'STREAM_ARN'}"
        in finding["fix"]
    )


@pytest.mark.parametrize("has_reply", [True, False])
def test_a_mapping_that_is_replaced_in_time_is_nothing(log, replay, has_reply):
    close_stream(log)
    table(log, "UpdateTable", NEW if has_reply else None)
    log.wait(300).lambda_("DeleteEventSourceMapping", UUID=f"{UUID}1")
    connect(log, NEW, 2).dynamodb("UpdateTable", TableName="orders", BillingMode="PAY_PER_REQUEST")
    assert replay(log) == []


def test_disabling_a_mapping_that_was_left_behind_resolves_it(log, replay):
    close_stream(log)
    log.wait().lambda_("UpdateEventSourceMapping", UUID=f"{UUID}1", Enabled=False)
    assert brief(replay(log)) == [("left-behind", MAPPING, "resolved")]


@pytest.mark.parametrize("is_recreated", [True, False])
def test_a_stream_closes_with_its_table(log, replay, is_recreated):
    connect(log, OLD).dynamodb("DeleteTable", TableName=TABLE)
    if is_recreated:
        table(log, "CreateTable", NEW)
    others = [each for each in brief(replay(log)) if each[0] != "data-lost"]
    assert others == [("left-behind", MAPPING, "open")]

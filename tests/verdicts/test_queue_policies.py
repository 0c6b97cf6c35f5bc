"""A topic or a rule can send to a queue only while the queue's own policy lets it."""

import json

import pytest

from testkit.account_log import QUEUE, QUEUE_URL, UUID, allowing
from testkit.commands import as_call, commands_in
from testkit.container_log import arn
from testkit.policies import deny, document
from testkit.verdicts import brief

TOPIC, RULE = arn("sns", "orders"), arn("events", "rule/nightly")
POLICY = allowing("sqs:SendMessage", Principal={"Service": "sns.amazonaws.com"}, Resource=QUEUE)
TLS_ONLY = deny("sqs:*", QUEUE, Principal="*", Condition={"Bool": {"aws:SecureTransport": "false"}})


def set_policy(log, policy):
    log.sqs("SetQueueAttributes", QueueUrl=QUEUE_URL, Attributes={"Policy": policy})
    return log.wait()


@pytest.fixture
def log(log):
    log.sqs("CreateQueue", QueueName="jobs", Attributes={"Policy": POLICY})
    return log


def subscribe(log):
    log.sns("CreateTopic", Name="orders")
    log.sns(
        "Subscribe", {"SubscriptionArn": f"{TOPIC}:{UUID}"}, TopicArn=TOPIC, Protocol="sqs", Endpoint=QUEUE
    )
    return log.wait()


def target(log):
    log.events_("PutRule", Name="nightly", ScheduleExpression="rate(1 day)")
    log.events_("PutTargets", Rule="nightly", Targets=[{"Id": "main", "Arn": QUEUE}])
    return log.wait()


def test_its_senders_suffer_until_the_policy_is_back(log, both):
    set_policy(set_policy(target(subscribe(log)), ""), POLICY)
    (finding,) = both(log)
    assert brief([finding]) == [("stripped-in-use", QUEUE, "resolved")]
    assert (finding["severity"], sorted(finding["affected"])) == ("critical", [RULE, TOPIC])
    (line,) = commands_in(finding["fix"])
    assert json.loads(as_call(line)[2]["Attributes"]["Policy"]) == json.loads(POLICY)


@pytest.mark.parametrize("first", ["", document(TLS_ONLY)])
def test_the_fix_keeps_what_the_queue_denies_now(log, both, first):
    (finding,) = both(set_policy(set_policy(subscribe(log), first), document(TLS_ONLY)))
    (line,) = commands_in(finding["fix"])
    mended = json.loads(as_call(line)[2]["Attributes"]["Policy"])["Statement"]
    assert mended == [*json.loads(POLICY)["Statement"], TLS_ONLY]


@pytest.mark.parametrize("end", ["Unsubscribe", "DeleteTopic", "DisableRule"])
def test_it_may_be_emptied_once_nothing_sends(log, both, end):
    if end == "DisableRule":
        target(log).events_(end, Name="nightly")
    else:
        subscribe(log).sns(
            end, **({"TopicArn": TOPIC} if "Topic" in end else {"SubscriptionArn": f"{TOPIC}:{UUID}"})
        )
    assert "stripped-in-use" not in [each["rule"] for each in both(set_policy(log, ""))]


def test_a_mapping_needs_no_policy_on_its_queue(log, both):
    assert both(set_policy(log.running_api().make_mapping(), "")) == []


def test_a_subscribed_queue_that_is_deleted_is_a_warning(log, both):
    subscribe(log).sqs("DeleteQueue", QueueUrl=QUEUE_URL)
    assert [(each["severity"], each["affected"]) for each in both(log)] == [("warning", [TOPIC])]


@pytest.mark.parametrize(("account", "status"), [("111122223333", "resolved"), ("444455556666", "open")])
def test_a_rule_that_sends_as_a_role_of_the_queue_s_account_needs_no_policy(log, both, account, status):
    set_policy(target(log), "")
    as_role = {"Id": "main", "Arn": QUEUE, "RoleArn": f"arn:aws:iam::{account}:role/sender"}
    log.events_("PutTargets", Rule="nightly", Targets=[as_role])
    assert brief(both(log)) == [("stripped-in-use", QUEUE, status)]


def test_a_policy_for_another_sender_does_not_mend_an_emptied_one(log, replay):
    later = POLICY.replace("sns.", "events.")
    set_policy(set_policy(subscribe(log), ""), later)
    (finding,) = replay(log)
    assert ("sns.amazonaws.com" in finding["fix"], finding["status"]) == (True, "open")


def test_the_harm_ends_with_the_queue_even_if_a_later_one_has_a_policy(log, replay):
    set_policy(subscribe(log), "").sqs("DeleteQueue", QueueUrl=QUEUE_URL)
    log.wait().sqs("CreateQueue", QueueName="jobs", Attributes={"Policy": POLICY})
    [stripped] = (each for each in replay(log) if each["rule"] == "stripped-in-use")
    assert stripped["resolution"] == "DeleteQueue on queue jobs ended it."


def test_a_policy_that_is_set_and_emptied_in_one_second_is_worth_knowing(log, guardian, tmp_path):
    calls = [
        subscribe(log).sqs("SetQueueAttributes", QueueUrl=QUEUE_URL, Attributes={"Policy": POLICY}),
        log.sqs("SetQueueAttributes", QueueUrl=QUEUE_URL, Attributes={"Policy": ""}),
    ]
    calls[1]["eventTime"] = calls[0]["eventTime"]
    (tmp_path / "log").write_text("\n".join(log.end().lines()))
    (finding,) = json.loads(guardian("replay", tmp_path / "log", "--format", "json").out)["findings"]
    assert (finding["rule"], finding["severity"], finding["status"]) == ("stripped-in-use", "info", "open")

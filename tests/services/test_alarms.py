"""An alarm uses the topics that it notifies, while its actions are enabled."""

import shlex

import pytest

from testkit import triggers
from testkit.triggers import METRIC
from testkit.verdicts import harms

TOPIC = "arn:aws:sns:eu-west-1:111122223333:pages"
ALARM = "arn:aws:cloudwatch:eu-west-1:111122223333:alarm:"


def put(log, name, **settings):
    log.cloudwatch("PutMetricAlarm", AlarmName=name, **METRIC, **settings)


@pytest.mark.parametrize("actions", ["AlarmActions", "OKActions", "InsufficientDataActions"])
def test_a_deleted_topic_is_a_warning_until_it_is_back(log, replay, actions):
    put(log, "5xx > 1% (prod/api)", **{actions: [TOPIC]})
    log.wait().sns("DeleteTopic", TopicArn=TOPIC)
    [found] = replay(log.end())
    assert (found["resource"], found["severity"], found["status"]) == (TOPIC, "warning", "open")
    assert found["affected"] == [ALARM + "5xx > 1% (prod/api)"]
    assert found["title"] == "Topic pages was deleted while alarm 5xx > 1% (prod/api) still uses it"
    assert shlex.split(found["fix"].splitlines()[-1]) == [
        "aws",
        "sns",
        "create-topic",
        "--region",
        "eu-west-1",
        "--name",
        "pages",
    ]
    log.sns("CreateTopic", {"TopicArn": TOPIC}, Name="pages")
    assert [each["status"] for each in replay(log.end())] == ["resolved"]


@pytest.mark.parametrize(
    "leave",
    [
        lambda log: log.cloudwatch("DeleteAlarms", AlarmNames=["other", "errors"]),
        lambda log: log.cloudwatch("DisableAlarmActions", AlarmNames=["other", "errors"]),
        lambda log: put(log, "errors", AlarmActions=[TOPIC], ActionsEnabled=False),
        lambda log: put(log, "errors"),
    ],
)
def test_an_alarm_that_no_longer_notifies_suffers_nothing(log, replay, leave):
    put(log, "errors", AlarmActions=[TOPIC])
    leave(log.wait())
    log.sns("DeleteTopic", TopicArn=TOPIC)
    assert replay(log.end()) == []


def test_an_alarm_whose_actions_are_enabled_again_suffers(log, replay):
    put(log, "errors", AlarmActions=[TOPIC], ActionsEnabled=False)
    log.wait().cloudwatch("EnableAlarmActions", AlarmNames=["errors"])
    log.sns("DeleteTopic", TopicArn=TOPIC)
    assert [each["resource"] for each in replay(log.end())] == [TOPIC]


def test_a_scan_finds_it_without_reading_alarms_one_by_one(guardian, shimmed):
    gone, kept = triggers.topic(shimmed, "gone"), triggers.topic(shimmed, "kept")
    triggers.alarm(shimmed, "errors", gone)
    triggers.alarm(shimmed, "muted", gone, ActionsEnabled=False)
    for number in range(10):
        triggers.alarm(shimmed, f"healthy-{number}", kept)
    shimmed.client("sns").delete_topic(TopicArn=gone)
    [found] = harms(guardian("scan", "--format", "json"))
    assert (found["resource"], found["affected"], found["confirmed"]) == (gone, [ALARM + "errors"], True)
    asked = [call.params.get("AlarmNames") for call in shimmed.calls if call.operation == "DescribeAlarms"]
    assert asked == [None, ["errors"]]


def test_a_log_alarm_notifies_its_topic_too(log, replay):
    query = {
        "QueryString": "filter level = 'ERROR'",
        "ScheduledQueryRoleARN": "arn:aws:iam::111122223333:role/queries",
        "ScheduleConfiguration": {"ScheduleExpression": "rate(5 minutes)", "StartTimeOffset": 300},
        "AggregationExpression": "count(*)",
    }
    when = {"QueryResultsToEvaluate": 1, "QueryResultsToAlarm": 1, "Threshold": 1}
    when |= {"ComparisonOperator": "GreaterThanThreshold", "ScheduledQueryConfiguration": query}
    log.cloudwatch("PutLogAlarm", AlarmName="errors", AlarmActions=[TOPIC], **when)
    log.wait().sns("DeleteTopic", TopicArn=TOPIC)
    assert [each["affected"] for each in replay(log)] == [[ALARM + "errors"]]


def test_a_fifo_topic_is_made_again_as_one(log, replay):
    put(log, "errors", AlarmActions=[f"{TOPIC}.fifo"])
    log.wait().sns("DeleteTopic", TopicArn=f"{TOPIC}.fifo")
    assert replay(log)[0]["fix"].endswith("--name pages.fifo --attributes FifoTopic=true")

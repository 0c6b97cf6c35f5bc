"""Rules, schedules, mappings and failure destinations suffer the loss of their own target, and only that."""

from datetime import UTC, datetime

import pytest

from testkit.commands import as_call, commands_in
from testkit.container_log import FUNCTION, arn
from testkit.verdicts import brief, deleted, watched

RULE, SCHEDULE = arn("events", "rule/nightly"), arn("scheduler", "schedule/default/nightly")
ROLE, QUEUE, TOPIC = arn("iam", "role/invoker"), arn("sqs", "jobs"), arn("sns", "jobs")
REVISION = arn("ecs", "task-definition/web:1")
UUID = "14e0db71-5d35-4eb5-b481-8945cf9d10c2"
DELETES = {
    FUNCTION: lambda log: log.lambda_("DeleteFunction", FunctionName="api"),
    f"{FUNCTION}:live": lambda log: log.lambda_("DeleteAlias", FunctionName="api", Name="live"),
    f"{FUNCTION}:3": lambda log: log.lambda_("DeleteFunction", FunctionName="api", Qualifier="3"),
    QUEUE: lambda log: log.sqs(
        "DeleteQueue", QueueUrl="https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
    ),
    TOPIC: lambda log: log.sns("DeleteTopic", TopicArn=TOPIC),
    ROLE: lambda log: log.iam("DeleteRole", RoleName="invoker"),
    REVISION: lambda log: log.ecs("DeregisterTaskDefinition", taskDefinition="web:1"),
}


def target(lost):
    if lost == REVISION:
        return {
            "Arn": arn("ecs", "cluster/main"),
            "RoleArn": ROLE,
            "EcsParameters": {"TaskDefinitionArn": lost},
        }
    return {"Arn": arn("states", "stateMachine:jobs") if lost == ROLE else lost, "RoleArn": ROLE}


def events(log, operation, reply=None, **params):
    return log.call("events", operation, params, reply)


def rule(log, lost, reply=None, **bus):
    events(log, "PutRule", Name="nightly", ScheduleExpression="rate(1 day)", **bus)
    events(log, "PutTargets", reply, Rule="nightly", Targets=[{"Id": "main", **target(lost)}], **bus)
    return RULE


def schedule(log, lost, operation="CreateSchedule", **more):
    when = {"ScheduleExpression": "rate(1 day)", "FlexibleTimeWindow": {"Mode": "OFF"}}
    log.scheduler(operation, Name="nightly", Target=target(lost), **when | more)
    return SCHEDULE


def mapping(log, lost):
    log.lambda_(
        "CreateEventSourceMapping",
        {"UUID": UUID},
        FunctionName=lost,
        EventSourceArn=arn("kinesis", "stream/s"),
    )
    return arn("lambda", f"event-source-mapping:{UUID}")


def dead_letters(log, lost):
    log.lambda_("UpdateFunctionConfiguration", FunctionName="worker", DeadLetterConfig={"TargetArn": lost})
    return arn("lambda", "function:worker")


def destination(log, lost):
    config = {"OnFailure": {"Destination": lost}}
    log.lambda_("PutFunctionEventInvokeConfig", FunctionName="worker", DestinationConfig=config)
    return arn("lambda", "function:worker")


@pytest.mark.parametrize(
    ("use", "lost"),
    [
        *((use, lost) for use in (rule, schedule) for lost in DELETES),
        *((mapping, lost) for lost in DELETES if lost.startswith(FUNCTION)),
        *((dead_letters, lost) for lost in (QUEUE, TOPIC)),
        *((destination, lost) for lost in (QUEUE, TOPIC, FUNCTION)),
    ],
)
def test_a_lost_target_is_a_warning_with_a_command_that_mends_it(log, replay, use, lost):
    log.iam("CreateRole", RoleName="invoker", AssumeRolePolicyDocument='{"Statement":[]}')
    user = use(log, lost)
    DELETES[lost](log.wait())
    [found] = replay(log)
    assert (found["resource"], found["affected"], found["severity"]) == (lost, [user], "warning")
    assert commands_in(found["fix"])


@pytest.mark.parametrize(
    ("use", "leave"),
    [
        (rule, lambda log: events(log, "DisableRule", Name="nightly")),
        (rule, lambda log: events(log, "PutRule", Name="nightly", State="DISABLED")),
        (rule, lambda log: events(log, "RemoveTargets", Rule="nightly", Ids=["other", "main"])),
        (rule, lambda log: rule(log, TOPIC)),
        (schedule, lambda log: schedule(log, QUEUE, "UpdateSchedule", State="DISABLED")),
        (schedule, lambda log: log.scheduler("DeleteSchedule", Name="nightly", GroupName="default")),
        (dead_letters, lambda log: dead_letters(log, "")),
        (destination, lambda log: log.lambda_("DeleteFunctionEventInvokeConfig", FunctionName="worker")),
    ],
)
def test_a_target_that_was_let_go_can_be_deleted(log, replay, use, leave):
    use(log, QUEUE)
    leave(log.wait())
    DELETES[QUEUE](log)
    assert replay(log) == []


def test_a_target_that_aws_did_not_take_is_not_used(log, replay):
    rule(log, QUEUE, {"FailedEntryCount": 1, "FailedEntries": [{"TargetId": "main", "ErrorCode": "Limit"}]})
    DELETES[QUEUE](log.wait())
    assert replay(log) == []


@pytest.mark.parametrize("bus", ["orders", arn("events", "event-bus/orders")])
def test_a_rule_on_another_bus_is_another_rule(log, replay, bus):
    rule(log, FUNCTION, EventBusName=bus)
    events(log, "DisableRule", Name="nightly")
    DELETES[FUNCTION](log.wait())
    [found] = replay(log)
    assert found["affected"] == [arn("events", "rule/orders/nightly")]
    removal = {"Rule": "nightly", "EventBusName": "orders", "Ids": ["main"]}
    assert list(map(as_call, commands_in(found["fix"]))) == [("events", "RemoveTargets", removal)]


def test_a_rule_does_not_suffer_what_its_function_does(log, replay):
    rule(log.running_function(), FUNCTION)
    log.wait().iam("DeleteRole", RoleName="api")
    [found] = replay(log)
    assert (found["affected"], found["severity"]) == ([FUNCTION], "critical")


def test_a_function_that_goes_with_its_alias_is_one_finding(log, replay):
    rule(log.running_function(), f"{FUNCTION}:live")
    DELETES[f"{FUNCTION}:live"](log.wait())
    DELETES[FUNCTION](log)
    assert brief(replay(log)) == [deleted(FUNCTION)]
    log.running_function()
    assert brief(replay(log)) == [deleted(FUNCTION, "resolved"), deleted(f"{FUNCTION}:live")]


def test_a_service_runs_on_from_a_deregistered_revision(log, replay):
    DELETES[REVISION](log.running_service())
    assert replay(log) == []


def test_a_read_confirms_a_lost_dead_letter_queue(log):
    log.function("CreateFunction", Role=ROLE, Code={}, DeadLetterConfig={"TargetArn": QUEUE})
    DELETES[QUEUE](log.wait())
    assert [(each["resource"], each["confirmed"]) for each in watched(log)] == [(QUEUE, True)]


@pytest.mark.parametrize(
    ("when", "status"),
    [
        ({"ScheduleExpression": "at(2026-03-02T09:30:00)"}, None),
        ({"ScheduleExpression": "at(2027-03-02T09:30:00)"}, "open"),
        ({"ScheduleExpression": "at(2026-03-02T11:00:00)"}, "resolved"),
        (
            {"ScheduleExpression": "at(2026-03-02T09:30:00)", "ScheduleExpressionTimezone": "US/Hawaii"},
            "open",
        ),
        ({"EndDate": datetime(2026, 3, 2, 9, 30, tzinfo=UTC)}, None),
        ({"EndDate": datetime(2027, 3, 2, 9, 30, tzinfo=UTC)}, "open"),
    ],
)
def test_a_schedule_needs_its_target_only_until_its_last_run(log, replay, when, status):
    schedule(log, QUEUE, **when)
    DELETES[QUEUE](log.wait())
    assert brief(replay(log)) == brief(watched(log)) == ([deleted(QUEUE, status)] if status else [])


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_schedule_whose_end_date_is_taken_off_needs_its_target_again(log, is_lost):
    schedule(log, QUEUE, EndDate=datetime(2026, 3, 2, 11, tzinfo=UTC))
    schedule(log.wait(600), QUEUE, "UpdateSchedule")
    DELETES[QUEUE](log.wait())
    found = watched(log, lost=lambda event: is_lost and event["detail"]["eventName"] == "UpdateSchedule")
    assert brief(found) == [deleted(QUEUE)]


@pytest.mark.parametrize(("group", "status"), [("jobs", "resolved"), ("other", "open")])
def test_a_schedule_goes_with_its_group(log, replay, group, status):
    schedule(log, QUEUE, GroupName="jobs")
    DELETES[QUEUE](log.wait())
    log.wait().scheduler("DeleteScheduleGroup", Name=group)
    assert brief(replay(log)) == brief(watched(log)) == [deleted(QUEUE, status)]


def test_a_stack_keeps_the_role_that_its_rollback_was_continued_with(log, replay):
    log.cloudformation("CreateStack", StackName="app", RoleARN=ROLE)
    log.wait().cloudformation("ContinueUpdateRollback", StackName="app", RoleARN=arn("iam", "role/new"))
    DELETES[ROLE](log.wait())
    assert replay(log) == []


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_rule_uses_its_own_role_until_it_is_put_without_one(log, replay, is_kept):
    events(log, "PutRule", Name="nightly", ScheduleExpression="rate(1 day)", RoleArn=ROLE)
    if not is_kept:
        events(log, "PutRule", Name="nightly", ScheduleExpression="rate(1 day)")
    DELETES[ROLE](log.wait())
    assert [(each["affected"], each["severity"]) for each in replay(log)] == [([RULE], "warning")] * is_kept

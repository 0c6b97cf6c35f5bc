"""Policies that stop allowing a call which something live makes, and the narrowings that are healthy."""

import pytest

from guardian.model.times import DAY, HOUR
from testkit.account_log import MAPPING, QUEUE, QUEUE_URL, UUID, role
from testkit.container_log import FUNCTION, arn
from testkit.policies import allow, deny, document
from testkit.verdicts import brief

READ = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
READS, MAILS = allow(READ, QUEUE, Sid="Jobs"), allow("ses:SendEmail")
POLICY, RULE, TOPIC = arn("iam", "policy/team/work"), arn("events", "rule/nightly"), arn("sns", "orders")
SECRET = arn("secretsmanager", "secret:db-AbCdEf")
OPEN, RESOLVED = ([("stripped-in-use", role("api"), status)] for status in ("open", "resolved"))


def put(log, *statements, name="work", on="api"):
    log.iam("PutRolePolicy", RoleName=on, PolicyName=name, PolicyDocument=document(*statements))
    return log


def queue_policy(log, *statements):
    log.sqs("SetQueueAttributes", QueueUrl=QUEUE_URL, Attributes={"Policy": document(*statements)})
    return log.wait()


@pytest.fixture
def consumer(log):
    return put(log.running_api(), READS, MAILS).make_mapping()


def test_the_finding_names_the_action_the_resource_and_the_statement(consumer, both):
    (found,) = both(put(consumer, allow(READ[1:], QUEUE)).wait(3 * DAY))
    assert (found["severity"], set(found["affected"])) == ("critical", {MAPPING, FUNCTION})
    assert "lost sqs:ReceiveMessage on queue jobs" in found["title"]
    assert (
        f"sqs:ReceiveMessage on {QUEUE}, and will be denied: statement Jobs of policy work" in found["impact"]
    )


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([READS], []),
        ([allow("sqs:*", arn("sqs", "job*"))], []),
        ([READS | {"Condition": {"Bool": {"aws:SecureTransport": "true"}}}], []),
        ([allow(READ, QUEUE + "-v2")], OPEN),
        ([READS, deny("sqs:Delete*")], OPEN),
    ],
)
def test_only_yes_to_no_on_a_needed_action_is_harm(consumer, both, statements, expected):
    assert brief(both(put(consumer, *statements))) == expected


@pytest.mark.parametrize(
    "mend",
    [
        lambda log: put(log, READS, name="queue"),
        lambda log: log.lambda_("DeleteEventSourceMapping", {"UUID": UUID}, UUID=UUID),
        lambda log: queue_policy(log, allow("sqs:*", QUEUE, Principal={"AWS": role("api")})),
    ],
    ids=["granted again", "no longer needed", "granted by the queue"],
)
@pytest.mark.parametrize(("after", "expected"), [(5, []), (5 * HOUR, RESOLVED)])
def test_it_goes_by_the_end_state(consumer, both, mend, after, expected):
    mend(put(consumer, MAILS).wait(after))
    assert brief(both(consumer)) == expected


def test_another_policy_does_not_mend_a_role_that_still_cannot_read(consumer, both):
    consumer.strip("api")
    consumer.iam("DeleteRolePolicy", RoleName="api", PolicyName="work")
    (found,) = both(put(consumer.wait(10), MAILS))
    assert found["status"] == "open" and "sqs:ReceiveMessage" in found["title"]


def managed(log):
    made = {"Policy": {"Arn": POLICY, "DefaultVersionId": "v1"}}
    log.running_api().iam(
        "CreatePolicy", made, PolicyName="work", Path="/team/", PolicyDocument=document(READS)
    )
    log.iam("AttachRolePolicy", RoleName="api", PolicyArn=POLICY)
    return log.make_mapping()


def version(log, statement, is_default):
    reply = {"PolicyVersion": {"VersionId": "v2", "IsDefaultVersion": is_default}}
    log.iam(
        "CreatePolicyVersion",
        reply,
        PolicyArn=POLICY,
        PolicyDocument=document(statement),
        SetAsDefault=is_default,
    )
    return log.wait(3 * DAY)


@pytest.mark.parametrize(("is_default", "expected"), [(True, OPEN), (False, [])])
def test_a_managed_policy_counts_by_its_default_version(log, both, is_default, expected):
    assert brief(both(version(managed(log), MAILS, is_default))) == expected


@pytest.mark.parametrize(("is_default", "chosen", "expected"), [(True, "v1", RESOLVED), (False, "v2", OPEN)])
def test_the_default_version_can_be_chosen_later(log, both, is_default, chosen, expected):
    version(managed(log), MAILS, is_default).iam(
        "SetDefaultPolicyVersion", PolicyArn=POLICY, VersionId=chosen
    )
    assert brief(both(log)) == expected


def test_a_policy_that_was_never_seen_may_allow_it(consumer, replay):
    consumer.iam("AttachRolePolicy", RoleName="api", PolicyArn=POLICY)
    assert replay(put(consumer, MAILS)) == []


@pytest.mark.parametrize(("name", "is_harm"), [("execution", True), ("task", False)])
@pytest.mark.parametrize("kept", ["ecr:*", "secretsmanager:*"])
def test_a_task_starts_with_its_execution_role(log, both, name, is_harm, kept):
    for each in ("execution", "task"):
        log.make_role(each)
        put(log, allow(["ecr:*", "secretsmanager:*"]), on=each)
    log.call("secretsmanager", "CreateSecret", {"Name": "db"}, {"ARN": SECRET})
    log.push(1, "r1")
    log.running_service(secrets=[{"name": "DB", "valueFrom": SECRET}])
    found = both(put(log, allow(kept), on=name))
    assert [(each["resource"], each["severity"]) for each in found] == [(role(name), "critical")] * is_harm


def rule_on(log, target, **more):
    log.events_("PutRule", Name="nightly", ScheduleExpression="rate(1 day)")
    log.events_("PutTargets", Rule="nightly", Targets=[{"Id": "1", "Arn": target, **more}])
    return log.wait()


def test_a_rule_needs_its_role_to_start_its_target(log, both):
    log.make_role("starter")
    rule_on(
        put(log, allow("events:PutEvents"), on="starter"),
        arn("events", "event-bus/hub"),
        RoleArn=role("starter"),
    )
    assert [each["severity"] for each in both(put(log, MAILS, on="starter"))] == ["warning"]


def permit(log, name, source):
    asked = {"Action": "lambda:InvokeFunction", "Principal": "events.amazonaws.com", "SourceArn": source}
    log.lambda_("AddPermission", FunctionName="api", StatementId=name, **asked)


@pytest.mark.parametrize(("left", "is_harm"), [(RULE + "-v2", True), (arn("events", "rule/*"), False)])
def test_a_function_loses_the_permission_of_a_rule(log, both, left, is_harm):
    permit(log.running_api(), "nightly", RULE)
    permit(log, "other", left)
    rule_on(log, FUNCTION).lambda_("RemovePermission", FunctionName="api", StatementId="nightly")
    found = both(log.wait(3 * DAY))
    assert [(each["resource"], each["severity"]) for each in found] == [(FUNCTION, "critical")] * is_harm
    assert all("add-permission" in each["fix"] and RULE in each["fix"] for each in found)


def test_a_queues_policy_is_rewritten_for_another_sender(log, both):
    events, sns = (
        allow("sqs:SendMessage", QUEUE, Principal={"Service": f"{it}.amazonaws.com"})
        for it in ("events", "sns")
    )
    log.sqs("CreateQueue", QueueName="jobs")
    (found,) = both(queue_policy(rule_on(queue_policy(log, events), QUEUE), sns))
    assert (found["resource"], found["severity"], found["affected"]) == (QUEUE, "critical", [RULE])
    assert "events.amazonaws.com" in found["fix"] and "sns.amazonaws.com" in found["fix"]


def test_a_topic_goes_back_to_its_default_policy(log, both):
    def save(statement):
        asked = {"TopicArn": TOPIC, "AttributeName": "Policy", "AttributeValue": document(statement)}
        log.call("sns", "SetTopicAttributes", asked, None)

    log.call("sns", "CreateTopic", {"Name": "orders"}, {"TopicArn": TOPIC})
    save(allow("sns:Publish", TOPIC, Principal={"Service": "events.amazonaws.com"}))
    rule_on(log, TOPIC)
    owner = {"StringEquals": {"AWS:SourceOwner": "111122223333"}}
    save(allow("SNS:Publish", TOPIC, Principal={"AWS": "*"}, Condition=owner))
    assert brief(both(log)) == [("stripped-in-use", TOPIC, "open")]

"""Ways in which teams tidy policies, and after which every needed call is still allowed, or may be."""

import pytest

from guardian.model.times import HOUR
from guardian.services.paths import HIDDEN
from testkit.account_log import QUEUE, role
from testkit.container_log import arn
from testkit.policies import allow, deny, document
from testkit.verdicts import brief, watched

READ = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
READS, MAILS = allow(READ, QUEUE), allow("ses:SendEmail")
SECRET = arn("secretsmanager", "secret:db-AbCdEf")


def put(log, name, *statements, on="api"):
    log.iam("PutRolePolicy", RoleName=on, PolicyName=name, PolicyDocument=document(*statements))
    return log


@pytest.fixture
def consumer(log):
    return put(log.running_api(), "work", allow("sqs:*"), MAILS).make_mapping()


@pytest.mark.parametrize(
    "statements",
    [
        [READS],
        [allow(each, QUEUE) for each in READ],
        [allow([each.upper() for each in READ], [QUEUE + "-dlq", QUEUE])],
        [allow(["sqs:Receive*", "sqs:Delete?essage", "sqs:Get*"], "arn:aws:sqs:*:*:jobs")],
        [allow(READ, "arn:*:sqs:*")],
        [{"Effect": "Allow", "NotAction": "sqs:PurgeQueue", "NotResource": QUEUE + "-dlq"}],
        [allow(READ, arn("sqs", "${aws:PrincipalTag/queue}"))],
        [allow(READ, Condition={"StringEquals": {"aws:ResourceTag/team": "orders"}})],
        [READS, deny("sqs:*", Condition={"Bool": {"aws:SecureTransport": "false"}})],
        [READS, deny(["sqs:PurgeQueue", "sqs:DeleteQueue"])],
        [READS, {"Effect": "Deny", "Action": "sqs:*", "NotResource": QUEUE}],
    ],
)
def test_a_wildcard_is_narrowed(consumer, both, statements):
    assert both(put(consumer, "work", *statements).wait(HOUR)) == []


def test_a_policy_is_split_in_two_and_the_old_one_goes_first(consumer, both):
    consumer.iam("DeleteRolePolicy", RoleName="api", PolicyName="work")
    put(consumer.wait(5), "reads", allow(READ[:1], QUEUE))
    assert both(put(consumer.wait(5), "rest", allow(READ[1:], QUEUE))) == []


def test_an_inline_policy_becomes_a_managed_one(consumer, both):
    policy = arn("iam", "policy/work")
    put(consumer, "work", MAILS).wait(5)
    made = {"Policy": {"Arn": policy, "DefaultVersionId": "v1"}}
    consumer.iam("CreatePolicy", made, PolicyName="work", PolicyDocument=document(READS))
    consumer.iam("AttachRolePolicy", RoleName="api", PolicyArn=policy)
    assert both(consumer.wait(HOUR)) == []


def test_a_text_that_cloudtrail_hides_may_allow_it(consumer, replay):
    consumer.iam("PutRolePolicy", RoleName="api", PolicyName="work", PolicyDocument=HIDDEN)
    assert replay(consumer.wait(HOUR)) == []


@pytest.mark.parametrize(("admitted", "is_harm"), [("execution", False), ("task", True)])
def test_a_secrets_own_policy_has_long_granted_the_same(log, admitted, is_harm):
    for each in ("execution", "task"):
        log.make_role(each)
        put(log, "work", allow(["ecr:*", "secretsmanager:*"]), on=each)
    log.call("secretsmanager", "CreateSecret", {"Name": "db"}, {"ARN": SECRET})
    own = document(allow("secretsmanager:GetSecretValue", Principal={"AWS": role(admitted)}))
    log.call("secretsmanager", "PutResourcePolicy", {"SecretId": SECRET, "ResourcePolicy": own}, None)
    log.push(1, "r1")
    log.running_service(secrets=[{"name": "DB", "valueFrom": SECRET}])
    found = watched(put(log, "work", allow("ecr:*"), on="execution").end())
    assert brief(found) == [("stripped-in-use", role("execution"), "open")] * is_harm

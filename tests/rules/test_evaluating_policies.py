"""The cases follow the examples in IAM's reference for each element of a policy."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guardian.model.permissions import Answer, Caller, allows, allows_any
from guardian.model.placeholders import placeholder
from guardian.model.policies import takes_away
from testkit.policies import ACTIONS, RESOURCES, allow, deny, document, policies

NO, UNKNOWN, YES = Answer
QUEUE = "arn:aws:sqs:us-east-2:111122223333:queue1"
BUCKET = "arn:aws:s3:::bucket"
TOPIC = "arn:aws:sns:us-east-2:111122223333:orders"
API = "arn:aws:execute-api:us-east-2:111122223333:a1b2c3"
MFA = {"Bool": {"aws:MultiFactorAuthPresent": "true"}}
SEND = "sqs:SendMessage"


@pytest.mark.parametrize(
    ("statements", "action", "resource", "answer"),
    [
        ([], SEND, QUEUE, NO),
        ([allow("SQS:sendmessage", QUEUE)], SEND, QUEUE, YES),
        ([allow(SEND, QUEUE.upper())], SEND, QUEUE, NO),
        ([allow("iam:*AccessKey*")], "iam:ListAccessKeys", "*", YES),
        ([allow("iam:*AccessKey*")], "iam:ListUsers", "*", NO),
        ([allow(SEND, QUEUE[:-1] + "?")], SEND, QUEUE, YES),
        ([allow(SEND, QUEUE[:-1] + "[12]")], SEND, QUEUE, NO),
        ([allow("s3:*", f"{BUCKET}/*/test/*")], "s3:GetObject", f"{BUCKET}/1/2/test/3/object.jpg", YES),
        ([allow("s3:*", f"{BUCKET}/*/test/*")], "s3:GetObject", f"{BUCKET}/1-test/object.jpg", NO),
        ([allow("*"), deny("sqs:*")], SEND, QUEUE, NO),
        ([{"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}], SEND, QUEUE, YES),
        (
            [{"Effect": "Allow", "NotAction": "s3:DeleteBucket", "Resource": "arn:aws:s3:::*"}],
            SEND,
            QUEUE,
            NO,
        ),
        ([allow("*"), {"Effect": "Deny", "Action": "*", "NotResource": [QUEUE]}], SEND, QUEUE, YES),
        ([allow("*"), {"Effect": "Deny", "Action": "*", "NotResource": [BUCKET]}], SEND, QUEUE, NO),
        ([allow(SEND, Condition=MFA)], SEND, QUEUE, UNKNOWN),
        ([allow("s3:*", Condition=MFA)], SEND, QUEUE, NO),
        ([allow(SEND), deny("*", Condition=MFA)], SEND, QUEUE, UNKNOWN),
        ([allow("s3:*", BUCKET + "/${aws:username}/*")], "s3:GetObject", f"{BUCKET}/ana/a", UNKNOWN),
        ([allow("s3:*", BUCKET + "/${aws:username}/*")], "s3:GetObject", f"{BUCKET}-2/ana/a", NO),
        ([allow(SEND, placeholder("a parameter"))], SEND, QUEUE, UNKNOWN),
        ([placeholder("an Fn::If")], SEND, QUEUE, UNKNOWN),
    ],
)
def test_an_identitys_policy(statements, action, resource, answer):
    assert allows([document(*statements)], action, resource) is answer


@pytest.mark.parametrize(
    ("statement", "answer"),
    [
        (allow("s3:GetObject", f"{BUCKET}/reports/*"), YES),
        (allow("s3:GetObject", "arn:aws:s3:::buck*/reports/*"), YES),
        (allow("*"), YES),
        (allow("s3:*", f"{BUCKET}-logs/*"), NO),
        (allow("logs:*"), NO),
        (allow("s3:GetObject", BUCKET + "/${aws:username}/*"), UNKNOWN),
    ],
)
def test_any_action_on_a_bucket_or_its_objects(statement, answer):
    assert allows_any([document(statement)], BUCKET) is answer


SNS = {"Service": "sns.amazonaws.com"}


@pytest.mark.parametrize(
    ("principal", "condition", "source", "answer"),
    [
        (SNS, {"ArnEquals": {"aws:SourceArn": TOPIC}}, TOPIC, YES),
        ("*", {"ArnLike": {"AWS:SourceArn": "arn:aws:sns:*"}}, TOPIC, YES),
        (SNS, {"ArnEquals": {"aws:SourceArn": TOPIC + "-v2"}}, TOPIC, NO),
        (SNS, {"StringEquals": {"aws:SourceAccount": "444455556666"}}, TOPIC, NO),
        (SNS, {"StringEquals": {"aws:SourceOrgID": "o-1"}}, TOPIC, UNKNOWN),
        ({"Service": "s3.amazonaws.com"}, {}, TOPIC, NO),
        (SNS, {"ArnLike": {"aws:SourceArn": f"{API}/*/GET/pets"}}, f"{API}/", YES),
        (SNS, {"ArnLike": {"aws:SourceArn": f"{API}9/*"}}, f"{API}/", NO),
    ],
)
def test_a_resources_own_policy(principal, condition, source, answer):
    only_tls = deny("sqs:*", Principal="*", Condition={"Bool": {"aws:SecureTransport": False}})
    policy = document(allow(SEND, Principal=principal, Condition=condition), only_tls)
    assert allows([policy], SEND, QUEUE, Caller("sns.amazonaws.com", source, "111122223333")) is answer


calls = st.tuples(st.sampled_from(ACTIONS), st.sampled_from(RESOURCES))
few = settings(max_examples=60, deadline=None)


@few
@given(policies(), calls)
def test_neither_order_nor_the_split_into_policies_matters(documents, call):
    every = [each for it in documents for each in json.loads(it)["Statement"]]
    assert allows(documents, *call) is allows([document(*reversed(every))], *call)


@few
@given(policies(), policies(), calls)
def test_a_definite_answer_holds_whatever_an_unknown_policy_says(known, hidden, call):
    assert allows([*known, None], *call) in (UNKNOWN, allows([*known, *hidden], *call))


@few
@given(policies(), policies(), calls)
def test_no_call_is_lost_unless_something_was_taken_away(old, new, call):
    assert takes_away(old, new) or allows(new, *call) >= allows(old, *call)

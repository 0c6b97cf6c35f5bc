import json

import pytest

from guardian import services
from guardian.check import cloudformation, run
from guardian.check.cloudformation import others
from testkit.stacks import function, template

ROLE = "arn:aws:iam::111122223333:role/elsewhere"
STREAM = "arn:aws:kinesis:eu-west-1:111122223333:stream/clicks"
HANDLE = {"Type": "AWS::CloudFormation::WaitConditionHandle"}
CLICKS = {"Type": "AWS::Kinesis::Stream", "Properties": {"Name": "clicks"}}


def told(value):
    return function(ROLE, Environment={"Variables": {"IT": value}})


@pytest.fixture
def check(stacks, tmp_path):
    def checked(deployed, proposed):
        enabled, path = services.enabled(), tmp_path / "template.json"
        stacks.deploy("app", deployed)
        path.write_text(json.dumps(proposed))
        return run.check(cloudformation.load(path, "app", {}, lambda *_: stacks, enabled.types), enabled)

    return checked


def mentioned(result):
    return [(each.resource, *each.affected) for each in result.findings if each.rule == "deleted-in-use"]


@pytest.mark.parametrize(
    ("value", "is_found"),
    [(STREAM, True), ("clicks", True), ({"Fn::GetAtt": "Clicks.Arn"}, False), ({"Ref": "Clicks"}, False)],
)
def test_a_renamed_stream_leaves_a_fixed_value_behind(check, value, is_found):
    renamed = CLICKS | {"Properties": {"Name": "views"}}
    result = check(template(Clicks=CLICKS, Fn=told(value)), template(Clicks=renamed, Fn=told(value)))
    assert mentioned(result) == [(STREAM, "arn:aws:lambda:eu-west-1:111122223333:function:fn")] * is_found


def test_what_is_retained_is_not_lost(check):
    deployed = template(Clicks=CLICKS | {"DeletionPolicy": "Retain"}, Fn=told(STREAM))
    assert mentioned(check(deployed, template(Fn=told(STREAM)))) == []


def test_another_stack_is_given_it_as_a_parameter(check, stacks):
    pipe = {"Type": "AWS::Pipes::Pipe", "Properties": {"Source": {"Ref": "From"}}}
    given = [{"ParameterKey": "From", "ParameterValue": STREAM}]
    stacks.deploy(
        "reports", template({"Parameters": {"From": {"Type": "String"}}}, Pipe=pipe), parameters=given
    )
    [finding] = check(template(Clicks=CLICKS, H=HANDLE), template(H=HANDLE)).harms
    assert finding.title == "Clicks would be deleted, and reports/Pipe would still name it"


def test_the_stacks_that_the_bound_leaves_out_are_named(check, stacks, monkeypatch):
    monkeypatch.setattr(others, "MOST_STACKS", 1)
    for name in ("older", "newer"):
        stacks.deploy(name, template(**{name: told(STREAM)}))
    result = check(template(Clicks=CLICKS, H=HANDLE), template(H=HANDLE))
    assert mentioned(result) == [(STREAM, "arn:aws:lambda:eu-west-1:111122223333:function:newer")]
    assert [each.address for each in result.not_checked if each.why == "closed"] == ["older"]


@pytest.mark.parametrize(
    ("removed", "is_read"), [(CLICKS, True), ({"Type": "AWS::ApiGateway::Deployment"}, False)]
)
def test_a_stack_that_cannot_be_read_matters_only_if_it_could_name_what_goes(check, stacks, removed, is_read):
    stacks.deploy("theirs", template(H=HANDLE))
    answer = stacks.call

    def call(*which, **params):
        stacks.denied = {"GetTemplate"} if params.get("StackName") == "theirs" else set()
        return answer(*which, **params)

    stacks.call = call
    assert check(template(Clicks=removed, H=HANDLE), template(H=HANDLE)).has_failed_read is is_read


def test_an_attachment_that_goes_does_not_take_its_secret_s_arn_along(stacks, tmp_path):
    secret = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:db-a1B2c3"
    link = {"Type": "AWS::SecretsManager::SecretTargetAttachment", "Properties": {"SecretId": secret}}
    enabled, path = services.enabled(), tmp_path / "template.json"
    stacks.deploy("app", template(Link=link, Fn=told(secret)), {"Link": secret})
    path.write_text(json.dumps(template(Fn=told(secret))))
    change = cloudformation.load(path, "app", {}, lambda *_: stacks, enabled.types)
    assert mentioned(run.check(change, enabled)) == []


def test_another_role_s_inline_policy_of_the_same_name_is_no_mention(check):
    inline = {"PolicyName": "root", "PolicyDocument": {"Statement": []}}
    policy = {"Type": "AWS::IAM::Policy", "Properties": inline | {"Roles": ["api"]}}
    other = {"Type": "AWS::IAM::Role", "Properties": {"Policies": [inline]}}
    assert mentioned(check(template(Policy=policy, Other=other), template(Other=other))) == []

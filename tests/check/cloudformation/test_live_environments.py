"""A live function still has its old variables during a check. Its template has the say on the new ones."""

import json

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.check import cloudformation, run
from testkit import environments
from testkit.plans import arn
from testkit.stacks import function, template

STREAM = arn("kinesis", "stream/clicks")


def stream(name):
    return {"Type": "AWS::Kinesis::Stream", "Properties": {"Name": name}}


@pytest.mark.parametrize(
    ("stack", "value", "is_found"),
    [
        ("app", {"Fn::GetAtt": "Clicks.Arn"}, False),
        ("app", {"Ref": "Clicks"}, False),
        ("app", STREAM, True),
        ("other", STREAM, True),
        (None, STREAM, True),
    ],
)
def test_a_renamed_stream_is_one_finding_unless_the_function_follows(
    shimmed, stacks, tmp_path, stack, value, is_found
):
    user = environments.function(shimmed, "fn", IT=STREAM)
    told = {"Fn": function(arn("iam", "role/fn"), Environment={"Variables": {"IT": value}})}
    own = told if stack == "app" else {}
    stacks.deploy("app", template(Clicks=stream("clicks"), **own))
    if stack == "other":
        stacks.deploy(stack, template(**told))
    enabled, path = services.enabled(), tmp_path / "template.json"
    path.write_text(json.dumps(template(Clicks=stream("views"), **own)))
    change = cloudformation.load(path, "app", {}, lambda *_: stacks, enabled.types)
    result = run.check(change, enabled, reader=lambda *_: BotoAws(), is_everywhere=False)
    found = [(each.resource, *each.affected) for each in result.findings if each.rule == "deleted-in-use"]
    assert found == [(STREAM, user)] * is_found

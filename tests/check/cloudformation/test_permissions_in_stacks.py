"""A role's right to read a table's stream, whose ARN a template does not tell."""

import json

import pytest

from guardian import services
from guardian.check import cloudformation, run
from testkit.policies import allow
from testkit.stacks import function, role, template

STREAM = {"Fn::GetAtt": "Orders.StreamArn"}
READ = ["dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:DescribeStream"]


def consumer(*statements, view="NEW_IMAGE"):
    granted = role()
    granted["Properties"]["Policies"] = [{"PolicyName": "work", "PolicyDocument": {"Statement": statements}}]
    table = {"StreamSpecification": {"StreamViewType": view}}
    mapping = {"EventSourceArn": STREAM, "FunctionName": {"Ref": "Fn"}}
    return template(
        Role=granted,
        Fn=function("Role"),
        Orders={"Type": "AWS::DynamoDB::Table", "Properties": table},
        Mapping={"Type": "AWS::Lambda::EventSourceMapping", "Properties": mapping},
    )


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (consumer(allow("ses:SendEmail")), [("stripped-in-use", "critical")]),
        (consumer(allow(READ, STREAM)), []),
        (consumer(allow(READ, {"Fn::Sub": "${Orders.Arn}/stream/*"})), []),
        (consumer(allow(READ, STREAM), view="KEYS_ONLY"), []),
    ],
)
def test_a_mapping_needs_its_tables_stream(stacks, tmp_path, new, expected):
    stacks.deploy("app", consumer(allow(READ, STREAM), allow("ses:SendEmail")))
    (tmp_path / "new.json").write_text(json.dumps(new))
    enabled = services.enabled()
    change = cloudformation.load(tmp_path / "new.json", "app", {}, lambda *_: stacks, enabled.types)
    assert [(each.rule, each.severity) for each in run.check(change, enabled).harms] == expected

"""Exports that other stacks import, and outputs that they read with Fn::GetStackOutput."""

import json

import pytest

from guardian import services
from guardian.check import cloudformation, run
from testkit.stacks import function, template

STREAM = "arn:aws:kinesis:eu-west-1:111122223333:stream/clicks"
HANDLE = {"Type": "AWS::CloudFormation::WaitConditionHandle"}
IMPORT = {"Fn::ImportValue": "clicks"}
READ = {"Fn::GetStackOutput": {"StackName": "data", "OutputName": "Clicks"}}


def data(name="clicks", output="Clicks", value=None, **more):
    outputs = {output: {"Value": value or {"Fn::GetAtt": "S.Arn"}, **more}} if output else {}
    stream = {"S": {"Type": "AWS::Kinesis::Stream", "Properties": {"Name": name}}} if name else {}
    return template({"Outputs": outputs}, H=HANDLE, **stream)


def exporting(**changes):
    return data(Export={"Name": "clicks"}, **changes)


def app(value, **more):
    role = "arn:aws:iam::111122223333:role/a"
    return template(Fn=function(role, Environment={"Variables": {"IT": value}}, **more))


@pytest.fixture
def check(stacks, tmp_path):
    """Deploys `data` and `app`, and checks a cdk.out of these stacks, in this order."""

    def checked(taken, **proposed):
        stacks.deploy("data", exporting(), {"S": "clicks"}, outputs={"Clicks": STREAM})
        stacks.deploy("app", app(taken))
        stacks.exports, stacks.imports = {"clicks": STREAM}, {"clicks": ["app"] * (taken is IMPORT)}
        artifacts = {}
        for name, each in proposed.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(each))
            stack = {"type": "aws:cloudformation:stack", "properties": {"templateFile": f"{name}.json"}}
            artifacts[name] = stack | {"dependencies": list(artifacts)}
        (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": artifacts}))
        enabled = services.enabled()
        result = run.check(cloudformation.load(tmp_path, None, {}, lambda *_: stacks, enabled.types), enabled)
        unresolved = [each.reason for each in result.not_checked if each.why == "unresolved"]
        return [each.title for each in result.harms if each.rule == "deleted-in-use"] + unresolved

    return checked


REMOVED = "Export clicks would be removed, and stack app would still import it"


def test_an_export_can_go_only_after_its_importer_has_been_deployed(check):
    assert check(IMPORT, data=data()) == [REMOVED]
    assert check(IMPORT, data=data(), app=app("none")) == [REMOVED]
    assert check(IMPORT, app=app("none"), data=data()) == []
    assert check("none", data=data()) == []


def test_an_export_cannot_change_while_it_is_imported(check):
    assert REMOVED.replace("removed", "changed") in check(IMPORT, data=exporting(name="views"))
    assert check(IMPORT, data=exporting(output="Renamed")) == []
    assert check(IMPORT, data=exporting(value=STREAM)) == []


def test_another_spelling_of_its_value_is_only_a_doubt(check):
    (reason,) = check(IMPORT, data=exporting(value={"Fn::GetAtt": "S.Other"}))
    assert reason.startswith("Only the deploy will tell whether export clicks stays")


def test_a_move_from_an_import_to_an_output_changes_nothing(check):
    assert check(IMPORT, data=exporting(), app=app(READ)) == []


def test_an_output_goes_while_another_stack_reads_it(check):
    lost = "Outputs.Clicks would be removed, and stack app would still read it"
    assert check(READ, data=data(output=None)) == [lost]
    assert check(READ, data=data(output=None), app=app("none")) == []


def test_only_a_reader_that_is_deployed_too_follows_a_new_value(check):
    assert check(READ, data=data(name="views")) == [
        "S would be replaced, and app/Fn would still name the old one"
    ]
    assert check(READ, data=data(name="views"), app=app(READ, Timeout="9")) == []


def test_the_cdk_skips_a_reader_whose_template_is_the_same(check):
    assert check(READ, data=data(name="views"), app=app(READ)) == [
        "data/S would be replaced, and app/Fn would still name the old one"
    ]


@pytest.mark.parametrize(
    ("type", "attribute", "value", "is_found"),
    [
        ("CloudFront::Distribution", "DomainName", "d111111abcdef8.cloudfront.net", True),
        ("EC2::EIP", "AllocationId", "eipalloc-0a1b2c3d4e5f", True),
        ("EC2::Subnet", "VpcId", "vpc-0a1b2c3d4e5f", False),
    ],
)
def test_a_deployed_output_shows_what_only_aws_knows(stacks, tmp_path, type, attribute, value, is_found):
    outputs = {"Outputs": {"It": {"Value": {"Fn::Sub": f"is ${{Old.{attribute}}}/"}}}}
    old = template(outputs, H=HANDLE, Old={"Type": f"AWS::{type}"})
    stacks.deploy("data", old, outputs={"It": f"is {value}/"})
    stacks.deploy("app", app(value))
    (tmp_path / "new.json").write_text(json.dumps(template(H=HANDLE)))
    enabled = services.enabled()
    change = cloudformation.load(tmp_path / "new.json", "data", {}, lambda *_: stacks, enabled.types)
    titles = [each.title for each in run.check(change, enabled).harms]
    assert titles == ["Old would be deleted, and app/Fn would still name it"] * is_found

"""A stack's finding is on the line of its template, or of its construct."""

import json
from pathlib import Path

import pytest

from testkit.stacks import role, template

TABLE = """\
Parameters:
  Orders: {Type: String, Default: a}
Resources:
  Topic: {Type: AWS::SNS::Topic}
  Orders:
    Type: AWS::DynamoDB::Table
    Properties: {TableName: !Sub "%s"}
"""
ID, CONSTRUCT = "OrdersA9B65338", "Shop/Orders/Resource"


@pytest.fixture
def run(guardian, stacks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("guardian.cli.commands.check._reader", lambda *_: lambda *_: stacks)
    monkeypatch.setattr("guardian.check.run._accounts", lambda *_: None)
    monkeypatch.setattr("guardian.check.evidence.read", lambda *_: ({}, []))
    return lambda *arguments: json.loads(guardian("check", *arguments, "--format=json").out)["findings"]


def table(name, **more):
    return {"Type": "AWS::DynamoDB::Table", "Properties": {"TableName": name}, **more}


def synthesize(body, stack):
    Path("cdk.out").mkdir()
    Path("cdk.out/Shop.template.json").write_text(json.dumps(body, indent=1))
    stack |= {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Shop.template.json"}}
    Path("cdk.out/manifest.json").write_text(json.dumps({"artifacts": {"Shop": stack}}))


def test_a_template_gives_its_line(run, stacks):
    stacks.deploy("app", TABLE % "v1", {"Orders": "v1"})
    Path("template.yaml").write_text(TABLE % "v2")
    [found] = run("template.yaml", "--stack", "app")
    assert (found["file"], found["line"], found["construct"]) == ("template.yaml", 5, None)


@pytest.mark.parametrize("is_apart", [False, True])
def test_the_cdks_metadata_gives_the_construct_and_the_line_that_made_it(run, stacks, tmp_path, is_apart):
    stacks.deploy("Shop", template(**{ID: table("v1")}), {ID: "v1"})
    Path("shop.ts").touch()
    calls = ["...new Table2 in aws-cdk-lib...", f"new Shop ({tmp_path}/shop.ts:12:5)"]
    own = {"type": "aws:cdk:logicalId", "data": ID}
    if is_apart:
        synthesize(template(**{ID: table("v2")}), {"additionalMetadataFile": "Shop.metadata.json"})
        metadata = {f"/{CONSTRUCT}": [own, {"type": "aws:cdk:creationStack", "data": calls}]}
        Path("cdk.out/Shop.metadata.json").write_text(json.dumps(metadata))
    else:
        synthesize(template(**{ID: table("v2")}), {"metadata": {f"/{CONSTRUCT}": [own | {"trace": calls}]}})
    [found] = run("cdk.out")
    assert (found["address"], found["construct"], found["file"], found["line"]) == (
        ID,
        CONSTRUCT,
        "shop.ts",
        12,
    )
    assert run("cdk.out", "--allow", "Shop/Orders")[0]["severity"] == "info"


def test_a_construct_that_leaves_is_named_from_the_deployed_template(run, stacks):
    stacks.deploy("Shop", template(**{ID: table("v1", Metadata={"aws:cdk:path": CONSTRUCT})}), {ID: "v1"})
    synthesize(template(Topic={"Type": "AWS::SNS::Topic"}), {})
    [found] = run("cdk.out")
    assert (found["construct"], found["file"]) == (CONSTRUCT, None)
    assert found["fix"].startswith(f"Keep {CONSTRUCT}.")


def test_a_change_set_is_found_by_its_name_and_its_stack(run, stacks, guardian):
    stacks.deploy("app", template(Orders=table("v1")), {"Orders": "v1"})
    replaced = {"LogicalResourceId": "Orders", "Action": "Modify", "Replacement": "True"}
    stacks.propose("app", template(Orders=table("v2")), [replaced])
    assert [each["rule"] for each in run("--change-set", "change-0", "--stack", "app")] == ["data-lost"]
    for options, message in (((), "--stack"), (("--stack", "app"), "no change set typo")):
        result = guardian("check", "--change-set", "typo", *options)
        assert (result.status, message in result.err) == (2, True)


def test_an_escaped_emoji_costs_no_line(stacks, read):
    body = json.dumps(template({"Description": "\N{ROCKET}"}, Role=role()), indent=1)
    stacks.deploy("app", template(Role=role()))
    assert read(body)["Role"].locate().line == 4

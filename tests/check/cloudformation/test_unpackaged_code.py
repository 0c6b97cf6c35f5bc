"""Code that is given by a local path is taken to be the code that is deployed."""

import gc
import json
import re

import msgspec
import pytest
from boto3 import Session
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

from guardian import services
from guardian.check import cloudformation
from guardian.check.cloudformation.calls import StackCall
from testkit.stacks import function, template

ROLES = "arn:aws:iam::111122223333:role/"


def serverless(type, **properties):
    return {"Type": f"AWS::Serverless::{type}", "Properties": properties}


def app(**changed):
    zipped = {"Runtime": "python3.13", "Handler": "a.b", "AutoPublishAlias": "live", "Role": ROLES + "old"}
    return template(
        {"Transform": "AWS::Serverless-2016-10-31", "Globals": {"Function": {"Timeout": 9}}},
        Shared=serverless("LayerVersion", ContentUri="./layer"),
        Orders=serverless(
            "Function", **zipped | {"CodeUri": "./src", "Layers": [{"Ref": "Shared"}]} | changed
        ),
        Image=serverless("Function", PackageType="Image", ImageUri="./image", AutoPublishAlias="live"),
        Flow=serverless("StateMachine", DefinitionUri="./flow.json", Role=ROLES + "flow"),
        Api=serverless("Api", StageName="prod", DefinitionUri="./api.yaml"),
    )


@pytest.fixture(autouse=True)
def deployed(stacks):
    text = json.dumps(app()).replace("./image", "111122223333.dkr.ecr.eu-west-1.amazonaws.com/a:b")
    packaged = json.loads(re.sub(r"\./([\w.]+)", r"s3://artifacts/app/\1", text))
    translator = Translator({}, Parser(), boto_session=Session(region_name=stacks.region))
    stacks.deploy("app", translator.translate(packaged, {}))


def test_an_unchanged_template_changes_nothing(read):
    found = read(app())
    assert (found.actions, found.unchecked) == ([], {})


def test_so_does_code_that_moves_to_the_globals(read):
    moved = app()
    moved["Globals"]["Function"]["CodeUri"] = moved["Resources"]["Orders"]["Properties"].pop("CodeUri")
    del moved["Resources"]["Image"]
    assert [each for each in read(moved).actions if "Image" not in each] == []


def test_sam_publishes_no_version_for_a_new_role_but_does_for_more_memory(read):
    assert read(app(Role=ROLES + "new")).actions == ["update Orders"]
    assert "update OrdersAliaslive" in read(app(MemorySize=512)).actions


def test_a_plain_template_need_not_be_packaged_either(stacks, read):
    stacks.deploy("app", template(Orders=function(ROLES + "a", Code={"S3Bucket": "b", "S3Key": "k"})))
    assert read(template(Orders=function(ROLES + "a", Code="./src"))).actions == []


SHORT_FORMS = """
Transform: AWS::Serverless-2016-10-31
Resources:
  Jobs: {Type: AWS::SQS::Queue}
  Api:
    Type: AWS::Serverless::Api
    Properties: {StageName: prod, DefinitionBody: {swagger: 2.0, paths: {}}}
  Orders:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://artifacts/1
      Runtime: python3.13
      Handler: a.b
      AutoPublishAlias: live
      Environment: {Variables: {JOBS: !GetAtt Jobs.Arn}}
"""


def test_yaml_is_read_as_sam_reads_it_so_that_its_hashes_stay(stacks, read):
    translator = Translator({}, Parser(), boto_session=Session(region_name=stacks.region))
    stacks.deploy("app", translator.translate(yaml_parse(SHORT_FORMS), {}))
    assert read(SHORT_FORMS).actions == []


def test_the_translator_s_own_warnings_are_not_shown(read, caplog):
    caplog.set_level("NOTSET", "samtranslator")
    read(app())
    gc.collect()
    assert [each for each in caplog.records if each.name.startswith("samtranslator")] == []


def test_it_is_said_where_new_code_would_change_the_verdict(read):
    assert "New code would move it" in read(app(Role=ROLES + "new")).unchecked["Orders"]
    assert read(app(Role=ROLES + "new", MemorySize=512)).unchecked == {}
    assert read(app(Role=ROLES + "new", CodeUri="s3://artifacts/app/src")).unchecked == {}


@pytest.mark.parametrize("declared", [{}, {"Default": "live"}])
def test_at_the_gate_the_translator_is_told_no_secret(stacks, declared):
    """It would put one into a layer's name, and into an alias's name and logical id."""
    secret, sections = {"Ref": "Key"}, {"Parameters": {"Key": {"Type": "String", "NoEcho": True, **declared}}}
    layered = app()
    layered["Resources"]["Shared"]["Properties"]["LayerName"] = secret
    given = [{"parameterKey": "Key", "parameterValue": "hunter2"}]
    for body, has_verdict in ((layered, True), (app(AutoPublishAlias=secret), False)):
        request = {"stackName": "app", "templateBody": json.dumps(body | sections), "parameters": given}
        call = msgspec.convert({"operation": "UpdateStack", "region": stacks.region, **request}, StackCall)
        change = cloudformation.load_calls([call], lambda *_: stacks, services.enabled().types)
        assert "hunter2" not in repr([(each.address, each.after) for each in change.resources])
        assert [each.why for each in change.not_checked] == ["no-verdict"] * (not has_verdict)

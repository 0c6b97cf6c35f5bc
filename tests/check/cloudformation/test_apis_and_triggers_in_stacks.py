"""APIs, buckets, state machines and subscriptions, as templates and SAM write them."""

import json

import pytest

from guardian import services
from guardian.check import cloudformation, run
from guardian.check.cloudformation import transforms
from guardian.check.cloudformation.limits import Budget
from testkit import serverless
from testkit.stacks import function, template

ROLE = "arn:aws:iam::111122223333:role/elsewhere"
OLD = "arn:aws:lambda:eu-west-1:111122223333:function:old"
API = {"RestApiId": {"Ref": "Api"}}


def resource(type, **properties):
    return {"Type": type if type.startswith("Custom") else f"AWS::{type}", "Properties": properties}


@pytest.fixture
def harms(stacks, tmp_path):
    def checked(deployed, proposed):
        enabled, path = services.enabled(), tmp_path / "template.json"
        stacks.deploy("app", deployed)
        path.write_text(json.dumps(proposed))
        result = run.check(cloudformation.load(path, "app", {}, lambda *_: stacks, enabled.types), enabled)
        return [(each.rule, each.severity, each.resource) for each in result.harms]

    return checked


def rest_api(target, deployment, *, has_stage):
    uri = {"Fn::Sub": serverless.invoking(f"${{{target}.Arn}}")}
    root = {"Fn::GetAtt": "Api.RootResourceId"}
    parts = {
        target: function(ROLE),
        "Api": resource("ApiGateway::RestApi", Name="shop"),
        "Get": resource(
            "ApiGateway::Method", **API, ResourceId=root, HttpMethod="GET", Integration={"Uri": uri}
        ),
        deployment: resource("ApiGateway::Deployment", **API, **{} if has_stage else {"StageName": "prod"}),
    }
    stage = resource("ApiGateway::Stage", **API, StageName="prod", DeploymentId={"Ref": deployment})
    return template(**parts, **{"Prod": stage} if has_stage else {})


@pytest.mark.parametrize("has_stage", [True, False])
@pytest.mark.parametrize("deployment", ["First", "Second"])
def test_a_deployment_that_keeps_its_logical_id_keeps_the_old_function(harms, deployment, has_stage):
    found = harms(
        rest_api("Old", "First", has_stage=has_stage), rest_api("New", deployment, has_stage=has_stage)
    )
    assert found == [("deleted-in-use", "critical", OLD)] * (deployment == "First")


def sam(**resources):
    document = template({"Transform": "AWS::Serverless-2016-10-31"}, **resources)
    return json.loads(json.dumps(transforms.expanded(document, {}, "eu-west-1", Budget("", 10**6, 10**6))))


def handler(**events):
    code = {"Runtime": "python3.13", "Handler": "app.run", "CodeUri": "s3://code/app.zip", "Role": ROLE}
    return resource("Serverless::Function", **code, Events=events)


@pytest.mark.parametrize("type", ["Api", "HttpApi"])
def test_sam_deploys_its_api_again_when_a_function_is_renamed(harms, type):
    event = {"Type": type, "Properties": {"Path": "/", "Method": "get"}}
    assert harms(sam(Old=handler(Get=event)), sam(New=handler(Get=event))) == []


@pytest.mark.parametrize("type", ["Api", "HttpApi"])
def test_an_openapi_body_that_names_a_deleted_function(harms, type):
    body = json.loads(serverless.openapi([(serverless.invoking(OLD), None)]))
    api = resource(f"Serverless::{type}", StageName="prod", DefinitionBody=body)
    assert harms(sam(Api=api, Old=handler()), sam(Api=api)) == [("deleted-in-use", "critical", OLD)]


@pytest.mark.parametrize("is_inline", [True, False])
@pytest.mark.parametrize("follows", [True, False])
def test_a_definition_is_read_with_its_substitutions(harms, is_inline, follows):
    def machine(target):
        inline = {"Definition": {"States": {"Work": {"Type": "Task", "Resource": "${Work}"}}}}
        definition = inline if is_inline else {"DefinitionS3Location": {"Bucket": "code", "Key": "steps"}}
        given = {"Work": {"Fn::GetAtt": f"{target}.Arn"} if follows else OLD}
        steps = resource(
            "StepFunctions::StateMachine", **definition, RoleArn=ROLE, DefinitionSubstitutions=given
        )
        return template(Steps=steps, **{target: function(ROLE)})

    assert harms(machine("Old"), machine("New")) == [("deleted-in-use", "critical", OLD)] * (not follows)


def test_the_cdk_s_notification_is_the_bucket_s(harms):
    told = resource(
        "Custom::S3BucketNotifications",
        BucketName="files",
        NotificationConfiguration=serverless.notifying(OLD),
    )
    found = harms(template(Told=told, Old=function(ROLE)), template(Told=told))
    assert found == [("deleted-in-use", "warning", OLD)]

import json

import pytest

from guardian.aws import BotoAws

QUEUE = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs"}}
DATABASE = {"Type": "AWS::RDS::DBInstance", "Properties": {"DBInstanceIdentifier": "jobs", "DBName": "a"}}
STAGE = {"Type": "AWS::ApiGateway::Stage", "Properties": {"StageName": "jobs", "RestApiId": "a"}}
STREAM = {"Type": "AWS::Kinesis::Stream", "Properties": {"Name": "jobs"}}
API = {"Type": "AWS::ApiGateway::RestApi", "Properties": {"Name": "jobs"}}
TABLE = {"Type": "AWS::DynamoDB::Table", "Properties": {"TableName": "jobs"}}
GLOBAL_TABLE = TABLE | {"Type": "AWS::DynamoDB::GlobalTable"}
ROUTE = {"Type": "AWS::ApiGatewayV2::Route", "Properties": {"ApiId": "a", "RouteKey": "GET /"}}
MAPPING = {
    "Type": "AWS::Lambda::EventSourceMapping",
    "Properties": {"FunctionName": "api", "EventSourceArn": "arn:aws:sqs:eu-west-1:111122223333:jobs"},
}
UNNAMED = {"Type": "AWS::Logs::LogGroup", "Properties": {}}


def changed(resource, **properties):
    return resource | {"Properties": resource["Properties"] | properties}


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        (QUEUE, {"New": QUEUE}, "Keep the logical id Old"),
        (STREAM, {"New": STREAM}, "Keep the logical id Old"),
        (STAGE, {"New": STAGE}, "Keep the logical id Old"),
        (QUEUE | {"DeletionPolicy": "Retain"}, {"New": QUEUE}, "import the one that is left behind"),
        (QUEUE, {"Old": QUEUE, "New": QUEUE}, "refer to Old"),
        (DATABASE, {"Old": changed(DATABASE, DBName="b")}, "undo what replaces it"),
        (STAGE, {"Old": changed(STAGE, RestApiId="b")}, None),
        (TABLE, {"New": GLOBAL_TABLE}, "Deploy DeletionPolicy: Retain on Old"),
        (TABLE | {"DeletionPolicy": "Retain"}, {"New": GLOBAL_TABLE}, "import the one that is left behind"),
        (ROUTE, {"New": ROUTE}, "Keep the logical id Old"),
        (MAPPING, {"New": MAPPING}, "Keep the logical id Old"),
        (MAPPING, {"New": changed(MAPPING, FunctionName="other")}, None),
        (API, {"New": API}, None),
        (UNNAMED, {"New": UNNAMED}, None),
    ],
)
def test_a_stack_stops_at_a_name_that_is_taken(
    guardian, shimmed, stacks, monkeypatch, tmp_path, old, new, fix
):
    real = BotoAws.call

    def call(self, service, *request, **params):
        return (stacks.call if service == "cloudformation" else real.__get__(self))(
            service, *request, **params
        )

    monkeypatch.setattr(BotoAws, "call", call)
    stacks.deploy("app", {"Resources": {"Old": old}}, {"Old": "jobs"})
    (tmp_path / "template.json").write_text(json.dumps({"Resources": new}))
    result = guardian("check", tmp_path / "template.json", "--stack", "app", "--format", "json")
    found = [each for each in json.loads(result.out)["findings"] if each["severity"] != "info"]
    assert [(each["rule"], fix in each["fix"]) for each in found] == [("name-conflict", True)] * bool(fix)

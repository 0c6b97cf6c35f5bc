"""The gate and a live check, before the delete of what an API, a bucket or a subscription needs."""

import json

from testkit import containers, fleet, serverless
from testkit.emulator import create_function
from testkit.stacks import template
from tests.gate.deploys import refusal_of


def test_a_function_can_go_only_once_the_api_is_deployed_without_it(run, shimmed):
    old, new = (create_function(shimmed, name)["FunctionArn"] for name in ("old", "new"))
    _, move = serverless.rest_api(shimmed, "shop", old)
    move(new, deploy=False)
    api = shimmed.client("apigateway").get_rest_apis()["items"][0]["id"]

    def deploy(script):
        delete = script.client("lambda").delete_function
        assert "stage prod of API" in refusal_of(delete, FunctionName="old")
        script.client("apigateway").create_deployment(restApiId=api, stageName="prod")
        assert "stage prod of API" in refusal_of(delete, FunctionName="new")
        delete(FunctionName="old")

    assert run(deploy, "--wait", 0).status == 0


def test_a_route_that_this_run_has_made_counts(run, shimmed):
    function = create_function(shimmed, "prices")["FunctionArn"]
    create_function(shimmed, "spare")

    def deploy(script):
        script.client("lambda").delete_function(FunctionName="spare")
        serverless.http_api(script, "prices", function)
        assert "stage live of API" in refusal_of(
            script.client("lambda").delete_function, FunctionName="prices"
        )

    assert run(deploy, "--wait", 0).status == 0


def test_a_bucket_is_read_for_its_key_and_not_for_a_role(run, shimmed):
    key = fleet.key(shimmed)
    serverless.bucket(shimmed, "files", key=key)
    fleet.role(shimmed, "spare", bare=True)

    def deploy(script):
        script.iam.delete_role(RoleName="spare")
        assert not [call for call in shimmed.calls if call.service == "s3"]
        assert "bucket files" in refusal_of(script.kms.schedule_key_deletion, KeyId=key)

    shimmed.forget()
    assert run(deploy, "--wait", 0).status == 0


def test_a_topic_s_own_list_of_subscriptions_goes_with_it(guardian, shimmed, tmp_path):
    queue, _ = containers.queue(shimmed, "jobs")
    listing = {"TopicName": "news", "Subscription": [{"Protocol": "sqs", "Endpoint": queue}]}
    stays = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "stays"}}
    deployed = template(Stays=stays, News={"Type": "AWS::SNS::Topic", "Properties": listing})
    shimmed.client("cloudformation").create_stack(StackName="app", TemplateBody=json.dumps(deployed))
    (tmp_path / "after.json").write_text(json.dumps(template(Stays=stays)))

    def affected():
        result = guardian("check", tmp_path / "after.json", "--stack", "app", "--format", "json")
        return [each["affected"] for each in json.loads(result.out)["findings"]]

    assert affected() == []
    other, _ = containers.queue(shimmed, "reports")
    shimmed.client("sns").subscribe(
        TopicArn=queue.replace("sqs", "sns").replace("jobs", "news"), Protocol="sqs", Endpoint=other
    )
    assert affected() == [[other]]


def test_a_state_machine_that_another_starts_is_held(run, shimmed):
    role = fleet.role(shimmed, "steps")
    child = serverless.machine(shimmed, "child", role)
    parent = serverless.machine(shimmed, "orders", role, child)

    def deploy(script):
        delete = script.client("stepfunctions").delete_state_machine
        assert "state machine orders" in refusal_of(delete, stateMachineArn=child)
        delete(stateMachineArn=parent)
        delete(stateMachineArn=child)

    assert run(deploy, "--wait", 0).status == 0

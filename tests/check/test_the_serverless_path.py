"""APIs, buckets, state machines and queues in Terraform's plans."""

import json

import pytest

from testkit import serverless
from testkit.commands import check_fix
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, function

OLD, NEW = (arn("lambda", f"function:{name}") for name in ("old", "new"))
GONE = "deleted-in-use {} always aws_lambda_function.old"


def losing_the_function():
    plan = Plan().delete("aws_lambda_function.old", function("old", "app"))
    return plan.keep("aws_lambda_function.new", function("new", "app"))


def rest_api(*, is_deployed):
    api, at = {"rest_api_id": "a1b2c3d4e5"}, "arn:aws:apigateway:eu-west-1::/restapis/a1b2c3d4e5"
    method = api | {"resource_id": "r00t", "http_method": "GET", "uri": serverless.invoking(OLD)}
    stage = api | {"arn": f"{at}/stages/prod", "stage_name": "prod", "deployment_id": "dep001"}
    plan = losing_the_function().keep("aws_api_gateway_rest_api.shop", {"arn": at, "id": "a1b2c3d4e5"})
    plan.update("aws_api_gateway_integration.get", method, {"uri": serverless.invoking(NEW)})
    if not is_deployed:
        plan.keep("aws_api_gateway_deployment.shop", api | {"id": "dep001"})
        return plan.keep("aws_api_gateway_stage.prod", stage)
    plan.replace("aws_api_gateway_deployment.shop", api | {"id": "dep001"}, order=CREATE_FIRST)
    written = {"deployment_id": ["aws_api_gateway_deployment.shop.id", "aws_api_gateway_deployment.shop"]}
    return plan.update("aws_api_gateway_stage.prod", stage, {"deployment_id": UNKNOWN}, written=written)


def harms(found):
    return [each for each in found if " info " not in each]


def test_an_integration_that_has_moved_protects_nothing_until_it_is_deployed(verdicts, check):
    assert verdicts(rest_api(is_deployed=False)) == [GONE.format("critical")]
    assert harms(verdicts(rest_api(is_deployed=True))) == []
    [finding] = check(rest_api(is_deployed=False))["findings"]
    assert finding["affected"] == ["arn:aws:apigateway:eu-west-1::/restapis/a1b2c3d4e5/stages/prod"]
    check_fix(finding["fix"])


@pytest.mark.parametrize(("route", "severity"), [("keep", "critical"), ("delete", "warning")])
@pytest.mark.parametrize("part", ["integration", "authorizer"])
def test_what_no_route_leads_to_is_only_a_mention(verdicts, part, route, severity):
    api, at = {"api_id": "a1b2c3d4e5"}, "arn:aws:apigateway:eu-west-1::/apis/a1b2c3d4e5"
    plan = losing_the_function()
    plan.keep(f"aws_apigatewayv2_{part}.it", api | {"id": "end001", f"{part}_uri": serverless.invoking(OLD)})
    plan.keep("aws_apigatewayv2_stage.it", api | {"arn": f"{at}/stages/$default", "auto_deploy": True})
    leading = {"target": "integrations/end001"} if part == "integration" else {"authorizer_id": "end001"}
    getattr(plan, route)("aws_apigatewayv2_route.it", api | {"id": "rou001"} | leading)
    assert harms(verdicts(plan)) == [GONE.format(severity)]


@pytest.mark.parametrize(
    ("state", "is_declared"),
    [
        ({"Type": "Task", "Resource": OLD}, True),
        (serverless.task("lambda:invoke.waitForTaskToken", FunctionName="old:live"), True),
        (
            {
                "Type": "Task",
                "Resource": "arn:aws:states:::lambda:invoke",
                "Arguments": {"FunctionName": OLD},
            },
            True,
        ),
        ({"Type": "Pass", "Result": {"Resource": "old", "FunctionName": "old"}}, False),
        (serverless.task("aws-sdk:lambda:deleteFunction", FunctionName="old"), False),
    ],
)
def test_a_state_machine_uses_what_its_tasks_call_at_any_depth(verdicts, state, is_declared):
    definition = json.dumps(
        {"States": {"All": {"Type": "Parallel", "Branches": [{"States": {"It": state}}]}}}
    )
    machine = {"arn": arn("states", "stateMachine:orders"), "definition": definition}
    found = verdicts(losing_the_function().keep("aws_sfn_state_machine.orders", machine))
    assert (GONE.format("critical") in found) is is_declared


@pytest.mark.parametrize("bucket", ["keep", "delete"])
def test_a_bucket_needs_its_old_key_for_as_long_as_it_stays(verdicts, bucket):
    def sealed(key):
        return {"rule": [{"apply_server_side_encryption_by_default": [{"kms_master_key_id": key}]}]}

    plan = Plan().delete("aws_kms_key.old", {"arn": arn("kms", "key/0ld"), "id": "0ld"})
    getattr(plan, bucket)("aws_s3_bucket.it", {"arn": "arn:aws:s3:::files", "bucket": "files"})
    plan.delete("aws_s3_bucket_server_side_encryption_configuration.it", {"bucket": "files"} | sealed("0ld"))
    assert harms(verdicts(plan)) == ["deleted-in-use critical always aws_kms_key.old"] * (bucket == "keep")


@pytest.mark.parametrize("policy", ["keep", "delete"])
def test_a_queue_uses_its_dead_letter_queue_while_its_redrive_policy_stays(verdicts, policy):
    redrive = {"redrive_policy": json.dumps({"deadLetterTargetArn": arn("sqs", "letters")})}
    plan = Plan().delete("aws_sqs_queue.letters", {"arn": arn("sqs", "letters"), "name": "letters"})
    plan.keep("aws_sqs_queue.jobs", {"arn": arn("sqs", "jobs"), "name": "jobs"} | redrive)
    url = "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
    getattr(plan, policy)("aws_sqs_queue_redrive_policy.jobs", {"queue_url": url} | redrive)
    assert harms(verdicts(plan)) == ["deleted-in-use warning always aws_sqs_queue.letters"] * (
        policy == "keep"
    )

"""APIs, buckets and subscriptions, from their events: in a replay, and in the watch with its reads."""

import pytest

from testkit import serverless
from testkit.checked_log import CheckedLog
from testkit.commands import as_call, commands_in
from testkit.plans import arn
from testkit.verdicts import brief, deleted, replayed, watched

OLD, NEW = (arn("lambda", f"function:{name}") for name in ("old", "new"))
TOPIC, QUEUE = arn("sns", "news"), arn("sqs", "jobs")


@pytest.fixture(params=["replay", "watch"])
def judge(request, guardian, tmp_path):
    return (
        (lambda log: watched(log.end()))
        if request.param == "watch"
        else lambda log: replayed(guardian, tmp_path, log)
    )


def with_functions():
    log = CheckedLog()
    for name in ("old", "new"):
        made = {
            "FunctionName": name,
            "FunctionArn": arn("lambda", f"function:{name}"),
            "Role": arn("iam", "role/app"),
        }
        log.call("lambda", "CreateFunction", {"FunctionName": name, "Role": made["Role"], "Code": {}}, made)
    return log


def lose_the_function(log):
    log.call("lambda", "DeleteFunction", {"FunctionName": "old"})
    return log


@pytest.mark.parametrize("protocol", ["HTTP", "WEBSOCKET"])
@pytest.mark.parametrize(("then", "is_harm"), [("nothing", True), ("deploy", False), ("roll back", True)])
def test_a_stage_serves_its_deployment(judge, protocol, then, is_harm):
    log, api = with_functions(), {"ApiId": "a1b2c3d4e5"}
    log.apigatewayv2("CreateApi", api, Name="chat", ProtocolType=protocol)
    end = {"IntegrationId": "int001"}
    log.apigatewayv2("CreateIntegration", end, **api, IntegrationType="AWS_PROXY", IntegrationUri=OLD)
    log.apigatewayv2(
        "CreateRoute", {"RouteId": "rou001"}, **api, RouteKey="send", Target="integrations/int001"
    )
    log.apigatewayv2("CreateDeployment", {"DeploymentId": "dep001"}, **api)
    log.apigatewayv2("CreateStage", **api, StageName="prod", DeploymentId="dep001")
    log.wait(5 * 3600).apigatewayv2("UpdateIntegration", **api, **end, IntegrationUri=NEW)
    if then != "nothing":
        log.apigatewayv2("CreateDeployment", {"DeploymentId": "dep002"}, **api, StageName="prod")
    if then == "roll back":
        log.apigatewayv2("UpdateStage", **api, StageName="prod", DeploymentId="dep001")
    found = judge(lose_the_function(log.wait(5 * 3600 * (then == "nothing"))))
    assert brief(found) == [deleted(OLD)] * is_harm
    assert all("create-deployment --region eu-west-1 --api-id a1b2c3d4e5" in it["fix"] for it in found)


@pytest.mark.parametrize(
    ("then", "is_harm"), [(None, True), ("UpdateIntegration", False), ("DeleteResource", False)]
)
def test_a_rest_api_s_records_wrap_their_bodies(guardian, tmp_path, then, is_harm):
    log, api = with_functions(), {"restApiId": "a1b2c3d4e5"}
    method = api | {"resourceId": "r00t", "httpMethod": "GET"}

    def logged(name, outside, reply=None, **body):
        record = log.call("apigateway", name, outside | body, reply)
        record["requestParameters"] = outside | {f"{name[0].lower()}{name[1:]}Input": body}

    logged("PutIntegration", method, {"httpMethod": "POST"}, type="AWS_PROXY", uri=serverless.invoking(OLD))
    logged("CreateDeployment", api, {"id": "dep001"}, stageName="prod")
    if then == "UpdateIntegration":
        logged(
            then,
            method,
            patchOperations=[{"op": "replace", "path": "/uri", "value": serverless.invoking(NEW)}],
        )
    elif then:
        log.apigateway(then, **api, resourceId="r00t")
    logged("CreateDeployment", api, {"id": "dep002"})
    moved = [{"op": "replace", "path": "/deploymentId", "value": "dep002"}]
    logged("UpdateStage", api | {"stageName": "prod"}, patchOperations=moved)
    assert brief(replayed(guardian, tmp_path, lose_the_function(log))) == [deleted(OLD)] * is_harm


def test_a_bucket_that_comes_back_without_its_notification_can_be_given_it(guardian, tmp_path):
    log, rules = with_functions(), [{"Name": "prefix", "Value": "in/"}]
    entry = {"Id": "a", "LambdaFunctionArn": OLD, "Events": ["s3:ObjectCreated:*", "s3:ObjectRemoved:*"]}
    told = serverless.notifying(QUEUE) | {
        "LambdaFunctionConfigurations": [entry | {"Filter": {"Key": {"FilterRules": rules}}}]
    }
    put = {"Bucket": "site", "NotificationConfiguration": told}
    log.s3("CreateBucket", Bucket="site")
    log.s3("PutBucketNotificationConfiguration", **put)
    log.s3("DeleteBucket", Bucket="site")
    log.s3("CreateBucket", Bucket="site")
    [finding] = replayed(guardian, tmp_path, log)
    assert (finding["rule"], finding["account"], finding["affected"]) == (
        "setting-lost",
        log.account,
        [OLD, QUEUE],
    )
    assert list(map(as_call, commands_in(finding["fix"]))) == [
        ("s3", "PutBucketNotificationConfiguration", put)
    ]


def subscribe(log, topic=TOPIC, protocol="sqs", endpoint=QUEUE):
    log.sns("CreateTopic", Name=topic.rpartition(":")[2])
    log.sns(
        "Subscribe", {"SubscriptionArn": f"{topic}:01"}, TopicArn=topic, Protocol=protocol, Endpoint=endpoint
    )


ENDINGS = {
    "stays": lambda log: None,
    "goes": lambda log: log.sqs(
        "DeleteQueue", QueueUrl="https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
    ),
    "moves": lambda log: subscribe(log, arn("sns", "other")),
}


@pytest.mark.parametrize("subscriber", ENDINGS)
def test_a_deleted_topic_is_missed_by_a_subscriber_that_stays(judge, subscriber):
    log = CheckedLog()
    log.sqs("CreateQueue", QueueName="jobs")
    subscribe(log)
    log.wait(5 * 3600).sns("DeleteTopic", TopicArn=TOPIC)
    ENDINGS[subscriber](log)
    found = judge(log.wait(5 * 3600))
    assert [(it["resource"], it["severity"], it["status"], it["affected"]) for it in found] == [
        (TOPIC, "warning", "open", [QUEUE])
    ] * (subscriber == "stays")


def test_a_web_hook_is_no_queue(guardian, tmp_path):
    log = CheckedLog()
    subscribe(log, protocol="https", endpoint="https://example.com/jobs")
    ENDINGS["goes"](log)
    log.wait().sns("DeleteTopic", TopicArn=TOPIC)
    assert replayed(guardian, tmp_path, log) == []

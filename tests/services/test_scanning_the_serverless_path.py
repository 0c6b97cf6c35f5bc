"""What `scan` and `uses` find among APIs, buckets, state machines, topics and queues."""

import json

from testkit import containers, fleet, serverless, triggers
from testkit.emulator import create_function
from testkit.verdicts import harms


def test_each_dangling_reference_is_found_and_a_healthy_account_is_silent(guardian, shimmed):
    aws, sns = shimmed, shimmed.client("sns")
    names = ("rest", "http", "notified", "step", "subscribed", "unrouted")
    functions = {name: create_function(aws, name)["FunctionArn"] for name in names}
    roles = {name: fleet.role(aws, name) for name in ("gateway", "steps")}
    keys, (letters, url) = [fleet.key(aws), fleet.key(aws)], containers.queue(aws, "letters")
    rest, move = serverless.rest_api(aws, "shop", functions["rest"], credentials=roles["gateway"])
    move(create_function(aws, "next")["FunctionArn"], deploy=False)
    http = serverless.http_api(aws, "prices", functions["http"])
    serverless.http_api(aws, "spare", functions["unrouted"], is_routed=False)
    bucket = serverless.bucket(aws, "uploads", functions["notified"], keys[0].rpartition("/")[2])
    child = serverless.machine(aws, "child", roles["steps"])
    machine = serverless.machine(aws, "orders", roles["steps"], functions["step"], child)
    triggers.rule(aws, "nightly", child)
    topic = sns.create_topic(Name="news", Attributes={"KmsMasterKeyId": keys[1]})["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="lambda", Endpoint=functions["subscribed"])
    redrive = json.dumps({"deadLetterTargetArn": letters, "maxReceiveCount": 3})
    aws.client("sqs").create_queue(QueueName="jobs", Attributes={"RedrivePolicy": redrive})
    assert harms(guardian("scan", "--format", "json")) == []
    assert "stage prod of API" in guardian("uses", functions["rest"]).out

    for name in functions:
        aws.client("lambda").delete_function(FunctionName=name)
    for name in roles:
        aws.client("iam").delete_role_policy(RoleName=name, PolicyName="work")
        aws.client("iam").delete_role(RoleName=name)
    for key in keys:
        aws.client("kms").disable_key(KeyId=key)
    aws.client("sqs").delete_queue(QueueUrl=url)
    aws.client("stepfunctions").delete_state_machine(stateMachineArn=child)

    findings = harms(guardian("scan", "--format", "json"))
    assert {(it["resource"], it["severity"], *sorted(it["affected"])) for it in findings} == {
        (functions["rest"], "critical", rest),
        (roles["gateway"], "critical", rest),
        (functions["http"], "critical", http),
        (functions["notified"], "warning", bucket),
        (keys[0], "critical", bucket),
        (functions["step"], "critical", machine),
        (roles["steps"], "critical", machine),
        (
            child,
            "critical",
            child.replace("states", "events").replace("stateMachine:child", "rule/nightly"),
            machine,
        ),
        (keys[1], "critical", topic),
        (functions["subscribed"], "warning", topic),
        (letters, "warning", letters.replace("letters", "jobs")),
    }

"""A lost permission, in a change that also replaces or deletes its role, its user or its target."""

import json

import pytest

from testkit.plans import CREATE_FIRST, DELETE_FIRST, UNKNOWN, Plan, arn, function, role
from testkit.policies import allow, document
from testkit.recorded.sqs import queue_url

QUEUE, TOPIC, BUCKET = arn("sqs", "jobs"), arn("sns", "jobs"), "arn:aws:s3:::files"
JOBS = {"arn": QUEUE, "id": queue_url("jobs"), "url": queue_url("jobs"), "name": "jobs"}
READS = allow(["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"], QUEUE)
MAILS = allow("ses:SendEmail")
POLICY = {"id": "app:work", "name": "work", "role": "app", "policy": document(READS, MAILS)}
MAPPING = {"id": "u-1", "event_source_arn": QUEUE, "function_name": "api", "enabled": True}
LOST = "stripped-in-use warning always aws_iam_role_policy.work"


def narrowed(kept=MAILS):
    plan = Plan().keep("aws_iam_role.app", role("app"))
    return plan.update("aws_iam_role_policy.work", POLICY, {"policy": document(kept)})


def harms(found):
    return [each for each in found if " info " not in each]


@pytest.mark.parametrize(("variable", "expected"), [(QUEUE, [LOST]), ("none", [])])
def test_a_new_image_ships_with_the_narrowing(verdicts, variable, expected):
    def containers(image, value):
        return json.dumps([{"image": image, "environment": [{"name": "JOBS", "value": value}]}])

    revision = arn("ecs", "task-definition/web:1")
    old = {"arn": revision, "family": "web", "task_role_arn": arn("iam", "role/app")}
    old["container_definitions"] = containers("web:1", QUEUE)
    service = {"id": arn("ecs", "service/main/web"), "cluster": "main", "name": "web", "desired_count": 1}
    plan = narrowed().replace(
        "aws_ecs_task_definition.web", old, {"container_definitions": containers("web:2", variable)}
    )
    plan.update(
        "aws_ecs_service.web",
        service | {"task_definition": revision},
        {"task_definition": UNKNOWN},
        written={"task_definition": ["aws_ecs_task_definition.web.arn", "aws_ecs_task_definition.web"]},
    )
    assert harms(verdicts(plan)) == expected


@pytest.mark.parametrize("name", ["api", "api-v2"])
@pytest.mark.parametrize(("kept", "expected"), [(MAILS, [LOST]), (READS, [])])
def test_its_function_is_replaced(verdicts, name, kept, expected):
    old = function("api", "app", environment=[{"variables": {"JOBS": QUEUE}}])
    plan = narrowed(kept).replace("aws_lambda_function.api", old, {"function_name": name})
    assert harms(verdicts(plan)) == expected


@pytest.mark.parametrize(("name", "order"), [("app", DELETE_FIRST), ("app-v2", CREATE_FIRST)])
@pytest.mark.parametrize(
    ("policy", "is_harm"), [(document(MAILS), True), (document(READS), False), (UNKNOWN, False)]
)
def test_its_role_is_replaced(verdicts, name, order, policy, is_harm):
    plan = Plan().replace("aws_iam_role.app", role("app"), {"name": name}, order)
    to = {it: {"role": [f"aws_iam_role.app.{it}", "aws_iam_role.app"]} for it in ("arn", "id")}
    plan.update("aws_lambda_function.api", function("api", "app"), {"role": UNKNOWN}, written=to["arn"])
    changes, written = {"role": UNKNOWN, "policy": policy}, to["id"] | {"policy": ["local.policy"]}
    plan.replace("aws_iam_role_policy.work", POLICY, changes, order, written=written)
    plan.keep("aws_lambda_event_source_mapping.jobs", MAPPING)
    assert harms(verdicts(plan)) == ["stripped-in-use critical always aws_iam_role.app"] * is_harm


def test_a_target_that_goes_with_its_grant_is_one_finding(verdicts):
    plan = narrowed().delete("aws_sqs_queue.jobs", JOBS)
    plan.keep("aws_lambda_function.api", function("api", "app"))
    plan.keep("aws_lambda_event_source_mapping.jobs", MAPPING)
    assert verdicts(plan) == ["deleted-in-use critical always aws_sqs_queue.jobs"]


@pytest.mark.parametrize("is_inline", [False, True])
@pytest.mark.parametrize(("kept", "is_harm"), [("s3", False), ("events", True)])
@pytest.mark.parametrize(
    ("type", "target", "action", "owner"),
    [
        ("sqs_queue", JOBS, "sqs:SendMessage", {"queue_url": JOBS["url"]}),
        ("sns_topic", {"arn": TOPIC, "name": "jobs"}, "SNS:Publish", {"arn": TOPIC}),
    ],
)
def test_a_buckets_target_loses_its_statement(
    verdicts, type, target, action, owner, kept, is_harm, is_inline
):
    def admitting(*services):
        principals = ({"Service": f"{each}.amazonaws.com"} for each in services)
        return {"policy": document(*(allow(action, target["arn"], Principal=it) for it in principals))}

    noun, both = type.partition("_")[2], admitting("s3", "events")
    plan = Plan().keep("aws_s3_bucket.files", {"arn": BUCKET, "id": "files", "bucket": "files"})
    plan.keep("aws_s3_bucket_notification.files", {"bucket": "files", noun: [{f"{noun}_arn": target["arn"]}]})
    if is_inline:
        plan.update(f"aws_{type}.it", target | both, admitting(kept))
    else:
        plan.keep(f"aws_{type}.it", target | both)
        plan.update(f"aws_{type}_policy.it", owner | both, admitting(kept))
    assert [each.split()[:2] for each in verdicts(plan)] == [["stripped-in-use", "critical"]] * is_harm

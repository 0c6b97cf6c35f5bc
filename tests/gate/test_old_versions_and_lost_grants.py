"""Mentions that one list of functions does not show: an alias's old version, and what a role was granted."""

import json

import pytest

from guardian.services.lambda_ import reads
from testkit import containers, data_stores, environments
from testkit.plans import UNKNOWN, Plan, arn, role
from testkit.policies import allow, document
from testkit.recorded.sqs import queue_url
from tests.gate.deploys import refusal_of

QUEUE, URL, FUNCTION = arn("sqs", "jobs"), queue_url("jobs"), arn("lambda", "function:api")
JOBS = {"arn": QUEUE, "id": URL, "url": URL, "name": "jobs"}
MAILS = allow("ses:SendEmail")


@pytest.fixture
def api(shimmed, only_services):
    only_services("iam", "lambda", "sqs")
    containers.queue(shimmed, "jobs")
    environments.function(shimmed, "api", JOBS=URL)
    return shimmed.client("lambda")


@pytest.fixture
def pinned(api):
    """Only version 1 names the queue, and alias `live` serves it."""
    api.publish_version(FunctionName="api")
    api.create_alias(FunctionName="api", Name="live", FunctionVersion="1")
    api.update_function_configuration(FunctionName="api", Environment={"Variables": {"JOBS": "none"}})
    api.publish_version(FunctionName="api")
    return api


@pytest.fixture
def check(guardian, tmp_path):
    return lambda plan: json.loads(guardian("check", plan.write(tmp_path / "plan"), "--format", "json").out)


def move(client):
    client.update_alias(FunctionName="api", Name="live", FunctionVersion="2")


@pytest.mark.parametrize("is_moved", [False, True])
def test_an_old_version_is_a_user_while_an_alias_serves_it(pinned, guardian, check, is_moved):
    if is_moved:
        move(pinned)
    found = check(Plan().delete("aws_sqs_queue.jobs", JOBS))["findings"]
    assert [each["affected"] for each in found] == [[f"{FUNCTION}:live"]] * (not is_moved)
    users = json.loads(guardian("uses", QUEUE, "--format", "json").out)["users"]
    assert [each["workload"] for each in users] == [FUNCTION] * (not is_moved)


def test_a_plan_that_moves_the_alias_is_healthy(pinned, check):
    alias = {"arn": f"{FUNCTION}:live", "name": "live", "function_name": "api", "function_version": "1"}
    plan = Plan().delete("aws_sqs_queue.jobs", JOBS)
    assert check(plan.update("aws_lambda_alias.live", alias, {"function_version": UNKNOWN}))["findings"] == []


def test_the_gate_refuses_until_the_alias_has_moved(pinned, run, moto):
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName="jobs")

    def deploy(script):
        assert "function api" in refusal_of(script.sqs.delete_queue, QueueUrl=URL)
        move(script.lambda_)
        script.sqs.delete_queue(QueueUrl=URL)

    assert run(deploy, "--wait", 1).status == 0


def test_versions_that_are_too_many_to_list_are_said_to_be_unsearched(pinned, check, monkeypatch):
    monkeypatch.setattr(reads, "MOST_VERSIONS", 0)
    pinned.update_function_configuration(FunctionName="api", Environment={"Variables": {"JOBS": URL}})
    result = check(Plan().delete("aws_sqs_queue.jobs", JOBS))
    assert [each["affected"] for each in result["findings"]] == [[FUNCTION]]
    assert "too many function versions" in str(result["summary"]["not_checked"])


def grant(iam, *statements):
    iam.put_role_policy(RoleName="api", PolicyName="work", PolicyDocument=document(*statements))


NARROWINGS = pytest.mark.parametrize(
    ("on", "kept", "is_harm"),
    [(QUEUE, MAILS, True), ("*", MAILS, True), ("*", allow("sqs:SendMessage", QUEUE), False)],
)


@NARROWINGS
def test_a_run_takes_every_action_from_a_function_that_it_has_read(api, shimmed, run, on, kept, is_harm):
    grant(shimmed.client("iam"), allow("sqs:*", on))

    def deploy(script):
        script.lambda_.update_function_configuration(FunctionName="api", Timeout=9)
        refusal_of(script.iam.delete_role, RoleName="api")
        grant(script.iam, kept)

    result = run(deploy, "--wait", 0)
    assert ("lost every action on queue jobs" in result.out + result.err) == is_harm
    assert environments.leaks(result.out + result.err) == []


@NARROWINGS
def test_a_plan_takes_every_action_from_a_function_outside_it(api, shimmed, check, on, kept, is_harm):
    grant(shimmed.client("iam"), allow("sqs:*", on))
    policy = {"id": "api:work", "role": "api", "name": "work", "policy": document(allow("sqs:*", on))}
    plan = Plan().keep("aws_iam_role.api", role("api"))
    found = check(plan.update("aws_iam_role_policy.work", policy, {"policy": document(kept)}))["findings"]
    assert [(it["rule"], it["affected"]) for it in found] == [("stripped-in-use", [FUNCTION])] * is_harm

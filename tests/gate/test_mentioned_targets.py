"""What the gate does with the delete of something that an environment names."""

import pytest

from testkit import containers, data_stores, environments
from testkit.plans import Plan, function
from testkit.recorded.sqs import queue_url
from tests.gate.deploys import refusal_of


@pytest.fixture
def jobs(shimmed, only_services):
    only_services("lambda", "sqs")
    queue, url = containers.queue(shimmed, "jobs")[0], queue_url("jobs")
    environments.function(shimmed, "api", JOBS=url)
    return {"arn": queue, "id": url, "url": url, "name": "jobs"}


def test_it_warns_of_an_idle_target(run, jobs):
    result = run(lambda script: script.sqs.delete_queue(QueueUrl=jobs["url"]), "--wait", 0)
    assert result.status == 0
    assert "in use by function api" in result.err
    assert environments.leaks(result.out + result.err) == []


def test_it_refuses_a_busy_one_until_the_environment_has_moved(run, moto, jobs):
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName="jobs")

    def deploy(script):
        assert "function api" in refusal_of(script.sqs.delete_queue, QueueUrl=jobs["url"])
        script.lambda_.update_function_configuration(FunctionName="api", Environment={"Variables": {}})
        script.sqs.delete_queue(QueueUrl=jobs["url"])

    # For a moment a read may show the old environment, so the second delete is held.
    assert run(deploy, "--wait", 3).status == 0


def test_it_passes_a_gap_that_the_plan_closes(run, moto, jobs, tmp_path):
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName="jobs")
    before = function("api", "api", environment=[{"variables": {"JOBS": jobs["url"]}}])
    plan = (
        Plan()
        .delete("aws_sqs_queue.jobs", jobs)
        .update("aws_lambda_function.api", before, {"environment": []})
    )

    def deploy(script):
        script.sqs.delete_queue(QueueUrl=jobs["url"])
        script.lambda_.update_function_configuration(FunctionName="api", Environment={"Variables": {}})

    result = run(deploy, "--plan", plan.write(tmp_path / "plan.json"), "--wait", 0)
    assert result.status == 0
    assert "takes it out of that environment" in result.err


def test_an_environment_that_changes_after_the_listing_counts(run, shimmed, moto, jobs):
    _, later = (containers.queue(shimmed, name)[1] for name in ("spare", "later"))
    for name in ("jobs", "later"):
        data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName=name)

    def deploy(script):
        script.sqs.delete_queue(QueueUrl=queue_url("spare"))
        variables = {"Variables": {"JOBS": queue_url("later")}}
        script.lambda_.update_function_configuration(FunctionName="api", Environment=variables)
        script.sqs.delete_queue(QueueUrl=jobs["url"])
        assert "function api" in refusal_of(script.sqs.delete_queue, QueueUrl=queue_url("later"))

    run(deploy, "--wait", 3)
    assert shimmed.client("sqs").list_queues()["QueueUrls"] == [later]


def test_a_function_that_goes_after_the_listing_holds_nothing(run, shimmed, moto, jobs):
    containers.queue(shimmed, "spare")
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName="jobs")

    def deploy(script):
        script.sqs.delete_queue(QueueUrl=queue_url("spare"))
        script.lambda_.delete_function(FunctionName="api")
        script.sqs.delete_queue(QueueUrl=jobs["url"])

    result = run(deploy, "--wait", 0)
    assert (result.status, "in use" in result.err) == (0, False)


def test_a_plan_that_does_not_delete_the_target_does_not_excuse_its_delete(run, moto, jobs, tmp_path):
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", QueueName="jobs")
    before = function("api", "api", environment=[{"variables": {"JOBS": jobs["url"]}}])
    plan = Plan().update("aws_lambda_function.api", before, {"timeout": 9})
    refusals = []

    def deploy(script):
        refusals.append(refusal_of(script.sqs.delete_queue, QueueUrl=jobs["url"]))

    run(deploy, "--plan", plan.write(tmp_path / "plan.json"), "--wait", 0)
    assert ["function api" in each for each in refusals] == [True]

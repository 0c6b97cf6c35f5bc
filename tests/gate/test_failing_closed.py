"""What the gate cannot check, it refuses. What it has once seen, it keeps."""

import time

import pytest

from guardian.aws import BotoAws
from guardian.gate.judging import controller
from guardian.model.errors import AwsError
from tests.gate.deploys import add_endpoint, arn, function_with_role, policies, refusal_of

REMOVAL = {"RoleName": "orders", "PolicyName": "logs"}


@pytest.fixture(autouse=True)
def few_services(only_services, monkeypatch):
    only_services("iam", "lambda", "sagemaker", "kms", "sqs", "ssm", "secretsmanager")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")


def test_a_denied_read_is_tried_for_the_whole_wait_and_then_named(run, shimmed):
    function_with_role(shimmed)
    shimmed.deny("lambda:ListFunctions")

    def deploy(script):
        began = time.monotonic()
        message = refusal_of(script.iam.delete_role_policy, **REMOVAL)
        assert time.monotonic() - began >= 1
        assert "Grant the gate lambda:ListFunctions" in message
        assert "--fail-open" in message

    run(deploy, "--wait", 1)
    assert policies(shimmed, "orders") == ["logs"]
    result = run(lambda script: script.iam.delete_role_policy(**REMOVAL), "--fail-open")
    assert (result.status, "unchecked" in result.err, "Holding" in result.err) == (0, True, False)


def test_a_call_passes_once_a_throttled_read_works(run, shimmed):
    add_endpoint(shimmed)
    shimmed.throttle("sagemaker:ListEndpoints", times=2)
    result = run(lambda script: script.sagemaker.delete_model(ModelName="v2"))
    assert (result.status, "its reads worked after" in result.err) == (0, True)


def test_a_call_passes_once_its_account_can_be_read(run, shimmed, monkeypatch):
    monkeypatch.setattr(controller, "RETRY_SECONDS", 0.01)
    add_endpoint(shimmed)
    shimmed.deny("sts:GetCallerIdentity", times=2)
    assert run(lambda script: script.sagemaker.delete_model(ModelName="v2")).status == 0


@pytest.mark.parametrize("failing", [["lambda:GetFunction"], ["lambda:GetFunction", "iam:Get*", "iam:List*"]])
def test_what_a_listing_showed_stops_a_call_even_with_fail_open(run, shimmed, failing):
    function_with_role(shimmed)
    for action in failing:
        shimmed.fail(action, "ExpiredToken", "The security token has expired", status=403)

    def deploy(script):
        refusal_of(script.iam.delete_role_policy, **REMOVAL)
        assert arn("lambda", "function:orders") in refusal_of(script.iam.delete_role, RoleName="orders")

    run(deploy, "--fail-open", "--wait", 0)


def test_so_does_what_a_listing_showed_before_it_failed(run, shimmed, monkeypatch):
    function_with_role(shimmed)
    real = BotoAws.call

    def call(self, service, region, operation, /, **params):
        if "Marker" in params:
            raise AwsError(f"{service}:{operation}", "TooManyRequestsException", "Rate exceeded")
        reply = real(self, service, region, operation, **params)
        return reply | ({"NextMarker": "2"} if operation == "ListFunctions" else {})

    def deploy(script):
        assert arn("lambda", "function:orders") in refusal_of(script.iam.delete_role_policy, **REMOVAL)

    monkeypatch.setattr(BotoAws, "call", call)
    run(deploy, "--fail-open", "--wait", 0)


@pytest.mark.parametrize("user", ["queue", "parameter", "secret"])
def test_a_key_is_still_in_use_once_its_alias_has_gone(run, shimmed, user):
    key = shimmed.client("kms").create_key()["KeyMetadata"]["KeyId"]
    shimmed.client("kms").create_alias(AliasName="alias/app", TargetKeyId=key)
    if user == "queue":
        shimmed.client("sqs").create_queue(QueueName="jobs", Attributes={"KmsMasterKeyId": "alias/app"})
    elif user == "secret":
        shimmed.client("secretsmanager").create_secret(Name="jobs", SecretString="x", KmsKeyId="alias/app")
    else:
        shimmed.client("ssm").put_parameter(Name="jobs", Value="x", Type="SecureString", KeyId="alias/app")

    def deploy(script):
        script.kms.delete_alias(AliasName="alias/app")
        assert "jobs" in refusal_of(script.kms.schedule_key_deletion, KeyId=key)

    run(deploy, "--wait", 0)

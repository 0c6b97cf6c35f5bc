"""Calls that go to another account, and what the gate does for an installed stack."""

import time

from guardian.engine.engine import Engine
from guardian.engine.schedule import judge_due
from guardian.gate.proxy import interceptor
from guardian.services import enabled
from guardian.services.holding import TAG_KEY, TAG_VALUE
from guardian.store import findings, history, holds
from testkit.emulator import create_function, create_role
from testkit.stores import held_row
from tests.gate.deploys import add_endpoint, arn, refusal_of

OTHER = "444455556666"
MODEL = arn("sagemaker", "model/v1")


def test_a_call_is_judged_in_the_account_that_it_goes_to(run, shimmed, monkeypatch):
    monkeypatch.delenv("MOTO_ACCOUNT_ID")  # It makes moto one account, whoever calls.
    create_role(shimmed, "orders")  # Its namesake in the gate's own account is unused.

    def in_other_account(script):
        role = f"arn:aws:iam::{OTHER}:role/deployer"
        key = script.sts.assume_role(RoleArn=role, RoleSessionName="deploy")["Credentials"]["AccessKeyId"]
        script.key = key
        return script

    def without_a_role(script):
        create_function(in_other_account(script), "orders")
        message = refusal_of(script.iam.delete_role, RoleName="orders")
        assert f"goes to account {OTHER}, and the gate's credentials are for" in message
        assert "--read-role" in message

    assert "were not followed" in run(without_a_role).err

    def with_a_role(script):
        script.iam.delete_role(RoleName="orders")
        message = refusal_of(in_other_account(script).iam.delete_role, RoleName="orders")
        assert f"{OTHER}:function:orders" in message

    run(with_a_role, "--wait", 0, "--read-role", "arn:aws:iam::{account}:role/reader")


def test_a_refusal_is_recorded_as_blocked(run, shimmed, installed, table):
    add_endpoint(shimmed)
    run(lambda script: refusal_of(script.sagemaker.delete_model, ModelName="v1"), "--wait", 0)
    judge_due(Engine(store=table, services=enabled(), clock=time.time))
    [finding] = [record.finding for record in findings.everything(table)]
    assert (finding.rule, finding.resource) == ("blocked", MODEL)
    assert finding.affected == (arn("sagemaker", "endpoint/ranker"),)
    assert finding.actor.tool == "boto3"
    assert [entry.source.error for entry in history.entries(table, MODEL)] == ["GuardianRefused"]
    [wake] = shimmed.client("sqs").receive_message(QueueUrl=installed.wake_queue_url)["Messages"]
    assert wake["Body"] == "{}"


def test_a_stack_that_cannot_be_written_changes_no_verdict(run, shimmed, installed):
    add_endpoint(shimmed)
    shimmed.deny("dynamodb:*")

    def deploy(script):
        refusal_of(script.sagemaker.delete_model, ModelName="v1")
        script.sagemaker.delete_model(ModelName="v2")

    result = run(deploy, "--wait", 0, "--strict")
    assert result.status == 0
    assert "was not recorded" in result.err


def test_only_a_hold_on_what_is_unused_is_released_and_iam_may_lag(run, shimmed, table, monkeypatch):
    monkeypatch.setattr(interceptor, "RESEND_SECONDS", 0.01)
    add_endpoint(shimmed)
    models = [MODEL, arn("sagemaker", "model/v2")]
    for model in models:
        shimmed.client("sagemaker").add_tags(ResourceArn=model, Tags=[{"Key": TAG_KEY, "Value": TAG_VALUE}])
        table.write([held_row(model)])
    shimmed.forget()
    shimmed.deny("sagemaker:DeleteModel", times=2)

    def deploy(script):
        refusal_of(script.sagemaker.delete_model, ModelName="v1")
        script.sagemaker.delete_model(ModelName="v2")

    assert "Released the hold on model v2" in run(deploy, "--wait", 0).err
    assert [holds.load(table, model).state for model in models] == ["held", "off"]
    deletes = [call.operation for call in shimmed.calls if call.action.startswith("sagemaker:Delete")]
    assert deletes == ["DeleteTags", "DeleteModel", "DeleteModel", "DeleteModel"]

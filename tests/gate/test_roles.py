"""Roles and their policies, through the real `guardian run`."""

import threading
import time

import pytest
from botocore.exceptions import ReadTimeoutError

from guardian.gate.judging import in_flight, pending_batch
from testkit.account_log import allowing
from testkit.emulator import create_function, create_role
from tests.gate.deploys import add_policy, arn, function_with_role, policies, refusal_of

FUNCTION = arn("lambda", "function:orders")


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("iam", "lambda")


def remove(script, policy, role="orders"):
    return script.iam.delete_role_policy(RoleName=role, PolicyName=policy)


def refused(script, policy):
    return refusal_of(script.iam.delete_role_policy, RoleName="orders", PolicyName=policy)


def test_a_narrowing_and_a_swap_pass_but_not_the_last_policy(run, shimmed):
    function_with_role(shimmed, grants=("logs", "data"))
    function_with_role(shimmed, "bystander")
    shimmed.forget()

    def deploy(script):
        remove(script, "data")
        add_policy(script, "orders", "new")
        remove(script, "logs")
        assert FUNCTION in refused(script, "new")

    run(deploy, "--wait", 0, "--strict")
    assert not [call for call in shimmed.calls if "bystander" in str(call.params)]
    assert [call.operation for call in shimmed.calls].count("ListFunctions") == 1
    assert policies(shimmed, "orders") == ["new"]


def test_removals_that_come_apart_are_refused_together(run, shimmed, monkeypatch):
    monkeypatch.setattr(pending_batch, "GATHER_SECONDS", 1)
    function_with_role(shimmed, grants=("logs", "data"))

    def deploy(script):
        refusal_of(script.iam.delete_role, RoleName="orders")  # The first look is the slow one.
        first = script.pool.submit(refused, script, "logs")
        time.sleep(0.2)
        refused(script, "data")
        first.result()

    run(deploy, "--wait", 0)
    assert policies(shimmed, "orders") == ["data", "logs"]


def test_a_removal_that_aws_has_not_answered_counts_as_done(run, shimmed, aws, monkeypatch):
    monkeypatch.setattr(in_flight, "REPLY_SECONDS", 0.01)
    function_with_role(shimmed, grants=("logs", "data"))
    has_arrived, may_answer, answer = threading.Event(), threading.Event(), aws.answer

    def slowly(received):
        if b"DeleteRolePolicy" in received.body:
            has_arrived.set()
            may_answer.wait(10)
        return answer(received)

    aws.answer = slowly

    def deploy(script):
        first = script.pool.submit(remove, script, "logs")
        assert has_arrived.wait(10)
        refused(script, "data")
        may_answer.set()
        first.result()

    run(deploy, "--wait", 0)
    assert policies(shimmed, "orders") == ["data"]


def test_a_client_that_times_out_does_not_free_the_rest_of_its_batch(run, shimmed):
    function_with_role(shimmed, grants=("logs", "data"))

    def deploy(script):
        impatient = script.client("iam", config={"read_timeout": 0.3})
        with pytest.raises(ReadTimeoutError):
            impatient.delete_role(RoleName="orders")
        refusal_of(script.client("iam", config={}).delete_role_policy, RoleName="orders", PolicyName="data")

    run(deploy, "--wait", 2)
    assert policies(shimmed, "orders") == ["data", "logs"]


def test_a_policy_that_is_attached_again_and_then_removed_is_kept(run, shimmed):
    function_with_role(shimmed, grants=("logs", "data"))

    def rename(script):
        add_policy(script, "orders", "data")
        assert "moved block" in refused(script, "data")

    run(rename, "--wait", 0)


def test_the_race_of_a_role_rename_is_put_in_order(run, shimmed):
    function_with_role(shimmed)
    new = create_role(shimmed, "orders-v2")
    shimmed.lambda_.next_update("orders", seconds=0.2)

    def deploy(script):
        old = script.pool.submit(lambda: (remove(script, "logs"), script.iam.delete_role(RoleName="orders")))
        script.lambda_.update_function_configuration(FunctionName="orders", Role=new)
        old.result()

    assert run(deploy).status == 0
    names = [record["eventName"][:14] for record in shimmed.records()[-3:]]
    assert names == ["UpdateFunction", "DeleteRolePoli", "DeleteRole"]


def test_a_version_that_an_alias_routes_to_keeps_its_role_unless_allowed(run, shimmed):
    function_with_role(shimmed, grants=(), Publish=True)
    functions = shimmed.client("lambda")
    functions.create_alias(FunctionName="orders", Name="live", FunctionVersion="1")
    functions.update_function_configuration(FunctionName="orders", Role=create_role(shimmed, "orders-v2"))

    def deploy(script):
        assert f"{FUNCTION}:1" in refusal_of(script.iam.delete_role, RoleName="orders")

    run(deploy, "--wait", 0)
    result = run(lambda s: s.iam.delete_role(RoleName="orders"), "--allow", arn("iam", "role/team/ORDERS"))
    assert result.status == 0
    assert "deleted-in-use" in result.err


def test_a_role_is_looked_for_in_every_enabled_region_and_a_closed_one_is_named(run, shimmed):
    shimmed.ec2.regions += ["us-west-2", "sa-east-1"]
    shimmed.deny("*", region="sa-east-1")
    create_function(shimmed, "far", region="us-west-2")
    shimmed.client("iam").create_role(RoleName="spare", AssumeRolePolicyDocument="{}")

    def deploy(script):
        assert "function:far" in refusal_of(script.iam.delete_role, RoleName="far")
        script.iam.delete_role(RoleName="spare")

    assert "not sought in full in sa-east-1" in run(deploy, "--wait", 0).err
    assert [call.region for call in shimmed.calls if call.operation == "ListFunctions"].count(
        "sa-east-1"
    ) == 1


def test_a_role_is_looked_for_in_the_regions_that_are_set_or_called(run, shimmed, tmp_path, monkeypatch):
    for name, region in (("set", "eu-north-1"), ("called", "us-west-2")):
        create_function(shimmed, name, region=region)
    settings = tmp_path / "guardian.toml"
    settings.write_text('regions = ["eu-north-1"]\n[services]\nsagemaker = false\nautoscaling = false')
    monkeypatch.setenv("GUARDIAN_CONFIG", str(settings))

    def deploy(script):
        refusal_of(script.iam.delete_role, RoleName="set")
        script.client("lambda", "us-west-2").get_function(FunctionName="called")
        refusal_of(script.iam.delete_role, RoleName="called")

    run(deploy, "--wait", 0)
    listed = {call.region for call in shimmed.calls if call.operation == "ListFunctions"}
    assert listed == {"eu-west-1", "eu-north-1", "us-west-2"}
    assert "sagemaker" not in {call.service for call in shimmed.calls}


def test_a_user_that_goes_in_the_middle_of_a_read_leaves_no_doubt(run, shimmed, aws):
    function_with_role(shimmed)
    answer = aws.answer

    def deleting(received):
        if "/aliases" in received.target:
            aws.answer = answer  # The aliases are asked for again, by a second read.
            shimmed.client("lambda").delete_function(FunctionName="orders")
        return answer(received)

    aws.answer = deleting
    assert run(lambda script: remove(script, "logs"), "--wait", 0, "--strict").err == ""


@pytest.mark.parametrize("is_managed", [False, True])
@pytest.mark.parametrize("is_granted_again", [False, True])
def test_a_lost_permission_is_judged_at_the_end_of_the_run(
    run, shimmed, only_services, is_managed, is_granted_again
):
    only_services("iam", "lambda", "sqs")
    function_with_role(shimmed, grants=())
    iam, reads, other = shimmed.client("iam"), allowing("sqs:*", Resource="*"), allowing("s3:*", Resource="*")
    put = {"RoleName": "orders", "PolicyName": "access"}
    if is_managed:
        policy = iam.create_policy(PolicyName="access", PolicyDocument=reads)["Policy"]["Arn"]
        iam.attach_role_policy(RoleName="orders", PolicyArn=policy)
    else:
        iam.put_role_policy(**put, PolicyDocument=reads)
    shimmed.client("sqs").create_queue(QueueName="jobs")
    shimmed.client("lambda").create_event_source_mapping(
        FunctionName="orders", EventSourceArn=arn("sqs", "jobs")
    )

    def deploy(script):
        if is_managed:
            script.iam.create_policy_version(PolicyArn=policy, PolicyDocument=other, SetAsDefault=True)
        else:
            script.iam.put_role_policy(**put, PolicyDocument=other)
        if is_granted_again:
            script.iam.put_role_policy(RoleName="orders", PolicyName="queue", PolicyDocument=reads)

    result = run(deploy)
    assert (result.status, "lost sqs:ReceiveMessage" in result.err) == (
        (0, False) if is_granted_again else (1, True)
    )


@pytest.mark.parametrize("is_still_named", [True, False])
def test_a_role_loses_every_call_on_what_an_environment_names(run, shimmed, only_services, is_still_named):
    only_services("iam", "lambda", "sqs")
    function_with_role(shimmed, grants=())
    put = {"RoleName": "orders", "PolicyName": "access"}
    shimmed.client("iam").put_role_policy(
        **put, PolicyDocument=allowing("sqs:*", Resource=arn("sqs", "jobs"))
    )
    shimmed.client("sqs").create_queue(QueueName="jobs")

    def name(functions, queue):
        functions.update_function_configuration(
            FunctionName="orders", Environment={"Variables": {"Q": queue}}
        )

    def deploy(script):
        script.iam.put_role_policy(**put, PolicyDocument=allowing("logs:*", Resource="*"))
        if not is_still_named:
            name(script.client("lambda"), "none")

    name(shimmed.client("lambda"), arn("sqs", "jobs"))
    assert ("lost every action on queue jobs" in run(deploy).err) is is_still_named

"""Deleting what is in use, through the real `guardian run`."""

import threading

import pytest
from botocore.exceptions import ClientError

from guardian.graph import freshness
from testkit.emulator import create_function, create_role
from tests.gate.deploys import add_cluster, add_config, add_endpoint, add_policy, arn, policies, refusal_of

CONFIG, MODEL = arn("sagemaker", "endpoint-config/v1"), arn("sagemaker", "model/v1")
ENDPOINT = arn("sagemaker", "endpoint/ranker")


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("iam", "lambda", "sagemaker", "eks")


def operations(shim):
    return [call.operation for call in shim.calls]


def test_the_sdks_teardown_order_is_refused_and_the_allow_that_it_names_works(run, shimmed):
    add_endpoint(shimmed)

    def refused(script):
        message = refusal_of(script.sagemaker.delete_endpoint_config, EndpointConfigName="v1")
        assert ENDPOINT in message
        assert "create_before_destroy" in message
        assert "Waiting cannot save a script that deletes the users only after this call" in message
        assert message.endswith(f"--allow {CONFIG}")
        assert ENDPOINT in refusal_of(script.sagemaker.delete_model, ModelName="v1")
        return 5

    result = run(refused, "--wait", 0.1)
    assert (result.status, result.out) == (5, "")
    assert "Refused DeleteEndpointConfig" in result.err
    assert not {"DeleteEndpointConfig", "DeleteModel"} & set(operations(shimmed))
    assert operations(shimmed).count("ListEndpoints") == 1
    assert "ListFunctions" not in operations(shimmed)

    def teardown(script):
        script.sagemaker.delete_model(ModelName="v1")
        script.sagemaker.delete_endpoint_config(EndpointConfigName="v1")
        script.sagemaker.delete_endpoint(EndpointName="ranker")

    result = run(teardown, "--allow", CONFIG.replace("v1", "V1"), "--allow", MODEL)
    assert result.status == 0
    assert "deleted-in-use" not in result.err


def test_a_delete_just_after_the_update_lands_is_never_held(run, shimmed, monkeypatch):
    monkeypatch.setattr(freshness, "FRESH", 15)
    add_endpoint(shimmed)

    def deploy(script):
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")
        script.sagemaker.delete_endpoint_config(EndpointConfigName="v1")
        script.sagemaker.delete_model(ModelName="v1")
        refusal_of(script.sagemaker.delete_model, ModelName="v2")

    result = run(deploy, "--wait", 0, "--strict")
    assert result.status == 0
    assert result.err.count("guardian:") == 1


def test_a_model_that_the_new_config_shares_stays_in_use(run, shimmed):
    add_endpoint(shimmed)
    add_config(shimmed, "v3", model="v1")

    def deploy(script):
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v3")
        script.sagemaker.delete_endpoint_config(EndpointConfigName="v1")
        refusal_of(script.sagemaker.delete_model, ModelName="v1")

    run(deploy, "--wait", 0)


def test_an_instant_rollback_keeps_the_old_config_and_fails_the_run(run, shimmed):
    add_endpoint(shimmed)
    shimmed.sagemaker.next_update("ranker", fails=True)

    def deploy(script):
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")
        message = refusal_of(script.sagemaker.delete_endpoint_config, EndpointConfigName="v1")
        assert "The update of endpoint ranker to v2 failed" in message

    result = run(deploy, "--wait", 0.5)
    assert result.status == 1
    assert "update-failed" in result.err


def test_a_held_delete_goes_on_when_its_user_leaves_and_holds_up_no_other(run, shimmed, aws):
    add_endpoint(shimmed)
    was_read, answer = threading.Event(), aws.answer

    def noticing(received):
        if received.headers.get("X-Amz-Target", "").endswith("DescribeEndpointConfig"):
            was_read.set()
        return answer(received)

    aws.answer = noticing

    def destroy(script):
        held = script.pool.submit(script.sagemaker.delete_endpoint_config, EndpointConfigName="v1")
        assert was_read.wait(10)
        script.sagemaker.delete_endpoint_config(EndpointConfigName="v2")
        assert not held.done()
        script.sagemaker.delete_endpoint(EndpointName="ranker")
        held.result()

    assert run(destroy).status == 0
    deletes = [name for name in operations(shimmed) if name.startswith("Delete")]
    assert deletes == ["DeleteEndpointConfig", "DeleteEndpoint", "DeleteEndpointConfig"]


def test_a_user_that_left_behind_the_gates_back_is_not_held_against_a_call(run, shimmed):
    add_endpoint(shimmed)

    def deploy(script):
        refusal_of(script.sagemaker.delete_model, ModelName="v1")
        shimmed.client("sagemaker").delete_endpoint(EndpointName="ranker")
        script.sagemaker.delete_model(ModelName="v1")

    run(deploy, "--wait", 0)


def test_a_user_made_after_the_listing_counts(run, shimmed):
    add_config(shimmed, "v1")
    add_config(shimmed, "v2")

    def deploy(script):
        script.sagemaker.delete_model(ModelName="v2")
        script.sagemaker.create_endpoint(EndpointName="ranker", EndpointConfigName="v1")
        refusal_of(script.sagemaker.delete_model, ModelName="v1")

    run(deploy, "--wait", 0)
    assert operations(shimmed).count("ListEndpoints") == 1


def test_deleting_what_is_already_gone_gets_awss_own_answer(run, shimmed):
    add_endpoint(shimmed)
    shimmed.client("sagemaker").delete_endpoint_config(EndpointConfigName="v1")

    def deploy(script):
        with pytest.raises(ClientError, match="Could not find"):
            script.sagemaker.delete_endpoint_config(EndpointConfigName="v1")

    assert run(deploy, "--wait", 0).err == ""


def test_report_only_stops_nothing_and_reports_the_harm(run, shimmed):
    add_endpoint(shimmed)
    shimmed.sagemaker.next_update("ranker", fails=True)

    def deploy(script):
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")
        script.sagemaker.delete_endpoint_config(EndpointConfigName="v1")

    result = run(deploy, "--report-only")
    assert result.status == 0
    assert "Report only: would hold DeleteEndpointConfig" in result.err
    assert "deleted-in-use" in result.err
    assert "Would exit with status 1: an update failed" in result.err


def test_a_failed_read_is_a_refusal_unless_it_can_hide_no_user(run, shimmed):
    add_endpoint(shimmed)
    shimmed.deny("sagemaker:ListEndpoints")

    def deploy(script):
        assert "sagemaker:ListEndpoints" in refusal_of(script.sagemaker.delete_model, ModelName="v2")
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")
        # One known user proves use, whatever else is hidden.
        assert ENDPOINT in refusal_of(script.sagemaker.delete_model, ModelName="v2")
        shimmed.allow()
        shimmed.deny("sagemaker:ListTags")
        script.sagemaker.delete_model(ModelName="v1")

    run(deploy, "--wait", 0)
    shimmed.deny("sagemaker:ListEndpoints")
    result = run(lambda script: script.sagemaker.delete_model(ModelName="v2"), "--fail-open")
    assert result.status == 0
    assert "cannot tell" in result.err


def test_a_fault_in_the_gate_is_a_refusal(run, shimmed, monkeypatch):
    monkeypatch.setattr("guardian.engine.forecast.evaluate", None)

    def deploy(script):
        assert "TypeError" in refusal_of(script.sagemaker.delete_model, ModelName="v1")

    run(deploy)


def test_a_destroy_may_strip_a_cluster_only_while_its_node_group_goes(run, shimmed):
    add_cluster(shimmed)
    add_policy(shimmed, "prod-nodes", "nodes")
    shared = create_role(shimmed, "shared")
    create_function(shimmed, "orders", shared)
    shimmed.client("eks").create_cluster(name="other", roleArn=shared, resourcesVpcConfig={})
    shimmed.eks.next_delete("prod/general", running=True)

    def destroy(script):
        refusal_of(script.iam.delete_role_policy, RoleName="prod", PolicyName="cluster")
        script.eks.delete_nodegroup(clusterName="prod", nodegroupName="general")
        script.iam.delete_role_policy(RoleName="prod-nodes", PolicyName="nodes")
        script.iam.delete_role_policy(RoleName="prod", PolicyName="cluster")
        refusal_of(script.iam.delete_role, RoleName="shared")
        shimmed.eks.finish("prod/general")
        refusal_of(script.iam.delete_role, RoleName="prod")

    result = run(destroy, "--wait", 0)
    assert policies(shimmed, "prod") == []
    assert result.status == 1
    assert "Role prod lost its last policy while cluster prod still uses it" in result.err


def test_a_users_delete_that_got_no_reply_frees_nothing(run, shimmed, aws):
    add_endpoint(shimmed)
    answer = aws.answer
    aws.answer = lambda r: None if r.headers.get("X-Amz-Target", "").endswith("DeleteEndpoint") else answer(r)

    def destroy(script):
        with pytest.raises(ClientError, match="GuardianBadGateway"):
            script.sagemaker.delete_endpoint(EndpointName="ranker")
        refusal_of(script.sagemaker.delete_model, ModelName="v1")

    run(destroy, "--wait", 0)

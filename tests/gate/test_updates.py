"""Releases that cannot fit, and what the gate does when the command has ended."""

import io
import os
import signal
import subprocess
import sys
import zipfile

import pytest

from testkit.emulator import create_function
from tests.gate.deploys import add_cluster, add_endpoint, arn, refusal_of

GROUP = {"clusterName": "prod", "nodegroupName": "general"}
ORDERS = {"FunctionName": "orders"}


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("iam", "lambda", "sagemaker", "eks")


def update_endpoint(script):
    script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v2")


def publish(aws, code):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("index.py", code)
    aws.client("lambda").update_function_code(**ORDERS, ZipFile=packed.getvalue(), Publish=True)


def reserve(aws, version):
    aws.client("lambda").put_provisioned_concurrency_config(
        **ORDERS, Qualifier=version, ProvisionedConcurrentExecutions=2
    )


def unreserve(aws, version):
    aws.client("lambda").delete_provisioned_concurrency_config(**ORDERS, Qualifier=version)


def test_a_stale_release_is_refused_when_strict_and_the_right_one_is_named(run, shimmed):
    add_cluster(shimmed, version="1.29", amiType="AL2023_x86_64_STANDARD")
    shimmed.client("eks").update_cluster_version(name="prod", version="1.30")
    shimmed.eks.correct_stale_releases()
    stale = GROUP | {"version": "1.30", "releaseVersion": "1.29.0-20240227"}

    def strict(script):
        assert "1.30.0-20260210" in refusal_of(script.eks.update_nodegroup_version, **stale)

    run(strict, "--strict")
    result = run(lambda script: script.eks.update_nodegroup_version(**stale))
    assert result.status == 0
    assert "1.30.0-20260210" in result.err


def test_a_bottlerocket_release_passes_and_its_failed_update_fails_the_run(run, shimmed):
    add_cluster(shimmed, amiType="BOTTLEROCKET_x86_64")
    shimmed.eks.next_update("prod/general", fails=True, seconds=0.2)
    release = GROUP | {"releaseVersion": "1.20.0-20240227"}
    result = run(lambda script: script.eks.update_nodegroup_version(**release), "--strict")
    assert (result.status, result.out) == (1, "")
    assert "PodEvictionFailure" in result.err


@pytest.mark.parametrize(("fails", "own", "status"), [(True, 0, 1), (False, 7, 7)])
def test_an_update_is_followed_to_its_end(run, shimmed, fails, own, status):
    add_endpoint(shimmed)
    shimmed.sagemaker.next_update("ranker", fails=fails, seconds=0.4, reason="No capacity" if fails else None)
    result = run(lambda script: update_endpoint(script) or own)
    assert result.status == status
    assert ("No capacity" in result.err) == fails
    assert (
        shimmed.client("sagemaker").describe_endpoint(EndpointName="ranker")["EndpointStatus"] == "InService"
    )


def test_an_update_that_cannot_be_followed_fails_the_run(run, shimmed):
    add_endpoint(shimmed)
    shimmed.deny("sagemaker:DescribeEndpoint")
    result = run(update_endpoint)
    assert result.status == 3
    assert "How the update of endpoint ranker ends is not known: sagemaker:DescribeEndpoint" in result.err

    def back(script):
        script.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="v1")

    assert run(back, "--fail-open").status == 0


def test_only_concurrency_that_this_run_strands_fails_it(run, shimmed):
    create_function(shimmed, "orders", Publish=True)
    reserve(shimmed, "1")
    result = run(lambda script: publish(script, "two"))
    assert result.status == 1
    assert "left-behind" in result.err
    assert run(lambda script: publish(script, "three")).status == 0


def test_concurrency_that_moves_passes_and_concurrency_that_is_dropped_needs_allowing(run, shimmed):
    create_function(shimmed, "orders", Publish=True)
    reserve(shimmed, "1")
    assert run(lambda s: (unreserve(s, "1"), publish(s, "two"), reserve(s, "2"))).status == 0
    assert run(lambda s: (unreserve(s, "2"), publish(s, "three"))).status == 1
    reserve(shimmed, "3")
    allow = ("--allow", arn("lambda", "function:orders"))
    assert run(lambda s: (unreserve(s, "3"), publish(s, "four")), *allow).status == 0


def test_an_alias_that_was_on_the_newest_version_gets_a_note(run, shimmed):
    create_function(shimmed, "orders", Publish=True)
    publish(shimmed, "two")
    for name, version in (("pinned", "1"), ("live", "2"), ("beta", "2")):
        shimmed.client("lambda").create_alias(**ORDERS, Name=name, FunctionVersion=version)

    def deploy(script):
        publish(script, "three")
        script.lambda_.update_alias(**ORDERS, Name="beta", FunctionVersion="3")

    result = run(deploy)
    [note] = [line for line in result.err.splitlines() if "newest" in line]
    assert result.status == 0
    assert "live" in note
    assert "It is on 2, and the newest is now 3" in note


@pytest.mark.parametrize("has_ended", [True, False])
def test_ctrl_c_leaves_the_update_of_an_unchanged_script_unfollowed(shimmed, has_ended):
    add_endpoint(shimmed)
    shimmed.sagemaker.next_update("ranker", running=True)
    script = """if True:
        import botocore.session
        client = botocore.session.Session().create_client("sagemaker")
        client.update_endpoint(EndpointName="ranker", EndpointConfigName=input())
        print("deployed", flush=True)
        input()
    """
    command = [sys.executable, "-m", "guardian", "run", sys.executable, "-c", script]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, env=os.environ | {"GUARDIAN_CONFIG": ""}) as gate:
        try:
            gate.stdin.write("v2\n\n" if has_ended else "v2\n")
            gate.stdin.flush()
            assert gate.stdout.readline() == "deployed\n"
            assert not has_ended or "Following the update of endpoint ranker" in gate.stderr.readline()
        finally:
            gate.send_signal(signal.SIGINT)
        gate.wait(timeout=20)
        out, err = gate.communicate()
    assert (gate.returncode, out) == (130, "")
    assert "the gate was stopped first" in err


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "no command"),
        (["--wait", "-1", "true"], "--wait takes"),
        (["--wait", "nan", "true"], "--wait takes"),
        (["--follow", "soon", "true"], "--follow takes"),
        (["--report", "gate.txt", "true"], "ends in .md, .json or .sarif"),
        (["--report", "/no/such/place/gate.json", "true"], "cannot write"),
        (["--allow", "orders", "true"], "one whole ARN"),
        (["--allow", "arn:aws:s3:::bucket", "true"], "no kind of resource"),
        (["--read-role", "reader", "true"], "a role's ARN"),
    ],
)
def test_bad_usage_says_why(guardian, arguments, reason):
    result = guardian("run", *arguments)
    assert result.status == 2
    assert reason in result.err

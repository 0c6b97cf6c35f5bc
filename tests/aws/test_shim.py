"""The shim behaves as AWS does where other tests lean on it."""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from testkit.emulator import ACCOUNT, Emulator, create_function, create_role
from testkit.shim import Shim, replies
from testkit.shim.wire import Call

pytestmark = pytest.mark.slow

ROLE = f"arn:aws:iam::{ACCOUNT}:role/any"
GROUP = {"clusterName": "prod", "nodegroupName": "general"}


@pytest.fixture
def sagemaker(shimmed):
    client = shimmed.client("sagemaker")
    client.create_model(ModelName="m", ExecutionRoleArn=ROLE, PrimaryContainer={"Image": "serving"})
    variant = {"VariantName": "v", "ModelName": "m", "InstanceType": "ml.m5.large", "InitialInstanceCount": 1}
    for name in ("old", "new"):
        client.create_endpoint_config(EndpointConfigName=name, ProductionVariants=[variant])
    client.create_endpoint(EndpointName="ranker", EndpointConfigName="old")
    return client


@pytest.fixture
def eks(shimmed):
    client = shimmed.client("eks")
    client.create_cluster(name="prod", version="1.32", roleArn=ROLE, resourcesVpcConfig={})
    client.create_nodegroup(**GROUP, nodeRole=ROLE, subnets=["subnet-1"])
    client.update_cluster_version(name="prod", version="1.33")
    return client


@pytest.fixture
def functions(shimmed):
    create_function(shimmed, "orders", Publish=True, Environment={"Variables": {"KEY": "hunter2"}})
    return shimmed.client("lambda")


@pytest.mark.parametrize(
    ("outcome", "config"),
    [({}, "new"), ({"fails": True}, "old"), ({"fails": True, "reason": "Unhealthy"}, "old")],
)
def test_an_endpoint_update_runs_and_then_lands_or_rolls_back(shimmed, sagemaker, outcome, config):
    shimmed.sagemaker.next_update("ranker", running=True, **outcome)
    sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="new")
    during = sagemaker.describe_endpoint(EndpointName="ranker")
    assert during["EndpointConfigName"] == "old"
    assert during["PendingDeploymentSummary"]["EndpointConfigName"] == "new"
    assert sagemaker.list_endpoints()["Endpoints"][0]["EndpointStatus"] == "Updating"
    shimmed.sagemaker.finish("ranker")
    after = sagemaker.describe_endpoint(EndpointName="ranker")
    assert (after["EndpointStatus"], after["EndpointConfigName"]) == ("InService", config)
    assert after.get("FailureReason") == outcome.get("reason")
    last = shimmed.events()[-1]["detail"]
    assert (last["EndpointStatus"], last["EndpointConfigName"]) == ("IN_SERVICE", config)


def test_an_endpoint_whose_config_is_gone_cannot_be_updated(shimmed, sagemaker):
    assert "DataCaptureConfig" not in sagemaker.describe_endpoint_config(EndpointConfigName="old")
    assert "VpcConfig" not in sagemaker.describe_model(ModelName="m")
    sagemaker.delete_endpoint_config(EndpointConfigName="old")
    with pytest.raises(ClientError, match=r'Could not find endpoint configuration "arn:\S+/old"'):
        sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="new")
    assert shimmed.records()[-1]["errorCode"] == "ValidationException"


@pytest.mark.parametrize(("fails", "status"), [(False, "READY"), (True, "FAILED")])
def test_provisioned_concurrency(shimmed, functions, fails, status):
    version = {"FunctionName": "orders", "Qualifier": "1"}
    shimmed.lambda_.next_concurrency("orders", fails=fails)
    put = functions.put_provisioned_concurrency_config
    assert put(**version, ProvisionedConcurrentExecutions=2)["Status"] == "IN_PROGRESS"
    assert functions.get_provisioned_concurrency_config(**version)["Status"] == status
    listed = functions.list_provisioned_concurrency_configs(FunctionName="orders")
    assert listed["ProvisionedConcurrencyConfigs"][0]["FunctionArn"].endswith(":function:orders:1")
    functions.delete_provisioned_concurrency_config(**version)
    with pytest.raises(ClientError, match="ProvisionedConcurrencyConfigNotFoundException"):
        functions.get_provisioned_concurrency_config(**version)
    with pytest.raises(ClientError, match="unpublished"):
        put(FunctionName="orders", Qualifier="$LATEST", ProvisionedConcurrentExecutions=2)


def test_a_function_update_can_be_rejected_or_fail(shimmed, functions):
    role = create_role(shimmed, "next")
    shimmed.lambda_.reject_role("orders")
    for rejected in (role, ROLE):
        with pytest.raises(ClientError, match="cannot be assumed"):
            functions.update_function_configuration(FunctionName="orders", Role=rejected)
    shimmed.lambda_.next_update("orders", fails=True)
    accepted = functions.update_function_configuration(FunctionName="orders", Role=role)
    after = functions.get_function_configuration(FunctionName="orders")
    assert (accepted["LastUpdateStatus"], after["LastUpdateStatus"]) == ("InProgress", "Failed")
    assert after["Role"].endswith("/orders")
    assert shimmed.records()[-1]["eventName"] == "UpdateFunctionConfiguration20150331v2"


def test_functions_are_listed_in_pages(shimmed, functions):
    create_function(shimmed, "other")
    functions.delete_function(FunctionName="orders", Qualifier="1")
    pages = functions.get_paginator("list_functions").paginate(PaginationConfig={"PageSize": 1})
    assert [[f["FunctionName"] for f in page["Functions"]] for page in pages] == [["orders"], ["other"]]


def test_a_stale_release_is_rejected_or_corrected(shimmed, eks):
    stale = eks.describe_nodegroup(**GROUP)["nodegroup"]["releaseVersion"]
    path = "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/release_version"
    right = shimmed.client("ssm").get_parameter(Name=path)["Parameter"]["Value"]
    with pytest.raises(ClientError, match=f"{stale} is invalid. Allowed release version is {right}"):
        eks.update_nodegroup_version(**GROUP, version="1.33", releaseVersion=stale)
    shimmed.eks.correct_stale_releases()
    update = eks.update_nodegroup_version(**GROUP, version="1.33", releaseVersion=stale)["update"]
    assert {"type": "ReleaseVersion", "value": right} in update["params"]
    assert eks.describe_nodegroup(**GROUP)["nodegroup"]["releaseVersion"] == right


def test_a_node_group_update_can_fail(shimmed, eks):
    shimmed.eks.next_update("prod/general", fails=True)
    eks.update_nodegroup_version(**GROUP)
    [update_id] = eks.list_updates(name="prod", nodegroupName="general")["updateIds"]
    update = eks.describe_update(name="prod", nodegroupName="general", updateId=update_id)["update"]
    assert (update["status"], update["errors"][0]["errorCode"]) == ("Failed", "PodEvictionFailure")
    assert eks.describe_nodegroup(**GROUP)["nodegroup"]["version"] == "1.32"
    assert eks.list_addons(clusterName="prod")["addons"] == []


def test_a_node_group_takes_its_time_to_go(shimmed, eks):
    shimmed.clock = lambda: 2e9
    shimmed.eks.next_delete("prod/general", seconds=300)
    eks.delete_nodegroup(**GROUP)
    assert eks.describe_nodegroup(**GROUP)["nodegroup"]["status"] == "DELETING"
    shimmed.clock = lambda: 2e9 + 300
    assert eks.list_nodegroups(clusterName="prod")["nodegroups"] == []
    assert eks.delete_cluster(name="prod")["cluster"]["version"] == "1.33"


def test_mutating_calls_become_cloudtrail_records(shimmed, functions):
    shimmed.client("iam").tag_role(RoleName="orders", Tags=[{"Key": "Team", "Value": "shop"}])
    functions.get_function(FunctionName="orders")
    role, function, tag = shimmed.records()
    assert (role["awsRegion"], role["responseElements"]["role"]["roleName"]) == ("us-east-1", "orders")
    assert function["eventName"] == "CreateFunction20150331"
    assert function["responseElements"]["version"] == "1"
    assert "hunter2" not in json.dumps(shimmed.events())
    assert tag["requestParameters"] == {"roleName": "orders", "tags": [{"key": "Team", "value": "shop"}]}
    assert (shimmed.calls[-1].action, shimmed.calls[-1].params) == (
        "lambda:GetFunction",
        {"FunctionName": "orders"},
    )
    pages = shimmed.client("cloudtrail", "us-east-1").get_paginator("lookup_events")
    found = pages.paginate(PaginationConfig={"PageSize": 1}).search("Events[].CloudTrailEvent")
    assert list(map(json.loads, found)) == [tag, role]


@pytest.mark.parametrize(
    ("service", "method", "denied", "throttled"),
    [
        ("iam", "list_roles", "AccessDenied", "Throttling"),
        ("lambda", "list_functions", "AccessDeniedException", "TooManyRequestsException"),
        ("sagemaker", "list_models", "AccessDeniedException", "ThrottlingException"),
        ("s3", "list_buckets", "AccessDenied", "SlowDown"),
    ],
)
def test_refusals_come_in_the_service_s_own_format(shimmed, service, method, denied, throttled):
    call = getattr(shimmed.client(service), method)
    shimmed.deny(f"{service}:List*", times=1)
    shimmed.throttle("*", times=1)
    for code in (denied, throttled):
        with pytest.raises(ClientError, match=rf"\({code}\)"):
            call()
    assert call()["ResponseMetadata"]["HTTPStatusCode"] == 200


def test_s3_objects_pass_through_whole(shimmed):
    s3 = shimmed.client("s3", "us-east-1")
    s3.create_bucket(Bucket="logs")
    s3.put_object(Bucket="logs", Key="a b/é+.gz", Body=b"\x00\xff" * 5000)
    assert s3.head_object(Bucket="logs", Key="a b/é+.gz")["ContentLength"] == 10000
    assert s3.get_object(Bucket="logs", Key="a b/é+.gz")["Body"].read() == b"\x00\xff" * 5000
    assert s3.list_objects_v2(Bucket="logs")["Contents"][0]["Key"] == "a b/é+.gz"


def test_replies_are_held_to_the_model():
    call = Call("eks", "eu-west-1", "DescribeUpdate", {})
    assert not replies.faults(call, {"update": {"status": "Failed"}})
    assert len(replies.faults(call, {"update": {"status": "Broken", "colour": "red"}})) == 2


def test_the_upstream_must_be_plain_loopback():
    with pytest.raises(ValueError, match="must be on"):
        Shim("https://127.0.0.1:1")


def test_it_runs_as_a_process_that_is_steered_over_http(moto):
    command = [sys.executable, "-m", "testkit.shim", moto.url]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]
    ) as process:
        try:
            shim = Emulator()
            shim.url = process.stdout.readline().strip()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(f"{shim.url}/_shim/deny", b'{"action": "iam:DeleteRole"}').close()
            with pytest.raises(ClientError, match="AccessDenied"):
                shim.client("iam").delete_role(RoleName="any")
            with opener.open(f"{shim.url}/_shim/records") as reply:
                assert [record["errorCode"] for record in json.load(reply)] == ["AccessDenied"]
        finally:
            process.terminate()

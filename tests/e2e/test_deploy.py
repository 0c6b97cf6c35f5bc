"""`make deploy` and the stack set's templates deploy to ministack, which runs the functions."""

import json
import re
import sys
import time

import pytest

from testkit import emulator as accounts
from testkit.emulator import ACCOUNT, REGION
from testkit.ministack import ministack
from testkit.shim import Shim
from testkit.slack import text_of
from tests.e2e.account import Account, deployed
from tests.handlers.deployment import drain, start_trail, subscribe

pytestmark = pytest.mark.e2e


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("deploy")) as account:
        yield account


def test_make_deploy_names_the_account_and_its_regions_first_and_ends_with_doctor(account):
    plan, _, verdicts = account.printed.partition("`guardian doctor` says:")
    assert f"This will change account {ACCOUNT}" in plan
    assert f"{REGION}: deploy Guardian" in plan and "us-east-1: bootstrap the CDK" in plan
    passed = {line.split()[1] for line in verdicts.splitlines() if line.startswith(("ok", "warning"))}
    assert {"trail", "rules", "alarms", "sweep"} <= passed
    assert f"bin/guardian drill --region {REGION}" in verdicts


def test_one_deploy_installs_every_region(account):
    assert account.parameter()["forwarding_regions"] == ["us-east-1"]
    pointer = account.parameter("us-east-1")
    rules = account.client("events", "us-east-1").list_rules()["Rules"]
    assert pointer["home_region"] == REGION
    assert {rule["Name"] for rule in rules} == set(pointer["rules"])


def alert_of_a_deleted_role(account):
    inbox = subscribe(account.emulator, account.parameter()["topic_arn"])
    shim = Shim(account.emulator.url)  # It stands in for CloudTrail.
    try:
        accounts.create_function(shim, "orders")
        time.sleep(1)  # Events of one second are read in the safest order.
        shim.client("iam").delete_role(RoleName="orders")
    finally:
        shim.stop()
    account.deliver(shim.events())
    (alert,) = map(json.loads, account.eventually(lambda: drain(account.client("sqs"), inbox)))
    return alert


def test_a_role_deleted_under_a_function_becomes_a_confirmed_finding_and_an_alert(account):
    alert = alert_of_a_deleted_role(account)
    assert (alert["rule"], alert["status"], alert["confirmed"]) == ("deleted-in-use", "open", True)
    assert alert["resource"] == f"arn:aws:iam::{ACCOUNT}:role/orders"
    assert alert["affected"] == [f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:orders"]
    assert alert["id"] in text_of(account.eventually(lambda: account.slack.posts)[0])
    assert [finding["id"] for finding in account.guardian("findings")["findings"]] == [alert["id"]]


def test_the_deployed_sweep_runs(account):
    name = account.parameter()["functions"]["sweep"]
    reply = account.client("lambda").invoke(FunctionName=name, Payload="{}")
    assert "FunctionError" not in reply, reply["Payload"].read()
    key = {"pk": {"S": "sweep"}, "sk": {"S": "status"}}
    row = account.client("dynamodb").get_item(TableName=account.parameter()["table"], Key=key)
    assert json.loads(row["Item"]["body"]["S"])["number"] == 1


def test_a_drill_passes_and_stays_out_of_audits(account):
    before, inbox = (
        account.guardian("findings"),
        subscribe(account.emulator, account.parameter()["topic_arn"]),
    )
    status, steps = account.drill("--wait", "90s")
    assert {name: step for name, step in steps.items() if step["status"] != "ok"}.keys() == {"hold"}, steps
    assert (status, "alert ops" in steps) == (0, True)
    assert account.guardian("findings") == before
    assert account.guardian("findings", "--resource", "guardian-drill-*")["findings"]
    assert {json.loads(each)["severity"] for each in drain(account.client("sqs"), inbox)} == {"info"}
    # Slack's message is edited when the finding is resolved.
    titles = [text_of(post).partition("\n")[0] for post in account.slack.posts]
    assert any(re.search("Drill(, resolved)?: Role guardian-drill-", each) for each in titles), titles


def test_the_table_outlives_an_uninstall_and_does_not_block_the_next_install(account):
    table, assembly = account.parameter()["table"], f"--app={account.folder}/cdk.out"
    account.cdk("destroy", "--all", "--force", assembly)
    assert account.client("dynamodb").list_tables()["TableNames"] == [table]
    account.cdk("deploy", "--all", "--require-approval", "never", assembly)
    assert account.parameter()["table"] in account.client("dynamodb").list_tables()["TableNames"]


def test_the_stack_set_s_templates_deploy_with_no_bootstrap_and_alert_the_hub(tmp_path):
    with ministack() as emulator:
        account, hub = (
            Account(emulator, None, tmp_path),
            emulator.client("sns").create_topic(Name="hub")["TopicArn"],
        )
        (tmp_path / "guardian.toml").write_text(f'settling_seconds = 2\nalerts.topic_arn = "{hub}"')
        account.run(sys.executable, "-m", "guardian", "stackset", "-o", tmp_path / "out")
        start_trail(emulator)
        bucket = emulator.client("s3")
        bucket.create_bucket(Bucket="code", CreateBucketConfiguration={"LocationConstraint": REGION})
        for path in tmp_path.glob("out/*"):
            bucket.put_object(Bucket="code", Key=path.name, Body=path.read_bytes())
        for region, name, values in (
            (REGION, "home", {"CodeBucket": "code", "ReaderAccount": "444455556666"}),
            ("us-east-1", "forwarding-us-east-1", {}),
        ):
            stacks = emulator.client("cloudformation", region)
            parameters = [{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()]
            stacks.create_stack(
                StackName=name,
                TemplateURL=f"{emulator.url}/code/{name}.json",
                Parameters=parameters,
                Capabilities=["CAPABILITY_NAMED_IAM"],
            )
            stacks.get_waiter("stack_create_complete").wait(StackName=name, WaiterConfig={"Delay": 1})
        assert account.parameter()["topic_arn"] == hub
        assert account.parameter("us-east-1")["home_region"] == REGION
        alert = alert_of_a_deleted_role(account)
        assert (alert["rule"], alert["confirmed"]) == ("deleted-in-use", True)

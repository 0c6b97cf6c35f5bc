"""`make deploy` and the stack set's templates deploy to ministack, which runs the functions."""

import json
import os
import platform
import shlex
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from testkit import emulator as accounts
from testkit.emulator import ACCOUNT, REGION
from testkit.ministack import HOME, ministack
from testkit.shim import Shim
from testkit.slack import Slack, text_of
from tests.handlers.deployment import drain, start_trail, subscribe

pytestmark = pytest.mark.e2e

ROOT = Path(__file__).parents[2]
SETTINGS = f"""
home_region = "{REGION}"
settling_seconds = 2
[alerts.slack.ops]
secret = "guardian/slack"
channel = "#ops"
api_url = "{{}}"
"""


class Account:
    def __init__(self, emulator, slack, folder):
        self.emulator, self.slack, self.folder = emulator, slack, folder
        self.client = emulator.client
        # ministack runs the code on its own Python, and on this machine.
        version = "import sys; print(*sys.version_info[:2], sep='.', end='')"
        target = (
            f"{subprocess.check_output([HOME / 'bin/python', '-c', version], text=True)}-{platform.machine()}"
        )
        self._options = (
            "--no-ec2creds",
            f"--context=guardian:asset-target={target}",
            f"--output={folder}/cdk.out",
        )
        self._environment = os.environ | {
            "CDK_CONTEXT_JSON": json.dumps({"guardian:asset-target": target}),
            "AWS_ENDPOINT_URL": emulator.url,
            "AWS_REGION": REGION,
            "CDK_HOME": str(folder / "cdk-home"),
            "GUARDIAN_CONFIG": str(folder / "guardian.toml"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def run(self, *command):
        done = subprocess.run(
            command, cwd=ROOT, env=self._environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def cdk(self, *arguments):
        return self.run(ROOT / ".tools/cdk/node_modules/.bin/cdk", *arguments, "--no-notices", *self._options)

    def make_deploy(self):
        """`-o` skips the install of what this environment has already."""
        options = f"CDK_OPTIONS={shlex.join(self._options)}"
        return self.run("make", "-o", ".venv/.deployer", "deploy", "YES=1", options)

    def guardian(self, *arguments):
        return json.loads(self.run(sys.executable, "-m", "guardian", *arguments, "--format", "json"))

    def parameter(self, region=REGION):
        return json.loads(
            self.client("ssm", region).get_parameter(Name="/guardian/install")["Parameter"]["Value"]
        )

    def eventually(self, look, seconds=150):
        deadline = time.monotonic() + seconds
        while not (seen := look()):
            assert time.monotonic() < deadline, self.emulator.log.read_text()[-6000:]
            time.sleep(0.5)
        return seen


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    with ministack() as emulator, Slack() as slack:
        account = Account(emulator, slack, tmp_path_factory.mktemp("deploy"))
        (account.folder / "guardian.toml").write_text(SETTINGS.format(slack.api_url))
        emulator.client("secretsmanager").create_secret(Name="guardian/slack", SecretString=slack.token)
        start_trail(emulator)
        account.printed = account.make_deploy()
        yield account


def test_make_deploy_names_the_account_and_its_regions_first_and_ends_with_doctor(account):
    plan, _, verdicts = account.printed.partition("`guardian doctor` says:")
    assert f"This will change account {ACCOUNT}" in plan
    assert f"{REGION}: deploy Guardian" in plan and "us-east-1: bootstrap the CDK" in plan
    passed = {line.split()[1] for line in verdicts.splitlines() if line.startswith(("ok", "warning"))}
    assert {"trail", "rules", "alarms", "sweep"} <= passed


def test_one_deploy_installs_every_region(account):
    assert account.parameter()["forwarding_regions"] == ["us-east-1"]
    pointer = account.parameter("us-east-1")
    rules = account.client("events", "us-east-1").list_rules()["Rules"]
    assert pointer["home_region"] == REGION
    assert {rule["Name"] for rule in rules} == set(pointer["rules"])


def alert_of_a_deleted_role(account):
    install, events = account.parameter(), account.client("events")
    inbox = subscribe(account.emulator, install["topic_arn"])
    # ministack takes the state that also admits read-only events for a disabled one.
    events.enable_rule(Name="guardian", EventBusName=install["bus_name"])
    shim = Shim(account.emulator.url)  # It stands in for CloudTrail.
    try:
        accounts.create_function(shim, "orders")
        time.sleep(1)  # Events of one second are read in the safest order.
        shim.client("iam").delete_role(RoleName="orders")
    finally:
        shim.stop()
    # It refuses sources that start with `aws.`. The record names its service itself.
    entries = [
        {"EventBusName": install["bus_name"], "Source": "trail", "DetailType": event["detail-type"]}
        | {"Detail": json.dumps(event["detail"]), "Time": datetime.now(UTC)}
        for event in shim.events()
    ]
    assert events.put_events(Entries=entries)["FailedEntryCount"] == 0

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

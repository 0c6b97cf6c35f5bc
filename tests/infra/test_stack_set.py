"""`guardian stackset`: the templates, the script, the reader role, and the way to a hub's topic."""

import json
import os
import re
import subprocess
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore import xform_name
from botocore.client import BaseClient
from msgspec.structs import replace

from guardian import settings
from guardian.alerts.destinations import build
from guardian.aws import BotoAws
from guardian.aws.install import PARAMETER, Pointer
from guardian.cli import main
from guardian.store.codec import encode
from testkit import emulator
from testkit.emulator import ACCOUNT, REGION
from testkit.templates import Template, listed, synthesize
from tests.alerts.world import TOPIC, World, finding
from tests.handlers.deployment import drain, start_trail, subscribe
from tests.handlers.test_permissions import requests

PAGE = (Path(__file__).parents[2] / "docs/organization.md").read_text()
HUB, ORGANIZATION = "444455556666", "o-a1b2c3d4e5"
HUB_TOPIC = f"arn:aws:sns:{REGION}:{HUB}:guardian"
SETTINGS = f'alerts.topic_arn = "{HUB_TOPIC}"\nstack.bootstrap_qualifier = "company"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stackset")
    (folder / "guardian.toml").write_text(SETTINGS)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setenv("GUARDIAN_CONFIG", str(folder / "guardian.toml"))
        main(["stackset", "-o", str(folder / "new/out")])
    return folder / "new/out"


@pytest.fixture(scope="module")
def home(folder):
    """With its parameters filled in."""
    text = encode(json.loads((folder / "home.json").read_text())).replace(
        '{"Ref":"ReaderAccount"}', f'"{HUB}"'
    )
    (filled := folder.parent / "filled.json").write_text(text)
    place = SimpleNamespace(region=REGION)
    return Template(
        SimpleNamespace(stack_name="", environment=place, template_full_path=filled, dependencies=[])
    )


def test_the_templates_pass_cfn_lint_and_need_no_bootstrap(folder):
    from cfnlint import api

    for name, region in (("home.json", REGION), ("forwarding-us-east-1.json", "us-east-1")):
        text = (folder / name).read_text()
        assert api.lint(text, regions=[region]) == []
        assert not re.search("bootstrap/|BootstrapVersion|cdk-|Transform", text)


def test_they_are_the_stacks_of_a_deploy_and_a_reader_role(folder, home):
    added = home.resources.keys() ^ synthesize(SETTINGS)[REGION].resources.keys()
    assert [name[:-8] for name in added] == ["Reader"]
    (archive,) = {function["Code"]["S3Key"] for function in home.all("Lambda::Function")}
    assert "guardian/handlers/ingest.py" in zipfile.ZipFile(folder / archive).namelist()
    (trust,) = home.one("Reader")["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"AWS": f"arn:aws:iam::{HUB}:root"}


def test_a_shared_topic_is_not_subscribed_to_from_every_account(guardian, tmp_path):
    (tmp_path / "guardian.toml").write_text(f'{SETTINGS}\nalerts.email = "ops@example.com"')
    result = guardian("--config", tmp_path / "guardian.toml", "stackset", "-o", tmp_path / "out")
    assert (result.status, "once from every account" in result.err) == (2, True)
    assert not (tmp_path / "out").exists()


AWS_CLI = f"""#!/bin/sh
echo "$*" | tr '\\n' ' ' >> "$CALLS"; echo >> "$CALLS"
case $2 in
get-caller-identity) echo {HUB} ;;
head-bucket) exit "$MISSING" ;;
describe-stack-set) [ "$4" = StackSet.StackSetARN ] || exit "$MISSING"; echo "arn-of-$8" ;;
describe-stack-set-operation) echo SUCCEEDED ;;
list-stack-set-operation-results) echo "$FAILURES" ;;
*) echo an-id ;;
esac
"""


def roll_out(folder, tmp_path, **answers):
    (tmp_path / "aws").write_text(AWS_CLI)
    (tmp_path / "aws").chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "CALLS": tmp_path / "calls", **answers}
    command = ["sh", folder / "roll-out.sh", ORGANIZATION, "ou-ab12-cdef3456"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done, [line.split() for line in (tmp_path / "calls").read_text().splitlines()]


@pytest.mark.parametrize(("missing", "verb"), [("1", "create-stack-set"), ("0", "update-stack-set")])
def test_the_script_creates_or_updates_the_home_region_s_stack_set_first(folder, tmp_path, missing, verb):
    done, calls = roll_out(folder, tmp_path, MISSING=missing)
    assert done.returncode == 0, done.stderr
    changes = [
        (words[1], words[words.index("--stack-set-name") + 1])
        for words in calls
        if words[1].startswith(("create-", "update-"))
    ]
    names = ("Guardian", "Guardian-us-east-1")
    assert changes == [(each, name) for name in names for each in (verb, "create-stack-instances")]
    home, forwarding = (words[words.index("--auto-deployment") + 1] for words in calls if words[1] == verb)
    assert (home.startswith("Enabled=true"), forwarding) == (True, f"{home},DependsOn=arn-of-Guardian")
    for service, operation, *words in (each for each in calls if each[0] != "s3"):
        model = emulator.session().get_service_model(service.removesuffix("api"))
        (shape,) = (
            model.operation_model(n).input_shape
            for n in model.operation_names
            if xform_name(n, "-") == operation
        )
        given = {word[2:] for word in words if word.startswith("--")} - {"query", "output"}
        assert (
            {xform_name(n, "-") for n in shape.required_members}
            <= given
            <= {xform_name(n, "-") for n in shape.members}
        )
        if operation == "put-bucket-policy":
            (statement,) = json.loads(" ".join(words[words.index("--policy") + 1 :]))["Statement"]
            assert statement["Condition"] == {"StringEquals": {"aws:PrincipalOrgID": ORGANIZATION}}


def test_the_script_names_an_account_that_failed_and_stops(folder, tmp_path):
    done, calls = roll_out(folder, tmp_path, MISSING="1", FAILURES=f"{ACCOUNT} already exists")
    assert (done.returncode, ACCOUNT in done.stderr) == (1, True)
    assert not any("Guardian-us-east-1" in words for words in calls)


def allows(statements, action, resource):
    return any(
        any(fnmatchcase(action, glob) for glob in listed(each["Action"]))
        and any(fnmatchcase(resource, glob) for glob in listed(each["Resource"]))
        for each in statements
    )


def test_the_reader_may_make_every_call_of_the_four_commands_and_no_write(
    home, guardian, shimmed, installed, monkeypatch, tmp_path
):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    start_trail(shimmed)
    emulator.deploy_settings(shimmed, installed, settings.Settings())
    shimmed.client("events").put_rule(Name="guardian-iam", EventPattern='{"source": ["aws.iam"]}')
    install = replace(
        installed,
        rules=("guardian-iam",),
        alarms=("Overdue",),
        topic_arn=HUB_TOPIC,
        forwarding_regions=("us-east-1",),
    )
    far = Pointer(home_region=REGION, dead_letter_queue_url=installed.dead_letter_queue_url)
    for region, value in ((REGION, install), ("us-east-1", far)):
        shimmed.client("ssm", region).put_parameter(
            Name=PARAMETER, Type="String", Value=encode(value), Overwrite=True
        )
    made, send = set(), BaseClient._make_api_call

    def record(client, operation, params):
        prefix = f"arn:aws:{client.meta.service_model.signing_name}:{client.meta.region_name}:{ACCOUNT}:"
        own = {"Name": "rule/{}", "Rule": "rule/{}"} if ":events:" in prefix else {"Name": "parameter{}"}
        names = [
            form.format(params[key])
            for key, form in (own | {"FunctionName": "function:{}"}).items()
            if key in params
        ]
        if "guardian/" in (client.meta.config.user_agent_extra or "") and ":sts:" not in prefix:
            for action, resource in requests(client, operation, params):
                made.add(
                    (
                        action.replace("monitoring:", "cloudwatch:"),
                        prefix + names[0] if names and resource == "*" else resource,
                    )
                )
        return send(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", record)
    for command in (["scan"], ["findings"], ["report", "-o", tmp_path / "report.html"], ["doctor"]):
        guardian(*command, "--read-role", f"arn:aws:iam::{ACCOUNT}:role/guardian-reader")

    statements = (
        home.one("Reader")["Policies"][0]["PolicyDocument"]["Statement"]
        + home.one("Auditors")["PolicyDocument"]["Statement"]
    )
    assert {"dynamodb:Query", "cloudwatch:DescribeAlarms", "events:ListTargetsByRule", "iam:GetRole"} <= dict(
        made
    ).keys()
    assert sorted(request for request in made if not allows(statements, *request)) == []
    # The sweep's role is held to every read that a scan can make, on an account with one of everything.
    sweeping = [listed(each["Action"]) for each in home.statements("sweep") if each["Resource"] == "*"]
    assert all(allows(statements, action, "*") for actions in sweeping for action in actions)
    verbs = {action.partition(":")[2] for each in statements for action in listed(each["Action"])}
    assert all(verb.startswith(("Get", "GET", "List", "Describe", "Query")) for verb in verbs)


def test_the_hub_s_policy_admits_an_organization_s_alerts_and_alarms_and_nobody_else(home):
    policy = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])

    def admits(principal, action, resource, context):
        fitting = [
            each
            for each in policy["Statement"]
            if each["Principal"] in (principal, {"AWS": "*"})
            and each["Condition"]["StringEquals"].items() <= context.items()
        ]
        return allows(fitting, action, resource)

    (sending,) = (each for each in home.statements("work") if each["Resource"] == HUB_TOPIC)
    (notified,) = {topic for alarm in home.all("CloudWatch::Alarm") for topic in alarm["AlarmActions"]}
    for organization in (ORGANIZATION, "o-stranger123"):
        role, alarm = {"aws:PrincipalOrgID": organization}, {"aws:SourceOrgID": organization}
        answers = {admits({"AWS": ACCOUNT}, action, HUB_TOPIC, role) for action in sending["Action"]}
        answers.add(admits({"Service": "cloudwatch.amazonaws.com"}, "sns:Publish", notified, alarm))
        assert answers == {organization == ORGANIZATION}


def test_a_member_s_alert_reaches_a_topic_in_another_account(moto, monkeypatch):
    monkeypatch.delenv("MOTO_ACCOUNT_ID")
    hub, member = (BotoAws().assuming(f"arn:aws:iam::{each}:role/admin", "test") for each in (HUB, ACCOUNT))
    assert hub.client("sns").create_topic(Name="guardian")["TopicArn"] == HUB_TOPIC
    inbox, world = subscribe(hub, HUB_TOPIC), World()
    world.destinations = build(
        settings.parse(SETTINGS).alerts, TOPIC, lambda r: member.client("sns", r), None
    )
    world.queue(finding("new"))
    assert world.run().errors == ()
    (alert,) = map(json.loads, drain(hub.client("sqs"), inbox))
    assert (alert["id"], alert["account"]) == ("id-new", ACCOUNT)


def test_the_reader_and_the_parameter_fit_aws_s_limits(home):
    assert len(json.dumps(home.one("Reader")["Policies"], separators=(",", ":"))) < 0.8 * 10_240
    assert len(home.one("Install")["Value"]) < 0.7 * 4096  # The real names are longer.

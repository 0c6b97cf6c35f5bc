"""`guardian policy` allows every call that the check and the gate make, and only reads."""

import importlib
import json
import re
import time
from contextlib import suppress
from fnmatch import fnmatchcase

import pytest
from botocore import xform_name
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from guardian import services
from guardian.aws import BotoAws
from guardian.check import cloudformation
from guardian.check.cloudformation.calls import StackCall
from guardian.engine.live import LiveAccount
from guardian.services import evidence
from testkit.data_stores import one_of_each
from testkit.emulator import REGION
from testkit.stacks import Stacks, role, template
from tests.gate.test_every_service import in_use
from tests.handlers.test_permissions import OWN_POLICIES, POPULATORS, requests

NEEDS_NO_PERMISSION = {"sts:GetCallerIdentity"}
NEEDED_BUT_NOT_CALLED_HERE = {
    "cloudformation:ListStacks": "DescribeStacks needs it to list",
    "ecr:DescribePullThroughCacheRules": "Only for an image that has gone",
    "lambda:ListTags": "GetFunction leaves the tags out without it",
    "s3:GetObjectVersion": "Only for a TemplateURL that names a version",
    "sts:GetAccessKeyInfo": "Only for a call that is signed with another key than the gate's",
    "cloudformation:ListImports": "Only for an export that changes",
} | OWN_POLICIES


@pytest.fixture
def policy(guardian):
    def statements(*options):
        return json.loads(guardian("policy", *options).out)["Statement"]

    return statements


@pytest.fixture
def made(monkeypatch):
    """Guardian's own calls, each as IAM would judge it."""
    seen, send = set(), BaseClient._make_api_call

    def record(client, operation, params):
        if "guardian/" in (client.meta.config.user_agent_extra or ""):
            seen.update(requests(client, operation, params))
        return send(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", record)
    return seen


def actions(statements):
    return {action for each in statements for action in each["Action"]}


def refused(statements, calls):
    return {
        action
        for action, resource in calls
        if not any(
            action in each["Action"] and any(fnmatchcase(resource, it) for it in each["Resource"])
            for each in statements
        )
    } - NEEDS_NO_PERMISSION


def test_it_allows_what_the_gate_reads_for_every_dangerous_call(policy, run, shimmed, made):
    calls = in_use(shimmed)

    def deploy(script):
        for service, name, parameters, _ in calls:
            with suppress(ClientError):
                getattr(script.client(service), xform_name(name))(**parameters)

    run(deploy, "--wait", 0)
    assert ("ec2:DescribeNetworkInterfaces", "*") in made
    assert refused(policy(), made) == set()


def test_it_shows_no_parameter_of_the_user_s(policy):
    secret = "ssm:GetParameter", "arn:aws:ssm:eu-west-1:111122223333:parameter/prod/token"
    assert refused(policy(), {secret}) == {"ssm:GetParameter"}


def calls_for_stacks(tmp_path):
    stacks, seen = Stacks(), set()
    answer = stacks.call

    def record(service, region, operation, **params):
        arns = {
            "s3": "arn:aws:s3:::{Bucket}/{Key}",
            "ssm": "arn:aws:ssm:eu-west-1:111122223333:parameter{Name}",
        }
        resource = arns.get(service, "*").format(**params)
        seen.add((f"{service}:{operation}", resource))
        return answer(service, region, operation, **params)

    stacks.call = record
    version = {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/cdk-bootstrap/hnb659fds/version"}
    stored = {"Parameters": {"Name": version}}
    source = template(stored, A=role({"Ref": "Name"}), B=role({"Fn::ImportValue": "name"}))
    stacks.deploy("app", source)
    (tmp_path / "template").write_text(json.dumps(source))
    given = (lambda *_: stacks, services.enabled().types)
    cloudformation.load(tmp_path / "template", "app", {}, *given)
    cloudformation.load_change_set(stacks.propose("app", source, []), *given)
    for bucket, key in (("cdk-hnb659fds-assets", "0a1b.json"), ("artifacts", "shop/0a1b.template")):
        stacks.objects[bucket, key] = source
        url = f"https://s3.{REGION}.amazonaws.com/{bucket}/{key}"
        cloudformation.load_calls([StackCall("UpdateStack", REGION, stack="app", template_url=url)], *given)
    return seen


def test_it_is_exactly_what_reading_one_of_everything_takes(policy, shimmed, made, tmp_path):
    for path in POPULATORS:
        importlib.import_module(f"testkit.populate.{path.stem}").populate(shimmed)
    aws, enabled = BotoAws(), services.enabled()
    arns = {arn for kind in enabled.catalog.kinds if kind.discover for arn in kind.discover(aws, REGION)}
    arns.add(f"arn:aws:iam::{aws.account}:policy/pipeline")
    with LiveAccount(aws, enabled, 60, REGION) as account:
        account.regions.enabled()
        read = set()
        while unread := arns - read:
            read |= unread
            seen = (account.read(arn, newest_release=True) for arn in unread)
            arns.update(target for each in seen if each.reading for target in each.reading.targets)
    evidence.read(aws, REGION, one_of_each(shimmed), time.time() + 60)
    calls, statements = made | calls_for_stacks(tmp_path), policy()
    assert refused(statements, calls) == set()
    foreseeing = {action for service in enabled for action in service.foresee_actions}
    assert actions(statements) - {action for action, _ in calls} - foreseeing == set(
        NEEDED_BUT_NOT_CALLED_HERE
    )


def test_it_only_reads_and_fits_a_managed_policy(policy):
    assert all(re.match(r"[\w-]+:(Get|GET|List|Describe)", action) for action in actions(policy()))
    assert len(json.dumps(policy(), separators=(",", ":"))) < 6_100


def test_it_follows_the_settings_and_the_role_to_read_with(policy, tmp_path, monkeypatch):
    (tmp_path / "guardian.toml").write_text("regions = []\nservices.sagemaker = false")
    monkeypatch.chdir(tmp_path)
    *statements, last = policy("--read-role", "arn:aws:iam::{account}:role/reader")
    assert not [each for each in actions(statements) if each.startswith(("sagemaker", "ec2:DescribeRegions"))]
    assert (last["Action"], last["Resource"]) == (["sts:AssumeRole"], ["arn:aws:iam::*:role/reader"])

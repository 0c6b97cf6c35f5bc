"""IAM's refusal itself, on the emulator that enforces conditions."""

import json
import time

import botocore.session
import pytest
from botocore.exceptions import ClientError

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.observe import observe
from guardian.engine.schedule import judge_due
from guardian.holds.controller import keep
from guardian.holds.policy import tagging_statements
from guardian.holds.tagging import Tagger
from guardian.holds.triggers import followups
from guardian.model.errors import AwsError
from guardian.settings import parse
from guardian.store.sqlite import SqliteStore
from testkit.emulator import ACCOUNT, REGION, create_function, create_role
from testkit.ministack import ministack
from tests.holds.rig import ENFORCE, function, role

pytestmark = pytest.mark.slow


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def user(iam, name, *policies):
    iam.create_user(UserName=name)
    for number, policy in enumerate(policies):
        iam.put_user_policy(UserName=name, PolicyName=f"p{number}", PolicyDocument=policy)
    key = iam.create_access_key(UserName=name)["AccessKey"]
    session = botocore.session.Session()
    session.set_credentials(key["AccessKeyId"], key["SecretAccessKey"])
    return BotoAws(account=ACCOUNT, region=REGION, session=session)


@pytest.fixture
def emulator(monkeypatch):
    with ministack(AUTH="true") as emulator:
        monkeypatch.setenv("AWS_ENDPOINT_URL", emulator.url)
        yield emulator


@pytest.mark.e2e
def test_a_role_cannot_be_stripped_or_deleted_until_its_function_has_moved(guardian, emulator):
    with SqliteStore() as store:
        iam, everything = emulator.client("iam"), {"Effect": "Allow", "Action": "*", "Resource": "*"}
        deployer = user(iam, "deployer", document(everything), guardian("holds", "policy").out).client("iam")
        reads = everything | {"Action": ["iam:Get*", "iam:List*", "lambda:Get*", "lambda:List*"]}
        tagging = tagging_statements("aws", ACCOUNT, put_on=frozenset({"iam"}))
        aws = user(iam, "guardian", document(reads, *tagging))
        settings = parse(f"[holds]\n{ENFORCE}")
        engine = Engine(
            store=store, services=services.enabled(), clock=time.time, aws=aws, followups=followups(settings)
        )

        def catch_up():
            observe(engine, function("orders"))
            assert not judge_due(engine).faults
            assert not keep(engine, settings, Tagger(aws)).faults

        policy = iam.create_policy(PolicyName="app", PolicyDocument=document(everything))["Policy"]["Arn"]
        create_function(emulator, "orders", create_role(emulator, "v1"))
        iam.attach_role_policy(RoleName="v1", PolicyArn=policy)
        calls = [
            lambda: deployer.detach_role_policy(RoleName="v1", PolicyArn=policy),
            lambda: deployer.delete_role(RoleName="v1"),
        ]
        catch_up()
        for call in calls:
            with pytest.raises(ClientError, match="explicit deny"):
                call()
        with pytest.raises(AwsError, match="AccessDenied"):
            aws.call("iam", "", "TagRole", RoleName="v1", Tags=[{"Key": "admin", "Value": "true"}])

        create_role(emulator, "v2")
        emulator.client("lambda").update_function_configuration(FunctionName="orders", Role=role("v2"))
        emulator.client("lambda").get_waiter("function_updated_v2").wait(FunctionName="orders")
        catch_up()
        for call in calls:
            call()
        with pytest.raises(ClientError, match="explicit deny"):
            deployer.delete_role(RoleName="v2")

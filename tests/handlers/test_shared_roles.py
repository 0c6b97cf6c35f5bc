"""Muting a sandbox never hides what happens to production, though one role serves both."""

import json
import time

import pytest

from guardian.aws import BotoAws
from guardian.model.times import MINUTE
from testkit.emulator import ACCOUNT, REGION, create_function
from tests.restore.account import TRUST

EXCLUSION = '[[alerts.exclude]]\ntags.env = "sandbox"'
SILENCE = ("--for", "1d", "--reason", "trial")


class Shared:
    def __init__(self, deployment, shim):
        self.deployment, self.shim, self.iam = deployment, shim, shim.client("iam")
        deployment.now, deployment.reader = time.time(), BotoAws(account=ACCOUNT, region=REGION)
        shim.clock = lambda: deployment.now
        self.role = self.iam.create_role(RoleName="shared", AssumeRolePolicyDocument=TRUST)["Role"]["Arn"]
        policy = {
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}],
        }
        self.iam.put_role_policy(RoleName="shared", PolicyName="all", PolicyDocument=json.dumps(policy))

    def add(self, name, env):
        create_function(self.shim, name, self.role, Tags={"env": env})
        return self._alerts()

    def strip(self):
        self.iam.delete_role_policy(RoleName="shared", PolicyName="all")
        return self._alerts()

    def _alerts(self):
        events = self.shim.events()
        self.shim.forget()
        self.deployment.play(events, then=3 * MINUTE)
        return [(each["status"], each["affected_total"]) for each in self.deployment.published()]


@pytest.mark.parametrize("is_production_first", [True, False])
@pytest.mark.parametrize("muting", ["exclusion", "--tag=env=sandbox", "--resource=a-trial"])
def test_production_is_heard_whenever_it_comes_to_suffer(
    deploy, shimmed, guardian, muting, is_production_first
):
    if muting != "exclusion":
        assert "It mutes no finding that is open now." in guardian("silence", muting, *SILENCE).out
    account = Shared(deploy(EXCLUSION if muting == "exclusion" else ""), shimmed)
    account.add("a-trial", "sandbox")
    if is_production_first:
        account.add("orders", "prod")
        assert account.strip() == [("open", 2)]
    else:
        assert account.strip() == []
        assert account.add("orders", "prod") == [("open", 2)]


def test_a_silence_says_what_it_mutes_and_what_it_leaves(deploy, shimmed, guardian):
    account = Shared(deploy(), shimmed)
    account.add("a-trial", "sandbox")
    account.add("orders", "prod")
    account.strip()
    (name,) = (each["id"] for each in account.deployment.findings())
    partly = guardian("silence", "--resource", "orders", *SILENCE).out
    assert "mutes no finding" in partly and f"name its id:\n  {name}  Role shared" in partly
    assert f"Muted now:\n  {name}" in guardian("silence", "--resource", name, *SILENCE).out
    both = guardian("silence", "--resource", "orders", "--resource", "a-*", *SILENCE, "--format", "json")
    assert json.loads(both.out)["muted"] == [name]

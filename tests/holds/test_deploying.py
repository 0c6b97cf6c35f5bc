"""The real CDK CLI switches holds on and off on ministack, which runs the functions."""

from functools import cache

import pytest

from testkit.emulator import REGION, create_function
from testkit.ministack import ministack
from tests.e2e.test_deploy import Account
from tests.holds.rig import TAG, role


@pytest.mark.e2e
def test_switching_holds_off_or_destroying_the_stack_leaves_no_tag(tmp_path):
    with ministack() as emulator:
        account, iam = Account(emulator, None, tmp_path), emulator.client("iam")

        @cache
        def assembly(mode):
            settings = f'home_region = "{REGION}"\n[holds]\nmode = "{mode}"\nroles = true'
            (tmp_path / "guardian.toml").write_text(settings)
            account.cdk("synth")
            return f"--app={(tmp_path / 'cdk.out').rename(tmp_path / mode)}"

        def deploy(mode):
            account.cdk("deploy", "--all", "--require-approval", "never", assembly(mode))

        def tagged():
            names = (each["RoleName"] for each in iam.list_roles()["Roles"])
            return [name for name in names if TAG in iam.list_role_tags(RoleName=name)["Tags"]]

        def is_held_after_a_turn():
            for job in ("sweep", "work"):
                emulator.client("lambda").invoke(FunctionName=account.parameter()["functions"][job])
            return "orders" in tagged()

        create_function(emulator, "orders")
        account.cdk("bootstrap", assembly("enforce"))
        deploy("enforce")
        account.eventually(is_held_after_a_turn)
        assert tagged() == ["orders"]
        assert role("orders") in [hold["resource"] for hold in account.guardian("holds", "list")["holds"]]
        deploy("off")
        assert tagged() == []
        deploy("enforce")
        account.eventually(is_held_after_a_turn)
        account.cdk("destroy", "--all", "--force", assembly("enforce"))
        assert tagged() == []

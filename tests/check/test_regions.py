"""`uses` and the check seek a role's users in every enabled region, and name what is closed."""

import json

import pytest

from testkit.emulator import REGION, create_function, create_role
from testkit.plans import UNKNOWN, Plan, arn, role

FAR = "us-west-2"
ROLE, USER = arn("iam", "role/app"), arn("lambda", "function:far", FAR)
SCP = "User: ci is not authorized to perform: it with an explicit deny in a service control policy"


@pytest.fixture(autouse=True)
def account(shimmed, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    shimmed.ec2.regions = [REGION, FAR]
    create_function(shimmed, "far", create_role(shimmed, "app"), region=FAR)


@pytest.fixture
def delete(check):
    def run():
        result = check(Plan().delete("aws_iam_role.app", role("app")), offline=False)
        users = [user for each in result["findings"] for user in each["affected"]]
        return users, {each["why"]: each["reason"] for each in result["summary"]["not_checked"]}

    return run


@pytest.fixture
def uses(guardian):
    return lambda: json.loads(guardian("uses", ROLE, "--format", "json").out)


def test_the_only_user_is_in_a_region_that_nothing_names(delete, uses):
    assert delete() == ([USER], {})
    assert [each["workload"] for each in uses()["users"]] == [USER]


def test_an_empty_list_of_regions_keeps_the_search_at_home(delete, uses, shimmed, tmp_path, monkeypatch):
    (tmp_path / "guardian.toml").write_text("regions = []")
    monkeypatch.chdir(tmp_path)
    shimmed.forget()
    assert (delete(), uses()["regions"]) == (([], {}), [REGION])
    assert not [call for call in shimmed.calls if call.region == FAR or call.operation == "DescribeRegions"]


@pytest.mark.parametrize(
    ("action", "region", "named"), [("*", FAR, FAR), ("ec2:DescribeRegions", None, "ec2:DescribeRegions")]
)
def test_a_denial_elsewhere_is_named_and_is_no_failed_read(delete, uses, shimmed, action, region, named):
    shimmed.deny(action, region=region)
    (users, gaps), usage = delete(), uses()
    assert (users, list(gaps), named in gaps["closed"]) == ([], ["closed"], True)
    assert (usage["status"], usage["regions"], usage["closed"]) == ("unused", [REGION], [gaps["closed"]])


def test_a_denied_service_elsewhere_hides_no_user_of_another(delete, shimmed):
    shimmed.deny("eks:*", region=FAR)
    assert delete()[0] == [USER]


@pytest.mark.parametrize(
    ("fault", "action", "region"),
    [
        ("throttle", "lambda:ListFunctions", FAR),
        ("throttle", "ec2:DescribeRegions", None),
        ("deny", "lambda:GetFunction", FAR),  # The list has shown that it runs as the role.
        ("deny", "eks:ListClusters", REGION),
    ],
)
def test_anything_else_is_a_failed_read(delete, shimmed, fault, action, region):
    getattr(shimmed, fault)(action, region=region)
    assert action in delete()[1]["failed-read"]


def test_at_home_only_a_service_control_policy_closes_a_service(delete, shimmed):
    shimmed.fail("eks:*", "AccessDeniedException", SCP, status=403, region=REGION)
    users, gaps = delete()
    assert (users, list(gaps), f"eks in {REGION}" in gaps["closed"]) == ([USER], ["closed"], True)


def test_a_regional_target_adds_no_read_elsewhere(check, shimmed):
    plan = Plan().delete("aws_iam_role.app", role("app"))
    check(plan.delete("aws_sns_topic.a", {"arn": arn("sns", "alerts"), "name": "alerts"}), offline=False)
    assert {call.region for call in shimmed.calls if call.operation == "DescribeAlarms"} == {REGION}


def test_a_role_that_trusts_the_target_is_a_user(check, uses, shimmed):
    for name, trusted in (("admin", ROLE), ("stranger", arn("iam", "role/other"))):
        statement = {"Effect": "Allow", "Principal": {"AWS": trusted}, "Action": "sts:AssumeRole"}
        trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        shimmed.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    admin = arn("iam", "role/admin")
    assert [each["workload"] for each in uses()["users"]] == [admin, USER]
    plan = Plan().replace("aws_iam_role.app", role("app"), {"unique_id": UNKNOWN})
    findings = check(plan, offline=False)["findings"]
    assert ("replaced-in-use", [admin]) in [(each["rule"], each["affected"]) for each in findings]
    assert "stranger" not in {
        call.params["RoleName"] for call in shimmed.calls if call.operation == "GetRole"
    }

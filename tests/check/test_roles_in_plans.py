"""Roles and their policies, in every spelling that Terraform has for them."""

import json

import pytest

from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, attachment, function, policy, role

ROLE, FUNCTION, ATTACHMENT = (
    "aws_iam_role.app",
    "aws_lambda_function.app",
    "aws_iam_role_policy_attachment.app",
)
FOLLOWS = {"role": ["local.role"]}
VARIABLES = [{"variables": {"PASSWORD": "hunter2"}}]
DOCUMENT = '{"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}'
INLINE = {"id": "app:logs", "role": "app", "name": "logs", "policy": DOCUMENT}


def in_use(**more):
    return Plan().keep(ROLE, role("app", **more)).keep(FUNCTION, function("app", "app"))


MANAGED, EMBEDDED = {"managed_policy_arns": [policy("a")]}, {"inline_policy": [INLINE]}


@pytest.mark.parametrize(
    ("held", "address", "values", "changes"),
    [
        (MANAGED, ATTACHMENT, attachment("app", "a"), None),
        (EMBEDDED, "aws_iam_role_policy.app", INLINE, None),
        (MANAGED, "aws_iam_policy_attachment.app", {"roles": ["app"], "policy_arn": policy("a")}, None),
        (
            MANAGED,
            "aws_iam_policy_attachment.app",
            {"roles": ["app"], "policy_arn": policy("a")},
            {"roles": []},
        ),
        (
            MANAGED,
            "aws_iam_role_policy_attachments_exclusive.app",
            {"role_name": "app", "policy_arns": [policy("a")]},
            {"policy_arns": []},
        ),
        (
            EMBEDDED,
            "aws_iam_role_policies_exclusive.app",
            {"role_name": "app", "policy_names": ["logs"]},
            {"policy_names": []},
        ),
    ],
)
def test_a_role_in_use_is_left_with_no_policy(verdicts, held, address, values, changes):
    plan = in_use(**held)
    plan.delete(address, values) if changes is None else plan.update(address, values, changes)
    assert verdicts(plan) == [f"stripped-in-use critical always {address}"]


@pytest.mark.parametrize("held", [MANAGED, EMBEDDED])
def test_a_role_loses_the_policies_in_its_own_block(verdicts, held):
    plan = (
        Plan()
        .update(ROLE, role("app", **held), {name: [] for name in held})
        .keep(FUNCTION, function("app", "app"))
    )
    assert verdicts(plan) == [f"stripped-in-use critical always {ROLE}"]


def test_an_exclusive_list_removes_what_it_does_not_name_when_made_and_nothing_when_deleted(verdicts):
    address, none = "aws_iam_role_policy_attachments_exclusive.app", {"role_name": "app", "policy_arns": []}
    assert verdicts(in_use(**MANAGED).create(address, none)) == [f"stripped-in-use critical always {address}"]
    assert verdicts(in_use(**MANAGED).create(address, none | {"policy_arns": [policy("a")]})) == []
    assert verdicts(in_use(**MANAGED).delete(address, none | {"policy_arns": [policy("a")]})) == []


def test_one_of_two_policies_may_go(verdicts):
    plan = in_use(managed_policy_arns=[policy("a"), policy("b")]).delete(ATTACHMENT, attachment("app", "a"))
    assert verdicts(plan) == []


def test_a_policy_that_is_not_made_yet_counts_as_one(verdicts):
    plan = in_use(**MANAGED).replace(
        ATTACHMENT, attachment("app", "a"), {"policy_arn": UNKNOWN}, written={"policy_arn": ["local.policy"]}
    )
    assert verdicts(plan) == [f"stripped-in-use info if-interrupted {ATTACHMENT}"]


def test_a_counted_list_that_shifts_races_for_a_policy(check):
    plan = in_use(managed_policy_arns=[policy("a"), policy("b"), policy("c")])
    plan.replace(f"{ATTACHMENT}[0]", attachment("app", "a"), {"policy_arn": policy("b")})
    [finding] = check(plan.delete(f"{ATTACHMENT}[1]", attachment("app", "b")))["findings"]
    assert (finding["rule"], finding["address"]) == ("stripped-in-use", f"{ATTACHMENT}[1]")
    assert "moved" in finding["fix"]


def test_a_teardown_is_nothing_even_when_the_function_is_deposed(verdicts):
    plan = Plan().delete(ROLE, role("app", **MANAGED)).delete(ATTACHMENT, attachment("app", "a"))
    assert verdicts(plan.delete(FUNCTION, function("app", "app"), deposed="00000001")) == []


def test_moving_or_forgetting_a_role_is_nothing(verdicts):
    user = function("app", "app")
    assert (
        verdicts(Plan().keep(ROLE, role("app"), previous_address="aws_iam_role.old").keep(FUNCTION, user))
        == []
    )
    assert verdicts(Plan().add(ROLE, ["forget"], role("app"), None).keep(FUNCTION, user)) == []


def test_a_deposed_role_goes_after_its_user_has_moved(verdicts):
    plan = Plan().keep(ROLE, role("new")).delete(ROLE, role("old"), deposed="00000001")
    assert verdicts(plan.update(FUNCTION, function("app", "old"), {"role": role("new")["arn"]})) == []


def recreated(environment, **changes):
    plan = Plan().replace(ROLE, role("app"), changes)
    return plan.update(
        FUNCTION, function("app", "app", environment=environment), {"role": UNKNOWN}, written=FOLLOWS
    )


def test_a_role_that_comes_back_harms_only_a_function_with_variables(verdicts):
    assert verdicts(recreated(VARIABLES)) == [f"replaced-in-use critical always {ROLE}"]
    assert verdicts(recreated([])) == [f"deleted-in-use info if-interrupted {ROLE}"]


def test_a_new_path_is_a_new_arn_so_the_function_is_really_updated(verdicts):
    assert not any("replaced-in-use" in each for each in verdicts(recreated(VARIABLES, path="/team/")))


def test_a_role_under_a_new_address_is_told_to_move(check):
    plan = Plan().delete("aws_iam_role.old", role("app")).create(ROLE, role("app", arn=UNKNOWN, id=UNKNOWN))
    user = function("app", "app", environment=VARIABLES)
    plan.update(FUNCTION, user, {"role": UNKNOWN}, written={"role": [f"{ROLE}.arn", ROLE]})
    [finding] = check(plan)["findings"]
    assert finding["rule"] == "name-conflict"
    assert finding["severity"] == "critical"
    assert "from = aws_iam_role.old" in finding["fix"]


def test_a_generated_name_is_a_new_one(verdicts):
    plan = Plan().replace(
        ROLE, role("app-2026", **MANAGED), {"name": UNKNOWN, "managed_policy_arns": UNKNOWN}, CREATE_FIRST
    )
    plan.replace(ATTACHMENT, attachment("app-2026", "a"), {"role": UNKNOWN}, CREATE_FIRST, written=FOLLOWS)
    user = function("app", "app-2026", environment=VARIABLES)
    assert verdicts(plan.update(FUNCTION, user, {"role": UNKNOWN}, written=FOLLOWS)) == []


def test_a_role_of_the_same_name_in_another_account_is_another_role(verdicts):
    theirs = role("app", arn=arn("iam", "role/app", account="444455556666"))
    assert verdicts(in_use().delete("aws_iam_role.theirs", theirs)) == []


def test_a_role_is_global_so_a_user_in_another_region_suffers(check):
    plan = Plan().delete(ROLE, role("app")).keep(FUNCTION, function("app", "app", "us-west-2"))
    [finding] = check(plan)["findings"]
    assert (finding["region"], finding["affected"]) == (
        "us-west-2",
        [arn("lambda", "function:app", "us-west-2")],
    )


PROFILE, CARRIES = (
    "aws_iam_instance_profile.web",
    {"arn": arn("iam", "instance-profile/web"), "name": "web", "role": "app"},
)


def launching():
    template = {"id": "lt-01", "name": "web", "latest_version": 1, "iam_instance_profile": [{"name": "web"}]}
    group = {"name": "web", "launch_template": [{"id": "lt-01", "version": "$Latest"}]}
    group["arn"] = arn("autoscaling", "autoScalingGroup:1:autoScalingGroupName/web")
    return Plan().keep("aws_launch_template.web", template).keep("aws_autoscaling_group.web", group)


@pytest.mark.parametrize(("new_role", "verdict"), [("new", "info if-interrupted"), (None, "critical always")])
def test_a_profile_changes_its_role_in_two_calls(verdicts, new_role, verdict):
    plan = launching().update(PROFILE, CARRIES, {"role": new_role})
    assert verdicts(plan) == [f"deleted-in-use {verdict} {PROFILE}"]


def test_a_role_that_comes_back_is_no_longer_in_its_profile(verdicts):
    found = verdicts(launching().keep(PROFILE, CARRIES).replace(ROLE, role("app")))
    assert found[0] == f"deleted-in-use critical always {PROFILE}"
    assert all(
        " info " in each
        for each in verdicts(launching().replace(PROFILE, CARRIES).replace(ROLE, role("app")))
    )


@pytest.mark.parametrize(
    ("name", "expected"), [("app", [f"replaced-in-use warning always {ROLE}"]), ("new", [])]
)
def test_a_trust_policy_that_names_a_role_is_not_saved_again_if_its_text_stays(verdicts, name, expected):
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": role("app")["arn"]}}
    trusting = role("admin", assume_role_policy=json.dumps({"Statement": [statement]}))
    written = {"assume_role_policy": [f"{ROLE}.arn", ROLE]}
    plan = Plan().update("aws_iam_role.admin", trusting, {"assume_role_policy": UNKNOWN}, written=written)
    assert verdicts(plan.replace(ROLE, role("app"), {"name": name})) == expected


PROVIDER = arn("iam", "oidc-provider/token.example.com")
FEDERATED = json.dumps(
    {
        "Statement": [
            {
                "Effect": "Allow",
                "Action": "sts:AssumeRoleWithWebIdentity",
                "Principal": {"Federated": PROVIDER},
            }
        ]
    }
)


def test_offline_a_role_that_trusts_a_provider_is_taken_to_be_assumed(check, verdicts):
    trusting, address = (
        role("app", assume_role_policy=FEDERATED, **MANAGED),
        "aws_iam_openid_connect_provider.a",
    )
    assert verdicts(Plan().keep(ROLE, trusting).delete(address, {"arn": PROVIDER})) == [
        f"deleted-in-use critical always {address}"
    ]
    [finding] = check(Plan().keep(ROLE, trusting).delete(ATTACHMENT, attachment("app", "a")))["findings"]
    assert (
        finding["title"] == "Role app would lose its last policy, and whatever assumes it would still use it"
    )
    teardown = Plan().delete(ROLE, trusting).delete(ATTACHMENT, attachment("app", "a"))
    assert verdicts(teardown.delete(address, {"arn": PROVIDER})) == []


def test_an_inline_policy_may_lose_every_action_that_nothing_is_known_to_need(verdicts):
    changes = {"policy": DOCUMENT.replace("s3:GetObject", "sqs:SendMessage")}
    plan = in_use(**EMBEDDED).update("aws_iam_role_policy.app", INLINE, changes)
    assert verdicts(plan) == []


def test_creating_first_under_the_same_name_is_told_to_take_a_new_one(check):
    plan = Plan().replace(ROLE, role("app"), order=CREATE_FIRST).keep(FUNCTION, function("app", "app"))
    [finding] = check(plan)["findings"]
    assert (finding["rule"], finding["severity"]) == ("name-conflict", "warning")
    assert finding["fix"].startswith(f"Give {ROLE} a new name, or")

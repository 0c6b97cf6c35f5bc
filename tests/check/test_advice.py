"""A fix names the code that has to change, and can be pasted as it is."""

import re

import pytest

from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, attachment, function, policy, role

ATTACHMENT = "aws_iam_role_policy_attachment"


@pytest.fixture
def fix(check):
    return lambda plan: check(plan)["findings"][0]["fix"]


@pytest.mark.parametrize(
    ("module", "key", "trigger"),
    [("", '["api"]', "[each.key]"), ("", "[0]", "[count.index]"), ('module.app["a\\"b"].', "", "")],
)
def test_a_trigger_is_written_for_the_block_and_within_its_module(fix, module, key, trigger):
    plan = Plan().replace(f"{module}aws_lambda_function.api{key}", function("api", "app"))
    plan.keep(
        f"{module}aws_lambda_permission.s3{key}", {"function_name": "api", "principal": "s3.amazonaws.com"}
    )
    assert f"replace_triggered_by = [aws_lambda_function.api{trigger}.id]" in fix(plan)


def test_across_modules_the_plan_is_told_what_to_replace(fix):
    plan = Plan().replace("module.app.aws_lambda_function.api", function("api", "app"))
    plan.keep('aws_lambda_permission.s3["a"]', {"function_name": "api", "principal": "s3.amazonaws.com"})
    assert fix(plan).endswith("""terraform plan '-replace=aws_lambda_permission.s3["a"]'""")


def test_only_the_user_that_stays_is_told_to_move(fix):
    plan = (
        Plan().delete("aws_iam_role.old", role("old")).keep("aws_lambda_function.stays", function("a", "old"))
    )
    plan.update("aws_lambda_function.moves", function("b", "old"), {"role": arn("iam", "role/new")})
    assert fix(plan).startswith("Move aws_lambda_function.stays off it")


def test_a_service_that_ignores_its_new_task_definition_is_what_has_to_move(fix):
    revision = arn("ecs", "task-definition/web:1")
    definition = {"arn": revision, "family": "web", "execution_role_arn": arn("iam", "role/app")}
    service = {"id": arn("ecs", "service/main/web"), "cluster": "main", "name": "web", "desired_count": 1}
    plan = Plan().replace("aws_iam_role.app", role("app"), {"name": "v2"}, CREATE_FIRST)
    follows = {"execution_role_arn": ["aws_iam_role.app.arn"]}
    plan.replace("aws_ecs_task_definition.web", definition, {"execution_role_arn": UNKNOWN}, written=follows)
    plan.keep("aws_ecs_service.web", service | {"task_definition": revision})
    assert fix(plan).startswith("Move aws_ecs_service.web off it")


def test_a_role_that_is_imported_and_deleted_under_its_old_address_is_to_be_forgotten(fix):
    plan = Plan().delete("aws_iam_role.old", role("app")).keep("aws_iam_role.new", role("app"))
    plan.keep("aws_lambda_function.api", function("api", "app"))
    assert fix(plan).endswith("from = aws_iam_role.old\n    lifecycle { destroy = false }\n  }")


def in_use(*policies, **more):
    values = role("app", managed_policy_arns=list(map(policy, policies)))
    plan = Plan().keep("aws_iam_role.app", values, **more)
    return plan.keep("aws_lambda_function.api", function("api", "app"))


def test_one_instance_cannot_be_named_in_a_removed_block(fix):
    plan = in_use("a", "b").keep(f"{ATTACHMENT}.own", attachment("app", "b"))
    plan.keep(f'{ATTACHMENT}.each["a"]', attachment("app", "a"))
    plan.delete(f'{ATTACHMENT}.each["b"]', attachment("app", "b"))
    assert fix(plan).endswith(f"\n  terraform state rm '{ATTACHMENT}.each[\"b\"]'")


def test_a_list_that_shifts_moves_all_that_stays_onto_keys(fix):
    plan = in_use("a", "b", "c").delete(f"{ATTACHMENT}.each[2]", attachment("app", "c"))
    for index, (old, new) in enumerate(["ab", "bc"]):
        plan.replace(f"{ATTACHMENT}.each[{index}]", attachment("app", old), {"policy_arn": policy(new)})
    assert sorted(re.findall(r'from = \S+\[(\d)\]\n +to += \S+/(\w)"\]', fix(plan))) == [
        ("1", "b"),
        ("2", "c"),
    ]


def test_create_before_destroy_is_blamed_only_where_it_is_set(fix):
    again = in_use("a", "b").replace(f"{ATTACHMENT}.a", attachment("app", "a"), order=CREATE_FIRST)
    assert "Remove create_before_destroy" in fix(again)
    handed_over = Plan().keep("aws_lambda_function.api", function("api", "app"))
    before = role("app", managed_policy_arns=[policy("a"), policy("b")])
    handed_over.update("aws_iam_role.app", before, {"managed_policy_arns": [policy("b")]})
    handed_over.create(f"{ATTACHMENT}.a", attachment("app", "a"))
    assert fix(handed_over).endswith("Keep it listed there too, or take that whole list out of the code.")


@pytest.mark.parametrize(
    ("written", "is_wanted"),
    [(None, False), (["var.none"], False), (["local.policies"], True), (["data.aws_iam_policy.a.arn"], True)],
)
def test_managed_policy_arns_wants_a_policy_only_if_the_code_sets_it(verdicts, written, is_wanted):
    plan = in_use("a", "b", written=written and {"managed_policy_arns": written})
    plan.delete(f"{ATTACHMENT}.a", attachment("app", "a"))
    assert verdicts(plan) == [f"stripped-in-use warning always {ATTACHMENT}.a"] * is_wanted


def test_a_local_that_may_be_null_is_left_open_if_attachments_explain_the_whole_list(check):
    plan = in_use("a", "b", written={"managed_policy_arns": ["local.policies"]})
    plan.keep(f"{ATTACHMENT}.b", attachment("app", "b")).delete(f"{ATTACHMENT}.a", attachment("app", "a"))
    result = check(plan)
    assert (result["status"], result["findings"]) == (0, [])
    assert [(each["address"], each["why"]) for each in result["summary"]["not_checked"]] == [
        (f"{ATTACHMENT}.a", "unresolved"),
        (None, "offline"),
    ]


def test_nor_is_it_a_use_of_a_policy_that_goes_with_its_attachment(verdicts):
    own = {"arn": arn("iam", "policy/own"), "name": "own"}
    values = role("app", managed_policy_arns=[own["arn"], policy("b")])
    plan = Plan().keep("aws_iam_role.app", values, written={"managed_policy_arns": ["local.policies"]})
    plan.keep(f"{ATTACHMENT}.b", attachment("app", "b")).delete("aws_iam_policy.own", own)
    assert verdicts(plan.delete(f"{ATTACHMENT}.a", {"role": "app", "policy_arn": own["arn"]})) == []


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        (arn("iam", "role/app"), "by a reference and not a literal ARN"),
        (["aws_iam_role.app.arn"], "Take role out of ignore_changes in aws_lambda_function.api"),
        (["local.role"], "If the code does that already, look for an ignore_changes"),
    ],
)
def test_a_literal_is_blamed_only_where_the_code_has_one(fix, written, advice):
    plan = Plan().replace("aws_iam_role.app", role("app"), {"name": "v2"}, CREATE_FIRST)
    assert advice in fix(
        plan.keep("aws_lambda_function.api", function("api", "app"), written={"role": written})
    )

"""A plan is read however it was saved, and anything else is named for what it is."""

import io
import json
import sys
import zipfile
from pathlib import Path

import pytest

from guardian.check.change import Action, Unknown
from guardian.check.terraform import load
from guardian.model.errors import GuardianError
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, sample

TEXT = sample("role-deleted-before-function-moves").read_text().strip()
PLAN = json.loads(TEXT)
ROLE = {"arn": "arn:aws:iam::111122223333:role/orders", "name": "orders"}


def by_address(path):
    return {resource.address: resource for resource in load(path).resources}


def saved(path, data):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        json.dumps(PLAN, indent=2, sort_keys=True).replace("\n", "\r\n"),
        f"[command]/tmp/terraform-bin show -json tfplan\n{TEXT}\n::debug::stdout: {TEXT}%0A\n",
        f'{{"level": "info", "msg": "init"}}\n12:00:01.000 STDOUT terraform: {TEXT}\n',
        json.dumps(PLAN | {"format_version": "1.9", "something_new": 1}),
    ],
    ids=["bom", "utf-16", "big-endian", "pretty", "setup-terraform", "terragrunt", "newer-minor"],
)
def test_a_plan_is_read_in_every_wrapping(tmp_path, data):
    found = by_address(saved(tmp_path / "plan.json", data))
    assert {address: resource.action for address, resource in found.items()} == {
        "aws_lambda_function.orders": Action.UPDATE,
        "module.role.aws_iam_role.this": Action.REPLACE,
    }


def test_a_plan_is_read_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert len(load(Path("-")).resources) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "is empty"),
        ('{"version": 4, "lineage": "a", "resources": []}', "is a state file"),
        (json.dumps(PLAN["prior_state"]), "is a state file"),
        ('{"@level":"info","type":"version"}\n{"@level":"info","type":"planned_change"}\n', "plan -json"),
        ('Terraform will perform the following actions:\n  + resource "a" "b" {\n', "for people"),
        (TEXT[: TEXT.index('"configuration"')], "cut short"),
        (json.dumps(PLAN, indent=2)[:-900], "cut short"),
        (json.dumps(PLAN | {"errored": True}), "an errored plan"),
        (json.dumps(PLAN | {"resource_changes": [{"address": 1}]}), "not a plan as Terraform writes it"),
        ("[1, 2]", "is not a Terraform plan"),
        (b"\x89PNG\x00\xff", "is not a Terraform plan"),
        ('{"a":' + "1" * 100_000, "not JSON that Terraform writes"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_what_is_no_plan_gets_its_cause_and_the_command(tmp_path, data, cause):
    with pytest.raises(GuardianError, match=cause) as refusal:
        load(saved(tmp_path / "plan.json", data))
    assert "terraform plan -out=tfplan" in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (json.dumps(PLAN | {"format_version": "2.0"}), "plan format 2.*Upgrade"),
    ],
    ids=["newer"],
)
def test_a_plan_that_would_be_misread_is_refused(tmp_path, data, cause):
    with pytest.raises(GuardianError, match=cause):
        load(saved(tmp_path / "plan.json", data))


@pytest.fixture
def archive(tmp_path):
    instances = [{"index_key": "a", "create_before_destroy": True}, {"index_key": "b"}]
    state = {"resources": [{"type": "aws_iam_role", "name": "old", "instances": instances}]}
    lock = 'provider "registry.opentofu.org/hashicorp/aws" {\n  version     = "2.62.0"\n}'
    with zipfile.ZipFile(tmp_path / "tfplan", "w") as made:
        made.writestr(".terraform.lock.hcl", lock)
        made.writestr("tfstate", json.dumps(state))
    return tmp_path / "tfplan"


def install(directory, name, script):
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)


def test_a_saved_plan_is_shown_by_the_tool_that_made_it(tmp_path, archive):
    plan = Plan(">= 2").delete('aws_iam_role.old["a"]', ROLE).delete('aws_iam_role.old["b"]', ROLE)
    install(tmp_path, "terraform", "exit 1")
    install(tmp_path, "tofu", f'[ -z "$TF_CLI_ARGS" ] && /bin/cat {plan.write(tmp_path / "shown")}')
    change = load(archive, environ={"PATH": str(tmp_path), "TF_CLI_ARGS": "-input=false"})
    assert change.resources[0].provider_version == (2, 62)
    assert [resource.deletes_last for resource in change.resources] == [True, False]


def test_a_saved_plan_that_cannot_be_shown_says_why_and_quotes_no_code(tmp_path, archive):
    with pytest.raises(GuardianError, match=r"tofu cannot be run.*tofu show -json"):
        load(archive, environ={"PATH": str(tmp_path)})
    install(tmp_path, "tofu", "printf 'Error: Failed to load plugin schemas\\n  1: hunter2' >&2; exit 1")
    with pytest.raises(GuardianError, match="Failed to load plugin schemas") as refusal:
        load(archive, environ={"PATH": str(tmp_path)})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("constraint", "version"),
    [("2.62.0", (2, 62)), ("~> 2.62.0", (2, 62)), ("~> 2.62", (2, 70)), (">= 2.0.0, != 2.1.0", (2, 70))],
)
def test_the_provider_version_comes_from_the_lock_unless_the_constraint_fixes_it(
    tmp_path, constraint, version
):
    saved(
        tmp_path / ".terraform.lock.hcl",
        'provider "registry.terraform.io/hashicorp/aws" {\n version = "2.70.0"',
    )
    [only] = load(Plan(constraint).keep("aws_vpc.a", {}).write(tmp_path / "plan.json")).resources
    assert only.provider_version == version


def test_what_a_target_leaves_out_stays_and_the_plan_is_called_partial():
    change = load(sample("targeted-plan-leaves-the-user"))
    assert [r.action for r in change.resources if r.type == "aws_lambda_function"] == [Action.KEEP]
    assert [each.why for each in change.not_checked] == ["partial-plan"]


def test_what_is_forgotten_or_skips_its_destroy_stays(tmp_path):
    plan = Plan().add("aws_iam_role.a", ["forget"], ROLE, None)
    plan.replace("aws_ecs_task_definition.b", {"skip_destroy": True})
    actions = [resource.action for resource in load(plan.write(tmp_path / "plan.json")).resources]
    assert actions == [Action.KEEP, Action.KEEP, Action.CREATE]


def test_an_unknown_value_names_the_instance_that_it_comes_from(tmp_path):
    plan = Plan()
    for index in (0, 1):
        plan.replace(f"aws_iam_role.each[{index}]", ROLE, order=CREATE_FIRST)
        written = {"role": ["aws_iam_role.each", "count.index"]}
        plan.create(f"aws_iam_role_policy.each[{index}]", {"role": UNKNOWN}, written=written)
    policy = by_address(plan.write(tmp_path / "plan.json"))["aws_iam_role_policy.each[1]"]
    assert policy.after["role"] == Unknown("aws_iam_role.each[1]", "id")
    assert (policy.near.account, policy.near.region) == ("111122223333", "eu-west-1")


def test_drift_is_read_without_an_address_as_terraform_1_0_0_writes_it(tmp_path):
    plan = Plan().create('module.a.aws_iam_role.b["c"]', {"name": "orders"})
    parts = {"module_address": "module.a", "type": "aws_iam_role", "name": "b", "index": "c"}
    plan.document["resource_drift"] = [parts | {"change": {"actions": ["delete"], "before": ROLE}}]
    assert [each.before for each in load(plan.write(tmp_path / "plan.json")).resources] == [ROLE]


def test_no_value_is_in_the_repr_of_a_change():
    assert "hunter2" not in repr(load(sample("role-replaced-under-its-name")))


def stored(plan, address, values, depends_on):
    instance = {"address": address, "type": address.split(".")[0], "values": values, "depends_on": depends_on}
    plan.document["prior_state"] = {"values": {"root_module": {"resources": [instance]}}}
    return plan


def test_what_has_left_the_code_is_where_its_dependency_is(tmp_path):
    plan = Plan().keep("aws_iam_role.a", ROLE).keep("aws_iam_role.b", ROLE)
    plan.keep("aws_iam_role.theirs", {"arn": "arn:aws:iam::444455556666:role/orders"})
    stored(
        plan.delete("aws_iam_role_policy.a", {"role": "orders"}),
        "aws_iam_role_policy.a",
        {"a": 1},
        ["aws_iam_role.theirs"],
    )
    assert (
        by_address(plan.write(tmp_path / "plan.json"))["aws_iam_role_policy.a"].near.account == "444455556666"
    )


def test_what_a_resource_that_is_created_first_depends_on_is_deleted_last(tmp_path):
    plan = (
        Plan()
        .delete('aws_iam_role.a["old"]', ROLE)
        .replace("aws_eks_node_group.a", {"id": "a"}, order=CREATE_FIRST)
    )
    stored(plan, "aws_eks_node_group.a", {"id": "a"}, ["aws_iam_role.a"])
    assert by_address(plan.write(tmp_path / "plan.json"))['aws_iam_role.a["old"]'].deletes_last

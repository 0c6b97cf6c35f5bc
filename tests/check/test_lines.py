"""A finding is on the line of the code, or of the call of someone else's module."""

import json
from pathlib import Path

import pytest

from testkit.plans import Plan, function, role, sample

CODE = """\
# resource "aws_iam_role" "orders" {
locals {
  text = <<-EOT
resource "aws_iam_role" "orders" {
EOT
}

resource "aws_iam_role" "orders" {
  name = "orders-v2"
}

resource aws_lambda_function orders {}
"""
REGISTRY = "acme/function/aws"


@pytest.fixture(autouse=True)
def _in_a_repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def write(name, text, **how):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, **how)
    return Path(name)


def replacing(name="plan.json"):
    plan = Plan().replace("aws_iam_role.orders", role("v1"), {"name": "v2"})
    return plan.keep("aws_lambda_function.orders", function("orders", "v1")).write(write(name, ""))


def in_module(name, source):
    """A sample, as if its code were that of module.app."""
    plan = json.loads(sample(name).read_text())
    for each in (*plan["resource_changes"], *plan["prior_state"]["values"]["root_module"]["resources"]):
        each |= {key: f"module.app.{each[key]}" for key in ("address", "previous_address") if key in each}
    code = plan["configuration"]
    code["root_module"] = {"module_calls": {"app": {"source": source, "module": code["root_module"]}}}
    write("main.tf", f'\nmodule "app" {{\n  source = "{source}"\n}}\n')
    return write("plan.json", json.dumps(plan))


@pytest.fixture
def place(check):
    def run(path):
        [found] = check(path)["findings"]
        return found["file"], found["line"]

    return run


@pytest.mark.parametrize("how", [{}, {"newline": "\r\n", "encoding": "utf-8-sig"}])
def test_the_block_is_found_and_not_a_comment_a_text_or_an_override(place, how):
    write("main.tf", CODE, **how)
    write("z_override.tf", 'resource "aws_iam_role" "orders" {}')
    assert place(replacing()) == ("main.tf", 8)


def test_the_file_is_named_from_the_root_of_the_repository(place, monkeypatch):
    write("envs/prod/main.tf", CODE)
    monkeypatch.chdir("envs/prod")
    assert place(replacing()) == ("envs/prod/main.tf", 8)


@pytest.mark.parametrize(
    ("plan", "file"),
    [
        ("envs/dev/plan.json", "envs/dev/main.tf"),
        ("plans/prod.json", "envs/prod/main.tf"),
        ("out/prod/tfplan.json", "envs/prod/main.tf"),
        ("plan.json", None),
    ],
)
def test_among_folders_of_the_same_code_the_plans_path_decides_or_nothing_does(place, plan, file):
    for name in ("dev", "prod"):
        write(f"envs/{name}/main.tf", CODE)
    assert place(replacing(plan))[0] == file


def test_what_has_left_the_code_is_on_the_line_of_its_user(place):
    write("main.tf", '\nresource "aws_lambda_function" "orders" {}')
    plan = Plan().delete("aws_iam_role.orders", role("v1"))
    assert place(plan.keep("aws_lambda_function.orders", function("orders", "v1"))) == ("main.tf", 2)


def test_code_that_does_not_parse_costs_only_the_line(place):
    write("main.tf", '{{{ "')
    assert place(replacing()) == (None, None)


def test_a_module_of_ones_own_is_followed(check):
    write("modules/app/iam.tf", CODE)
    found = check(in_module("role-replaced-under-its-name", "./modules/app"))["findings"][0]
    assert (found["file"], found["line"]) == ("modules/app/iam.tf", 8)


def test_a_terragrunt_unit_whose_module_is_elsewhere_is_on_its_call(place):
    write("live/app/terragrunt.hcl", 'inputs = {}\nterraform {\n  source = "tfr:///acme/function/aws"\n}')
    write("live/app/.terragrunt-cache/a/main.tf", CODE)
    assert place(replacing("out/app/tfplan.json")) == ("live/app/terragrunt.hcl", 2)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("old-role-stripped-first", "Add a second call beside module.app"),
        ("role-replaced-under-its-name", "through the call's inputs"),
        ("function-replaced-permission-kept", "terraform plan -replace=module.app.aws_lambda_permission"),
        ("service-ignores-task-definition", "first move that outside Terraform"),
        ("policy-list-shifts", "terraform state rm 'module.app."),
    ],
)
def test_in_someone_elses_module_it_is_on_the_call_with_a_fix_that_a_caller_can_make(check, name, advice):
    found = check(in_module(name, REGISTRY))["findings"][0]
    assert (found["file"], found["line"]) == ("main.tf", 2)
    assert advice in found["fix"]
    assert not any(each in found["fix"] for each in ("lifecycle", "create_before_destroy", "for_each"))

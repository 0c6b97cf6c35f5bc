"""What a Terraform command line applies."""

import shlex
from pathlib import Path

import pytest

from guardian.gate.child.terraform import apply_in


@pytest.mark.parametrize(
    ("line", "environ", "saved"),
    [
        ("terraform apply tfplan", {}, "tfplan"),
        ("/opt/bin/tofu -chdir=infra apply -auto-approve out/p", {}, "infra/out/p"),
        ("terraform_1.11.2 -chdir=infra apply -lock-timeout 5m /ci/p", {}, "/ci/p"),
        ("terraform apply --parallelism 4 -- p", {}, "p"),
        ("terraform apply", {"TF_CLI_ARGS_apply": "-no-color 'my plan'"}, "my plan"),
        ("terraform apply", {"TF_CLI_ARGS": "p", "TF_CLI_ARGS_plan": "other"}, "p"),
        ("terraform apply -var-file prod.tfvars -target module.a", {}, None),
    ],
)
def test_the_saved_plan_is_found(line, environ, saved):
    assert apply_in(shlex.split(line), environ).saved_plan == (saved and Path(saved))


def test_a_plan_repeats_only_the_options_that_decide_what_is_planned():
    line = "terraform destroy -auto-approve -json -var 'a=b c' --target=x.y -lock=true -state-out s"
    environ = {
        "TF_CLI_ARGS_destroy": "-var-file=f",
        "TF_CLI_ARGS": "-var a=1",
        "TF_CLI_ARGS_apply": "-var=z=1",
    }
    apply = apply_in(shlex.split(line), environ)
    assert apply.options == ("-destroy", "-var=a=b c", "-target=x.y")
    assert apply.private_options == ("-var-file=f", "-var=a=1")


@pytest.mark.parametrize(
    "line",
    ["", "terraform", "terraform plan apply", "terragrunt apply p", "terraform-docs apply", "make apply"],
)
def test_other_commands_apply_nothing(line):
    assert apply_in(shlex.split(line), {}) is None

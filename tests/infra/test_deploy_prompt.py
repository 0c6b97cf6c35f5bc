"""`make deploy` changes nothing that it has not named and been allowed to."""

import io
import json

import pytest

from guardian.aws.install import PARAMETER, Pointer
from guardian.store.codec import encode
from infra.deploy import main
from testkit.emulator import ACCOUNT, REGION


@pytest.fixture
def deploy(moto, tmp_path, monkeypatch, capsys):
    """Returns the status, all that was printed, and the CDK's calls. The CDK here fails each deploy."""
    cdk, calls = tmp_path / "cdk", tmp_path / "calls"
    cdk.write_text(f'#!/bin/sh\necho "$*" >> {calls}\n[ "$1" != deploy ]')
    cdk.chmod(0o755)
    calls.touch()

    def run(answer, toml="", flags=()):
        (tmp_path / "guardian.toml").write_text(toml)
        monkeypatch.setenv("GUARDIAN_CONFIG", str(tmp_path / "guardian.toml"))
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        return main([*flags, str(cdk)]), "".join(capsys.readouterr()), calls.read_text().splitlines()

    return run


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_without_a_yes_it_only_says_what_it_would_change(deploy, answer):
    status, printed, calls = deploy(answer)
    assert (status, calls) == (2, [])
    assert f"account {ACCOUNT}" in printed and f"{REGION}: deploy Guardian" in printed


def test_only_a_region_with_no_bootstrap_gets_one(deploy, moto):
    moto.client("ssm").put_parameter(Name="/cdk-bootstrap/hnb659fds/version", Type="String", Value="30")
    status, printed, calls = deploy("y\n")
    assert calls == [f"bootstrap aws://{ACCOUNT}/us-east-1", "deploy --all --require-approval never"]
    assert (status, "The CDK failed" in printed) == (2, True)


def test_a_company_s_own_bootstrap_is_never_overwritten(deploy, moto):
    assert (
        "no CDK bootstrap with the qualifier corp" in deploy("y\n", 'stack.bootstrap_qualifier = "corp"')[1]
    )
    template = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})
    moto.client("cloudformation").create_stack(StackName="CDKToolkit", TemplateBody=template)
    _, printed, calls = deploy("y\n")
    assert ("Set `stack.bootstrap_qualifier`" in printed, calls) == (True, [])


def test_an_install_in_another_region_stops_it(deploy, moto):
    pointer = Pointer(home_region="us-west-2", dead_letter_queue_url="")
    moto.client("ssm", "us-east-1").put_parameter(Name=PARAMETER, Type="String", Value=encode(pointer))
    _, printed, calls = deploy("y\n")
    assert ("installed in us-west-2" in printed, calls) == (True, [])


def test_an_uninstall_asks_first_and_names_the_table_that_stays(deploy, installed):
    status, printed, calls = deploy("no\n", flags=["--destroy"])
    assert (status, calls, f"of account {ACCOUNT}" in printed) == (2, [], True)
    status, printed, calls = deploy("y\n", flags=["--destroy"])
    assert (status, calls) == (0, ["destroy --all --force"])
    assert f"--table {installed.table}" in printed

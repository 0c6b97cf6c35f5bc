"""What a run says of itself: the report, the exceptions that it used, and what it could not check."""

import json

import pytest

from tests.gate.deploys import arn, function_with_role, refusal_of

ROLE = arn("iam", "role/orders")


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("iam", "lambda")


def delete_role(script):
    script.iam.delete_role_policy(RoleName="orders", PolicyName="logs")
    script.iam.delete_role(RoleName="orders")


def refused(script):
    refusal_of(script.iam.delete_role, RoleName="orders")
    return 7


def allow(tmp_path, monkeypatch, lines):
    settings = tmp_path / "guardian.toml"
    settings.write_text(f'[[allow]]\nresource = "role/ord*"\nreason = "Retired @team|x"\n{lines}')
    monkeypatch.setenv("GUARDIAN_CONFIG", str(settings))


def test_the_report_lists_a_call_that_was_held_and_refused(run, shimmed, tmp_path):
    function_with_role(shimmed)
    assert run(refused, "--wait", "0s", "--report", tmp_path / "gate.json").status == 7
    report = json.loads((tmp_path / "gate.json").read_text())
    [call] = report["calls"]
    assert (call["call"], call["resource"], call["decision"]) == ("DeleteRole", ROLE, "refused")
    assert call["affected"] == [arn("lambda", "function:orders")]
    assert (report["summary"]["exit_status"], report["findings"]) == (7, [])


def test_what_is_allowed_passes_and_is_shown_as_info_with_its_reason(run, shimmed, tmp_path, monkeypatch):
    function_with_role(shimmed)
    allow(tmp_path, monkeypatch, 'rule = "deleted-in-use"')
    result = run(delete_role, "--report", tmp_path / "gate.md")
    assert (result.status, "Holding" in result.err) == (0, False)
    assert "as [[allow]] says (Retired @team|x)" in result.err
    report = (tmp_path / "gate.md").read_text()
    assert report.startswith("### Guardian: exit status 0, 0 held, 0 refused")
    assert "**info** `deleted-in-use`" in report
    assert [line.count("|") - line.count("\\|") for line in report.splitlines() if "| allowed |" in line] == [
        6,
        6,
    ]


def test_an_exception_for_another_rule_or_an_earlier_day_does_not_count(run, shimmed, tmp_path, monkeypatch):
    function_with_role(shimmed)
    for lines in ('rule = "stripped-in-use"', "until = 2020-01-01"):
        allow(tmp_path, monkeypatch, lines)
        assert run(refused, "--wait", 0).status == 7
    assert run(delete_role, "--allow", "role/or?ers").status == 0


def test_an_exception_that_matches_nothing_says_so(run, shimmed, tmp_path, monkeypatch):
    function_with_role(shimmed)
    allow(tmp_path, monkeypatch, 'rule = "update-failed"')
    result = run(delete_role, "--allow", arn("iam", "role/team/Orders"), "--allow", "role/odrers")
    assert [line for line in result.err.splitlines() if "matched nothing" in line] == [
        "guardian: The [[allow]] for role/ord* matched nothing.",
        "guardian: --allow role/odrers matched nothing.",
    ]


def test_the_old_dry_run_flag_starts_nothing(guardian, tmp_path):
    result = guardian("run", "--dry-run", "--", "touch", tmp_path / "started")
    assert (result.status, "--report-only" in result.err, list(tmp_path.glob("started"))) == (2, True, [])


def test_a_run_without_an_aws_call_says_so(run):
    assert "saw no AWS call" in run(lambda script: None).err
    assert run(lambda script: script.iam.list_roles()).err == ""


def test_missing_credentials_are_named_before_the_command_starts(guardian, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    result = guardian("run", "--", "no-such-command")
    assert result.status == 127
    assert "no AWS credentials (none were found), so each guarded call will be refused" in result.err

"""Real plans, each with its verdict and the advice that mends it."""

import json

import pytest

from testkit.plans import SAMPLES, sample

NAMES = sorted(path.name for path in SAMPLES.iterdir() if path.is_dir())
CREATE_FIRST = "create_before_destroy = true"


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_gives_its_verdict(check, name):
    rule = json.loads((SAMPLES / name / "expected.json").read_text())["rule"]
    result = check(sample(name), "--fail-on", "warning")
    rules = {each["rule"] for each in result["findings"] if each["severity"] != "info"}
    assert rule in rules if rule else not rules
    assert result["status"] == (1 if rule else 0)
    assert "hunter2" not in json.dumps(result)


@pytest.mark.parametrize(
    ("name", "verdict", "advice"),
    [
        ("attachment-renamed", "critical always", "to   = aws_iam_role_policy_attachment.read"),
        ("attachment-becomes-managed-policy-arns", "always", "from = aws_iam_role_policy_attachment.queue"),
        ("policy-list-shifts", "always", '.archiver["arn:aws:iam::aws:policy/AmazonSQSFullAccess"]'),
        ("service-ignores-task-definition", "critical always", "Take task_definition out of ignore_changes"),
        ("target-in-another-account", "warning always", "Move aws_cloudwatch_event_target.hub off it"),
        ("two-attachments-renamed", "critical always", "attachment.files\n  }\n  moved {"),
        ("config-deleted-first", "warning always", CREATE_FIRST),
        ("config-replaced-under-its-name", "warning always", "a new name, with create_before_destroy"),
        ("first-publish-with-concurrency", "always", "Upgrade it"),
        ("function-replaced-permission-kept", "critical always", "= [aws_lambda_function.orders.id]"),
        ("old-role-stripped-first", "warning if-interrupted", "} on aws_iam_role_policy_attachment.data."),
        ("publish-leaves-concurrency", "warning always", "Upgrade it"),
        ("role-deleted-before-function-moves", "warning if-interrupted", "on module.role.aws_iam_role.this."),
        ("safe-only-policy-swapped", "info if-interrupted", "Nothing needs to change"),
        ("stale-release-from-state", "always", "2.63 or later"),
        ("targeted-plan-leaves-the-user", "critical always", "without -target"),
        ("user-holds-a-literal-arn", "critical always", "Move aws_lambda_function.orders off it"),
    ],
)
def test_a_finding_says_when_it_harms_and_what_to_change(check, name, verdict, advice):
    worst = check(sample(name))["findings"][0]
    assert f"{worst['severity']} {worst['when']}".endswith(verdict)
    assert advice in worst["fix"]


def test_a_role_that_comes_back_also_loses_the_attachment_that_the_plan_keeps(verdicts):
    rules = [each.split()[0] for each in verdicts(sample("role-replaced-under-its-name"))]
    assert sorted(rules) == ["replaced-in-use", "setting-lost"]


def test_what_only_a_read_could_judge_is_said_once(check):
    listed = check(sample("safe-offline-role-with-outside-user"))["summary"]["not_checked"]
    assert [(each["address"], each["why"]) for each in listed] == [(None, "offline")]

"""The files that `--report` writes."""

import json

import pytest

from testkit.plans import Plan, role, sample

HARMFUL = sample("user-holds-a-literal-arn")


@pytest.fixture
def sarif(guardian, tmp_path):
    def run(plan, *options):
        guardian("check", plan, "--report", tmp_path / "out.sarif", *options)
        [only] = json.loads((tmp_path / "out.sarif").read_text())["runs"]
        return only

    return run


def test_each_report_takes_its_form_from_its_suffix(guardian, tmp_path):
    paths = [tmp_path / name for name in ("a.MD", "a.json", "a.sarif", "a.sarif.json")]
    result = guardian("check", HARMFUL, "--offline", *(f"--report={each}" for each in paths))
    markdown, plain, *logs = (each.read_text() for each in paths)
    assert (result.status, result.out[:8]) == (1, "CRITICAL")
    assert markdown == guardian("check", HARMFUL, "--offline", "--format=markdown").out
    assert json.loads(plain)["summary"]["critical"] == 1
    assert [json.loads(each)["version"] for each in logs] == ["2.1.0"] * 2


def test_sarif_has_the_rule_the_level_a_place_and_what_was_not_checked(sarif):
    run = sarif(HARMFUL, "--offline", "--name", "prod")
    [result], [invocation] = run["results"], run["invocations"]
    assert (result["ruleId"], result["level"], result["suppressions"]) == ("deleted-in-use", "error", [])
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == HARMFUL.as_uri()
    assert run["automationDetails"]["id"] == "guardian/prod/"
    assert invocation["toolExecutionNotifications"][0]["message"]["text"].startswith("Offline")


def test_what_is_allowed_is_a_suppressed_note(sarif):
    [result] = sarif(HARMFUL, "--offline", "--allow", "role/*")["results"]
    assert (result["level"], result["suppressions"][0]["justification"]) == ("note", "--allow role/*")


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.txt", "ends in .md, .json or .sarif"), ("no/a.md", "cannot write"), ("plan.json", "overwrite")],
)
def test_a_bad_path_is_refused_before_the_check(guardian, tmp_path, name, message):
    plan = Plan().delete("aws_iam_role.a", role("a")).write(tmp_path / "plan.json")
    before = plan.read_text()
    result = guardian("check", plan, "--offline", "--report", tmp_path / name)
    assert (result.status, result.out, message in result.err, plan.read_text()) == (2, "", True, before)

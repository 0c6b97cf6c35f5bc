"""The files that `--report` writes."""

import json
from pathlib import Path

import jsonschema
import pytest

from testkit.plans import SAMPLES, Plan, function, role, sample

ROOT = Path(__file__).parents[2]
HARMFUL = sample("user-holds-a-literal-arn")
SCHEMA = ROOT / ".tools/sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"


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
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == HARMFUL.relative_to(ROOT).as_posix()
    )
    assert run["automationDetails"]["id"] == "guardian/prod/"
    assert invocation["toolExecutionNotifications"][0]["message"]["text"].startswith("Offline")


def test_a_plan_among_several_in_a_file_is_put_on_that_file(sarif, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plans = (
        Plan().delete("aws_iam_role.a", role("a")),
        Plan().keep("aws_lambda_function.a", function("a", "a")),
    )
    (tmp_path / "all plans.json").write_text(json.dumps([each.document for each in plans]))
    [result] = sarif(tmp_path / "all plans.json", "--offline")["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "all%20plans.json"


@pytest.mark.slow
def test_sarif_is_valid_by_its_schema(guardian, tmp_path):
    validator = jsonschema.Draft7Validator(json.loads(SCHEMA.read_bytes()))
    for plan in sorted(SAMPLES.glob("*/plan.json")):
        guardian(
            "check", plan, "--offline", "--allow=role/*-v1", "--name=a b", f"--report={tmp_path}/a.sarif"
        )
        validator.validate(json.loads((tmp_path / "a.sarif").read_bytes()))
        (tmp_path / "a.sarif").unlink()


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

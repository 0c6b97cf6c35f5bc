"""Any plan is judged, or refused with its cause. Chains of any length are followed."""

import json
import random

import pytest

from guardian.check import run
from guardian.check.terraform import document, load
from guardian.model.errors import GuardianError
from guardian.services import enabled
from testkit.plans import SAMPLES, UNKNOWN, Plan, function, role, sample

NAMES = sorted(path.name for path in SAMPLES.iterdir() if path.is_dir())
STRANGE = [None, True, 0, -1.5, "", "{", "[[", "arn:", "arn:::::", "a.b[", [], {}, [None], [[1]], {"a": {}}]
GAP = ["deleted-in-use warning if-interrupted aws_iam_role.app"]
ROLE_ARN = ["aws_iam_role.app.arn"]


def moving(references):
    plan = Plan().replace("aws_iam_role.app", role("app"), {"name": "v2"})
    written = {"role": references}
    return plan.update("aws_lambda_function.api", function("api", "app"), {"role": UNKNOWN}, written=written)


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_a_reference_is_followed_through_a_long_row_of_modules(tmp_path):
    plan, module = (
        moving(["module.m1999.out"]),
        {"outputs": {"out": {"expression": {"references": ["var.in"]}}}},
    )
    plan.document["configuration"]["root_module"]["module_calls"] = {
        f"m{n}": {
            "module": module,
            "expressions": {"in": {"references": [f"module.m{n - 1}.out"] if n else ROLE_ARN}},
        }
        for n in range(2000)
    }
    _, user = load(plan.write(tmp_path / "plan.json")).resources
    assert user.after["role"].address == "aws_iam_role.app"


def test_a_value_is_followed_through_a_long_row_of_resources(verdicts):
    plan = Plan().delete("aws_iam_role.app", role("app")).keep("aws_new.r0", {"input": role("app")["arn"]})
    for n in range(1500, 0, -1):
        plan.create(f"aws_new.r{n}", {"input": UNKNOWN}, written={"input": [f"aws_new.r{n - 1}.input"]})
    written = {"role": ["aws_new.r1500.input"]}
    plan.update("aws_lambda_function.api", function("api", "other"), {"role": UNKNOWN}, written=written)
    assert verdicts(plan)[0] == "deleted-in-use critical always aws_iam_role.app"


def test_modules_that_refer_to_each_other_come_to_an_end(verdicts):
    plan, module = moving(["module.a.out"]), {"outputs": {"out": {"expression": {"references": ["var.in"]}}}}
    call = {"module": module, "expressions": {"in": {"references": ["module.a.out"]}}}
    plan.document["configuration"]["root_module"]["module_calls"] = {"a": call}
    assert verdicts(plan) == GAP


def test_thousands_of_references_and_blank_lines_change_nothing(verdicts, tmp_path):
    path = moving([*ROLE_ARN, *(f"aws_new.r{n}.id" for n in range(8000))]).write(tmp_path / "padded.json")
    path.write_text("\n" * 100_000 + "a wrapper's line\n" + path.read_text())
    assert verdicts(path) == GAP


@pytest.mark.parametrize("depth", [document.DEEPEST - 4, 600, 100_000])
def test_a_value_that_is_too_deep_is_refused(guardian, tmp_path, depth):
    path = moving(ROLE_ARN).create("aws_new.a", {"value": "DEEP"}).write(tmp_path / "plan.json")
    path.write_text(path.read_text().replace('"DEEP"', "[" * depth + "1" + "]" * depth))
    result = guardian("check", path, "--offline")
    assert (result.status, "limit of 128 levels" in " ".join(result.err.split())) == (2, True)


def test_a_value_at_the_limit_is_judged(verdicts):
    deep = document.DEEPEST - 5
    plan = moving(ROLE_ARN).replace("aws_iam_role.deep", role("deep", value=nested(deep)))
    assert verdicts(plan.update("aws_new.a", {"value": nested(deep)}, {"value": UNKNOWN})) == GAP


def test_a_policy_of_any_depth_is_judged_or_refused(tmp_path):
    for depth in range(850, 1000, 2):
        trust = '{"Statement":' + "[" * depth + "]" * depth + "}"
        plan = moving(ROLE_ARN).keep("aws_iam_role.deep", role("deep", assume_role_policy=trust))
        try:
            said = judged(plan.document, tmp_path)[0][0]
        except GuardianError as refusal:
            said = str(refusal)
        assert said == "deleted-in-use" or "nested too deeply" in said


def test_a_plan_that_is_too_large_is_refused(guardian, tmp_path):
    with (tmp_path / "plan.json").open("wb") as sparse:
        sparse.truncate(document.LARGEST + 1)
    result = guardian("check", tmp_path / "plan.json", "--offline")
    assert (result.status, "limit of 256 MB" in " ".join(result.err.split())) == (2, True)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def judged(plan, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    change = load(tmp_path / "plan.json", directory=tmp_path)
    found = run.check(change, enabled()).findings
    return [(each.rule, each.severity, each.address, each.resource, each.affected) for each in found]


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_plan_is_judged_or_refused_and_no_secret_is_told(tmp_path, seed):
    dice = random.Random(seed)
    for name in NAMES:
        plan = json.loads(sample(name).read_text())
        read = [plan["resource_changes"], plan.get("configuration", {})]
        for holder, key in dice.sample([each for part in read for each in places(part)], 6):
            holder[key] = dice.choice(STRANGE)
        try:
            said = repr(judged(plan, tmp_path))
        except GuardianError as refusal:
            said = str(refusal)
        assert "hunter2" not in said, name


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_a_plan_s_resources_changes_no_verdict(tmp_path, seed):
    for name in NAMES:
        plan = json.loads(sample(name).read_text())
        expected = [each[:2] + each[3:] for each in judged(plan, tmp_path)]
        random.Random(seed).shuffle(plan["resource_changes"])
        assert [each[:2] + each[3:] for each in judged(plan, tmp_path)] == expected, name

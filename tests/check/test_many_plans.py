"""Several plans are one change."""

import json
import os
from pathlib import Path

import pytest

from testkit.plans import CREATE_FIRST, SAMPLES, Plan, arn, attachment, function, role

ROLE, USER = "aws_iam_role.app", "aws_lambda_function.app"
QUEUE = {"arn": arn("sqs", "jobs"), "name": "jobs"}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def together(check):
    def run(*options, **plans):
        first, *rest = (plan.write(Path(f"{name}.json")) for name, plan in plans.items())
        return check(first, *rest, *options)

    return run


def deleting():
    return Plan().delete(ROLE, role("v1"))


def staying():
    return Plan().keep(USER, function("orders", "v1"))


def moving():
    return Plan().update(USER, function("orders", "v1"), {"role": role("v2")["arn"]})


def brief(result):
    return [(each["rule"], each["severity"], each["plan"], each["address"]) for each in result["findings"]]


def test_a_role_that_one_plan_deletes_is_missed_by_another(together):
    result = together(iam=deleting(), app=staying())
    assert brief(result) == [("deleted-in-use", "critical", "iam.json", ROLE)]
    assert result["findings"][0]["fix"].startswith(f"First move {USER} (in app.json) off it")
    assert [(each["why"], each["plan"]) for each in result["summary"]["not_checked"]] == [
        ("offline", "iam.json")
    ]


@pytest.mark.parametrize(
    "taking",
    [
        deleting(),
        Plan().replace(ROLE, role("v1"), {"name": "v2"}, order=CREATE_FIRST),
        Plan().keep(ROLE, role("v1")).delete("aws_iam_role_policy_attachment.a", attachment("v1", "data")),
    ],
    ids=["deleted", "deleted last", "stripped"],
)
def test_a_user_that_another_plan_moves_is_a_note_that_names_the_order(together, taking):
    result = together(iam=taking, app=moving())
    [note] = result["findings"]
    assert (result["status"], note["severity"]) == (0, "info")
    assert note["title"].startswith("Apply app.json before iam.json")


def test_a_user_in_the_plan_itself_still_has_its_gap(together):
    own = deleting().update("aws_lambda_function.b", function("b", "v1"), {"role": role("v2")["arn"]})
    assert [each["severity"] for each in together(iam=own, app=moving())["findings"]] == ["warning", "info"]


@pytest.mark.parametrize(("target", "severity"), [(QUEUE["arn"], "warning"), (arn("sqs", "next"), "info")])
def test_a_mention_is_found_across_plans(together, target, severity):
    user = Plan().update(
        "aws_new_thing.a", {"target": QUEUE["arn"], "size": 1}, {"target": target, "size": 2}
    )
    result = together(queue=Plan().delete("aws_sqs_queue.jobs", QUEUE), user=user)
    assert brief(result) == [("deleted-in-use", severity, "queue.json", "aws_sqs_queue.jobs")]


def test_what_goes_from_one_state_to_another_is_imported_since_no_moved_block_can_take_it(together):
    taking = Plan().keep(USER, function("other", "other")).create(ROLE, {"name": "v1", "path": "/"})
    [found] = together(old=deleting(), new=taking)["findings"]
    assert (found["rule"], " moved {" in found["fix"]) == ("name-conflict", False)
    assert f"Import it as {ROLE} (in new.json)" in found["fix"] and f"from = {ROLE}\n" in found["fix"]


def test_new_states_that_show_no_account_may_each_have_a_name(together):
    plans = {name: Plan().create(ROLE, {"name": "v1", "path": "/", "description": name}) for name in "ab"}
    assert together(**plans)["findings"] == []


def test_each_sample_is_judged_as_it_is_alone_among_all_the_others(check):
    """They share their addresses. Each is put in an account of its own."""
    Path("all").mkdir()
    alone = []
    for number, source in enumerate(sorted(SAMPLES.glob("*/plan.json"))):
        path = Path("all", f"{source.parent.name}.json")
        text = source.read_text().replace("111122223333", f"1111222200{number:02}")
        path.write_text(text.replace("444455556666", f"4444555500{number:02}"))
        alone += [each | {"plan": str(path)} for each in check(path)["findings"]]
    joined = check(Path("all"))["findings"]

    def timeless(findings):
        return sorted(
            json.dumps(each | dict.fromkeys(("opened_at", "evidence", "cause"))) for each in findings
        )

    assert len(alone) > 15 and "guardian-plan" not in json.dumps(joined)
    assert timeless(joined) == timeless(alone)


def test_a_folder_gives_its_plans_and_nothing_else(check):
    for name, plan in {"iam": deleting(), "eu/app": staying(), ".terragrunt-cache": moving()}.items():
        Path("out", name).mkdir(parents=True)
        plan.write(Path("out", name, "tfplan.json"))
    deleting().write(Path("out/same.json"))
    Path("out/iam/tfplan.tfplan").write_bytes(b"PK")
    for name in ("package.json", "manifest.json"):
        Path("out", name).write_text('{"name": "shop"}')
    result = check(Path("out"), "--report", "out/report.json")
    assert brief(result) == brief(check(Path("out")))
    assert brief(result) == [("deleted-in-use", "critical", "out/iam/tfplan.json", ROLE)]


@pytest.mark.parametrize("manifest", ["", '{"version": "36.0.0", "arti', '{"artifacts": {'])
def test_a_cdk_out_with_a_damaged_manifest_is_not_taken_for_plans(guardian, manifest):
    Path("manifest.json").write_text(manifest)
    result = guardian("check", ".")
    assert (result.status, "is damaged. Run `cdk synth` again." in result.err) == (2, True)


@pytest.mark.parametrize("name", ["iam.jsonl", "iam.out", "iam", "iam.tfplan"])
def test_a_plan_in_a_folder_need_not_be_named_json(check, name):
    staying().write(Path("app.json"))
    Path(name).write_text(json.dumps(deleting().document, indent=2), "utf-16")
    assert brief(check(Path())) == [("deleted-in-use", "critical", name, ROLE)]


def test_a_linked_folder_is_read_once(check):
    for name, plan in {"out": deleting(), "elsewhere": staying()}.items():
        Path(name).mkdir()
        plan.write(Path(name, "plan.json"))
    Path("out/app").symlink_to("../elsewhere")
    Path("out/again").symlink_to(".")
    assert brief(check(Path("out"))) == [("deleted-in-use", "critical", "out/plan.json", ROLE)]


def test_a_report_may_replace_a_report_in_the_folder_but_not_a_plan(guardian):
    before = deleting().write(Path("iam.json")).read_text()
    statuses = [guardian("check", ".", "--offline", f"--report={it}.json").status for it in ("a", "a", "iam")]
    assert (statuses, Path("iam.json").read_text()) == ([0, 0, 2], before)


def test_a_folder_that_cannot_be_listed_is_not_passed_over(guardian, monkeypatch):
    def scandir(path, real=os.scandir):
        return real("missing" if Path(path).name == "iam" else path)

    staying().write(Path("app.json"))
    Path("iam").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    result = guardian("check", ".", "--offline")
    assert (result.status, "cannot be listed" in result.err) == (2, True)


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"sort_keys": True}], ids=str)
@pytest.mark.parametrize(
    "form", ["A\nB\n", "AB", "A B", "\ufeffA\ufeffB", "A,B", "[A,B]", "[\n A, B\n]", "[A][B]"]
)
def test_one_file_may_hold_several(check, form, style):
    plans = {"A": staying().document, "B": deleting().document}
    text = "".join(json.dumps(plans[each], **style) if each in plans else each for each in form)
    Path("all.json").write_text(text, "utf-8")
    assert brief(check(Path("all.json"))) == [("deleted-in-use", "critical", "all.json#2", ROLE)]


def test_so_may_terragrunt_s_log(check):
    plans = (json.dumps(each.document) for each in (staying(), deleting()))
    Path("all.json").write_text("".join(f"12:00:01.000 STDOUT [unit] terraform: {each}\n" for each in plans))
    assert brief(check(Path("all.json"))) == [("deleted-in-use", "critical", "all.json#2", ROLE)]


@pytest.mark.parametrize(
    ("form", "cause"), [("[A,", "cut short"), ('A{"format_v', "cut short"), ('A\n{"values": {}}', "a state")]
)
def test_a_file_that_lacks_one_of_its_plans_is_refused(guardian, form, cause):
    Path("all.json").write_text(form.replace("A", json.dumps(staying().document)))
    result = guardian("check", "all.json", "--offline")
    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize("text", ["", '{"form', "Error: no state", '{"format_version": "1.0", "values": {}}'])
def test_a_plan_that_failed_is_not_passed_over(guardian, text):
    staying().write(Path("app.json"))
    Path("iam.json").write_text(text)
    result = guardian("check", ".", "--offline")
    assert (result.status, result.err[:18]) == (2, "guardian: iam.json")


@pytest.mark.parametrize(
    ("name", "command"),
    [("main.tf", "terraform plan -out"), ("terragrunt.hcl", "--json-out-dir"), ("notes.txt", "cdk synth")],
)
def test_a_folder_of_code_gets_the_command_that_makes_a_plan(guardian, name, command):
    Path(name).touch()
    result = guardian("check", ".", "--offline")
    assert (result.status, command in result.err) == (2, True)


def test_a_partial_plan_is_named(together, guardian):
    partial = staying()
    partial.document["complete"] = False
    [gap] = together(a=moving(), b=partial)["summary"]["not_checked"]
    assert (gap["why"], gap["plan"], gap["address"]) == ("partial-plan", "b.json", None)


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        ("module.shop", 0),
        ('module.shop["eu.1"]', 0),
        ("module.shop.module.iam", 0),
        ('module.shop["eu.1"].module.iam.aws_iam_role.app', 0),
        ("module.shop.module.iam.aws_iam_role.app", 0),
        ("module.sho", 1),
        ("module", 1),
        ("module.iam", 1),
        ('module.shop["us"]', 1),
        ("*.shop", 1),
    ],
)
def test_an_exception_for_a_module_or_a_block_covers_what_is_in_it(together, pattern, status):
    inside = Plan().delete(f'module.shop["eu.1"].module.iam.{ROLE}[0]', role("v1"))
    assert together("--allow", pattern, iam=inside, app=staying())["status"] == status

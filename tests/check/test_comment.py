"""The Markdown, as a renderer reads it."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from guardian.check.markdown import LONGEST
from testkit.plans import Plan, function, role, sample

ODD = '`` <img src=x> [a](http://b.example) @team | \\| </details> "] --> $$x$$\n# c'


@pytest.fixture
def comment(guardian, tmp_path):
    def run(plan, *options):
        path = plan.write(tmp_path / "plan.json") if isinstance(plan, Plan) else plan
        return guardian("check", path, "--offline", "--format", "markdown", *options).out

    return run


def rendered(text):
    return MarkdownIt("commonmark").enable("table").render(text)


def deleted_role(users, address="aws_iam_role.a"):
    plan = Plan().delete(address, role("a"), type="aws_iam_role")
    for n in range(users):
        plan.keep(f"aws_lambda_function.f[{n}]", function(f"f{n}", "a"))
    return plan


def test_the_verdict_and_a_table_are_in_sight_and_the_rest_is_folded(comment):
    text = comment(deleted_role(1))
    assert re.sub(r"<details>.*?</details>", "", text, flags=re.S).strip().splitlines() == [
        "**Guardian: 1 finding (1 critical) in 1 change, but not all was checked (offline).**",
        "<!-- guardian-check -->",
        "",
        "| severity | what would happen | where |",
        "|---|---|---|",
        "| **Critical** | Role a would be deleted, and function f0 would still use it | `aws_iam_role.a` |",
    ]


def test_addresses_and_blocks_are_code(comment):
    assert "Or keep <code>aws_iam_role.a</code>." in rendered(comment(deleted_role(1)))
    assert "<pre><code>moved {\n  from = " in rendered(comment(sample("attachment-renamed")))


def test_several_paths_are_drawn(comment):
    [diagram] = re.findall(r"```mermaid\n(.*?)```", comment(deleted_role(2)), re.S)
    labels = dict(re.findall(r'(n\d)\["(.*)"\]', diagram))
    assert {(labels[user], labels[used]) for user, used in re.findall(r"(n\d) --> (n\d)", diagram)} == {
        ("lambda function#58;f0", "iam role/a"),
        ("lambda function#58;f1", "iam role/a"),
    }


def test_names_stay_text(comment):
    plan = deleted_role(2, f"aws_iam_role.a[{json.dumps(ODD)}]")
    queue = {"arn": "arn:aws:sqs:eu-west-1:111122223333:jobs", "name": "jobs"}
    plan.delete("aws_sqs_queue.jobs", queue)
    plan.keep(f"aws_new_thing.a[{json.dumps(ODD)}]", {"target": queue["arn"]}, type="aws_new_thing")
    text = comment(plan, "--name", ODD)
    page = rendered(text)
    assert not {"img", "a", "h1", "em"} & set(re.findall(r"<(\w+)", page))
    assert page.count("<details") == page.count("</details>") == 3
    assert len(re.findall(r"<td><code>aws_iam_role.a\[.*# c&quot;\]</code></td>", page)) == 1
    assert "@team" not in re.sub(r"<code.*?</code>", "", page, flags=re.S)
    labels = re.findall(r'^  n\d+\["(.*)"\]', text, re.M)
    assert len(labels) == 5 and all(re.fullmatch(r"([\w /-]|#\d+;)+", each) for each in labels)


def test_a_name_gives_the_comment_a_marker_of_its_own(comment):
    first, second, *_ = comment(deleted_role(1), "--name", "prod/eu").splitlines()
    assert first.startswith("**Guardian (prod/eu): 1 finding")
    assert second == "<!-- guardian-check: prod%2Feu -->"


def test_it_fits_in_a_comment_and_says_what_it_left_out(comment):
    plan = Plan()
    for n in range(200):
        plan.delete(f"aws_iam_role.a[{n}]", role(f"r{n}"))
        plan.keep(f"aws_lambda_function.f[{n}]", function(f"f{n}", f"r{n}"))
    text = comment(plan)
    assert LONGEST - 2000 < len(text) <= LONGEST
    assert "| | and 180 more | |" in text and "did not fit here" in text.splitlines()[-1]

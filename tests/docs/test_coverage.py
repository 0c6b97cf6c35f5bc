"""The table in docs/coverage.md is read as a user would, and held against what is known from elsewhere."""

import re

import pytest

from guardian import services
from testkit import coverage_table
from testkit.cases import ROOT, Case


def arrows():
    """By user and target, the arrow between them."""
    table = coverage_table.PAGE.read_text().partition("Generated")[2].partition("End of")[0]
    entries = (
        each for row in re.findall(r"^\| `.*", table, re.M) for each in row.split(" | ")[1].split("<br>")
    )
    return {
        (re.match(r"\**([\w ]+\w)", entry)[1], target): arrow
        for entry in entries
        for arrow, targets in re.findall(r"([→⇢]) ([^;]+)", entry)
        for target in targets.split(", ")
    }


def reached_by(user, passed=()):
    for (start, target), arrow in arrows().items():
        if start == user and target not in passed:
            yield target
            yield from reached_by(target, (*passed, target)) if arrow == "→" else ()


def test_the_table_is_current():
    how = "docs/coverage.md is stale. Run: .venv/bin/python -m testkit.coverage_table"
    assert coverage_table.PAGE.read_text() == coverage_table.current_page(), how


@pytest.mark.parametrize(
    ("user", "uses", "does_not_use"),
    [
        ("function", {"role", "image", "key", "version", "queue", "topic"}, {"secret"}),
        ("rule", {"function", "queue", "topic", "role", "task definition"}, {"secret", "image", "key"}),
        ("ECS service", {"role", "image", "secret", "parameter", "log group", "target group"}, {"key"}),
        ("node group", {"role", "launch template", "AMI", "security group"}, {"target group"}),
        ("alarm", {"topic"}, {"queue"}),
    ],
)
def test_the_arrows_show_what_a_workload_uses_and_no_more(user, uses, does_not_use):
    assert set(reached_by(user)) & (uses | does_not_use) == uses


def test_each_sample_s_deleted_resource_is_at_the_end_of_an_arrow():
    kind_of = services.enabled().catalog.kind
    pairs = {
        (kind_of(user).name, kind_of(finding["resource"]).name)
        for folder in ROOT.glob("*/*")
        for finding in Case(folder).expected
        for user in finding["affected"]
        if finding["rule"] == "deleted-in-use"
    }
    assert len(pairs) > 20
    # A tag has no ARN, so its finding names its repository.
    shown = {
        (user, target.replace("image tag", "repository")) for user, _ in pairs for target in reached_by(user)
    }
    assert pairs - shown == set()

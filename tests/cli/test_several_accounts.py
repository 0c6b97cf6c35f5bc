"""`--org`, `--ou`, `--account` and `--read-role`, on moto."""

import csv
import json
import re

import pytest

from guardian.store.dynamo import open_table
from guardian.store.findings import row_of
from testkit import emulator
from testkit.organization import READ_ROLE, Organization
from tests.audit.records import START, record, saved

ORG = ("--org", "--read-role", READ_ROLE)


@pytest.fixture
def org(moto, monkeypatch, tmp_path):
    monkeypatch.delenv("MOTO_ACCOUNT_ID")
    made = Organization(moto)
    monkeypatch.setenv("AWS_ENDPOINT_URL", made.url)
    yield made
    made.stop()


@pytest.fixture
def lambda_only(tmp_path):
    """Settings that leave out the services whose lists moto lacks, or that these accounts do not use."""
    from guardian.services import enabled

    off = "".join(f"{each.name} = false\n" for each in enabled() if each.name not in ("iam", "lambda"))
    (tmp_path / "guardian.toml").write_text(f"[services]\n{off}")
    return "--config", tmp_path / "guardian.toml"


def installed_with(member, *opened):
    store = open_table(member.client("dynamodb"), emulator.install(member).table, writable=True)
    role = f"arn:aws:iam::{member.id}:role/orders"
    store.write(
        row_of(record(f"{member.id}-{at}", START + at, account=member.id, resource=role)) for at in opened
    )
    return member


def test_twenty_accounts_with_the_same_names_are_scanned_apart(guardian, org, lambda_only):
    members = {f"team-{number:02}": org.add(f"team-{number:02}") for number in range(20)}
    for member in members.values():
        emulator.create_function(member, "orders")
    for name in ("team-03", "team-07", "team-11"):
        members[name].client("iam").delete_role(RoleName="orders")
    org.denied.add(members["team-07"].id)
    result = guardian(*lambda_only, "scan", *ORG, "--format", "json")
    report = json.loads(result.out)
    harms = [each for each in report["findings"] if each["severity"] != "info"]
    assert sorted((f["account_name"], f["account"], f["resource"]) for f in harms) == [
        (name, members[name].id, f"arn:aws:iam::{members[name].id}:role/orders")
        for name in ("team-03", "team-11")
    ]
    assert len(report["summary"]["accounts"]) == 21
    assert [each["name"] for each in report["summary"]["accounts"] if each["problem"]] == ["team-07"]
    assert f"account team-07 ({members['team-07'].id}): sts:AssumeRole: AccessDenied" in result.err
    assert result.status == 3


def test_a_unit_takes_the_accounts_at_any_depth_and_a_closed_one_is_skipped(guardian, org, lambda_only):
    prod = org.add_unit("prod")
    inner = org.add("payments", org.add_unit("regulated", prod))
    emulator.create_function(inner, "orders")
    inner.client("iam").delete_role(RoleName="orders")
    org.add("shop", prod), org.add("sandbox")
    org.client.close_account(AccountId=org.add("retired", prod).id)
    result = guardian(*lambda_only, "scan", "--ou", prod, "--read-role", READ_ROLE, "--fail-on", "critical")
    assert re.search(r"account +payments\n", result.out)
    assert (result.status, "of 2 accounts (eu-west-1)" in result.out) == (1, True)


def test_findings_merge_in_order_under_one_cursor(guardian, org):
    one, other = installed_with(org.add("one"), 10, 30, 50), installed_with(org.add("other"), 20, 30, 40)
    listed, after = [], []
    while after is not None:
        result = guardian("findings", *ORG, "--format", "json", "--limit", 4, *after)
        page = json.loads(result.out)
        listed += [(finding["opened_at"][-3:-1], finding["account_name"]) for finding in page["findings"]]
        after = page["summary"]["next"] and ["--after", page["summary"]["next"]]
    assert [second for second, _ in listed] == ["50", "40", "30", "30", "20", "10"]
    assert sorted(name for _, name in listed) == ["one"] * 3 + ["other"] * 3
    # The management account has no install.
    assert (result.status, f"not installed in account {org.management}" in result.err) == (3, True)
    named = guardian("findings", *ORG, "--account", one.id, "--resource", "orders")
    assert (named.status, named.out.count(" one  "), named.out.endswith("in 1 account.\n")) == (0, 3, True)
    visited = guardian("findings", "--read-role", READ_ROLE, "--account", other.id, "--format", "csv")
    assert [row["account"] for row in csv.DictReader(visited.out.splitlines())] == [other.id] * 3


def test_the_report_opens_with_a_table_of_accounts(guardian, org, tmp_path):
    installed_with(org.add("<b>shop"), 10, 20)
    org.denied.add(org.add("locked").id)
    assert guardian("report", *ORG, "-o", tmp_path / "report.html").status == 3
    page = (tmp_path / "report.html").read_text()
    table = page[page.index('<table class="accounts">') : page.index("<article")]
    assert re.search(r"locked.*not read.*AccessDenied.*&lt;b&gt;shop.*?critical\">2<", table, re.S)


def test_doctor_checks_each_install_and_names_the_accounts_without_one(guardian, org):
    member, bare = installed_with(org.add("shop")), org.add("bare")
    result = guardian("doctor", *ORG, "--account", member.id, "--account", bare.id, "--format", "json")
    without, shop = json.loads(result.out)["accounts"]
    assert (without["name"], "not installed" in without["problem"], without["checks"]) == ("bare", True, [])
    assert ("trail", "failed") in [(check["name"], check["status"]) for check in shop["checks"]]
    assert result.status == 1
    assert guardian("doctor", *ORG, "--account", bare.id).status == 3


def test_account_filters_a_record_of_several(guardian, tmp_path):
    db = saved(tmp_path / "all.db", record("a", account="444455556666"), record("b"))
    found = json.loads(
        guardian("findings", "--db", db, "--account", "4444-5555-6666", "--format", "json").out
    )
    assert [finding["id"] for finding in found["findings"]] == ["a"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--org"], "needs a role"),
        (["--org", "--read-role", "arn:aws:iam::111122223333:role/reader"], "needs {account}"),
        (["--read-role", "reader"], "is not a role's ARN"),
        ([*ORG, "--db", "x.db"], "neither goes with --read-role"),
        ([*ORG, "--account", "prod"], "is not an account's id"),
        ([*ORG, "--account", "999999999999"], "no active account 999999999999"),
        (["--ou", "ou-none-12345678", "--read-role", READ_ROLE], "is not a unit of this organization"),
        (["--account", "999999999999"], "To read 999999999999, add --read-role"),
    ],
)
def test_a_mistake_is_named(guardian, org, arguments, complaint):
    result = guardian("findings", *arguments)
    assert (result.status, complaint in result.err) == (2, True), result.err


def test_a_name_that_no_account_knows_is_not_answered_with_no_findings(guardian, org):
    one = installed_with(org.add("one"), 10)
    mistyped = guardian("findings", *ORG, "--account", one.id, "--resource", "odrers")
    assert (mistyped.status, mistyped.out, "'odrers' is not an ARN" in mistyped.err) == (2, "", True)
    in_part = guardian("findings", *ORG, "--resource", "odrers")  # The management account has no install.
    assert (in_part.status, "In the accounts that were read, 'odrers' is not" in in_part.err) == (3, True)

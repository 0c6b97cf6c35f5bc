"""The calls to Athena, through the SDK and its models. The SQL itself runs in `on_trino.py`."""

import gzip
import json
import re
import sys
import time

import pytest

from guardian import services
from guardian.model.times import DAY, iso
from testkit.shim.services.athena import QueryFailed
from testkit.timeline import Timeline

ACCOUNT = "001122223333"
ROOT = "logs/AWSLogs/o-a1/"
COMMAND = ("replay", "s3://trail/logs", "--athena", "s3://results/scratch", "--since", "90d")
NOW = int(time.time())


def key(name, account=ACCOUNT, days_ago=2):
    return f"{ROOT}{account}/CloudTrail/eu-west-1/{iso(NOW - days_ago * DAY)[:10].replace('-', '/')}/{name}"


def log(records):
    return gzip.compress(json.dumps({"Records": records}).encode())


def incident():
    t = Timeline(account=ACCOUNT)
    t.now = NOW - 2 * DAY
    t.running_function().delete_role("old")
    return [event["detail"] for event in t.events]


RECORDS = incident()


class Account:
    """A trail whose first file has all records but the delete, and an Athena that unloads what it is told."""

    def __init__(self, shim, s3):
        self.shim, self.s3, self.failures = shim, s3, []
        self.rows = [
            {"path": "s3://trail/a", "record": json.dumps(r), "records": 1, "files": 0} for r in RECORDS
        ]
        self.rows.append({"records": 100, "files": 7, "oldest": iso(NOW - 3 * DAY), "newest": iso(NOW - DAY)})
        shim.athena.engine = self._run
        for bucket in ("trail", "results"):
            s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket="results", Key="scratch/theirs.csv", Body=b"")
        self.put(key("a.json.gz"), log(RECORDS[:-1]))

    def put(self, name, body, **options):
        self.s3.put_object(Bucket="trail", Key=name, Body=body, **options)

    def _run(self, statement):
        if to := re.search(r"\) TO 's3://results/(.*)' WITH", statement):
            assert not self.s3.list_objects_v2(Bucket="results", Prefix=to[1])["KeyCount"]
            body = gzip.compress("".join(json.dumps(row) + "\n" for row in self.rows).encode())
            self.s3.put_object(Bucket="results", Key=f"{to[1]}20260302_part.gz", Body=body)
            if self.failures:
                raise QueryFailed(self.failures.pop(0))

    @property
    def verbs(self):
        return [" ".join(each.split()[:2]) for each in self.shim.athena.statements]

    def assert_clean(self):
        assert self.verbs[-1] == "DROP DATABASE"
        left = self.s3.list_objects_v2(Bucket="results")["Contents"]
        assert [each["Key"] for each in left] == ["scratch/theirs.csv"]


@pytest.fixture
def account(shimmed, moto):
    return Account(shimmed, moto.client("s3", "us-east-1"))


def report(guardian, *more):
    result = guardian(*COMMAND, "--yes", "--format", "json", *more)
    printed = json.loads(result.out)
    return result, [each["rule"] for each in printed["findings"]], printed["summary"]


def test_it_replays_what_was_unloaded_and_cleans_up(guardian, account):
    account.shim.athena.polls = 1
    result, rules, summary = report(guardian, "--workgroup", "audit")
    assert (result.status, rules) == (0, ["deleted-in-use"])
    assert (summary["records"], summary["files"]) == (len(RECORDS) + 100, 7)
    assert summary["last_event"] == iso(NOW - DAY)
    assert account.verbs == ["CREATE DATABASE", "CREATE EXTERNAL", "UNLOAD (", "DROP DATABASE"]
    starts = [call for call in account.shim.calls if call.action == "athena:StartQueryExecution"]
    assert {call.params["WorkGroup"] for call in starts} == {"audit"}
    account.assert_clean()


def test_a_workgroup_with_managed_results_serves_too(guardian, account):
    account.shim.athena.has_managed_results = True
    result, rules, _ = report(guardian, "--workgroup", "managed")
    assert (result.status, rules, len(account.verbs)) == (0, ["deleted-in-use"], 4)
    account.assert_clean()


def test_more_partitions_than_athena_takes_are_scanned_in_parts(guardian, account, monkeypatch):
    monkeypatch.setattr("guardian.trail.survey._MOST_PARTITIONS", 2 * 11)
    for other in ("444455556666", "777788889999"):
        account.put(key("a.json.gz", other, days_ago=10), b"")
    printed = guardian(*COMMAND, "--print-sql").out
    assert re.findall(r"account.values' = '(.*)'", printed) == [f"{ACCOUNT},444455556666", "777788889999"]
    assert len(set(re.findall(r"\) TO '(.*?)'", printed))) == 2


def test_it_says_the_cost_and_runs_nothing_without_consent(guardian, account, monkeypatch):
    result = guardian(*COMMAND)
    assert (result.status, account.verbs) == (2, [])
    assert "in 1 file, of 1 account" in result.err and "roughly $0.00" in result.err and "--yes" in result.err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    assert (guardian(*COMMAND).status, account.verbs) == (2, [])
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    assert guardian(*COMMAND).status == 0


def test_a_large_trail_is_estimated_from_one_page_of_each_region():
    from guardian.trail.bucket import Bucket
    from guardian.trail.survey import survey
    from guardian.trail.trail import Scope

    class S3:
        def call(self, *_, Prefix, StartAfter=None, **__):
            if StartAfter is None:
                return {"CommonPrefixes": [{"Prefix": f"{Prefix}/"}]}
            files = [{"Key": key("a", days_ago=days), "Size": 1 << 30} for days in range(100, 89, -1)]
            return {"Contents": files, "IsTruncated": True}

    url = f"s3://trail/{ROOT}{ACCOUNT}/CloudTrail/eu-west-1/"
    found = survey(Bucket(S3(), "eu-west-1", url, Scope(frozenset())), "db")
    assert 110 <= found.files <= 112
    assert "$0.54 for the scan" in found.estimate


def test_print_sql_shows_statements_derived_from_the_services_and_runs_none(guardian, account, tmp_path):
    for other, days_ago in (("444455556666", 5), ("777788889999", 5), ("000000000001", 200)):
        account.put(key("a.json.gz", other, days_ago), b"")
    (tmp_path / "guardian.toml").write_text("[services]\nsagemaker = false")
    only = ("--account", f"{ACCOUNT},444455556666,000000000001")
    result = guardian("--config", tmp_path / "guardian.toml", *COMMAND, "--print-sql", *only)
    assert (result.status, account.verbs, result.out.count(";")) == (0, [], 4)
    assert f"'projection.account.values' = '{ACCOUNT},444455556666'" in result.out
    assert f"'s3://trail/{ROOT}${{account}}/CloudTrail/${{region}}/${{day}}'" in result.out
    wanted = services.enabled({"sagemaker": False}).wanted
    assert set(re.findall(r"'([\w-]+):(\w+)'", result.out)) == {
        (s, n.lower()) for s, n in wanted if " " not in n
    }


def test_a_file_over_the_row_limit_falls_back_on_the_format_of_aws(guardian, account):
    account.failures = [f"HIVE_BAD_DATA: Line too long in text file: s3://trail/{key('a.json.gz')}"]
    result, rules, summary = report(guardian)
    assert (result.status, rules, summary["records"]) == (0, ["deleted-in-use"], len(RECORDS) + 100)
    assert "CloudTrailInputFormat" in account.shim.athena.statements[3]
    account.assert_clean()


@pytest.mark.parametrize("fails_the_query", [False, True])
def test_a_damaged_file_is_named_and_what_it_holds_is_saved(guardian, account, fails_the_query):
    name = key("it's.json.gz")
    account.put(name, log(RECORDS[-1:])[:-4])
    del account.rows[-2]
    if fails_the_query:
        account.failures = [f"HIVE_CURSOR_ERROR: Failed to read file at s3://trail/{name}"]
    else:
        account.rows.append({"path": f"s3://trail/{name}", "records": 0, "files": 0})
    result, rules, summary = report(guardian)
    assert (result.status, rules) == (2, ["deleted-in-use"])
    assert summary["problems"] == [f"s3://trail/{name} is cut short: its gzip data ends early."]
    assert ("it''s.json.gz')" in account.shim.athena.statements[-2]) == fails_the_query
    account.assert_clean()


def test_a_file_outside_the_layout_is_downloaded(guardian, account):
    account.put("logs/by-hand.json.gz", log(RECORDS[-1:]))
    del account.rows[-2]
    assert report(guardian)[1] == ["deleted-in-use"]


@pytest.mark.parametrize(
    "reason",
    [
        "HIVE_CURSOR_ERROR: Unexpected end of input stream",
        "HIVE_CANNOT_OPEN_SPLIT: Error opening Hive split s3://trail/a.json.gz: Access Denied",
    ],
)
def test_a_query_that_fails_is_no_clean_bill(guardian, account, reason):
    account.failures = [reason]
    result = guardian(*COMMAND, "--yes")
    assert (result.status, result.out[:10], account.verbs.count("UNLOAD (")) == (3, "No verdict", 1)
    assert reason in result.err
    account.assert_clean()


def test_archived_files_are_said_to_be_unread(guardian, account):
    account.put(key("b.json.gz"), b"", StorageClass="GLACIER")
    result, _, summary = report(guardian)
    assert result.status == 3
    assert "archived files" in summary["unread"][0]


def test_ctrl_c_stops_the_query_and_cleans_up(guardian, account, monkeypatch):
    def interrupt(_):
        if account.verbs[-1] == "UNLOAD (":
            raise KeyboardInterrupt

    account.shim.athena.polls = 1
    monkeypatch.setattr("guardian.trail.athena.time.sleep", interrupt)
    assert guardian(*COMMAND, "--yes").status == 130
    assert "athena:StopQueryExecution" in [call.action for call in account.shim.calls]
    account.assert_clean()


def test_what_cannot_be_cleaned_up_is_named(guardian, account):
    account.shim.deny("s3:DeleteObjects")
    result, rules, _ = report(guardian)
    assert (result.status, rules) == (0, ["deleted-in-use"])
    assert re.search(r"s3://results/scratch/guardian_replay_\w+/ may be left behind", result.err)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["logs/", "--athena", "s3://results"], "filters a trail in S3"),
        (["s3://trail", "--print-sql"], "--athena"),
        (["s3://trail", "--athena", "results"], "names no bucket"),
        (["s3://trail/other", "--athena", "s3://results"], "has no log files"),
        (["s3://trail/o'--", "--athena", "s3://results"], "would not take as text"),
    ],
)
def test_bad_usage_is_named_and_runs_nothing(guardian, account, arguments, cause):
    account.put(f"o'--/{key('a.json.gz')}", b"")
    result = guardian("replay", *arguments, "--yes")
    assert (result.status, account.verbs) == (2, [])
    assert cause in result.err

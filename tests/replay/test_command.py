import gzip
import json
import os
import pty
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from guardian import __version__
from guardian.model.times import DAY, HOUR, iso
from guardian.store.table import FORMAT_VERSION
from testkit.timeline import Timeline


@pytest.fixture
def incidents():
    """In this order: a resolved critical, an open warning, a near miss, and an alias that is pending."""
    t = Timeline()
    t.running_function().delete_role("old")
    t.after(HOUR).update_function("api", "new")
    t.running_endpoint().delete_config("c1")
    t.detach("new", "logs")
    t.attach("new", "logs")
    for version in (1, 2):
        t.publish("api", version)
        t.update_alias("api", "live", version)
    t.publish("api", 3)
    t.idle(5)
    return t


@pytest.fixture
def log(incidents, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(incidents.lines()))
    return path


def rules_in(result):
    return [(each["rule"], each["severity"]) for each in json.loads(result.out)["findings"]]


FOUND = [("deleted-in-use", "critical"), ("deleted-in-use", "warning"), ("stripped-in-use", "info")]


def test_json_lists_findings_oldest_first_and_sums_them_up(guardian, incidents, log):
    result = guardian("replay", log, "--format", "json")
    assert (result.status, result.err, rules_in(result)) == (0, "", FOUND)
    alias = incidents.arn("lambda", "function:api:live")
    assert json.loads(result.out)["summary"] == {
        "findings": 3,
        "open": 1,
        "resolved": 2,
        "critical": 1,
        "warning": 1,
        "info": 1,
        "records": len(incidents.events),
        "relevant": len(incidents.events) - 1,
        "files": 1,
        "first_event": "2026-03-02T09:00:00Z",
        "last_event": iso(incidents.now),
        "problems": [],
        "unread": [],
        "unjudged": [],
        "missing_iam_regions": [],
        "pending": [{"rule": "left-behind", "resource": alias, "due_at": iso(incidents.now - 5 + 900)}],
    }


def test_a_finding_has_every_field_of_the_contract(guardian, log):
    finding = json.loads(guardian("replay", log, "--format", "json").out)["findings"][0]
    fields = "id rule severity status resource affected affected_total account region confirmed preexisting"
    fields += " opened_at resolved_at actor title impact fix evidence evidence_total"
    assert finding.keys() >= set(fields.split())


def test_the_table_shows_harm_in_full_and_the_rest_in_a_line(guardian, incidents, log):
    lines = guardian("replay", log).out.splitlines()
    heads = [line.split()[:3] for line in lines if line[:1].isalpha()]
    assert heads == [
        ["CRITICAL", "deleted-in-use", "resolved"],
        ["WARNING", "deleted-in-use", "open"],
        ["info", "stripped-in-use", "resolved"],
        ["pending", "left-behind", "due"],
    ]
    assert "  by        deployer (Terraform)" in lines
    assert lines[-1] == f"2 findings (1 open) in {len(incidents.events)} records."


@pytest.mark.parametrize(("severity", "status"), [("critical", 0), ("warning", 1), ("INFO", 1)])
def test_fail_on_counts_only_open_findings(guardian, log, severity, status):
    assert guardian("replay", log, "--fail-on", severity).status == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name the files"),
        (["missing.json"], "missing.json"),
        (["-", "--format", "xml"], "xml"),
        (["-", "--fail-on", "fatal"], "fatal"),
        (["-", "--since", "soonish"], "soonish"),
        (["-", "--db", "no/such/folder/db"], "no/such/folder"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(guardian, arguments, cause):
    result = guardian("replay", *arguments)
    assert result.status == 2
    assert cause in result.err


def test_damage_is_named_and_the_rest_is_judged(guardian, incidents, log):
    log.write_text("\n".join([*incidents.lines()[:3], '{"detail": {"eventN', *incidents.lines()[3:]]))
    result = guardian("replay", log, "--format", "json", "--fail-on", "warning")
    assert (result.status, rules_in(result)) == (2, FOUND)
    assert str(log) in result.err and "line 4" in result.err
    assert len(json.loads(result.out)["summary"]["problems"]) == 1


def test_an_empty_input_is_said_to_be_empty(guardian, tmp_path):
    (tmp_path / "log").write_text('{"Records": []}')
    result = guardian("replay", tmp_path)
    assert (result.status, result.out) == (0, "No verdict in 0 records.\n")
    assert "no CloudTrail records" in result.err
    assert guardian("replay", tmp_path, "--fail-on", "critical").status == 2


def test_parameters_that_cannot_be_read_are_never_taken_for_no_harm(guardian, incidents, log):
    details = (event["detail"] for event in incidents.events)
    records = [each | {"requestParameters": "{roleName=old}"} for each in details if "eventName" in each]
    log.write_text(json.dumps(records))
    result = guardian("replay", log)
    assert (result.status, result.out.splitlines()[-1]) == (
        2,
        f"No verdict in {len(records)} records, and not everything could be read.",
    )
    assert "iam:DeleteRole" in result.err and "requestParameters" in result.err


def test_a_record_from_the_future_does_not_set_the_clock_of_a_db(guardian, incidents, log, tmp_path):
    future = tmp_path / "future.json"
    future.write_text(json.dumps(incidents.events[-1]["detail"] | {"eventTime": "2199-01-01T00:00:00Z"}))
    result = guardian("replay", log, future, "--db", tmp_path / "db")
    assert result.status == 2
    assert "2199-01-01T00:00:00Z, which is in the future" in result.err
    assert guardian("replay", log, "--db", tmp_path / "db") == guardian("replay", log)


def test_since_skips_older_events(guardian, incidents, log):
    start = next(event["time"] for event in incidents.events if event["source"] == "aws.sagemaker")
    assert rules_in(guardian("replay", log, "--since", start, "--format", "json")) == [FOUND[1]]


def test_the_same_input_into_the_same_db_changes_no_byte(guardian, log, tmp_path):
    db = tmp_path / "record.db"
    first, stored = guardian("replay", log, "--db", db), db.read_bytes()
    assert guardian("replay", log, "--db", db) == first == guardian("replay", log)
    assert db.read_bytes() == stored


def test_a_db_of_a_newer_format_is_refused_untouched(guardian, log, tmp_path):
    db = tmp_path / "record.db"
    guardian("replay", log, "--db", db)
    with closing(sqlite3.connect(db)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    stored, result = db.read_bytes(), guardian("replay", log, "--db", db)
    assert (result.status, result.out, db.read_bytes()) == (2, "", stored)
    assert f"format {FORMAT_VERSION + 1}" in result.err


def test_a_db_that_is_some_other_file_is_refused_untouched(guardian, log):
    text, result = log.read_text(), guardian("replay", log, "--db", log)
    assert (result.status, log.read_text()) == (2, text)
    assert str(log) in result.err


@pytest.mark.parametrize(
    ("setting", "found"),
    [
        ("settling_seconds = 1", [*FOUND[:2], ("stripped-in-use", "critical")]),
        ("[services]\nsagemaker = false", [FOUND[0], FOUND[2]]),
    ],
)
def test_config_names_the_settings(guardian, log, tmp_path, setting, found):
    (tmp_path / "other.toml").write_text(setting)
    assert rules_in(guardian("--config", tmp_path / "other.toml", "replay", log, "--format", "json")) == found


def test_a_missing_config_is_named(guardian, log):
    result = guardian("--config", "missing.toml", "replay", log)
    assert result.status == 2
    assert "missing.toml" in result.err


def test_version(guardian):
    assert guardian("--version") == (0, f"guardian {__version__}\n", "")


@pytest.mark.parametrize(("typed", "offered"), [("rep", "replay"), ("replay --fail-on c", "critical")])
def test_the_shell_completes_commands_and_values(guardian, monkeypatch, typed, offered):
    monkeypatch.setenv("_GUARDIAN_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"guardian {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert offered in guardian().out.split()


def test_standard_input_is_judged_without_importing_boto3(log):
    command = [sys.executable, "-X", "importtime", "-m", "guardian", "replay", "-", "--format", "json"]
    done = subprocess.run(command, input=log.read_text(), capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert len(json.loads(done.stdout)["findings"]) == 3
    assert "msgspec" in imported
    assert not imported & {"boto3", "botocore", "rich.console"}


def test_a_long_run_shows_a_progress_bar_only_on_a_terminal(guardian, log, monkeypatch):
    monkeypatch.setattr("guardian.cli.progress._LONG", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert guardian("replay", log).err == ""
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        assert rules_in(guardian("replay", log, "--format", "json")) == FOUND
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"Reading" in shown and b"100%" in shown


def deletion_days_ago(days, role):
    t = Timeline()
    t.now = int(time.time()) - days * DAY
    t.create_function(role, role)
    t.after(HOUR).delete_role(role)
    return [event["detail"] for event in t.events]


def resources_in(result):
    return [each["resource"].rpartition("/")[2] for each in json.loads(result.out)["findings"]]


def test_a_bucket_is_read_back_to_since(guardian, moto):
    s3 = moto.client("s3", "us-east-1")
    s3.create_bucket(Bucket="trail")
    for record in deletion_days_ago(2, "recent") + deletion_days_ago(40, "older"):
        day = record["eventTime"][:10].replace("-", "/")
        key = f"AWSLogs/111122223333/CloudTrail/{record['awsRegion']}/{day}/{record['eventID']}.json.gz"
        s3.put_object(Bucket="trail", Key=key, Body=gzip.compress(json.dumps({"Records": [record]}).encode()))
    command = ("replay", "s3://trail/AWSLogs/", "--format", "json")
    assert resources_in(guardian(*command)) == ["older", "recent"]
    assert resources_in(guardian(*command, "--since", "30d")) == ["recent"]


def test_history_takes_iam_from_the_global_region(guardian, shimmed):
    shimmed.cloudtrail.add_history(deletion_days_ago(2, "recent") + deletion_days_ago(40, "older"))
    result = guardian("replay", "--history", "7d", "--format", "json")
    assert (result.status, result.err, resources_in(result)) == (0, "", ["recent"])


def test_history_that_is_denied_exits_3_and_the_files_are_still_judged(guardian, shimmed, log):
    shimmed.deny("cloudtrail:LookupEvents")
    result = guardian("replay", log, "--history", "1000d", "--format", "json")
    assert (result.status, rules_in(result)) == (3, FOUND)
    assert "LookupEvents" in result.err and "90 days" in result.err

"""A trail is judged one account at a time, and must give what it would give as a whole."""

import json
import sqlite3
import tempfile
from contextlib import closing

import msgspec
import pytest

from guardian import services
from guardian.engine import unrecorded
from guardian.model.times import HOUR
from guardian.trail import files, tally, trail, workers
from guardian.trail.records import parse_event
from testkit.cases import ROOT
from testkit.timeline import Timeline

SHARED, ORDERS, BILLING = "111100000001", "111100000002", "111100000003"
IMAGE = f"arn:aws:ecr:eu-west-1:{SHARED}:repository/base@sha256:{'a' * 64}"


def write(folder, *timelines):
    for timeline in timelines:
        (folder / timeline.account).write_text("\n".join(timeline.lines()))
    return folder


def found(result):
    findings = json.loads(result.out)["findings"]
    return [(each["account"], each["rule"], each["resource"], each["affected"]) for each in findings]


def runs_shared_image(account):
    t = Timeline(account=account)
    code = {"ImageUri": f"{SHARED}.dkr.ecr.eu-west-1.amazonaws.com/base@{IMAGE.partition('@')[2]}"}
    request = {"FunctionName": "api", "Role": t.role_arn("api"), "PackageType": "Image", "Code": code}
    t.call("lambda", "CreateFunction", request)
    return t


@pytest.fixture(params=["alone", "on two cores", "with a record", "with no folder to write in"])
def replay(request, guardian, monkeypatch, tmp_path_factory):
    record = ["--db", tmp_path_factory.mktemp("db") / "db"] if request.param == "with a record" else []
    monkeypatch.setattr(workers, "_cores", lambda: 2 if request.param == "on two cores" else 1)
    monkeypatch.setattr(files, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(unrecorded, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(files, "_BATCH_SIZE", 1)
    monkeypatch.setattr(tally, "MOST_CALLS_HELD", 2)
    monkeypatch.setattr(trail, "MOST_CALLS_HELD", 3)
    if request.param == "with no folder to write in":
        monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    return lambda *arguments: guardian("replay", *arguments, "--format", "json", *record)


@pytest.mark.parametrize("deleter", [SHARED, BILLING])
def test_what_one_account_loses_harms_its_users_in_the_others(replay, tmp_path, deleter):
    timelines = {ORDERS: runs_shared_image(ORDERS), BILLING: runs_shared_image(BILLING)}
    t = timelines.setdefault(deleter, Timeline(account=deleter))
    t.after(HOUR).call("ecr", "DeleteRepository", {"repositoryName": "base", "registryId": SHARED})
    users = [f"arn:aws:lambda:eu-west-1:{account}:function:api" for account in (ORDERS, BILLING)]
    assert found(replay(write(tmp_path, *timelines.values()))) == [(SHARED, "deleted-in-use", IMAGE, users)]


def test_the_sample_cases_as_one_organization_give_what_they_give_in_memory(replay, tmp_path):
    events = []
    for number, path in enumerate(sorted(ROOT.glob("*/*/events.jsonl"))[::4]):
        text = path.read_text().replace("111122223333", f"{number:012d}")
        for field in ('"id": "', '"eventID": "'):
            text = text.replace(field, f"{field}{number}-")
        (tmp_path / str(number)).write_text(text)
        events += map(json.loads, text.splitlines())
    calls = list(map(parse_event, events))
    whole = unrecorded.replay(services.enabled(), calls, last=max(call.at for call in calls), settling=60)
    assert len({finding.account for finding in whole.findings}) > 5
    assert json.loads(replay(tmp_path).out)["findings"] == json.loads(msgspec.json.encode(whole.findings))


def broken(account):
    t = Timeline(account=account)
    t.running_function().delete_role("old")
    return t


@pytest.mark.parametrize("is_log", [False, True])
def test_account_keeps_only_what_those_accounts_logged(replay, tmp_path, is_log):
    timelines = [broken(account) for account in (SHARED, ORDERS, BILLING)]
    events = [event for t in timelines for event in t.events]
    content = {"Records": [event["detail"] for event in events]} if is_log else events
    (tmp_path / "trail").write_text(json.dumps(content))
    assert len(found(replay(tmp_path))) == 3
    result = replay(tmp_path, "--account", ORDERS, "--account", "1111-0000-0003")
    assert [account for account, *_ in found(result)] == [ORDERS, BILLING]
    assert json.loads(result.out)["summary"]["records"] == len(events) * 2 // 3


def test_an_account_that_the_trail_lacks_is_no_clean_bill(guardian, tmp_path):
    result = guardian(
        "replay", write(tmp_path, broken(ORDERS)), "--account", BILLING, "--fail-on", "critical"
    )
    assert (result.status, result.out) == (2, "No verdict in 0 records.\n")
    assert f"no CloudTrail records of {BILLING}" in result.err


def test_account_does_not_open_the_folders_of_others_in_a_bucket(guardian, moto):
    s3 = moto.client("s3", "us-east-1")
    s3.create_bucket(Bucket="trail")
    for account, body in ((ORDERS, "\n".join(broken(ORDERS).lines())), (BILLING, "damaged")):
        s3.put_object(Bucket="trail", Key=f"AWSLogs/o-a1/{account}/CloudTrail/eu-west-1/a.json", Body=body)
    result = guardian("replay", "s3://trail", "--account", ORDERS, "--format", "json")
    assert (result.status, len(found(result))) == (0, 1)


def test_a_record_whose_clock_was_set_in_the_future_recovers(guardian, tmp_path):
    t, db = Timeline(), tmp_path / "db"
    t.running_function()
    guardian("replay", write(tmp_path, t) / t.account, "--db", db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE rows SET body = '7000000000.0' WHERE pk = 'replay'")
    for version in (1, 2):
        t.publish("api", version)
        t.update_alias("api", "live", version)
    t.publish("api", 3)
    result = guardian("replay", write(tmp_path, t) / t.account, "--db", db, "--format", "json")
    assert (found(result), len(json.loads(result.out)["summary"]["pending"])) == ([], 1)

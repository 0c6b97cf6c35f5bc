import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardian.store.sqlite import SqliteStore
from testkit.timeline import Timeline
from tests.trail.samples import record

POLICIES = "arn:aws:iam::aws:policy/"


@pytest.fixture(params=["no record", "--db"])
def replay(request, guardian, tmp_path):
    def run(records, *more):
        (tmp_path / "log").write_text(json.dumps({"Records": records}))
        db = ("--db", tmp_path / "db") if request.param == "--db" else ()
        return guardian("replay", tmp_path / "log", *db, *more)

    return run


def records_of(timeline):
    return [event["detail"] for event in timeline.events]


def incident():
    t = Timeline()
    t.running_function().delete_role("old")
    return records_of(t)


def test_deletes_of_what_is_older_than_the_log_are_counted_and_listed(replay):
    t = Timeline()
    for number in range(5):
        t.delete_role(f"r{number}")
    result = replay(records_of(t))
    assert (result.status, result.out.splitlines()[:2]) == (
        0,
        [
            "5 deletes could not be judged, as users may be older than the log:",
            "  role (5): r4, r3, r2 and 2 more",
        ],
    )
    assert result.out.endswith("No harm found in 5 records, but 5 deletes could not be judged.\n")
    listed = json.loads(replay(records_of(t), "--format", "json").out)["summary"]["unjudged"]
    assert [each["resource"].rpartition(":")[2] for each in listed] == [f"role/r{n}" for n in range(5)]


def test_the_delete_of_what_the_log_saw_created_is_judged_in_full(replay):
    records = [each for each in incident() if each["eventSource"].startswith("iam")]
    assert replay(records).out == f"No harm found in {len(records)} records.\n"


def test_a_delete_with_a_finding_is_not_listed_again(replay):
    printed = json.loads(
        replay([r for r in incident() if r["eventName"] != "CreateRole"], "--format", "json").out
    )
    assert (len(printed["findings"]), printed["summary"]["unjudged"]) == (1, [])


def test_a_log_without_the_region_of_iam_says_so(replay):
    records = [each for each in incident() if each["awsRegion"] != "us-east-1"]
    result = replay(records)
    assert result.out.startswith("The log has no record from us-east-1")
    assert result.out.endswith(", but changes to roles could not be judged.\n")
    assert json.loads(replay(records, "--format", "json").out)["summary"]["missing_iam_regions"] == [
        "us-east-1"
    ]


def test_one_account_s_records_from_that_region_do_not_stand_for_another_s(replay):
    other = next(each for each in incident() if each["awsRegion"] != "us-east-1")
    result = replay([*incident(), other | {"recipientAccountId": "444455556666", "eventID": "other"}])
    assert result.out.startswith("The log has no record from us-east-1 for 444455556666, so")


@pytest.mark.parametrize(
    ("calls", "listed"),
    [("Detach", ["policy of role"]), ("Attach Detach", []), ("Detach Delete", ["role"])],
)
def test_a_role_that_is_older_than_the_log_may_have_lost_its_last_policy(replay, calls, listed):
    names = {"Attach": "AttachRolePolicy", "Detach": "DetachRolePolicy", "Delete": "DeleteRole"}
    records = [
        record(at, names[call], requestParameters={"roleName": "a", "policyArn": f"{POLICIES}{call}"})
        for at, call in enumerate(calls.split())
    ]
    summary = json.loads(replay(records, "--format", "json").out)["summary"]
    assert [each["kind"] for each in summary["unjudged"]] == listed


def pascal(value):
    if isinstance(value, dict):
        return {key[0].upper() + key[1:]: pascal(inner) for key, inner in value.items()}
    return list(map(pascal, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    "change",
    [
        lambda record: {"errorCode": False},
        lambda record: {"eventName": record["eventName"].lower()},
        lambda record: {key: pascal(record[key]) for key in ("requestParameters", "responseElements")},
    ],
    ids=["errorCode false", "lower case", "PascalCase"],
)
def test_a_log_tool_s_spelling_gives_the_same_finding(guardian, replay, tmp_path, change):
    (tmp_path / "clean").write_text(json.dumps(incident()))
    clean = json.loads(guardian("replay", tmp_path / "clean", "--format", "json").out)
    result = replay([each | change(each) for each in incident()], "--format", "json")
    assert (result.status, json.loads(result.out), len(clean["findings"])) == (0, clean, 1)


@pytest.mark.parametrize("parameters", [{"path": "/"}, {"roleName": ""}, {"roleName": None}, {"roleName": 7}])
def test_a_call_without_its_resource_s_name_is_named(replay, parameters):
    *before, delete = incident()
    result = replay([*before, delete | {"requestParameters": parameters}])
    assert (result.status, result.out[:10]) == (2, "No verdict")
    assert "iam:DeleteRole at" in result.err and "no usable RoleName" in result.err


def test_two_first_writers_of_one_record_both_open_it(tmp_path):
    barrier = threading.Barrier(4)

    def open_first(path):
        barrier.wait(10)
        with SqliteStore(path) as store:
            return store.partitions("")

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(10):
            assert list(pool.map(open_first, [tmp_path / str(attempt)] * 4)) == [[]] * 4

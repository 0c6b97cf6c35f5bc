"""`guardian findings` returns exactly what its filters ask for."""

import time

import pytest
from msgspec.structs import replace

from guardian.model.findings import Rule, Severity, Status
from guardian.model.times import DAY
from guardian.store.backlinks import concern_row
from guardian.store.findings import row_of
from guardian.store.sqlite import SqliteStore
from guardian.store.table import Key
from tests.audit.records import FUNCTION, ROLE, START, actor, record, saved


@pytest.fixture
def db(tmp_path):
    return saved(
        tmp_path / "record.db",
        record("a", START, actor=actor("Deployer")),
        record("b", START + DAY, actor=actor("Deployer", "other"), severity=Severity.INFO),
        record("c", START + 2 * DAY - 1, rule=Rule.BLOCKED, status=Status.RESOLVED, resource=ROLE + "x"),
        record("d", START + 2 * DAY, actor=actor("alice"), severity=Severity.WARNING),
    )


def ids(printed):
    return "".join(finding["id"] for finding in printed["findings"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "dcba"),
        ("--since 2026-03-02", "dcb"),
        ("--until 2026-03-02", "cba"),
        ("--until 2026-03-02T00:00", "ba"),
        ("--since 2026-03-02 --until 2026-03-02", "cb"),
        ("--since 0001-01-01 --until 9999-12-31", "dcba"),
        ("--since 1s", ""),
        ("--rule blocked", "c"),
        ("--severity Critical,warning", "dca"),
        ("--severity info --severity info --severity warning", "db"),
        ("--status open", "dba"),
        (f"--resource {ROLE}some/path/ORDERS", "dba"),
        ("--actor deployer", "ba"),
        (f"--actor {ROLE}ci/Deployer", "ba"),
        (f"--actor {actor('Deployer', 'other').session}", "b"),
        (f"--actor alice --resource {ROLE}orders --status open", "d"),
        (f"--actor alice --resource {ROLE}x", ""),
    ],
)
def test_filters(asked, db, options, expected):
    assert ids(asked("findings", "--db", db, *options.split())) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rule deleted_in_use", "Did you mean deleted-in-use?"),
        ("--status closed", "Did you mean"),
        ("--severity crit", "Did you mean critical?"),
        ("--since yesterdayish", "--since 'yesterdayish' is not a time"),
        ("--since 2026-03-03 --until 2026-03-02", "is later than"),
        ("--resource orders", "is not an ARN"),
        ("--actor /", "names nobody"),
        ("--after 12", "is not a cursor"),
    ],
)
def test_a_mistake_is_named(guardian, db, options, message):
    result = guardian("findings", "--db", db, *options.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_pages_go_on_where_the_last_ended(guardian, asked, tmp_path):
    made = (record(name, severity=list(Severity)[n % 3]) for n, name in enumerate("abcdef"))
    db = saved(tmp_path / "same-second.db", *made)
    first = asked("findings", "--db", db, "--limit", 3)
    saved(db, record("z", START + 1))
    second = asked("findings", "--db", db, "--limit", 3, "--after", first["summary"]["next"])
    assert (ids(first), ids(second), second["summary"]["next"]) == ("fed", "cba", None)
    assert f"--after {first['summary']['next']}" in guardian("findings", "--db", db, "--limit", 4).err


def test_the_summary_counts_what_was_printed(guardian, asked, db):
    counts = {"findings": 4, "open": 3, "resolved": 1, "critical": 2, "warning": 1, "info": 1, "next": None}
    assert asked("findings", "--db", db)["summary"] == counts
    assert guardian("findings", "--db", db).out.endswith("4 findings (3 open).\n")


@pytest.mark.parametrize(
    "name", ["alias-left-behind", "concurrency-left-on-old-version", "role-deleted-update-fails"]
)
def test_a_function_finds_what_is_on_its_parts_and_what_affects_it(asked, replayed, name):
    db, (finding, *_) = replayed(name)
    function = ":".join(finding["affected"][0].split(":")[:7])
    assert function != finding["resource"]
    assert finding in asked("findings", "--db", db, "--resource", function)["findings"]
    assert asked("findings", "--db", db, "--resource", function[:-1])["findings"] == []


def test_an_arn_that_nothing_on_record_has_is_pointed_out(guardian, replayed):
    db, (finding, *_) = replayed("role-deleted-update-fails")
    known, mistyped = finding["resource"], finding["resource"] + "x"
    assert known not in guardian("findings", "--db", db, "--resource", known, "--rule", "left-behind").err
    result = guardian("findings", "--db", db, "--resource", mistyped)
    assert (result.status, f"Nothing is on record about {mistyped}." in result.err) == (0, True)


def test_a_backlink_leads_to_a_finding_whose_facts_are_gone(asked, tmp_path):
    db = saved(
        tmp_path / "pruned.db",
        record("a", affected=(FUNCTION + "api:3",), affected_total=1),
        record("b", START + 1, affected=(FUNCTION + "other",), affected_total=1),
    )
    with SqliteStore(db) as store:
        store.write([concern_row(FUNCTION + "api", ROLE + "orders")])
    assert ids(asked("findings", "--db", db, "--resource", FUNCTION + "api")) == "a"


def test_a_finding_met_on_two_shelves_is_listed_once_as_it_stands(asked, tmp_path):
    db = saved(tmp_path / "lagging.db", replace(record("a", status=Status.RESOLVED), revision=2))
    with SqliteStore(db) as store:
        store.write([replace(row_of(record("a")), key=Key("stale", "copy"))])
    assert [finding["status"] for finding in asked("findings", "--db", db)["findings"]] == ["resolved"]


def test_what_has_expired_is_hidden_in_the_table_and_kept_in_a_file(guardian, asked, table, tmp_path):
    now = time.time()
    records = [
        record(name, now - days * DAY, status=Status.RESOLVED) for name, days in (("a", 401), ("b", 399))
    ]
    table.write(map(row_of, records))
    assert ids(asked("findings")) == "b"
    assert guardian("show", "a").status == 2
    assert ids(asked("findings", "--db", saved(tmp_path / "old.db", *records))) == "ba"


def test_a_repository_finds_the_findings_on_its_images(asked, replayed):
    db, (finding,) = replayed("image-expires-under-service")
    repository, _ = finding["resource"].split("@")
    assert asked("findings", "--db", db, "--resource", repository)["findings"] == [finding]

"""`show` tells of one finding, and `timeline` of one resource and its neighbours."""

import csv

from msgspec.structs import replace

from guardian.audit.filters import Filters, Period
from guardian.audit.search import search
from guardian.audit.timeline import timeline
from guardian.model.times import DAY
from guardian.store import deliveries, outbox
from guardian.store.deliveries import Delivery, DestinationState, Log
from guardian.store.findings import row_of
from testkit.emulator import create_role
from tests.audit.records import FUNCTION, ROLE, START, record


def test_show_gives_the_path_the_evidence_and_the_fix(guardian, asked, replayed):
    db, (finding, *_) = replayed("role-deleted-update-fails")
    text = guardian("show", finding["id"].upper(), "--db", db).out
    assert text.startswith(finding["title"])
    for part in (
        "function orders -> role orders-v1",
        "DeleteRole",
        "deployer (Terraform)",
        "No alert was sent",
    ):
        assert part in text
    assert all(line.strip() in text for line in finding["fix"].splitlines())
    assert asked("show", finding["id"], "--db", db)["findings"] == [finding]
    (row,) = csv.DictReader(
        guardian("show", finding["id"], "--db", db, "--format", "csv").out.splitlines(True)
    )
    assert (row["id"], len(row["evidence"].splitlines())) == (finding["id"], finding["evidence_total"])


def test_show_lists_the_alerts_sent_and_those_that_wait(guardian, asked, table):
    made = replace(record("a"), told=("sns", "slack"))
    sent = Delivery(destination="sns", change="opened", revision=1, at=START, result="sent")
    waiting = outbox.Alert(
        destination="slack", change="opened", finding=made.finding, revision=1, queued=START
    )
    table.write(
        [
            row_of(made),
            deliveries.log_row("sns", "a", Log(entries=(sent,)), is_over=False),
            deliveries.state_row("slack", DestinationState(error="HTTP 500")),
            outbox.row_of(waiting),
        ]
    )
    alerts = [(each["destination"], each["result"], each["detail"]) for each in asked("show", "a")["alerts"]]
    assert alerts == [("sns", "sent", None), ("slack", "waiting", "HTTP 500")]
    assert "waiting  HTTP 500" in guardian("show", "a").out
    table.write([deliveries.state_row("slack", DestinationState())])
    assert "for the rest of its deploy" in asked("show", "a")["alerts"][1]["detail"]


def test_an_unknown_id_or_file_is_named(guardian, replayed, tmp_path):
    db, _ = replayed("safe-role-rename")
    assert "There is no finding 'nope'" in guardian("show", "nope", "--db", db).err
    assert guardian("show", "nope", "--db", tmp_path / "missing.db").status == 2
    assert not (tmp_path / "missing.db").exists()


def test_a_timeline_reaches_both_ways_and_shows_failed_calls(guardian, asked, replayed):
    db, _ = replayed("role-deleted-update-fails")
    for arn in (ROLE + "ORDERS-v1", FUNCTION + "orders"):
        events = asked("timeline", arn, "--db", db)["events"]
        assert {"CreateRole", "CreateFunction", "DeleteRole"} <= {event["name"] for event in events}
        assert {event["name"] for event in events if event["error"]} == {"UpdateFunctionConfiguration"}
        assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    alone = asked("timeline", ROLE + "orders-v1", "--db", db, "--alone")["events"]
    assert {event["resource"].rpartition("/")[2] for event in alone} == {"orders-v1"}
    assert "function orders -> role orders-v2" in guardian("timeline", arn, "--db", db).out
    rows = csv.DictReader(guardian("timeline", arn, "--db", db, "--format", "csv").out.splitlines())
    assert [row["event_id"] for row in rows] == [event["event_id"] for event in events]


def test_a_timeline_keeps_a_user_that_has_moved_on(asked, replayed):
    db, _ = replayed("safe-role-rename")
    events = asked("timeline", ROLE + "orders-v1", "--db", db)["events"]
    assert "UpdateFunctionConfiguration" in {event["name"] for event in events}


def test_a_timeline_pages_and_keeps_to_its_period(asked, replayed):
    db, _ = replayed("role-deleted-update-fails")
    command = ("timeline", FUNCTION + "orders", "--db", db)
    whole, paged, more = asked(*command)["events"], [], ()
    while more is not None:
        page = asked(*command, "--limit", 2, *more)
        paged += page["events"]
        more = ("--after", page["summary"]["next"]) if page["summary"]["next"] else None
    assert paged == whole
    moment = whole[3]["time"]
    within = asked(*command, "--since", moment, "--until", moment)["events"]
    assert within == [event for event in whole if event["time"] == moment]


def test_months_later_a_workload_and_its_old_role_still_lead_to_each_other(harmed):
    function, catalog = harmed.finding.affected[0], harmed.engine.catalog
    other = create_role(harmed.shim, "other")
    harmed.shim.client("lambda").update_function_configuration(FunctionName="orders", Role=other)
    for _ in range(3):
        harmed.settle()
        harmed.ahead += 40 * DAY
    assert catalog.key(harmed.role) not in harmed.engine.graph().reach(function)
    found = search(harmed.store, catalog, Filters(resource=function))
    assert [finding.id for finding in found] == [harmed.finding.id]
    for arn in (function, harmed.role):
        names = {event.name for event in timeline(harmed.store, catalog, arn, Period())}
        assert {"DetachRolePolicy", "UpdateFunctionConfiguration"} <= names

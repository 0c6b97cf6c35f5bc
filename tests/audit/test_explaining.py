"""`guardian why` says why a resource did or did not alert."""

import time

import pytest

from guardian.alerts.destinations import build
from guardian.alerts.sender import deliver
from guardian.aws import BotoAws
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.findings import Status
from guardian.settings.alerts import Alerts
from guardian.store.dynamo import open_table
from guardian.trail.records import parse_event
from tests.audit.records import START, record, saved
from tests.restore.account import Watched


def by_rule(answer):
    return {each["rule"]: each for each in answer["rules"]}


def test_a_finding_is_explained_for_the_resource_and_for_its_user(replayed, asked, guardian):
    db, (finding,) = replayed("role-deleted-update-fails")
    for arn in (finding["resource"], finding["affected"][0]):
        rules = by_rule(asked("why", arn, "--db", db))
        deleted = rules.pop("deleted-in-use")
        assert (deleted["state"], deleted["finding"]) == ("open", finding["id"])
        assert "A replay or a scan sends no alerts" in deleted["reason"]
        assert {each["state"] for each in rules.values()} == {"nothing"}
    out = guardian("why", finding["resource"].rpartition("/")[2], "--db", db).out
    assert f"{finding['resource']}\n  It was deleted" in out
    assert f"Used by\n  {finding['affected'][0]}" in out
    out = guardian("why", finding["affected"][0], "--db", db).out
    assert (f"Uses\n  {finding['resource']}" in out, "Used by" in out) == (True, False)


def test_a_delete_of_what_nothing_uses_says_so(replayed, asked):
    db, _ = replayed("safe-role-rename")
    answer = asked("why", "role/orders-v1", "--db", db)
    assert (by_rule(answer)["deleted-in-use"]["state"], answer["users"]) == ("not-in-use", [])


def test_what_was_never_seen_is_not_called_healthy(replayed, asked):
    db, _ = replayed("safe-role-rename")
    answer = asked("why", "arn:aws:iam::111122223333:role/typo", "--db", db)
    assert answer["known"][0].startswith("No event or read of it is on record")
    assert "No sweep or scan has finished" in answer["gaps"][0]


def test_an_exception_is_named(replayed, guardian, tmp_path):
    db, (finding,) = replayed("role-deleted-update-fails")
    config = tmp_path / "guardian.toml"
    config.write_text('[[allow]]\nresource = "role/*"\nreason = "Retired with the batch jobs"\n')
    out = guardian("--config", config, "why", finding["resource"], "--db", db).out
    assert "The check and the gate allow it: Retired with the batch jobs" in out


@pytest.fixture
def stripped(shimmed, installed, monkeypatch):
    """A deployed table, just after a function's role lost its policies. The command shares its clock."""
    account = Watched(shimmed, open_table(BotoAws().client("dynamodb"), installed.table, writable=True))
    account.make_function()
    account.settle()
    account.strip_role()
    ingest(account.engine, map(parse_event, shimmed.events()))
    judge_due(account.engine)
    clock = type("Clock", (), {"time": staticmethod(account.now)})
    monkeypatch.setattr("guardian.cli.record.time", clock)
    (account.role,) = {each.resource for each in ingested(account, shimmed)}
    return account


def ingested(account, shim):
    calls = map(parse_event, shim.events())
    return [fact for call in calls for fact in account.engine.services.interpret(call, 0).facts]


def test_a_harm_is_followed_from_settling_to_its_silence(stripped, shimmed, installed, asked, guardian):
    def why():
        return by_rule(asked("why", stripped.role))["stripped-in-use"]

    assert (why()["state"], why()["until"] is not None) == ("settling", True)
    stripped.ahead += 70
    assert why()["state"] == "unjudged"

    shimmed.deny("iam:GetRole")
    judge_due(stripped.engine)
    assert (why()["state"], "iam:GetRole: AccessDenied" in why()["reason"]) == ("unconfirmed", True)

    stripped.ahead += 300
    judge_due(stripped.engine)
    assert (
        guardian("silence", "--for", "1h", "--rule", "stripped-in-use", "--reason", "migrating").status == 0
    )
    destinations = build(Alerts(), installed.topic_arn, lambda _: shimmed.client("sns"), str)
    deliver(stripped.store, destinations, stripped.now, deadline=time.time() + 3600, patience=None)
    answer = why()
    assert (answer["state"], [each["result"] for each in answer["alerts"]]) == ("open", ["muted"])
    assert "migrating" in answer["alerts"][0]["detail"]


def test_a_finding_that_is_long_over_is_still_named(replayed, asked):
    db, (finding,) = replayed("role-deleted-update-fails")
    saved(
        db, record("0a1d", START, resource=finding["resource"], status=Status.RESOLVED, title="Last night's")
    )
    answer = asked("why", finding["resource"], "--db", db)
    assert [line for line in answer["known"] if line.startswith("Finding")] == [
        "Finding 0a1d of 2026-03-01T00:00:00Z is resolved: Last night's"
    ]
    assert by_rule(answer)["stripped-in-use"]["reason"] == "It is gone, which deleted-in-use covers."

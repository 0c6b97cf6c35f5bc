"""Which changes of a finding become alerts, and which alerts are sent together."""

from dataclasses import replace

import pytest
from msgspec import structs

from guardian.engine import announce
from guardian.model.calls import Actor
from guardian.model.facts import Tagged
from guardian.model.findings import Rule, Severity, Status
from guardian.model.times import HOUR, MINUTE
from guardian.store import outbox, sweeps
from tests.audit.records import ROLE, actor, record
from tests.simulation.services import iam
from tests.simulation.services.lambda_ import Function

INFO, WARNING, CRITICAL = Severity.INFO, Severity.WARNING, Severity.CRITICAL
OVER = {"status": Status.RESOLVED}
BLOCKED = {"rule": Rule.BLOCKED, **OVER}


def queued(world, before, after):
    world.store.write(announce.rows(world.engine, before, after))
    return list(outbox.waiting(world.store, "sns"))


def told(**fields):
    return structs.replace(record("a", **fields), told=("sns",))


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        pytest.param(None, record("a"), ["opened"], id="a new harm"),
        pytest.param(told(**OVER), told(), ["opened"], id="a late event reopens it"),
        pytest.param(told(), told(affected_total=2), [], id="one more user"),
        pytest.param(told(), told(confirmed=True), ["updated"], id="a read confirms it"),
        pytest.param(told(severity=WARNING), told(), ["updated"], id="its severity rises"),
        pytest.param(told(), told(severity=WARNING), [], id="its severity falls"),
        pytest.param(
            record("a", severity=WARNING), record("a"), ["opened"], id="it rises to a route's level"
        ),
        pytest.param(told(), told(**OVER), ["resolved"], id="it ends"),
        pytest.param(record("a"), record("a", **OVER), [], id="it ends, and nobody knew"),
        pytest.param(told(**OVER), told(evidence_total=9, **OVER), [], id="evidence after its end"),
        pytest.param(None, record("a", **OVER), [], id="it ended before a read could confirm it"),
        pytest.param(None, record("a", **BLOCKED), ["opened"], id="a blocked call"),
        pytest.param(None, record("a", severity=INFO, **BLOCKED), [], id="a hold that lifted late"),
        pytest.param(
            record("a", severity=INFO, **BLOCKED), record("a", **BLOCKED), ["opened"], id="a user is found"
        ),
        pytest.param(told(**BLOCKED), told(evidence_total=2, **BLOCKED), [], id="the call is tried again"),
    ],
)
def test_a_change_is_alerted_only_if_it_is_news(world, before, after, changes):
    assert [alert.change for alert in queued(world, before, after)] == changes


@pytest.mark.parametrize(("severity", "changes"), [(CRITICAL, ["resolved"]), (INFO, [])])
def test_with_no_live_reads_a_harm_that_is_already_over_is_told(world, severity, changes):
    world.engine = replace(world.engine, aws=None)
    assert [each.change for each in queued(world, None, record("a", severity=severity, **OVER))] == changes


@pytest.mark.parametrize(
    ("who", "group"),
    [
        (actor("deployer", "run-7"), "arn:aws:sts::111122223333:assumed-role/deployer/run-7"),
        (Actor(principal=ROLE + "deployer"), ROLE + "deployer"),
        (None, "sweep:500.0"),
    ],
)
def test_alerts_are_grouped_by_the_session_or_the_sweep_that_led_to_them(world, who, group):
    world.store.write([sweeps.row_of(sweeps.SweepStatus(last_started=500.0))])
    assert [alert.group for alert in queued(world, None, record("a", actor=who))] == [group]


def test_a_deleted_role_is_routed_by_the_tags_of_its_user(world):
    role = iam.create_role(world.account, "orders")
    function = Function(world.account, "orders", role)
    world.wait(HOUR)
    world.learn(function.arn, Tagged({"team": "payments"}))
    routed = []
    world.engine = replace(
        world.engine, aws=None, route=lambda record: routed.append(record.affected_tags) or ()
    )
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    assert routed == [({"team": "payments"},)]

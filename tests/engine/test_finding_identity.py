"""A finding stays with its own episode, and keeps what it knew when the facts are pruned."""

import logging
from dataclasses import replace

import pytest

from guardian.audit.closing import resolve
from guardian.model.facts import Refused
from guardian.model.times import DAY, HOUR, MINUTE, iso
from tests.engine.throttling import throttling
from tests.simulation.services import iam
from tests.simulation.services.lambda_ import Function


def test_a_harm_that_returns_is_a_new_finding(world):
    role, _ = world.role_in_use()
    for _ in range(2):
        iam.detach(world.account, role)
        world.wait(5 * MINUTE)
        iam.attach(world.account, role)
        world.wait(5 * MINUTE)
    first, second = world.findings
    assert [alert.id for alert in world.alerts] == [first.id, first.id, second.id, second.id]
    assert first.resolved_at < second.opened_at


def test_a_finding_is_not_handed_to_another_rule(world):
    role, _ = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    assert {alert.id: (alert.rule, alert.status) for alert in world.alerts} == {
        world.findings[0].id: ("stripped-in-use", "resolved"),
        world.findings[1].id: ("deleted-in-use", "open"),
    }


def test_a_finding_is_not_handed_to_another_alias(world):
    _, function = world.role_in_use()
    for _ in range(2):
        function.publish()
        function.point("blue")
        function.point("green")
        world.wait(HOUR)
    function.publish()
    world.wait(20 * MINUTE)
    opened = {alert.resource: alert.id for alert in world.alerts}
    function.point("blue")
    world.wait(MINUTE)
    assert [(alert.resource, alert.id) for alert in world.alerts[2:]] == [
        (f"{function.arn}:blue", opened[f"{function.arn}:blue"])
    ]


@pytest.mark.parametrize(("ago", "findings"), [(3 * MINUTE, 1), (30 * MINUTE, 2)])
def test_a_refusal_that_comes_late_joins_its_own_attempt_and_no_other(world, ago, findings):
    role, _ = world.role_in_use()
    world.wait(HOUR)
    world.learn(role, Refused("gate", "DeleteRole"))
    world.wait(MINUTE)
    (first,) = world.findings
    world.learn(role, Refused("gate", "DeleteRole"), ago=ago)
    world.wait(MINUTE)
    assert (len(world.findings), len(world.alerts)) == (findings, findings)
    assert (world.findings[-1].id, world.findings[-1].resolution) == (first.id, None)


def test_a_harm_whose_events_all_come_hours_after_its_end_is_recorded_and_not_alerted(world, held_back):
    role, _ = world.role_in_use()
    late = held_back(lambda: iam.detach(world.account, role))
    world.wait(10 * MINUTE)
    late += held_back(lambda: iam.attach(world.account, role))
    world.wait(90 * MINUTE)
    world.arrive(late)
    assert [(each.severity, each.status) for each in world.findings] == [("critical", "resolved")]
    assert world.alerts == []


def test_a_finding_keeps_its_start_and_evidence_when_its_first_user_is_long_gone(world):
    role, first = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(10 * MINUTE)
    (before,) = world.findings
    second = Function(world.account, "second", role)
    world.wait(10 * MINUTE)
    first.delete()
    world.wait(3 * DAY)
    (after,) = world.findings
    assert (after.id, after.status, after.affected) == (before.id, "open", (second.arn,))
    assert (after.opened_at, after.actor) == (before.opened_at, before.actor)
    assert set(before.evidence) <= set(after.evidence)


def test_a_resolved_finding_outlasts_its_facts(world):
    role, function = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(10 * MINUTE)
    function.delete()
    world.wait(10 * MINUTE)
    before = world.findings
    world.wait(100 * DAY)
    assert (world.findings, world.rows(role)) == (before, [])


def test_a_late_event_withdraws_a_finding_that_has_just_been_resolved(world, held_back):
    world.engine = replace(world.engine, aws=None)
    role, _ = world.role_in_use()
    late = held_back(lambda: iam.attach(world.account, role, iam.OTHER_POLICY))
    world.wait(5)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    iam.attach(world.account, role)
    mended = iso(world.now)
    world.wait(5 * MINUTE)
    world.arrive(late)
    assert [(it.severity, it.resolved_at, it.resolution[:9]) for it in world.findings] == [
        ("info", mended, "Withdrawn")
    ]
    assert [alert.status for alert in world.alerts] == ["open", "resolved"]


def test_a_resolve_by_hand_keeps_its_reason_when_the_harm_proves_unreal(world, held_back):
    world.engine = replace(world.engine, aws=None)
    role, function = world.role_in_use()
    late = held_back(function.delete)
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    resolve(world.engine, world.findings[0].id, who="alice", reason="Known")
    world.arrive(late)
    assert [finding.resolution for finding in world.findings] == ["Resolved by alice: Known"]


def test_each_decision_is_logged_once_under_its_own_name(world, held_back, monkeypatch, caplog):
    role, _ = world.role_in_use()
    caplog.set_level(logging.INFO, "guardian.decisions")
    monkeypatch.setattr(logging.getLogger("guardian.decisions"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("guardian.decisions"), "propagate", False)

    def decided(step, then=10 * MINUTE):
        caplog.clear()
        step()
        world.wait(then)
        return [each.decision for each in caplog.records if not each.decision.startswith("alert")]

    late = held_back(lambda: iam.attach(world.account, role, iam.OTHER_POLICY))
    world.wait(5)
    with throttling(monkeypatch, "iam", "GetRole"):
        assert decided(lambda: iam.detach(world.account, role)) == ["settling", "unconfirmed", "opened"]
        assert decided(lambda: Function(world.account, "another", role)) == ["updated"]
        assert decided(lambda: iam.attach(world.account, role)) == ["resolved"]
        assert decided(lambda: world.arrive(late)) == ["withdrawn"]
    assert decided(lambda: world.learn(role, Refused("gate", "DeleteRole"))) == ["recorded"]

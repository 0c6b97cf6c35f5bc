"""blocked: only a refusal of Guardian's own counts, and each has its own way forward."""

from dataclasses import replace

import pytest

from guardian.model.facts import GRANT, HOLD, Cleared, Gone, Refused, Set
from guardian.model.times import HOUR, MINUTE
from guardian.rules.blocked import DRY_RUN

BY_A_HOLD, BY_THE_GATE = Refused("hold", "DeleteRole"), Refused("gate", "DeleteRole")


@pytest.fixture
def world(world):
    """Reads are off, since the model account carries no hold."""
    world.engine = replace(world.engine, aws=None)
    return world


def blocked(world):
    world.wait(10 * MINUTE)
    return [finding for finding in world.findings if finding.rule == "blocked"]


@pytest.mark.parametrize(
    ("hold", "lifted_minutes_ago", "is_ours"),
    [("in-use", None, True), ("in-use", 4, True), ("in-use", 6, False), (DRY_RUN, None, False)],
)
def test_a_denial_is_ours_only_while_iam_may_enforce_a_hold(world, hold, lifted_minutes_ago, is_ours):
    role, _ = world.role_in_use()
    world.learn(role, Set(HOLD, hold))
    world.wait(HOUR)
    if lifted_minutes_ago:
        world.learn(role, Cleared(HOLD))
        world.wait(lifted_minutes_ago * MINUTE)
    world.learn(role, BY_A_HOLD)
    assert len(blocked(world)) == is_ours


def test_a_hold_waits_to_hear_whether_its_users_had_left(world):
    role, function = world.role_in_use()
    world.learn(role, Set(HOLD, "in-use"))
    world.wait(HOUR)
    world.learn(role, BY_A_HOLD)
    world.wait(30)
    assert world.findings == []

    function.delete()
    (finding,) = blocked(world)
    assert finding.title == "A hold stopped DeleteRole on role orders, which nothing uses any more"
    assert (finding.severity, finding.fix) == ("info", "Make the call again.")


@pytest.mark.parametrize(
    ("users", "reason"), [(0, ""), (3, ", which is in use by function orders-0 and 2 more")]
)
def test_the_gate_has_done_its_waiting_and_has_its_own_way_round(world, users, reason):
    role, *_ = world.role_in_use(users=users)
    world.learn(role, BY_THE_GATE)
    world.wait(10)
    (finding,) = world.alerts
    assert (finding.title, finding.severity) == (
        f"The gate stopped DeleteRole on role orders{reason}",
        "warning",
    )
    assert finding.fix.endswith(f"guardian run --allow {role} -- COMMAND")


@pytest.mark.parametrize(
    ("hold", "call", "is_spared"),
    [
        (DRY_RUN, Gone(), True),
        (DRY_RUN, Cleared(GRANT + "logs"), True),
        (DRY_RUN, Cleared("boundary"), False),
        (DRY_RUN, Gone(implied=True), False),
        ("in-use", Gone(), False),
    ],
)
def test_dry_run_reports_only_the_calls_that_a_hold_would_deny(world, hold, call, is_spared):
    role, _ = world.role_in_use()
    world.learn(role, Set(HOLD, hold))
    world.wait(HOUR)
    world.learn(role, call)
    assert [finding.title.startswith("A hold would have") for finding in blocked(world)] == [True] * is_spared

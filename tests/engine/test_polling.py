"""Live reads follow what is under way, ever less often, and leave the rest alone."""

from itertools import pairwise

import pytest

from guardian.model.times import DAY, HOUR, MINUTE
from tests.engine.throttling import throttling
from tests.simulation.services import iam


def gaps(reads, operation, first, last):
    times = [each.at for each in reads if each.operation == operation and first <= each.at < last]
    return [later - earlier for earlier, later in pairwise(times)]


def test_an_update_that_never_ends_is_read_often_at_first_and_not_after_a_week(world):
    _, function = world.role_in_use()
    reads, began = world.reads(), world.now
    next(function.update())
    world.wait(8 * DAY)

    def between(first, last):
        return gaps(reads, "GetFunction", began + first, began + last)

    assert 5 <= max(between(0, 30)) < 10
    assert min(between(10, MINUTE)) >= 5
    assert max(between(HOUR, 6 * HOUR)) == pytest.approx(5 * MINUTE, abs=3)
    assert min(between(DAY, 7 * DAY)) == pytest.approx(HOUR, abs=3)
    assert max(between(DAY, 7 * DAY)) == pytest.approx(HOUR, abs=3)
    assert between(7 * DAY + 2 * HOUR, 8 * DAY) == []
    assert [(alert.rule, alert.confirmed) for alert in world.alerts] == [("update-failed", True)]


def test_an_update_is_followed_though_the_first_reads_of_it_fail(world, monkeypatch):
    _, function = world.role_in_use()
    with throttling(monkeypatch, "lambda", "GetFunction"):
        world.play(function.update(fails=True))
        world.wait(MINUTE)
    world.wait(5 * MINUTE)
    assert [alert.rule for alert in world.alerts] == ["update-failed"]


def test_harmless_changes_cause_no_read_but_those_of_a_new_policy_and_version(world):
    role, function = world.role_in_use()
    reads = world.reads()
    iam.attach(world.account, role, iam.OTHER_POLICY)
    iam.create_role(world.account, "unused")
    function.publish()
    world.wait(10)
    function.point()
    world.wait(HOUR)
    function.delete()
    world.wait(DAY)
    made = [(each.operation, each.params.get("Qualifier")) for each in reads]
    assert made == [("GetPolicy", None), ("GetPolicyVersion", None), ("GetFunction", "1")]


def test_a_confirmed_harm_is_not_read_again_with_each_event(world):
    role, _ = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    reads = world.reads()
    iam.trust(world.account, role, role)
    world.wait(DAY)
    assert (reads, [finding.confirmed for finding in world.findings]) == ([], [True])


def test_one_user_that_a_read_shows_is_proof_enough(world):
    role, *_ = world.role_in_use(users=10)
    reads = world.reads()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    assert [each.operation for each in reads].count("GetFunction") == 1
    assert [alert.affected_total for alert in world.alerts] == [10]


def test_a_read_that_stays_denied_is_tried_ever_less_often_but_never_given_up(world, monkeypatch):
    role, _ = world.role_in_use()
    reads, began = world.reads(), world.now
    with throttling(monkeypatch, "lambda", "GetFunction"):
        iam.detach(world.account, role)
        world.wait(10 * DAY)
    assert min(gaps(reads, "GetFunction", began, began + 5 * MINUTE)) >= 10
    assert min(gaps(reads, "GetFunction", began + 3 * HOUR, began + DAY)) >= 15 * MINUTE
    assert max(gaps(reads, "GetFunction", began, world.now)) == pytest.approx(6 * HOUR, abs=3)

    world.wait(7 * HOUR)
    assert [(alert.confirmed, bool(alert.unknown)) for alert in world.alerts] == [
        (False, True),
        (True, False),
    ]

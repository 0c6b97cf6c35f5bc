"""left-behind: an update that was never published counts only where the alias has a habit of getting each."""

import pytest

from guardian.model.times import HOUR, MINUTE

ALIAS = "left-behind function:api:live "
LATE = 20 * MINUTE


def deploy(t, version, *, publish_after=5, point_after=5):
    t.after(HOUR).update_code("api")
    t.after(publish_after).publish("api", version)
    if point_after:
        t.after(point_after).update_alias("api", "live", version)


@pytest.fixture
def habit(t):
    t.running_function()
    deploy(t, 1)
    deploy(t, 2)
    return t.after(HOUR)


@pytest.mark.parametrize("odd_one", [1, 2])
@pytest.mark.parametrize("how", [{"publish_after": LATE}, {"point_after": LATE}, {"point_after": None}])
def test_one_of_two_deploys_that_came_late_or_not_at_all_is_no_habit(t, judge, odd_one, how):
    t.running_function()
    for version in (1, 2):
        deploy(t, version, **how if version == odd_one else {})
    t.after(HOUR).update_code("api")
    assert judge(t).findings == []


def test_a_third_deploy_in_time_is_nothing_even_if_the_log_ends_soon(habit, judge):
    deploy(habit, 3)
    verdict = judge(habit, then=0)
    assert (verdict.findings, verdict.pending) == ([], [])


@pytest.mark.parametrize(
    "leave",
    [lambda t: t.update_alias("api", "live", "$LATEST"), lambda t: t.delete_alias("api", "live")],
    ids=["on $LATEST", "deleted"],
)
def test_an_alias_on_no_version_misses_nothing(habit, judge, leave):
    leave(habit)
    habit.after(HOUR).update_code("api")
    assert judge(habit).findings == []

    habit.update_alias("api", "live", 2)
    assert judge(habit).harms == []


def test_only_a_move_to_latest_after_the_update_mends_it(habit, judge):
    habit.update_alias("api", "live", "$LATEST")
    habit.after(MINUTE).update_alias("api", "live", 2)
    habit.after(HOUR).update_code("api")
    habit.after(HOUR).update_alias("api", "live", 2, {"1": 0.5})
    assert judge(habit).harms == [ALIAS + "open"]
    habit.update_alias("api", "live", "$LATEST", {})
    assert judge(habit).harms == [ALIAS + "resolved"]


@pytest.mark.parametrize("missed", [lambda t: t.update_code("api"), lambda t: t.publish("api", 4)])
def test_a_recreated_function_inherits_no_habit(habit, judge, missed):
    habit.delete_function("api")
    habit.after(MINUTE).create_function("api", "old")
    habit.create_alias("api", "live", 2)
    missed(habit.after(HOUR))
    assert judge(habit).harms == []

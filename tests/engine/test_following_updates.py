"""What only live reads show of an update: that it is still running, or that it failed."""

import pytest

from guardian.model.times import HOUR, MINUTE
from tests.simulation.services import eks, iam


def upgrade_nodes(world, group, seconds):
    request = {"clusterName": "main", "nodegroupName": "general", "version": "1.33"}
    world.play(eks.upgrade(world.account, group, "UpdateNodegroupVersion", request, seconds))


@pytest.mark.parametrize(("minutes", "notes"), [(110, []), (130, ["update-failed"])])
def test_a_node_group_whose_upgrade_is_running_has_followed_and_may_take_two_hours(world, minutes, notes):
    cluster, group, _ = eks.create_cluster(world.account, "main", nodes_version="1.30")
    world.wait(HOUR)
    request = {"name": "main", "version": "1.33"}
    world.play(eks.upgrade(world.account, cluster, "UpdateClusterVersion", request, 300))
    world.wait(5 * MINUTE)
    upgrade_nodes(world, group, minutes * MINUTE)
    world.wait(HOUR)
    assert (world.alerts, [finding.rule for finding in world.findings]) == ([], notes)


def test_an_update_that_failed_leaves_no_alias_behind(world):
    _, function = world.role_in_use()
    for _ in range(2):
        world.play(function.update())
        world.wait(10)
        function.publish()
        function.point()
        world.wait(HOUR)
    world.play(function.update(fails=True))
    world.wait(HOUR)
    assert [alert.rule for alert in world.alerts] == ["update-failed"]


def test_concurrency_that_fails_to_warm_is_a_finding_on_its_version(world):
    _, function = world.role_in_use()
    function.publish()
    world.play(function.warm("1", fails=True))
    world.wait(5 * MINUTE)
    assert [(alert.rule, alert.resource) for alert in world.alerts] == [
        ("update-failed", f"{function.arn}:1")
    ]


def test_concurrency_that_only_a_read_misses_was_not_dropped(world, held_back):
    _, function = world.role_in_use()
    function.publish()
    world.play(function.warm("1"))
    world.wait(HOUR)
    held_back(lambda: function.cool("1"))
    world.wait(3 * HOUR)
    function.publish()
    world.wait(MINUTE)
    world.workers.sweep()
    world.wait(HOUR)
    assert world.alerts == []


def test_a_delete_that_is_seen_to_end_ends_the_settling_period_of_what_its_session_stripped(world):
    role, _ = world.role_in_use()
    _, group, _ = eks.create_cluster(world.account, "main")
    world.quiet()
    iam.detach(world.account, role)
    eks.begin_delete(world.account, group)
    world.wait(4 * MINUTE)
    world.account.vanishes(group)
    assert world.alerts == []
    world.wait(3 * MINUTE)
    assert [alert.resource for alert in world.alerts] == [role]

"""A change wakes the resources that it concerns, and no others."""

from dataclasses import replace

from guardian.engine import neighbours
from guardian.engine.ingest import ingest
from guardian.engine.judge import judge
from guardian.model.times import DAY, HOUR, MINUTE
from tests.simulation.services import eks, iam
from tests.simulation.services.lambda_ import Function


def test_a_change_that_concerns_no_neighbour_wakes_none(world):
    role, function = world.role_in_use()

    world.wait(10 * MINUTE)
    judged = []
    world.engine = replace(world.engine, followups=lambda context: judged.append(context.key) or ())
    function.permit("uploads")
    iam.trust(world.account, role, iam.create_role(world.account, "admin"))
    world.wait(10 * MINUTE)
    assert judged.count(function.arn) == 1

    judged.clear()
    function.permit("reports")
    world.wait(10 * MINUTE)
    assert judged == [function.arn]


def test_an_upgrade_of_a_cluster_wakes_its_node_groups(world):
    cluster, group, _ = eks.create_cluster(world.account, "main", nodes_version="1.30")
    world.wait(3 * DAY)
    world.play(
        eks.upgrade(world.account, cluster, "UpdateClusterVersion", {"name": "main", "version": "1.33"}, 300)
    )
    world.wait(20 * MINUTE)
    assert [(alert.rule, alert.resource) for alert in world.alerts] == [("left-behind", group)]


def test_a_role_that_is_stripped_just_before_its_first_user_is_stored_counts_that_user(
    world, held_back, monkeypatch
):
    role = iam.create_role(world.account, "orders")
    world.wait(HOUR)
    write, raced = world.store.write, []

    def write_after_a_rival(puts=(), deletes=()):
        puts = list(puts)
        if not raced and any(row.key.sort.startswith("user#") for row in puts):
            raced.append(True)
            # Another worker finds the role bare and unused, and will not look for users again.
            ingest(world.engine, detach)
            judge(world.engine, role)
        write(puts, deletes)

    created = held_back(lambda: Function(world.account, "orders", role))
    world.wait(5)
    detach = held_back(lambda: iam.detach(world.account, role))
    world.wait(2 * MINUTE)
    monkeypatch.setattr(world.store, "write", write_after_a_rival)
    world.arrive(created)
    world.wait(5 * MINUTE)
    assert raced
    assert [alert.rule for alert in world.alerts] == ["stripped-in-use"]


def test_more_references_than_one_commit_can_remove_all_go_in_the_end(world, monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_REMOVALS", 4)
    _, function = world.role_in_use()
    for number in range(10):
        function.publish()
        function.point(f"tenant-{number}")
    world.wait(HOUR)
    versions = [f"{function.arn}:{number}" for number in range(1, 11)]
    assert all(map(world.engine.graph().users, versions))

    function.delete()
    world.wait(3 * HOUR)
    assert not any(map(world.engine.graph().users, versions))

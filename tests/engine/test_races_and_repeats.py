"""What happens between two steps of a judgement, or long after it."""

from guardian.engine.ingest import ingest
from guardian.engine.judge import judge
from guardian.model.times import HOUR, MINUTE
from tests.simulation.services import autoscaling, cluster_access, ec2, eks, iam
from tests.simulation.services.lambda_ import Function


def told(world):
    return [(alert.rule, alert.severity, alert.status) for alert in world.alerts]


def test_a_target_that_changes_just_before_its_first_user_is_stored_is_looked_at_again(
    world, held_back, monkeypatch
):
    account = world.account
    old, new = (iam.create_role(account, name) for name in ("old", "new"))
    profile = iam.create_profile(account, "web", old)
    template = ec2.Template(account, "web", profile)
    world.quiet()
    write, raced = world.store.write, []

    def swap_the_role():
        iam.empty_profile(account, profile)
        iam.create_profile(account, "web", new)

    def write_after_a_rival(puts=(), deletes=()):
        puts = list(puts)
        if not raced and any(row.key.sort.startswith("user#") for row in puts):
            raced.append(True)
            # Another worker judges the profile now. It finds no user to wake.
            for key in ingest(world.engine, held_back(swap_the_role)):
                judge(world.engine, key)
        write(puts, deletes)

    monkeypatch.setattr(world.store, "write", write_after_a_rival)
    group = autoscaling.Group(account, "web", template, 1)
    world.wait(10 * MINUTE)
    iam.detach(account, new)
    world.wait(5 * MINUTE)

    assert raced
    assert [(alert.resource, len(alert.affected)) for alert in world.alerts] == [(new, 1)]
    assert world.engine.catalog.key(world.alerts[0].affected[0]) == world.engine.catalog.key(group.arn)


def test_a_rise_in_severity_is_alerted(world):
    account = world.account
    role = iam.create_role(account, "shared", (iam.POLICY, iam.OTHER_POLICY))
    Function(account, "orders", role)
    world.quiet()
    iam.attach(account, role)
    world.wait(5)
    iam.detach(account, role)
    world.wait(5 * MINUTE)
    assert told(world) == [("stripped-in-use", "warning", "open")]

    template = ec2.Template(account, "web", iam.create_profile(account, "web", role))
    autoscaling.Group(account, "web", template, 1)
    world.wait(5 * MINUTE)
    assert told(world)[1:] == [("stripped-in-use", "critical", "open")]
    assert len({alert.id for alert in world.alerts}) == 1


def test_an_event_that_comes_again_after_its_finding_was_put_away_changes_nothing(world, held_back):
    role = iam.create_role(world.account, "orders")
    Function(world.account, "orders", role)
    world.quiet()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    (mending,) = held_back(lambda: iam.attach(world.account, role))
    world.workers.ingest(mending)
    world.wait(70 * MINUTE)
    before = world.findings
    assert [(each.status, each.confirmed) for each in before] == [("resolved", True)]

    for _ in range(2):
        world.workers.ingest(mending)
        world.wait(MINUTE)
    assert world.findings == before
    assert len(world.alerts) == 2


def test_a_delete_that_is_stuck_keeps_harm_quiet_for_six_hours_and_no_longer(world):
    account = world.account
    _, group, (control_role, _) = eks.create_cluster(account, "main")
    world.quiet()
    iam.detach(account, control_role)
    eks.begin_delete(account, group)
    world.wait(6 * HOUR - 5 * MINUTE)
    assert world.alerts == []

    world.wait(10 * MINUTE)
    assert told(world) == [("stripped-in-use", "critical", "open")]


def test_a_loss_that_only_the_first_read_of_a_target_shows_is_alerted_at_once(world, held_back):
    account = world.account
    cluster, _, _ = eks.create_cluster(account, "main")
    world.quiet()
    role = iam.create_role(account, "admins")
    world.wait(MINUTE)
    iam.detach(account, role)  # A fault that harms nobody, so the role's next judgement loads no user.
    world.wait(HOUR)
    cluster_access.let_in(account, cluster, role)
    held_back(lambda: iam.delete_role(account, role))
    world.wait(5 * MINUTE)
    assert told(world) == [("deleted-in-use", "warning", "open")]

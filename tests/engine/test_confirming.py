"""With events lost, or reads failing, a healthy deploy still does not alert."""

from dataclasses import replace

import pytest

from guardian.engine.observe import observe
from guardian.model.times import HOUR, MINUTE
from tests.engine.throttling import throttling
from tests.simulation.account import arn
from tests.simulation.services import autoscaling, ec2, ecr, eks, iam, mappings, sagemaker
from tests.simulation.services.lambda_ import Function


def test_a_read_keeps_the_same_lost_event_from_alerting(world, held_back):
    role = iam.create_role(world.account, "orders")
    function = Function(world.account, "orders", role)
    world.wait(HOUR)
    held_back(function.delete)
    iam.delete_role(world.account, role)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_read_shows_a_drain_whose_event_was_lost(world, held_back):
    role = iam.create_role(world.account, "workers")
    template = ec2.Template(world.account, "workers", iam.create_profile(world.account, "workers", role))
    group = autoscaling.Group(world.account, "workers", template, 1)
    world.wait(HOUR)
    iam.detach(world.account, role)
    held_back(group.drain)
    world.wait(10 * MINUTE)
    assert world.alerts == []

    world.wait(20 * MINUTE)
    assert [alert.rule for alert in world.alerts] == ["stripped-in-use"]


def test_a_read_finds_the_delete_of_a_node_group_that_no_event_told_of(world, held_back):
    destroy = eks.slow_destroy(world.account, world.rng, "main")
    held_back(lambda: next(destroy))
    role = world.account.get(arn("eks", "cluster/main")).role
    observe(world.engine, arn("eks", "cluster/main"))
    world.workers.work()
    world.wait(next(destroy))
    held_back(lambda: next(destroy))
    world.wait(10 * MINUTE)
    assert world.account.get(role).policies == ()
    assert world.alerts == []


def test_a_template_does_not_use_the_one_that_had_its_name(world, held_back):
    old = ec2.Template(world.account, "web")
    group = autoscaling.Group(world.account, "web", old, 1)
    world.wait(HOUR)
    old.delete()
    made = []
    held_back(lambda: made.append(ec2.Template(world.account, "web")))
    group.launch_from(made[0], 1)
    world.quiet()
    assert world.alerts == []


def test_a_use_is_not_confirmed_while_a_step_of_its_path_cannot_be_read(world, held_back, monkeypatch):
    template = ec2.Template(world.account, "web")
    autoscaling.Group(world.account, "web", template, "$Latest")
    world.wait(HOUR)
    held_back(template.add_version)
    with throttling(monkeypatch, "ec2", "DescribeLaunchTemplateVersions"):
        ec2.deregister(world.account, template.images[0])
        world.wait(3 * MINUTE)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_tag_that_moved_unseen_is_read_before_its_old_image_alerts(world, held_back):
    account, tag = world.account, ecr.uri("api", "v1")
    old, role = ecr.push(account, "api", "v1"), iam.create_role(account, "api")

    def config(name):
        return sagemaker.create_config(account, name, sagemaker.create_model(account, name, role, tag))

    world.play(sagemaker.create_endpoint(account, "api", config("first")))
    world.quiet()
    held_back(lambda: ecr.push(account, "api", "v1"))
    world.wait(2)
    update = sagemaker.update(account, arn("sagemaker", "endpoint/api"), config("second"))
    held_back(lambda: world.play(update))
    ecr.delete(account, old)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_mapping_proves_no_use_while_its_function_cannot_be_read(world, monkeypatch):
    queue = mappings.create_queue(world.account, "orders")
    mapping = mappings.Mapping(world.account, "orders", queue)
    world.wait(HOUR)
    with throttling(monkeypatch, "lambda", "GetFunction"):
        mapping.lose_its_function()
        mappings.delete_queue(world.account, queue)
        world.wait(3 * MINUTE)
    world.wait(HOUR)
    assert [finding.resource for finding in world.findings if finding.severity != "info"] == [
        mapping.function.arn
    ]


@pytest.mark.parametrize(
    ("harm", "unreadable"),
    [(iam.delete_role, "GetRole"), (iam.detach, "ListAttachedRolePolicies")],
)
def test_a_harm_is_not_confirmed_while_its_resource_cannot_be_read(world, monkeypatch, harm, unreadable):
    role, _ = world.role_in_use()
    with throttling(monkeypatch, "iam", unreadable):
        harm(world.account, role)
        world.wait(5 * MINUTE)
        assert world.alerts == []
        world.wait(3 * MINUTE)
    assert [(alert.confirmed, unreadable in alert.unknown) for alert in world.alerts] == [(False, True)]


def test_an_event_that_comes_late_gets_as_long_to_be_confirmed(world, held_back, monkeypatch):
    role, function = world.role_in_use()
    held_back(function.delete)
    late = held_back(lambda: iam.detach(world.account, role))
    world.wait(30 * MINUTE)
    with throttling(monkeypatch, "lambda", "GetFunction"):
        world.arrive(late)
        world.wait(2 * MINUTE)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_recreated_role_is_proved_without_the_list_of_its_policies(world, monkeypatch):
    role = iam.create_role(world.account, "orders")
    Function(world.account, "orders", role, has_variables=True)
    world.quiet()
    with throttling(monkeypatch, "iam", "ListRolePolicies"):
        iam.delete_role(world.account, role)
        iam.create_role(world.account, "orders")
        world.wait(3 * MINUTE)
    assert [(alert.rule, alert.confirmed) for alert in world.alerts] == [("replaced-in-use", True)]


def test_a_lag_is_not_confirmed_while_the_cluster_cannot_be_read(world, monkeypatch):
    with throttling(monkeypatch, "eks", "DescribeCluster"):
        eks.create_cluster(world.account, "main", nodes_version="1.29")
        world.wait(HOUR)
    assert [(alert.rule, alert.confirmed) for alert in world.alerts] == [("left-behind", False)]


def test_a_mapping_that_still_runs_after_its_function_is_replaced_raises_nothing(world):
    mapping = mappings.Mapping(world.account, "orders", mappings.create_queue(world.account, "orders"))
    role = mapping.function.now.role
    world.quiet()
    mapping.lose_its_function()
    world.wait(10)
    Function(world.account, "orders", role)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_use_that_began_after_the_delete_is_never_alerted_without_a_read(world, held_back, monkeypatch):
    """The event of the role's new create may have been lost."""
    role = iam.create_role(world.account, "orders")
    world.wait(MINUTE)
    iam.delete_role(world.account, role)
    world.wait(HOUR)
    held_back(lambda: iam.create_role(world.account, "orders"))
    with throttling(monkeypatch, "iam", "GetRole"):
        Function(world.account, "orders", role)
        world.wait(HOUR)
    world.wait(HOUR)
    assert world.alerts == []


def test_a_scan_reports_a_harm_that_it_cannot_confirm_and_does_not_wait(world, monkeypatch):
    role, _ = world.role_in_use()
    world.engine = replace(world.engine, at_once=True, retention=None)
    with throttling(monkeypatch, "lambda", "GetFunction"):
        iam.detach(world.account, role)
        world.wait(10)
    assert [(each.severity, each.confirmed) for each in world.findings] == [("critical", False)]


def test_a_cluster_proves_no_use_while_its_node_groups_cannot_be_listed(world, monkeypatch):
    """One of them may be in a slow delete whose event was lost."""
    _, _, (control_role, _) = eks.create_cluster(world.account, "main")
    world.quiet()
    with throttling(monkeypatch, "eks", "ListNodegroups"):
        iam.detach(world.account, control_role)
        world.wait(4 * MINUTE)
        assert world.alerts == []
    world.wait(2 * MINUTE)
    assert [alert.confirmed for alert in world.alerts] == [True]


def test_a_read_that_fails_once_a_harm_is_open_does_not_freeze_its_finding(world, monkeypatch):
    role, _ = world.role_in_use()
    with throttling(monkeypatch, "iam", "GetRole"):
        iam.detach(world.account, role)
        world.wait(10 * MINUTE)
        Function(world.account, "another", role)
        world.wait(MINUTE)
    assert [(each.affected_total, each.confirmed) for each in world.findings] == [(2, False)]

"""Late events correct a finding, and whoever was told hears of it."""

from dataclasses import replace

import pytest
from msgspec import structs

from guardian import rules
from guardian.engine.ingest import ingest
from guardian.engine.judge import judge
from guardian.engine.observe import observe
from guardian.engine.pairing import pair_up
from guardian.engine.schedule import judge_due
from guardian.model.times import HOUR, MINUTE, iso
from guardian.store import findings, timers
from tests.engine.throttling import stale_reads
from tests.simulation.account import arn
from tests.simulation.services import autoscaling, ec2, iam, sagemaker
from tests.simulation.services.lambda_ import Function


def test_an_alert_that_proves_wrong_is_resolved_with_a_notice(world, held_back):
    world.engine = replace(world.engine, aws=None)
    role = iam.create_role(world.account, "orders")
    function = Function(world.account, "orders", role)
    world.wait(HOUR)
    late = held_back(function.delete)
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    (opened,) = world.alerts

    world.arrive(late)

    assert [(alert.id, alert.status) for alert in world.alerts] == [
        (opened.id, "open"),
        (opened.id, "resolved"),
    ]
    assert world.alerts[1].resolution.startswith("Withdrawn")
    assert [finding.severity for finding in world.findings] == ["info"]


def test_a_finding_keeps_its_id_when_a_late_event_moves_its_start(world, held_back):
    role = iam.create_role(world.account, "orders", policies=())
    Function(world.account, "orders", role)
    world.quiet()
    late = held_back(lambda: iam.delete_role(world.account, role))
    world.quiet()
    (found_by_sweep,) = world.findings
    assert found_by_sweep.actor is None

    world.arrive(late)

    (corrected,) = world.findings
    assert (corrected.id, corrected.actor.name) == (found_by_sweep.id, "deployer")
    assert corrected.opened_at < found_by_sweep.opened_at
    assert len(world.alerts) == 1


def test_a_rejection_that_is_repeated_hours_after_its_mend_opens_nothing(world, held_back):
    function = Function(world.account, "orders", iam.create_role(world.account, "orders"))
    rejection = held_back(function.fail_to_warm_latest)
    world.arrive(rejection)
    world.wait(10 * MINUTE)
    function.publish()
    world.play(function.warm("1"))
    world.wait(3 * HOUR)

    world.arrive(rejection)

    assert [alert.status for alert in world.alerts] == ["open", "resolved"]


def test_a_publish_that_arrives_hours_late_still_counts_towards_a_habit(world, held_back):
    function = Function(world.account, "orders", iam.create_role(world.account, "orders"))
    late = held_back(function.publish)
    function.point()
    world.wait(MINUTE)
    function.publish()
    function.point()
    world.wait(3 * HOUR)
    world.arrive(late)

    function.publish()
    world.wait(HOUR)

    assert [(alert.rule, alert.resource) for alert in world.alerts] == [
        ("left-behind", f"{function.arn}:live")
    ]


def test_a_config_that_a_stale_read_first_missed_can_still_be_replaced(world, held_back, monkeypatch):
    account, config = world.account, arn("sagemaker", "endpoint-config/api")
    model = sagemaker.create_model(account, "api", iam.create_role(account, "api"))
    held_back(lambda: sagemaker.create_config(account, "api", model))
    creating = sagemaker.create_endpoint(account, "api", config)
    next(creating)
    world.now += 2
    with stale_reads(monkeypatch, 3):
        observe(world.engine, config)
    world.play(creating)
    world.quiet()

    sagemaker.delete(account, config)
    sagemaker.create_config(account, "api", model, "ml.m5.xlarge")
    world.wait(HOUR)

    assert [alert.rule for alert in world.alerts] == ["replaced-in-use"]


def test_a_failed_refresh_whose_start_was_lost_is_no_failed_create(world, held_back):
    template = ec2.Template(world.account, "web")
    group = autoscaling.Group(world.account, "web", template, 1)
    world.wait(MINUTE)
    refresh = group.refresh(template, template.add_version(), "Failed")
    held_back(lambda: world.wait(next(refresh)))
    world.play(refresh)
    ec2.deregister(world.account, template.images[0])
    world.wait(10 * MINUTE)

    assert sorted(alert.rule for alert in world.alerts) == ["deleted-in-use", "update-failed"]


def test_a_role_whose_first_create_and_delete_were_lost_stays_replaced(world, held_back):
    account, role = world.account, arn("iam", "role/orders")
    held_back(lambda: iam.create_role(account, "orders", policies=()))
    iam.attach(account, role)
    Function(account, "orders", role, has_variables=True)
    world.quiet()
    held_back(lambda: iam.delete_role(account, role))
    iam.create_role(account, "orders")
    world.quiet()

    assert [(alert.rule, alert.status) for alert in world.alerts] == [("replaced-in-use", "open")]


def test_a_verdict_is_not_committed_over_news(world, held_back):
    role = iam.create_role(world.account, "orders")
    world.wait(MINUTE)
    first, second = held_back(lambda: (iam.detach(world.account, role), iam.attach(world.account, role)))
    ingest(world.engine, [first])

    def news_arrives(_case):
        ingest(world.engine, [second])
        return ()

    assert not judge(replace(world.engine, followups=news_arrives), role).is_whole
    assert timers.get(world.store, role).due <= world.now


def test_one_resource_that_cannot_be_judged_holds_up_no_other(world, held_back):
    ingest(
        world.engine, held_back(lambda: [iam.create_role(world.account, name) for name in ("bad", "good")])
    )

    def fail_on_one(context):
        if context.key.endswith("/bad"):
            raise ValueError("poison")
        return ()

    progress = judge_due(replace(world.engine, followups=fail_on_one))

    assert (progress.judged, [key[-4:] for key in progress.faults]) == (1, ["/bad"])
    assert progress.next_due == pytest.approx(world.now + 5 * MINUTE, abs=1)


def test_a_finding_stays_with_the_episode_that_lasts_of_two_in_one_second(world):
    role = iam.create_role(world.account, "orders")
    Function(world.account, "orders", role)
    world.wait(HOUR)
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    context, (record,) = world.engine.context(role), findings.everything(world.store)
    (lasting,) = rules.episodes(context)
    fleeting = structs.replace(lasting, end=lasting.start + 0.5)

    pairs = pair_up(world.engine, context, [fleeting, lasting], [record])

    assert [episode.end for episode, matched in pairs if matched] == [lasting.end]


def test_late_events_can_move_a_findings_start_later(world, held_back):
    world.engine, account = replace(world.engine, aws=None), world.account
    role = iam.create_role(account, "orders")
    Function(account, "orders", role)
    late = held_back(lambda: iam.attach(account, role, iam.OTHER_POLICY))
    world.wait(5 * MINUTE)
    iam.detach(account, role)
    world.wait(10 * MINUTE)
    late += held_back(lambda: iam.detach(account, role, iam.OTHER_POLICY))
    world.wait(5 * MINUTE)
    [before] = world.findings
    world.arrive(late)
    [after] = world.findings
    assert before.opened_at < after.opened_at == iso(late[-1].at)
    assert (after.id, after.status, len(world.alerts)) == (before.id, "open", 1)


@pytest.mark.parametrize("hours", [1.9, 2.1, 30])
def test_an_attach_that_comes_after_its_detach_was_pruned_hides_no_harm(world, held_back, hours):
    account = world.account
    role = iam.create_role(account, "orders")
    Function(account, "orders", role)
    world.quiet()
    late = held_back(lambda: iam.attach(account, role, iam.OTHER_POLICY))
    world.wait(MINUTE)
    iam.detach(account, role, iam.OTHER_POLICY)
    world.wait(hours * HOUR)
    world.arrive(late)
    iam.detach(account, role)
    world.wait(3 * MINUTE)
    assert [(each.rule, each.confirmed) for each in world.alerts] == [("stripped-in-use", True)]

"""Pruning changes neither what Guardian knows of the present, nor any later verdict."""

import random
from dataclasses import replace
from itertools import chain

import pytest

from guardian.engine import pruning
from guardian.engine.ingest import ingest
from guardian.model.times import DAY, HOUR, MINUTE, NEVER
from guardian.store import findings, resources
from tests.engine.conftest import Deployed
from tests.simulation import services as models
from tests.simulation.services import eks, iam, kms, sagemaker

SEEDS = 2


def present(world):
    """What the record says now of each resource that exists."""
    graph, found = world.engine.graph(), {}
    for thing in world.account.under("arn:"):
        timeline = graph.timeline(graph.catalog.key(thing.arn))
        if now := timeline.incarnation:
            links = {(link.target, link.binds) for link in timeline.links() if link.end == NEVER}
            found[thing.arn] = (now.definition, timeline.tags, timeline.values(), links)
    return found


def stages(story, seed):
    """The findings and the present, a day after each deploy of a story."""
    world = Deployed()
    for step in chain(story(world.account, random.Random(seed), "app"), [models.LATER]):
        if step is not models.LATER:
            world.wait(step)
            continue
        world.wait(DAY + 3 * HOUR - world.now % HOUR)
        harms = (each for each in world.findings if each.severity != "info")
        yield [(it.rule, it.resource, it.status, it.severity, it.actor, it.affected) for it in harms]
        yield present(world)


@pytest.mark.parametrize("story", models.stories(), ids=lambda story: story.__name__)
def test_a_story_goes_the_same_with_and_without_pruning(story, monkeypatch):
    pruned = [list(stages(story, seed)) for seed in range(SEEDS)]
    monkeypatch.setattr(pruning, "superseded", lambda *_: ([], NEVER))
    assert pruned == [list(stages(story, seed)) for seed in range(SEEDS)]


def test_a_harm_that_lasted_for_days_is_not_withdrawn_when_it_is_mended(world):
    _, function = world.role_in_use()
    function.fail_to_warm_latest()
    world.wait(3 * DAY)
    function.publish()
    world.play(function.warm("1"))
    world.wait(DAY)
    assert [(each.severity, each.resolution) for each in world.findings] == [
        ("warning", "PutProvisionedConcurrencyConfig on function orders-0 ended it.")
    ]


@pytest.mark.parametrize("minutes_apart", [0, 45])
def test_a_resolved_finding_stays_as_it_was_while_its_users_are_pruned_one_by_one(world, minutes_apart):
    role, *functions = world.role_in_use(users=3)
    iam.delete_role(world.account, role)
    world.wait(DAY)
    other = iam.create_role(world.account, "other")
    for function in functions:
        world.wait(minutes_apart * MINUTE)
        world.play(function.update(other))
    world.wait(10 * MINUTE)
    before = world.findings
    world.wait(DAY)
    assert [(each.severity, each.status, each.affected_total) for each in before] == [
        ("critical", "resolved", 3)
    ]
    assert world.findings == before


def test_a_finding_that_a_very_late_event_resolves_is_not_withdrawn_by_pruning(world, held_back):
    world.engine = replace(world.engine, aws=None)
    role, sufferer, gone_before = world.role_in_use(users=2)
    late = held_back(gone_before.delete)
    world.wait(MINUTE)
    iam.delete_role(world.account, role)
    world.wait(10 * MINUTE)
    sufferer.delete()
    world.wait(95 * MINUTE)
    world.arrive(late)
    world.wait(DAY)
    assert [(it.severity, it.status, it.affected) for it in world.findings] == [
        ("critical", "resolved", (sufferer.arn,))
    ]


def test_old_events_that_are_redriven_out_of_order_leave_no_false_record(world, held_back):
    role, _ = world.role_in_use()
    other_policy = held_back(lambda: iam.attach(world.account, role, iam.OTHER_POLICY))
    world.wait(MINUTE)
    swap = held_back(lambda: iam.detach(world.account, role))
    world.wait(10 * MINUTE)
    swap += held_back(lambda: iam.attach(world.account, role))
    world.wait(DAY)
    world.engine = replace(world.engine, aws=None, route=lambda *_: ())
    world.arrive(swap)
    assert len(world.findings) == 1

    world.arrive(other_policy)
    assert world.findings == []


def test_a_harm_that_ends_while_no_work_runs_is_resolved_and_not_withdrawn(world, held_back):
    role, function = world.role_in_use()
    iam.delete_role(world.account, role)
    world.wait(DAY)
    ingest(world.engine, held_back(function.delete))
    world.now += 3 * HOUR
    world.arrive([])
    world.wait(DAY)
    assert [(each.severity, each.status) for each in world.findings] == [("critical", "resolved")]


def test_a_role_that_every_deploy_strips_keeps_no_more_after_many_than_after_a_few(world):
    role, _ = world.role_in_use()
    sizes = []
    for _ in range(2):
        for _ in range(10):
            iam.detach(world.account, role)
            world.wait(3 * MINUTE)
            iam.attach(world.account, role)
            world.wait(12 * HOUR)
        sizes.append(len(world.rows(role)))
    assert sizes[0] == sizes[1]
    assert [finding.severity for finding in world.findings] == ["critical"] * 20


def test_a_config_is_remembered_for_as_long_as_an_endpoint_runs_on_it(world):
    account = world.account
    model = sagemaker.create_model(account, "api", iam.create_role(account, "api"))
    config = sagemaker.create_config(account, "api", model)
    world.play(sagemaker.create_endpoint(account, "api", config))
    for _ in range(3):
        world.wait(40 * DAY)
        sagemaker.delete(account, config)
        sagemaker.create_config(account, "api", model)
    world.wait(DAY)
    assert world.alerts == []

    sagemaker.delete(account, config)
    sagemaker.create_config(account, "api", model, "ml.m5.xlarge")
    world.wait(5 * MINUTE)
    assert [alert.rule for alert in world.alerts] == ["replaced-in-use"]


def test_all_that_a_restore_needs_is_kept_until_a_day_after_the_harm(world):
    role, _ = world.role_in_use()
    policies = [f"{iam.POLICY}{number}" for number in range(30)]
    for policy in policies:
        iam.attach(world.account, role, policy)
    world.wait(DAY)
    iam.delete_role(world.account, role)

    def attached():
        incarnations = world.engine.graph().timeline(role).incarnations
        return [slot for slot, last in incarnations[0].attachments().items() if last.filled and last.removed]

    world.wait(60 * DAY)
    iam.create_role(world.account, "orders")  # A restore that stops after one policy.
    for _ in range(4):
        world.wait(5 * HOUR)
        iam.trust(world.account, role, role)
    world.wait(3 * HOUR)
    assert len(attached()) == len(policies) + 1
    world.wait(2 * HOUR)
    assert len(attached()) < len(policies)


def test_pruning_stops_when_news_comes(world, monkeypatch):
    role, _ = world.role_in_use()
    facts = world.engine.graph().facts(role)
    monkeypatch.setattr(pruning, "COMMIT_LIMIT", 2)
    pruning.drop(world.engine, role, facts, {resources.last_evaluation_key(role): "an old token"})
    assert world.engine.graph().facts(role) == facts

    pruning.drop(world.engine, role, facts, {})
    assert world.engine.graph().facts(role) == []


def test_only_the_facts_of_an_aws_session_expire_by_themselves(world):
    account = world.account
    _, group, _ = eks.create_cluster(account, "main")
    eks.begin_delete(account, group)
    world.wait(MINUTE)

    def days_left(key):
        rows = world.store.query(resources.partition(key), prefix="fact#")
        return {row.expires and round((row.expires - world.now) / DAY) for row in rows}

    assert days_left(group) == {None}
    assert days_left("session:arn:aws:sts::111122223333:assumed-role/deployer/nobody") == {2}


def test_a_secret_that_was_moved_off_a_disabled_key_still_needs_it_days_later(world, held_back):
    world.engine = replace(world.engine, aws=None)
    old, new = kms.create_key(world.account), kms.create_key(world.account)
    secret = kms.Secret(world.account, "orders", old)
    world.wait(HOUR)
    kms.disable(world.account, old)
    world.wait(HOUR)
    new_key, _new_value = held_back(lambda: secret.encrypt_with(new))
    world.arrive([new_key])
    world.wait(3 * DAY)
    assert [finding.status for finding in world.findings] == ["open"]

    secret.put_value()
    world.wait(MINUTE)
    assert [finding.status for finding in world.findings] == ["resolved"]


def test_a_finding_keeps_the_evidence_that_is_pruned_and_expires_once_resolved(world):
    _, function = world.role_in_use()
    for _ in range(30):
        function.fail_to_warm_latest()
        world.wait(10 * MINUTE)
    (before,) = world.findings
    world.wait(DAY)
    assert len(world.rows(function.arn)) < 40
    assert world.findings[0].evidence == before.evidence
    assert world.store.get(findings.key_of(before.id)).expires is None

    function.delete()
    world.wait(MINUTE)
    assert world.store.get(findings.key_of(before.id)).expires > world.now + 365 * DAY

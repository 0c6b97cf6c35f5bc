"""A run takes what is due in a fair order, keeps to its time, and skips only what cannot matter."""

from dataclasses import replace

import pytest

from guardian.engine.ingest import ingest
from guardian.engine.judge import CLAIM, judge
from guardian.engine.schedule import judge_due
from guardian.model.facts import Refused
from guardian.model.times import DAY, HOUR, MINUTE
from guardian.store import timers
from guardian.store.table import Key, Row
from testkit.stores import Crash
from tests.simulation.services import ecr, iam


def noting(world, judged, seconds=0):
    """An engine that lists what it judges, and takes this long over each."""

    def note(context):
        judged.append(context.key)
        world.now += seconds
        return ()

    return replace(world.engine, followups=note)


def due_roles(world, held_back, count):
    calls = held_back(lambda: [iam.create_role(world.account, f"role-{n:02}") for n in range(count)])
    return sorted(ingest(world.engine, calls))


@pytest.fixture
def expired(world, held_back):
    """The keys of a backlog of unused images, whose expiries are due."""
    images = [ecr.push(world.account, "app", f"v{number}") for number in range(30)]
    world.wait(HOUR)
    ingest(world.engine, held_back(lambda: [ecr.expire(world.account, image) for image in images]))
    return [world.engine.catalog.key(image) for image in images]


def test_an_unused_image_in_a_backlog_is_put_off_until_it_can_be_forgotten(world, expired):
    judge_due(world.engine)
    assert {round((timers.get(world.store, key).due - world.now) / DAY) for key in expired} == {30}


def test_a_backlog_puts_away_nothing_that_has_a_finding_to_give(world, expired):
    world.learn(expired[7], Refused("gate", "BatchDeleteImage"))
    judge_due(world.engine)
    assert [(each.rule, each.resource) for each in world.findings] == [("blocked", expired[7])]


def test_a_backlog_puts_away_nothing_that_has_work_to_follow(world, expired):
    lift = Row(Key("holds#test", "lift"))
    judge_due(replace(world.engine, followups=lambda context: [lift] * (context.key == expired[7])))
    assert world.store.get(lift.key)


def test_news_that_comes_while_a_backlog_is_put_away_is_judged(world, expired, monkeypatch):
    commit, raced = world.store.commit, []

    def commit_after_news(puts=(), deletes=(), *, expect):
        if not raced and len(expect) > 1 and timers.key_of(expired[7]) in expect:
            raced.append(True)
            world.learn(expired[7], Refused("gate", "BatchDeleteImage"))
        return commit(puts, deletes, expect=expect)

    monkeypatch.setattr(world.store, "commit", commit_after_news)
    judge_due(world.engine)
    assert raced
    assert [finding.rule for finding in world.findings] == ["blocked"]
    assert all(timers.get(world.store, key).due > world.now for key in expired)


@pytest.mark.parametrize("others", [3, 30])
def test_a_resource_that_has_had_a_long_turn_waits_behind_the_rest(world, held_back, others):
    slow, *rest = due_roles(world, held_back, 1 + others)
    world.store.write([timers.row(key, world.now + 1) for key in rest])
    judged = []

    def note(context):
        judged.append(context.key)
        if judged == [slow]:
            world.store.write([timers.row(slow, world.now + (0 if others == 3 else 2))])
            world.now += 3
        return ()

    judge_due(replace(world.engine, followups=note))
    assert (judged[0], sorted(judged[1:-1]), judged[-1]) == (slow, rest, slow)


def test_time_is_shared_among_principals_and_then_among_their_sessions(world):
    causes = ["ci/1", "ci/1", "ci/1", "ci/2", "ci/3", "admin/1", "admin/1"]
    world.store.write([timers.row(f"key-{n}", world.now - 10 + n, cause) for n, cause in enumerate(causes)])
    judged = []
    judge_due(noting(world, judged, seconds=0.2))
    assert [int(key[-1]) for key in judged] == [0, 5, 3, 6, 4, 1, 2]


def test_a_run_stops_at_its_deadline_and_says_that_work_is_left(world, held_back):
    due_roles(world, held_back, 10)
    judged = []
    progress = judge_due(noting(world, judged, seconds=1), until=world.now + 2.5)
    assert len(judged) == 3
    assert progress.next_due <= world.now


def test_a_long_run_sends_its_alerts_as_it_goes(world, held_back):
    role, _ = world.role_in_use()
    ingest(world.engine, held_back(lambda: iam.detach(world.account, role)))
    world.now += 2 * MINUTE
    due_roles(world, held_back, 10)
    judged, sent_after = [], []
    judge_due(noting(world, judged, seconds=1), send=lambda: sent_after.append(list(judged)))
    assert sent_after == [[role]]


def test_a_resource_that_is_not_due_is_not_judged(world):
    role, _ = world.role_in_use()
    judged = []
    judgement = judge(noting(world, judged), role)
    assert (judged, judgement.next_due) == ([], timers.get(world.store, role).due)


def test_a_resource_that_cannot_be_judged_is_not_tried_in_every_run(world, held_back):
    (role,) = due_roles(world, held_back, 1)
    judge_due(replace(world.engine, followups=lambda _context: 1 / 0))
    assert timers.get(world.store, role).due == pytest.approx(world.now + CLAIM, abs=1)


def _with_a_long_history(world, role, _function):
    for number in range(40):
        iam.attach(world.account, role, f"{iam.POLICY}{number}")
    return role


def _with_an_update_to_follow(_world, _role, function):
    next(function.update())
    return function.arn


@pytest.mark.parametrize("make_slow", [_with_a_long_history, _with_an_update_to_follow])
def test_a_run_that_dies_in_a_slow_step_does_not_begin_there_again(world, held_back, make_slow):
    def die(_context):
        raise Crash

    app = world.role_in_use()
    (key,) = ingest(world.engine, held_back(lambda: make_slow(world, *app)))
    with pytest.raises(Crash):
        judge(replace(world.engine, followups=die), key)
    assert timers.get(world.store, key).due > world.now + 3 * MINUTE


def test_a_busy_resource_is_judged_at_intervals_that_still_let_its_alert_be_prompt(world, held_back):
    role, _ = world.role_in_use()
    for _ in range(400):
        ingest(world.engine, held_back(lambda: iam.trust(world.account, role, role)))
    world.arrive([])
    judged = []
    world.engine = noting(world, judged)
    iam.detach(world.account, role)
    for _ in range(20):
        iam.trust(world.account, role, role)
        world.wait(5)
    assert [alert.rule for alert in world.alerts] == ["stripped-in-use"]
    assert judged.count(role) <= 4

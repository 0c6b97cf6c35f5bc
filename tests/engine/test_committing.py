"""A verdict is written whole and once, whatever happens between its reads and its commit."""

from dataclasses import replace

import pytest

from guardian.audit.closing import resolve
from guardian.engine.ingest import ingest
from guardian.engine.judge import judge
from guardian.model.times import HOUR, MINUTE
from guardian.store import backlinks, outbox, resources, timers
from tests.simulation.services import iam
from tests.simulation.services.lambda_ import Function

ALIASES = 18
"""Their findings, alerts and backlinks take three commits."""


def interrupted(world, key, action):
    """Judge a resource, with `action` just before the commit."""
    return judge(replace(world.engine, followups=lambda _context: action() and ()), key)


@pytest.fixture
def overtaken(world, held_back):
    """A stripped role whose verdict news has voided once, and a way to send that news again."""
    role, _ = world.role_in_use()
    detach = held_back(lambda: iam.detach(world.account, role))
    world.wait(2 * MINUTE)

    def news():
        return ingest(world.engine, detach)

    news()
    assert not interrupted(world, role, news).revisions
    return role, news


def test_a_judgement_that_stalled_is_not_committed_despite_news(world, overtaken):
    role, news = overtaken

    def stall():
        world.now += 2 * MINUTE
        return news()

    assert not interrupted(world, role, stall).revisions
    assert world.findings == []


def test_of_two_workers_that_judge_despite_news_one_alerts(world, overtaken):
    role, news = overtaken
    rivals = []

    def rival():
        news()
        rivals.append(interrupted(world, role, news))
        return True

    ours = interrupted(world, role, rival)
    assert (len(ours.revisions), len(rivals[0].revisions)) == (0, 1)
    assert len(list(outbox.waiting(world.store, "sns"))) == 1


def test_a_judgement_does_not_undo_a_resolve_by_hand(world, held_back):
    role, _ = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    (finding,) = world.findings
    created = held_back(lambda: Function(world.account, "another", role))
    (key,) = ingest(world.engine, created)
    judge(world.engine, key)
    interrupted(world, role, lambda: world.store.write([timers.row(role, world.now)]) or True)

    interrupted(world, role, lambda: resolve(world.engine, finding.id, who="alice", reason="Known"))
    world.arrive([])

    assert [each.resolution for each in world.findings] == ["Resolved by alice: Known"]


@pytest.mark.parametrize("news_after", [None, 0, 1, 2])
def test_more_findings_than_one_commit_holds_are_each_alerted_once(world, monkeypatch, news_after):
    _, function = world.role_in_use()
    for _ in range(2):
        function.publish()
        for number in range(ALIASES):
            function.point(f"tenant-{number}")
        world.wait(HOUR)
    commit, of_findings = world.store.commit, []

    def commit_after_news(puts=(), deletes=(), *, expect):
        if any(row.key.sort == "finding" for row in puts):
            if len(of_findings) == news_after:
                world.store.write([timers.row(function.arn, world.now)])
            of_findings.append(len(puts))
        return commit(puts, deletes, expect=expect)

    monkeypatch.setattr(world.store, "commit", commit_after_news)
    function.publish()
    world.wait(20 * MINUTE)
    assert len(of_findings) >= 3
    assert len({alert.resource for alert in world.alerts}) == len(world.alerts) == ALIASES

    function.delete()
    world.wait(5 * MINUTE)
    assert [finding.status for finding in world.findings] == ["resolved"] * ALIASES


def test_a_near_miss_that_a_late_event_refutes_leaves_no_record(world, held_back):
    role, _ = world.role_in_use()
    late = held_back(lambda: iam.attach(world.account, role, iam.OTHER_POLICY))
    world.engine = replace(world.engine, aws=None)
    world.wait(5)
    iam.detach(world.account, role)
    world.wait(10)
    iam.attach(world.account, role)
    world.wait(5 * MINUTE)
    assert [finding.severity for finding in world.findings] == ["info"]

    world.arrive(late)
    assert world.findings == []


@pytest.mark.parametrize("users", [1, 8])
def test_an_audit_can_find_the_finding_from_each_of_its_users(world, users):
    role, *functions = world.role_in_use(users=users)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    assert [backlinks.concerns(world.store, each.arn) for each in functions] == [{role}] * users


def test_news_of_a_user_is_spent_by_the_judgement_that_counts_it(world):
    role, _ = world.role_in_use()
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    Function(world.account, "another", role)
    world.wait(5 * MINUTE)
    assert world.findings[0].affected_total == 2
    assert world.store.get(resources.news_key(role)) is None

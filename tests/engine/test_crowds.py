"""One busy resource delays neither its own alert nor another's."""

from dataclasses import replace

import pytest

from guardian.audit.closing import resolve
from guardian.engine import users
from guardian.engine.ingest import ingest
from guardian.engine.judge import judge
from guardian.engine.schedule import judge_due
from guardian.model.findings import LIST_CAP
from guardian.model.times import HOUR, MINUTE
from guardian.store import timers
from testkit.stores import CountingStore
from tests.simulation.services import autoscaling, ec2, ecr, iam
from tests.simulation.services.lambda_ import Function


@pytest.fixture
def pages_of_three(monkeypatch):
    """Each judgement gets through one page of a pass."""
    monkeypatch.setattr(users, "PAGE", 3)
    monkeypatch.setattr(users, "_PASS_SECONDS", 0.001)


def shared_role(world, size):
    role = iam.create_role(world.account, "shared")
    functions = [Function(world.account, f"user-{number:03}", role) for number in range(size)]
    world.wait(HOUR)
    return role, functions


def told(world):
    return [(alert.rule, alert.status) for alert in world.alerts]


def test_a_crowd_that_was_resolved_by_hand_and_shrank_is_a_new_finding_when_one_joins(world):
    role, functions = shared_role(world, LIST_CAP + 5)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    (closed,) = (each for each in world.findings if each.status == "open")
    resolve(world.engine, closed.id, who="alice", reason="Known")
    for function in functions[:3]:
        function.delete()
    functions[-1].update(role)
    world.wait(5 * HOUR)
    functions[3].delete()
    world.wait(5 * MINUTE)
    assert [each for each in world.findings if each.status == "open"] == []
    Function(world.account, "zealot", role)
    world.wait(5 * MINUTE)
    (new,) = (each for each in world.findings if each.status == "open")
    assert new.id != closed.id


def test_a_finding_on_a_crowd_counts_every_user_and_a_harmless_change_reads_none(world):
    role, _ = shared_role(world, LIST_CAP + 20)
    counted = CountingStore(world.engine.store)
    world.engine = replace(world.engine, store=counted)
    iam.attach(world.account, role, iam.OTHER_POLICY)
    world.wait(MINUTE)
    assert counted.read < LIST_CAP

    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    (finding,) = (each for each in world.findings if each.status == "open")
    assert (len(finding.affected), finding.affected_total) == (LIST_CAP, LIST_CAP + 20)
    assert finding.title.endswith(f"and {LIST_CAP + 19} other workloads still use it")


def test_a_finding_stays_open_until_the_last_user_has_left_named_or_not(world, pages_of_three):
    role, functions = shared_role(world, 10)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    for function in functions[:-1]:
        function.delete()
    world.wait(10 * MINUTE)
    assert told(world) == [("stripped-in-use", "open")]
    assert functions[-1].arn in world.findings[0].affected

    functions[-1].delete()
    world.wait(10 * MINUTE)
    assert told(world) == [("stripped-in-use", "open"), ("stripped-in-use", "resolved")]


def test_the_only_user_that_suffers_is_found_on_the_last_page(world, pages_of_three):
    role, functions = shared_role(world, 10)
    for function in functions[:-1]:
        function.delete()
    world.wait(10)
    iam.detach(world.account, role)
    world.wait(2 * MINUTE)
    assert [alert.affected for alert in world.alerts] == [(functions[-1].arn,)]


def test_a_user_that_joins_a_crowd_after_the_loss_is_found(world, pages_of_three):
    role, functions = shared_role(world, 10)
    for function in functions:
        function.delete()
    world.wait(10)
    iam.detach(world.account, role)
    world.wait(10 * MINUTE)
    late = Function(world.account, "zz-late", role)
    world.wait(3 * MINUTE)
    assert [alert.affected for alert in world.alerts] == [(late.arn,)]


def test_news_in_every_judgement_voids_a_verdict_only_once(world, held_back):
    role, _ = shared_role(world, 1)
    (detach,) = held_back(lambda: iam.detach(world.account, role))
    world.wait(2 * MINUTE)
    ingest(world.engine, [detach])
    restless = replace(world.engine, followups=lambda _context: ingest(world.engine, [detach]) and ())

    first, second = judge(restless, role), judge(restless, role)

    assert (len(first.revisions), len(second.revisions)) == (0, 1)
    assert [finding.confirmed for finding in world.findings] == [True]
    assert timers.get(world.store, role).due <= world.now


def test_a_judgement_that_is_killed_has_put_its_timer_off(world, held_back):
    class Killed(BaseException):
        pass

    def die(_context):
        raise Killed

    role, _ = shared_role(world, 1)
    (detach,) = held_back(lambda: iam.detach(world.account, role))
    world.wait(2 * MINUTE)
    ingest(world.engine, [detach])
    with pytest.raises(Killed):
        judge_due(replace(world.engine, followups=die))
    assert timers.get(world.store, role).due > world.now + 3 * MINUTE

    world.workers.work()
    world.wait(6 * MINUTE)
    assert told(world) == [("stripped-in-use", "open")]


def test_of_many_images_that_expire_the_one_in_use_is_judged_first_and_the_rest_cheaply(world, held_back):
    account = world.account
    images = [ecr.push(account, "app", f"v{number}") for number in range(60)]
    Function(account, "app", iam.create_role(account, "app"), image_uri=ecr.uri("app", "v30"))
    world.wait(HOUR)
    calls = held_back(lambda: [ecr.expire(account, image) for image in images])
    world.wait(2 * MINUTE)
    for call in calls:
        ingest(world.engine, [call])
    counted, judged = CountingStore(world.engine.store), []

    judge_due(
        replace(world.engine, store=counted, followups=lambda context: judged.append(context.key) or ())
    )

    used = world.engine.catalog.key(images[30])
    assert used in judged[:3]
    assert [finding.resource for finding in world.findings] == [used]
    assert counted.requests < 4 * len(images)


def test_a_finding_stays_open_if_every_named_user_leaves_and_the_role_is_judged_first(
    world, pages_of_three, held_back
):
    role, functions = shared_role(world, 5)
    (detach,) = held_back(lambda: iam.detach(world.account, role))
    world.workers.ingest(detach)
    world.wait(5 * MINUTE)
    named = [each for each in functions if each.arn in world.findings[0].affected]
    assert len(named) == 3

    ingest(world.engine, [*held_back(lambda: [each.delete() for each in named]), detach])
    world.now += 1
    judge(world.engine, role)
    world.workers.work()
    world.wait(10 * MINUTE)

    assert told(world) == [("stripped-in-use", "open")]


def test_the_one_user_of_a_crowd_that_suffers_most_sets_the_severity(world, pages_of_three):
    account = world.account
    role, _ = shared_role(world, 5)
    iam.attach(account, role, iam.OTHER_POLICY)
    autoscaling.Group(
        account, "web", ec2.Template(account, "web", iam.create_profile(account, "web", role)), 1
    )
    world.quiet()
    iam.attach(account, role)
    world.wait(5)
    iam.detach(account, role)
    world.wait(5 * MINUTE)
    assert [finding.severity for finding in world.findings] == ["critical"]


def test_a_crowd_that_one_fault_did_not_harm_is_looked_at_again_for_the_next(world, pages_of_three):
    role = iam.create_role(world.account, "shared")
    for change in (iam.detach, iam.attach):
        world.wait(MINUTE)
        change(world.account, role)
    world.wait(MINUTE)
    for number in range(10):
        Function(world.account, f"user-{number}", role)
    world.wait(10 * MINUTE)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    assert told(world) == [("stripped-in-use", "open")]


def test_a_named_user_that_proves_never_to_have_suffered_gives_its_place_to_another(
    world, pages_of_three, held_back
):
    world.engine = replace(world.engine, aws=None)
    role, functions = shared_role(world, 6)
    late = held_back(functions[0].delete)
    world.wait(MINUTE)
    iam.detach(world.account, role)
    world.wait(5 * MINUTE)
    assert functions[0].arn in world.findings[0].affected

    world.arrive(late)
    assert world.findings[0].affected == tuple(each.arn for each in functions[1:4])

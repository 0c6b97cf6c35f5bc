"""CloudTrail hides an environment, and may hide an update's target. Only a read can say what is used."""

from itertools import permutations

import pytest

from guardian.model.facts import UpdateStarted
from guardian.model.times import DAY, HOUR, MINUTE
from guardian.services.lambda_.shapes import CONFIG
from tests.simulation.__main__ import story_of
from tests.simulation.account import arn
from tests.simulation.services import iam
from tests.simulation.services.environments import SPELLINGS, STORIES, Sender, create_queue
from tests.simulation.services.mappings import delete_queue

ARRIVALS = [order for count in (1, 2) for order in permutations(range(2), count)]
"""Which of a deploy's two events arrive, and in what order."""


def sending(world, spelling="url"):
    old, new = (create_queue(world.account, name) for name in ("jobs", "jobs-v2"))
    sender = Sender(world.account, "api", old, spelling)
    world.wait(10 * MINUTE)
    assert [use.workload for use in world.engine.graph().references_to(old)] == [sender.arn]
    return sender, old, new


def alerted(world):
    return [(alert.resource, alert.status, alert.affected) for alert in world.alerts]


@pytest.mark.parametrize("arrivals", ARRIVALS)
@pytest.mark.parametrize("gap", [0, 30])
@pytest.mark.parametrize("is_moved_first", [True, False])
def test_a_deploy_that_moves_the_variable_is_silent(world, held_back, is_moved_first, gap, arrivals):
    sender, old, new = sending(world)
    steps = [lambda: delete_queue(world.account, old), lambda: sender.send_to(new)]
    first, second = reversed(steps) if is_moved_first else steps
    calls = held_back(first)
    world.wait(gap)
    calls += held_back(second)
    for number in arrivals:
        world.arrive([calls[number]])
        world.wait(5 * MINUTE)
    world.wait(HOUR)
    assert alerted(world) == []


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_update_that_keeps_the_variable_hides_no_harm(world, spelling):
    sender, old, _ = sending(world, spelling)
    world.wait(3 * DAY)
    delete_queue(world.account, old)
    sender.send_to(old)
    world.wait(3 * MINUTE)
    assert alerted(world) == [(old, "open", (sender.arn,))]


@pytest.mark.parametrize("spelling", ["arn", "url"])
def test_a_queue_whose_creation_was_not_heard_of_is_looked_up(world, held_back, spelling):
    held_back(lambda: create_queue(world.account, "jobs"))
    queue = arn("sqs", "jobs")
    sender = Sender(world.account, "api", queue, spelling)
    world.wait(MINUTE)
    delete_queue(world.account, queue)
    world.wait(3 * MINUTE)
    assert alerted(world) == [(queue, "open", (sender.arn,))]


@pytest.mark.parametrize("does_alias_follow", [True, False])
def test_a_version_keeps_its_variables_while_an_alias_leads_to_it(world, does_alias_follow):
    sender, old, new = sending(world)
    sender.publish()
    sender.point()
    world.wait(HOUR)
    sender.send_to(new)
    if does_alias_follow:
        sender.publish()
        sender.point()
    delete_queue(world.account, old)
    world.wait(5 * MINUTE)
    found = [each for each in alerted(world) if each[0] == old]
    assert found == [(old, "open", (f"{sender.arn}:1",))] * (not does_alias_follow)


def test_a_version_that_is_published_after_the_delete_suffers_too(world):
    sender, old, new = sending(world)
    delete_queue(world.account, old)
    world.wait(5 * MINUTE)
    sender.publish()
    sender.point()
    world.wait(MINUTE)
    sender.send_to(new)
    world.wait(5 * MINUTE)
    assert [each.status for each in world.findings if each.resource == old] == ["open"]


@pytest.mark.parametrize("has_moved", [True, False])
def test_a_slow_update_whose_target_is_hidden_keeps_the_slot_until_a_read(world, held_back, has_moved):
    role, function = world.role_in_use()
    other = iam.create_role(world.account, "other")
    held_back(lambda: world.play(function.update(other if has_moved else role)))
    reads = world.reads()
    world.learn(function.arn, UpdateStarted(CONFIG))
    world.learn(function.arn, UpdateStarted(CONFIG, rebinds=False), ago=-1)
    assert world.engine.graph().timeline(function.arn).slots[CONFIG].current.targets == {role}
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    assert "GetFunction" in {each.operation for each in reads}
    assert alerted(world) == [(role, "open", (function.arn,))] * (not has_moved)


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_holds_when_events_are_lost_and_workers_crash(seed, monkeypatch):
    monkeypatch.setattr("tests.simulation.services.stories", lambda: STORIES)
    assert story_of(seed) == ""

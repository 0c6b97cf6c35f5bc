import json
import time

import pytest
from msgspec.structs import replace

from guardian.model.findings import Severity
from guardian.model.times import iso
from guardian.store import deliveries, silences
from testkit.slack import text_of
from testkit.stores import CountingStore
from tests.alerts.world import World, finding


def test_what_is_still_open_when_a_silence_ends_is_sent_as_it_then_stands(world, slack):
    world.silence(600, resource=("orders-*",))
    found = world.queue(finding())
    world.queue(finding("other"))
    world.wait(300)
    world.queue(replace(found, impact="Now two functions fail."), "updated")
    assert world.wait(299).overdue == 0
    assert world.topic.story == [("id-other", "open")]
    world.wait(90)
    assert world.topic.bodies[1]["impact"] == "Now two functions fail."
    assert "Critical: Role orders-v1" in text_of(slack.posts[1])
    assert world.log(found) == [("opened", "muted"), ("updated", "muted"), ("updated", "sent")]
    assert deliveries.deliveries(world.store, found.id)[0].detail == "silence s600 by ana: migration"
    assert max(outcome.overdue for outcome in world.outcomes) == 0


@pytest.mark.parametrize("seconds_open", [None, 100, 600])
def test_a_finding_that_nobody_heard_of_ends_unheard(seconds_open):
    world = World()
    world.silence(600, severity=(Severity.CRITICAL,))
    found = world.queue(finding())
    if seconds_open:
        world.run()
        world.now += seconds_open
    world.resolve(found, severity=Severity.INFO)
    world.wait(700)
    assert (world.topic.published, world.unsent) == ([], [])
    assert world.log(found)[-1] == ("resolved", "muted")
    assert list(deliveries.muted(world.store, "sns")) == []


def test_whoever_heard_the_opening_hears_the_end():
    world = World()
    found = world.queue(finding())
    world.run()
    world.silence(600)
    world.queue(found, "updated")
    world.wait(60)
    world.resolve(found)
    world.wait(700)
    assert world.topic.story == [(found.id, "open"), (found.id, "resolved")]


def test_a_finding_that_outgrows_its_silence_is_sent_once():
    world = World()
    world.silence(600, severity=(Severity.WARNING,))
    world.queue(finding(severity=Severity.WARNING))
    world.wait(60)
    world.queue(finding(), "updated")
    assert world.run().sent == 1
    world.wait(700)
    [request] = world.topic.published
    assert request["MessageAttributes"]["change"]["StringValue"] == "opened"


def test_a_second_silence_takes_over_from_the_first():
    world = World()
    world.silence(100)
    world.silence(500)
    world.queue(finding())
    world.wait(499)
    assert world.topic.published == []
    world.wait(1)
    assert len(world.topic.published) == 1


@pytest.mark.parametrize("ended", [0, 1])
def test_two_silences_mute_together_until_either_ends(ended):
    world, functions = World(), tuple(finding().affected[0] + each for each in "ab")
    made = [world.silence(500, resource=("ordersa",)), world.silence(900, resource=("ordersb",))]
    world.queue(finding(affected=functions, affected_total=2))
    world.wait(100)
    assert world.topic.published == []
    silences.end(world.store, made[ended], world.now, "ana")
    world.wait(60)
    assert len(world.topic.published) == 1


def test_what_is_muted_is_not_read_again_each_minute():
    world = World()
    world.silence(600)
    for number in range(200):
        world.queue(finding(f"r{number}"))
    world.run()
    store = CountingStore(world.store)
    world.run(store)
    assert (store.read, store.written) == (2, 0)
    world.wait(600)
    assert len(world.topic.published) == 200


def test_a_silence_is_made_listed_obeyed_and_ended(guardian, table):
    matchers = (
        "--rule deleted-in-use --severity critical --resource orders-* --actor deployer --tag team=pay*"
    )
    made = guardian("silence", *matchers.split(), "--for", "2h", "--reason", "migration", "--format", "json")
    silence = json.loads(made.out)
    assert silence["created_by"].startswith("arn:aws:sts::111122223333:")
    assert "resource orders-*, actor deployer, tag team=pay*" in guardian("silence", "list").out

    world = World(store=table)
    world.now = time.time()
    world.queue(finding(), tags={"team": "payments"})
    world.queue(finding("orders-v2"), tags={"team": "search"})
    world.run()
    assert world.topic.story == [("id-orders-v2", "open")]

    assert "has ended" in guardian("silence", "end", silence["id"]).out
    world.now = time.time()
    assert world.run().sent == 1
    assert "already ended" in guardian("silence", "end", silence["id"]).out
    assert guardian("silence", "list").out == "No silence is in force.\n"
    [ended] = json.loads(guardian("silence", "list", "--all", "--format", "json").out)["silences"]
    assert (ended["ended_by"], ended["reason"]) == (silence["created_by"], "migration")
    assert guardian("silence", "end", "nope").status == 2

    until = iso(time.time() + 3600)
    assert f"every alert until {until}" in guardian("silence", "--all", "--until", until, "--reason", "x").out


def test_a_reason_in_another_encoding_or_with_colours_is_kept_as_plain_text(guardian, table):
    assert guardian("silence", "--all", "--for", "1h", "--reason", "caf\udce9 \x1b[31mmove").status == 0
    assert "  caf? \ufffd[31mmove\n" in guardian("silence", "list").out


def test_a_silence_on_an_account_mutes_only_its_findings(guardian, table):
    made = guardian("silence", "--account", "4444-5555-6666", "--for", "1h", "--reason", "migration")
    assert "mutes account 444455556666 until" in made.out
    assert "stored in account 111122223333" in made.err
    world = World(store=table)
    world.now = time.time()
    world.queue(finding("theirs", account="444455556666"))
    world.queue(finding("ours"))
    world.run()
    assert world.topic.story == [("id-ours", "open")]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--for 1h --reason x", "Say what to mute"),
        ("--all --rule blocked --for 1h --reason x", "Say what to mute"),
        ("--all --reason x", "must end"),
        ("--all --for 1h --until 2030-01-01 --reason x", "must end"),
        ("--all --for 1h", "needs a --reason"),
        ("--all --for soon --reason x", "not a duration"),
        ("--all --for 91d --reason x", "at most 90 days"),
        ("--all --until 2h --reason x", "not a time"),
        ("--all --until 2020-01-01 --reason x", "already be over"),
        ("--tag team --for 1h --reason x", "not KEY=VALUE"),
        ("--tag a=1 --tag a=2 --for 1h --reason x", "twice"),
        ("--resource= --for 1h --reason x", "is empty"),
        ("--account prod --for 1h --reason x", "12 digits"),
        ("--all list", "after it"),
    ],
)
def test_a_bad_silence_is_refused(guardian, moto, arguments, said):
    result = guardian("silence", *arguments.split())
    assert result.status == 2
    assert said in result.err

import logging
import threading
from itertools import count

import pytest
from msgspec.structs import replace

from guardian.alerts.slack import SlackDestination
from guardian.model.errors import AwsError
from guardian.model.times import DAY, HOUR
from guardian.store import deliveries
from guardian.store.findings import partition
from testkit.slack import HANG_UP, MARKER, SILENCE, text_of
from testkit.stores import MOMENTS, CountingStore, Crash, CrashingStore
from tests.alerts.world import World, finding


def test_through_429_500_and_silence_every_alert_arrives(world, slack):
    world.destinations["ops"] = SlackDestination(world.settings.slack["ops"], world.read_secret, timeout=0.2)
    slack.script((429, 7), 500, SILENCE, None, HANG_UP, 503, (429, "soon"))
    for name in "abc":
        world.queue(finding(name), group=name)
    assert world.wait(600).overdue == 0
    assert all(any(f"Role {name} " in text_of(post) for post in slack.posts) for name in "abc")
    assert sum(outcome.failed for outcome in world.outcomes) >= 6
    assert (len(world.topic.published), world.unsent) == (3, [])


def test_retry_after_is_kept_across_runs(world, slack):
    slack.script((429, 120))
    world.queue(finding(), group=None)
    assert world.run().wake_at == world.now + 120
    assert world.wait(119).overdue == 119
    assert len(slack.requests) == 1
    world.wait(1)
    assert len(slack.posts) == 1


def test_backoff_doubles_up_to_five_minutes_and_is_forgotten_on_success(webhook, slack):
    slack.script(*[500] * 8, None, 500)
    webhook.queue(finding("a"), group=None)
    webhook.queue(finding("b"), group=None)
    waits = []
    while wake := webhook.run().wake_at:
        waits.append(wake - webhook.now)
        webhook.now = wake
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300, 5]


def test_a_web_page_is_not_a_delivery(webhook, slack):
    slack.script((200, "<!DOCTYPE html>"))
    webhook.queue(finding(), group=None, to=["ops"])
    assert "not to a webhook" in webhook.run().errors[0]
    assert len(webhook.unsent) == 1


def test_a_topic_that_hangs_does_not_hold_up_slack(webhook, slack):
    released = threading.Event()
    webhook.topic.before_publish = lambda request: released.wait(30)
    found = webhook.queue(finding(), group=None)
    outcome = webhook.run(patience=0.5)
    released.set()
    assert outcome.errors == ("sns: it did not answer",)
    assert webhook.log(found, "ops") == [("opened", "sent")]
    assert [alert.destination for alert in webhook.unsent] == ["sns"]


def test_a_rejected_alert_is_kept_and_overdue_and_blocks_no_other(world, slack):
    slack.refused_text = "Role b "
    _, bad, _ = (world.queue(finding(name)) for name in "abc")
    assert world.wait(600).overdue == 600
    assert [world.log(finding(name), "ops")[0][1] for name in "abc"] == ["sent", "rejected", "sent"]
    assert [alert.finding for alert in world.unsent] == [bad]
    assert len(slack.requests) <= 6
    slack.refused_text = None
    assert world.wait(HOUR).overdue == 0
    assert world.log(bad, "ops") == [("opened", "rejected"), ("opened", "sent")]


@pytest.mark.parametrize("together", [True, False])
def test_a_rejected_opening_is_never_sent_after_its_resolution(together):
    def refuse_open(request):
        if request["MessageAttributes"]["status"]["StringValue"] == "open":
            raise AwsError("sns:Publish", "InvalidParameter", "no")

    world = World()
    world.topic.before_publish = refuse_open
    found = world.queue(finding())
    if not together:
        world.run()
    world.resolve(found)
    assert world.wait(60).overdue == 0
    assert (world.topic.story, world.unsent) == ([(found.id, "resolved")], [])


def test_a_backlog_reaches_sns_change_by_change_in_order():
    world = World()
    found = world.queue(finding())
    world.queue(replace(found, affected_total=2), "updated")
    world.resolve(found)
    world.run()
    changes = [request["MessageAttributes"]["change"]["StringValue"] for request in world.topic.published]
    assert changes == ["opened", "updated", "resolved"]


def test_only_one_sender_has_a_destination():
    world, rivals = World(), []
    world.topic.before_publish = lambda request: rivals.append(world.run())
    world.queue(finding())
    world.run()
    assert len(world.topic.published) == 1
    assert (rivals[0].sent, rivals[0].wake_at) == (0, world.now + 10)


def test_a_sender_that_outlasts_its_lease_writes_nothing():
    def stall(request):
        world.topic.before_publish = lambda request: None
        world.now += 61
        world.run()

    world = World()
    world.topic.before_publish = stall
    found = world.queue(finding())
    world.run()
    assert world.log(found) == [("opened", "sent")]


def test_nothing_starts_after_the_deadline():
    world = World()
    world.topic.before_publish = lambda request: setattr(world, "now", world.now + 20)
    for name in "abc":
        world.queue(finding(name))
    outcome = world.run()
    assert (outcome.sent, outcome.wake_at, outcome.overdue) == (2, world.now, 40)


def test_a_backlog_that_is_slow_to_read_still_shrinks():
    class Slow(CountingStore):
        def get(self, key):
            world.now += 20
            return super().get(key)

    world = World()
    for name in "abc":
        world.queue(finding(name))
    assert world.run(Slow(world.store)).sent == 1


def test_an_idle_run_makes_four_reads_and_no_write_even_with_a_history(world):
    for number in range(3):
        world.queue(finding(f"r{number}"))
    world.wait(60)
    store = CountingStore(world.store)
    assert world.run(store).wake_at is None
    assert (store.requests, store.read, store.written) == (4, 2, 0)


@pytest.mark.parametrize("when", MOMENTS)
def test_a_crash_at_each_write_in_turn_loses_nothing(slack, when):
    def run_for(seconds):
        for _ in range(seconds // 30):
            try:
                world.run(store, patience=None)
            except Crash:
                world.now += 60
            world.now += 30

    for at in count(1):
        slack.messages.clear()
        world = World(slack, "bot")
        store = CrashingStore(world.store, at, when)
        world.silence(100, resource=("muted",))
        world.finish_first_sweep()
        loud, muted = world.queue(finding("loud")), world.queue(finding("muted"), group="other")
        world.queue(finding("old", preexisting=True))
        run_for(180)
        world.resolve(loud)
        run_for(120)
        in_slack = "\n".join(map(text_of, slack.messages))
        assert all(words in in_slack for words in ("Resolved: Role loud", "Critical: Role muted", "Role old"))
        in_sns = {(f["id"], f["status"]) for body in world.topic.bodies for f in body.get("findings", [body])}
        assert in_sns == {(loud.id, "open"), (loud.id, "resolved"), (muted.id, "open"), ("id-old", "open")}
        assert world.unsent == []
        if not store.crashed:
            break
    assert at > 15


def test_the_log_lasts_as_long_as_the_finding():
    world = World()
    found = world.queue(finding())
    world.run()
    assert [row.expires for row in world.store.query(partition(found.id))] == [None]
    world.resolve(found)
    world.run()
    assert [row.expires for row in world.store.query(partition(found.id))] == [world.now + 400 * DAY]


def test_a_long_log_keeps_its_first_entry_and_its_latest():
    world = World()
    found = world.queue(finding())
    for _ in range(130):
        world.queue(found, "updated")
    world.run()
    assert [entry.revision for entry in deliveries.deliveries(world.store, found.id)] == [1, *range(33, 132)]


def test_alerts_for_a_removed_destination_ring_the_alarm_for_a_day():
    world = World()
    unsent = world.queue(finding("a"), to=["gone"])
    told = world.resolve(finding("b"), to=["gone"])
    assert world.wait(600).overdue == 600
    assert world.log(told, "gone") == [("resolved", "dropped")]
    world.now += DAY
    assert world.run().overdue == 0
    assert world.log(unsent, "gone") == [("opened", "dropped")]


def test_credentials_reach_no_row_log_or_error(world, slack, caplog):
    caplog.set_level(logging.DEBUG)
    good = world.secret
    slack.script(500, (403, f"bad {good}"), (200 if "xoxb" in good else 400, f"not json {good}"), HANG_UP)
    world.queue(finding(), group=None)
    rows = []
    bad = [
        RuntimeError(good),
        f"{good} \n x",
        f"ftp://{MARKER}",
        f"http://127.0.0.1:{MARKER}/",
        "xoxb-" + MARKER,
    ]
    for secret in [good] * 4 + bad + [f'{{"slack": "{good}"}}\n']:
        world.secret = secret
        world.run()
        rows += world.store._db.iterdump()
        world.now += 300
    assert [outcome.failed for outcome in world.outcomes] == [1] * 9 + [0]
    assert len(slack.posts) == 1
    assert MARKER not in repr((rows, world.outcomes)) + caplog.text

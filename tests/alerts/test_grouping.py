import json

import pytest
from msgspec.structs import replace

from guardian.model.errors import AwsError
from guardian.model.findings import Severity
from testkit.slack import text_of
from testkit.stores import CountingStore
from tests.alerts.world import World, finding


def test_one_deploy_is_one_slack_message_and_an_sns_message_for_each_finding(world, slack):
    for name in "abc":
        world.queue(finding(name))
        assert world.wait(2).overdue == 0
    assert (len(world.topic.published), len(slack.posts)) == (3, 0)
    world.wait(20)
    [post] = slack.posts
    assert all(f"Role {name} was deleted" in text_of(post) for name in "abc")
    assert world.unsent == []


def test_two_deploys_are_two_messages(world, slack):
    world.queue(finding("a"), group="one")
    world.queue(finding("b"), group="two")
    world.wait(20)
    assert len(slack.posts) == 2


def test_a_finding_with_no_group_does_not_wait(world, slack):
    world.queue(finding(), group=None)
    assert world.run().sent == 2


def test_a_stream_of_findings_does_not_hold_back_the_first(webhook, slack):
    for number in range(9):
        webhook.queue(finding(f"r{number}"))
        webhook.wait(5)
    assert "9 findings: 9 critical" in text_of(slack.posts[0])


def test_with_a_bot_later_findings_join_the_message_for_five_minutes(bot, slack):
    bot.queue(finding("a"))
    bot.wait(200)
    bot.queue(finding("b", severity=Severity.WARNING))
    bot.wait(400)
    [post] = slack.messages
    assert post["edited"] and "2 findings" in text_of(post)
    bot.queue(finding("c"))
    bot.wait(10)
    assert len(slack.posts) == 2


def test_further_criticals_of_a_deploy_notify_together_once_a_minute(world, slack):
    def notices():
        return [each for each in slack.messages if each.get("reply_broadcast") or not each.get("thread_ts")]

    world.queue(finding("a"))
    while not notices():
        world.wait(1)
    for name in "bc":
        world.queue(finding(name))
        assert world.wait(29).overdue == 0
    assert len(notices()) == 1
    world.wait(3)
    _, further = notices()
    assert [f"Role {name} was" in text_of(further) for name in "abc"] == [False, True, True]


def test_a_rise_to_critical_notifies_beside_another_critical(bot, slack):
    bot.queue(finding("a"))
    found = bot.queue(finding("b", severity=Severity.WARNING))
    bot.wait(90)
    bot.queue(replace(found, severity=Severity.CRITICAL), "updated")
    bot.run()
    assert [reply["reply_broadcast"] for reply in slack.replies(slack.posts[0])] == [True]


def test_with_a_bot_changes_edit_the_message_and_go_into_its_thread(bot, slack):
    found = bot.queue(finding(severity=Severity.WARNING))
    bot.wait(60)
    bot.queue(replace(found, severity=Severity.CRITICAL), "updated")
    bot.wait(60)
    bot.resolve(found)
    bot.run()
    [post] = slack.posts
    worse, resolved = slack.replies(post)
    assert "Now critical" in text_of(worse) and worse["reply_broadcast"]
    assert "Function orders has moved." in text_of(resolved) and not resolved["reply_broadcast"]
    assert text_of(post).startswith("✅ Resolved") and "Fix:" not in text_of(post)
    assert bot.log(found, "ops") == [("opened", "sent"), ("updated", "sent"), ("resolved", "sent")]


def test_a_thread_is_found_again_in_dynamodb(table, slack):
    bot = World(slack, "bot", table)
    first = bot.queue(finding("a"), to=["ops"])
    bot.wait(5)
    bot.queue(finding("b", severity=Severity.WARNING), to=["ops"])
    bot.wait(5)
    bot.resolve(first, to=["ops"])
    bot.run()
    [post] = slack.posts
    assert "2 findings: 1 warning, 1 resolved" in text_of(post)
    assert len(slack.replies(post)) == 1


def test_a_new_finding_is_not_hidden_in_a_resolved_message(bot, slack):
    found = bot.queue(finding("a"))
    bot.wait(10)
    bot.resolve(found)
    bot.wait(10)
    bot.queue(finding("b"))
    bot.wait(60)
    assert len(slack.posts) == 2


def test_if_someone_deleted_the_message_the_resolution_is_a_new_one(bot, slack):
    found = bot.queue(finding())
    bot.wait(10)
    slack.messages.clear()
    bot.resolve(found)
    bot.run()
    assert [text_of(post)[:10] for post in slack.posts] == ["✅ Resolved"]


def test_with_a_webhook_resolutions_are_one_short_follow_up(webhook, slack):
    mended, wrong = webhook.queue(finding("a")), webhook.queue(finding("b"))
    webhook.wait(60)
    webhook.resolve(mended)
    webhook.resolve(wrong, "A late event shows that orders had moved.", severity=Severity.INFO)
    webhook.run()
    _, follow_up = slack.posts
    assert "Resolved: Role a" in text_of(follow_up) and "Withdrawn: Role b" in text_of(follow_up)
    assert "A late event" in text_of(follow_up) and len(follow_up["blocks"]) == 1


def test_slack_gets_a_message_a_second_on_average(webhook, slack):
    for number in range(12):
        webhook.queue(finding(f"r{number}"), group=None)
    webhook.wait(4)
    assert len(slack.posts) == 5
    webhook.wait(6)
    assert len(slack.posts) == 12


def test_what_the_first_sweep_found_waits_for_its_end_and_is_one_digest(world, slack):
    old = [world.queue(finding(f"r{n}", preexisting=True), group=f"page{n // 50}") for n in range(120)]
    assert world.wait(120).overdue == 0
    assert (world.topic.published, slack.posts) == ([], [])
    world.queue(finding("fresh"), group=None)
    assert world.run().sent == 2

    world.finish_first_sweep()
    outcome = world.run()
    assert (outcome.sent, outcome.overdue, world.unsent) == (2, 0, [])
    assert "first sweep: 120 findings" in text_of(slack.posts[1])
    digest = world.topic.bodies[1]
    assert len(digest["findings"]) == digest["summary"]["findings"] == 120

    world.resolve(old[99])
    world.run()
    assert world.topic.bodies[2]["status"] == "resolved"
    assert "Resolved: Role r99" in text_of(slack.messages[-1])


@pytest.mark.parametrize(
    "nobody", [[], ["PendingConfirmation"], AwsError("sns:ListSubscriptionsByTopic", "Throttling", "Slow.")]
)
def test_the_digest_is_kept_until_the_topic_has_a_confirmed_subscriber(webhook, slack, nobody):
    confirmed, webhook.topic.subscriptions = webhook.topic.subscriptions, nobody
    mended, worse, _ = (webhook.queue(finding(name, preexisting=True)) for name in "abc")
    webhook.finish_first_sweep()
    assert webhook.wait(3600).overdue == 0
    assert (len(slack.posts), webhook.topic.published) == (1, [])
    webhook.resolve(mended)
    webhook.queue(replace(worse, affected_total=2), "updated")
    webhook.wait(60)
    assert webhook.topic.published == []

    webhook.topic.subscriptions = confirmed
    webhook.wait(600)
    (digest,) = webhook.topic.bodies
    assert [(each["id"], each["affected_total"]) for each in digest["findings"]] == [("id-b", 2), ("id-c", 1)]


def test_a_kept_digest_holds_up_no_other_alert_and_is_not_read_again(webhook):
    webhook.topic.subscriptions = []
    for number in range(20):
        webhook.queue(finding(f"r{number}", preexisting=True))
    webhook.finish_first_sweep()
    webhook.queue(finding("fresh"))
    webhook.wait(120)
    assert webhook.topic.story == [("id-fresh", "open")]
    store = CountingStore(webhook.store)
    webhook.run(store)
    assert (store.read, store.written) == (2, 0)


def test_a_topic_that_does_not_show_its_subscribers_gets_the_digest(webhook):
    webhook.topic.subscriptions = AwsError("sns:ListSubscriptionsByTopic", "AuthorizationError", "No.")
    webhook.queue(finding(preexisting=True))
    webhook.finish_first_sweep()
    webhook.run()
    assert len(webhook.topic.bodies[0]["findings"]) == 1


@pytest.mark.parametrize(
    "code", ["restricted_action_non_threadable_channel", "restricted_action_thread_locked", "a_new_reason"]
)
def test_where_slack_refuses_replies_a_follow_up_is_a_new_message(bot, slack, code):
    found = bot.queue(finding())
    bot.wait(10)
    slack.script(None, (200, json.dumps({"ok": False, "error": code})))
    bot.resolve(found)
    assert (bot.run().errors, bot.unsent) == ((), [])
    assert [text_of(post)[:10] for post in slack.posts] == ["✅ Resolved"] * 2


def test_a_reply_that_fails_for_a_moment_still_goes_into_the_thread(bot, slack):
    found = bot.queue(finding())
    bot.wait(10)
    slack.script(None, (200, json.dumps({"ok": False, "error": "internal_error"})))
    bot.resolve(found)
    bot.wait(60)
    (post,) = slack.posts
    assert len(slack.replies(post)) == 1


def test_one_principal_s_many_sessions_are_summed_up_apart_from_another_s_finding(world, slack):
    for number in range(40):
        world.queue(finding(f"r{number}"), group=f"job-{number}")
    world.queue(finding("other", actor=replace(finding().actor, principal="alice")), group="alone")
    world.wait(20)
    titles = [text_of(post).partition("\n")[0] for post in slack.posts]
    assert len(titles) == 2 and "40 findings" in "".join(titles) and "Role other" in "".join(titles)

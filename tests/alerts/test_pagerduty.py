"""A cause is one PagerDuty alert, from its first finding's opening to its last one's resolution."""

import json

import pytest
from msgspec.structs import replace

from guardian import settings
from guardian.alerts import routing, sample
from guardian.alerts.destinations import build
from guardian.model.errors import GuardianError
from guardian.model.findings import Rule, Severity, Status
from guardian.store import deliveries
from testkit.pagerduty import KEY, PagerDuty
from testkit.stores import Crash
from tests.alerts.world import TOPIC, World, finding, record_of

TABLE = '[alerts.pagerduty.oncall]\nsecret = "guardian/pagerduty"\n'


@pytest.fixture
def world():
    world = World()
    world.pager, world.secret = PagerDuty(lambda: world.now), KEY
    world.settings = settings.parse(f'{TABLE}api_url = "{world.pager.api_url}"').alerts
    world.destinations = build(world.settings, TOPIC, lambda region: world.topic, world.read_secret)
    yield world
    world.pager.stop()


def story(world):
    return [(alert["dedup_key"], alert["status"]) for alert in world.pager.alerts]


def test_a_finding_triggers_one_alert_and_its_resolution_resolves_it(world):
    found = world.queue(finding())
    world.queue(replace(found, affected_total=2), "updated")
    world.run()
    (alert,) = world.pager.alerts
    payload = alert["payload"]
    assert (alert["dedup_key"], payload["severity"], payload["source"]) == (
        found.id,
        "critical",
        found.resource,
    )
    assert payload["summary"] == f"Critical: {found.title} in account 111122223333"
    assert payload["custom_details"]["fix"] == found.fix
    assert "CloudTrail" in [link["text"] for link in alert["links"]]
    world.resolve(found, severity=Severity.INFO)
    world.run()
    assert (story(world), world.unsent) == ([(found.id, "resolved")], [])


def test_a_finding_that_is_over_when_it_opens_leaves_a_resolved_alert(world):
    found = world.queue(finding(rule=Rule.BLOCKED, status=Status.RESOLVED))
    world.run()
    assert story(world) == [(found.id, "resolved")]


def test_the_first_sweep_is_one_page_once_it_has_ended(world):
    old = [world.queue(finding(f"r{n}", preexisting=True), to=["oncall"]) for n in range(30)]
    world.wait(60)
    assert story(world) == []
    world.finish_first_sweep()
    world.run()
    assert story(world) == [(old[0].id, "triggered")]
    assert world.pager.alerts[0]["payload"]["summary"].endswith("(and 29 more) in account 111122223333")


def test_a_deploy_is_one_page_until_its_last_finding_is_resolved(world):
    found = []
    for name in "abc":
        found.append(world.queue(finding(name)))
        world.wait(600)
    assert (len(world.pager.statuses), len(world.topic.published)) == (1, 3)
    for each in found:
        assert story(world) == [(found[0].id, "triggered")]
        world.resolve(each)
        world.wait(60)
    assert (story(world), world.unsent) == ([(found[0].id, "resolved")], [])


@pytest.mark.parametrize(
    ("first", "wait", "group"),
    [(Severity.WARNING, 10, "deploy"), (Severity.CRITICAL, 901, "deploy"), (Severity.CRITICAL, 10, "other")],
    ids=["it is worse", "the session was quiet", "another session"],
)
def test_a_critical_pages_again_if(world, first, wait, group):
    world.queue(finding("a", severity=first))
    world.wait(wait)
    world.queue(finding("b"), group=group)
    world.run()
    assert story(world) == [("id-a", "triggered"), ("id-b", "triggered")]


def test_a_finding_that_opens_again_does_not_resolve_the_page_that_it_began(world):
    first, _ = world.queue(finding("a")), world.queue(finding("b"))
    for change in (world.resolve, world.queue, world.resolve):
        world.wait(1000)
        change(first)
    world.run()
    assert [status for _, status in story(world)] == ["triggered", "resolved"]


def test_a_page_of_an_earlier_release_is_resolved_by_its_finding_s_id(world):
    found = [world.queue(finding(name), group=name) for name in "ab"]
    world.run()
    told = deliveries.Log(believed_open=True)
    world.store.write(deliveries.log_row("oncall", each.id, told, is_over=False) for each in found)
    for each in found:
        world.resolve(each)
    world.run()
    assert story(world) == [("id-a", "resolved"), ("id-b", "resolved")]


def test_a_new_critical_cuts_the_backoff_short_and_goes_ahead_of_the_summed_backlog(world):
    world.secret = OSError()
    for number in range(30):
        world.queue(finding(f"r{number}"), group=f"run-{number}")
    world.wait(700)
    world.secret = KEY
    world.queue(finding("new"), group="person")
    world.wait(15)
    assert story(world) == [("id-new", "triggered"), ("id-r0", "triggered")]


def test_a_backlog_s_page_resolves_though_its_recording_was_cut_short(world, monkeypatch):
    world.secret = OSError()
    found = [world.queue(finding(f"r{n}"), group=f"run-{n}", to=["oncall"]) for n in range(60)]
    world.wait(100)
    world.secret, commit, crashes = KEY, world.store.commit, [Crash()]

    def commit_only_the_first(puts=(), deletes=(), *, expect):
        if crashes and any(row.key.partition == f"finding#{found[-1].id}" for row in puts):
            raise crashes.pop()
        return commit(puts, deletes, expect=expect)

    monkeypatch.setattr(world.store, "commit", commit_only_the_first)
    with pytest.raises(Crash):
        world.wait(300)
    world.wait(300)
    assert [status for _, status in story(world)] == ["triggered", "triggered"]
    for each in found:
        world.resolve(each)
    world.wait(60)
    assert [status for _, status in story(world)] == ["resolved", "resolved"]


def test_the_largest_finding_fits(world):
    long = "é😀" * 200_000
    world.queue(finding(title=long, impact=long, fix=long, affected=("x" * 2048,) * 100), to=["oncall"])
    assert (world.run().errors, len(story(world))) == ((), 1)


@pytest.mark.parametrize(
    ("answer", "wait"),
    [((429, ""), 30), ((429, "", ("Retry-After", "90")), 90), ((500, KEY), 5), ((200, "<html>"), 5)],
)
def test_what_may_pass_is_tried_again(world, answer, wait):
    world.pager.script.append(answer)
    world.queue(finding())
    assert world.run().wake_at == world.now + wait
    world.wait(wait)
    assert (len(story(world)), world.unsent) == (1, [])
    assert KEY not in repr((world.outcomes, list(world.store._db.iterdump())))


def test_an_invalid_event_is_kept_and_blocks_no_other(world):
    world.pager.script.append((400, json.dumps({"status": "invalid event", "errors": ["'summary' is bad"]})))
    bad, good = world.queue(finding("a")), world.queue(finding("b"), group="other")
    world.run()
    assert story(world) == [(good.id, "triggered")]
    assert world.log(bad, "oncall") == [("opened", "rejected")]


@pytest.mark.parametrize(
    ("secret", "complaint"),
    [
        ("x" * 32, "does not know the key"),
        ("a-rest-api-token", "32 characters"),
        (OSError(KEY), "not be read"),
    ],
)
def test_a_wrong_key_is_named_and_loses_nothing(world, secret, complaint):
    world.secret = secret
    world.queue(finding())
    assert complaint in world.run().errors[0]
    world.secret = json.dumps({"key": KEY})
    world.wait(5)
    assert len(story(world)) == 1


def test_one_that_cannot_be_reached_keeps_its_alerts(world):
    world.pager.stop()
    world.queue(finding())
    assert "PagerDuty could not be reached" in world.run().errors[0]
    assert [alert.destination for alert in world.unsent] == ["oncall"]


def test_it_takes_silences_samples_and_routes(world):
    world.silence(600, resource=("orders-*",))
    world.queue(finding())
    made_up = sample.finding("111122223333", "eu-west-1", "ana", Severity.INFO, world.now)
    sample.queue(world.store, made_up, world.settings.destinations, world.now)
    world.run()
    assert story(world) == [(made_up.id, "triggered")]
    routed = settings.parse(f'{TABLE}[[alerts.routes]]\nto = ["oncall"]\nseverity = ["critical"]').alerts
    assert routing.destinations(routed, record_of(finding())) == ("sns", "oncall")
    assert routing.destinations(routed, record_of(finding(severity=Severity.WARNING))) == ("sns",)
    assert routed.secrets == ("guardian/pagerduty",)


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        (f'alerts.pagerduty.oncall.secret = "{KEY}"', "never in this file"),
        (f'{TABLE}api_url = "http://events.pagerduty.com/v2/enqueue"', "api_url` must be"),
        (f'{TABLE}[alerts.slack.oncall]\nsecret = "hook"', "Two destinations are named oncall"),
    ],
)
def test_wrong_settings_are_named_without_quoting_a_key(toml, complaint):
    with pytest.raises(GuardianError, match=complaint) as raised:
        settings.parse(toml)
    assert KEY not in str(raised.value)

"""A finding is one PagerDuty alert, from its opening to its resolution."""

import json

import pytest
from msgspec.structs import replace

from guardian import settings
from guardian.alerts import routing, sample
from guardian.alerts.destinations import build
from guardian.model.errors import GuardianError
from guardian.model.findings import Rule, Severity, Status
from testkit.pagerduty import KEY, PagerDuty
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
    assert payload["summary"] == f"Critical: {found.title}"
    assert payload["custom_details"]["fix"] == found.fix
    assert "CloudTrail" in [link["text"] for link in alert["links"]]
    world.resolve(found, severity=Severity.INFO)
    world.run()
    assert (story(world), world.unsent) == ([(found.id, "resolved")], [])


def test_a_finding_that_is_over_when_it_opens_leaves_a_resolved_alert(world):
    found = world.queue(finding(rule=Rule.BLOCKED, status=Status.RESOLVED))
    world.run()
    assert story(world) == [(found.id, "resolved")]


def test_the_first_sweep_s_findings_are_separate_alerts_within_the_rate_limit(world):
    old = [world.queue(finding(f"r{n}", preexisting=True), to=["oncall"]) for n in range(130)]
    world.wait(60)
    assert story(world) == []
    world.finish_first_sweep()
    world.wait(130)
    assert sorted(story(world)) == sorted((each.id, "triggered") for each in old)
    assert set(world.pager.statuses) == {202}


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
    bad, good = world.queue(finding("a")), world.queue(finding("b"))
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

import re

import pytest
from msgspec.structs import replace

from guardian.engine import observe, verdict, wording
from guardian.model.errors import AwsError
from guardian.model.findings import Severity
from testkit.stores import Crash
from tests.simulation.__main__ import main, story_of
from tests.simulation.account import arn
from tests.simulation.verdict import complaints
from tests.simulation.weather import Reader, Table
from tests.simulation.world import World

SEEDS = range(300)


@pytest.mark.parametrize(
    "first", [0, 30, *(pytest.param(it, marks=pytest.mark.slow) for it in SEEDS[60::30])]
)
def test_every_lasting_harm_is_alerted_and_no_healthy_deploy_is(first):
    for seed in range(first, first + 30):
        if story := story_of(seed):
            pytest.fail(story, pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [199, 399, 599])
def test_each_crowd_lets_a_bystander_s_alert_be_on_time(seed, monkeypatch):
    world = World(seed).run()
    assert (world.is_timed, list(complaints(world))) == (True, [])
    monkeypatch.setattr("tests.simulation.verdict.ON_TIME", -30)
    assert any("heard of the bystander only" in each for each in complaints(world))


def test_a_read_that_is_not_modelled_fails_the_run(monkeypatch):
    monkeypatch.delattr("testkit.recorded.triggers.CloudWatch.describe_alarms")
    assert "no service answers DescribeAlarms" in story_of(0)


def test_a_seed_repeats():
    assert World(7).run().log == World(7).run().log


def _take_a_failed_read_for_gone(monkeypatch):
    real = Reader.call

    def call(self, service, region, operation, /, **params):
        try:
            return real(self, service, region, operation, **params)
        except AwsError as error:
            raise AwsError(error.action, "NoSuchEntity" if service == "iam" else error.code, "") from None

    monkeypatch.setattr(Reader, "call", call)


def _alert_without_confirming(monkeypatch):
    monkeypatch.setattr("guardian.engine.judge._to_read", lambda *_: [])
    monkeypatch.setattr(
        verdict.confirmation, "proof", lambda context, *_: [observe.Observation(context.arn, context.now)]
    )


def _write_verdicts_and_alerts_apart(monkeypatch):
    whole = Table.commit

    def in_two(self, puts=(), deletes=(), *, expect):
        alerts = [row for row in puts if row.key.partition.startswith("outbox#")]
        committed = whole(self, [row for row in puts if row not in alerts], deletes, expect=expect)
        if committed and alerts:
            # Left to the usual rate of crashes, this one moment would be hit once in hundreds of seeds.
            if self._world.weather.crash:
                raise Crash("between the two")
            self.write(alerts)
        return committed

    monkeypatch.setattr(Table, "commit", in_two)


def _misword(change):
    def plant(monkeypatch):
        real = wording.describe
        monkeypatch.setattr(wording, "describe", lambda *given, **named: change(real(*given, **named)))

    return plant


def _understated(finding):
    return replace(finding, severity=Severity.WARNING) if finding.severity is Severity.CRITICAL else finding


def _without_a_user(finding):
    return replace(finding, affected=finding.affected[1:], affected_total=finding.affected_total - 1)


def _with_a_stranger(finding):
    return replace(finding, affected=(*finding.affected, arn("lambda", "function:stranger")))


@pytest.mark.parametrize(
    ("plant", "complaint"),
    [
        (_take_a_failed_read_for_gone, "false alarm"),
        (_alert_without_confirming, "false alarm"),
        (_write_verdicts_and_alerts_apart, "was not told|still believes"),
        (_misword(_understated), "wrong severity"),
        (_misword(_without_a_user), "does not name"),
        (_misword(_with_a_stranger), "wrongly names"),
    ],
)
def test_it_catches_a_planted_fault(monkeypatch, plant, complaint):
    plant(monkeypatch)
    assert any(re.search(complaint, story_of(seed)) for seed in SEEDS)


def test_a_failure_prints_its_seed_and_timeline(monkeypatch, capsys):
    _alert_without_confirming(monkeypatch)
    seed = next(filter(story_of, SEEDS))

    assert main(["--first", str(seed), "--seeds", "1", "--processes", "1"]) == 1

    printed = capsys.readouterr().out
    assert printed.startswith(f"Seed {seed} failed:")
    assert "\n".join(World(seed).run().log) in printed
    assert printed.endswith("0 passed, 1 failed\n")

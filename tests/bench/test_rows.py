"""Each row of the benchmark runs at a tiny size. Counts are asserted, and times never."""

import cProfile
from collections import Counter

import pytest

from bench import __main__ as command
from bench import bill, burst, cold_start, counts, growth, organization_trail, replay, verdict
from bench.figures import Figure
from bench.metering import MeteredStore
from bench.stack import Stack
from guardian.model.times import HOUR
from guardian.store.sqlite import SqliteStore
from guardian.store.table import Key, Row
from testkit import trails
from testkit.deploys import Function, delete_role
from testkit.histories import HISTORIES, grant

pytestmark = pytest.mark.slow


def test_replay_finds_what_was_planted_and_reports_the_damaged_file(tmp_path):
    figures = list(replay.usual(records=1000, runs=1, home=tmp_path))
    assert [figure.must_hold for figure in figures] == [True, False]


def test_incidents_are_planted_in_proportion_to_the_records():
    assert 0 < 5 * len(trails.planted(300_000)) < len(trails.planted(3_000_000))


def test_each_kind_of_history_can_be_judged():
    (figure,) = growth.figures(events=100)
    assert "100 events" in figure.what


def test_each_kind_of_repeat_can_be_judged():
    assert len(list(growth.repeats(count=20, runs=1))) == 4


def test_each_account_of_an_organization_has_its_own_findings(tmp_path):
    (figure,) = organization_trail.figures(records=2400, accounts=2, home=tmp_path)
    assert figure.is_met


def test_a_verdict_costs_the_same_in_a_larger_account_and_after_a_long_history():
    first, larger, older, recent = counts.figures(functions=3, past=60)
    assert first.measured == "30 table requests, 36 items, 12 AWS calls"
    assert larger.is_met
    assert older.is_met
    assert recent.measured != older.measured


@pytest.mark.parametrize("history", HISTORIES)
def test_ten_times_the_history_takes_about_ten_times_the_calls(history):
    def calls(events):
        with cProfile.Profile() as profile:
            growth._judge(HISTORIES[history], events)
        return sum(each.callcount for each in profile.getstats())

    calls(30)  # It fills the caches.
    assert calls(3000) < 12 * calls(300)


def test_a_burst_loses_nothing_and_raises_one_alert():
    (figure,) = burst.figures(events=200)
    assert figure.is_met


def test_a_role_that_gains_and_loses_a_policy_in_one_second_is_seen_to_be_bare():
    with Stack(Function("api", role="shared").create()) as stack:
        at = trails.START + HOUR
        steps = [grant("Attach", "shared", 1), delete_role("shared")[0], grant("Detach", "shared", 1)]
        stack.deliver(at + 2, [stack.call(at, step) for step in steps])
        stack.run_until(at + 120)
    assert [(alert["rule"], alert["confirmed"]) for alert in stack.alerts] == [("stripped-in-use", True)]


def test_deploys_add_to_the_bill():
    template = bill.Template(alarms=6, polled_queues=2, memory_mb=512, sweep_memory_mb=384)
    idle, busy, *_ = bill.figures(resources=4, deploys=10, template=template)
    assert 1.50 < float(idle.measured.strip("*$")) < float(busy.measured.strip("*$"))


def test_writes_are_metered_by_size_index_and_transaction():
    spent = Counter()
    large = Row(Key("a", "1"), "x" * 1500, indexed={"list": Key("due", "1")})
    with SqliteStore() as table:
        store = MeteredStore(table, spent, lambda: None)
        store.write([large])
        assert spent.pop("write units") == 2 + 2
        moved = Row(large.key, large.body, indexed={"list": Key("due", "2")})
        store.commit([moved], expect={Key("b", "1"): None})
        assert spent.pop("write units") == 2 * 2 + 2 * 2 + 2
        store.write(deletes=[large.key])
    assert (spent["stored bytes"], spent["table requests"]) == (0, 3)


@pytest.mark.parametrize(("must_hold", "status"), [(True, 1), (False, 0)])
def test_only_a_miss_that_must_hold_fails_the_run(monkeypatch, capsys, must_hold, status):
    miss = Figure("speed", "2 s", "1 s", "at most 1x", is_met=False, must_hold=must_hold)
    monkeypatch.setitem(command.ROWS, "replay", lambda: [miss])
    assert command.main(["replay"]) == status
    assert capsys.readouterr().out.splitlines()[2:] == ["| speed | 2 s | 1 s | at most 1x | **missed** |"]


def test_an_unknown_row_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main(["speed"])
    assert "there is no row speed" in capsys.readouterr().err


@pytest.mark.e2e
@pytest.mark.parametrize(
    "row",
    [
        pytest.param(lambda home: replay.tenfold(1000, 1, home), id="tenfold"),
        pytest.param(lambda home: replay.other_shapes(1000, 1, home), id="shapes"),
        pytest.param(lambda _: verdict.figures(functions=2, runs=1), id="verdict"),
        pytest.param(lambda _: cold_start.figures(runs=1), id="cold-start"),
        pytest.param(lambda _: command.gate_figures(calls=3), id="gate"),
        pytest.param(lambda _: bill.figures(resources=2, deploys=1), id="bill"),
    ],
)
def test_the_slower_rows_each_give_a_figure_with_a_target(row, tmp_path):
    assert any(figure.target for figure in row(tmp_path))

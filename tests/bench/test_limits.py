"""The benchmark's stack is as unforgiving as Lambda and DynamoDB."""

from collections import Counter

import pytest

from bench import crowding, stack
from bench.metering import MeteredStore
from guardian.aws import BotoAws
from guardian.model.errors import AwsError
from guardian.store.sqlite import SqliteStore
from guardian.store.table import Key, Row
from testkit.deploys import create_role
from testkit.trails import START

pytestmark = pytest.mark.slow

ROLE = "arn:aws:iam::111122223333:role/late"

PACED = BotoAws.for_a_person


def rows(number, kilobytes):
    return [Row(Key("large", str(n)), "x" * kilobytes * 1024) for n in range(number)]


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (lambda store: store.write(rows(1, 400)), "item over 400 KB"),
        (lambda store: store.commit(rows(1, 400), expect={}), "item over 400 KB"),
        (lambda store: store.commit(rows(11, 399), expect={}), "transaction over 4 MB"),
        (lambda store: store.commit(rows(100, 0), expect={Key("a", "b"): None}), "over 100 actions"),
    ],
)
def test_what_dynamodb_refuses_is_refused(write, limit):
    with SqliteStore() as table:
        store = MeteredStore(table, Counter(), lambda: None)
        with pytest.raises(AwsError, match=limit):
            write(store)
        assert not list(table.query("large"))
        assert store.commit(rows(10, 399), expect={})


def test_endless_work_sees_new_events_and_is_killed_at_its_timeout(monkeypatch):
    heard = []

    def endless(runtime, *_):
        try:
            while True:
                if list(runtime.store.query(f"history#{ROLE}")):
                    heard.append(runtime.clock() - START)
        finally:
            runtime.store.write(rows(1, 0))

    monkeypatch.setattr(stack.work, "run", endless)
    with stack.Stack((), per_table_request=1) as rig:
        rig.deliver(START + 50, [rig.call(START + 48, create_role("late")[0])])
        rig.run_until(START + 181)
        assert not list(rig.table.query("large"))
        assert rig.counts["killed"] == 1
    assert 50 < heard[0] < 54


@pytest.mark.e2e
def test_the_timeouts_are_the_templates():
    from testkit.templates import synthesize

    home = synthesize()["eu-west-1"]
    assert {job: home.one(f"{job.title()}Function")["Timeout"] for job in stack.TIMEOUTS} == stack.TIMEOUTS


@pytest.mark.parametrize("name", ["role", "key", "restless", *crowding.causes.ROWS])
def test_a_small_crowd_is_alerted_in_time(name):
    assert crowding.main([name, "--scale", "0.02" if name in crowding.causes.ROWS else "0.002"]) == 0


@pytest.mark.parametrize("name", crowding.crowded_check.ROWS)
def test_a_check_among_many_functions_keeps_to_its_calls_and_outlasts_a_throttle(name, monkeypatch):
    monkeypatch.setattr(BotoAws, "for_a_person", PACED)  # Other tests do without pacing.
    assert crowding.main([name]) == 0


def test_a_miss_fails_the_run(monkeypatch, capsys):
    monkeypatch.setattr(crowding, "ON_TIME", -30)
    assert crowding.main(["harmless", "images", "--scale", "0.002"]) == 1
    assert capsys.readouterr().out.count("**missed**") == 2

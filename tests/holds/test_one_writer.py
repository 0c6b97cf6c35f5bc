"""Crashes, and writers that meet."""

from types import SimpleNamespace

import pytest

from guardian import services
from guardian.engine.engine import Engine
from guardian.holds import releasing
from guardian.holds.writer import LEASE
from guardian.model.calls import Actor
from guardian.model.times import HOUR
from guardian.store.sqlite import SqliteStore
from testkit.stores import CountingStore, Crash, CrashingStore, held_row
from tests.holds.rig import role

ANA = Actor(principal="ana")


def copy_of(store):
    copy = SqliteStore()
    store._db.backup(copy._db)
    return copy


@pytest.mark.parametrize("then", ["goes on", "clear"])
def test_a_crash_at_any_write_leaves_no_tag_unknown(held, then):
    held.move()
    held.run_judge(5)
    start, began = held.store, held.now
    for at in range(1, 100):
        held.tagger.tag(role("v1"))
        held.tagger.untag(role("v2"))
        held.lose_events()
        with copy_of(start) as store:
            held.now, held.store = began, CrashingStore(store, at, "before")
            try:
                held.keep()
                break
            except Crash:
                held.store = store
            if then == "clear":
                releasing.clear(held.engine, held.tagger, "enforce", by="ana", sleep=held.sleep)
            else:
                held.run(LEASE + 5)
            assert held.tagged == (set() if then == "clear" else {"v2"}), at
    assert at > 8


class Meddling:
    """Lets something else happen just before the first write of a tag."""

    def __init__(self, rig, meanwhile):
        self.real, self.pending, self.untag = rig.tagger, [meanwhile], rig.tagger.untag

    def tag(self, arn):
        while self.pending:
            self.pending.pop()()
        return self.real.tag(arn)


def test_a_second_controller_leaves_a_leased_hold_alone(rig):
    rig.function()
    rig.tagger = Meddling(rig, rig.keep)
    rig.run(10)
    assert (rig.tagged, rig.count("iam:TagRole")) == ({"v1"}, 1)


def test_a_write_that_outlives_its_lease_is_undone(rig):
    rig.function()
    real = rig.tagger

    def release():
        releasing.release(rig.engine, real, role("v1"), by=ANA, reason="x", seconds=HOUR, sleep=rig.sleep)

    rig.tagger, began = Meddling(rig, release), rig.now
    rig.judge()
    rig.keep()
    assert rig.now >= began + LEASE
    assert (rig.tagged, rig.states) == (set(), {"v1": "released"})


def test_a_released_hold_returns_when_its_time_is_up(held):
    releasing.release(held.engine, held.tagger, role("v1"), by=ANA, reason="swap", seconds=HOUR)
    held.function("billing")
    held.run(HOUR - 1)
    assert (held.tagged, held.states) == (set(), {"v1": "released"})
    held.run(2)
    assert (held.tagged, held.states) == ({"v1"}, {"v1": "held"})


def test_a_controller_that_has_decided_to_place_yields_to_a_clear(rig, monkeypatch):
    rig.function()
    rig.judge()
    call = rig.aws.call

    def clear_during_the_read(*arguments, **params):
        releasing.clear(rig.engine, rig.tagger, "enforce", by="ana")
        return call(*arguments, **params)

    monkeypatch.setattr(rig.aws, "call", clear_during_the_read)
    rig.keep()
    assert rig.count("iam:TagRole") == 0


def test_clear_finds_each_of_thousands_with_the_same_work_for_each():
    tagged = {role(f"r{number}") for number in range(2000)}
    tagger = SimpleNamespace(untag=tagged.remove)
    with SqliteStore() as plain:
        plain.write(held_row(arn) for arn in tagged)
        store = CountingStore(plain)
        engine = Engine(store=store, services=services.enabled(), clock=lambda: 1000.0)
        assert releasing.clear(engine, tagger, "enforce", by="ana").lifted == 2000
    assert not tagged
    assert store.requests <= 6 * 2000 + 2

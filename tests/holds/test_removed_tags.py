"""A tag that someone else removes is put back so many times, and then people are told, once."""

from guardian.holds import releasing
from guardian.model.calls import Actor
from guardian.model.times import HOUR
from guardian.store import holds as stored
from tests.holds.rig import ENFORCE, role


def put_backs(rig):
    return stored.load(rig.store, role("v1")).put_backs


def test_it_is_put_back_at_once_until_the_cap_and_then_reported_once(held):
    for _ in range(3):
        held.untag()
        held.run()
        assert (held.tagged, held.alerts) == ({"v1"}, [])
        held.run(10)
    held.untag()
    held.run(7 * HOUR)
    assert (held.tagged, held.states) == (set(), {"v1": "given-up"})
    [notice] = held.alerts
    assert 'ignore_tags { keys = ["guardian:hold"] }' in notice.fix
    assert "removed 4 times" in notice.title
    assert notice.actor.name == "deployer"
    assert held.findings == [notice]

    assert releasing.resume(held.engine, held.tagger, "enforce") == 1
    held.run(1)
    assert (held.tagged, put_backs(held)) == ({"v1"}, 0)


def test_a_sweep_notices_a_removal_whose_event_was_lost(held):
    held.untag()
    held.lose_events()
    held.sweep(role("v1"))
    held.run()
    assert (held.tagged, put_backs(held)) == ({"v1"}, 1)


def test_reads_that_lag_behind_the_write_are_no_removal(rig):
    rig.configure(ENFORCE + "put_backs = 0")
    rig.function()
    rig.run()
    rig.untag()  # To a read, this is a tag that has yet to show.
    rig.lose_events()
    rig.run(5)
    rig.sweep(role("v1"))
    rig.run(200)
    assert (rig.tagged, rig.alerts) == ({"v1"}, [])


def test_our_own_untagging_is_no_removal(held):
    held.configure(ENFORCE + "put_backs = 0")
    releasing.release(held.engine, held.tagger, role("v1"), by=Actor(principal="ana"), reason="x", seconds=1)
    held.sleep(1)
    held.keep()  # The tag is back before the event of its removal arrives.
    held.run(200)
    assert (held.tagged, held.alerts, put_backs(held)) == ({"v1"}, [], 0)


def test_a_role_made_again_is_a_new_hold(held):
    held.configure(ENFORCE + "put_backs = 0")
    held.untag()
    held.run(30)
    assert held.states == {"v1": "given-up"}
    held.iam.delete_role(RoleName="v1")
    held.role("v1")
    held.run(30)
    assert (held.tagged, held.states) == ({"v1"}, {"v1": "held"})


def test_a_replacement_whose_events_were_lost_is_no_removal(held):
    held.iam.delete_role(RoleName="v1")
    held.role("v1")
    held.lose_events()
    held.sweep(role("v1"))
    held.run(1)
    assert (held.tagged, put_backs(held)) == ({"v1"}, 0)

"""What a read is taken to show, and how a finding begins and ends."""

import dataclasses

import pytest
from msgspec.structs import replace

from guardian.engine import announce
from guardian.engine.ingest import ingest
from guardian.engine.observe import Observation, observe, store_news
from guardian.model.errors import Unreadable
from guardian.model.facts import GRANT, Exists, Fact, Source, Tagged
from guardian.model.findings import Severity
from guardian.model.kinds import Reading
from guardian.model.times import HOUR, MINUTE, iso
from guardian.store import findings, outbox, timers
from guardian.store.table import COMMIT_LIMIT
from testkit.stores import Crash, CrashingStore
from tests.engine.throttling import stale_reads, throttling
from tests.simulation.account import arn
from tests.simulation.services import eks, iam, kms
from tests.simulation.services.lambda_ import Function


def test_a_read_that_shows_nothing_new_is_not_stored(world):
    role = iam.create_role(world.account, "orders")
    world.wait(MINUTE)
    assert observe(world.engine, role).has_news
    world.wait(MINUTE)
    assert not observe(world.engine, role).has_news


def test_a_read_that_contradicts_a_fresh_event_is_to_be_repeated(world, monkeypatch):
    role = iam.create_role(world.account, "orders")
    world.wait(MINUTE)
    world.account.called("iam", "DeleteRole", {"RoleName": "orders"})
    world.wait(6)
    with stale_reads(monkeypatch, 7):
        seen = observe(world.engine, role)
    assert (seen.is_stale, seen.reading) == (True, None)


def test_a_read_that_partly_failed_still_shows_that_a_family_it_listed_is_empty():
    seen = Observation(
        "arn", 0, Reading((Exists(partial=True),), complete=(GRANT,)), errors=(Unreadable("denied"),)
    )
    assert (seen.shows(GRANT + "policy"), seen.shows("trust"), seen.shows(None)) == (True, False, False)


def test_a_role_with_unseen_policies_is_bare_from_the_last_loss(world, held_back, monkeypatch):
    account, made = world.account, []
    held_back(lambda: made.append(iam.create_role(account, "orders", (iam.POLICY, iam.OTHER_POLICY))))
    with throttling(monkeypatch, "iam", "GetRole"):
        Function(account, "orders", made[0])
        world.wait(HOUR)
        iam.detach(account, made[0])
        world.wait(10 * MINUTE)
    iam.detach(account, made[0], iam.OTHER_POLICY)
    bare_from = iso(world.now)
    world.wait(10 * MINUTE)
    assert [(alert.rule, alert.opened_at) for alert in world.alerts] == [("stripped-in-use", bare_from)]


def test_the_settling_period_ends_soon_after_the_slow_delete_does(world):
    account = world.account
    _, group, (control_role, _) = eks.create_cluster(account, "main")
    world.quiet()
    iam.detach(account, control_role)
    eks.begin_delete(account, group)
    world.wait(4 * MINUTE)
    account.vanishes(group)
    assert world.alerts == []
    world.wait(3 * MINUTE)
    assert [alert.rule for alert in world.alerts] == ["stripped-in-use"]


def test_an_alert_is_resolved_when_its_finding_stays_open_as_only_info(world):
    role = iam.create_role(world.account, "orders")
    Function(world.account, "orders", role)
    world.quiet()
    iam.delete_role(world.account, role)
    world.wait(5 * MINUTE)
    (before,) = findings.everything(world.store)
    after = replace(before, finding=replace(before.finding, severity=Severity.INFO), revision=9)
    world.store.write(announce.rows(world.engine, before, after))
    assert [(each.change, each.finding.status) for each in outbox.waiting(world.store, "sns")] == [
        ("resolved", "resolved")
    ]


def test_a_withdrawn_finding_expires(world, held_back, monkeypatch):
    role = iam.create_role(world.account, "orders")
    function = Function(world.account, "orders", role)
    world.quiet()
    (late,) = held_back(function.delete)
    with throttling(monkeypatch, "lambda", "GetFunction"):
        iam.delete_role(world.account, role)
        world.wait(10 * MINUTE)
        world.workers.ingest(late)
        world.wait(MINUTE)
    (finding,) = world.findings
    assert finding.resolution.startswith("Withdrawn")
    assert world.store.get(findings.key_of(finding.id)).expires > world.now


def test_a_read_that_dies_while_it_is_stored_is_stored_whole_by_the_next(world, held_back):
    policies = [f"{iam.POLICY}{number}" for number in range(COMMIT_LIMIT + 20)]
    held_back(lambda: iam.create_role(world.account, "orders", policies))
    role = arn("iam", "role/orders")
    with pytest.raises(Crash):
        observe(dataclasses.replace(world.engine, store=CrashingStore(world.store, at=2)), role)
    assert not world.engine.graph().timeline(role).incarnation.was_read

    observe(world.engine, role)
    assert len(world.engine.graph().timeline(role).family(GRANT)) == len(policies)


def test_news_that_comes_during_a_judgements_own_read_is_kept_beside_what_it_read(world, held_back):
    role = iam.create_role(world.account, "orders")
    world.wait(MINUTE)
    held = timers.get(world.store, role)
    ingest(world.engine, held_back(lambda: iam.attach(world.account, role, iam.OTHER_POLICY)))
    read = Fact(role, world.now, Tagged({"team": "payments"}), Source("read-1", "LiveRead", "read"))

    assert store_news(world.engine, role, [read], held) is None
    assert world.engine.graph().timeline(role).tags == {"team": "payments"}
    assert timers.get(world.store, role).due <= world.now


def test_only_a_read_shows_that_a_secret_has_left_its_disabled_key(world, held_back):
    old, new = kms.create_key(world.account), kms.create_key(world.account)
    secret = kms.Secret(world.account, "orders", old)
    world.quiet()
    kms.disable(world.account, old)
    world.wait(10 * MINUTE)
    new_key, _new_value = held_back(lambda: secret.encrypt_with(new))
    world.arrive([new_key])
    assert [finding.status for finding in world.findings] == ["open"]

    observe(world.engine, secret.arn)
    world.arrive([])
    assert [finding.status for finding in world.findings] == ["resolved"]

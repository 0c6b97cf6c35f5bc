"""A finding that is resolved by hand stays so for its episode, and no longer."""

import getpass
from dataclasses import replace

import pytest
from msgspec import structs

from guardian.audit.closing import resolve
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.findings import Severity
from guardian.model.times import DAY
from guardian.store import findings, outbox
from guardian.trail.records import parse_event
from testkit.emulator import create_function
from testkit.stores import CountingStore
from tests.audit.records import record, saved
from tests.restore.account import TRUST


def test_the_caller_and_the_reason_are_recorded_and_announced(guardian, asked, moto, table):
    table.write([findings.row_of(structs.replace(record("a"), told=("sns",), revision=1))])
    assert guardian("resolve", "a", "--reason", "Retired\nnext week").out == "Resolved a: t\n"
    caller = moto.client("sts").get_caller_identity()["Arn"]
    (alert,) = outbox.waiting(table, "sns")
    assert (alert.change, alert.revision) == ("resolved", 2)
    assert alert.finding.resolution == f"Resolved by {caller}: Retired next week"
    assert asked("show", "a")["closed_by"] == caller
    assert "already resolved" in guardian("resolve", "a", "--reason", "Again").out
    assert list(outbox.waiting(table, "sns")) == [alert]


def test_in_a_file_it_is_the_local_user_and_a_new_replay_keeps_it(guardian, asked, replayed):
    db, (finding, *_) = replayed("role-deleted-update-fails")
    assert asked("resolve", finding["id"], "--reason", "Known", "--db", db)["closed_by"] == getpass.getuser()
    _, (again, *_) = replayed("role-deleted-update-fails")
    assert (again["id"], again["status"]) == (finding["id"], "resolved")


@pytest.mark.parametrize(
    "arguments", [["a"], ["a", "--reason", " "], ["a", "--reason", "x" * 501], ["b", "--reason", "x"]]
)
def test_it_needs_a_finding_and_a_reason(guardian, asked, tmp_path, arguments):
    db = saved(tmp_path / "r.db", record("a"))
    assert guardian("resolve", *arguments, "--db", db).status == 2
    assert asked("findings", "--db", db)["summary"]["open"] == 1


def test_it_stays_resolved_until_a_new_episode(harmed):
    resolve(harmed.engine, harmed.finding.id, who="alice", reason="Known")
    assert harmed.settle() == []
    harmed.ahead += 3 * DAY
    harmed.iam.update_assume_role_policy(RoleName="Orders", PolicyDocument=TRUST)
    assert harmed.settle() == []
    harmed.iam.attach_role_policy(RoleName="Orders", PolicyArn=harmed.managed)
    assert harmed.settle() == []
    harmed.iam.detach_role_policy(RoleName="Orders", PolicyArn=harmed.managed)
    (new,) = harmed.settle()
    assert new.id != harmed.finding.id
    assert findings.load(harmed.store, harmed.finding.id).finding.resolution == "Resolved by alice: Known"


@pytest.mark.parametrize("later", [0, 30 * DAY])
def test_a_new_sufferer_is_a_new_finding_each_time(harmed, later):
    seen = [harmed.finding]
    for name in ("second", "third"):
        resolve(harmed.engine, seen[-1].id, who="alice", reason="Known")
        harmed.ahead += later
        assert harmed.settle() == []
        create_function(harmed.shim, name, harmed.role)
        (new,) = harmed.settle()
        assert new.opened_at > findings.load(harmed.store, seen[-1].id).finding.resolved_at
        harmed.iam.update_assume_role_policy(RoleName="Orders", PolicyDocument=TRUST)
        assert [each.id for each in harmed.settle()] == [new.id]
        seen.append(new)
    assert len({each.id for each in seen}) == 3
    assert [(each.affected_total, each.confirmed) for each in seen] == [(1, True), (2, True), (3, True)]
    opened = [alert.finding.id for alert in outbox.waiting(harmed.store, "sns") if alert.change == "opened"]
    assert opened == [each.id for each in seen]
    harmed.iam.attach_role_policy(RoleName="Orders", PolicyArn=harmed.managed)
    assert harmed.settle() == []
    assert findings.load(harmed.store, seen[0].id).finding.resolution == "Resolved by alice: Known"


def test_a_new_sufferer_whose_deploy_mends_the_harm_opens_nothing(harmed):
    resolve(harmed.engine, harmed.finding.id, who="alice", reason="Known")
    create_function(harmed.shim, "second", harmed.role)
    ingest(harmed.engine, map(parse_event, harmed.shim.events()))
    harmed.ahead += 20
    judge_due(harmed.engine)
    harmed.iam.attach_role_policy(RoleName="Orders", PolicyArn=harmed.managed)
    harmed.settle()
    assert [each.finding.id for each in findings.everything(harmed.store)] == [harmed.finding.id]


def test_a_higher_severity_is_a_new_finding(harmed):
    stored = findings.load(harmed.store, harmed.finding.id)
    milder = structs.replace(stored.finding, severity=Severity.INFO)
    harmed.store.write([findings.row_of(structs.replace(stored, finding=milder))])
    resolve(harmed.engine, harmed.finding.id, who="alice", reason="Known")
    (new,) = harmed.settle()
    assert (new.id != milder.id, new.severity) == (True, harmed.finding.severity)


class Interrupted(CountingStore):
    """Lets `other` run just before the first commit of a finding."""

    def __init__(self, store, other):
        super().__init__(store)
        self.other = other

    def commit(self, puts=(), deletes=(), *, expect):
        if self.other and any(row.key.sort == "finding" for row in puts):
            other, self.other = self.other, None
            other()
        return super().commit(puts, deletes, expect=expect)


@pytest.mark.parametrize("in_flight", ["judgement", "resolve"])
def test_neither_it_nor_a_judgement_overwrites_the_other(harmed, in_flight):
    create_function(harmed.shim, "another", harmed.role)
    ingest(harmed.engine, map(parse_event, harmed.shim.events()))

    def close(engine=harmed.engine):
        resolve(engine, harmed.finding.id, who="alice", reason="Known")

    def judge(engine=harmed.engine):
        assert not judge_due(engine).faults

    slow, quick = (judge, close) if in_flight == "judgement" else (close, judge)
    store = Interrupted(harmed.store, quick)
    slow(replace(harmed.engine, store=store))
    after = findings.load(harmed.store, harmed.finding.id)
    assert (store.other, after.finding.status, after.closed_by) == (None, "resolved", "alice")
    assert after.finding.affected_total == (1 if in_flight == "judgement" else 2)

"""A replay that keeps no record. It reaches the same verdicts, and skips the rows that nobody would read.

A trail is judged one account at a time, on every core. Its facts wait in a spool, filed under the account of
their resource, whoever made the call. A workload that uses another account's image or key reads those
facts from the spool, and what it uses is then judged once more, with all its users known.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import msgspec

from guardian import services as every_service
from guardian.engine import verdict
from guardian.engine.engine import Engine
from guardian.engine.evaluation import empty_graph, evaluate
from guardian.engine.replay_calls import interpret
from guardian.engine.replay_result import ReplayResult, UnjudgedDelete, account_of, unjudged_delete
from guardian.engine.verification import Verifier
from guardian.graph.reach import Graph
from guardian.model.calls import Call
from guardian.model.facts import Fact
from guardian.model.findings import Pending
from guardian.services.registry import Services
from guardian.store.findings import Record
from guardian.store.spool import Spool
from guardian.store.sqlite import SqliteStore
from guardian.trail.trail import Progress
from guardian.trail.workers import share

Users = dict[str, dict[str, str]]
"""By the key of what they use, as `Graph.users` gives them."""

_WORTH_PROCESSES = 1 << 20
_decode_facts = msgspec.json.Decoder(list[Fact]).decode


@dataclass
class _Judged:
    verdicts: dict[str, tuple[list[Record], list[Pending]]] = field(default_factory=dict)
    faults: dict[str, Exception] = field(default_factory=dict)
    used_elsewhere: Users = field(default_factory=dict)
    unjudged: list[UnjudgedDelete] = field(default_factory=list)


def replay(services: Services, calls: Sequence[Call], *, last: float, settling: float) -> ReplayResult:
    """All at once, in memory."""
    problems: list[str] = []
    facts = (fact for _, meaning in interpret(services, calls, problems) for fact in meaning.facts)
    return _result(
        [_judge(services, empty_graph(services.catalog), facts, last + settling, settling)], problems
    )


def spool_facts(spool: Spool, switches: Mapping[str, bool], calls: Sequence[Call]) -> None:
    """It takes the `[services]` table, since services cannot be sent to another process."""
    services = every_service.enabled(switches)
    by_key: dict[str, list[Fact]] = defaultdict(list)
    problems: list[str] = []
    for _, meaning in interpret(services, calls, problems):
        for fact in meaning.facts:
            by_key[services.catalog.key(fact.resource)].append(fact)
    spool.add((account_of(key), key, msgspec.json.encode(facts)) for key, facts in by_key.items())
    if problems:
        spool.add_problems(problems)


def replay_spool(
    spool: Spool, switches: Mapping[str, bool], *, last: float, settling: float, progress: Progress
) -> ReplayResult:
    judge = partial(_judge_account, spool, switches, last + settling, settling)
    elsewhere = judge if spool.path.stat().st_size >= _WORTH_PROCESSES else None
    jobs = [(account, None) for account in spool.accounts()]
    first = share(jobs, elsewhere=elsewhere, here=judge, progress=progress)
    used: dict[str, Users] = defaultdict(lambda: defaultdict(dict))
    for part in first:
        for key, users in part.used_elsewhere.items():
            used[account_of(key)][key] |= users
    second = share(
        [(account, dict(users)) for account, users in used.items()], elsewhere=elsewhere, here=judge
    )
    return _result([*first, *second], spool.problems())


class _OtherAccounts:
    """What the graph of one account knows of the others."""

    def __init__(self, spool: Spool, account: str, users: Users) -> None:
        self._spool, self._account, self._users = spool, account, users

    def facts(self, key: str) -> Sequence[Fact]:
        if (account := account_of(key)) == self._account:
            return ()
        bodies = self._spool.bodies(account, key)
        return list({fact.id: fact for body in bodies for fact in _decode_facts(body)}.values())

    def users(self, key: str) -> Mapping[str, str]:
        return self._users.get(key, {})

    def watchers(self, key: str) -> Collection[str]:
        return ()


def _judge_account(
    spool: Spool, switches: Mapping[str, bool], now: float, settling: float, job: tuple[str, Users | None]
) -> _Judged:
    """All of an account, or else only what these users in other accounts reach."""
    account, users = job
    services = every_service.enabled(switches)
    base = Graph(_OtherAccounts(spool, account, users or {}), services.catalog)
    facts = (fact for body in spool.bodies(account) for fact in _decode_facts(body))
    return _judge(services, base, facts, now, settling, account, users)


def _judge(
    services: Services,
    base: Graph,
    facts: Iterable[Fact],
    now: float,
    settling: float,
    account: str | None = None,
    subjects: Iterable[str] | None = None,
) -> _Judged:
    judged = _Judged()
    failed = judged.faults.__setitem__
    with SqliteStore() as empty:
        engine = Engine(store=empty, services=services, clock=lambda: now, settling=settling)
        for each in evaluate(
            base, facts, now=now, settling=settling, at_once=False, subjects=subjects, on_fault=failed
        ):
            key = each.context.key
            if account is not None and account_of(key) != account:
                judged.used_elsewhere[key] = dict(each.context.graph.users(key))
                continue
            if delete := unjudged_delete(each.context.graph, key):
                judged.unjudged.append(delete)
            if each.episodes or subjects is not None:
                pairs = [(episode, None) for episode in each.episodes]
                try:
                    decided = verdict.decide(engine, each.context, pairs, (), Verifier(engine))
                except Exception as error:  # One resource that cannot be judged must not hold up the rest.
                    failed(key, error)
                else:
                    records = [change.after for change in decided.revisions if change.after]
                    judged.verdicts[key] = records, decided.pending
    return judged


def _result(parts: Sequence[_Judged], problems: Iterable[str]) -> ReplayResult:
    """A later verdict on a resource replaces an earlier one."""
    verdicts = sorted({key: each for part in parts for key, each in part.verdicts.items()}.items())
    return ReplayResult.of(
        {record.finding.id: record for _, (records, _) in verdicts for record in records}.values(),
        (each for _, (_, pending) in verdicts for each in pending),
        {key: error for part in parts for key, error in part.faults.items()},
        (each for part in parts for each in part.unjudged),
        problems,
    )

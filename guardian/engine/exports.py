"""An export: the facts behind a verdict, in one file that gives that verdict again."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from guardian.engine import verdict
from guardian.engine.engine import Engine
from guardian.engine.evaluation import Conclusion, Evaluation, empty_graph, evaluate
from guardian.engine.replay_result import ReplayResult
from guardian.engine.verification import Verifier
from guardian.model.facts import Fact
from guardian.model.findings import Finding, Rule, Severity, Status
from guardian.services.registry import Services
from guardian.store.findings import Record
from guardian.store.sqlite import SqliteStore

MARK = re.compile(r'"about":\s*"Guardian export')
"""How the file begins, also when its keys have been sorted."""


class Outcome(Struct, frozen=True, order=True):
    """A finding without its words."""

    rule: Rule
    resource: str
    status: Status
    severity: Severity
    affected: tuple[str, ...]
    confirmed: bool = False

    @classmethod
    def of(cls, finding: Finding) -> "Outcome":
        affected = tuple(sorted(finding.affected))
        return cls(
            finding.rule, finding.resource, finding.status, finding.severity, affected, finding.confirmed
        )


class Export(Struct, frozen=True, kw_only=True):
    about: Literal["Guardian export 1"]
    version: str
    findings: tuple[Outcome, ...]
    """What the record said."""
    now: float
    settling: float
    at_once: bool
    subjects: tuple[str, ...]
    facts: tuple[Fact, ...]


def replay(services: Services, export: Export) -> ReplayResult:
    base, subjects = empty_graph(services.catalog), map(services.catalog.key, export.subjects)
    evaluations = evaluate(
        base,
        export.facts,
        now=export.now,
        settling=export.settling,
        at_once=export.at_once,
        subjects=subjects,
    )
    return conclude(services, evaluations, export)


def conclude(services: Services, evaluations: Iterable[Evaluation], export: Export) -> ReplayResult:
    records, pending = [], []
    with SqliteStore() as empty:
        engine = Engine(store=empty, services=services, clock=lambda: export.now)
        for each in evaluations:
            pairs = [(it.episode, _as_proved(it, export.findings)) for it in each.conclusions]
            decided = verdict.decide(engine, each.context, pairs, (), Verifier(engine))
            records += [revision.after for revision in decided.revisions if revision.after]
            pending += decided.pending
    return ReplayResult.of(records, pending, {}, (), ())


def _as_proved(conclusion: Conclusion, recorded: Iterable[Outcome]) -> Record | None:
    """A replay cannot read AWS, so what live reads proved at the time is taken as proved."""
    finding, context = conclusion.finding, conclusion.context
    for each in recorded:
        if (each.rule, each.resource, each.status) == (finding.rule, finding.resource, finding.status):
            finding = replace(finding, severity=each.severity, confirmed=each.confirmed)
            return Record(finding=finding, subject=context.key, key="", start=0, changed=context.now)
    return None

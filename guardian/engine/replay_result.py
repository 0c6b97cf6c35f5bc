"""What a replay finds, whether or not it keeps a record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from guardian.graph.reach import Graph
from guardian.model.facts import ACCESS, GRANT, Exists, Gone
from guardian.model.findings import Finding, Pending, Rule, Severity
from guardian.model.kinds import Catalog, Kind
from guardian.model.times import iso
from guardian.store import findings
from guardian.store.findings import Record
from guardian.trail.limits import PROBLEMS_NAMED


@dataclass(frozen=True, slots=True, order=True)
class UnjudgedDelete:
    """The resource is older than the log, so it may have users that the log never shows."""

    deleted_at: str
    resource: str
    kind: str
    name: str


@dataclass(frozen=True, slots=True)
class ReplayResult:
    findings: list[Finding]
    pending: list[Pending]
    problems: list[str]
    unjudged: list[UnjudgedDelete]

    @classmethod
    def of(
        cls,
        records: Iterable[Record],
        waiting: Iterable[Pending],
        faults: Mapping[str, Exception],
        unjudged: Iterable[UnjudgedDelete],
        problems: Iterable[str],
    ) -> "ReplayResult":
        if any(isinstance(error, MemoryError) for error in faults.values()):
            raise MemoryError  # It is no fault of the resource that met it.
        found = [record.finding for record in findings.oldest_first(records)]
        reported = {each.resource for each in found if _is_harm_of_a_delete(each)}
        named = sorted(set(problems))
        if len(named) > PROBLEMS_NAMED:
            named[PROBLEMS_NAMED:] = [f"{len(named) - PROBLEMS_NAMED:,} more calls cannot be judged."]
        return cls(
            found,
            soonest_first(waiting),
            [*named, *(f"{key} could not be judged: {error!r}" for key, error in faults.items())],
            sorted({each for each in unjudged if each.resource not in reported}),
        )

    def within(self, accounts: Sequence[str]) -> "ReplayResult":
        """A record may hold other accounts, and a call may name another account's resource."""
        if not accounts:
            return self
        return ReplayResult(
            [finding for finding in self.findings if finding.account in accounts],
            [each for each in self.pending if account_of(each.resource) in ("", *accounts)],
            self.problems,
            [each for each in self.unjudged if account_of(each.resource) in ("", *accounts)],
        )


def unjudged_delete(graph: Graph, key: str) -> UnjudgedDelete | None:
    """Whatever came to use a resource after its creation is in the log too. A scan also sees all users."""
    catalog = graph.catalog
    if not _can_have_users(catalog, kind := catalog.kind(key)):
        return None
    facts = graph.facts(key)
    deletes = [f.at for f in facts if isinstance(f.says, Gone) and not (f.is_read or f.says.implied)]
    if not (losses := deletes or _policy_removals(graph, key)):
        return None
    at = min(losses)
    if any(f.at <= at and (f.is_read or (isinstance(f.says, Exists) and f.says.created)) for f in facts):
        return None
    arn = graph.arn(key)
    name = catalog.label(arn).removeprefix(f"{kind.name} ")
    what = kind.name if deletes else f"policy of {kind.name}"
    return UnjudgedDelete(iso(at), catalog.reported_as(arn), what, name)


def _policy_removals(graph: Graph, key: str) -> list[float]:
    """Nothing if the log shows a policy that stays, as after a swap."""
    policies = [slot for name, slot in graph.timeline(key).slots.items() if name.startswith((GRANT, ACCESS))]
    removals = [fact.at for slot in policies for fact in slot.emptied if not fact.is_read]
    return [] if any(slot.current for slot in policies) else removals


@lru_cache(maxsize=1024)
def _can_have_users(catalog: Catalog, kind: Kind) -> bool:
    return catalog.can_be_missed(kind) and bool(catalog.reaching([kind]))


def _is_harm_of_a_delete(finding: Finding) -> bool:
    rules = (Rule.DELETED_IN_USE, Rule.REPLACED_IN_USE, Rule.STRIPPED_IN_USE)
    return finding.rule in rules and finding.severity is not Severity.INFO


def account_of(key: str) -> str:
    """Empty for what has none in its ARN, such as an AMI."""
    return "".join(key.removeprefix("session:").split(":")[4:5])


def soonest_first(waiting: Iterable[Pending]) -> list[Pending]:
    return sorted(waiting, key=lambda each: (each.due_at, each.rule, each.resource))

"""What a replay finds, whether or not it keeps a record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from guardian.model.findings import Finding, Pending
from guardian.store import findings
from guardian.store.findings import Record


@dataclass(frozen=True, slots=True)
class ReplayResult:
    findings: list[Finding]
    pending: list[Pending]
    problems: list[str]

    @classmethod
    def of(
        cls, records: Iterable[Record], waiting: Iterable[Pending], faults: Mapping[str, Exception]
    ) -> "ReplayResult":
        if any(isinstance(error, MemoryError) for error in faults.values()):
            raise MemoryError  # It is no fault of the resource that met it.
        return cls(
            [record.finding for record in findings.oldest_first(records)],
            soonest_first(waiting),
            [f"{key} could not be judged: {error!r}" for key, error in faults.items()],
        )

    def within(self, accounts: Sequence[str]) -> "ReplayResult":
        """A record may hold other accounts, and a call may name another account's resource."""
        if not accounts:
            return self
        return ReplayResult(
            [finding for finding in self.findings if finding.account in accounts],
            [each for each in self.pending if account_of(each.resource) in ("", *accounts)],
            self.problems,
        )


def account_of(key: str) -> str:
    """Empty for what has none in its ARN, such as an AMI."""
    return "".join(key.removeprefix("session:").split(":")[4:5])


def soonest_first(waiting: Iterable[Pending]) -> list[Pending]:
    return sorted(waiting, key=lambda each: (each.due_at, each.rule, each.resource))

"""Alerts when Guardian itself cannot see: events do not reach it, or its sweep reads nothing or never ends.

Each cause is one finding of the rule `blind`. It is alerted when it begins and when it ends, however
often the sweep function looks in between.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from guardian.aws.install import DEAD_LETTER_QUEUE
from guardian.engine.engine import Route
from guardian.model.arns import partition_of
from guardian.model.errors import AwsError
from guardian.model.findings import Finding, Rule, Severity, Status
from guardian.model.reading import Aws
from guardian.model.times import HOUR, iso, spoken
from guardian.ops import trails
from guardian.ops.checks import Check, Diagnosis, checked
from guardian.services.sqs import is_missing
from guardian.settings.alerts import SNS
from guardian.store import findings, outbox, sweeps
from guardian.store.codec import decode
from guardian.store.findings import Record
from guardian.store.outbox import Alert, AlertKind
from guardian.store.table import Store

LONGEST_SWEEP = 12 * HOUR


class BlindSpot(NamedTuple):
    title: str
    """A new title, such as one that names another region, is alerted as an update."""
    impact: str
    fix: str
    severity: Severity = Severity.CRITICAL


@dataclass(frozen=True)
class Blindness:
    """Each check returns whether it queued an alert."""

    store: Store
    route: Route
    account: str
    home: str
    now: float

    def check_trails(self, aws: Aws, regions: Sequence[str]) -> bool:
        """One finding for all regions, as one StopLogging blinds them all."""
        if (failed := self._failed("trail", partial(trails.check, aws), regions)) is None:
            return False
        causes = " ".join(dict.fromkeys(each.detail for each in failed))
        fault = BlindSpot(
            f"Guardian gets no API calls from {_regions_of(failed)}",
            f"{causes} Until that is mended, only the sweep finds harm there, and hours late.",
            " ".join(dict.fromkeys(str(each.fix) for each in failed)),
        )
        return self._follow("trail", fault if failed else None, "A trail is logging again.")

    def check_forwarding(self, aws: Aws, regions: Sequence[str]) -> bool:
        """An alarm cannot watch a queue in another region, so the sweep function looks at them.

        A queue that cannot be read raises, which sets off the function's alarm. It must not pass for empty.
        """
        failed = [region for region in regions if _dead_letters(aws, region).status == "failed"]
        fault = BlindSpot(
            f"Events from {', '.join(failed)} could not be forwarded to Guardian",
            "They are kept as dead letters for 14 days, and are not judged until they are sent again.",
            "Mend what `guardian doctor` reports, and run\n  guardian redrive",
            Severity.WARNING,
        )
        return self._follow("forwarding", fault if failed else None, "No dead letters are left.")

    def check_sweep(self, every: float) -> bool:
        status, fault = sweeps.status(self.store), None
        if self.now > (status.last_finished or status.last_started or self.now) + every + LONGEST_SWEEP:
            fault = BlindSpot(
                f"Guardian has not finished a sweep for {spoken(every + LONGEST_SWEEP)}",
                "Harm that events missed is not found.",
                "Read the sweep function's log, and run\n  guardian doctor",
                Severity.WARNING,
            )
        elif status.read_nothing:
            fault = BlindSpot(
                "Guardian's sweep could not read the account",
                f"No harm can be confirmed, and none that events missed is found. {status.unread[0]}",
                "Exempt Guardian's roles from the SCP or boundary that denies them. For every failure, run\n"
                "  guardian doctor",
            )
        return self._follow("sweep", fault, "A sweep has read the account again.")

    def _failed(
        self, cause: str, look: Callable[[str], Diagnosis], regions: Sequence[str]
    ) -> list[Check] | None:
        """None if a region of the open finding cannot be checked just now: a throttle mends nothing."""
        checks = [checked(cause, partial(look, region), region) for region in regions]
        if unknown := [each.region for each in checks if each.status == "unknown"]:
            before, _ = self._load(cause)
            if before and before.end is None and any(f" {each}" in before.finding.title for each in unknown):
                return None
        return [each for each in checks if each.status == "failed"]

    def _follow(self, cause: str, fault: BlindSpot | None, mended: str) -> bool:
        """Open, update or resolve the cause's finding, if the fault is not as it was."""
        before, token = self._load(cause)
        ongoing = before if before and before.end is None else None
        revision = before.revision + 1 if before else 0
        if fault and not (ongoing and ongoing.finding.title == fault.title):
            record = self._record(cause, fault, revision)
            return self._commit(record, token, "updated" if ongoing else "opened", record.told)
        if fault or not ongoing:
            return False
        record = replace(ongoing, end=self.now, changed=self.now, revision=revision)
        if ongoing.closed_by:  # `guardian resolve` has told the destinations already.
            return self._commit(record, token, "resolved", ())
        finding = replace(
            record.finding, status=Status.RESOLVED, resolved_at=iso(self.now), resolution=mended
        )
        return self._commit(replace(record, finding=finding), token, "resolved", ongoing.told)

    def _id(self, cause: str) -> str:
        # With the account in it, since accounts may share a PagerDuty service, which deduplicates by id.
        return hashlib.blake2b(f"{Rule.BLIND} {self.account} {cause}".encode(), digest_size=6).hexdigest()

    def _load(self, cause: str) -> tuple[Record | None, str | None]:
        row = self.store.get(findings.key_of(self._id(cause)))
        return (decode(row.body, Record), row.token) if row else (None, None)

    def _record(self, cause: str, fault: BlindSpot, revision: int) -> Record:
        finding = Finding(
            id=self._id(cause),
            rule=Rule.BLIND,
            status=Status.OPEN,
            resource=f"arn:{partition_of(self.home)}:iam::{self.account}:root",
            account=self.account,
            region=self.home,
            confirmed=True,
            opened_at=iso(self.now),
            **fault._asdict(),
        )
        return Record(
            finding=finding,
            subject=f"{Rule.BLIND}#{cause}",
            key=finding.resource,
            start=self.now,
            changed=self.now,
            revision=revision,
            # Like an alarm, it reaches the topic whatever the routes say.
            told=tuple(dict.fromkeys((SNS, *self.route(finding, {})))),
        )

    def _commit(self, record: Record, token: str | None, change: AlertKind, to: Sequence[str]) -> bool:
        alert = partial(
            Alert, change=change, finding=record.finding, revision=record.revision, queued=self.now
        )
        row, alerts = findings.row_of(record), [outbox.row_of(alert(destination=name)) for name in to]
        return self.store.commit([row, *alerts], expect={row.key: token}) and bool(alerts)


def _regions_of(checks: list[Check]) -> str:
    return ", ".join(str(each.region) for each in checks)


def _dead_letters(aws: Aws, region: str) -> Diagnosis:
    depth = "ApproximateNumberOfMessages"
    try:
        url = aws.call("sqs", region, "GetQueueUrl", QueueName=DEAD_LETTER_QUEUE)["QueueUrl"]
        reply = aws.call("sqs", region, "GetQueueAttributes", QueueUrl=url, AttributeNames=[depth])
    except AwsError as error:
        if is_missing(error):
            return Diagnosis("ok", "That region's stack is deployed after this one.")
        raise
    count = int(reply["Attributes"][depth])
    return Diagnosis("failed" if count else "ok", f"It has {count:,} dead letters.")

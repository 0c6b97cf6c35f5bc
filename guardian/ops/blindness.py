"""Alerts when Guardian itself cannot see: events do not reach it, or it cannot read or judge what is there.

Each spell of each cause is one finding of the rule `blind`. It is alerted when it begins and when it ends,
however often the sweep function looks in between.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from guardian.aws.install import BUS, DEAD_LETTER_QUEUE, find_pointer
from guardian.engine.engine import Route
from guardian.model.arns import partition_of
from guardian.model.errors import AwsError
from guardian.model.findings import LIST_CAP, Finding, Rule, Severity, Status
from guardian.model.reading import Aws
from guardian.model.spelling import counted
from guardian.model.times import HOUR, Clock, iso, spoken
from guardian.ops import event_rules, progress, trails, unjudged
from guardian.ops.checks import DEPLOY, Check, Diagnosis, checked
from guardian.services.sqs import is_missing
from guardian.settings.alerts import SNS
from guardian.store import findings, outbox, sweeps
from guardian.store.codec import decode
from guardian.store.findings import Record
from guardian.store.outbox import Alert, AlertKind
from guardian.store.table import Key, Row, Store

LONGEST_SWEEP = 12 * HOUR
_EXEMPT = (
    "Exempt Guardian's roles from the SCP or boundary that denies them. For every failure, run\n"
    "  guardian doctor"
)
_LOSE_EVENTS = {"trail", "rules", "forwarding"}
"""When one of these ends, only a sweep can find what happened meanwhile."""


class BlindSpot(NamedTuple):
    title: str
    """A new title, such as one that names another region, is alerted as an update."""
    impact: str
    fix: str
    severity: Severity = Severity.CRITICAL
    affected: tuple[str, ...] = ()


@dataclass(frozen=True)
class Blindness:
    """Each check returns whether it changed a finding."""

    store: Store
    route: Route
    account: str
    home: str
    clock: Clock

    def check_trails(self, aws: Aws, regions: Sequence[str]) -> bool:
        """One finding for all regions, as one StopLogging blinds them all."""
        look, title = partial(trails.check, aws), "Guardian gets no API calls from {}"
        return self._check_regions("trail", look, regions, title, "A trail is logging again.")

    def check_rules(self, aws: Aws, regions: Sequence[str]) -> bool:
        """A rule that is disabled or deleted drops events, and leaves no dead letter and no failed metric."""
        look, title = partial(self._rules, aws), "Guardian's rules do not pass on the events of {}"
        return self._check_regions("rules", look, regions, title, "Every rule passes events on again.")

    def check_judgements(self) -> bool:
        streaks, fault = unjudged.lasting(self.store, self.clock()), None
        if streaks:
            more = f" and {counted(len(streaks) - 1, 'other resource')}" if len(streaks) > 1 else ""
            fault = BlindSpot(
                f"Guardian cannot judge {streaks[0].key}{more}",
                f"No harm to what it names is alerted, since every try fails: {streaks[0].error}",
                "Read the work function's log. If it names no permission or quota, report the fault.",
                Severity.WARNING,
                tuple(each.key for each in streaks),
            )
        return self._follow("judgement", fault, "Everything is being judged again.")

    def check_forwarding(self, aws: Aws, regions: Sequence[str]) -> bool:
        """An alarm cannot watch a queue in another region, so the sweep function looks at them.

        A queue that cannot be read raises, which sets off the function's alarm. It must not pass for empty.
        """
        failed = [region for region in regions if has_dead_letters(aws, region)]
        fault = BlindSpot(
            f"Events from {', '.join(failed)} could not be forwarded to Guardian",
            "They are kept as dead letters for 14 days, and are not judged until they are sent again.",
            "Mend what `guardian doctor` reports, and run\n  guardian redrive",
            Severity.WARNING,
        )
        return self._follow("forwarding", fault if failed else None, "No dead letters are left.")

    def check_sweep(self, every: float) -> bool:
        status, fault, now = sweeps.status(self.store), None, self.clock()
        if now > (status.last_finished or status.last_started or now) + every + LONGEST_SWEEP:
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
                _EXEMPT,
            )
        return self._follow("sweep", fault, "A sweep has read the account again.")

    def _rules(self, aws: Aws, region: str) -> Diagnosis:
        pointer = find_pointer(aws, region)
        if pointer and pointer.home_region == self.home:
            return event_rules.check(aws, region, pointer, BUS if region == self.home else None)
        status = sweeps.status(self.store)
        if status.last_started is None or (status.is_wider and self.clock() < status.last_started + HOUR):
            return Diagnosis("unknown", "That region's stack is deployed after this one.")
        return Diagnosis("failed", f"No stack in {region} forwards to {self.home}.", DEPLOY)

    def _check_regions(
        self, cause: str, look: Callable[[str], Diagnosis], regions: Sequence[str], title: str, mended: str
    ) -> bool:
        checks = [checked(cause, partial(look, region), region) for region in regions]
        has_news = self._follow_denials(cause, checks)
        if unknown := [each.region for each in checks if each.status == "unknown"]:
            before, _ = self._load(cause)
            if before and before.end is None and any(f" {each}" in before.finding.title for each in unknown):
                return has_news  # A throttle mends nothing.
        failed = [each for each in checks if each.status == "failed"]
        causes = " ".join(dict.fromkeys(each.detail for each in failed))
        fault = BlindSpot(
            title.format(_regions_of(failed)),
            f"{causes} Until that is mended, only the sweep finds harm there, and hours late.",
            " ".join(dict.fromkeys(str(each.fix) for each in failed)),
        )
        return self._follow(cause, fault if failed else None, mended) or has_news

    def _follow_denials(self, cause: str, checks: Sequence[Check]) -> bool:
        """A throttle passes by itself. A denial does not, and would hide a stopped trail for good."""
        unknown, fault = [each for each in checks if each.status == "unknown"], None
        if denied := [each for each in unknown if progress.is_denial(each.detail)]:
            title = f"Guardian may not check its {cause} in {_regions_of(denied)}"
            impact = f"It would not notice if events stopped. {denied[0].detail}"
            fault = BlindSpot(title, impact, _EXEMPT, Severity.WARNING)
        return bool(denied or not unknown) and self._follow(
            f"{cause} denied", fault, f"Guardian may check its {cause} again."
        )

    def _follow(self, cause: str, fault: BlindSpot | None, mended: str) -> bool:
        """Open, update or resolve the cause's finding, if the fault is not as it was."""
        before, token = self._load(cause)
        ongoing, now = before if before and before.end is None else None, self.clock()
        if (fault and fault.title) == (ongoing and ongoing.finding.title):
            return False
        rows: list[Row] = []
        if ongoing and cause in _LOSE_EVENTS:  # Also if the title changes, as when one region of two returns.
            rows.append(sweeps.request_row(now))
        if ongoing and (ongoing.closed_by or not fault):
            rows += _ended(ongoing, mended, now)
            ongoing = None
        if fault:
            spell = f"{cause} after {before.finding.id}" if before else cause
            record = self._record(cause, spell, fault, ongoing, now)
            rows += _announced(record, "updated" if ongoing else "opened")
            rows.append(Row(_latest_key(cause), record.finding.id))
        latest = findings.key_of(before.finding.id if before else self._id(cause))
        return self.store.commit(rows, expect={latest: token})

    def _id(self, spell: str) -> str:
        # With the account in it, since accounts may share a PagerDuty service, which deduplicates by id.
        return hashlib.blake2b(f"{Rule.BLIND} {self.account} {spell}".encode(), digest_size=6).hexdigest()

    def _load(self, cause: str) -> tuple[Record | None, str | None]:
        """The cause's latest spell. Its first has an id that the cause alone gives."""
        latest = self.store.get(_latest_key(cause))
        row = self.store.get(findings.key_of(latest.body if latest else self._id(cause)))
        return (decode(row.body, Record), row.token) if row else (None, None)

    def _record(self, cause: str, spell: str, fault: BlindSpot, ongoing: Record | None, now: float) -> Record:
        start = ongoing.start if ongoing else now
        finding = Finding(
            id=ongoing.finding.id if ongoing else self._id(spell),
            rule=Rule.BLIND,
            status=Status.OPEN,
            resource=f"arn:{partition_of(self.home)}:iam::{self.account}:root",
            account=self.account,
            region=self.home,
            confirmed=True,
            opened_at=iso(start),
            affected_total=len(fault.affected),
            **fault._replace(affected=fault.affected[:LIST_CAP])._asdict(),
        )
        record = Record(
            finding=finding,
            subject=f"{Rule.BLIND}#{cause}",
            key=finding.resource,
            start=start,
            changed=now,
            revision=ongoing.revision + 1 if ongoing else 0,
        )
        # Like an alarm, it reaches the topic whatever the routes say.
        told = (SNS, *(ongoing.told if ongoing else ()), *self.route(record))
        return replace(record, told=tuple(dict.fromkeys(told)))


def _latest_key(cause: str) -> Key:
    return Key("blind#latest", cause)


def _ended(ongoing: Record, mended: str, now: float) -> list[Row]:
    record = replace(ongoing, end=now, changed=now, revision=ongoing.revision + 1)
    if ongoing.closed_by:  # `guardian resolve` has told the destinations already.
        return [findings.row_of(record)]
    finding = replace(
        record.finding,
        status=Status.RESOLVED,
        resolved_at=iso(now),
        resolution=mended,
        title=f"{mended.removesuffix('.')}, after {spoken(now - ongoing.start)}",
        impact=f"Until then: {ongoing.finding.title}.",
        fix="Nothing more is needed.",
    )
    return _announced(replace(record, finding=finding), "resolved")


def _announced(record: Record, change: AlertKind) -> list[Row]:
    alert = partial(
        Alert, change=change, finding=record.finding, revision=record.revision, queued=record.changed
    )
    return [findings.row_of(record), *(outbox.row_of(alert(destination=name)) for name in record.told)]


def _regions_of(checks: list[Check]) -> str:
    return ", ".join(str(each.region) for each in checks)


def has_dead_letters(aws: Aws, region: str) -> bool:
    depth = "ApproximateNumberOfMessages"
    try:
        url = aws.call("sqs", region, "GetQueueUrl", QueueName=DEAD_LETTER_QUEUE)["QueueUrl"]
        reply = aws.call("sqs", region, "GetQueueAttributes", QueueUrl=url, AttributeNames=[depth])
    except AwsError as error:
        if is_missing(error):
            return False  # A forwarding region's stack is deployed after this one.
        raise
    return int(reply["Attributes"][depth]) > 0

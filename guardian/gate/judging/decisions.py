"""What becomes of a call, given what was found and what the user asked for."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from guardian.check.result import CheckFinding, Result
from guardian.check.summary import verdict_line
from guardian.gate.judge import Refusal, Resend
from guardian.gate.judging import wording
from guardian.gate.judging.assessment import Assessment
from guardian.gate.judging.exceptions import Exceptions
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.judging.stack import InstalledStacks
from guardian.gate.judging.step import PendingCall
from guardian.gate.options import Options
from guardian.gate.report import CallRecord, Decision
from guardian.model.findings import Finding, Severity

log = logging.getLogger("guardian.gate")

RETRY_SECONDS = 2
_WARNINGS = {
    "would-hold": "Report only: would hold %s, and refuse it unless its users leave: %s",
    "would-refuse": "Report only: would refuse %s: %s",
    "unchecked": "The gate is passing %s unchecked, since %s",
}


class _Excuse(NamedTuple):
    """Why a call need not wait for the users that it would harm."""

    decision: Decision
    reason: str
    opens_gap: bool = False


class Decider:
    def __init__(self, options: Options, exceptions: Exceptions, stacks: InstalledStacks) -> None:
        self._options = options
        self._exceptions = exceptions
        self._stacks = stacks
        self._unused: set[str] = set()
        """The ids of the calls whose targets were proved unused."""
        self._waited_for_users: set[str] = set()
        self.plan: CheckedPlan | None = None
        self._refused: Decision = "would-refuse" if options.report_only else "refused"
        self.wait = 0 if options.report_only else options.wait
        self.records: list[CallRecord] = []
        self.gaps: set[str] = set()
        """The ids of the calls that passed because the plan mends what they break."""

    def must_wait(self, steps: Sequence[PendingCall], found: Assessment) -> bool:
        if any(map(self._stops, found.losses)):
            return False
        if found.harms and not all(self._excuse(step, found) for step in steps):
            self._waited_for_users.update(key for step in steps for key in step.keys)
            return True
        return any(self._lacks_a_read(step, found) for step in steps)

    def awaits_update(self, found: Assessment) -> bool:
        """Is a user on its way to where the plan moves it? `--wait` does not apply to that."""
        return found.is_moving and self.plan is not None and not self._options.report_only

    def announce_wait(self, step: PendingCall, found: Assessment) -> None:
        until = "until an update ends" if self.awaits_update(found) else f"for up to {self.wait:g} s"
        why = wording.harm(step, found) if found.harms else wording.doubt(found.unknown)
        log.info("Holding %s %s: %s.", step, until, why)

    def decide(self, step: PendingCall, found: Assessment, held: float) -> Refusal | None:
        if not (found.is_used or found.unknown or self._options.report_only):
            self._unused.add(step.call.id)
        excuse = self._excuse(step, found) if found.harms or found.mismatches else None
        decision, reason = self._decision(step, found, excuse, held)
        if excuse and excuse.opens_gap and decision != "refused":
            self.gaps.add(step.call.id)
        if decision == "refused" and (found.harms or found.mismatches or found.losses):
            self._stacks.record_refusal(step, found.users)
        return self._announce(str(step), self.record(step, decision, reason, held, found.users))

    def on_unchecked(self, operation: str, why: str) -> Refusal | None:
        """For a call whose target could not even be worked out."""
        decision, reason = self._unchecked([why])
        self.records.append(CallRecord(call=operation, resource=None, decision=decision, reason=reason))
        return self._announce(operation, self.records[-1])

    def on_stack(self, operation: str, stack: str, checked: Result) -> Refusal | None:
        """For a call that the check has judged. What it found has been printed."""
        decision: Decision = "allowed" if any(each.allowed for each in checked.findings) else "passed"
        decision, reason = "warned" if checked.harms else decision, verdict_line(checked)
        if harms := self.stopping(checked):
            decision, reason = self._refused, wording.refused_stack(harms)
        elif not checked.has_verdict:
            decision, reason = self._unchecked([each.reason for each in checked.unjudged])
        users = tuple(dict.fromkeys(user for each in checked.harms for user in each.affected))
        record = CallRecord(call=operation, resource=stack, decision=decision, reason=reason, affected=users)
        self.records.append(record)
        return self._announce(f"{operation} on stack {stack}", record)

    def stopping(self, checked: Result) -> list[CheckFinding]:
        """As with a plan, `--fail-on never` does not pass a critical call."""
        asked = self._options.fail_on or Severity.CRITICAL
        least = min(asked.rank, Severity.WARNING.rank) if self._options.strict else asked.rank
        return [each for each in checked.findings if each.severity.rank >= least and not each.allowed]

    def record(
        self, step: PendingCall, decision: Decision, reason: str, held: float, users: Sequence[str] = ()
    ) -> CallRecord:
        record = CallRecord(
            call=step.call.name,
            resource=step.arns[0],
            decision=decision,
            reason=reason,
            held_seconds=round(held, 1),
            affected=tuple(users),
        )
        if reason:
            self.records.append(record)
        return record

    async def release_holds(self, step: PendingCall) -> Resend | None:
        """A stack lifts a hold seconds after the last user has left. The gate already knows."""
        return await self._stacks.release_holds(step) if step.call.id in self._unused else None

    def _decision(
        self, step: PendingCall, found: Assessment, excuse: _Excuse | None, held: float
    ) -> tuple[Decision, str]:
        """Each reason completes "Passing DeleteRole on role orders: ...", or the same with "Refused"."""
        if lost := next(filter(self._stops, found.losses), None):
            return self._refused, wording.refused_loss(lost)
        if found.harms and not excuse and self._options.report_only:
            return "would-hold", f"{wording.harm(step, found)}."
        if found.harms and not excuse:
            return "refused", wording.refusal(step, found, held, self.plan)
        if excuse and excuse.decision == "allowed":
            return "allowed", excuse.reason
        if (foretold := self._foretold(step)) and not self._allowed(step, found):
            return self._refused, wording.foretold(foretold)
        if self._lacks_a_read(step, found):
            return self._refused, wording.unreadable(found.unknown)
        if found.mismatches and self._options.strict:
            return self._refused, f"with --strict, a version must fit. {wording.mismatch(found.mismatches)}"
        if found.mismatches:
            return "warned", f"AWS may correct it. {wording.mismatch(found.mismatches)}"
        if found.unknown and not self._allowed(step, found):
            return self._unchecked(found.unknown)
        if found.losses and not excuse:
            return self._passed_loss(found.losses[0])
        ended = "its reads worked" if self._waited_for_users.isdisjoint(step.keys) else "its users left"
        return excuse[:2] if excuse else ("passed", f"{ended} after {held:.0f} s." if held else "")

    def _stops(self, loss: Finding) -> bool:
        is_severe = loss.severity is Severity.CRITICAL or self._options.strict
        return is_severe and not self._exceptions.reason(loss.resource, loss.rule, self.plan)

    def _passed_loss(self, loss: Finding) -> tuple[Decision, str]:
        if allowed := self._exceptions.reason(loss.resource, loss.rule, self.plan):
            return "allowed", f"{wording.loss(loss)} That is allowed ({allowed})."
        return "warned", f"{wording.loss(loss)} That is not critical, so only --strict stops it."

    def _foretold(self, step: PendingCall) -> CheckFinding | None:
        """A plan shows harm that no one call does, as when a function comes back without its permission."""
        has_seen_users_leave = not self._waited_for_users.isdisjoint(step.keys)
        return self.plan.critical(step.removed) if self.plan and not has_seen_users_leave else None

    def _lacks_a_read(self, step: PendingCall, found: Assessment) -> bool:
        """Not even --fail-open strips a role that is in use, and whose policies cannot be read."""
        may_pass = self._options.fail_open and not found.is_used_and_unread
        return bool(found.unknown) and not may_pass and not self._allowed(step, found)

    def _excuse(self, step: PendingCall, found: Assessment) -> _Excuse | None:
        harm = wording.harm(step, found) if found.harms else "its version may not fit"
        if allowed := self._allowed(step, found):
            says = "--allow says" if allowed.startswith("--allow") else f"[[allow]] says ({allowed})"
            return _Excuse("allowed", f"{harm}, and that is allowed, as {says}.")
        if not found.harms:
            return None
        if found.is_teardown:
            return _Excuse("passed", f"{harm}, which this run is taking down.")
        if plan := self.plan:
            lasting = [each for each in found.in_use if not plan.deletes_users(each)]
            if not lasting:
                return _Excuse("passed", f"{harm}, which the plan deletes too.")
            if all(closings := list(map(plan.closes_gap, lasting))):
                return _Excuse("passed", f"{harm}, but the plan {closings[0]}.", opens_gap=True)
        if found.is_advisory and not self._options.strict:
            return _Excuse("warned", f"{harm}. That harm is not critical, so only --strict stops it.")
        return None

    def _allowed(self, step: PendingCall, found: Assessment) -> str | None:
        """One call may remove many things, of which only those in use need allowing."""
        reason = partial(self._exceptions.reason, plan=self.plan)
        by_target = [reason(arn, None) for arn in step.removed or step.arns]
        by_harm = [reason(each.resource, each.rule) for each in (*found.harms, *found.mismatches)]
        return next((reasons[0] for reasons in (by_target, by_harm) if reasons and all(reasons)), None)

    def _unchecked(self, reasons: Sequence[str]) -> tuple[Decision, str]:
        if self._options.fail_open:
            return "unchecked", f"{wording.doubt(reasons)}."
        return self._refused, wording.unreadable(reasons)

    def _announce(self, what: str, record: CallRecord) -> Refusal | None:
        if record.decision == "refused":
            log.error("Refused %s: %s", what, record.reason)
            return Refusal(f"Guardian refused {what}: {record.reason}")
        if record.reason:
            log.warning(_WARNINGS.get(record.decision, "Passing %s: %s"), what, record.reason)
        return None

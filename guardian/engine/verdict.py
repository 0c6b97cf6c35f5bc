"""Compares the episodes that the facts show now with the findings on record, and decides what changes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from guardian.engine import announce, confirmation, recurrence, wording
from guardian.engine.engine import Engine
from guardian.engine.observe import Observation
from guardian.engine.pruning import KEEP_ALL
from guardian.engine.verification import Verifier
from guardian.graph.freshness import FRESH
from guardian.model.decisions import log_decision
from guardian.model.findings import LIST_CAP, Evidence, Finding, Pending, Rule, Severity, Status
from guardian.model.times import HOUR, MINUTE, NEVER, iso
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.store import sweeps
from guardian.store.findings import Record

PATIENCE = 5 * MINUTE
"""What cannot be confirmed in this time is alerted as unconfirmed."""
_WITHDRAWN = "Withdrawn: later events show that it did no lasting harm, or another finding has taken it over."

Pair = tuple[Episode, Record | None]
"""An episode, and its finding if it has one."""


@dataclass(frozen=True, slots=True)
class Revision:
    before: Record | None
    after: Record | None

    def log(self) -> None:
        record = self.after or self.before
        assert record, "a revision changes something"
        finding = record.finding
        if self.after is None or finding.resolution == _WITHDRAWN:
            decision = "withdrawn"
        elif _is_open(self.after):
            decision = "updated" if _is_open(self.before) else "opened"
        else:
            decision = "resolved" if _is_open(self.before) else "recorded"
        fields = {
            "severity": finding.severity,
            "confirmed": finding.confirmed,
            "affected": finding.affected_total,
        }
        log_decision(decision, finding.resource, rule=finding.rule, finding=finding.id, **fields)


@dataclass(slots=True)
class Verdict:
    revisions: list[Revision] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    """The ids of the findings that can still change."""
    pending: list[Pending] = field(default_factory=list)
    next_due: float = NEVER
    unconfirmed: str | None = None
    """Why live reads could not confirm a harm."""


def needs_proof(context: RuleContext, episode: Episode, record: Record | None) -> bool:
    """Is it a harm that live reads have yet to confirm?"""
    if episode.standing(context.now) is not Standing.HARM:
        return False
    if episode.is_instant:
        return not _is_above_info(record)
    if record and record.closed_by:
        return recurrence.outgrown_at(context, episode, record) <= context.now
    is_settled = record and record.is_open_harm and record.finding.confirmed
    return not episode.is_over(context.now) and not is_settled


def decide(
    engine: Engine,
    context: RuleContext,
    pairs: Sequence[Pair],
    records: Sequence[Record],
    verifier: Verifier,
    undecided: Collection[Rule] = (),
) -> Verdict:
    """For the `undecided` rules, some users have not been looked at. So no finding of theirs may close."""
    decision = _Decision(engine, context, verifier)
    paired = {record.finding.id for _, record in pairs if record}
    outcomes = [outcome for episode, record in pairs for outcome in decision.outcomes(episode, record)]
    outcomes += [(each, decision.withdrawn(each)) for each in records if each.finding.id not in paired]
    for before, after in outcomes:
        is_too_soon = before and before.finding.rule in undecided and _is_open(before) and not _is_open(after)
        decision.note(before, before if is_too_soon else after)
    return decision.verdict


@dataclass(slots=True)
class _Decision:
    engine: Engine
    context: RuleContext
    verifier: Verifier
    verdict: Verdict = field(default_factory=Verdict)

    def note(self, before: Record | None, after: Record | None) -> None:
        if after != before:
            after = after and replace(after, changed=self.context.now, revision=after.revision + 1)
            self.verdict.revisions.append(Revision(before, after))
        if after and (after.end is None or self._can_be_corrected(after)):
            self.verdict.current.append(after.finding.id)

    def outcomes(self, episode: Episode, record: Record | None) -> list[tuple[Record | None, Record | None]]:
        """Its finding, before and after. One that was closed by hand gets a successor if the harm grows."""
        if not (record and record.closed_by):
            return [(record, self.judged(episode, record))]
        now = self.context.now
        if (due := recurrence.outgrown_at(self.context, episode, record)) > now:
            self._wait(episode, due)
            self._look_again(min(due, episode.next_change(now)))
        elif (
            successor := self.judged(episode, recurrence.successor(record, now))
        ) and successor.is_open_harm:
            return [(record, replace(record, end=now, successor=successor.finding.id)), (None, successor)]
        if not episode.is_over(now):
            return [(record, replace(record, end=None))]
        return [(record, record if self._is_final(record) else replace(record, end=episode.end))]

    def judged(self, episode: Episode, record: Record | None) -> Record | None:
        """What an episode's finding should be now. None: there should be none.

        over, and its finding is final                left as it is
        nothing, or a doubt that no read can settle   withdrawn
        pending                                       left as it is
        info, or a harm that needs no more proof      recorded
        a harm that needs proof                       recorded once reads confirm it, or patience runs out
        """
        now, standing = self.context.now, episode.standing(self.context.now)
        if record and self._is_final(record) and episode.is_over(now):
            return record
        if episode.is_doubtful and not self._may_be_proved(episode, record):
            return record and self.withdrawn(record)
        self._look_again(episode.next_change(now))
        if standing is Standing.NOTHING or (standing is Standing.INFO and episode.is_doubtful and not record):
            return record and self.withdrawn(record)
        if standing is Standing.PENDING:
            self._wait(episode, min(episode.due, episode.noted))
            return record
        if standing is Standing.INFO and not episode.is_over(now) and now < episode.due:
            self._wait(episode, episode.due)
        if not (self.engine.confirms and needs_proof(self.context, episode, record)):
            return self._recorded(episode, record)
        if proof := confirmation.proof(self.context, episode, self.verifier):
            return self._recorded(episode, record, proof)
        return self._unconfirmed(episode, record)

    def withdrawn(self, record: Record) -> Record | None:
        """The facts no longer show this finding. If anybody was told of it, it stays, to say so."""
        finding, end = record.finding, self.context.now if record.end is None else record.end
        was_reported = _was_reported(record)
        if record.closed_by or self._is_final(record):
            return replace(record, end=end)
        is_past_correction = not self._can_be_corrected(record) or (
            was_reported and not _is_above_info(record)
        )
        if finding.status is Status.RESOLVED and is_past_correction:
            return record
        if not was_reported:
            return None
        finding = replace(
            finding,
            status=Status.RESOLVED,
            severity=Severity.INFO,
            resolved_at=finding.resolved_at or iso(self.context.now),
            resolution=_WITHDRAWN,
        )
        return replace(record, finding=finding, end=end)

    def _may_be_proved(self, episode: Episode, record: Record | None) -> bool:
        """A doubtful episode counts only if a live read has shown it, or still can."""
        if record is None:
            return self.engine.confirms and not episode.is_over(self.context.now)
        return self.engine.confirms or record.finding.confirmed

    def _unconfirmed(self, episode: Episode, record: Record | None) -> Record | None:
        """Reads have proved nothing. Try again soon, and alert without them once patience has run out."""
        waited = self.context.now - max(episode.due, episode.cause.received)
        self._look_again(self.context.now + min(max(FRESH, waited / 10), 6 * HOUR))
        self.verdict.unconfirmed = confirmation.why_unknown(self.verifier.seen.values())
        is_patient = episode.is_doubtful or (waited < PATIENCE and not self.engine.at_once)
        if is_patient and not (record and record.is_open_harm):
            return record
        return self._recorded(episode, record, unknown=self.verdict.unconfirmed)

    def _recorded(
        self,
        episode: Episode,
        record: Record | None,
        proof: Sequence[Observation] = (),
        unknown: str | None = None,
    ) -> Record:
        context = self.context
        end = episode.end if episode.is_over(context.now) else None
        # A read says that a harm has ended, but not when. It may never have outlasted the settling period.
        is_unproved = episode.closed is not None and episode.closed.is_read and not _is_above_info(record)
        is_harm = episode.standing(context.now) is Standing.HARM and not is_unproved
        identifier = record.finding.id if record else wording.finding_id(context, episode)
        finding = wording.describe(context, episode, identifier=identifier, is_harm=is_harm)
        evidence = wording.in_order(
            [*wording.evidence_of(episode), *map(_evidence, proof), *self._evidence_to_keep(record)]
        )
        is_confirmed = bool(proof) or bool(record and record.finding.confirmed and not unknown)
        unknown = None if is_confirmed else unknown or (record.finding.unknown if record else None)
        if episode.rule is Rule.DATA_LOST and self.verifier.why_unweighed:
            unknown = self.verifier.why_unweighed
            if context.now < episode.start + HOUR:  # A throttled read must not hide that it was busy.
                self._look_again(context.now + 5 * MINUTE)
        finding = replace(
            finding,
            opened_at=max(finding.opened_at, record.took_over_at if record else ""),
            confirmed=is_confirmed,
            unknown=unknown,
            preexisting=record.finding.preexisting if record else self._is_preexisting(episode),
            evidence=wording.capped(evidence),
            evidence_total=len(evidence),
            affected_total=_affected_total(context, finding),
        )
        key, start = self.engine.catalog.key(episode.resource), max(episode.start, 0)
        known = record or Record(
            finding=finding, subject=context.key, key=key, start=start, changed=context.now
        )
        after = replace(
            known,
            finding=finding,
            key=key,
            start=start,
            end=end,
            tags=context.timeline.tags or known.tags,
            affected_tags=announce.affected_tags(context, finding, episode.uses),
        )
        return _with_earlier_start(after, record) if record and self._may_lack_past(record) else after

    def _may_lack_past(self, record: Record) -> bool:
        """Its first sufferers may be out of sight: their facts pruned, or they left out of a crowd."""
        return self._may_be_pruned(record) or self.context.crowd is not None

    def _may_be_pruned(self, record: Record) -> bool:
        return self.engine.is_deployed and record.start <= self.context.now - KEEP_ALL

    def _is_final(self, record: Record) -> bool:
        """A function that left a deleted role is pruned in time. That must not pass for a late correction.

        A redrive gives old events in any order, so what nobody knows of can still be corrected for a while.
        """
        is_provisional = not _was_reported(record) and self._can_be_corrected(record)
        return record.end is not None and self._may_be_pruned(record) and not is_provisional

    def _evidence_to_keep(self, record: Record | None) -> list[Evidence]:
        """What the facts no longer show: the reads that confirmed the finding, and whatever was pruned."""
        earlier = record.finding.evidence if record else ()
        return [each for each in earlier if self.engine.is_deployed or each.event_id.startswith("read-")]

    def _is_preexisting(self, episode: Episode) -> bool:
        if not episode.cause.is_read:
            return False
        judged = sweeps.status(self.engine.store).first_judged
        return judged is None or episode.cause.at <= judged

    def _can_be_corrected(self, record: Record) -> bool:
        return record.changed >= self.context.now - self.engine.correctable

    def _wait(self, episode: Episode, due: float) -> None:
        if due < NEVER:
            self.verdict.pending.append(
                Pending(rule=episode.rule, resource=episode.resource, due_at=iso(due))
            )

    def _look_again(self, at: float) -> None:
        self.verdict.next_due = min(self.verdict.next_due, at)


def _with_earlier_start(after: Record, before: Record) -> Record:
    earlier = before.finding
    finding = replace(after.finding, evidence_total=max(after.finding.evidence_total, earlier.evidence_total))
    if before.start < after.start:
        finding = replace(finding, opened_at=max(earlier.opened_at, before.took_over_at), actor=earlier.actor)
    return replace(after, finding=finding, start=min(before.start, after.start))


def _affected_total(context: RuleContext, finding: Finding) -> int:
    """In a crowd, an episode has only the users that fill the finding's list."""
    counted = context.crowd.headcount(finding.rule).affected if context.crowd else 0
    return max(finding.affected_total, counted if finding.affected_total >= LIST_CAP else 0)


def _evidence(read: Observation) -> Evidence:
    return Evidence(event_id=read.source.id, time=iso(read.at), name=read.source.name, resource=read.arn)


def _was_reported(record: Record) -> bool:
    return bool(record.told or record.finding.confirmed)


def _is_above_info(record: Record | None) -> bool:
    return record is not None and record.finding.severity is not Severity.INFO


def _is_open(record: Record | None) -> bool:
    return record is not None and record.finding.status is Status.OPEN

"""When the command has ended: follow its updates, and say what it left broken."""

import asyncio
import logging
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import asdict, replace

from guardian.check.result import CheckFinding
from guardian.engine.engine import Engine
from guardian.engine.evaluation import Conclusion, Evaluation, evaluate
from guardian.engine.live import MOST_NAMED
from guardian.engine.live_needs import load_needs
from guardian.engine.verification import Verifier
from guardian.gate.judging import wording
from guardian.gate.judging.account_state import AccountState
from guardian.gate.judging.exceptions import Exceptions
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.judging.stack import InstalledStacks
from guardian.graph import freshness
from guardian.graph.policies import may_have_narrowed
from guardian.model.advice import Variant
from guardian.model.errors import Unreadable
from guardian.model.facts import ROUTE, Fact
from guardian.model.findings import Severity
from guardian.model.times import NEVER
from guardian.rules import SPECS
from guardian.rules.episode import RuleContext, sentence
from guardian.rules.left_behind.releases import Releases
from guardian.rules.update_failed import LONGEST_UPDATE

log = logging.getLogger("guardian.gate")

SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
_MOST_FAILED_READS = 5
_CONCURRENCY = (Variant.STRANDED, Variant.DROPPED)
_AN_INSTANT = 0.0001


@dataclass(slots=True)
class PostRunResult:
    findings: list[CheckFinding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why the run must fail, whatever the command said."""
    is_incomplete: bool = False
    has_failed_read: bool = False
    """An update could not be followed, because AWS refused or failed its reads."""


@dataclass(frozen=True, slots=True)
class Intent:
    """What the gate knows of what the run was meant to do."""

    plan: CheckedPlan | None
    has_applied: bool
    """The command was an apply, and it succeeded: it has no step left to take."""
    gaps: frozenset[str]
    """The ids of the calls that passed because the plan mends what they break."""

    def drops_concurrency(self, function: str) -> bool:
        return self.plan.drops_concurrency(function) if self.plan else self.has_applied

    def has_weighed(self, store: str) -> bool:
        return self.plan is not None and self.plan.has_weighed(store)


class PostRunCheck:
    def __init__(
        self,
        states: Sequence[AccountState],
        exceptions: Exceptions,
        intent: Intent,
        stacks: InstalledStacks,
        regions: Collection[str],
    ) -> None:
        self._states = states
        self._exceptions = exceptions
        self._intent = intent
        self._stacks = stacks
        self._regions = regions
        self._lost: dict[str, str] = {}
        """Why an update could not be followed, by key."""
        self._has_failed_read = False
        self._unjudged: list[str] = []

    async def follow(self, seconds: float | None) -> None:
        """Follow the updates for at most `seconds`. If cancelled, `review` still tells what is known."""
        await asyncio.gather(*(self._follow_account(state, seconds) for state in self._states))

    async def review(self) -> PostRunResult:
        review = PostRunResult(notes=[*self._unjudged], has_failed_read=self._has_failed_read)
        for state in self._states:
            for removal in await state.ask(partial(self._review, state, review)):
                self._stacks.record_planned(state, removal)
        review.failures = list(dict.fromkeys(review.failures))
        return review

    async def _follow_account(self, state: AccountState, seconds: float | None) -> None:
        try:
            async with asyncio.timeout(seconds):
                await asyncio.gather(*(self._follow(state, key) for key in state.touched))
        except TimeoutError:
            self._lost = dict.fromkeys(state.touched, f"--follow is {seconds:g} s") | self._lost
        # Saving a policy is never held, since only the end of the run shows whether it lost anything.
        if narrowed := await state.ask(partial(_narrowed, state)):
            try:
                await state.fetch(load_needs, state.live, state.aws, narrowed, self._regions)
            except Unreadable as error:
                self._unjudged.append(f"Whether a policy lost something that is needed is not known: {error}")
        # Users may have left since, by a way that did not pass the gate.
        verifier = state.live.verifier()
        while unverified := await state.ask(partial(_to_verify, state, verifier)):
            if not await state.fetch(verifier.read, unverified):
                break

    async def _follow(self, state: AccountState, key: str) -> None:
        def pending(engine: Engine) -> tuple[str, list[str]]:
            context = engine.context(key)
            return context.arn, _unfinished(state, context)

        arn, slots = await state.ask(pending)
        began, failed_reads, has_said = time.monotonic(), 0, False
        while slots and state.can_read(arn):
            seen = await state.fetch(state.live.read, arn)
            shown = {says.slot for says in seen.reading.statements} if seen.reading else set()
            arn, slots = await state.ask(pending)
            if not slots:
                return
            failed_reads = 0 if seen.is_stale or not shown.isdisjoint(slots) else failed_reads + 1
            if failed_reads >= _MOST_FAILED_READS:
                self._lost[key] = next(iter(seen.unknown), "reads do not show it")
                self._has_failed_read |= bool(seen.errors)
                return
            if not has_said:
                log.info("Following the update of %s. Ctrl-C stops following.", state.catalog.label(arn))
                has_said = True
            # Just after an update, its rollback and a read that lags look alike. Only time tells them apart.
            shortest = freshness.FRESH / 5 if seen.is_stale else SHORTEST_PAUSE
            await asyncio.sleep(min(max((time.monotonic() - began) / 10, shortest), _LONGEST_PAUSE))

    def _review(self, state: AccountState, review: PostRunResult, engine: Engine) -> list[Fact]:
        """Add to the review. Returns the removals that look like harm, and were planned."""
        planned = []
        for evaluation in _evaluations(state, engine):
            context = evaluation.context
            for harm in _harms(state, evaluation):
                if harm.episode.variant is Variant.DROPPED and self._intent.drops_concurrency(context.arn):
                    planned.append(harm.episode.cause)
                    continue
                if SPECS[harm.episode.rule].is_final and self._intent.has_weighed(context.arn):
                    continue
                finding = self._finding(harm)
                review.findings.append(finding)
                if not finding.allowed and (failure := self._failure(harm)):
                    review.failures.append(failure)
            if _unfinished(state, context):
                why = self._lost.get(context.key, "the gate was stopped first").rstrip(".")
                review.notes.append(f"How the update of {context.label()} ends is not known: {why}.")
                review.is_incomplete = True
            if context.key in state.touched:
                review.notes += _aliases_left(context, state.touched[context.key] - _AN_INSTANT)
        return planned

    def _finding(self, harm: Conclusion) -> CheckFinding:
        finding = CheckFinding(**asdict(replace(harm.finding, fix=wording.fix(harm))))
        for arn in (harm.context.arn, finding.resource):
            if reason := self._exceptions.reason(arn, finding.rule, self._intent.plan):
                return replace(finding, severity=Severity.INFO, allowed=reason)
        return finding

    def _failure(self, harm: Conclusion) -> str | None:
        if why := SPECS[harm.episode.rule].fails_run:
            return why
        if not self._intent.gaps.isdisjoint(harm.source_ids):
            return "a gap that the plan was to close is still open"
        if harm.episode.variant in _CONCURRENCY:
            return "provisioned concurrency was left behind"
        return "the run left critical harm" if harm.finding.severity is Severity.CRITICAL else None


def _evaluations(state: AccountState, engine: Engine) -> Iterator[Evaluation]:
    return evaluate(engine.graph(), now=engine.clock(), settling=engine.settling, subjects=state.touched)


def _unfinished(state: AccountState, context: RuleContext) -> list[str]:
    """The slots with an update of this run's that has not ended. One that never does is a failure instead."""
    if context.timeline.kind.read is None:
        return []  # No read could end it. A launch template's name only uses an update to order its facts.
    updates = ((name, slot.unfinished) for name, slot in context.timeline.slots.items())
    return [
        name
        for name, update in updates
        if update
        and update.opened.source.id in state.call_ids
        and context.now - update.start < LONGEST_UPDATE
    ]


def _narrowed(state: AccountState, engine: Engine) -> list[str]:
    graph = engine.graph()
    return [
        graph.arn(key) for key, at in state.touched.items() if may_have_narrowed(graph, key, at - _AN_INSTANT)
    ]


def _harms(state: AccountState, evaluation: Evaluation) -> list[Conclusion]:
    return [each for each in evaluation.conclusions if each.is_open_harm and _is_this_runs(state, each)]


def _is_this_runs(state: AccountState, harm: Conclusion) -> bool:
    match harm.episode.variant:
        case Variant.STRANDED:
            # Each publish adds evidence to what was stranded long ago.
            return harm.episode.start >= state.touched.get(harm.context.key, NEVER)
        case Variant.DROPPED:
            return harm.source_ids <= state.call_ids
        case Variant.MISSED:
            return False  # The alias may be promoted by hand, so it gets only a note.
    return not harm.source_ids.isdisjoint(state.call_ids)


def _to_verify(state: AccountState, verifier: Verifier, engine: Engine) -> list[str]:
    """What to read again before a harm is reported. A failed update has just been read."""
    return [
        arn
        for evaluation in _evaluations(state, engine)
        for harm in _harms(state, evaluation)
        if not SPECS[harm.episode.rule].fails_run
        for arn in (harm.context.arn, *verifier.to_verify(harm.episode.uses, MOST_NAMED))
    ]


def _aliases_left(context: RuleContext, before: float) -> Iterator[str]:
    releases = Releases(context).in_order
    earlier = [release for release in releases if release.start <= before < release.end]
    present = [release for release in releases if release.end > context.now]
    if not (earlier and present):
        return
    for slot in context.timeline.family(ROUTE).values():
        was, now = slot.at(before), slot.current
        if (
            was
            and now
            and earlier[-1].key in was.targets
            and now.targets
            and present[-1].key not in now.targets
        ):
            yield sentence(
                f"{context.label(now.part)} was on the newest version before this run. "
                f"It is on {now.value}, and the newest is now {present[-1].name}."
            )

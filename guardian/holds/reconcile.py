"""Brings one hold a step nearer to what it should be. Each step returns when to look again."""

from itertools import islice

from guardian.engine.observe import Observation, can_read, observe
from guardian.graph.freshness import CLOCK_SLACK
from guardian.holds import notice, scope
from guardian.holds.leaving import STALE, ask_former_users
from guardian.holds.writer import READ_LAG, Writer
from guardian.model.errors import Unreadable
from guardian.model.facts import HOLD, Cleared, Exists, Fact, Tagged
from guardian.model.times import ALWAYS, NEVER
from guardian.rules.blocked import DRY_RUN
from guardian.rules.episode import RuleContext
from guardian.services.holding import TAG_KEY, TAG_VALUE
from guardian.settings.holds import Holds
from guardian.store import holds as stored
from guardian.store.holds import Hold

AT_ONCE = ALWAYS
_USERS_NOTED = 5
_MOST_DOUBTS = 100


def step(writer: Writer, holds: Holds) -> float:
    """Raises `Unreadable` if AWS did not answer, and `LeaseLost` if another writer came first."""
    engine, hold = writer.engine, writer.hold
    context = engine.context(writer.key)
    if holds.mode == "dry-run" and not hold.is_dry_run and hold.state != "off":
        return NEVER  # Left from `enforce`. The stack's clean-up has the permission to take it off.
    is_forced = hold.is_released(context.now) or stored.pause(engine.store, holds.mode) is not None
    until = ALWAYS if is_forced or not can_read(engine, context.arn) else scope.wanted_until(holds, context)
    if until > context.now:
        return min(_keep_on(writer, holds, context), until)
    if hold.state != "off":
        return _take_off(writer, holds, context, is_forced)
    return _keep_off(writer, holds, context)


def _keep_on(writer: Writer, holds: Holds, context: RuleContext) -> float:
    hold, incarnation = writer.hold, context.timeline.incarnation
    is_held = hold.state == "held" and hold.is_dry_run == (holds.mode == "dry-run")
    is_early = context.now < hold.written + READ_LAG
    if hold.have_left:
        writer.save(have_left=())
    if is_held and scope.seems_held(holds, context.timeline) and (hold.is_checked or is_early):
        return NEVER if hold.is_checked else hold.written + READ_LAG
    if hold.state == "given-up" and incarnation and incarnation.start <= hold.written:
        return NEVER
    seen = _read(writer, context.arn)
    context = writer.engine.context(writer.key)
    if scope.wanted_until(holds, context) <= context.now:
        return AT_ONCE
    if (identity := _incarnation(seen)) != hold.incarnation:
        return _place(writer, holds, context, incarnation=identity, put_backs=0, was_told=False)
    if hold.state == "given-up":
        return NEVER
    if not is_held or hold.is_dry_run:
        return _place(writer, holds, context)
    return _check(writer, holds, context, seen)


def _check(writer: Writer, holds: Holds, context: RuleContext, seen: Observation) -> float:
    """We put the tag on, and something suggests that it is not there."""
    hold = writer.hold
    removal = _removal(context, hold)
    is_late_enough = seen.at >= hold.written + READ_LAG
    if removal is None and scope.slot_value(context.timeline) == TAG_VALUE:
        if _shows_tag(seen):
            writer.save(is_checked=hold.is_checked or is_late_enough)
            return NEVER
        if not is_late_enough:
            return hold.written + READ_LAG
    # With no event, only a tag that a read once showed can be said to have been removed.
    if removal is None and (_shows_tag(seen) or not hold.is_checked):
        return _place(writer, holds, context)
    if hold.put_backs < holds.put_backs:
        return _place(writer, holds, context, put_backs=hold.put_backs + 1)
    told = [] if hold.was_told else notice.rows(writer.engine, context, hold.put_backs + 1, removal)
    writer.save(told, state="given-up", was_told=True)
    writer.note("HoldGivenUp", Cleared(HOLD))
    return NEVER


def _removal(context: RuleContext, hold: Hold) -> Fact | None:
    """The event of someone else's taking the tag off, since we last put it on."""
    facts = slot.facts if (slot := context.timeline.slots.get(HOLD)) else ()
    calls = [fact for fact in facts if isinstance(fact.says, Cleared) and fact.source.origin == "call"]
    since = max(hold.written, hold.lifted + CLOCK_SLACK)
    return calls[-1] if calls and calls[-1].at > since else None


def _place(writer: Writer, holds: Holds, context: RuleContext, **changes: object) -> float:
    users = tuple(dict.fromkeys(use.path[0] for use in islice(scope.present_uses(context), _USERS_NOTED)))
    if not writer.place(holds, arn=context.arn, to_ask=users, release=None, **changes):
        raise Unreadable(STALE)
    return AT_ONCE


def _take_off(writer: Writer, holds: Holds, context: RuleContext, is_forced: bool) -> float:
    hold, engine = writer.hold, writer.engine
    if is_forced or not scope.is_chosen(holds, context.timeline.kind):
        writer.lift()
        return AT_ONCE
    if context.timeline.absence or not scope.is_in_scope(holds, context):
        _read(writer, context.arn)
        context = engine.context(writer.key)
        if context.timeline.absence:
            # Its tag went with it. Should that read prove stale, the later check finds the tag again.
            writer.save(state="off", written=context.now, is_checked=False, to_ask=(), incarnation=None)
        elif not scope.is_in_scope(holds, context):
            writer.lift()
        return AT_ONCE
    answers = ask_former_users(engine, writer.key, hold)
    if answers.is_still_used:
        # The read that showed it is on record, and judging that will call us again.
        writer.save(have_left=())
        return engine.clock() + READ_LAG
    if answers.unknown or answers.has_more:
        doubts = tuple(dict.fromkeys((*hold.to_ask, *answers.unknown)))[-_MOST_DOUBTS:]
        writer.save(to_ask=doubts, have_left=(*hold.have_left, *answers.have_left))
        if answers.unknown:
            raise Unreadable(next(iter(answers.unknown.values())))
        return engine.clock()
    if scope.wanted_until(holds, context := engine.context(writer.key)) <= context.now:
        writer.lift(to_ask=())
    # Look again: a new user may have arrived while the tag was coming off.
    return AT_ONCE


def _keep_off(writer: Writer, holds: Holds, context: RuleContext) -> float:
    hold = writer.hold
    returns = hold.release.until if hold.release and hold.is_released(context.now) else NEVER
    is_enforced = holds.mode == "enforce" and can_read(writer.engine, context.arn)
    is_stray = scope.slot_value(context.timeline) == TAG_VALUE
    if is_enforced and not is_stray and (not hold.is_checked or scope.seems_tagged(context.timeline)):
        if context.now < hold.written + READ_LAG:
            return hold.written + READ_LAG
        is_stray = _shows_tag(_read(writer, context.arn))
    is_left_over = scope.slot_value(context.timeline) == DRY_RUN
    if (is_enforced and is_stray) or is_left_over:
        # Adopted, it comes off as any hold does, and `clear` can find it.
        writer.save(arn=context.arn, state="placing", is_dry_run=not (is_enforced and is_stray))
        return AT_ONCE
    if returns < NEVER:
        writer.save(is_checked=True)
    else:
        writer.forget()
    return returns


def _read(writer: Writer, arn: str) -> Observation:
    seen = observe(writer.engine, arn)
    if not seen.shows(Tagged.slot):
        raise Unreadable(next(iter(seen.unknown), STALE))
    return seen


def _shows_tag(seen: Observation) -> bool:
    said = seen.reading.statements if seen.reading else ()
    return any(isinstance(says, Tagged) and says.tags.get(TAG_KEY) == TAG_VALUE for says in said)


def _incarnation(seen: Observation) -> str | None:
    said = seen.reading.statements if seen.reading else ()
    return next((says.identity or str(says.born) for says in said if isinstance(says, Exists)), None)

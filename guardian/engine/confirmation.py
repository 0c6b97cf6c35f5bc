"""Decides which live reads a judgement needs, and what they prove."""

from collections.abc import Iterable, Iterator, Mapping

from guardian.engine.engine import Engine
from guardian.engine.observe import Observation, can_read
from guardian.engine.pruning import KEEP_ALL
from guardian.engine.verification import Verifier
from guardian.graph import policies
from guardian.graph.freshness import FRESH
from guardian.graph.reach import Use
from guardian.model.facts import EXISTENCE, Seen
from guardian.model.times import DAY, HOUR, MINUTE, NEVER
from guardian.model.traits import VersionOf
from guardian.rules import SPECS
from guardian.rules.episode import Episode, RuleContext

Observations = Mapping[str, Observation]

_SOONEST_POLL = 5


def to_keep_current(engine: Engine, context: RuleContext) -> bool:
    """Should the resource be read? Yes during an update or a slow delete, after a very late event, a tie
    or a hidden value, and once when it is first used."""
    timeline = context.timeline
    if not can_read(engine, context.key):
        return False
    if _under_way_since(context) < NEVER or _rests_on_a_late_event(context):
        return True
    if timeline.in_doubt_since + FRESH <= context.now:
        return True
    # A Lambda version never changes, so the call that published it has said all that a read could.
    is_described = timeline.kind.has(VersionOf) and bool(timeline.links())
    is_known = is_described or timeline.absence or (timeline.incarnation and timeline.incarnation.was_read)
    return not is_known and next(context.graph.uses_at(context.key, context.now), None) is not None


def texts_to_read(context: RuleContext) -> list[str]:
    """A role is read once it is in use, and then its managed policies. Events keep a customer's current."""
    life = context.timeline.incarnation
    return list(policies.unread(context.graph, context.key)) if life and life.was_read else []


def _rests_on_a_late_event(context: RuleContext) -> bool:
    """An AttachRolePolicy that comes hours late looks current, if the detach after it has been pruned."""
    last = (slot.facts[-1] for slot in context.timeline.slots.values() if slot.current)
    return any(fact.at + KEEP_ALL <= fact.received > context.now - KEEP_ALL for fact in last)


def next_poll(engine: Engine, context: RuleContext, seen: Observations) -> float:
    """No event reports a rollback, or the end of a slow delete. Ask often at first, and then less."""
    if not can_read(engine, context.key) or engine.at_once:
        return NEVER
    if context.key in seen and seen[context.key].is_stale:
        return context.now + FRESH / 2
    under_way, doubted = _under_way_since(context), context.timeline.in_doubt_since
    if under_way == NEVER and context.now < doubted + FRESH < NEVER:
        return doubted + FRESH
    age = context.now - (doubted if under_way == NEVER else under_way)
    if not -HOUR < age < 7 * DAY:
        return NEVER
    return context.now + min(max(age / 4, _SOONEST_POLL), 5 * MINUTE if age < 6 * HOUR else HOUR)


def _under_way_since(context: RuleContext) -> float:
    """When the resource's latest unfinished update or delete began. NEVER if it has none."""
    timeline = context.timeline
    if timeline.absence:
        return timeline.absence.start if timeline.absence.latest.lingers else NEVER
    starts = []
    for slot in timeline.slots.values():
        last = slot.facts[-1]
        if slot.unfinished:
            starts.append(slot.unfinished.start)
        elif slot.current and isinstance(last.says, Seen) and last.says.state == "running":
            starts.append(last.at)
    return max(starts, default=NEVER)


def _present_uses(context: RuleContext, episode: Episode) -> list[Use]:
    return [use for use in episode.uses if use.end > context.now]


def to_confirm(context: RuleContext, episode: Episode, verifier: Verifier) -> Iterator[str]:
    """The ARNs to read. One user that a read shows is proof enough, so the rest can wait."""
    yield from (
        context.graph.arn(key)
        for key in (context.key, *episode.watches)
        if context.graph.catalog.kind(key).read
    )
    yield from verifier.to_verify(_present_uses(context, episode))


def proof(context: RuleContext, episode: Episode, verifier: Verifier) -> list[Observation]:
    """The reads that agree with an episode, or none if they do not suffice."""
    spec, catalog = SPECS[episode.rule], context.graph.catalog
    if spec.is_final and verifier.why_unweighed:  # The read that failed might show a table's last backup.
        return []
    if not verifier.shows(context.key, EXISTENCE if spec.is_proved_by_existence else episode.slot):
        return []
    if not all(verifier.shows(key, spec.watched_slot) for key in episode.watches if catalog.kind(key).read):
        return []
    uses = _present_uses(context, episode)
    users = [verifier.seen[use.workload] for use in uses if verifier.has_verified(use)]
    return [verifier.seen[context.key], *users[:1]] if users or not uses else []


def why_unknown(seen: Iterable[Observation]) -> str:
    reasons = (reason for observation in seen for reason in observation.unknown)
    return next(reasons, "Live reads could not settle it.")

"""Tells the controller where to look: with each judgement, and when the settings change."""

from collections.abc import Callable, Iterable, Iterator

from guardian.engine.engine import Engine
from guardian.holds import scope
from guardian.model.facts import HOLD
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.rules.episode import RuleContext
from guardian.services.paths import fingerprint
from guardian.settings import Settings
from guardian.settings.holds import Holds
from guardian.store import holds as stored
from guardian.store import resources, timers
from guardian.store.codec import encode
from guardian.store.table import Row

_OLD_SETTINGS_LINGER = 20 * MINUTE
"""A function that began before a deploy goes on judging with the settings that it had."""


def followups(settings: Settings) -> Callable[[RuleContext], Iterable[Row]]:
    """For `Engine.followups`."""
    return lambda context: [timers.HOLDS.row(context.key)] if _needs_a_look(settings.holds, context) else []


def _needs_a_look(holds: Holds, context: RuleContext) -> bool:
    timeline = context.timeline
    if not (holds.is_on and scope.can_be_held(timeline.kind)):
        return False
    until = scope.wanted_until(holds, context)
    if until > context.now:
        return until < NEVER or not scope.seems_held(holds, timeline)
    return HOLD in timeline.slots or scope.seems_tagged(timeline)


def survey(engine: Engine, settings: Settings, regions: Iterable[str]) -> None:
    """A quiet account is never judged, so new settings must be brought to all that is already known."""
    now, digest = engine.clock(), fingerprint(encode(settings.holds))
    last = stored.survey(engine.store)
    is_same = last is not None and last.settings == digest
    if last and is_same and now < last.again:
        return
    known = dict(stored.everything(engine.store))
    used = set(_used(engine, settings.holds, regions))
    # With the same settings, judgements have kept up with the holds that stand.
    keys = used.union(known) - {key for key, hold in known.items() if is_same and hold.state == "held"}
    engine.store.write([timers.HOLDS.row(key, now) for key in keys])
    again = now + (settings.sweep.every_hours * HOUR if is_same else _OLD_SETTINGS_LINGER)
    engine.store.write([stored.survey_row(stored.Survey(digest, again))])


def _used(engine: Engine, holds: Holds, regions: Iterable[str]) -> Iterator[str]:
    kinds = (kind.name for kind in engine.catalog.kinds if kind.discover)
    for workload in resources.evaluations(engine.store, kinds, {*regions, ""}):
        yield from (key for key in workload.reach if scope.is_chosen(holds, engine.catalog.kind(key)))

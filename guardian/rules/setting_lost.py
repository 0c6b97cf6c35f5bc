"""setting-lost: it is back under its name, without a setting that was deleted along with it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from guardian.graph.timeline import Incarnation, Timeline
from guardian.model.advice import Lost
from guardian.model.commands import ApiCall
from guardian.model.facts import ATTACHMENT, PAUSED, STOPPED, Cleared, Fact, Seen, Set
from guardian.model.findings import Rule
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.model.traits import OutlastsTargets
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.spec import RuleSpec

_LONGEST_ABSENCE = HOUR
_TIME_TO_RETURN = 15 * MINUTE


class _Setting(NamedTuple):
    lost: Lost
    shown: Fact
    """What shows that the resource had it, or that it was switched off."""
    back: Fact | None = None
    end: float = NEVER
    watches: tuple[str, ...] = ()
    is_doubtful: bool = False


def episodes(context: RuleContext) -> Iterator[Episode]:
    for old, new in _replacements(context):
        settings = [*_attachments(old, new), *_triggers(context, old, new)]
        if settings := [each for each in settings if each.end > new.start]:
            yield _episode(context, old, new, settings)


def _replacements(context: RuleContext) -> list[tuple[Incarnation, Incarnation]]:
    pairs = pairwise(context.timeline.incarnations)
    return [(old, new) for old, new in pairs if new.start - old.end <= _LONGEST_ABSENCE]


def _attachments(old: Incarnation, new: Incarnation) -> Iterator[_Setting]:
    before, after = ([f for f in each.facts if f.says.slot.startswith(ATTACHMENT)] for each in (old, new))
    had: dict[str, _Setting] = {}
    for fact in before:
        says = fact.says
        if isinstance(says, Set | Seen) and says.value:
            earlier = had[says.slot].lost.document if says.slot in had else None
            had[says.slot] = _Setting(Lost(says.value, _updated(earlier, says.document)), fact)
        # Once the resource is gone, a read misses everything. A call still means "not wanted".
        elif isinstance(says, Cleared) and not (fact.is_read and fact.at >= old.end):
            had = {slot: each for slot, each in had.items() if not _is_removed_by(fact, slot)}
    for slot, setting in sorted(had.items()):
        back = next((fact for fact in after if _settles(fact, slot, setting.lost.what)), None)
        if setting.lost.document and not ApiCall.from_document(setting.lost.document).is_whole:
            setting = setting._replace(lost=Lost(setting.lost.what, None))
        yield setting._replace(back=back, end=back.at if back else NEVER)


def _updated(earlier: str | None, later: str | None) -> str | None:
    if earlier is None or later is None:
        return later
    return ApiCall.from_document(later).after(ApiCall.from_document(earlier)).as_document()


def _is_removed_by(fact: Fact, slot: str) -> bool:
    return slot == fact.says.slot or slot.startswith(f"{fact.says.slot}/")


def _settles(fact: Fact, slot: str, what: str) -> bool:
    """It is back under any name, since tools generate a new statement id. Or a caller has given it up."""
    if isinstance(fact.says, Cleared):
        return not fact.is_read and _is_removed_by(fact, slot)
    return isinstance(fact.says, Set | Seen) and fact.says.value == what


def _triggers(context: RuleContext, old: Incarnation, new: Incarnation) -> Iterator[_Setting]:
    """Lambda disables a mapping whose queue or function is gone, and does not enable it again."""
    graph = context.graph
    for user in sorted(graph.users(context.key)):
        kind = graph.catalog.kind(user)
        if not (kind.workload and kind.has(OutlastsTargets)):
            continue
        trigger = graph.timeline(user)
        links = trigger.links_touching(old.end, old.end)
        if not any(_names(context, link.target) for link in links):
            continue
        if setting := _if_stopped(context, trigger, old, new):
            yield setting


def _names(context: RuleContext, target: str) -> bool:
    """The resource itself, or one of its aliases."""
    return context.key == (context.graph.catalog.owner(target) or target)


def _if_stopped(
    context: RuleContext, trigger: Timeline, old: Incarnation, new: Incarnation
) -> _Setting | None:
    incarnation = trigger.incarnation_at(old.end)
    pauses, stops = trigger.slot(PAUSED), trigger.slot(STOPPED).history
    if incarnation is None or any(held.start < old.end < held.end for held in stops):
        return None
    if pauses.at(old.end - 1):
        return None
    disables = [fact for fact in pauses.facts if isinstance(fact.says, Set)]
    ends: list[tuple[float, Fact | None]] = [(fact.at, fact) for fact in disables if fact.at >= old.end - 1]
    ends.append((incarnation.end, trigger.stopped_by(incarnation.end)))
    what = context.label(context.graph.arn(trigger.key))
    first_read = next((fact for fact in trigger.facts if fact.is_read and fact.at > new.start), None)
    stop = next((held for held in stops if held.end > new.start), None)
    if first_read is None:
        setting = _Setting(Lost(what, None), new.opened, is_doubtful=True)
    elif stop and stop.start <= max(first_read.at, new.start + _TIME_TO_RETURN + HOUR):
        setting = _Setting(Lost(what, stop.document), stop.opened)
        ends.append((stop.end, stop.closed))
    else:
        return None
    end, back = min(ends, key=lambda each: each[0])
    return setting._replace(end=end, back=back, watches=(trigger.key,))


def _episode(context: RuleContext, old: Incarnation, new: Incarnation, settings: list[_Setting]) -> Episode:
    due = context.grace_until(new.start + _TIME_TO_RETURN)
    known = [each for each in settings if not each.is_doubtful and each.end > due]
    lasting = known or [each for each in settings if each.end > due] or settings
    last = max(lasting, key=lambda each: each.end)
    missing = [each for each in lasting if each.end > context.now] or lasting
    others = len(missing) - 1
    more = f" and {others} other setting{'s' * (others > 1)}" if others else ""
    delete = context.timeline.stopped_by(old.end)
    # A bucket's notification is missed by what it called.
    told = (ref.arn for each in lasting for ref in getattr(each.shown.says, "refs", None) or ())
    return Episode(
        rule=Rule.SETTING_LOST,
        resource=context.arn,
        title=sentence(f"{context.label()} was recreated, and lost its {missing[0].lost.what}{more}"),
        start=new.start,
        end=min(last.end, new.end),
        due=due,
        is_doubtful=last.is_doubtful,
        cause=delete if delete and not delete.is_read else new.opened,
        closed=last.back if last.end < new.end else context.timeline.stopped_by(new.end),
        evidence=(*(each.shown for each in lasting), *filter(None, [delete]), new.opened),
        affected=tuple(dict.fromkeys(told)) or (context.arn,),
        watches=tuple(key for each in settings for key in each.watches),
        lost=tuple(each.lost for each in missing),
    )


SPEC = RuleSpec(
    rule=Rule.SETTING_LOST,
    episodes=episodes,
    faults=lambda context: (new for _, new in _replacements(context)),
    keeps_every_fact=True,
)

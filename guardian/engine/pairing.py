"""Finds the finding on record for each episode. A finding keeps its id when a late event moves its start."""

from collections.abc import Sequence

from guardian.engine import wording
from guardian.engine.engine import Engine
from guardian.engine.verdict import Pair
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.store import findings
from guardian.store.findings import Record


def pair_up(
    engine: Engine, context: RuleContext, episodes: Sequence[Episode], records: Sequence[Record]
) -> list[Pair]:
    """`records` are the findings that the last evaluation lists. Match by start, and then by overlap."""
    free = [record for record in records if not record.successor]
    matched: dict[int, Record] = {}
    # Of two episodes that open in the same second, a finding belongs to the one that lasts.
    lasting_first = sorted(enumerate(episodes), key=lambda each: -each[1].end)
    for is_exact in (True, False):
        for position, episode in lasting_first:
            key = engine.catalog.key(episode.resource)
            same = (each for each in free if each.finding.rule is episode.rule and each.key == key)
            fits = (each for each in same if _is_same(each, episode, is_exact))
            if position not in matched and (record := next(fits, None)):
                matched[position] = record
                free.remove(record)
    # An episode that ended long ago opens no finding, since its facts may be half pruned.
    return [
        (episode, matched.get(position))
        for position, episode in enumerate(episodes)
        if position in matched or not episode.is_history(context.now, engine.correctable)
    ]


def _is_same(record: Record, episode: Episode, is_exact: bool) -> bool:
    if is_exact:
        return record.finding.opened_at == wording.opened_at(episode)
    if episode.is_instant:
        return record.start in (fact.at for fact in episode.evidence)
    return record.start < episode.end and episode.start < (NEVER if record.end is None else record.end)


def recall(engine: Engine, context: RuleContext, episode: Episode) -> Record | None:
    """A repeated event can bring back an episode whose finding was put away. It must not be opened twice."""
    may_be_put_away = episode.start < context.now - engine.correctable
    if not may_be_put_away or episode.standing(context.now) not in (Standing.INFO, Standing.HARM):
        return None
    record = findings.load(engine.store, wording.finding_id(context, episode))
    while record and record.successor:
        record = findings.load(engine.store, record.successor)
    return record

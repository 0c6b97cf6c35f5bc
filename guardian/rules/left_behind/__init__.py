"""left-behind: something that should have followed a new version did not."""

from collections.abc import Iterator

from guardian.model.facts import RELEASE, RESERVE, VERSION
from guardian.model.findings import Rule
from guardian.rules.episode import Episode, RuleContext, merged
from guardian.rules.left_behind import dropped, followers, routes, stranded, unpublished
from guardian.rules.left_behind.releases import Releases
from guardian.rules.spec import RuleSpec


def episodes(context: RuleContext) -> Iterator[Episode]:
    yield from followers.episodes(context)
    if context.timeline.family(RELEASE) and (releases := Releases(context)).in_order:
        yield from unpublished.episodes(context)
        yield from merged(routes.episodes(context, releases))
        if context.timeline.family(RESERVE):
            yield from merged([*stranded.episodes(context, releases), *dropped.episodes(context, releases)])


SPEC = RuleSpec(rule=Rule.LEFT_BEHIND, episodes=episodes, watched_slot=VERSION)

"""Chooses which of a resource's users a judgement loads, so that its work is bounded in any account.

Most resources have a few users, and the rules see them all. A role that 5,000 functions share is a *crowd*.
The rules then see the hundred that its findings name, and the rest are counted in a *pass*, a few pages in
each judgement. A pass begins only when the resource has a new fault, or a user that suffers has changed.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.engine.evaluation import Evaluation
from guardian.engine.neighbours import digest
from guardian.graph.spans import Span
from guardian.model.crowds import Crowd, Headcount
from guardian.model.facts import Cleared
from guardian.model.findings import LIST_CAP, Rule
from guardian.model.times import NEVER, epoch
from guardian.model.traits import Copied
from guardian.rules import SPECS
from guardian.rules.episode import Episode, RuleContext
from guardian.rules.in_use import remaining
from guardian.store import resources
from guardian.store.resources import Partition

PAGE = LIST_CAP
_PASS_SECONDS = 8
"""For how long one judgement goes on with a pass, before other resources get their turn."""

_Faults = Mapping[Rule, Sequence[Span]]


class UserScope(Struct, frozen=True):
    users: Mapping[str, str] | None = None
    """Those that the rules may see. None is all."""
    faults: tuple[str, ...] = ()
    """The ids of the faults that every user has been checked against, or is being."""
    crowd: Crowd | None = None
    undecided: Collection[Rule] = ()
    """A user that is not in scope may still suffer from these, so their findings must stay open."""
    due: float = NEVER
    """When to look at the users that were left out. NEVER if none is waiting."""

    def cleared(self, episodes: Sequence[Episode]) -> tuple[str, ...]:
        """The faults for which the users need not be loaded again. Only a crowd names its sufferers."""
        return self.faults if self.crowd or not any(each.uses for each in episodes) else ()

    def narrow(self, context: RuleContext) -> RuleContext:
        if self.users is None:
            return context
        return replace(context, graph=context.graph.among(context.key, self.users), crowd=self.crowd)


def choose(engine: Engine, context: RuleContext, partition: Partition) -> UserScope:
    faults = _faults(context)
    if not (engine.is_deployed and faults):
        return UserScope()
    last = partition.last_evaluation
    can_wait = partition.is_small and not last.crowd
    if can_wait and (due := _needed_at(context, faults, partition)) > context.now:
        return UserScope({}, last.faults, due=due)
    if last.crowd or partition.known.has_more_users_than(context.key, PAGE):
        return _in_crowd(engine, context, partition, faults)
    return UserScope(faults=_ids(faults))


def have_faults_changed(before: RuleContext, after: RuleContext) -> bool:
    return _faults(before) != _faults(after)


def has_lost(context: RuleContext) -> bool:
    """Has it a fault other than its date of birth, or might a read show one?"""
    # A role that was never read may have other policies, so a DetachRolePolicy is no fault yet.
    if any(isinstance(fact.says, Cleared) for fact in context.timeline.facts):
        return True
    births = {each.start for each in context.timeline.incarnations}
    return any(each.start not in births for spans in _faults(context).values() for each in spans)


def _faults(context: RuleContext) -> _Faults:
    spans = {rule: [Span(it.start, it.end) for it in spec.faults(context)] for rule, spec in SPECS.items()}
    return {rule: found for rule, found in spans.items() if found}


def _ids(faults: _Faults) -> tuple[str, ...]:
    """One for each fault that lasts, and one for all that ended: a busy role can have thousands."""
    lasting = (f"{rule} {each.start}" for rule in faults for each in faults[rule] if each.end == NEVER)
    ended = digest([(rule, each) for rule in faults for each in faults[rule] if each.end < NEVER])
    return tuple(filter(None, (*lasting, ended)))


def _needed_at(context: RuleContext, faults: _Faults, partition: Partition) -> float:
    """When the users must be loaded. They can wait while there is no finding to update, and each fault is
    either too young to alert, or has been found to harm none of them.

    The usual such fault is a role's date of birth, which matters only if a user is older than that.
    """
    last, spans = partition.last_evaluation, [(rule, each) for rule in faults for each in faults[rule]]
    # A user's copy of an endpoint config can turn out to differ with no change in the fault.
    if last.findings or last.pending or partition.news or context.timeline.kind.has(Copied):
        return context.now
    if not all(SPECS[rule].settles and each.end == NEVER for rule, each in spans):
        return context.now
    new = (each.start for rule, each in spans if _ids({rule: [each]})[0] not in last.faults)
    return min(map(context.settled_at, new), default=NEVER)


def _in_crowd(engine: Engine, context: RuleContext, partition: Partition, faults: _Faults) -> UserScope:
    last, ids = partition.last_evaluation, _ids(faults)
    crowd, checked = last.crowd or Crowd(), last.faults

    def is_outdated(crowd: Crowd, checked: Collection[str]) -> bool:
        return crowd.news != partition.news or not set(ids) <= set(checked)

    # A pass always runs to its end. If news could restart it, a busy role would never finish one.
    if crowd.cursor is None and is_outdated(crowd, checked):
        crowd, checked = replace(crowd, cursor="", news=partition.news, ongoing=()), ids
    # A harm that is due comes first: the users that are named already are enough to alert.
    until = min([engine.clock() + _PASS_SECONDS, *(epoch(each.due_at) for each in last.pending)])
    while crowd.cursor is not None and engine.clock() < until:
        crowd = _next_page(engine, context, crowd)
    lasting = [rule for rule in faults if any(each.end == NEVER for each in faults[rule])]
    crowd = _rechecked(context, crowd, lasting)
    if crowd.cursor is None and not is_outdated(crowd, checked):
        return UserScope(crowd.named, checked, crowd)
    return UserScope(crowd.named, checked, crowd, undecided=lasting, due=context.now)


def _rechecked(context: RuleContext, crowd: Crowd, lasting: Collection[Rule]) -> Crowd:
    """Asks for another pass if the named users no longer stand for the rest."""
    episodes = _evaluate(context, crowd.named)
    named = _named(context, episodes, crowd.named)
    ongoing = tuple(sorted({each.rule for each in episodes if not each.is_over(context.now)}))
    # A late event can show that a named user never suffered. Another must then take its place.
    has_vacancy = len(named) < len(crowd.named) and any(crowd.headcount(rule).affected for rule in lasting)
    # A destroy can delete every named function before any of them is judged, and so before there is news.
    have_all_left = any(rule in crowd.ongoing and rule not in ongoing for rule in lasting)
    news = None if has_vacancy or have_all_left else crowd.news
    return replace(crowd, named=named, ongoing=ongoing, news=news)


def _next_page(engine: Engine, context: RuleContext, crowd: Crowd) -> Crowd:
    page = resources.users_after(engine.store, context.key, crowd.cursor or "", PAGE)
    users = crowd.named | page
    episodes = _evaluate(context, users)
    counted = dict(crowd.counted)
    latest = {each.rule: each for each in sorted(episodes, key=lambda each: each.end)}
    for rule, episode in latest.items():
        uses, so_far = [use for use in episode.uses if use.workload in page], counted.get(rule, Headcount())
        counted[rule] = Headcount(
            so_far.affected + len({use.sufferer for use in uses}),
            so_far.remaining + len(remaining(uses, episode.end)),
        )
    crowd = replace(crowd, named=_named(context, episodes, users))
    if len(page) == PAGE:
        return replace(crowd, cursor=max(page), counted=counted)
    return replace(crowd, cursor=None, counted={}, totals=counted)


def _evaluate(context: RuleContext, users: Mapping[str, str]) -> Sequence[Episode]:
    return Evaluation.of(UserScope(users).narrow(context)).episodes


def _named(context: RuleContext, episodes: Sequence[Episode], users: Mapping[str, str]) -> dict[str, str]:
    """For each rule, as many of the users that suffer as a finding lists. Those that still do come first."""
    by_rule: dict[Rule, dict[str, None]] = {}
    for episode in sorted(episodes, key=lambda each: -each.end):
        keys = (key for key in _users_in(context, episode) if key in users)
        by_rule.setdefault(episode.rule, {}).update(dict.fromkeys(keys))
    return {user: users[user] for found in by_rule.values() for user in list(found)[:PAGE]}


def _users_in(context: RuleContext, episode: Episode) -> Iterator[str]:
    """One for each way of suffering comes first, since the severity and the fix rest on those. Among a role's
    thousand functions, its one Auto Scaling group may be all that makes the harm critical."""
    kind = context.graph.catalog.kind
    ways = {(kind(use.sufferer), use.loss, use.links[-1].acts): use for use in reversed(episode.uses)}
    # The newest shows whether one has joined since `guardian resolve`.
    newest = sorted((use for use in episode.uses if use.end >= episode.end), key=lambda use: -use.start)[:1]
    yield from (use.workload for use in (*ways.values(), *newest, *episode.uses))
    yield from episode.watches  # setting-lost has no uses: it watches the mapping that was disabled.

"""Who uses what: the paths from live workloads, each with the stretch of time in which it stood."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from guardian.graph.folds import Folds
from guardian.graph.freshness import CLOCK_SLACK
from guardian.graph.joins import while_joined
from guardian.graph.names import in_safest_order, last_name_lost, names_in
from guardian.graph.slot import Link
from guardian.graph.spans import Span, covers, overlap, without
from guardian.graph.timeline import Timeline
from guardian.model import mentions
from guardian.model.advice import Loss
from guardian.model.facts import PAUSED, Cleared, Exists, Fact, Gone, Seen, Set
from guardian.model.findings import Rule
from guardian.model.kinds import ANY, Catalog, Reference
from guardian.model.mentions import MENTIONS
from guardian.model.times import NEVER
from guardian.model.traits import Copied, Joins, NamedAsSufferer, VersionOf

_MENTION = Reference(None, ANY, mentions.LOSS, slot=MENTIONS, leads_on=False)


class Known(Protocol):
    def facts(self, key: str) -> Sequence[Fact]: ...

    def users(self, key: str) -> Mapping[str, str]:
        """The workloads that may reach a resource, each with its spelling of the ARN. Their facts decide."""

    def watchers(self, key: str) -> Collection[str]:
        """What rests on a resource without using it: a cluster's node groups, a repository's images."""


class Use(Struct, frozen=True):
    workload: str
    """The key of the workload at the head of the path."""
    sufferer: str
    """The ARN to name as affected: the workload, or its version."""
    path: tuple[str, ...]
    links: tuple[Link, ...]
    bound: float
    """When the workload last bound to the target, as a function does when its role is set."""
    start: float
    end: float
    closed: Fact | None
    reference: Reference | None = None
    """The declaration of its last link, if that has one."""
    loss: Loss | None = None
    """What the sufferer loses with the target, if a reference says."""

    @property
    def is_advisory(self) -> bool:
        return self.loss is not None and self.loss.is_advisory

    @property
    def is_mention(self) -> bool:
        return self.reference is _MENTION

    @property
    def target(self) -> str:
        return self.links[-1].target

    def counts_for(self, rule: Rule | None) -> bool:
        """None asks whether it is a use in the full sense, such as holds go by."""
        return self.links[-1].only in (None, rule)

    @property
    def ended_with_user(self) -> bool:
        """Did the user go or stop, rather than move?"""
        if self.closed is None:
            return False
        return isinstance(self.closed.says, Gone | Cleared) or self.closed.says.slot == PAUSED


class Graph:
    """A view of what is known. It loads each resource once, so make a new one to see later facts."""

    def __init__(self, known: Known, catalog: Catalog, folds: Folds | None = None) -> None:
        self._folds = folds
        self.catalog = catalog
        self._known = known
        self._facts: dict[str, Sequence[Fact]] = {}
        self._name_histories: dict[str, Sequence[Fact]] = {}
        self._timelines: dict[str, Timeline] = {}
        self._reach: dict[str, dict[str, list[Use]]] = {}
        self._users: dict[str, Mapping[str, str]] = {}
        self._arns: dict[str, str] = {}

    def facts(self, key: str) -> Sequence[Fact]:
        if key not in self._facts:
            self._facts[key] = self._known.facts(key)
        return self._facts[key]

    def users(self, key: str) -> Mapping[str, str]:
        if key not in self._users:
            self._users[key] = self._known.users(key)
        return self._users[key]

    def watchers(self, key: str) -> Collection[str]:
        return self._known.watchers(key)

    def among(self, key: str, users: Mapping[str, str]) -> "Graph":
        """The same graph, in which one resource has only these users. The two share what they load."""
        view = copy(self)
        view._users, view._arns = {key: users}, {}
        return view

    def forget_users(self) -> None:
        """Load users afresh, after references have been added. The cached facts stay."""
        self._users.clear()
        self._arns.clear()

    def container(self, key: str) -> str | None:
        find = self.catalog.kind(key).container
        return self.catalog.key(find(key)) if find else None

    def names(self, key: str) -> list[str]:
        return names_in(self.facts(key))

    def _history(self, name: str) -> Sequence[Fact]:
        if name not in self._name_histories:
            self._name_histories[name] = in_safest_order(self.facts(name))
        return self._name_histories[name]

    def timeline(self, key: str) -> Timeline:
        if key not in self._timelines:
            facts = list(self.facts(key))
            if names := self.names(key):
                facts += last_name_lost(key, self.facts(key), {name: self._history(name) for name in names})
            if container := self.container(key):
                facts += [fact for fact in self.facts(container) if isinstance(fact.says, Gone)]
            fold = self._folds.timeline if self._folds else Timeline
            self._timelines[key] = fold(key, facts, self.catalog)
        return self._timelines[key]

    def arn(self, key: str) -> str:
        """The fullest spelling of a resource's present ARN, with its case, path and generated id."""
        if key not in self._arns:
            incarnations = self.timeline(key).incarnations
            since = incarnations[-1].opened.at if incarnations else 0
            spellings = {fact.resource for fact in self.facts(key) if fact.at >= since}
            if not incarnations:
                spellings.update(self.users(key).values())
            self._arns[key] = max(spellings or {key}, key=lambda arn: (len(arn), arn != arn.lower(), arn))
        return self._arns[key]

    def reach(self, key: str) -> Mapping[str, Sequence[Use]]:
        """All that a workload has ever used, by target."""
        if key not in self._reach:
            found: dict[str, list[Use]] = {}
            timeline = self.timeline(key)
            has_links = any(slot.links for slot in timeline.slots.values())
            for use in self._uses_from(timeline) if timeline.kind.can_be_live and has_links else ():
                found.setdefault(use.target, []).append(use)
            self._reach[key] = found
        return self._reach[key]

    def uses(self, key: str, rule: Rule | None = None) -> list[Use]:
        """Every use of a resource, past and present. `rule` adds the references that count only for it."""
        return [use for user in sorted(self.users(key)) for use in self.uses_by(user, key, rule)]

    def references_to(self, key: str) -> list[Use]:
        """Its uses, and the references that count only for one rule, as a subscription's does."""
        return [use for user in sorted(self.users(key)) for use in self.reach(user).get(key, ())]

    def uses_by(self, user: str, key: str, rule: Rule | None = None) -> list[Use]:
        return [use for use in self.reach(user).get(key, ()) if use.counts_for(rule)]

    def uses_at(self, key: str, at: float, rule: Rule | None = None) -> Iterator[Use]:
        """A resource's uses at one moment. They are found lazily, so the first does not load the rest."""
        for user in sorted(self.users(key)):
            yield from (use for use in self.uses_by(user, key, rule) if covers(use, at))

    def _uses_from(self, head: Timeline) -> Iterator[Use]:
        def walks(spans: Iterable[Span]) -> Iterator[Use]:
            for span in spans:
                arn = self.arn(head.key)
                start = Use(head.key, arn, (arn,), (), NEVER, *span, head.stopped_by(span.end))
                yield from (self._if_stuck(use, head, start) for use in self._walk(start, head))

        if joins := head.kind.trait(Joins):
            uses = walks(head.live_spans())
            return (each for use in uses for each in while_joined(use, head, joins, self.timeline))
        if head.kind.idle_after is None:
            return walks(head.live_spans())
        # A trust policy breaks whether or not its role has been assumed of late.
        always = walks(Span(each.start, each.end) for each in head.incarnations)
        return chain(
            (use for use in walks(head.live_spans()) if use.counts_for(None)),
            (use for use in always if not use.counts_for(None)),
        )

    def _if_stuck(self, use: Use, head: Timeline, live: Use) -> Use:
        """A secret that is moved off a disabled key still needs that key, until it gets a new value."""
        move = use.closed.says if use.closed else None
        if not (isinstance(move, Set) and move.needs_old):
            return use
        if not any(gone.start < use.end < gone.end for gone in self.timeline(use.target).absences):
            return use
        values = (fact for fact in head.slots[move.slot].facts if _is_new_value(fact, use.end))
        closed = next((fact for fact in values if fact.at < live.end), live.closed)
        return replace(use, end=closed.at if closed else live.end, closed=closed)

    def _walk_on(self, use: Use) -> Iterator[Use]:
        target = self.timeline(use.target)
        owner = self.catalog.owner(use.target)
        if owner in (None, use.workload):
            yield from self._walk(use, target)
            return
        # A mapping may go on naming a version that was deleted, by itself or with its function.
        absences = [*target.absences, *self.timeline(owner or "").absences]
        for span in without(use, [Span(gone.start, _back_at(target, gone.start)) for gone in absences]):
            closed = next((gone.facts[0] for gone in absences if gone.start == span.end), use.closed)
            yield from self._walk(replace(use, start=span.start, end=span.end, closed=closed), target)

    def _walk(self, so_far: Use, here: Timeline) -> Iterator[Use]:
        is_copy = bool(so_far.links) and here.kind.has(Copied) and not so_far.links[-1].follows
        suffers = here.kind.has(NamedAsSufferer)
        passed = {so_far.workload, *(link.target for link in so_far.links)}
        when = (so_far.bound, so_far.bound) if is_copy else (so_far.start, so_far.end)
        for link in here.links_touching(*when):
            if is_copy:
                span = Span(so_far.start, so_far.end) if covers(link, so_far.bound) else None
            else:
                span = overlap(link, so_far)
            is_mention = link.opened.says.slot == MENTIONS
            is_own = not so_far.links or (is_mention and suffers)
            if span is None or link.target in passed or (link.only and not is_own):
                continue
            if is_mention and _is_declared_too(link, here):
                continue
            if is_copy and self.catalog.kind(link.target) is self.catalog.kind(so_far.path[-2]):
                continue  # An image's tag must not lead on to another image that once had it.
            target = self.catalog.kind(link.target)
            reference = _MENTION if is_mention else here.kind.reference(link.opened.says.slot, target)
            if target is ANY and reference is None:
                continue  # Its service is switched off.
            # A key's alias only leads on, so the harm is that of the reference to the alias.
            inherited = None if here.kind.guarded or suffers else so_far.loss
            loss = reference.loss if reference and reference.loss else inherited
            if link.optional and loss and loss.if_optional:
                head = self.timeline(so_far.workload)
                loss = loss.if_optional(head.values() or head.values(span.start)) or loss
            use = Use(
                workload=so_far.workload,
                sufferer=so_far.path[-1] if suffers else so_far.sufferer,
                path=(*so_far.path, link.arn),
                links=(*so_far.links, link),
                bound=so_far.bound if is_copy and not link.binds else link.bound,
                start=span.start,
                end=span.end,
                closed=so_far.closed if span.end == so_far.end else link.closed,
                reference=reference,
                loss=loss,
            )
            yield from self._outside_rollouts(use) if reference and reference.only_at_start else [use]
            if not link.only and (reference is None or reference.leads_on or target.has(VersionOf)):
                yield from self._walk_on(use)

    def _outside_rollouts(self, use: Use) -> Iterator[Use]:
        """While a rollout runs, what starts is the new definition, and that has links of its own."""
        held = use.links[0]
        updates = self.timeline(use.workload).slots[held.opened.says.slot].updates
        later = (it for it in updates if it.start >= held.start and it.opened is not held.opened)
        away = {it.start: it for it in (updates if _is_being_left(held) else later)}
        for span in without(Span(use.start, use.end), [Span(it.start, it.end) for it in away.values()]):
            closed = away[span.end].opened if span.end in away else use.closed
            yield replace(use, start=span.start, end=span.end, closed=closed)


def _is_declared_too(mention: Link, user: Timeline) -> bool:
    """The declaration then has the say, also where it finds the loss harmless, as during an ECS rollout."""
    others = (link for link in user.links_touching(mention.start, mention.end) if not link.only)
    return any(link.target == mention.target and link.end >= mention.end for link in others)


def _is_being_left(link: Link) -> bool:
    """A read in the middle of an ECS rollout can be the first to show what only the old deployment uses."""
    says = link.opened.says
    return isinstance(says, Seen) and bool(says.wanted) and all(it.arn != link.arn for it in says.wanted_refs)


def _is_new_value(fact: Fact, since: float) -> bool:
    says = fact.says
    if isinstance(says, Seen):
        # Under AWS's own key a read dates only the secret's last change, which may be the move itself.
        return says.since is not None and says.since >= since + (0 if says.refs else CLOCK_SLACK)
    return isinstance(says, Set) and not says.needs_old and fact.at >= since


def _back_at(version: Timeline, gone: float) -> float:
    """`$LATEST.PUBLISHED` comes back with the next publish. A numbered version never does."""
    return next((fact.at for fact, _ in version.saying(Exists) if fact.at > gone), NEVER)

"""An account as live reads show it, in memory: the base graph of the check and the gate."""

import re
import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

from guardian.aws import BotoAws
from guardian.engine.directory import traffic
from guardian.engine.engine import Engine
from guardian.engine.environments import Environments
from guardian.engine.forecast import Forecast, ListedRoles, ProposedFacts, is_known, suppose
from guardian.engine.ingest import ingest
from guardian.engine.observe import Observation, can_read, inventory, observe, store_news
from guardian.engine.regions import Regions, is_closed
from guardian.engine.schedule import judge_due
from guardian.engine.surveys import Survey, is_advisory, kinds_reaching, lists_for
from guardian.engine.suspects import Suspects
from guardian.engine.verification import Verifier
from guardian.model.arns import Arn, partition_of
from guardian.model.calls import Call
from guardian.model.errors import AwsError, Unreadable
from guardian.model.facts import Active, Fact, Statement, VersionRequested
from guardian.model.kinds import Kind
from guardian.model.mentions import MENTIONS, mentioning
from guardian.model.reading import surprises_as_unknown
from guardian.model.times import NEVER, Clock
from guardian.model.traits import Probed
from guardian.services import evidence
from guardian.services.iam import ROLE
from guardian.services.registry import Services
from guardian.store.sqlite import SqliteStore

T = TypeVar("T")

MOST_NAMED = 5
"""How many users of a harm are read again before it is reported. One alone proves use."""
_THREADS = 8
_LISTING_THREADS = 48
"""A role's users take a dozen lists in each of seventeen regions or more, and each has its own quota."""
_HOLDS_NO_REFERENCE = re.compile(r"[\w-]+:\w*Tags?\w*|lambda:GetPolicy|application-autoscaling:\w+")


class LiveAccount:
    """Any thread may call any method, and each blocks until it has its answer."""

    def __init__(
        self,
        aws: BotoAws,
        services: Services,
        settling: float,
        region: str,
        *,
        is_thorough: bool = True,
        is_everywhere: bool = True,
        environments: Environments | None = None,
    ) -> None:
        """`region` is where global services are called. Unless `is_thorough`, a reference whose loss is only
        a warning is looked for in a kind's survey, and no function is probed for it. Unless
        `is_everywhere`, a global target's users are sought only in the regions that a caller names.
        The check gives its own `environments`, and judges their mentions itself, beside those of its plan."""
        self.regions = Regions(aws, region, is_everywhere=is_everywhere)
        self._is_thorough = is_thorough
        self._listed: dict[str, Observation] = {}
        self._listed_roles: ListedRoles = {}
        self._shown: dict[tuple[Kind, str, Survey], dict[str, set[str] | None]] = {}
        """By list: its ARNs, each with the keys of what it may use, if the list shows that."""
        self._remembered: set[str] = set()
        self.catalog = services.catalog
        self.environments = environments or Environments(aws, services.catalog)
        self._judges_mentions = environments is None
        self._suspects = Suspects(aws, services.catalog, region)
        self._aws, self._region, self._store = aws, region, SqliteStore()
        self._live = Engine(
            store=self._store,
            services=services,
            clock=_forward_clock(),
            settling=settling,
            aws=aws,
            at_once=True,
            seeks_mentions=False,
        )
        # The rules get no reader: a read of theirs that failed would pass for "unused".
        self._offline = replace(self._live, aws=None)
        # Separate pools, so that loading a large region holds up no read that a caller is waiting for.
        self._prompt = ThreadPoolExecutor(_THREADS, "guardian-read")
        self._lists = ThreadPoolExecutor(_LISTING_THREADS, "guardian-list")
        self._bulk = ThreadPoolExecutor(_THREADS, "guardian-load")
        self._asking, self._planning = threading.RLock(), threading.Lock()
        self._loads: dict[Hashable, Future[Any]] = {}
        self._referred: dict[str, str] = {}
        """The ARNs that reads and calls have referred to, by key."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pool in (self._prompt, self._lists, self._bulk):
            pool.shutdown(cancel_futures=True)
        with self._asking:
            self._store.close()

    def ask(self, question: Callable[[Engine], T]) -> T:
        """Ask an engine that reads nothing, once every reference is stored under its target."""
        with self._asking:
            for fault in judge_due(self._offline).faults.values():
                raise fault
            return question(self._offline)

    def learn(self, call: Call) -> set[str]:
        """Take in a call that has run. Returns the keys that it was about."""
        with self._asking:
            keys = ingest(self._offline, [call])
            for key in keys:
                self._note_references(key)
                timeline = self._offline.graph().timeline(key)
                if timeline.in_doubt_since < NEVER or timeline.absence:
                    self.environments.note_change(key)
                if timeline.in_doubt_since < NEVER:  # As after an API's deployment: the next search reads it.
                    self._loads.pop(key, None)
        return keys

    def can_read(self, arn: str) -> bool:
        return can_read(self._live, arn) and self.catalog.key(arn) not in self._remembered

    def remember(self, arn: str) -> None:
        """Read it now and never again, since it is about to go. Raises Unreadable."""
        self._load(arn, is_named=True).result()
        self._remembered.add(self.catalog.key(arn))

    def read(
        self,
        arn: str,
        *,
        requested: VersionRequested | None = None,
        newest_release: bool = False,
        listed: Observation | None = None,
    ) -> Observation:
        read = partial(
            observe, self._live, arn, requested=requested, newest_release=newest_release, listed=listed
        )
        first = read()
        seen = read() if any(map(_went_meanwhile, first.errors)) else first
        if first.has_news or seen.has_news:
            self._note_references(self.catalog.key(arn))
        return seen

    def read_all(self, arns: Iterable[str]) -> list[Observation]:
        return list(self._prompt.map(self.read, filter(self.can_read, arns)))

    def unsought(self, target: str | None = None) -> list[str]:
        """What is closed, or left out by a bound on reads. Neither is a failed read."""
        unsearched = self.environments.unsearched() if self._judges_mentions else ()
        return [*self.regions.closed(target), *self._suspects.left(target), *unsearched]

    def verifier(self) -> Verifier:
        return Verifier(self._live, self.read_all)

    def forecast(
        self,
        change: ProposedFacts,
        targets: Collection[str],
        regions: Collection[str],
        *,
        already_read: Iterable[Observation] = (),
    ) -> Forecast:
        """What a change would do. `targets` are the ARNs that it deletes or takes something from."""
        verifier = self.verifier()
        verifier.seen.update((self.catalog.key(each.arn), each) for each in already_read)
        subjects = {*verifier.seen, *map(self.catalog.key, targets)}
        while True:
            # In each round, since a user that has moved may reach a target by a way not yet read.
            unknown = self.load_users(targets, regions)
            found, is_used = self.ask(partial(suppose, change, targets, self._listed_roles.copy()))
            users = (arn for each in found for arn in verifier.to_verify(each.episode.uses, MOST_NAMED))
            watched = (key for each in found for key in each.episode.watches)
            if not verifier.read([*(targets if is_used else ()), *users, *watched]):
                break
        hidden = (
            why for key in subjects & verifier.seen.keys() for why in map(str, _hidden(verifier.seen[key]))
        )
        return Forecast(found, is_used, [*unknown, *hidden])

    def load_users(self, targets: Collection[str], regions: Collection[str]) -> list[str]:
        """Read whatever could reach the targets, each thing once. Returns the reads that failed.

        A target with a region is looked for there, and a global one in `regions` and every enabled region.
        What is closed to these credentials is no failed read: `unsought` names it.
        """
        own = {Arn.parse(target).region for target in targets}
        named, unknown = {*regions, *own, self._region} - {""}, []
        try:
            everywhere = named | self.regions.enabled() if "" in own else named
        except Unreadable as error:
            everywhere, unknown = named, [str(error)]
        kinds = kinds_reaching(self.catalog, set(map(self.catalog.kind, targets)))
        keys, leading = set(map(self.catalog.key, targets)), {kind.name for kind in kinds}
        lists = lists_for(
            self._live.services, targets, everywhere, self._region, is_thorough=self._is_thorough
        )
        listings = {
            self._once(self._lists, self._list, *wanted, is_named=wanted[1] in named): wanted
            for wanted in lists
        }

        searches = self._search_environments(targets, named, everywhere)

        def load(arn: str, *, is_user: bool = False) -> Future[None]:
            return self._load(arn, is_named=is_user or Arn.parse(arn).region in {"", *named})

        def failures(loads: Iterable[Future[Any]], region: str) -> list[str]:
            reasons = set()
            for error in _errors(loads):
                if isinstance(error, AwsError) and is_closed(error, is_named=region in named):
                    self.regions.close(region, error, is_named=region in named)
                else:
                    reasons.add(str(error))
            return sorted(reasons)

        suspects: list[tuple[list[Future[None]], str]] = []
        shown: list[list[Future[None]]] = []
        for listing in as_completed(listings):
            kind, region, trait = listings[listing]
            unknown += failures([listing], region)
            listed = self._shown[kind, region, trait].copy()
            users = {arn for arn, may_use in listed.items() if may_use and not keys.isdisjoint(may_use)}
            if trait and self._is_thorough:
                probes = self._probe(kind, region, listed, targets)
                unknown += failures(probes.values(), region)[:1]
                users |= {arn for arn, it in probes.items() if not it.exception() and keys & it.result()}
                # An alias's version is used by its own function, which no list shows.
                users |= listed.keys() & {*keys, *map(self.catalog.owner, targets)}
            shown.append([load(arn, is_user=True) for arn in listed if arn in users])
            others = (arn for arn in listed if listed[arn] is None or self._leads_on(arn, leading))
            suspects.append(([load(arn) for arn in others if arn not in users], region))
        unknown += (why for search, region in searches for why in failures([search], region))
        # One missing permission fails every read of a kind, and one reason says so.
        unknown += (why for loads, region in suspects for why in failures(loads, region)[:1])
        # A list has shown that these name a target, so no denial can excuse them.
        unknown += (why for loads in shown for why in sorted(map(str, _errors(loads)))[:1])
        # What lies between a user and a target, such as an instance profile, is in no list.
        tried: set[str] = set()
        while referred := {key: arn for key, arn in self._referred.copy().items() if key not in tried}:
            tried.update(referred)
            between = {arn: load(arn) for arn in referred.values() if self.catalog.kind(arn) in kinds}
            for arn, read in between.items():
                unknown += failures([read], Arn.parse(arn).region or self._region)
        return sorted(set(unknown))

    def _search_environments(
        self, targets: Collection[str], named: set[str], everywhere: set[str]
    ) -> list[tuple[Future[None], str]]:
        """A mention is critical only if its target was busy, so only what has metrics must be sought."""
        if not self._judges_mentions:
            return []
        sought = frozenset(arn for arn in targets if self._is_thorough or evidence.can_read(arn))
        regions: set[str] = set()
        for it in map(Arn.parse, sought):
            # Every region is too many for a role, which code is seldom told of, but not for a bucket.
            near = [it.region] if it.region else named if it.account else everywhere
            regions.update(region for region in near if partition_of(region) == it.partition)
        search = partial(self._once, self._lists, self._note_mentions)
        return [
            (search(kind, region, sought, is_named=region in named), region)
            for region in regions
            for kind in self.environments.kinds
        ]

    def _note_mentions(self, kind: Kind, region: str, targets: Collection[str]) -> None:
        """The list may be minutes old by now. A harm's users are read again before it is reported."""
        found = self.environments.search(kind, region, targets)
        for user, named in found.items():
            with self._asking:
                held = self._offline.graph().timeline(self.catalog.key(user)).slot(MENTIONS).current
                self.note(user, mentioning(named.union(held.targets if held else ())))
        # Only its function's aliases tell whether a version is live.
        owners = set(filter(None, map(self.catalog.owner, found))) - found.keys()
        for load in [self._load(owner, is_named=True) for owner in owners]:
            load.result()
        for target in set().union(*found.values()):
            for says in self.ask(partial(_traffic, self._live, target)):
                self.note(target, says)

    def note(self, arn: str, says: Statement) -> None:
        seen = Observation(arn, self._live.clock())
        store_news(self._live, self.catalog.key(arn), [Fact(arn, seen.at, says, seen.source, seen.at)])

    def _probe(
        self, kind: Kind, region: str, listed: Collection[str], targets: Collection[str]
    ) -> dict[str, Future[set[str]]]:
        """For some of the listed, the keys of the targets that their list does not show."""
        near = [arn for arn in targets if Arn.parse(arn).region == region]
        near = [arn for arn in near if is_advisory(kind, self.catalog.kind(arn))]
        if not (near and (trait := kind.trait(Probed))):
            return {}

        @surprises_as_unknown(f"read {kind.name}")
        def probe(arn: str) -> set[str]:
            return set(map(self.catalog.key, trait.probe(self._aws, arn)))

        suspects = self._suspects.among(kind, region, listed, near)
        return {
            arn: self._once(self._bulk, probe, arn, name=f"probe {arn}", is_named=True) for arn in suspects
        }

    def _leads_on(self, arn: str, kinds: Collection[str]) -> bool:
        """Does its entry in a list name one of these kinds, as a parameter's may name a key's alias?"""
        return any(self.catalog.kind(target).name in kinds for target in _targets(self._listed.get(arn)))

    def _list(self, kind: Kind, region: str, survey: Survey) -> None:
        """Each entry is noted as it comes, so that a list that fails midway still names its users."""
        shown = self._shown.setdefault((kind, region, survey), {})

        @surprises_as_unknown(f"list {kind.name}")
        def listing() -> None:
            if kind.inventory:
                for it in inventory(self._live, kind, region):
                    if it.reading and it.reading.is_notable:
                        self._listed[it.arn] = it
                        shown[it.arn] = set(map(self.catalog.key, _targets(it)))
            elif survey:
                at = self._live.clock()
                for arn, used in survey.survey(self.environments.lists, region):
                    self._listed_roles[arn] = at, [each for each in used if self.catalog.kind(each) is ROLE]
                    shown[arn] = set(map(self.catalog.key, used))
            else:
                for arn in kind.discover(self._aws, region) if kind.discover else ():
                    shown[arn] = None

        try:
            listing()
        except Unreadable as error:
            if not _went_meanwhile(error):
                raise
            listing()

    def _load(self, arn: str, *, is_named: bool) -> Future[None]:
        return self._once(self._bulk, self._read_in_full, arn, name=self.catalog.key(arn), is_named=is_named)

    def _read_in_full(self, arn: str) -> None:
        seen, key = self.read(arn, listed=self._listed.get(arn)), self.catalog.key(arn)
        if hidden := _hidden(seen):
            raise hidden[0]
        if seen.is_stale and not self.ask(partial(is_known, key)):
            raise Unreadable(f"reads of {self.catalog.label(arn)} do not show its latest change yet")

    def _once(
        self, pool: Executor, work: Callable[..., T], *args: Hashable, name: str = "", is_named: bool
    ) -> Future[T]:
        """Callers share the work. If it has failed, the next caller tries again, unless the way is closed."""
        with self._planning:
            future = self._loads.get(name or args)
            error = future.exception() if future and future.done() else None
            if future is None or (error and not is_closed(error, is_named=is_named)):
                future = self._loads[name or args] = pool.submit(work, *args)
            return future

    def _note_references(self, key: str) -> None:
        for link in self._offline.graph().timeline(key).links():
            if link.end == NEVER and self.can_read(link.arn):
                self._referred[link.target] = link.arn


def _traffic(live: Engine, arn: str, offline: Engine) -> list[Active]:
    return traffic(live, offline.graph(), arn)


def _forward_clock() -> Clock:
    """If the time were set back, references just read would not be due yet, and would pass for absent."""
    latest, lock = 0.0, threading.Lock()

    def now() -> float:
        nonlocal latest
        with lock:
            latest = max(latest, time.time())
            return latest

    return now


def _targets(entry: Observation | None) -> list[str]:
    return entry.reading.targets if entry and entry.reading else []


def _hidden(seen: Observation) -> list[Unreadable]:
    """Why a read may have missed a reference. Tags, permissions and scaling hold none."""
    return [
        error
        for error in seen.errors
        if not (isinstance(error, AwsError) and _HOLDS_NO_REFERENCE.fullmatch(error.action))
    ]


def _went_meanwhile(error: Unreadable) -> bool:
    """A destroy deletes things between the calls of one read. That is only a reason to read again."""
    if not isinstance(error, AwsError):
        return False
    # SageMaker has no code for it, and only says so in its message.
    return "NotFound" in error.code or "NoSuch" in error.code or "Could not find" in error.message


def _errors(loads: Iterable[Future[Any]]) -> Iterator[Unreadable]:
    for load in loads:
        try:
            load.result()
        except Unreadable as error:
            yield error

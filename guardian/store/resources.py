"""A resource's partition: its facts, who depends on it, and its last evaluation."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Literal

from msgspec import Struct

from guardian.model.crowds import Crowd
from guardian.model.facts import Fact
from guardian.model.findings import Pending
from guardian.store import timers
from guardian.store.codec import decode, encode
from guardian.store.table import Key, Row, Store, new_token
from guardian.store.timers import Timer

USED = "used"
_FIRST_PAGE = 32
"""The whole partition of most resources, and so few rows that a large one wastes little."""

Relation = Literal["user", "watcher"]
"""A user reaches a resource by references. A watcher only rests on it, as a node group does on a cluster."""


class LastEvaluation(Struct, frozen=True, omit_defaults=True):
    """What the next judgement compares with, so that it wakes only the neighbours that a change concerns."""

    arn: str = ""
    reach: dict[str, str] = {}
    """For each target, a digest of when and how the resource uses it."""
    watches: tuple[str, ...] = ()
    links: str = ""
    facts: str = ""
    findings: tuple[str, ...] = ()
    """The ids of its findings that can still change."""
    pending: tuple[Pending, ...] = ()
    listed_under: str | None = None
    """The list that it is on: its kind's while it is a workload that exists, or else USED if it has users."""
    faults: tuple[str, ...] = ()
    """The ids of the faults that its users have been checked against."""
    crowd: Crowd | None = None
    unconfirmed: str | None = None
    """Why live reads could not confirm one of its harms."""
    rests_until: float = 0
    """Until when news of it waits, since its last judgement was costly."""
    restorable: tuple[float, float] | None = None
    """The start and end of the last harm that has ended, for as long as `restore` is offered for it."""
    was_overtaken: bool = False
    """News voided its last judgement, so the next is committed even if that happens again."""


def partition(key: str) -> str:
    return f"resource#{key}"


def fact_key(key: str, fact: Fact) -> Key:
    return Key(partition(key), f"fact#{fact.id}")


def fact_row(key: str, fact: Fact, expires: float | None = None) -> Row:
    return Row(fact_key(key, fact), encode(fact), expires=expires)


def dependant_key(target: str, relation: Relation, dependant: str) -> Key:
    """References are stored under their target, so that "who uses this?" is one consistent query."""
    return Key(partition(target), f"{relation}#{dependant}")


def dependant_row(target: str, relation: Relation, dependant: str, target_arn: str) -> Row:
    return Row(dependant_key(target, relation, dependant), encode((dependant, target_arn)))


def users_after(store: Store, key: str, cursor: str, limit: int) -> dict[str, str]:
    """A page of a resource's users, in the order of their keys."""
    rows = store.query(partition(key), prefix="user#", low=f"{cursor} " if cursor else "", page=limit)
    return _dependants(islice(rows, limit))


def _dependants(rows: Iterable[Row]) -> dict[str, str]:
    """Each dependant's key, with its spelling of this resource's ARN."""
    return dict(decode(row.body, tuple[str, str]) for row in rows)


def news_key(key: str) -> Key:
    return Key(partition(key), "news")


def news_row(key: str) -> Row:
    """Tells a resource that a user which suffers from it has changed, so that it counts them again."""
    return Row(news_key(key), token=new_token())


def last_evaluation_key(key: str) -> Key:
    return Key(partition(key), "memo")  # The row's name in the stored format.


def last_evaluation(store: Store, key: str) -> LastEvaluation:
    row = store.get(last_evaluation_key(key))
    return decode(row.body, LastEvaluation) if row else LastEvaluation()


def last_evaluation_row(key: str, kept: LastEvaluation) -> Row:
    return Row(
        last_evaluation_key(key),
        encode(kept),
        new_token(),
        indexed={"list": Key(kept.listed_under, key)} if kept.listed_under else {},
    )


def listing(kind: str, region: str) -> str:
    return f"workloads#{region}#{kind}"


def workloads(store: Store, kind: str, region: str) -> Iterator[str]:
    """The ARNs of the workloads that are believed to exist. It may lag."""
    return (each.arn for each in evaluations(store, [kind], [region]))


def evaluations(store: Store, kinds: Iterable[str], regions: Iterable[str]) -> Iterator[LastEvaluation]:
    """The last evaluation of each such workload. Global services list under the empty region."""
    for kind, region in product(kinds, regions):
        for row in store.query(listing(kind, region), index="list"):
            yield decode(row.body, LastEvaluation)


def used(store: Store) -> Iterator[str]:
    """The keys of what has users, and is on no list of workloads. It may lag."""
    return (row.indexed["list"].sort for row in store.query(USED, index="list"))


@lru_cache(maxsize=2048)
def _fact(body: str) -> Fact:
    """Cached, since the judgements of a function and of its role load the same rows."""
    return decode(body, Fact)


class StoredFacts:
    """The store, as the graph sees it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def facts(self, key: str) -> Sequence[Fact]:
        return [_fact(row.body) for row in self._rows(key, "fact#")]

    def users(self, key: str) -> Mapping[str, str]:
        return _dependants(self._rows(key, "user#"))

    def watchers(self, key: str) -> Collection[str]:
        return _dependants(self._rows(key, "watcher#"))

    def _rows(self, key: str, prefix: str) -> Iterable[Row]:
        return self._store.query(partition(key), prefix=prefix)


class LoadedFacts(StoredFacts):
    """Reads each row once, however many graphs one judgement makes."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._loaded: dict[tuple[str, str], list[Row]] = {}

    @property
    def facts_loaded(self) -> int:
        return sum(len(rows) for (_, prefix), rows in self._loaded.items() if prefix == "fact#")

    def keep(self, key: str, prefix: str, rows: Iterable[Row]) -> None:
        self._loaded[key, prefix] = [row for row in rows if row.key.sort.startswith(prefix)]

    def add(self, key: str, facts: Iterable[Fact]) -> None:
        """For facts that have just been stored, which saves loading the rest again."""
        rows = {row.key: row for row in (*self._rows(key, "fact#"), *(fact_row(key, fact) for fact in facts))}
        self.keep(key, "fact#", (rows[each] for each in sorted(rows)))

    def has_more_users_than(self, key: str, most: int) -> bool:
        if (key, "user#") not in self._loaded:
            rows = list(islice(self._store.query(partition(key), prefix="user#", page=most + 1), most + 1))
            if len(rows) > most:
                return True
            self.keep(key, "user#", rows)
        return len(self._loaded[key, "user#"]) > most

    def _rows(self, key: str, prefix: str) -> Iterable[Row]:
        if (key, prefix) not in self._loaded:
            self.keep(key, prefix, super()._rows(key, prefix))
        return self._loaded[key, prefix]


@dataclass(frozen=True, slots=True)
class Partition:
    """What a judgement starts from."""

    timer: Timer
    last_evaluation: LastEvaluation
    last_token: str | None
    news: str
    has_users: bool
    is_small: bool
    """The first page was all of it."""
    known: LoadedFacts


def load(store: Store, key: str, *, with_facts: bool = True) -> Partition | None:
    """None if it has no timer. Rows sort as fact#, mark (the timer), memo, news, user#, watcher#."""

    def first(count: int, low: str = "") -> list[Row]:
        return list(islice(store.query(partition(key), low=low, page=count), count))

    known, rows = LoadedFacts(store), first(_FIRST_PAGE) if with_facts else []
    is_small = with_facts and len(rows) < _FIRST_PAGE
    for prefix in ("fact#", "user#", "watcher#"):
        if is_small or (rows and rows[-1].key.sort > prefix and not rows[-1].key.sort.startswith(prefix)):
            known.keep(key, prefix, rows)
    if not (is_small or (rows and rows[-1].key.sort > "news")):
        rows = first(4, low="mark")
    by_key = {row.key: row for row in rows}
    timer, last, news = (by_key.get(find(key)) for find in (timers.key_of, last_evaluation_key, news_key))
    if timer is None:
        return None
    return Partition(
        Timer.of(timer),
        decode(last.body, LastEvaluation) if last else LastEvaluation(),
        last.token if last else None,
        news.token if news else "",
        any(row.key.sort.startswith("user#") for row in rows),
        is_small,
        known,
    )

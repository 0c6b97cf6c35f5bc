"""Who uses a resource. One known user proves use. "Unused" needs the resource to exist, and no gap."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.engine.live import LiveAccount
from guardian.engine.surveys import kinds_reaching
from guardian.graph.reach import Graph
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.facts import NAME
from guardian.model.kinds import Catalog, Kind
from guardian.model.reading import Aws
from guardian.model.stores import traffic
from guardian.model.times import MINUTE, iso
from guardian.model.traits import HasEnvironment, KnownByName
from guardian.services import evidence
from guardian.store import sweeps, timers
from guardian.store.resources import StoredFacts
from guardian.store.sweeps import SweepStatus
from guardian.store.table import Store


class User(Struct, frozen=True, order=True):
    workload: str
    path: tuple[str, ...]
    """From the workload to the resource, or to something in it, such as a repository's image."""


class Usage(Struct, frozen=True, kw_only=True):
    resource: str
    status: Literal["in-use", "unused", "unknown"]
    exists: bool | None
    """None if nothing shows whether it does."""
    users: list[User]
    looked_for: list[str]
    """The kinds of workload that Guardian knows can use it."""
    gaps: list[str]
    """Why there may be users that are not listed."""
    swept_at: str | None
    """None for an answer from live reads, or from events alone."""
    regions: tuple[str, ...]
    closed: tuple[str, ...] = ()
    """What these credentials may not read, and what a bound on reads left out, in sentences."""
    traffic: str | None = None
    """What its metrics show, or why they could not be read, as a sentence."""


def on_record(store: Store, catalog: Catalog, arn: str, now: float, aws: Aws) -> Usage:
    """A sweep reads only what is in use, so `aws` is asked whether an otherwise unused resource exists."""
    graph, swept = Graph(StoredFacts(store), catalog), sweeps.status(store)
    gaps = gaps_on_record(store, catalog, arn, now)
    exists, users = _exists(graph, arn), users_of(graph, arn, now)
    if not (gaps or users):
        try:
            exists = _read_existence(aws, catalog.kind(arn), arn, swept.account)
        except Unreadable as error:
            gaps += [f"Whether it exists could not be read: {error}"] * (exists is None)
    swept_at = None if swept.last_finished is None else iso(swept.last_finished)
    return _usage(graph, arn, users, exists, gaps, swept.regions, swept_at)


def gaps_on_record(store: Store, catalog: Catalog, arn: str, now: float) -> list[str]:
    swept = sweeps.status(store)
    return [*_out_of_sight(catalog, arn, swept.account)] or [*_gaps_in_sweep(store, catalog, arn, swept, now)]


def live(account: LiveAccount, account_id: str, arn: str, regions: Sequence[str]) -> Usage:
    gaps = list(_out_of_sight(account.catalog, arn, account_id))
    # An environment can name a resource of any type.
    if Arn.parse(arn).account in ("", account_id):
        unread = [*account.load_users([arn], regions), *(() if gaps else account.read(arn).unknown)]
        gaps += [f"Not read: {reason}" for reason in dict.fromkeys(unread)]
    where = tuple(filter(None, [Arn.parse(arn).region])) or account.regions.searched(regions)

    def answer(engine: Engine) -> Usage:
        graph = engine.graph()
        users = users_of(graph, arn, engine.clock())
        return _usage(graph, arn, users, _exists(graph, arn), gaps, where, None)

    return replace(account.ask(answer), closed=tuple(account.unsought(arn)))


def with_traffic(found: Usage, aws: Aws, now: float) -> Usage:
    """Traffic does not say who sent it. So it makes "unused" unknown, and never "in use"."""
    arn = found.resource
    if found.exists is False or not evidence.can_read(arn):
        return found
    where = Arn.parse(arn)
    try:
        if where.account != aws.account:
            return found
        contents = evidence.measured(aws, where.region, [arn], now)[arn]
    except Unreadable as error:
        return replace(found, traffic=f"Its traffic could not be read: {error}")
    status = "unknown" if contents.is_busy and found.status == "unused" else found.status
    return replace(found, status=status, traffic=f"It {traffic(contents, now)}.")


def in_use_among(account: LiveAccount, arns: Collection[str], regions: Sequence[str]) -> list[str]:
    """Those that a live workload refers to, whether or not they exist."""
    account.load_users(arns, regions)
    return account.ask(lambda e: [arn for arn in arns if users_of(e.graph(), arn, e.clock())])


def _usage(
    graph: Graph,
    arn: str,
    users: list[User],
    exists: bool | None,
    gaps: list[str],
    regions: tuple[str, ...],
    swept_at: str | None,
) -> Usage:
    key = graph.catalog.key(arn)
    if not users and not gaps and not exists:
        gaps = ["It does not exist. Check the name." if exists is False else "Nothing shows that it exists."]
    return Usage(
        resource=graph.arn(key) if graph.facts(key) else arn,
        status="in-use" if users else "unknown" if gaps else "unused",
        exists=exists,
        users=users,
        looked_for=_workload_kinds(graph.catalog, arn),
        gaps=gaps,
        swept_at=swept_at,
        regions=regions,
    )


def users_of(graph: Graph, arn: str, now: float) -> list[User]:
    """Those of the resource, of what is in it, and of what it is a name for, as a tag is for an image."""
    key = graph.catalog.key(arn)
    parts = [other for other in graph.watchers(key) if other.startswith((f"{key}:", f"{key}@", f"{key}/"))]
    siblings = graph.watchers(container) if (container := graph.container(key)) else ()
    named = [
        each for each in siblings if (slot := graph.timeline(each).slots.get(NAME + key)) and slot.current
    ]
    named += [
        link.target for link in graph.timeline(key).links() if link.end > now and link.target in siblings
    ]
    uses = (use for each in (key, *parts, *named) for use in graph.references_to(each))
    return sorted({User(use.path[0], use.path) for use in uses if use.end > now and use.workload != key})


def _exists(graph: Graph, arn: str) -> bool | None:
    timeline = graph.timeline(graph.catalog.key(arn))
    return False if timeline.absence else True if timeline.incarnation else None


def _read_existence(aws: Aws, kind: Kind, arn: str, account: str) -> bool:
    if aws.account != account:
        raise Unreadable(f"these credentials are for account {aws.account}, not {account}.")
    return kind.find(aws, arn) is not None


def _workload_kinds(catalog: Catalog, arn: str) -> list[str]:
    own = catalog.kind(arn)
    reaching = kinds_reaching(catalog, {own}) - {own}
    reaching |= {kind for kind in catalog.kinds if own.has(KnownByName) and kind.has(HasEnvironment)}
    return sorted(kind.name for kind in reaching if kind.can_be_live)


def _out_of_sight(catalog: Catalog, arn: str, account: str) -> Iterator[str]:
    if not catalog.knows(arn):
        yield "Guardian does not follow this kind of resource."
    elif not _workload_kinds(catalog, arn):
        yield f"Guardian does not follow what uses this kind of resource ({catalog.kind(arn).name})."
    elif account and (owner := Arn.parse(arn).account) not in ("", account):
        yield f"It belongs to account {owner}, and only {account} was read."


def _gaps_in_sweep(store: Store, catalog: Catalog, arn: str, swept: SweepStatus, now: float) -> Iterator[str]:
    if swept.last_finished is None:
        yield "No sweep or scan has finished, so only users that events have named are known."
        return
    if swept.under_way and swept.is_wider:
        yield "A region or a service was added, and its first sweep has not finished."
    if (region := Arn.parse(arn).region) not in ("", *swept.regions):
        yield f"{region} was not swept."
    reaching = kinds_reaching(catalog, {catalog.kind(arn)})
    if missed := sorted({each.name for each in (catalog.kind(arn), *reaching)}.difference(swept.kinds)):
        yield f"The last sweep did not look at these kinds: {', '.join(missed)}."
    elsewhere = _operations(catalog.kinds) - _operations(tuple(reaching))
    for line in swept.unread:
        if line.partition(": ")[0].partition(":")[2] not in elsewhere:
            yield f"Not read: {line}"
    # A use is stored only when its workload is judged, so an overdue timer may hide a user.
    is_behind = not swept.is_scan and next(timers.in_order(store, now - MINUTE, page=1), None)
    if swept.first_judged is None or is_behind:
        yield "Some of what Guardian has learned is still waiting to be judged."


def _operations(kinds: tuple[Kind, ...]) -> set[str]:
    # The service is left off, as IAM and the SDK may differ on it: elasticloadbalancing is elbv2.
    return {action.partition(":")[2] for kind in kinds for action in (*kind.actions, *kind.discover_actions)}

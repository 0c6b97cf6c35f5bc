"""Turns what people type for a resource into its ARN: a name, `role/NAME`, an image URI or a queue URL."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product

from guardian.graph.reach import Graph
from guardian.model.arns import Arn, is_arn, partition_of
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.kinds import Catalog, Kind
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.services.ecr.shapes import image_arn
from guardian.services.registry import Services
from guardian.store import findings, resources, sweeps
from guardian.store.resources import StoredFacts
from guardian.store.sqlite import SqliteStore
from guardian.store.table import Store

_QUEUE_URL = re.compile(r"https://(?:sqs\.)?([a-z0-9-]+)\.[\w.]+/([0-9]{12})/([\w.-]+)/?")
_TYPE = re.compile(r"^[\w-]+[/:]")
_MOST_LISTED = 20
_THREADS = 8


class NoSuchName(GuardianError):
    """Nothing that is known has the name."""


def resolve(typed: str, catalog: Catalog, candidates: Callable[[str], Iterable[str]]) -> str:
    """`candidates(name)` gives ARNs that may have the name. It is asked only if `typed` is no address."""
    name = typed.strip()
    if not name or not name.isprintable():
        raise GuardianError(f"{typed!r} is not an ARN or a name. Write it like role/orders.")
    if arn := address(name):
        return arn
    named = (arn for arn in candidates(name) if has_name(catalog, arn, name))
    found = sorted({catalog.key(arn): arn for arn in named}.values())
    if not found:
        raise NoSuchName(f"{name!r} is not an ARN, nor the name of a resource that Guardian can find.")
    if len(found) > 1:
        listed = "".join(f"\n  {arn}" for arn in found[:_MOST_LISTED])
        more = f"\n  and {len(found) - _MOST_LISTED} more" * (len(found) > _MOST_LISTED)
        raise GuardianError(f"{len(found)} resources are named {name!r}. Give one of these:{listed}{more}")
    return found[0]


def address(text: str) -> str | None:
    """The ARN that needs no look-up: an ARN's own, an image URI's or a queue URL's."""
    if is_arn(text):
        return text
    if image := image_arn(text.removeprefix("https://")):
        is_repository = not re.search("[@:]", text.rpartition("/")[2])
        return image.removesuffix(":latest") if is_repository else image
    if queue := _QUEUE_URL.fullmatch(text):
        return str(Arn(partition_of(queue[1]), "sqs", *queue.groups()))
    return None


def names_of(catalog: Catalog, arn: str) -> set[str]:
    """In lower case. For `role/team/orders` they are `orders` and `team/orders`, each also after `role/`."""
    resource, noun = Arn.parse(arn).resource.lower(), catalog.kind(arn).name.lower()
    prefix, shown = _type_of(resource), catalog.label(arn).lower().removeprefix(noun).strip()
    bare = {resource.removeprefix(prefix), shown.partition(" of ")[0]}  # Such as "general of cluster prod".
    types = {prefix[:-1], noun.replace(" ", "-")} - {""}
    return bare | {f"{type_}{separator}{name}" for type_ in types for separator in "/:" for name in bare}


def _type_of(resource: str) -> str:
    """`role/` or `function:`. A queue has none."""
    return found[0] if (found := _TYPE.match(resource)) else ""


def has_name(catalog: Catalog, arn: str, name: str) -> bool:
    # A kind with no read, such as a function's code, is Guardian's own way to keep a part of something.
    return catalog.kind(arn).read is not None and name.lower() in names_of(catalog, arn)


def guesses(services: Services, account: str, regions: Sequence[str], name: str) -> set[str]:
    """The ARNs that the name would have, in each kind whose ARN holds nothing that AWS generates."""
    arns = (
        Arn(partition_of(region), kind.service, "" if service.is_global else region, account, "").sibling(
            _type_of(kind.pattern) + bare
        )
        for service in services
        for kind in service.kinds
        for region in regions
        for bare in (name, _TYPE.sub("", name))
    )
    return {arn for arn in arns if has_name(services.catalog, arn, name)}


def on_record(store: Store, services: Services, name: str) -> Iterator[str]:
    """Candidates for `resolve`, from a replay's file or the deployed table."""
    graph = Graph(StoredFacts(store), services.catalog)
    if isinstance(store, SqliteStore):
        keys: Iterable[str] = store.partitions(resources.partition(""))
    else:
        keys = _listed(store, graph, services, name)
    return (graph.arn(key) for key in keys if has_name(services.catalog, key, name))


def is_on_record(store: Store, catalog: Catalog, arn: str) -> bool:
    """Has any event or read shown it, or a use of it?"""
    known, key = StoredFacts(store), catalog.key(arn)
    return bool(known.facts(key) or known.users(key))


def _listed(store: Store, graph: Graph, services: Services, name: str) -> Iterator[str]:
    """The table is never scanned. Its indexes list the workloads, with what each uses, and the findings."""
    swept, catalog = sweeps.status(store), services.catalog
    guessed = map(catalog.key, guesses(services, swept.account, swept.regions, name))
    yield from (key for key in guessed if graph.facts(key))
    yield from (record.key for record in findings.everything(store))
    kinds = (kind.name for kind in catalog.kinds if kind.discover)
    for workload in resources.evaluations(store, kinds, ("", *swept.regions)):
        yield from (catalog.key(workload.arn), *workload.reach)


def in_account(aws: Aws, services: Services, regions: Sequence[str], name: str) -> list[str]:
    """Candidates for `resolve`, from live reads. What may not be read is not found."""

    def read(arn: str) -> str | None:
        with suppress(Unreadable):
            return services.catalog.kind(arn).find(aws, arn)
        return None

    def listed(kind: Kind, region: str) -> list[str]:
        with suppress(Unreadable), surprises_as_unknown("list"):
            return list(kind.discover(aws, region) if kind.discover else ())
        return []

    with ThreadPoolExecutor(_THREADS) as pool:
        if found := list(filter(None, pool.map(read, guesses(services, aws.account, regions, name)))):
            return found
        # A node group's ARN cannot be guessed from its name. Listing is slower, so it comes last.
        lists = [pool.submit(listed, *each) for each in product(services.catalog.kinds, regions)]
        return [arn for each in lists for arn in each.result()]

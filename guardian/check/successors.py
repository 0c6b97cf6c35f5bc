"""The stores that a change takes away, each with its users and with what takes its place."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from guardian.check.change import Action, ChangedResource, Unknown, Values, texts
from guardian.check.departures import Departure
from guardian.check.predictions import Predicted
from guardian.check.search import Mention, Search
from guardian.check.steps import Steps
from guardian.model.mentions import Identifiers
from guardian.model.stores import Contents
from guardian.services import paths, stores
from guardian.services.stores import DataStore

_EMPTIED_BY_THE_CDK = "aws-cdk:auto-delete-objects"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Succession:
    store: DataStore
    arn: str
    old: Predicted
    users: Sequence[Predicted]
    planned: Contents
    """What the change itself shows of it."""
    new: Predicted | None
    keeps_name: bool
    is_followed: bool
    """A user moves to the new one."""

    @property
    def is_sibling(self) -> bool:
        """Only a key tells the two apart, as it does the previews of two pull requests."""
        old, new = self.old.resource, self.new and self.new.resource
        is_other = new and new.block == old.block and new.address != old.address
        return bool(is_other) and not (self.keeps_name or self.is_followed)


def successions(steps: Steps) -> Iterator[Succession]:
    own = [(each, store) for each in steps.resources if (store := stores.of_type(each.resource.type))]
    going = {each: store for each, store in own if each.resource.is_removed or each.resource.leaves}
    if not going:
        return
    made = {each: store for each, store in own if each.resource.is_made}
    mentions, new_ones = _mentions(steps, going, made), _NewOnes(made, going)
    apart = {it.before.id: it.before.values for it in steps.resources if it.resource.type in stores.SETTINGS}
    rekeyed = dict(_rekeyed(going, made))
    for old, store in going.items():
        if arn := _arn(store, old):
            named, resource = mentions.get(old, []), old.resource
            namesake = new_ones.by_arn.get(store.named(store.name(arn), resource.near))
            followed = [each for it in named for each in new_ones.moved_to(it) if made[each] is store]
            beside = new_ones.by_place.get((store, _place(resource)), [])
            only = beside[0] if len(beside) == 1 and not named else rekeyed.get(old)
            new = new_ones.by_address.get(resource.address) or namesake or next(iter(followed), only)
            users = list(dict.fromkeys(each.user for each in named))
            keeps_name = new is not None and new is namesake
            is_followed = new in followed and not keeps_name
            # Terraform keeps some of a store's settings in another resource, as EFS's backup policy.
            planned = _planned(store, resource, {**apart.get(old.before.id, {}), **old.before.values})
            yield Succession(store, arn, old, users, planned, new, keeps_name, is_followed)


def _planned(store: DataStore, old: ChangedResource, values: Values) -> Contents:
    """A delete goes by the settings in the state, whatever the code says by now."""
    is_emptied = stores.is_set(values, store.emptied_by) or _EMPTIED_BY_THE_CDK in paths.tags(values, "Tags")
    return store.shown({"BackupRetentionPeriod": "1", **values} if "::" in old.type else values) | Contents(
        is_protected=bool(store.emptied_by) and not is_emptied,
        is_retained=old.leaves == "itself",
        snapshot="" if old.leaves == "snapshot" else None,
    )


class _NewOnes:
    """The stores that a change makes."""

    def __init__(self, made: Mapping[Predicted, DataStore], going: Collection[Predicted]) -> None:
        self.by_address = {each.resource.address: each for each in made}
        self.by_arn: dict[str, Predicted] = {}
        self.by_place: dict[tuple[DataStore, str], list[Predicted]] = {}
        """Without those that take another's address."""
        self._known_as: dict[str, list[Predicted]] = {}
        taken = {each.resource.address for each in going}
        for each, store in made.items():
            if store.named_by and (name := paths.text(each.after.values, store.named_by)):
                self.by_arn[store.named(name, each.resource.near)] = each
            if each.resource.address not in taken:
                self.by_place.setdefault((store, _place(each.resource)), []).append(each)
            known = Departure.whole(each, each.after)
            for it in {*known.identifiers, *known.names, each.after.id, each.resource.block}:
                self._known_as.setdefault(it or "", []).append(each)
        self._sought = Identifiers(self._known_as)

    def moved_to(self, mention: Mention) -> list[Predicted]:
        """A value that is not known yet is told by the blocks that its code refers to."""
        user, attribute = mention.user, mention.attribute
        was, will = (set(texts(end.values.get(attribute))) for end in (user.before, user.after))
        code = user.resource.expressions.get(attribute)
        found = [it for text in sorted(will - was) for it in self._sought.found_in(text)]
        found += sorted(code.blocks) if code and will != was else ()
        return [each for it in found for each in self._known_as.get(it, ())]


def _rekeyed(going: Iterable[Predicted], made: Iterable[Predicted]) -> Iterator[tuple[Predicted, Predicted]]:
    """A block goes from `count` to `for_each` or back. Volumes have no names, so their order pairs them."""
    waiting: dict[tuple[str, int], list[Predicted]] = {}
    for each in made:
        waiting.setdefault((each.resource.block, each.resource.address.count('["')), []).append(each)
    for old in going:
        keys = old.resource.address.count('["')
        if new := waiting.get((old.resource.block, keys + 1)) or waiting.get((old.resource.block, keys - 1)):
            yield old, new.pop(0)


def restored_from(new: ChangedResource, store: DataStore) -> list[object]:
    """`snapshot_identifier` is unknown also where the code leaves it out, or a module's variable is null."""
    given = {
        name: value
        for name, value in (new.after or {}).items()
        if not isinstance(value, Unknown)
        or ((code := new.expressions.get(name)) and (code.blocks or code.reads_data))
    }
    return stores.set_at(given, store.restored_by)


def _arn(store: DataStore, old: Predicted) -> str | None:
    """CloudFormation gives most types' names, and not their ARNs."""
    if old.before.arn and stores.of_arn(old.before.arn) is store:
        return old.before.arn
    name = paths.text(old.before.values, "id" if "::" in old.resource.type else f"{store.named_by}|id")
    return store.named(name, old.resource.near) if name else None


def _place(resource: ChangedResource) -> str:
    """Its module, or its stack."""
    if "::" in resource.type:
        return resource.address.rpartition("/")[0]
    return f".{resource.address}".partition(f".{resource.type}.")[0]


def _mentions(
    steps: Steps, going: dict[Predicted, DataStore], made: dict[Predicted, DataStore]
) -> dict[Predicted, list[Mention]]:
    """Who names each store before the change, and stays. A bucket's own policy is no user of it."""
    sought = [Departure.whole(each, each.before) for each in going]
    staying = (each for each in steps.resources if each.resource.before and each.resource.after)
    users = {unchanged(each): each for each in staying if each not in going and each not in made}
    found: dict[Predicted, list[Mention]] = {}
    for each in Search(sought, users, (), steps.catalog).mentions():
        is_part = each.user.resource.type.startswith(each.target.old.resource.type)
        if each.manner.is_use and not is_part:
            found.setdefault(each.target.old, []).append(each._replace(user=users[each.user]))
    return found


def unchanged(each: Predicted) -> Predicted:
    if each.resource.action is Action.KEEP:
        return each
    resource = replace(each.resource, action=Action.KEEP, after=each.resource.before)
    return replace(each, resource=resource, after=each.before)

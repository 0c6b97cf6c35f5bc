"""The stores that a change takes away, each with its users and with what takes its place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from guardian.check.change import Action, ChangedResource, Unknown, texts
from guardian.check.configuration import Manner
from guardian.check.departures import Departure, identifiers, names
from guardian.check.predictions import Predicted
from guardian.check.search import Mention, Search
from guardian.check.steps import Steps
from guardian.model.mentions import Identifiers
from guardian.services import paths, stores
from guardian.services.stores import DataStore


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Succession:
    store: DataStore
    arn: str
    old: Predicted
    users: Sequence[Predicted]
    new: Predicted | None
    keeps_name: bool
    is_followed: bool
    """A user moves to the new one."""


def successions(steps: Steps) -> Iterator[Succession]:
    own = [(each, store) for each in steps.resources if (store := stores.of_type(each.resource.type))]
    going = {each: store for each, store in own if each.resource.is_removed or each.resource.leaves}
    made = {each: store for each, store in own if each.resource.action in (Action.CREATE, Action.REPLACE)}
    mentions = _mentions(steps, going, made) if going else {}
    taken = {each.resource.address for each in going}
    for old, store in going.items():
        if (arn := _arn(store, old)) is None:
            continue
        named, place = mentions.get(old, []), _place(old.resource)
        alike = [each for each in made if made[each] is store]
        followed = [each for each in alike if any(_moves_to(each, it) for it in named)]
        namesakes = [each for each in alike if _has_name(each, store, arn, old)]
        in_place = [each for each in alike if each.resource.address == old.resource.address]
        beside = [
            each for each in alike if _place(each.resource) == place and each.resource.address not in taken
        ]
        only = beside if len(beside) == 1 and not named else []
        new = next(iter(in_place or namesakes or followed or only), None)
        users = list(dict.fromkeys(each.user for each in named))
        yield Succession(
            store, arn, old, users, new, new in namesakes, new in followed and new not in namesakes
        )


def is_restored(new: ChangedResource, store: DataStore) -> bool:
    """`snapshot_identifier` is unknown also where the code leaves it out, or a module's variable is null."""
    given = {
        name: value
        for name, value in (new.after or {}).items()
        if not isinstance(value, Unknown)
        or ((code := new.expressions.get(name)) and (code.blocks or code.reads_data))
    }
    return stores.is_set(given, store.restored_by)


def _arn(store: DataStore, old: Predicted) -> str | None:
    """CloudFormation gives most types' names, and not their ARNs."""
    given = old.before.arn or paths.text(old.before.values, f"{store.named_by or 'id'}|id")
    return given and (given if given.startswith("arn:") else store.named(given, old.resource.near))


def _has_name(new: Predicted, store: DataStore, arn: str, old: Predicted) -> bool:
    is_there = store.service == "s3" or new.resource.near == old.resource.near
    return (
        is_there and bool(store.named_by) and paths.text(new.after.values, store.named_by) == store.name(arn)
    )


def _place(resource: ChangedResource) -> str:
    """Its module, or its stack."""
    if "::" in resource.type:
        return resource.address.rpartition("/")[0]
    return f".{resource.address}".partition(f".{resource.type}.")[0]


def _mentions(
    steps: Steps, going: dict[Predicted, DataStore], made: dict[Predicted, DataStore]
) -> dict[Predicted, list[Mention]]:
    """Who names each store before the change, and stays. A bucket's own policy is no user of it."""
    sought = [
        Departure(each, frozenset(identifiers(each, each.before)), frozenset(names(each, each.before)))
        for each in going
    ]
    staying = (each for each in steps.resources if each.resource.before and each.resource.after)
    users = {_unchanged(each): each for each in staying if each not in going and each not in made}
    found: dict[Predicted, list[Mention]] = {}
    for each in Search(sought, users, (), steps.catalog).mentions():
        is_part = each.user.resource.type.startswith(each.target.old.resource.type)
        if each.manner in (Manner.USES, Manner.VARIABLE) and not is_part:
            found.setdefault(each.target.old, []).append(each._replace(user=users[each.user]))
    return found


def _unchanged(each: Predicted) -> Predicted:
    resource = replace(each.resource, action=Action.KEEP, after=each.resource.before)
    return replace(each, resource=resource, after=each.before)


def _moves_to(new: Predicted, mention: Mention) -> bool:
    user, attribute = mention.user, mention.attribute
    was, will = (set(texts(end.values.get(attribute))) for end in (user.before, user.after))
    own = {*identifiers(new, new.after), *names(new, new.after), new.after.id or ""}
    code = user.resource.expressions.get(attribute)
    is_named = any(any(Identifiers(own).found_in(text)) for text in will - was)
    return is_named or (will != was and code is not None and new.resource.block in code.blocks)

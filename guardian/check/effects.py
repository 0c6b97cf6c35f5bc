"""What a change does to each declared resource, and in which step.

Nothing in a plan orders two resources. But a tool deletes either before all its creates and updates or after
them, and removes a user before what it uses. So the effects of one step are taken to happen at one moment.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from guardian.check.change import Action, ChangedResource, Unknown, differs
from guardian.check.inventory import Inventory
from guardian.check.states import SlotKey, Transition, is_needed
from guardian.model.facts import EXISTENCE, Cleared, Exists, Gone, Set, Statement
from guardian.services.declare.quirks import Planned

AS_DEPLOYED, _AS_PLANNED = "as deployed", "as planned"
"""Stand in for the fingerprints of two definitions, of which a plan shows only whether they differ."""


class Step(IntEnum):
    DELETE_FIRST = auto()
    TAKE_AWAY = auto()
    """An update removes before it adds, as a swap in `managed_policy_arns` does."""
    CREATE_OR_UPDATE = auto()
    DELETE_LAST = auto()
    ROLL_OUT = auto()
    """The end of the updates that the tool does not wait for."""


class Effect(NamedTuple):
    step: Step
    transition: Transition
    arn: str
    says: Statement
    advice: str | None = None
    """For a quirk of the provider: the change to the code that avoids it."""

    @property
    def resource(self) -> ChangedResource:
        return self.transition.resource

    @property
    def account(self) -> str:
        return self.resource.near.account


def effects(inventory: Inventory) -> Iterator[Effect]:
    for each in inventory.transitions:
        yield from _effects(inventory, each)
    for each in inventory.transitions:
        if (quirks := each.declared.type.quirks) and each.after.arns:
            for says, advice in quirks(_planned(each), _Plan(inventory, each.resource.provider_version)):
                yield Effect(Step.CREATE_OR_UPDATE, each, each.after.arns[0], says, advice)


def _effects(inventory: Inventory, each: Transition) -> Iterator[Effect]:
    if each.resource.is_removed and not each.declared.exclusive:
        yield from _removal(inventory, each)
    if each.resource.is_made:
        yield from _creation(inventory, each)
    elif each.resource.action is Action.UPDATE:
        yield from _update(inventory, each)


def _removal(inventory: Inventory, each: Transition) -> Iterator[Effect]:
    step = _step_of_delete(each)
    if each.declared.is_attachment:
        yield from (effect for slot in each.before.said for effect in _clearing(inventory, each, slot, step))
        return
    for arn in each.before.arns:
        # Terraform does not order the delete of one address and the create of another, so it may come last.
        is_raced = inventory.created.get(inventory.catalog.key(arn), each) is not each
        yield Effect(Step.DELETE_LAST if is_raced else step, each, arn, each.declared.type.deleted)


def _clearing(inventory: Inventory, each: Transition, slot: SlotKey, step: Step) -> Iterator[Effect]:
    (arn, says), rival = each.before.said[slot], inventory.wanted.get(slot, each)
    if owner := inventory.removed.get(slot[0]):
        step = min(step, _step_of_delete(owner))
    elif rival is not each and is_needed(says):
        # Two addresses for one attachment race, and attaching what is attached does nothing.
        yield Effect(Step.CREATE_OR_UPDATE, rival, arn, says)
        step = Step.DELETE_LAST
    # An alias is a slot of its function, and also has an ARN of its own that a rule can name.
    yield Effect(step, each, arn, Gone() if isinstance(says, Exists) else Cleared(says.slot))


def _creation(inventory: Inventory, each: Transition) -> Iterator[Effect]:
    is_taken = any(inventory.catalog.key(arn) in inventory.kept for arn in each.after.arns)
    if is_taken and not each.declared.is_attachment:
        return  # A second role of one name is refused, and a second topic is the first.
    for (key, _), (arn, says) in each.after.said.items():
        if isinstance(says, Exists):
            is_same = key in inventory.existing and _is_same_definition(inventory.existing[key], each)
            says = Exists(created=True, fingerprint=AS_DEPLOYED if is_same else _AS_PLANNED)
        yield Effect(Step.CREATE_OR_UPDATE, each, arn, says)
    for arn in each.after.arns if each.declared.exclusive else ():
        owner = inventory.existing.get(inventory.catalog.key(arn))
        for slot in owner.before.said.keys() - each.after.said.keys() if owner else ():
            if slot[1].startswith(each.declared.exclusive or ""):
                yield Effect(Step.TAKE_AWAY, each, arn, Cleared(slot[1]))


def _update(inventory: Inventory, each: Transition) -> Iterator[Effect]:
    before, after, traits = each.before.said, each.after.said, each.declared.type
    if traits.needs_old_target and any(_is_deleted_first(inventory, arn) for arn in each.before.targets):
        return
    # What it said of an earlier version still holds: a published function keeps the role that it had.
    own = set(map(inventory.catalog.key, each.before.arns))
    # A stack rolls back if a later update fails, so what it takes from a role counts only at the end.
    taking = Step.DELETE_LAST if each.resource.deletes_last else Step.TAKE_AWAY
    for slot in sorted(before.keys() - after.keys()):
        if slot[0] in own and not isinstance(after.get((slot[0], EXISTENCE), ("", None))[1], Gone):
            yield from _clearing(inventory, each, slot, taking)
    for slot, (arn, says) in after.items():
        if slot in before and before[slot][1] == says:
            continue
        is_move = isinstance(says, Set) and bool(says.refs)
        if is_move and traits.between_calls:
            yield Effect(Step.TAKE_AWAY, each, arn, traits.between_calls)
        step = Step.ROLL_OUT if is_move and not each.waits else Step.CREATE_OR_UPDATE
        yield Effect(step, each, arn, says)


def _is_deleted_first(inventory: Inventory, arn: str) -> bool:
    key = inventory.catalog.key(arn)
    is_lost = key in inventory.removed and key not in inventory.created
    return is_lost and _step_of_delete(inventory.removed[key]) is Step.DELETE_FIRST


def _step_of_delete(each: Transition) -> Step:
    return Step.DELETE_LAST if each.resource.deletes_last else Step.DELETE_FIRST


def _is_same_definition(old: Transition, new: Transition) -> bool:
    after = new.resource.after or {}
    settings = (name for name in after if not name.lower().startswith("tags"))
    is_unchanged = not any(differs(old.before.values.get(name), after[name]) for name in settings)
    return is_unchanged and old.before.targets == new.after.targets


@dataclass(frozen=True, slots=True)
class _Plan:
    """What a service's quirks may ask of the rest of the change."""

    inventory: Inventory
    provider_version: tuple[int, ...] | None

    def resource(self, arn: str) -> Planned | None:
        found = self.inventory.in_the_end(self.inventory.catalog.key(arn))
        return _planned(found) if found and found.after.arns else None

    def attachments(self, arn: str) -> list[Planned]:
        found = self.inventory.attachments.get(self.inventory.catalog.key(arn), ())
        return [_planned(each) for each in found if each.after.arns]

    def is_removed(self, arn: str) -> bool:
        return self.inventory.catalog.key(arn) in self.inventory.removed


def _planned(each: Transition) -> Planned:
    resource = each.resource

    def may_change(name: str) -> bool:
        value = (resource.after or {}).get(name)
        return isinstance(value, Unknown) or differs(each.before.values.get(name), value)

    return Planned(
        address=resource.address,
        block=resource.block,
        action=resource.action,
        arn=each.after.arns[0],
        before=each.before.values,
        after=each.after.values,
        expressions=resource.expressions,
        may_change=may_change,
    )

"""A change, taken through the stages that read nothing, and the facts that it gives the rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from guardian.check.change import Action, Change
from guardian.check.departures import Departure, departures
from guardian.check.effects import AS_DEPLOYED, Effect, effects
from guardian.check.inventory import Inventory, inventory_of
from guardian.check.predictions import Predicted, predicted
from guardian.check.states import Transition, is_needed
from guardian.engine.evaluation import STEP
from guardian.model.facts import (
    ATTACHMENT,
    GRANT,
    Active,
    Cleared,
    Exists,
    Fact,
    Gone,
    Seen,
    Set,
    Source,
    Statement,
)
from guardian.model.kinds import Catalog
from guardian.services.declare.slots import as_seen
from guardian.services.registry import Services

_PRIOR_STATE = Source("before", "The state before the change", "read")
_DRIFT = Source("drift", "A delete outside the tool", "read")


@dataclass(frozen=True, slots=True, repr=False)
class Steps:
    change: Change
    resources: Sequence[Predicted]
    """Of every type, declared or not."""
    others: Sequence[Predicted]
    """Those of `Change.others`."""
    departures: Sequence[Departure]
    inventory: Inventory
    effects: Sequence[Effect]
    removals: Mapping[str, list[Effect]]
    """By key: its delete, and the removal of what its users need of it."""
    narrowed: Sequence[Effect] = ()
    """For each resource that stays, the first change that may narrow its policies."""
    lasting: Sequence[tuple[str, Seen]] = ()
    """What holds at the end, and is taken to hold throughout, such as a bucket's policy."""

    @property
    def catalog(self) -> Catalog:
        return self.inventory.catalog

    def prior(self, at: float, *, are_roles_active: bool = False) -> list[Fact]:
        """Dated as a read is, so that a live read can add to them. Only a read can show a role to be idle."""
        facts = [Fact(arn, at, says, _PRIOR_STATE) for arn, says in self.lasting]
        for each in self.inventory.transitions:
            is_drifted = each.resource.action is Action.CREATE
            if is_drifted and each.declared.is_attachment:
                continue
            facts += [Fact(arn, at, says, _PRIOR_STATE) for arn, says in self._prior(each)]
            for arn in each.before.arns:
                if is_drifted:
                    facts.append(Fact(arn, at + STEP, Gone(), _DRIFT))
                elif are_roles_active and each.declared.kind.idle_after:
                    facts.append(Fact(arn, at, Active(at), _PRIOR_STATE))
        return facts

    def ordered(self, start: float) -> list[Fact]:
        """A fact's source is the position of its effect."""
        return [
            Fact(
                e.arn,
                start + e.step * STEP,
                e.says,
                Source(str(n), f"{e.resource.action} {e.resource.address}"),
            )
            for n, e in enumerate(self.effects)
        ]

    def effect_of(self, fact: Fact | None) -> Effect | None:
        return self.effects[int(fact.source.id)] if fact and not fact.is_read else None

    def removals_from(self, key: str) -> list[Effect]:
        """Its own delete, or its container's, and the removal of what its users need of it."""
        container = self.catalog.kind(key).container
        whole = self.catalog.key(container(key)) if container and key not in self.removals else key
        return self.removals.get(whole, [])

    def is_only_a_swap(self, key: str) -> bool:
        """Does the change itself show that a profile ends with a role, or a role with a policy?"""
        lost = {
            each.says.slot
            for each in self.removals[key]
            if each.says is not each.transition.declared.type.between_calls
        }
        if not all(slot.startswith(GRANT) for slot in lost):
            return False
        holders = (
            *self.inventory.attachments.get(key, ()),
            *filter(None, [self.inventory.existing.get(key)]),
        )
        kept = {slot for each in holders for owner, slot in each.after.said if owner == key} - lost
        is_raced = any(
            self.inventory.wanted.get((key, each.says.slot), each.transition) is not each.transition
            for each in self.removals[key]
        )
        return not lost or (any(slot.startswith(GRANT) for slot in kept) and not is_raced)

    def _prior(self, each: Transition) -> Iterator[tuple[str, Statement]]:
        for arn, says in each.before.said.values():
            if isinstance(says, Set):
                yield arn, as_seen(says)
            else:
                yield arn, replace(says, fingerprint=AS_DEPLOYED) if isinstance(says, Exists) else says
        # The watch cannot know that a role's policy was meant to outlive the role. A plan shows it.
        if not any(slot.startswith(ATTACHMENT) for _, slot in each.before.said):
            setting = as_seen(Set(ATTACHMENT + each.resource.address, each.resource.address))
            yield from ((arn, setting) for arn in each.before.arns if self.inventory.is_left_out(each, arn))


def steps_of(change: Change, services: Services) -> Steps:
    resources = predicted(change.resources, services.types)
    inventory = inventory_of(resources, services.catalog)
    done = list(effects(inventory))
    removals: dict[str, list[Effect]] = {}
    for effect in done:
        if isinstance(effect.says, Gone) or (isinstance(effect.says, Cleared) and is_needed(effect.says)):
            removals.setdefault(services.catalog.key(effect.arn), []).append(effect)
    others = predicted(change.others, services.types)
    return Steps(change, resources, others, departures(resources), inventory, done, removals)

"""A change's resources, looked up by the key of what they stand for in AWS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from guardian.check.change import Action
from guardian.check.predictions import Predicted
from guardian.check.states import SlotKey, Transition, transitions
from guardian.model.facts import EXISTENCE
from guardian.model.kinds import Catalog


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Inventory:
    catalog: Catalog
    transitions: Sequence[Transition]
    removed: Mapping[str, Transition]
    created: Mapping[str, Transition]
    kept: Mapping[str, Transition]
    existing: Mapping[str, Transition]
    """It includes what was deleted outside the tool, and is made again."""
    undeclared: Mapping[str, Predicted]
    """What is of a known kind, under a type that is not declared, as an `awscc_lambda_function` is."""
    attachments: Mapping[str, Sequence[Transition]]
    """By the key of their owner, before or after."""
    wanted: Mapping[SlotKey, Transition]
    """What is meant to fill each slot in the end."""
    instances: Mapping[str, Sequence[Transition]]
    """By block."""

    @property
    def altered(self) -> set[str]:
        return {key for key, each in self.existing.items() if each.resource.action is not Action.KEEP}

    def comes_back(self, key: str) -> bool:
        return key in self.created and key in self.existing

    def in_the_end(self, key: str) -> Transition | None:
        return self.created.get(key) or self.kept.get(key)

    def is_left_out(self, each: Transition, owner: str) -> bool:
        """Is it an attachment that goes with a resource that comes back, and is not made again?

        An update puts most attachments back. But UpdateAlias fails on an alias that is gone.
        """
        is_kept = each.declared.is_attachment and each.resource.stays
        if not (is_kept and self.comes_back(self.catalog.key(owner))):
            return False
        return each.before.said == each.after.said or any(slot == EXISTENCE for _, slot in each.before.said)


def inventory_of(resources: Sequence[Predicted], catalog: Catalog) -> Inventory:
    declared, key = transitions(resources, catalog), catalog.key
    own = [each for each in declared if not each.declared.is_attachment]
    made = (each for each in own if each.resource.is_made)
    staying = (each for each in own if each.resource.stays)
    kept = {key(arn): each for each in staying for arn in each.before.arns}
    others = ((each.before.arn, each) for each in resources if each.declared is None)
    attachments: dict[str, list[Transition]] = {}
    instances: dict[str, list[Transition]] = {}
    for each in declared:
        instances.setdefault(each.resource.block, []).append(each)
        if each.declared.is_attachment:
            for owner in set(map(key, (*each.before.arns, *each.after.arns))):
                attachments.setdefault(owner, []).append(each)
    return Inventory(
        catalog=catalog,
        transitions=declared,
        removed={key(arn): each for each in own if each.resource.is_removed for arn in each.before.arns},
        created={key(arn): each for each in made for arn in each.after.arns if key(arn) not in kept},
        kept=kept,
        existing={key(arn): each for each in own for arn in each.before.arns},
        undeclared={key(arn): each for arn, each in others if arn and catalog.knows(arn)},
        attachments=attachments,
        wanted={slot: each for each in declared for slot in each.wants},
        instances=instances,
    )

"""Fixes for a user that stays on what a change takes away."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from guardian.check.addresses import plan_of
from guardian.check.advice import order
from guardian.check.advice.spelling import listed
from guardian.check.change import Action, ChangedResource, texts
from guardian.check.inventory import Inventory
from guardian.check.steps import Steps
from guardian.check.verdicts import CheckVerdict
from guardian.graph.reach import Use
from guardian.model.advice import Variant
from guardian.model.findings import Rule
from guardian.services.declare.quirks import Expression


class _Holder(NamedTuple):
    """Where an ARN is written."""

    resource: ChangedResource
    target: str

    def written(self) -> dict[str, Expression]:
        """The arguments that name the target."""
        after, code = self.resource.after or {}, self.resource.expressions
        return {name: code[name] for name in code if any(map(self.is_named_by, texts(after.get(name))))}

    def is_named_by(self, text: str) -> bool:
        return self.target in text or self.target.endswith((f"/{text}", f":{text}"))


def keep_or_move(verdict: CheckVerdict, steps: Steps) -> Iterator[str]:
    episode, cause, label = verdict.episode, verdict.cause.resource, steps.catalog.label
    if episode.variant is Variant.REATTACHED and cause.action is Action.REPLACE and cause.deletes_last:
        # Terraform passes the setting on to all that a resource depends on.
        yield f"The new {cause.address} attaches what the old one then detaches."
        yield "Remove create_before_destroy from it, and from what depends on it."
        return
    if episode.rule is Rule.STRIPPED_IN_USE:
        yield f"Keep what {cause.address} grants, or put another policy in its place."
        return
    staying = [use for use in episode.uses if use.end >= episode.end]
    current = [use for use in staying if steps.catalog.key(use.sufferer) == use.workload]
    holders = [_holder(use, steps.inventory) for use in current]
    own = plan_of(cause.address)
    if apart := [it.resource.address for it in holders if it and plan_of(it.resource.address) != own]:
        yield f"First move {listed(apart)} off it, and apply that before this plan."
    if inside := [each for each in holders if each and plan_of(each.resource.address) == own]:
        yield from _move(inside, steps)
        if cause.action is Action.REPLACE and steps.change.tool != "CloudFormation":
            yield from order.users_first(verdict, steps)
    if outside := [label(use.sufferer) for use, holder in zip(current, holders, strict=True) if not holder]:
        owner = "stack" if steps.change.tool == "CloudFormation" else "state"
        yield f"First move {listed(outside)}, which this {owner} does not manage."
    if versions := [
        label(use.sufferer) for use in staying if steps.catalog.key(use.sufferer) != use.workload
    ]:
        yield f"A published version cannot change, so first move what points at {listed(versions)}."
    yield f"Or keep {cause.address}."


def _holder(use: Use, inventory: Inventory) -> _Holder | None:
    """A task definition, unless its service stays on an old one. A rule's target, and not the rule."""
    key = inventory.catalog.key
    managed = (inventory.existing, inventory.attachments, inventory.undeclared)
    if not any(use.workload in each for each in managed):
        return None
    for arn, target in reversed(list(pairwise(_as_planned(use.path, inventory)))):
        for attachment in inventory.attachments.get(key(arn), ()):
            if key(target) in map(key, attachment.after.targets):
                return _Holder(attachment.resource, target)
        if own := inventory.in_the_end(key(arn)) or inventory.undeclared.get(key(arn)):
            return _Holder(own.resource, target)
    leaving = inventory.existing.get(use.workload)
    return _Holder(leaving.resource, use.target) if leaving else None


def _as_planned(path: tuple[str, ...], inventory: Inventory) -> Iterator[str]:
    """A read leads from an ECS service straight to its role. The plan shows the task definition between."""
    key, existing = inventory.catalog.key, inventory.existing

    def targets(arn: str) -> dict[str, str]:
        return {key(each): each for each in existing[key(arn)].before.targets} if key(arn) in existing else {}

    yield path[0]
    for arn, target in pairwise(path):
        if key(target) not in (direct := targets(arn)):
            yield from [each for each in sorted(direct.values()) if key(target) in targets(each)][:1]
        yield target


def _move(holders: list[_Holder], steps: Steps) -> Iterator[str]:
    partial = (plan_of(each.address) for each in steps.change.not_checked if each.why == "partial-plan")
    is_partial = plan_of(holders[0].resource.address) in partial
    ignored = {each: [] if is_partial else _ignored(each, steps.inventory) for each in holders}
    if stuck := [each.resource.address for each in holders if ignored[each] and each.resource.foreign_call]:
        yield f"Its module has {listed(stuck)} ignore the change, so first move that outside Terraform."
    if ignoring := [it.resource.block for it in holders if ignored[it] and not it.resource.foreign_call]:
        arguments = listed(name for names in ignored.values() for name in names)
        yield f"Take {arguments} out of ignore_changes in {listed(ignoring)}, which keeps it on the old one."
    if others := [each for each in holders if not ignored[each]]:
        move = f"Move {listed(each.resource.address for each in others)} off it in the same change"
        if is_partial:
            yield f"{move}. If the code does that already, plan without -target."
        elif steps.change.tool == "CloudFormation" or all(map(_is_literal, others)):
            yield f"{move}, by a reference and not a literal ARN."
        else:
            yield f"{move}. If the code does that already, look for an ignore_changes."


def _ignored(holder: _Holder, inventory: Inventory) -> list[str]:
    """The arguments that stay as they are, though the code sets them from something that is made anew."""

    def is_made(block: str) -> bool:
        return any(each.resource.is_made for each in inventory.instances.get(block, ()))

    written = {} if holder.resource.is_made else holder.written()
    return [name for name, code in written.items() if any(map(is_made, code.blocks))]


def _is_literal(holder: _Holder) -> bool:
    return any(holder.is_named_by(text) for code in holder.written().values() for text in code.literals)

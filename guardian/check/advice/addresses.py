"""Fixes for one thing in AWS that goes under one address, and is wanted under another."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from guardian.check.addresses import plan_of
from guardian.check.advice.spelling import listed
from guardian.check.change import Action, ChangedResource
from guardian.check.predictions import Predicted
from guardian.check.states import Transition
from guardian.check.steps import Steps
from guardian.model.facts import Cleared
from guardian.services import stores

_Instance = Predicted | Transition

_KEYS = ("policy_arn", "name", "role")
"""The arguments that can key a `for_each`. They are names, so they may be printed."""
_MOST_REKEYED = 50


class Claim(NamedTuple):
    old: _Instance
    new: _Instance

    @property
    def is_rename(self) -> bool:
        """Terraform ignores a move onto an address that is taken, and has none from one state to another."""
        old, new = self.old.resource, self.new.resource
        is_alike = (old.type, plan_of(old.address)) == (new.type, plan_of(new.address))
        return is_alike and (old.action, new.action) == (Action.DELETE, Action.CREATE)


def one_owner(key: str, steps: Steps) -> str | None:
    """For the policies that a role loses under one address, and is meant to have under another."""
    lost = (each for each in steps.removals.get(key, ()) if isinstance(each.says, Cleared))
    pairs = ((each.transition, steps.inventory.wanted.get((key, each.says.slot))) for each in lost)
    claims = [Claim(old, new) for old, new in pairs if new and new.resource.address != old.resource.address]
    removed = steps.inventory.removed.get(key)
    is_replaced = removed and removed is steps.inventory.in_the_end(key)
    return settled(claims, steps.inventory.instances) if claims and not is_replaced else None


def free_name(old: ChangedResource, new: ChangedResource, *, is_stack: bool) -> str:
    """For a create whose name is in use."""
    is_store = stores.of_type(new.type)
    rename = f"Give {new.address} a new name" + (", under which it starts empty" if is_store else "")
    if old.address == new.address and old.is_removed:
        if not is_stack and "arn" not in (old.before or {}):  # A rule or an attachment has no name to change.
            return f"Have {new.address} replaced without create_before_destroy."
        forcing = f"the change to {listed(old.replaced_by)}" if old.replaced_by else "what replaces it"
        # Without create_before_destroy the deploy would go through, and delete a store with its data.
        other = (
            f"undo {forcing}"
            if is_stack or is_store or old.foreign_call
            else "have it replaced without create_before_destroy"
        )
        return f"{rename}, or {other}."
    if old.is_removed and old.type != new.type:  # A logical id cannot change its type.
        return f"Deploy DeletionPolicy: Retain on {old.address}, remove it, and import it as {new.address}."
    if old.is_removed:
        return f"Keep the logical id {old.address} (overrideLogicalId in the CDK). {rename} if it is another."
    if old.leaves:
        return f"{rename}, or import the one that is left behind as {new.address}."
    return f"{rename}, or drop it and refer to {old.address}."


def settled(claims: Sequence[Claim], instances: Mapping[str, Sequence[_Instance]]) -> str:
    """All together, so that one edit settles it. `instances` are by block."""
    claims = list({each.old: each for each in claims}.values())
    # Two old addresses cannot move onto one new one.
    renames = list({each.new: each for each in claims if each.is_rename}.values())
    renamed = {each.old for each in renames}
    others: dict[str, list[Claim]] = {}
    for each in claims:
        if each.old not in renamed:
            others.setdefault(each.old.resource.block, []).append(each)
    parts = []
    if renames:
        blocks = (_moved(each.old.resource.address, each.new.resource.address) for each in renames)
        parts.append("\n".join(["If only its address has changed, say so, and nothing is deleted:", *blocks]))
    parts += (_without_a_move(same, instances[block]) for block, same in others.items())
    return "\n".join(parts)


def _without_a_move(claims: Sequence[Claim], instances: Sequence[_Instance]) -> str:
    """`claims` are those against the instances of one block."""
    first, leaving = claims[0].old.resource, [each.old.resource.address for each in claims]
    staying = listed(each.new.resource.address for each in claims)
    clash = f"{listed(leaving)} would take away what is meant to stay under {staying}."
    if not first.is_removed or (claims[0].old.declared and claims[0].old.declared.exclusive):
        return f"{clash} Keep it listed there too, or take that whole list out of the code."
    if claims[0].new.resource.block == first.block and (rekeyed := _rekeyed(instances)):
        return f"{clash} {rekeyed}"
    # What a policy's create attaches twice, most other creates refuse.
    made = [each.new.resource for each in claims if each.new.resource.is_made]
    taking = [each.address for each in made if not each.type.startswith("aws_iam_role_polic")]
    where = (
        f"Import it as {listed(taking)}, and stop managing the old one"
        if taking
        else "Stop managing it there"
    )
    forget = f"{clash} {where}, without deleting it:"
    # A `removed` block takes no instance key, and is refused while its resource is still in the code.
    if len(instances) == len(claims) and not first.expressions and first.action is Action.DELETE:
        return f"{forget}\n  removed {{\n    from = {first.block}\n    lifecycle {{ destroy = false }}\n  }}"
    return f"{forget}\n  terraform state rm {shlex.join(leaving)}"


def _rekeyed(instances: Sequence[_Instance]) -> str | None:
    """When an item leaves a counted list, the later ones shift. Under keys of their own, they stay put."""
    if len(instances) > _MOST_REKEYED or instances[0].resource.foreign_call:
        return None
    existing = [each for each in instances if each.before.values]
    stems = {each.resource.address.rpartition("[")[0] for each in instances}
    if len(stems) > 1 or not all(each.resource.address.endswith("]") for each in instances):
        return None
    [stem] = stems
    for name in _KEYS:
        keys = [each.before.values.get(name) for each in existing]
        if all(isinstance(key, str) for key in keys) and len(set(keys)) == len(keys):
            moves = (
                _moved(each.resource.address, f"{stem}[{json.dumps(key, ensure_ascii=False)}]")
                for each, key in zip(existing, keys, strict=True)
                if key in [other.after.values.get(name) for other in instances]
            )
            rekey = f"Give {instances[0].resource.block} a for_each whose keys are its {name}"
            return "\n".join([f"{rekey}, and move what stays:", *moves])
    return None


def _moved(source: str, destination: str) -> str:
    return f"  moved {{\n    from = {source}\n    to   = {destination}\n  }}"

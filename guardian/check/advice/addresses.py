"""Fixes for one thing in AWS that goes under one address, and is wanted under another."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardian.check.advice.spelling import listed
from guardian.check.change import Action
from guardian.check.inventory import Inventory
from guardian.check.states import Transition
from guardian.check.steps import Steps
from guardian.model.facts import Cleared

_KEYS = ("policy_arn", "name", "role")
"""The arguments that can key a `for_each`. They are names, so they may be printed."""
_MOST_REKEYED = 50


class _Claim(NamedTuple):
    old: Transition
    new: Transition

    @property
    def is_rename(self) -> bool:
        """Terraform ignores a move onto an address that is taken."""
        old, new = self.old.resource, self.new.resource
        return (old.action, new.action) == (Action.DELETE, Action.CREATE) and old.type == new.type


def one_owner(key: str, steps: Steps) -> str | None:
    """For the resource and all its attachments together, so that one edit settles it."""
    claims = list({each.old: each for each in _claims(key, steps)}.values())
    # Two old addresses cannot move onto one new one.
    renames = list({each.new: each for each in claims if each.is_rename}.values())
    renamed = {each.old for each in renames}
    others: dict[str, list[_Claim]] = {}
    for each in claims:
        if each.old not in renamed:
            others.setdefault(each.old.resource.block, []).append(each)
    parts = []
    if renames:
        blocks = (_moved(each.old.resource.address, each.new.resource.address) for each in renames)
        parts.append("\n".join(["If only its address has changed, say so, and nothing is deleted:", *blocks]))
    parts += (_settled(same, steps.inventory) for same in others.values())
    return "\n".join(parts) or None


def _claims(key: str, steps: Steps) -> Iterator[_Claim]:
    inventory = steps.inventory
    old, new = inventory.removed.get(key), inventory.in_the_end(key)
    found = [(old, new)]
    found += (
        (each.transition, inventory.wanted.get((key, each.says.slot)))
        for each in steps.removals.get(key, ())
        if isinstance(each.says, Cleared) and not (old and old is new)
    )
    # What is attached to a renamed function is mostly renamed with it.
    for each in inventory.attachments.get(key, ()) if old and new and old is not new else ():
        if each.resource.action is Action.DELETE:
            found += ((each, inventory.wanted.get(slot)) for slot in each.before.said)
    return (_Claim(old, new) for old, new in found if old and new and _addresses_differ(old, new))


def _addresses_differ(old: Transition, new: Transition) -> bool:
    return old.resource.address != new.resource.address


def _settled(claims: Sequence[_Claim], inventory: Inventory) -> str:
    """`claims` are those against the instances of one block."""
    first, leaving = claims[0].old.resource, [each.old.resource.address for each in claims]
    staying = listed(each.new.resource.address for each in claims)
    clash = f"{listed(leaving)} would take away what is meant to stay under {staying}."
    instances = inventory.instances[first.block]
    if not first.is_removed or claims[0].old.declared.exclusive:
        return f"{clash} Keep it listed there too, or take that whole list out of the code."
    if claims[0].new.resource.block == first.block and (rekeyed := _rekeyed(instances, inventory)):
        return f"{clash} {rekeyed}"
    forget = f"{clash} Stop managing it there, without deleting it:"
    # A `removed` block takes no instance key, and is refused while its resource is still in the code.
    if len(instances) == len(claims) and not first.expressions and first.action is Action.DELETE:
        return f"{forget}\n  removed {{\n    from = {first.block}\n    lifecycle {{ destroy = false }}\n  }}"
    return f"{forget}\n  terraform state rm {shlex.join(leaving)}"


def _rekeyed(instances: Sequence[Transition], inventory: Inventory) -> str | None:
    """When an item leaves a counted list, the later ones shift. Under keys of their own, they stay put."""
    if len(instances) > _MOST_REKEYED:
        return None
    existing = [each for each in instances if each.before.said]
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
                if inventory.wanted.keys() >= each.before.said.keys()
            )
            rekey = f"Give {instances[0].resource.block} a for_each whose keys are its {name}"
            return "\n".join([f"{rekey}, and move what stays:", *moves])
    return None


def _moved(source: str, destination: str) -> str:
    return f"  moved {{\n    from = {source}\n    to   = {destination}\n  }}"

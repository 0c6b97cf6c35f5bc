"""Fixes that change when, or with what, a resource is replaced."""

import re
import shlex
from collections.abc import Iterator

from guardian.check.addresses import KEY
from guardian.check.advice.spelling import listed
from guardian.check.change import Action, ChangedResource
from guardian.check.effects import Step
from guardian.check.states import Transition, is_needed
from guardian.check.steps import Steps
from guardian.check.verdicts import CheckVerdict

_MODULES = re.compile(rf"^(?:module\.[^.[]+(?:{KEY})?\.)+")


def users_first(verdict: CheckVerdict, steps: Steps) -> Iterator[str]:
    """What it takes for the old one to go only once its users have moved."""
    first = [each.resource for each in steps.removals_from(verdict.key) if each.step is Step.DELETE_FIRST]
    if calls := [each.foreign_call for each in first if each.foreign_call and each.action is Action.REPLACE]:
        yield _beside(calls)
    elif replaced := [each.block for each in first if each.action is Action.REPLACE]:
        yield f"Set lifecycle {{ create_before_destroy = true }} on {listed(replaced)}."
    if deleted := [each.address for each in first if each.action is Action.DELETE]:
        yield f"Move its users in one apply, and remove {listed(deleted)} in the next."
    if hasty := [user for user in _users(verdict, steps) if not user.waits and not user.resource.is_removed]:
        setting, blocks = hasty[0].declared.type.waits_if, listed(user.resource.block for user in hasty)
        has_no_input = " If the module has no input for it, move that in an earlier apply."
        yield f"Set {setting} = true on {blocks}." + has_no_input * bool(hasty[0].resource.foreign_call)


def _beside(calls: list[str]) -> str:
    """What `create_before_destroy` does, for a caller who cannot set it."""
    return f"Add a second call beside {listed(calls)}, move the users to it, and remove the first later."


def is_move_rejected(verdict: CheckVerdict, steps: Steps) -> bool:
    """An endpoint is meant to move, and cannot once its config is gone."""
    users = _users(verdict, steps)
    return any(
        each.declared.type.needs_old_target and each.before.targets != each.after.targets for each in users
    )


def new_name(key: str, steps: Steps) -> str:
    resource = steps.inventory.created[key].resource
    # Under a new name a role's policies are replaced too, and must not go before its users have moved.
    attached = steps.inventory.attachments.get(key, ())
    policies = (
        each.resource for each in attached if any(is_needed(says) for _, says in each.after.said.values())
    )
    unset = [each.block for each in (resource, *policies) if not each.deletes_last]
    if unset and resource.is_removed and resource.foreign_call:
        return f"Give {resource.address} a new name. {_beside([resource.foreign_call])}"
    order = f", with create_before_destroy on {listed(unset)}" if unset and resource.is_removed else ""
    return f"Give {resource.address} a new name{order}, so that its users are really moved to the new one."


def replace_too(verdict: CheckVerdict, steps: Steps) -> str:
    inventory, key = steps.inventory, verdict.key
    owner = inventory.created[key].resource
    left = [each.resource for each in inventory.attachments.get(key, ()) if inventory.is_left_out(each, key)]
    left += (
        inventory.existing[each].resource for each in verdict.episode.watches if each in inventory.existing
    )
    if not left:
        return f"What it loses is not in this state. Keep {owner.address}, or put that back after the apply."
    attachments = listed(each.block for each in left)
    if any(each.foreign_call or _module(each) != _module(owner) for each in left):
        # `replace_triggered_by` reaches only the resources of its own module, and a caller cannot set it.
        options = shlex.join(f"-replace={each.address}" for each in left)
        return f"Have {attachments} replaced along with it:\n  terraform plan {options}"
    name, _, index = _MODULES.sub("", owner.address).partition("[")
    if index and all(each.address.endswith(f"[{index}") for each in left):
        # `lifecycle` belongs to the block, so a fixed key would replace every instance with this one.
        index = "each.key]" if index.startswith('"') else "count.index]"
    trigger = f"{name}[{index}" if index else name
    lifecycle = f"lifecycle {{ replace_triggered_by = [{trigger}.id] }}"
    return f"Have {attachments} replaced along with it:\n  {lifecycle}"


def _users(verdict: CheckVerdict, steps: Steps) -> list[Transition]:
    existing = steps.inventory.existing
    return [existing[use.workload] for use in verdict.episode.uses if use.workload in existing]


def _module(resource: ChangedResource) -> str:
    return "".join(_MODULES.findall(resource.address))

"""Fixes that change when, or with what, a resource is replaced."""

import re
import shlex
from collections.abc import Iterator

from guardian.check.advice.spelling import listed
from guardian.check.change import Action, ChangedResource
from guardian.check.effects import Step
from guardian.check.states import Transition, is_needed
from guardian.check.steps import Steps
from guardian.check.verdicts import CheckVerdict

_MODULES = re.compile(r'^(?:module\.[^.[]+(?:\[(?:"(?:[^"\\]|\\.)*"|\d+)\])?\.)+')


def users_first(verdict: CheckVerdict, steps: Steps) -> Iterator[str]:
    """What it takes for the old one to go only once its users have moved."""
    first = [each.resource for each in steps.removals_from(verdict.key) if each.step is Step.DELETE_FIRST]
    if replaced := [each.block for each in first if each.action is Action.REPLACE]:
        yield f"Set lifecycle {{ create_before_destroy = true }} on {listed(replaced)}."
    if deleted := [each.address for each in first if each.action is Action.DELETE]:
        yield f"Move its users in one apply, and remove {listed(deleted)} in the next."
    if hasty := [user for user in _users(verdict, steps) if not user.waits and not user.resource.is_removed]:
        setting = hasty[0].declared.type.waits_if
        yield f"Set {setting} = true on {listed(user.resource.block for user in hasty)}."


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
    if any(_module(each) != _module(owner) for each in left):
        # `replace_triggered_by` reaches only the resources of its own module.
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

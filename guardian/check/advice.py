"""The change to the code that mends a harm. It never names what the plan shows to be set already."""

import re
from collections.abc import Iterable, Iterator

from guardian.check.change import Action, ChangedResource
from guardian.check.states import Transition
from guardian.check.steps import Step, Steps
from guardian.check.verdicts import CheckVerdict, Outcome
from guardian.model.advice import Variant
from guardian.model.facts import Cleared
from guardian.model.findings import Rule
from guardian.rules import SPECS

_MOST_NAMED = 5
_MODULES = re.compile(r'^(?:module\.[^.[]+(?:\[(?:"(?:[^"\\]|\\.)*"|\d+)\])?\.)+')


def in_code(verdict: CheckVerdict, steps: Steps) -> str | None:
    """Prose, then code on lines that start with two spaces. None leaves it to the watch's own fix."""
    return (_for_stack if steps.change.tool == "CloudFormation" else _for_terraform)(verdict, steps)


def _for_stack(verdict: CheckVerdict, steps: Steps) -> str | None:
    resource = verdict.cause.resource
    if not SPECS[verdict.episode.rule].takes_away:
        return None
    if verdict.outcome is Outcome.GAP:
        return "Nothing needs to change."
    if verdict.outcome is Outcome.IF_INTERRUPTED:
        return f"Deploy the move of its users first, and change {resource.address} in a later deploy."
    if rival := steps.created.get(verdict.key) or steps.wanted.get((verdict.key, verdict.cause.says.slot)):
        return (
            f"The clean-up of {resource.address} deletes what {rival.resource.address} stands for. "
            "Keep the old logical id (overrideLogicalId in the CDK), or give the new resource another name."
        )
    retain = {
        Action.REPLACE: " Or keep the old one with UpdateReplacePolicy: Retain.",
        Action.DELETE: " Or deploy DeletionPolicy: Retain on it before you remove it.",
    }
    return " ".join(_keep_or_move(verdict, steps)) + retain.get(resource.action, "")


def _for_terraform(verdict: CheckVerdict, steps: Steps) -> str | None:
    cause, rule = verdict.cause, verdict.episode.rule
    if quirk := next((q for q in steps.quirks if q.says is cause.says), None):
        return f"{quirk.advice}."
    if moved := _moved(verdict, steps):
        return moved
    if rule is Rule.SETTING_LOST:
        return _replace_too(verdict, steps)
    is_deleted_after_its_return = cause.step is Step.DELETE_LAST and verdict.key in steps.created
    if rule is Rule.REPLACED_IN_USE or (rule is Rule.DELETED_IN_USE and is_deleted_after_its_return):
        return _new_name(verdict, steps)
    if not SPECS[rule].takes_away:
        return None
    if verdict.outcome is Outcome.GAP:
        return "Nothing needs to change. If the apply stops halfway, run it again."
    if verdict.outcome is Outcome.IF_INTERRUPTED or any(map(_would_move, _users(verdict, steps))):
        return " ".join(_reorder(verdict, steps))
    return " ".join(_keep_or_move(verdict, steps))


def _listed(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names))
    if len(first) >= _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) + 1 - _MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def _users(verdict: CheckVerdict, steps: Steps) -> list[Transition]:
    return [steps.existing[use.workload] for use in verdict.episode.uses if use.workload in steps.existing]


def _would_move(user: Transition) -> bool:
    """An endpoint is meant to move, and cannot once its config is gone."""
    return user.declared.type.needs_old_target and user.before.targets != user.after.targets


def _moved(verdict: CheckVerdict, steps: Steps) -> str | None:
    """One thing is deleted under one address, and created under another."""
    old, new = steps.removed.get(verdict.key), steps.created.get(verdict.key)
    if not (old and new) and isinstance(verdict.cause.says, Cleared):
        old, new = verdict.cause.transition, steps.wanted.get((verdict.key, verdict.cause.says.slot))
    if not (old and new and old.resource.is_removed) or old.resource.address == new.resource.address:
        return None
    source, destination = old.resource.address, new.resource.address
    is_renamed = old.resource.action is Action.DELETE and new.resource.action is Action.CREATE
    if is_renamed and old.resource.type == new.resource.type:
        block = f"  moved {{\n    from = {source}\n    to   = {destination}\n  }}"
        return f"If only its address has changed, say so, and nothing is deleted:\n{block}"
    if old.declared.is_attachment:
        return (
            f"{source} takes away what {destination} is meant to keep. Take it out of the state with a "
            "removed block that has destroy = false, or renumber the instances with moved blocks."
        )
    return None


def _replace_too(verdict: CheckVerdict, steps: Steps) -> str:
    owner = steps.created[verdict.key].resource
    triggers = (steps.existing[key] for key in verdict.episode.watches if key in steps.existing)
    left = [each.resource for each in (*steps.left_out(verdict.key), *triggers)]
    if not left:
        return f"What it loses is not in this state. Keep {owner.address}, or put that back after the apply."
    attachments = _listed(each.block for each in left)
    if any(_module(each) != _module(owner) for each in left):
        # `replace_triggered_by` reaches only the resources of its own module.
        return f"Have {attachments} replaced along with it: plan with -replace for each."
    name, _, key = _MODULES.sub("", owner.address).partition("[")
    if key and all(each.address.endswith(f"[{key}") for each in left):
        # `lifecycle` belongs to the block, so a fixed key would replace every instance with this one.
        key = "each.key]" if key.startswith('"') else "count.index]"
    trigger = f"{name}[{key}" if key else name
    return (
        f"Have {attachments} replaced along with it:\n  lifecycle {{ replace_triggered_by = [{trigger}.id] }}"
    )


def _module(resource: ChangedResource) -> str:
    return "".join(_MODULES.findall(resource.address))


def _new_name(verdict: CheckVerdict, steps: Steps) -> str:
    resource = steps.created[verdict.key].resource
    is_set = resource.deletes_last or resource.action is Action.CREATE
    order = "" if is_set else ", with create_before_destroy"
    return f"Give {resource.address} a new name{order}, so that its users are really moved to the new one."


def _reorder(verdict: CheckVerdict, steps: Steps) -> Iterator[str]:
    first = [each.resource for each in steps.removals_from(verdict.key) if each.step is Step.DELETE_FIRST]
    users = _users(verdict, steps)
    if replaced := [each.block for each in first if each.action is Action.REPLACE]:
        yield f"Set lifecycle {{ create_before_destroy = true }} on {_listed(replaced)}."
    if deleted := [each.address for each in first if each.action is Action.DELETE]:
        yield f"Move its users in one apply, and remove {_listed(deleted)} in the next."
    hasty = [user for user in users if not user.is_waited_for]
    if hasty:
        setting = hasty[0].declared.type.waits_if
        yield f"Set {setting} = true on {_listed(user.resource.block for user in hasty)}."
    if not (first or hasty):
        yield f"Move its users in one apply, and change {verdict.cause.resource.address} in the next."


def _keep_or_move(verdict: CheckVerdict, steps: Steps) -> Iterator[str]:
    episode, address, label = verdict.episode, verdict.cause.resource.address, steps.catalog.label
    if episode.variant is Variant.REATTACHED:
        yield f"The new {address} attaches what the old one then detaches: remove its create_before_destroy."
        return
    if episode.rule is Rule.STRIPPED_IN_USE:
        yield f"Keep what {address} grants, or put another policy in its place."
        return
    if (twin := steps.kept.get(verdict.key)) and verdict.key in steps.removed:
        yield f"{twin.resource.address} is the same resource. Stop managing {address} without deleting it."
        return
    staying = [use for use in episode.uses if use.end >= episode.end]
    current = [use for use in staying if steps.catalog.key(use.sufferer) == use.workload]
    inside = [_holder(use.path, steps) for use in current if use.workload in steps.existing]
    if inside:
        yield f"Move {_listed(inside)} off it in the same change, by a reference and not a literal ARN."
    if inside and any(each.why == "partial-plan" for each in steps.change.not_checked):
        yield "If the code does that already, plan without -target."
    if outside := [label(use.sufferer) for use in current if use.workload not in steps.existing]:
        owner = "stack" if steps.change.tool == "CloudFormation" else "state"
        yield f"First move {_listed(outside)}, which this {owner} does not manage."
    if versions := [label(use.sufferer) for use in staying if use not in current]:
        yield f"A published version cannot change, so first move what points at {_listed(versions)}."
    yield f"Or keep {address}."


def _holder(path: tuple[str, ...], steps: Steps) -> str:
    """Where the target's ARN is written: in a task definition, unless its service stays on an old one."""
    keys = list(map(steps.catalog.key, path[-2::-1]))
    staying = (steps.created.get(key) or steps.kept.get(key) for key in keys)
    leaving = (steps.existing.get(key) for key in keys)
    return next(filter(None, (*staying, *leaving))).resource.address

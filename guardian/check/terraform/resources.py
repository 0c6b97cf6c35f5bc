"""A plan's JSON, as a `Change`."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from guardian.check.change import Action, Change, ChangedResource, NotChecked, Unknown
from guardian.check.terraform.code import DATA, Code, split
from guardian.check.terraform.document import Diff, Plan, PlannedInstance, StoredInstance
from guardian.check.terraform.lines import Lines
from guardian.check.terraform.places import Places
from guardian.services.declare.quirks import Expression

_ACTIONS = {
    frozenset({"no-op"}): Action.KEEP,
    frozenset({"forget"}): Action.KEEP,
    frozenset({"create"}): Action.CREATE,
    frozenset({"create", "forget"}): Action.CREATE,
    frozenset({"update"}): Action.UPDATE,
    frozenset({"create", "delete"}): Action.REPLACE,
    frozenset({"delete"}): Action.DELETE,
}
_PARTIAL = "The plan is partial, as with -target. What it leaves out is taken to stay as it is."


class Origin(NamedTuple):
    """A plan, and what its JSON leaves out."""

    plan: Plan
    provider_version: tuple[int, ...] | None
    created_first: Collection[str]
    lines: Lines


def change_of(origin: Origin, module: str) -> Change:
    """`module` stands for the plan among others, and goes before each address."""
    instances = [each for each in _instances(origin.plan) if each.mode == "managed"]
    reader = _Reader(origin, module, instances)
    partly = (
        []
        if origin.plan.complete
        else [NotChecked(address=module or None, why="partial-plan", reason=_PARTIAL)]
    )
    strange = (
        NotChecked(address=module + it.address, why="unresolved", reason="Guardian does not know its action.")
        for it in instances
        if frozenset(it.change.actions) not in _ACTIONS
    )
    is_opentofu = any(each.provider_name.startswith("registry.opentofu.org/") for each in instances)
    return Change(
        tool="OpenTofu" if is_opentofu else "Terraform",
        resources=tuple(resource for each in instances for resource in reader.resources(each)),
        not_checked=(*partly, *strange),
    )


def _stored(plan: Plan) -> Iterator[tuple[StoredInstance, dict[str, Any]]]:
    for each in plan.prior_state.values.root_module.instances() if plan.prior_state else ():
        if each.values and not each.deposed_key:
            yield each, each.values


def _instances(plan: Plan) -> Iterator[PlannedInstance]:
    """Those that `-target` leaves out are only in the prior state."""
    planned = plan.resource_changes or ()
    yield from planned
    listed = {name for each in planned if not each.deposed for name in (each.address, each.previous_address)}
    for each, values in _stored(plan):
        if each.address not in listed:
            yield PlannedInstance(
                address=each.address, type=each.type, mode=each.mode, change=Diff(("no-op",), values)
            )


class _Reader:
    def __init__(self, origin: Origin, module: str, instances: list[PlannedInstance]) -> None:
        self._origin, self._module, plan = origin, module, origin.plan
        self._code = Code(plan)
        self._expressions = cache(self._expressions_of)
        known = [(each.address, each.change.before) for each in instances if each.change.before]
        known += [(each.address, v) for each, v in _stored(plan) if each.type == "aws_caller_identity"]
        depends_on = {split(each.address)[0]: each.depends_on for each, _ in _stored(plan)}
        self._places = Places(
            self._code, ((split(address)[0], values) for address, values in known), depends_on
        )
        drift = plan.resource_drift or ()
        self._vanished = {d.whole_address: d.change.before for d in drift if d.change.actions == ("delete",)}
        self._addresses: dict[str, dict[tuple[str, ...], str]] = {}
        for each in instances:
            block, keys = split(each.address)
            self._addresses.setdefault(block, {})[keys] = module + each.address
        # The setting belongs to the block, and Terraform passes it on to all that the block depends on.
        shown = {split(each.address)[0] for each in instances if each.change.actions == ("create", "delete")}
        self._blocks_created_first = shown.union(*(depends_on.get(block, ()) for block in shown))

    def resources(self, planned: PlannedInstance) -> Iterator[ChangedResource]:
        before, actions = planned.change.before, planned.change.actions
        action = _ACTIONS.get(frozenset(actions), Action.KEEP)
        if before and ("forget" in actions or (before.get("skip_destroy") is True and "delete" in actions)):
            yield replace(self._resource(planned, Action.KEEP, before), leaves="itself")
            if "create" in actions:
                yield self._resource(planned, Action.CREATE, None)
        elif action is Action.CREATE:
            yield self._resource(planned, action, self._vanished.get(planned.address))
        else:
            yield self._resource(planned, action, before)

    def _resource(
        self, planned: PlannedInstance, action: Action, before: dict[str, Any] | None
    ) -> ChangedResource:
        block, keys = split(planned.address)
        after = before if action is Action.KEEP else planned.change.after
        if after is not None and action is not Action.KEEP and isinstance(planned.change.after_unknown, dict):
            after = after | {
                name: _marked(after.get(name), unknown, self._source(block, keys, name))
                for name, unknown in planned.change.after_unknown.items()
                if unknown
            }
        is_recorded = planned.address in self._origin.created_first or block in self._blocks_created_first
        near = self._places.near(block, before or after or {})
        return ChangedResource(
            address=self._module + planned.address,
            type=planned.type,
            action=action,
            near=near,
            # Two new states may be for two accounts, and then each can have a role of the same name.
            is_place_guessed=self._places.is_guessed(block) or bool(self._module and not near.account),
            before=before,
            after=after,
            deletes_last=planned.change.actions == ("create", "delete")
            or (action is Action.DELETE and (is_recorded or planned.deposed is not None)),
            block=self._module + block,
            provider_version=self._origin.provider_version,
            foreign_call=(call := self._origin.lines.foreign_call(block)) and self._module + call,
            locate=partial(self._origin.lines.of, block),
            expressions=self._expressions(block),
            replaced_by=tuple(str(step) for path in planned.change.replace_paths or () for step in path[:1]),
        )

    def _expressions_of(self, block: str) -> dict[str, Expression]:
        return {
            name: replace(each, blocks=frozenset(self._module + it for it in each.blocks))
            for name, each in self._code.expressions(block).items()
        }

    def _source(self, block: str, keys: tuple[str, ...], name: str) -> Unknown:
        """Names a source only where the attribute is made of one resource's, and of nothing else."""
        inputs = self._code.inputs(block).get(name, frozenset()) - {DATA}
        if len(inputs) != 1:
            return Unknown()
        [only] = inputs
        instances = self._addresses.get(only.block or "", {})
        address = next(iter(instances.values())) if len(instances) == 1 else instances.get(keys)
        # Terraform cuts `aws_iam_role.each[count.index].arn` short at the index.
        return Unknown(address, only.attribute or ("arn" if "arn" in name else "id"))


def _marked(value: Any, unknown: Any, marker: Unknown) -> Any:
    """`after_unknown` mirrors `after`, with `true` at each value that is not known yet."""
    if unknown is True:
        return marker
    if isinstance(unknown, dict) and isinstance(value, dict):
        return value | {name: _marked(value.get(name), each, marker) for name, each in unknown.items()}
    if isinstance(unknown, list) and isinstance(value, list) and len(value) == len(unknown):
        return [_marked(item, each, marker) for item, each in zip(value, unknown, strict=True)]
    return value

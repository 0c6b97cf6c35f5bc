"""What each resource of a declared type says of the account, before and after the change."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from guardian.check.change import Action, ChangedResource
from guardian.check.predictions import Predicted, Snapshot
from guardian.model.arns import Arn
from guardian.model.facts import ACCESS, GRANT, Exists, Gone, Set, Statement
from guardian.model.kinds import Catalog
from guardian.services.declare.quirks import Expression
from guardian.services.declare.tools import UNDECLARED, Declared

SlotKey = tuple[str, str]
"""The key of a resource, and the name of one of its slots."""

_SHORTEST_NAME = 3


@dataclass(frozen=True, slots=True)
class State:
    values: dict[str, Any]
    arns: tuple[str, ...]
    """Its own, or those of an attachment's owners. Empty if it does not exist, or nothing names it yet."""
    said: Mapping[SlotKey, tuple[str, Exists | Gone | Set]]
    """Each statement, with the ARN that it is about."""

    @property
    def targets(self) -> set[str]:
        return {ref.arn for _, says in self.said.values() if isinstance(says, Set) for ref in says.refs}


@dataclass(frozen=True, slots=True, eq=False)
class Transition:
    resource: ChangedResource
    declared: Declared
    before: State
    after: State
    waits: bool
    """The tool waits for the end of an update's rollout."""
    wants: tuple[SlotKey, ...]
    """The slots that the code has it fill: an attachment's, or those of a role's `managed_policy_arns`."""
    may_want: tuple[SlotKey, ...] = ()
    """Those of a list that comes from a local, which may be null."""


def transitions(resources: Sequence[Predicted], catalog: Catalog) -> list[Transition]:
    detached = {
        catalog.key(arn) for each in resources if each.resource.is_removed for arn in each.before.owners
    }
    found = [_transition(each, each.declared, detached, catalog) for each in resources if each.declared]
    attached = {slot for each in found if each.declared.is_attachment for slot in each.before.said}
    return [_doubted(each, attached) for each in found] + [
        _transition(each, UNDECLARED, detached, catalog) for each in _lost_targets(resources, found, catalog)
    ]


def _doubted(each: Transition, attached: set[SlotKey]) -> Transition:
    """A local that is null looks the same as one that lists just what the role's attachments give it."""
    if each.declared.is_attachment or not each.wants or not attached.issuperset(each.wants):
        return each
    code, arn = each.resource.expressions, each.after.arns[0]
    shown = {name: it for name, it in each.after.values.items() if name in code and not code[name].is_hidden}
    is_shown = any(map(is_needed, each.declared.slots(arn, shown)))
    return each if is_shown else replace(each, wants=(), may_want=each.wants)


def _lost_targets(
    resources: Sequence[Predicted], users: Sequence[Transition], catalog: Catalog
) -> Iterator[Predicted]:
    """What is of no declared type, but is named by a reference to any, as a rule's stream is.

    Only its delete is sure to be a loss: nothing tells whether a new one of its type has the same ARN.
    """
    others = [each for each in resources if each.declared is None]
    made = {each.resource.type for each in others if each.resource.action is Action.CREATE}
    deleted = [
        each for each in others if each.resource.action is Action.DELETE and each.resource.type not in made
    ]
    named = {arn for each in users for arn in each.before.targets if not catalog.knows(arn)}
    return (each for each in deleted if each.before.arn in named)


def is_needed(says: Statement) -> bool:
    """Is it something that its resource's users depend on, as a policy is, and not a use of its own?"""
    return says.slot.startswith((GRANT, ACCESS))


def _transition(
    each: Predicted, declared: Declared, detached: Container[str], catalog: Catalog
) -> Transition:
    resource, setting = each.resource, declared.type.waits_if
    before = _state(each.before, declared, resource.near, catalog)
    after = before if each.after is each.before else _state(each.after, declared, resource.near, catalog)
    wants = after.said if declared.is_attachment else _insisted_on(each, declared, detached, catalog)
    return Transition(
        resource,
        declared,
        before,
        after,
        waits=not setting or after.values.get(setting) is True,
        wants=tuple(wants),
    )


def _state(snapshot: Snapshot, declared: Declared, near: Arn, catalog: Catalog) -> State:
    values = snapshot.values
    arns = (snapshot.arn,) if snapshot.arn and not declared.is_attachment else snapshot.owners
    said: list[tuple[str, Exists | Gone | Set]] = []
    for arn in arns:
        if not declared.is_attachment:
            gone = declared.type.out_of_use(values) if declared.type.out_of_use else None
            said.append((arn, gone or Exists()))
        # A bucket's ARN does not tell where a key is that it names by its id.
        placed = arn.replace(":s3:::", f":s3:{near.region}:{near.account}:", 1)
        said += [(arn, says) for says in declared.slots(placed, values)]
        said += declared.versions(arn, values)
    return State(values, arns, {(catalog.key(arn), says.slot): (arn, says) for arn, says in said})


def _insisted_on(
    owner: Predicted, declared: Declared, detached: Container[str], catalog: Catalog
) -> list[SlotKey]:
    """A role's `managed_policy_arns` only echoes its attachments, unless the code sets it."""
    arn, values = owner.after.arn, owner.after.values
    if not arn or owner.resource.is_removed or catalog.key(arn) not in detached:
        return []
    code = owner.resource.expressions
    written = {name: value for name, value in values.items() if name in code and _gives(code[name], value)}
    return [(catalog.key(arn), says.slot) for says in declared.slots(arn, written) if is_needed(says)]


def _gives(code: Expression, value: object) -> bool:
    """A module's variable that is null leaves the attribute to the provider."""
    text = str(value)
    is_spelled = any(len(literal) >= _SHORTEST_NAME and literal in text for literal in code.literals)
    return is_spelled or code.is_hidden or code.reads_data or bool(code.blocks)

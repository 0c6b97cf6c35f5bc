"""What each resource of a change says of the account, before and after, by its declaration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from guardian.check.change import Action, Change, ChangedResource, Unknown
from guardian.check.predictions import Predictions
from guardian.model.facts import Exists, Gone, Set
from guardian.services.declare.tools import Declared
from guardian.services.registry import Services

SlotKey = tuple[str, str]
"""The key of a resource, and the name of one of its slots."""


@dataclass(frozen=True, slots=True)
class State:
    values: Mapping[str, Any]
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
    is_owner_assumed: bool
    """Only the deploy will tell what it is attached to."""

    @property
    def is_waited_for(self) -> bool:
        setting = self.declared.type.waits_if
        return (
            setting is None
            or self.resource.action is not Action.UPDATE
            or self.after.values.get(setting) is True
        )

    def hidden_targets(self) -> Iterator[tuple[str, str]]:
        """Each document that goes unknown, with each ARN that its old text named and its new text still may.

        One unknown image makes all of `container_definitions` unknown, with a literal secret's ARN in it.
        """
        values = dict(self.before.values)
        for name, value in (self.resource.after or {}).items():
            was = values.get(name)
            if isinstance(value, Unknown) and isinstance(was, str) and was.lstrip().startswith(("[", "{")):
                inside = self._named_by(values) - self._named_by(values | {name: None})
                yield from ((name, arn) for arn in sorted(inside - self.after.targets))

    def _named_by(self, values: dict[str, Any]) -> set[str]:
        slots = (says for arn in self.before.arns for says in self.declared.slots(arn, values))
        return {ref.arn for says in slots for ref in says.refs}


def transitions(change: Change, services: Services) -> Iterator[Transition]:
    """One for each resource of a declared type."""
    predictions = Predictions(change.resources, services.types)
    for resource in change.resources:
        if declared := services.types.get(resource.type):
            before = after = _state(resource, declared, dict(resource.before or {}), services)
            if resource.action is not Action.KEEP:
                after = _state(resource, declared, predictions.after(resource), services)
            is_owner_assumed = resource.address in predictions.with_assumed_owner
            yield Transition(resource, declared, before, after, is_owner_assumed)


def _state(
    resource: ChangedResource, declared: Declared, values: dict[str, Any], services: Services
) -> State:
    arns = tuple(declared.arns(values, resource.near)) if values else ()
    said: list[tuple[str, Exists | Gone | Set]] = []
    for arn in arns:
        if not declared.is_attachment:
            gone = declared.type.out_of_use(values) if declared.type.out_of_use else None
            said.append((arn, gone or Exists()))
        said += [(arn, says) for says in declared.slots(arn, values)]
        said += declared.versions(arn, values)
    return State(values, arns, {(services.catalog.key(arn), says.slot): (arn, says) for arn, says in said})

"""What a deploy does to one resource, given its properties before and after."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from guardian.check.change import Action
from guardian.check.cloudformation import identities
from guardian.check.cloudformation.functions import Doubts
from guardian.check.cloudformation.identities import Identity
from guardian.model.arns import Arn
from guardian.services import paths
from guardian.services.declare.tools import Declared
from guardian.specification import ResourceType, resource_types


@dataclass(frozen=True)
class ResourceOutcome:
    action: Action
    new: Identity | None
    doubt: str | None = None
    """Why it may turn out otherwise, as a sentence."""


@dataclass(frozen=True, repr=False)
class Edit:
    type: str
    declared: Declared | None
    near: Arn
    doubts: Doubts
    listed: Mapping[str, Any] | None
    """What a change set says of it, which is empty if it does not change. None without a change set."""

    @property
    def _facts(self) -> ResourceType:
        """Of a type that AWS does not describe, only a new name is taken to replace it."""
        names = ("Name", f"{self.type.rpartition('::')[2]}Name")
        return resource_types().get(self.type) or ResourceType(replaced_by=names)

    def outcome(self, address: str, old: Identity | None, properties: dict[str, Any]) -> ResourceOutcome:
        new = identities.coming(self.type, self.declared, address, properties, self.near)
        if old is None:
            return ResourceOutcome(Action.CREATE, new, self._doubt_about_references({}, new))
        if self.listed == {} or (not self.listed and (old.type, old.properties) == (self.type, properties)):
            return ResourceOutcome(Action.KEEP, old)
        is_replaced, doubt = self._replacement(old, properties)
        action, new = (
            (Action.REPLACE, new) if is_replaced else (Action.UPDATE, replace(old, properties=properties))
        )
        return ResourceOutcome(action, new, doubt or self._doubt_about_references(old.properties, new))

    def _replacement(self, old: Identity, properties: dict[str, Any]) -> tuple[bool, str | None]:
        """Whether it is sure to be replaced, and else why it might be."""
        listed, doubt = self.listed or {}, None
        if listed.get("Replacement") in ("True", "False"):
            return listed["Replacement"] == "True", None
        for path in self._facts.replaced_by:
            was, will = paths.every(old.properties, path), paths.every(properties, path)
            if what := self.doubts.within(will, unless_in=was) or self.doubts.within(was, unless_in=will):
                doubt = f"Its {path} depends on {what}."
            elif was != will:
                return True, None
        # Most such changes are made in place, and users follow the rest. Only a store has something to lose.
        for path in self._facts.may_be_replaced_by if self._facts.is_stateful else ():
            if paths.every(old.properties, path) != paths.every(properties, path):
                doubt = doubt or f"Its new {path} may replace it, which only a change set can tell."
        # An attachment, such as a policy, ends the same whether it is replaced or updated.
        details = () if self.declared and self.declared.is_attachment else listed.get("Details", ())
        for target in (detail.get("Target", {}) for detail in details):
            name, is_open = target.get("Name"), target.get("RequiresRecreation") == "Conditionally"
            if is_open and old.properties.get(name) != properties.get(name):
                doubt = f"The change set says that its new {name} may replace it."
        return old.type != self.type, doubt

    def _doubt_about_references(self, before: dict[str, Any], new: Identity) -> str | None:
        """An unknown description is no gap in the check. An unknown role is."""
        found = ((name, self.doubts.within(it, before.get(name))) for name, it in new.properties.items())
        if not (doubted := [(name, what) for name, what in found if what]):
            return None
        slots = self._slots(new.values)

        def matters(last: int) -> bool:
            return slots != self._slots(
                new.values | {name: before.get(name) for name, _ in doubted[: last + 1]}
            )

        first = bisect_left(range(len(doubted)), True, key=matters)
        return "Its {} depends on {}.".format(*doubted[first]) if first < len(doubted) else None

    def _slots(self, values: dict[str, Any]) -> list[object]:
        if (declared := self.declared) is None:
            return []
        arns = declared.arns(values, self.near)
        return [(arn, declared.slots(arn, values), declared.versions(arn, values)) for arn in arns]

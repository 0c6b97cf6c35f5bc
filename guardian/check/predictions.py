"""Every resource of a change, of any type, with its values and its identity before and after.

An ARN goes unknown on every replacement, even under the same name, and references stop at locals. So a
value is followed by what it was before: what held a role's old ARN, and goes unknown, gets the new one.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guardian.check import identity
from guardian.check.chains import Chained
from guardian.check.change import Action, ChangedResource, Unknown, Values
from guardian.model.kinds import last_segment
from guardian.model.placeholders import NEXT_VERSION, placeholder
from guardian.services import paths
from guardian.services.declare.tools import Declared

_GENERATED = string.ascii_letters + string.digits + "$"
_QUOTED_ARN = re.compile(r'"(arn:[^"]+)"')
_NAMED_ARN = "the ARN that its name gives"
"""It is predicted like an attribute, since the name may come from another resource."""

_UNKNOWN = Unknown()
_OPEN = (Unknown, dict, list)

_Attribute = tuple[ChangedResource, str]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A resource at one end of a change. It is empty where the resource does not exist."""

    values: dict[str, Any] = field(default_factory=dict, repr=False)
    """With a placeholder wherever nothing tells."""
    arn: str | None = None
    id: str | None = None
    """Like `arn`, its own and never another's. None if it has none."""
    owners: tuple[str, ...] = ()
    """The ARNs of what a declared attachment is attached to."""


@dataclass(frozen=True, slots=True, eq=False)
class Predicted:
    resource: ChangedResource
    declared: Declared | None
    before: Snapshot
    after: Snapshot
    is_owner_assumed: bool = False
    """Only the deploy will tell what it is attached to. It is taken to stay where it is."""

    @property
    def name(self) -> str:
        """What a finding calls it."""
        return self.before.arn or self.resource.address


def predicted(resources: Sequence[ChangedResource], types: Mapping[str, Declared]) -> tuple[Predicted, ...]:
    predictor = _Predictor(resources, types)

    def both_ends(resource: ChangedResource) -> Predicted:
        declared = types.get(resource.type)
        before = _snapshot(resource, declared, resource.before)
        if resource.action is Action.KEEP:
            return Predicted(resource, declared, before, before)
        after = _snapshot(resource, declared, predictor.after(resource))
        return Predicted(resource, declared, before, after, resource.address in predictor.with_assumed_owner)

    return tuple(map(both_ends, resources))


def _snapshot(resource: ChangedResource, declared: Declared | None, given: Values | None) -> Snapshot:
    if not given:
        return Snapshot()
    values = given if isinstance(given, dict) else dict(given)
    arns = tuple(declared.arns(values, resource.near)) if declared else ()
    id = identity.own_id(resource.type, values, resource.expressions)
    if declared and not declared.is_attachment:
        return Snapshot(values, next(iter(arns), None), id)
    return Snapshot(values, identity.own_arn(resource.type, values, resource.expressions), id, arns)


def _successors(resources: Sequence[ChangedResource]) -> dict[str, dict[ChangedResource, str]]:
    """By its old value, each attribute that AWS will give anew."""
    found: dict[str, dict[ChangedResource, str]] = {}
    for resource in resources:
        before = resource.before or {}
        for name, value in (resource.after or {}).items():
            was = before.get(name)
            if not (was and isinstance(was, str | int) and _is_computed(resource, name, value)):
                continue
            if not identity.echoed(resource.type, before, name):
                # An ECS service can name its task definition as `web:7`.
                for spelling in filter(None, (str(was), str(was).partition(":task-definition/")[2])):
                    found.setdefault(spelling, {}).setdefault(resource, name)
    return found


class _Predictor:
    def __init__(self, resources: Sequence[ChangedResource], types: Mapping[str, Declared]) -> None:
        self._types = types
        # With `skip_destroy` the old one stays and a new one is created. Its users follow all the same.
        kept = {each.address: each.before for each in resources if each.action is Action.KEEP}
        self._as_replaced = {
            each: replace(each, action=Action.REPLACE, before=kept[each.address])
            for each in resources
            if each.action is Action.CREATE and each.address in kept
        }
        changed = [self._as_replaced.get(each, each) for each in resources]
        self._by_address = {each.address: each for each in changed if each.after is not None}
        self._successors = _successors([each for each in changed if each.action is not Action.KEEP])
        removed = ((each.type, each.before or {}, each.expressions) for each in changed if each.is_removed)
        self._removed = {own(*each) for each in removed for own in (identity.own_arn, identity.own_id)}
        self._predicted: Chained[_Attribute, Any] = Chained(self._predict, None)
        self.with_assumed_owner: set[str] = set()

    def after(self, resource: ChangedResource) -> dict[str, Any]:
        resource = self._as_replaced.get(resource, resource)
        values = resource.after or {}
        open_ = (name for name, value in values.items() if value and isinstance(value, _OPEN))
        return {**values, **{name: self._predict((resource, name)) for name in open_}}

    def _attribute(self, resource: ChangedResource, name: str) -> Any:
        value = (resource.after or {}).get(name, _UNKNOWN)
        return self._predicted((resource, name)) if value and isinstance(value, _OPEN) else value

    def _predict(self, attribute: _Attribute) -> Any:
        resource, name = attribute
        if name is _NAMED_ARN:
            return self._named(resource)
        value, was = (resource.after or {}).get(name, _UNKNOWN), (resource.before or {}).get(name)
        if _is_computed(resource, name, value):
            return self._computed(resource, name, was)
        return self._filled(resource, name, value, was)

    def _computed(self, resource: ChangedResource, name: str, was: Any) -> Any:
        """An attribute that AWS or the provider gives it."""
        if isinstance(was, list | dict):
            return None  # A new role starts with no `managed_policy_arns`.
        if name.endswith("version"):
            return NEXT_VERSION
        if resource.action is Action.UPDATE and name in ("arn", "id"):
            return was
        before = resource.before or {}
        if argument := identity.echoed(resource.type, before, name):
            return self._attribute(resource, argument)
        arn = self._predicted((resource, _NAMED_ARN))
        if name == "arn" and arn:
            return arn
        old, new = (
            _name(before.get("name"), before.get("arn")),
            _name((resource.after or {}).get("name"), arn),
        )
        if arn and new and (was is None and name == "id"):
            return new
        if arn and old and new and isinstance(was, str) and was.endswith(old):
            return was.removesuffix(old) + new
        declared = self._types.get(resource.type)
        if name in ("arn", "id") and not was and declared and not declared.is_attachment:
            # Without an ARN of its own kind, a new task definition would be no link from a service to a role.
            generated = placeholder(resource.address)
            if name == "id":
                return declared.type.id_prefix + generated
            return declared.generated_arn({}, resource.near, generated)
        return _stand_in(resource, name, was, resource.address)

    def _named(self, resource: ChangedResource) -> str | None:
        declared = self._types.get(resource.type)
        if declared is None or declared.is_attachment or declared.type.named_by in ("arn", "id"):
            return None
        after = resource.after or {}
        given = {name: value for name, value in after.items() if not isinstance(value, Unknown)}
        for name in after.keys() - given.keys():
            if not _is_computed(resource, name, after[name]):
                given[name] = self._attribute(resource, name)
        return declared.arn(given, resource.near)

    def _filled(self, resource: ChangedResource, name: str, value: Any, was: Any) -> Any:
        """`value` and `was` are at the same place inside the attribute `name`."""
        if isinstance(value, dict):
            before = was if isinstance(was, dict) else {}
            return {key: self._filled(resource, name, item, before.get(key)) for key, item in value.items()}
        if isinstance(value, list):
            # A set has no order, so what has left it pairs up with what is new in it.
            left = _left(was, value)
            return [
                item if isinstance(item, str) else self._filled(resource, name, item, next(left, None))
                for item in value
            ]
        if not isinstance(value, Unknown):
            return value
        if isinstance(was, list):
            return [self._filled(resource, name, value, each) for each in was or [None]]
        if isinstance(was, dict):  # A whole `inline_policy` block, as a `dynamic` block can leave it.
            return {key: self._filled(resource, name, Unknown(), each) for key, each in was.items()}
        if isinstance(was, str) and self._names_only_what_comes_back(was):
            return was
        if source := self._source(resource, value, was):
            return self._attribute(*source)
        if was and str(was) not in self._removed and self._names_owner(resource, name):
            # A data source that is read during the apply mostly gives the role that it gave before.
            self.with_assumed_owner.add(resource.address)
            return was
        return _stand_in(resource, name, was, f"{resource.address}.{name}")

    def _names_owner(self, resource: ChangedResource, name: str) -> bool:
        declared = self._types.get(resource.type)
        path = declared.type.named_by if declared and declared.is_attachment else None
        return bool(path and paths.mentions({name: "any"}, path))

    def _names_only_what_comes_back(self, text: str) -> bool:
        """A trust policy goes unknown with an ARN inside it. If that ARN is the same, so is the policy."""
        inside = ((arn, self._successors.get(arn, {})) for arn in set(_QUOTED_ARN.findall(text)))
        are_back = [self._attribute(*each) == arn for arn, sources in inside for each in sources.items()]
        return bool(are_back) and all(are_back)

    def _source(self, resource: ChangedResource, value: Unknown, was: Any) -> _Attribute | None:
        joined = self._successors.get(was, {}) if isinstance(was, str) else {}
        if named := self._by_address.get(value.address or ""):
            return named, value.attribute if named is resource else joined.get(named, value.attribute)
        return next((each for each in joined.items() if each[0] is not resource), None)


def _is_computed(resource: ChangedResource, name: str, value: Any) -> bool:
    if not isinstance(value, Unknown) or value.address or name in resource.expressions:
        return False
    # An update recomputes little. The plan's code leaves out dynamic blocks, so absence there proves nothing.
    return resource.action is not Action.UPDATE or not isinstance((resource.before or {}).get(name), list)


def _left(was: Any, items: list[Any]) -> Iterator[Any]:
    """What a list no longer holds."""
    if isinstance(was, list):
        staying = set(map(repr, items))
        yield from (each for each in was if repr(each) not in staying)


def _name(name: object, arn: object) -> str | None:
    return name if isinstance(name, str) else last_segment(arn) if isinstance(arn, str) else None


def _stand_in(resource: ChangedResource, name: str, was: Any, whose: str) -> str:
    """It keeps the form of the old value, so that `lt-0abc` is followed by a launch template's id."""
    if isinstance(was, str) and was:
        return was.rstrip(_GENERATED) + placeholder(whose)
    if "arn" in name:
        return str(resource.near._replace(service="unknown", resource=placeholder(whose)))
    return placeholder(whose)

"""CloudFormation's intrinsic functions. What cannot be worked out becomes a placeholder, with its reason."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from guardian.check.cloudformation.limits import Budget
from guardian.check.cloudformation.template import Template
from guardian.model.placeholders import placeholder

NO_VALUE = object()
VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_MAY_BE_PLACEHOLDER = re.compile(rf"(?=(\d{{{len(placeholder(''))}}}))")


class Doubts:
    """The placeholders that stand for what could not be resolved, as opposed to what a deploy will make."""

    def __init__(self) -> None:
        self._reasons: dict[str, str] = {}

    def about(self, what: str, identity: object = "") -> str:
        """Equal for an equal `identity`, so that what is unknown but unchanged does not count as a change."""
        stand_in = placeholder(f"{what} {identity}")
        self._reasons[stand_in] = what
        return stand_in

    def within(self, value: object, unless_in: object = None) -> str | None:
        known = set(self._found_in(unless_in))
        return next((self._reasons[each] for each in self._found_in(value) if each not in known), None)

    def _found_in(self, value: object) -> Iterator[str]:
        candidates = _MAY_BE_PLACEHOLDER.finditer(repr(value) if self._reasons else "")
        return (each[1] for each in candidates if each[1] in self._reasons)


@dataclass(frozen=True)
class TemplateScope:
    """One side of a change: the deployed template, or the new one."""

    template: Template
    doubts: Doubts
    ref: Callable[[str], Any]
    attribute: Callable[[str, str], Any]
    taken: Callable[[Mapping[str, Any]], Any]
    """From another stack, by Fn::GetStackOutput's parameters. An export has only an `OutputName`."""
    budget: Budget
    _conditions: dict[str, bool | str] = field(default_factory=dict)

    def resolve(self, value: Any) -> Any:
        if isinstance(value, list):
            return [item for item in map(self.resolve, value) if item is not NO_VALUE]
        if isinstance(value, dict):
            if (len(value) == 1 and next(iter(value)).startswith("Fn::")) or set(value) == {"Ref"}:
                return self.budget.counted(self._call(*next(iter(value.items()))))
            return {key: item for key in value if (item := self.resolve(value[key])) is not NO_VALUE}
        if isinstance(value, str) and "{{resolve:" in value:
            return self.doubts.about("a dynamic reference", value)
        return value

    def holds(self, condition: Any) -> bool | str:
        """A placeholder, where it cannot be told."""
        match condition:
            case "true" | "false":
                return bool(condition == "true")
            case str(name) | {"Condition": str(name)} if name in (self.template.conditions or {}):
                if name not in self._conditions:
                    self._conditions[name] = self.holds((self.template.conditions or {})[name])
                return self._conditions[name]
            case {"Fn::Equals": [left, right]}:
                left, right = sides = self.resolve(left), self.resolve(right)
                what = self.doubts.within(sides)
                return self.doubts.about(what, sides) if what and left != right else bool(left == right)
            case {"Fn::Not": [inner]}:
                return self._undecided("not", it) if isinstance(it := self.holds(inner), str) else not it
            case {"Fn::And": list(parts)} | {"Fn::Or": list(parts)}:
                decisive, each = "Fn::Or" in condition, [self.holds(part) for part in parts]
                if decisive in each:
                    return decisive
                return self._undecided(decisive, each) if self.doubts.within(each) else not decisive
        return self.doubts.about("a condition that is missing or malformed", condition)

    def _undecided(self, *parts: object) -> str:
        return self.doubts.about(
            self.doubts.within(parts) or "a function that Guardian cannot work out", parts
        )

    def _call(self, function: str, given: Any) -> Any:
        match function, given:
            case "Fn::If", [str(condition), if_true, if_false]:
                if isinstance(choice := self.holds(condition), bool):
                    return self.resolve(if_true if choice else if_false)
                if_true, if_false = self.resolve(if_true), self.resolve(if_false)
                return if_true if if_true == if_false else self._undecided(choice, if_true, if_false)
            case "Fn::Sub", str(text):
                return self._substitute(text, {})
            case "Fn::Sub", [str(text), dict(variables)]:
                return self._substitute(text, variables)
        return self._apply(function, self.resolve(given))

    def _apply(self, function: str, given: Any) -> Any:
        match function, given:
            case "Ref", str(name):
                return self.ref(name)
            case "Fn::GetAtt", str(dotted) if "." in dotted:
                return self.attribute(*dotted.split(".", 1))
            case "Fn::GetAtt", [str(name), *path] if path:
                return self.attribute(name, ".".join(map(str, path)))
            case "Fn::ImportValue", str(name):
                return self.taken({"OutputName": name})
            case "Fn::GetStackOutput", {"StackName": str(), "OutputName": str()} if not self.doubts.within(
                given
            ):
                return self.taken(given)
            case "Fn::Base64" | "Fn::ToJsonString", _:
                return json.dumps(given, default=repr)  # Only whether it changes matters.
            case "Fn::Join", [str(separator), list(parts)] if all(isinstance(each, str) for each in parts):
                self.budget.spend(characters=len(separator) * len(parts))
                return self.resolve(separator.join(parts))
            case "Fn::Split", [str(separator), str(text)] if separator and not self.doubts.within(text):
                self.budget.spend(text.count(separator))
                return text.split(separator)
            case "Fn::Select", [str(index), list(items)] if index.isdecimal() and int(index) < len(items):
                return items[int(index)]
            case "Fn::FindInMap", [str(), str(), str(), *rest] if not self.doubts.within(given[:3]):
                if (found := _mapped(self.template.mappings, given[:3], rest)) is not None:
                    return found
        return self._undecided(function, json.dumps(given, sort_keys=True, default=repr))

    def _substitute(self, text: str, variables: dict[str, Any]) -> Any:
        @cache
        def value_of(name: str) -> str:
            if name.startswith("!"):
                return f"${{{name[1:]}}}"
            return str(self.resolve(variables.get(name, {"Fn::GetAtt" if "." in name else "Ref": name})))

        def fill(found: re.Match[str]) -> str:
            value = value_of(found[1].strip())
            self.budget.spend(1, len(value))
            return value

        return self.resolve(VARIABLE.sub(fill, text))


def _mapped(mappings: Any, keys: list[str], rest: list[Any]) -> Any:
    for key in keys:
        mappings = mappings.get(key) if isinstance(mappings, dict) else None
    default = next((each.get("DefaultValue") for each in rest if isinstance(each, dict)), None)
    return default if mappings is None else mappings

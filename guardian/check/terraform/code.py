"""Follows the references in a plan's `configuration` through variables and outputs. They stop at locals."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from guardian.check.addresses import KEY
from guardian.check.chains import Chained
from guardian.check.terraform.document import Block, Module, Plan
from guardian.services.declare.quirks import Expression

_KEY = re.compile(KEY)
_NOT_RESOURCES = ("count", "path", "self", "terraform")
_UNSET = {"constant_value": None}
"""`subnet_ids = null` leaves the attribute to the provider, as leaving it out does."""
_MOST_INPUTS = 1000
"""An expression of more counts as hidden, so that a large variable is not copied to each of its users."""


def split(address: str) -> tuple[str, tuple[str, ...]]:
    """`module.a["x"].aws_iam_role.b[0]` is block `module.a.aws_iam_role.b`, with keys `["x"]` and `[0]`."""
    return (_KEY.sub("", address), tuple(_KEY.findall(address))) if "[" in address else (address, ())


class Input(NamedTuple):
    """One thing that an expression is made of: an attribute of a block, a literal, or (neither) a local."""

    block: str | None = None
    attribute: str | None = None
    literal: str | None = None


DATA = Input(attribute="data")
"""Any data source."""
_HIDDEN = frozenset([Input()])


class _Scope(NamedTuple):
    prefix: str
    module: Module
    call: Block | None = None
    parent: "_Scope | None" = None


class Code:
    def __init__(self, plan: Plan) -> None:
        self._variables = plan.variables or {}
        self._providers = plan.configuration.provider_config
        self._scopes = {s.prefix: s for s in _scopes(_Scope("", plan.configuration.root_module))}
        self._blocks = {
            s.prefix + b.address: (s, b) for s in self._scopes.values() for b in s.module.resources
        }
        # A block can have thousands of instances, and a module's variable is reached from each of its blocks.
        self.inputs = cache(self._inputs)
        self.expressions = cache(self._expressions)
        self._named = Chained(self._follow_name, frozenset[Input]())

    def provider(self, block: str) -> str | None:
        """None for a block that has left the code."""
        return self._blocks[block][1].provider_config_key if block in self._blocks else None

    def provider_settings(self, provider: str) -> list[str]:
        return list(self._providers.get(provider, Block()).expressions)

    def provider_setting(self, provider: str, name: str) -> set[str]:
        """The literals that a setting of a provider is made of."""
        block = self._providers.get(provider, Block())
        scope = self._scopes.get(f"{block.module_address}.", self._scopes[""])
        return {each.literal for each in self._follow(block.expressions.get(name), scope) if each.literal}

    def _inputs(self, block: str) -> dict[str, frozenset[Input]]:
        scope, found = self._blocks.get(block, (self._scopes[""], Block()))
        # A function's call without references, such as `jsonencode({...})`, is shown as `{}`.
        return {
            name: _HIDDEN if each == {} else self._follow(each, scope, found.address)
            for name, each in found.expressions.items()
            if each != _UNSET
        }

    def _expressions(self, block: str) -> dict[str, Expression]:
        return {
            name: Expression(
                frozenset(each.block for each in inputs if each.block),
                frozenset(each.literal for each in inputs if each.literal),
                is_hidden=inputs - {DATA} == _HIDDEN,
                reads_data=DATA in inputs,
            )
            for name, inputs in self.inputs(block).items()
        }

    def _follow(self, expression: Any, scope: _Scope, owner: str = "") -> frozenset[Input]:
        """`owner` is the resource or the module call whose `for_each` gives `each` its meaning."""
        literals: list[Input] = []
        names: set[str] = set()
        parts = [expression]
        for part in parts:
            if isinstance(part, list):
                parts += part
            elif isinstance(part, dict) and "constant_value" in part:
                literals += _literals(part["constant_value"])
            elif isinstance(part, dict) and isinstance(part.get("references"), list):
                names |= _longest(part["references"])
            elif isinstance(part, dict):
                parts += part.values()
        names = {f"each.{owner}" if name.startswith("each.") else name for name in names}
        return _joined([literals, *(self._named((scope.prefix, name)) for name in sorted(names))])

    def _follow_name(self, key: tuple[str, str]) -> frozenset[Input]:
        prefix, name = key
        scope = self._scopes[prefix]
        head, second, third, *_ = *name.split("."), "", ""
        if head == "var":
            return self._variable(scope, second)
        if head == "each":
            _, resource = self._blocks.get(f"{prefix}{second}.{third}", (scope, Block()))
            owner = scope.module.module_calls.get(third, Block()) if second == "module" else resource
            return self._follow(owner.for_each_expression, scope)
        if head == "module" and (child := self._scopes.get(f"{prefix}module.{second}.")):
            output = child.module.outputs.get(third)
            return self._follow(output.expression, child) if output else _HIDDEN
        if head in _NOT_RESOURCES:
            return frozenset()
        if head == "local":
            return _HIDDEN
        return frozenset([DATA if head == "data" else Input(f"{prefix}{head}.{second}", third or None)])

    def _variable(self, scope: _Scope, name: str) -> frozenset[Input]:
        if scope.call is None or scope.parent is None:
            return _joined([_literals(self._variables.get(name, {}).get("value"))])
        if name in scope.call.expressions:
            call = scope.prefix.removeprefix(scope.parent.prefix).rstrip(".")
            return self._follow(scope.call.expressions[name], scope.parent, call)
        return _joined([_literals(scope.module.variables.get(name, {}).get("default"))])


def _longest(references: list[Any]) -> set[str]:
    """Terraform lists `a.b.arn`, and then `a.b` as well."""
    names = {_KEY.sub("", str(name)) for name in references}
    return names - {name.rpartition(".")[0] for name in names}


def _joined(groups: Iterable[Iterable[Input]]) -> frozenset[Input]:
    inputs = frozenset[Input]().union(*groups)
    if len(inputs) > _MOST_INPUTS:
        inputs = _HIDDEN.union(each for each in inputs if each.literal is None)
    return inputs if len(inputs) <= _MOST_INPUTS else _HIDDEN


def _scopes(scope: _Scope) -> Iterator[_Scope]:
    yield scope
    for name, call in scope.module.module_calls.items():
        yield from _scopes(_Scope(f"{scope.prefix}module.{name}.", call.module or Module(), call, scope))


def _literals(value: Any) -> Iterator[Input]:
    if isinstance(value, dict | list):
        yield from (
            each
            for item in (value.values() if isinstance(value, dict) else value)
            for each in _literals(item)
        )
    elif value is not None:
        yield Input(literal=str(value))

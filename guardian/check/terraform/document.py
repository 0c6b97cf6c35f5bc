"""The JSON that `terraform show -json` prints, and what people pass in its place by mistake."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct

from guardian.model.errors import GuardianError

LARGEST = 256 * 2**20
"""In bytes. A plan of 5,000 resources takes about 20 MB."""
DEEPEST = 128
"""Levels of JSON. A module inside a module takes three, and a WAF rule about twenty."""

_REMEDY = "Run `terraform plan -out=tfplan`, then pass tfplan or the output of `terraform show -json tfplan`."
# Terragrunt puts a time and a name before each line. The `::debug::` copy of setup-terraform is not one.
_START = r'(?:[^\S\n]*|(?!::)[^{\n]*(?=\{"format_version"))((?:\[\s*)?\{\s*(?:"|\Z))'
_OPENING = re.compile(f"^{_START}", re.MULTILINE)
_ADJOINING = re.compile(f"[,\ufeff]?{_START}")
"""`cat` puts the next plan on the same line, if a file does not end in a newline."""
_NESTED = frozenset({dict, list})
_TEMPLATE = re.compile(r"""\bType["']?\s*:\s*["']?AWS::""")
_PLAIN_PLAN = re.compile(r"will perform the following actions|No changes\.|Plan: .{0,80} to add")


class Diff(Struct, frozen=True):
    actions: tuple[str, ...]
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    after_unknown: Any = None
    replace_paths: list[list[Any]] | None = None


class Instance(Struct, frozen=True, kw_only=True):
    address: str
    type: str
    mode: str = "managed"
    provider_name: str = ""


class PlannedInstance(Instance, frozen=True, kw_only=True):
    change: Diff
    deposed: str | None = None
    previous_address: str | None = None


class DriftedInstance(Struct, frozen=True, kw_only=True):
    change: Diff
    address: str | None = None
    """Terraform 1.0.0 gives only its parts."""
    module_address: str = ""
    type: str = ""
    name: str = ""
    index: int | str | None = None

    @property
    def whole_address(self) -> str:
        block = ".".join(filter(None, (self.module_address, self.type, self.name)))
        key = "" if self.index is None else f"[{json.dumps(self.index, ensure_ascii=False)}]"
        return self.address or block + key


class StoredInstance(Instance, frozen=True, kw_only=True):
    values: dict[str, Any] | None = None
    deposed_key: str | None = None
    depends_on: tuple[str, ...] = ()


class StoredModule(Struct, frozen=True):
    resources: tuple[StoredInstance, ...] = ()
    child_modules: tuple["StoredModule", ...] = ()

    def instances(self) -> Iterator[StoredInstance]:
        yield from self.resources
        for child in self.child_modules:
            yield from child.instances()


class _StateValues(Struct, frozen=True):
    root_module: StoredModule = StoredModule()


class _State(Struct, frozen=True):
    values: _StateValues = _StateValues()


class Block(Struct, frozen=True, kw_only=True):
    """A resource, a provider, an output or a module call, as the code has it."""

    address: str = ""
    full_name: str = ""
    provider_config_key: str = ""
    version_constraint: str = ""
    module_address: str = ""
    source: str = ""
    expressions: dict[str, Any] = {}
    expression: Any = None
    for_each_expression: Any = None
    module: "Module | None" = None


class Module(Struct, frozen=True):
    resources: tuple[Block, ...] = ()
    module_calls: dict[str, Block] = {}
    outputs: dict[str, Block] = {}
    variables: dict[str, dict[str, Any]] = {}


class _Configuration(Struct, frozen=True):
    provider_config: dict[str, Block] = {}
    root_module: Module = msgspec.field(default_factory=Module)


class Plan(Struct, frozen=True):
    resource_changes: tuple[PlannedInstance, ...] | None = None
    resource_drift: tuple[DriftedInstance, ...] | None = None
    prior_state: _State | None = None
    configuration: _Configuration = msgspec.field(default_factory=_Configuration)
    variables: dict[str, dict[str, Any]] | None = None
    complete: bool = True
    timestamp: Any = None
    """It tells a copy of a plan from another plan of the same code."""


def refuse_if_too_large(size: int, name: str) -> None:
    if size > LARGEST:
        raise GuardianError(f"{name} is larger than the limit of {LARGEST // 2**20} MB for a plan.")


def parse(text: str, name: str) -> list[Plan]:
    """No message quotes the input, which holds secrets."""
    documents = list(_objects(text, name))
    plans = [each for each in documents if {"resource_changes", "planned_values"} & each.keys()]
    if not plans and _TEMPLATE.search(text):
        raise GuardianError(
            f"{name} is a CloudFormation template. Name the stack that it updates with --stack."
        )
    if not plans:
        raise GuardianError(f"{name} {_what_it_is(text, documents)}. {_REMEDY}")
    if any(map(_is_state, documents)):  # `terraform show -json` was run for one unit without its plan.
        raise GuardianError(f"{name} holds a state among its plans. {_REMEDY}")
    return [_plan(each, name) for each in plans]


def _plan(plan: dict[str, Any], name: str) -> Plan:
    major = re.match(r"\d{1,4}", str(plan.get("format_version", "1")))
    if major and int(major[0]) > 1:
        raise GuardianError(
            f"{name} has plan format {major[0]}, and this Guardian reads format 1. "
            "Upgrade it: pip install --upgrade guardian"
        )
    if plan.get("errored"):
        raise GuardianError(
            f"{name} is an errored plan, so it lacks some of the changes. "
            "Mend the error that `terraform plan -out=tfplan` reports, and plan again."
        )
    if _is_too_deep([plan.get(part) for part in Plan.__struct_fields__]):
        raise _too_deep(name)
    try:
        return msgspec.convert(plan, Plan)
    except msgspec.ValidationError as error:
        raise GuardianError(f"{name} is not a plan as Terraform writes it: {error}. {_REMEDY}") from None


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(DEEPEST - 1):
        inside = [each.values() if type(each) is dict else each for each in level if type(each) in _NESTED]
        level = list(filter(None, chain.from_iterable(inside)))
    return any(type(each) in _NESTED for each in level)


def _too_deep(name: str) -> GuardianError:
    return GuardianError(f"{name} has values or modules nested deeper than the limit of {DEEPEST} levels.")


def _objects(text: str, name: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among a wrapper's own lines, and those of an array, as `jq --slurp` makes."""
    decoder, position = json.JSONDecoder(), 0
    while opening := _ADJOINING.match(text, position) or _OPENING.search(text, position):
        try:
            found, position = decoder.raw_decode(text, opening.start(1))
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise GuardianError(
                f"{name} is cut short or damaged: its JSON breaks at {where}. {_REMEDY}"
            ) from None
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError:
            raise GuardianError(f"{name} is not JSON that Terraform writes. {_REMEDY}") from None
        yield from (each for each in (found if isinstance(found, list) else [found]) if type(each) is dict)


def _is_state(document: dict[str, Any]) -> bool:
    return bool(document.keys() & {"lineage", "values"}) or document.keys() == {"format_version"}


def _what_it_is(text: str, documents: list[dict[str, Any]]) -> str:
    keys = {key for each in documents for key in each}
    if not text.strip():
        return "is empty"
    if "@level" in keys:
        return "is the stream of messages that `terraform plan -json` prints, which holds no values"
    if any(map(_is_state, documents)):
        return "is a state file, not a plan"
    if _PLAIN_PLAN.search(text):
        return "is the text that `terraform plan` prints for people"
    return "is not a Terraform plan"

"""Makes valid input to a Create call out of what an event or a Describe call showed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from guardian.restore.plan import Blank, CannotRestore, Unnamed
from guardian.services.paths import HIDDEN

_NUMBERS: dict[str, Callable[[Any], Any]] = {"integer": int, "long": int, "float": float, "double": float}


@dataclass
class CreateInput:
    name: str
    is_from_event: bool
    params: dict[str, Any] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def conform(
    service: str, operation: str, name: str, definition: dict[str, Any], *, is_from_event: bool
) -> CreateInput:
    from botocore.validate import ParamValidator

    shape = _service_model(service).operation_model(operation).input_shape
    made = CreateInput(name, is_from_event)
    made.params = _structure(made, shape, definition, "", name)
    stand_ins = filled(made.params, lambda blank: "x" * 64 if isinstance(blank, Blank) else {})
    errors = ParamValidator().validate(stand_ins, shape)
    if errors.has_errors():
        problems = "; ".join(errors.generate_report().splitlines())
        raise CannotRestore(f"What is on record of {name} is not enough for {operation}: {problems}.")
    return made


def filled(value: Any, answer: Callable[[Blank | Unnamed], Any]) -> Any:
    """A copy, with an answer in place of each value that was never stored."""
    if isinstance(value, Blank | Unnamed):
        return answer(value)
    if isinstance(value, dict):
        return {key: filled(item, answer) for key, item in value.items()}
    return [filled(item, answer) for item in value] if isinstance(value, list) else value


@cache
def _service_model(service: str) -> Any:
    import botocore.session

    return botocore.session.Session().get_service_model(service)


def _structure(made: CreateInput, shape: Any, value: dict[str, Any], path: str, place: str) -> dict[str, Any]:
    # CloudTrail changes the case of names, and not always of the first letter alone.
    names = {name.lower(): name for name in shape.members}
    result = {}
    for key, item in value.items():
        name = names.get(key.lower())
        if name == "Environment":
            item = _environment(made, item, place)
        elif name and item is not None:
            item = _value(made, shape.members[name], item, f"{path}{name}", place)
        elif item:
            made.left_out.append(f"{path}{key}")
        # A reply may hold empty blocks, which a request may not.
        if name and item not in (None, {}, [], ""):
            result[name] = item
    return result


def _environment(made: CreateInput, value: Any, place: str) -> dict[str, Blank] | Unnamed:
    names = [name for name in value if name != HIDDEN] if isinstance(value, dict) else []
    return (
        Unnamed(place) if made.is_from_event and not names else {name: Blank(place, name) for name in names}
    )


def _value(made: CreateInput, shape: Any, value: Any, path: str, place: str) -> Any:
    kind = shape.type_name
    if value == HIDDEN:
        if kind == "string":
            return Blank(made.name, path)
        made.left_out.append(path)
        return None
    if kind == "structure" and isinstance(value, dict):
        return _structure(made, shape, value, f"{path}.", place)
    if kind == "list" and isinstance(value, list):
        items = (
            _value(made, shape.member, item, f"{path}.{number}", f"{place}.{number}")
            for number, item in enumerate(value, start=1)
        )
        return [item for item in items if item is not None]
    if kind == "boolean" and value in ("true", "false"):
        return value == "true"
    try:
        return _NUMBERS[kind](value) if kind in _NUMBERS else value
    except (TypeError, ValueError):
        return value  # The validator names it.

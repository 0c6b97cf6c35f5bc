"""Says what is wrong in settings that did not validate, with the nearest thing that is right."""

from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import inspect

from guardian.model.spelling import nearest
from guardian.settings.root import Settings

_MOST_NAMED = 20
_PLAIN: dict[type, type] = {
    inspect.BoolType: bool,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.StrType: str,
    inspect.DateType: date,
}
_EXPECTED: dict[type, str] = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text in quotes",
    inspect.DateType: "a date without quotes, such as 2027-03-01",
    inspect.VarTupleType: "a list in [brackets]",
    inspect.DictType: "a table",
    inspect.StructType: "a table",
}


def mistakes(table: dict[str, Any]) -> list[str]:
    """A sentence each for the first wrong keys or values. Empty if only a check that spans keys failed."""
    return list(islice(_check(table, inspect.type_info(Settings), ""), _MOST_NAMED))


def _check(value: Any, expected: inspect.Type, path: str, wanted: str | None = None) -> Iterator[str]:
    match expected:
        case inspect.Metadata(type=inner, extra_json_schema=extra):
            yield from _check(value, inner, path, (extra or {}).get("description"))
        case inspect.UnionType(types=options):
            # `alerts.email` takes one value or a list.
            lists = [each for each in options if isinstance(each, inspect.VarTupleType)]
            yield from _check(
                value, (lists if lists and isinstance(value, list) else options)[0], path, wanted
            )
        case inspect.StructType() if isinstance(value, dict):
            yield from _check_table(value, expected, path)
        case inspect.VarTupleType(item_type=item) if isinstance(value, list):
            for position, entry in enumerate(value):
                yield from _check(entry, item, f"{path}[{position}]")
        case inspect.DictType(value_type=item) if isinstance(value, dict):
            for name, entry in value.items():
                yield from _check(entry, item, f"{path}.{name}")
        case inspect.EnumType(cls=members):
            yield from _check_choice(value, [member.value for member in members], path)
        case inspect.LiteralType(values=choices):
            yield from _check_choice(value, [str(choice) for choice in choices], path)
        case _ if not _fits(value, expected):
            # The value is left out: what is pasted into the wrong key is often a secret.
            yield f"`{path}` must be {wanted or _EXPECTED.get(type(expected), 'something else')}."


def _check_table(table: dict[str, Any], expected: inspect.StructType, path: str) -> Iterator[str]:
    prefix = f"{path}." if path else ""
    fields = {field.encode_name: field.type for field in expected.fields}
    for field in expected.fields:
        if field.required and field.encode_name not in table:
            yield f"`{prefix}{field.encode_name}` is missing."
    for name, value in table.items():
        if name in fields:
            yield from _check(value, fields[name], prefix + name)
        else:
            elsewhere = (key for key in _keys(inspect.type_info(Settings)) if key.rpartition(".")[2] == name)
            suggestion = next(elsewhere, None) or prefix + nearest(name, fields)
            yield f"`{prefix}{name}` is not a setting. Did you mean `{suggestion}`?"


def _check_choice(value: Any, choices: list[str], path: str) -> Iterator[str]:
    if value not in choices:
        guess = nearest(str(value), choices)
        yield f'`{path}` cannot be "{value}". Did you mean "{guess}"? It takes {", ".join(choices)}.'


def _keys(expected: inspect.Type, prefix: str = "") -> Iterator[str]:
    for field in expected.fields if isinstance(expected, inspect.StructType) else ():
        yield prefix + field.encode_name
        yield from _keys(field.type, f"{prefix}{field.encode_name}.")


def _fits(value: Any, expected: inspect.Type) -> bool:
    if type(expected) not in _PLAIN:
        return False
    limits = ("ge", "le", "gt", "lt", "pattern", "min_length", "max_length")
    meta = msgspec.Meta(**{name: getattr(expected, name, None) for name in limits})
    try:
        msgspec.convert(value, Annotated[_PLAIN[type(expected)], meta])
    except msgspec.ValidationError:
        return False
    return True

"""Interprets calls that have been through a log tool, which may have dropped a parameter."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from guardian.model.calls import Call
from guardian.model.times import iso
from guardian.services.registry import Meaning, Services, clients_of
from guardian.trail.fields import text

_NAMES_A_RESOURCE = re.compile(r"(?i)(name|arn|url|id|identifier|service|definition|rule)s?$")


def interpret(
    services: Services, calls: Iterable[Call], problems: list[str]
) -> Iterator[tuple[Call, Meaning]]:
    """Adds to `problems` each call that does not say what it changed."""
    for call, meaning in services.interpret_all(calls):
        if not (meaning.touched or call.error) and (name := _missing_name(services, call)):
            problems.append(
                f"{call.service}:{call.name} at {iso(call.at)} (event {call.id}) cannot be judged, as its "
                f"requestParameters have no usable {name}. Export the whole record."
            )
        yield call, meaning


def _missing_name(services: Services, call: Call) -> str | None:
    """Many calls rightly concern nothing that is watched, as a table's scaling policy does."""
    service = services.handling(call.service, call.name)
    if service is None or call.name not in service.calls:
        return None
    given = {key.lower() for key, value in call.request.items() if _is_usable(value)}
    needed = (_names(client)[call.name] for client in clients_of(service) if call.name in _names(client))
    missing = min(([it for it in names if it.lower() not in given] for names in needed), key=len, default=[])
    return next(iter(missing), None)


def _is_usable(value: object) -> bool:
    return bool(value if isinstance(value, list | dict) else text(value))


@cache
def _names(client: str) -> dict[str, list[str]]:
    """By operation, the names of resources without which AWS refuses it."""
    from guardian.aws.sessions import loader

    model = loader().load_service_model(client, "service-2")
    inputs = {name: each["input"]["shape"] for name, each in model["operations"].items() if "input" in each}
    required = {name: model["shapes"][shape].get("required", ()) for name, shape in inputs.items()}
    return {name: list(filter(_NAMES_A_RESOURCE.search, members)) for name, members in required.items()}

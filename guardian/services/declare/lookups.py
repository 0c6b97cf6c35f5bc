"""The calls that read a resource, and that list its kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from guardian.model.facts import Seen, Set
from guardian.model.kinds import Hints, Reading
from guardian.model.losses import filled_in
from guardian.model.reading import Aws, pages
from guardian.services import paths
from guardian.services.reads import unless_missing

Described = dict[str, Any]


@dataclass(frozen=True)
class Get:
    operation: str
    params: Mapping[str, Any] = field(default_factory=dict)
    """Each text in it is a template over `Kind.fields`: `{"AlarmNames": ["{name}"]}`."""
    _: KW_ONLY
    at: str = ""
    """The path to the resource in the reply. If that is an empty list, the resource is gone."""
    missing: str = ""
    """The error codes that mean that it is gone, separated by spaces. Any other means "unknown"."""
    saying: str = ""
    """What the message must hold too, where the code has other causes."""
    gone_if: tuple[str, str] | None = None
    """A path, and the values there that mean that it is gone, separated by spaces. With none, any does."""
    lingers: bool = False
    """Those values say that a slow delete is still running."""
    born: str | None = None
    tags: str | None = None
    arn: str | None = None
    """Paths to its time of creation, its tags, and its ARN in full."""
    more: Callable[[str, Described], Iterable[Set | Seen]] | None = None
    """From the ARN and the resource in the reply, the slots that it shows besides those of its references."""
    then: Callable[[Aws, str, Described, Hints], Reading] | None = None
    """Makes the reading, where that takes further calls, or the hints."""

    def describe(self, aws: Aws, client: str, names: Mapping[str, str]) -> Described | None:
        params = _filled(self.params, names)
        reply = unless_missing(
            lambda: aws.call(client, names["region"], self.operation, **params),
            tuple(self.missing.split()),
            self.saying,
        )
        described: Described | None = next(iter(_found(reply, self.at)), None) if reply is not None else None
        return described

    def shows_gone(self, described: Described) -> bool:
        if self.gone_if is None:
            return False
        found, values = paths.first(described, self.gone_if[0]), self.gone_if[1].split()
        return found in values if values else bool(found)


@dataclass(frozen=True)
class List:
    operation: str
    at: str
    """The path to the items of a page. Each is a name, an ARN, or a structure that holds one."""
    params: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    in_full: bool = False
    """An item shows all that a read would. One call then stands for a page of reads."""

    def items(self, aws: Aws, client: str, names: Mapping[str, str]) -> Iterator[Any]:
        for page in pages(aws, client, names["region"], self.operation, **_filled(self.params, names)):
            yield from _found(page, self.at)


def _found(reply: Described, path: str) -> list[Any]:
    """A reply that lacks the field is not understood. It must not pass for an empty list."""
    if not paths.mentions(reply, path):
        raise KeyError(path)
    return paths.every(reply, path)


def _filled(template: Any, names: Mapping[str, str]) -> Any:
    """A parameter is left out if its field is missing."""
    if isinstance(template, Mapping):
        return {key: item for key in template if (item := _filled(template[key], names)) is not None}
    if isinstance(template, list):
        return [_filled(item, names) for item in template]
    return filled_in(template, names) if isinstance(template, str) else template

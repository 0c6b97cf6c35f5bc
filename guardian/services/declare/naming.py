"""The one place that makes a resource's ARN of what a call, a reply or a deploy tool calls it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from guardian.model.arns import Arn, is_arn
from guardian.model.kinds import Kind
from guardian.services import paths

_PLACEHOLDER = re.compile(r"\{([^}]+)\}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Named(Kind):
    arn: str
    """Its ARN from the service on, with a path in the place of each name: `sns:{region}:{account}:{Name}`.

    A name before the last may have a default: `{GroupName=default}`."""
    service: str = ""
    pattern: str = ""
    """Both follow from `arn`. Give a pattern if ARNs have more forms, with a group for the `name`."""
    names: str = r"[A-Za-z0-9_+=,.@$-]{1,256}"
    """Matches a name."""
    resolve: Callable[[str, Arn], str | None] | None = None
    """The ARN for a spelling that is neither a name nor an ARN, such as a queue's URL."""
    identify: Callable[[Any, Arn], str | None] | None = None
    """The ARN in a request or a tool's values, where the paths in `arn` are not enough."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.arn.startswith("arn:") or self.arn.count(":") < 3:
            raise ValueError(f"Write the `arn` of {self.name} like sns:{{region}}:{{account}}:{{Name}}.")
        groups = iter([*(re.split(r"\W", path)[0] for path in self._paths[:-1]), "name"])
        pieces = enumerate(_PLACEHOLDER.split(self._resource))
        derived = "".join(f"(?P<{next(groups)}>{self.names})" if n % 2 else re.escape(it) for n, it in pieces)
        self._derive(service=self.arn.partition(":")[0], pattern=self.pattern or derived)

    def _derive(self, **values: object) -> None:
        for field, value in values.items():
            object.__setattr__(self, field, value)

    @cached_property
    def _resource(self) -> str:
        return self.arn.split(":", 3)[3]

    @cached_property
    def _paths(self) -> list[str]:
        return _PLACEHOLDER.findall(self._resource)

    @cached_property
    def _templates(self) -> tuple[str, str]:
        """The ARN up to its resource, and the resource with `{}` for each name."""
        return self.arn.removesuffix(self._resource), _PLACEHOLDER.sub("{}", self._resource)

    @cached_property
    def _is_name(self) -> Callable[[str], object]:
        return re.compile(self.names).fullmatch

    @lru_cache(maxsize=4096)  # noqa: B019 - kinds are declared once, and live as long as the process
    def named(self, given: str, near: Arn) -> str | None:
        """An ARN keeps its own account and region. A name gets those of `near`."""
        if self.resolve:
            return super().named(self.resolve(given, near) or "", near)
        return super().named(given, near) if is_arn(given) else self._built([given], near)

    def all_in(self, values: object, near: Arn, path: str | None = None) -> list[str]:
        """Those that a request, a reply or a tool's values name. `path` replaces the last name's."""
        if self.identify and not path:
            return list(filter(None, [self.identify(values, near)]))
        if not self._paths:
            return list(filter(None, [self._built([], near)]))
        if not values:
            return []
        last = path or self._paths[-1]
        given = paths.texts(values, last)
        if not given:
            return []
        before = tuple([_name_in(values, *each.partition("=")[::2]) for each in self._paths[:-1]])
        arns = self._all_named(before, tuple(given), near)
        # The alternatives of a path are spellings of one resource, unless it ends in a list.
        return list(arns if last.endswith("[]") else arns[:1])

    @lru_cache(maxsize=4096)  # noqa: B019
    def _all_named(self, before: tuple[str, ...], given: tuple[str, ...], near: Arn) -> tuple[str, ...]:
        found = (
            self._built([*before, each], near) if before and not is_arn(each) else self.named(each, near)
            for each in given
        )
        return tuple(dict.fromkeys(filter(None, found)))

    def _built(self, names: list[str], near: Arn) -> str | None:
        if len(names) != len(self._paths) or not all(map(self._is_name, names)):
            return None
        place, resource = self._templates
        place = place.format(region=near.region, account=near.account)
        return paths.arn(f"arn:{near.partition}:{place}{resource.format(*names)}")


def _name_in(values: object, path: str, default: str) -> str:
    """A hidden name must not be taken for the default."""
    return default if paths.first(values, path) is None else paths.text(values, path) or ""

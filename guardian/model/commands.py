"""Every command that Guardian tells someone to run is built here, so that each is safe to paste.

Names come from events. A role's path may hold `$(...)`, and a group's name may hold anything.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from guardian.model.arns import Arn

Option = str | int | bool | Mapping[str, Any] | list[Any] | None
"""True is a bare flag, None is left out, and a mapping or a list is written as JSON."""

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_AMENDING = {"RegisterScalableTarget": {"MinCapacity", "MaxCapacity"}}
"""The calls that change only what they name, each with what it needs to make the thing anew."""


class ApiCall(msgspec.Struct, frozen=True):
    """A call as the SDK takes it. Stored, it serves both a finding's fix and `guardian restore`."""

    service: str
    operation: str
    params: dict[str, Any]

    def as_document(self) -> str:
        return msgspec.json.encode(self, order="sorted").decode()

    @classmethod
    def from_document(cls, document: str) -> "ApiCall":
        return msgspec.json.decode(document, type=cls)

    def after(self, earlier: "ApiCall") -> "ApiCall":
        """The one call that does what both did. Suspending a service's scaling leaves its bounds."""
        if self.operation not in _AMENDING:
            return self
        params = earlier.params | self.params
        for name in earlier.params.keys() & self.params.keys():
            if isinstance(earlier.params[name], dict) and isinstance(self.params[name], dict):
                params[name] = earlier.params[name] | self.params[name]
        return ApiCall(self.service, self.operation, params)

    @property
    def is_whole(self) -> bool:
        return self.params.keys() >= _AMENDING.get(self.operation, set())

    def as_command(self, about: str) -> str:
        options = {_hyphenated(name): value for name, value in self.params.items()}
        return command(self.service, _hyphenated(self.operation), about, **options)


def command(service: str, operation: str, about: str, /, **options: Option) -> str:
    """An AWS CLI command in the region of the ARN `about`."""
    return command_in(Arn.parse(about).region, service, operation, **options)


def command_in(region: str, service: str, operation: str, /, **options: Option) -> str:
    return shlex.join(["aws", service, *operation.split(), *_flags({"region": region or None, **options})])


def guardian_command(*words: str, **options: Option) -> str:
    return shlex.join(["guardian", *words, *_flags(options)])


def _flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            text = (
                json.dumps(value, separators=(",", ":")) if isinstance(value, Mapping | list) else str(value)
            )
            # On its own, a queue named `-jobs` would be taken for another flag.
            yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]


def _hyphenated(name: str) -> str:
    return _WORD_BREAK.sub("-", name).lower()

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

_LOWER_CAMEL = ("ecr", "ecs", "eks", "logs")
"""The services whose parameters start in lower case."""
_IN_THE_CLI = {"s3": "s3api"}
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
        return command(
            _IN_THE_CLI.get(self.service, self.service), _hyphenated(self.operation), about, **options
        )


def command(service: str, operation: str, about: str, /, **options: Option) -> str:
    """An AWS CLI command in the region of the ARN `about`."""
    return command_in(Arn.parse(about).region, service, operation, **options)


def command_in(region: str, service: str, operation: str, /, **options: Option) -> str:
    flags: dict[str, Option] = {"region": region or None}
    literal = {}
    for name, value in options.items():
        if not (isinstance(value, str) and _would_be_loaded(name, value)):
            flags[name] = value
        elif name.endswith("s"):  # A list, such as `--ids`.
            flags[name] = [value]
        else:
            literal[_member(service, name)] = value
    return shlex.join(
        ["aws", service, *operation.split(), *_flags(flags | {"cli_input_json": literal or None})]
    )


def _would_be_loaded(name: str, value: str) -> bool:
    """The CLI sends a file in place of `file://PATH`, however it is quoted, and its version 1 fetches a URL.
    Inside JSON both are only text, and so is a line break, which would split a fix's line."""
    is_fetched = value.startswith(("http://", "https://")) and not name.endswith("url")
    return value.startswith(("file://", "fileb://")) or is_fetched or not value.isprintable()


def _member(service: str, option: str) -> str:
    name = "".join(word.capitalize() for word in re.split("[-_]", option))
    return name[0].lower() + name[1:] if service in _LOWER_CAMEL else name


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

"""A change to an account, in terms that name no tool. Readers make one, and `run.check` judges it.

Its values can hold secrets in clear. They are left out of every `repr`, and only declared paths are read.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from guardian.model.arns import Arn
from guardian.services.declare.quirks import Expression

Values = Mapping[str, Any]
"""A resource's attributes, in the tool's own spelling."""
Why = Literal["offline", "unknown-type", "failed-read", "partial-plan", "unresolved", "closed", "no-verdict"]


class Action(StrEnum):
    KEEP = auto()
    """It stays as it is: no-op, left out by `-target`, forgotten or retained."""
    CREATE = auto()
    UPDATE = auto()
    REPLACE = auto()
    DELETE = auto()


@dataclass(frozen=True, slots=True)
class Unknown:
    """Stands in `after` for a value that only the deploy will tell."""

    address: str | None = None
    """The resource that the value comes from, where the reader can tell."""
    attribute: str = "id"


class Location(NamedTuple):
    file: Path | None = None
    line: int | None = None
    construct: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ChangedResource:
    address: str
    """The Terraform address or the logical id."""
    type: str
    action: Action
    near: Arn
    """Its partition, region and account. The last two are empty where the reader cannot tell."""
    is_place_guessed: bool = False
    """Its provider is one of several, and nothing shows which account that one is for."""
    before: Values | None = field(default=None, repr=False)
    """For a CREATE: what it was, if it was deleted outside the tool. Otherwise None."""
    after: Values | None = field(default=None, repr=False)
    deletes_last: bool = False
    """The old one goes after every create and update: `create_before_destroy`, or a stack's clean-up."""
    block: str = ""
    """The address of the code that declares it, which its instances share."""
    expressions: Mapping[str, Expression] = field(default_factory=dict, repr=False)
    """By attribute, for those that the code sets."""
    replaced_by: tuple[str, ...] = ()
    """The arguments that force a REPLACE, where the tool says."""
    leaves: Literal["itself", "snapshot"] | None = None
    """What a `removed` block, a DeletionPolicy or an UpdateReplacePolicy leaves of it."""
    provider_version: tuple[int, ...] | None = None
    """Of Terraform's AWS provider, where it is known."""
    foreign_call: str | None = None
    """The call of someone else's module that it is in. Its `lifecycle` cannot be set from there."""
    locate: Callable[[], Location] = field(default=Location, repr=False)
    """It reads the source, so it is asked only for a finding."""

    @property
    def is_removed(self) -> bool:
        return self.action in (Action.DELETE, Action.REPLACE)

    @property
    def is_made(self) -> bool:
        return self.action in (Action.CREATE, Action.REPLACE)

    @property
    def stays(self) -> bool:
        return self.action in (Action.KEEP, Action.UPDATE)


class NotChecked(Struct, frozen=True, kw_only=True):
    """Something that could not be judged in full. Its JSON form is public."""

    address: str | None
    """None for the change as a whole."""
    resource: str | None = None
    why: Why
    reason: str
    """`why`, as a sentence."""
    plan: str | None = None


class NoEvidence(NotChecked, frozen=True, kw_only=True):
    """A failed read of evidence. The verdict without it stands, so the check still has one."""


class LostOutput(NamedTuple):
    """A stack's output or export that other stacks go on taking."""

    address: str
    stack: str
    """The ARN of the stack that offered it."""
    how: Literal["changed", "removed"]
    export: str | None = None
    users: tuple[str, ...] = ()
    """The names of the stacks that take it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    tool: Literal["Terraform", "OpenTofu", "CloudFormation"]
    resources: tuple[ChangedResource, ...]
    others: tuple[ChangedResource, ...] = ()
    """What is deployed beside it, as in other stacks. Only mentions are sought there."""
    lost_outputs: tuple[LostOutput, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    """What the reader could not resolve."""


def texts(value: Any) -> Iterator[str]:
    """Each text in a value, however deep."""
    parts = [value]
    for part in parts:
        if isinstance(part, dict | list):
            parts += part.values() if isinstance(part, dict) else part
        elif part and isinstance(part, str):
            yield part


def differs(before: Any, after: Any) -> bool:
    """Is a value known to change? A state writes "not set" as null, as an empty text or as an empty list."""
    if isinstance(after, Unknown) or not (before or after):
        return False
    if isinstance(before, dict) and isinstance(after, dict):
        return any(differs(before.get(name), after.get(name)) for name in before.keys() | after.keys())
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return any(map(differs, before, after))
    return bool(before != after)

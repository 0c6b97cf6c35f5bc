"""What Terraform's AWS provider does during an apply, and a plan's values do not show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from guardian.model.facts import Statement


@dataclass(frozen=True, slots=True)
class Expression:
    """What the code sets an attribute from, as far as a reader can follow it."""

    blocks: frozenset[str] = frozenset()
    """The `block` of each resource that it refers to."""
    literals: frozenset[str] = field(default=frozenset(), repr=False)
    is_hidden: bool = False
    """It is made only of what the reader cannot see into, as Terraform's locals."""
    reads_data: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Planned:
    """A resource that is there at the end of a plan."""

    address: str
    block: str
    action: str
    """`keep`, `create`, `update` or `replace`."""
    arn: str
    """Its own, or its owner's."""
    before: Mapping[str, Any]
    after: Mapping[str, Any]
    """With a placeholder wherever nothing tells."""
    expressions: Mapping[str, Expression]
    may_change: Callable[[str], bool]
    """Does the plan show this attribute as changed, or as not known yet?"""


class Plan(Protocol):
    @property
    def provider_version(self) -> tuple[int, ...] | None: ...

    def resource(self, arn: str) -> Planned | None: ...

    def attachments(self, arn: str) -> list[Planned]: ...

    def is_removed(self, arn: str) -> bool: ...


class Quirk(NamedTuple):
    says: Statement
    advice: str
    """The change to the code that mends the harm, if there is any."""

"""What the stacks of one run take from each other's outputs, and which of that the run takes away."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from guardian.check.change import LostOutput


class Output(NamedTuple):
    """As Fn::GetStackOutput names it. An export has no `stack`."""

    region: str
    stack: str
    name: str


@dataclass
class Links:
    """It is filled in the order in which the stacks are deployed."""

    read: set[str] = field(default_factory=set)
    """The id of each stack that has been read."""
    values: dict[Output, Any] = field(default_factory=dict, repr=False)
    """As the stacks that are deployed so far leave them."""
    taken: dict[tuple[str, str], set[Output]] = field(default_factory=dict)
    """By region and name: what each stack takes in the end."""
    removed: dict[Output, LostOutput] = field(default_factory=dict)
    """An export has its `users` already. Those of an output show only once other stacks are read."""

    def lost(self) -> Iterator[LostOutput]:
        for output, each in self.removed.items():
            readers = (name for (_, name), taken in self.taken.items() if output in taken)
            if users := each.users or tuple(sorted(readers)):
                yield each._replace(users=users)

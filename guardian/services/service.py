"""What a service's module declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from guardian.model.calls import Call
from guardian.model.kinds import Handler as Handler
from guardian.model.kinds import Kind
from guardian.model.kinds import Said as Said
from guardian.model.reading import Aws

REFUSED = {"guardian": "AWS will refuse this call"}
"""The reply that `foresee` gives for such a call. It then means nothing, and the gate has nothing to hold."""


@dataclass(frozen=True, kw_only=True)
class Service:
    name: str
    """Its key in `[services]`."""
    source: str = ""
    """As in CloudTrail's `eventSource`, where that is not `name`: CloudWatch logs as `monitoring`."""
    kinds: tuple[Kind, ...]
    calls: Mapping[str, Handler] = field(default_factory=dict)
    """What each operation means if it was accepted, besides those that its kinds declare. It also names what
    a failed one touched."""
    only: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By operation: an event pattern that its `requestParameters` must match, for a very frequent call."""
    rejections: Mapping[str, Handler] = field(default_factory=dict)
    """What a failed call shows all the same."""
    state_events: Mapping[str, Handler] = field(default_factory=dict)
    """By `detail-type`."""
    dangerous: frozenset[str] = frozenset()
    """The operations that can do harm, which the gate judges before they leave. The registry adds the
    declared deletes of what something uses."""
    foresee: Mapping[str, Callable[[Aws, Call], dict[str, Any]]] = field(default_factory=dict)
    """By operation: the reply that a call would get, worked out by a read. The gate sees it before that."""
    foresee_actions: tuple[str, ...] = ()
    """The IAM actions that those reads need besides its kinds' own."""
    unlinks: Mapping[str, Callable[[Call], str | None]] = field(default_factory=dict)
    """By operation: the ARN of a name that it deletes, while its users still need what the name led to.

    Afterwards no read can follow a secret through its alias to its key, so the gate reads the alias first.
    """
    quotable: str | None = None
    """Matches the parts of error messages that may be kept. Others can echo a request's secrets."""
    is_global: bool = False
    is_replay_only: bool = False
    """Its calls are too frequent to subscribe to, and a live read tells the same."""
    has_dated_names: bool = False
    """Its event names carry an API version, so patterns must match them by prefix."""

    def __post_init__(self) -> None:
        declared = {
            operation: handler for kind in self.kinds for operation, handler in kind.handlers().items()
        }
        object.__setattr__(self, "calls", {**declared, **self.calls})
        object.__setattr__(self, "source", self.source or self.name)

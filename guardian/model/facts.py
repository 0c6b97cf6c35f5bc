"""Facts: timed statements about one resource, in words that name no service.

A resource has *slots*, each holding one thing at a time: a function's role, one alias, one policy.
Each statement's tag (its class name, unless it gives one) and its field names are the stored format.
"""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from guardian.model.calls import Actor
from guardian.model.findings import Rule
from guardian.model.stores import Contents

# Slots that rules understand. Those that end in a colon are families, with one slot for each name.
EXISTENCE = "exists"
VERSION = "version"
LEADER = "leader"
"""The ARN of the resource whose VERSION this one should keep up with."""
FOLLOWER = "follower:"
"""The ARN of a resource that has this one as its LEADER."""
LABEL = "label"
"""What to call a workload whose ARN says nothing, as an event source mapping's UUID does."""
HOLD = "hold"
DRAINING = "draining"
"""It is being emptied, as tools do for minutes before they delete it."""
DRAINED = "drained"
"""A read shows it emptied. That does not say by whom, or that a delete will follow."""
PAUSED = "paused"
"""A workload is not live while this is filled: its owner has switched it off."""
EXPIRES = "expires"
"""The time after which a workload does nothing more, as a schedule does after its end date."""
NAME = "name:"
"""The ARN of a name that leads to it. It goes when the last of them is deleted."""
STOPPED = "stopped"
"""A read shows it switched off, by its owner or by AWS. The document is the call that switches it on."""
DRAFT = "config"
"""Its updates reach an alias only once they are published as a RELEASE."""
ACCESS = "access"
"""The document is the policy that lets others send to it, as a queue's does."""
ATTACHMENT = "attachment:"
"""A setting that is deleted with the resource, as a function's permission is.

The value says in words which it is, and the document is the `ApiCall` that puts it back. Clearing the slot
`attachment:x` also removes every `attachment:x/y`, as deregistering a scalable target does its policies.
"""
BACKUPS = "backups"
"""It has a value while a table has point-in-time recovery."""
KEPT = "kept:"
"""It ends only with the resource: a bucket needs each key that it has had, for the objects of that time."""
GRANT = "grant:"
TEXT = "default-version"
"""Of a managed policy: the value is the version in force, and the document is its text."""
RELEASE = "release:"
ROUTE = "route:"
FOLLOWS = "follows:"
"""A slot for each alias that its code ties to the newest version. A plan shows that, so it needs no habit."""
RESERVE = "reserve:"
TEARDOWN = "teardown:"
"""On an AWS session: a slow delete that it began."""

State = Literal["settled", "running", "cancelled", "failed", "mixed", "down"]
Binding = bool | Literal["maybe"]


class Ref(Struct, frozen=True, omit_defaults=True):
    arn: str
    binds: Binding | None = None
    """Whether the user is tied to the target's identity, not its name. None: as before.

    `maybe` is for a record that cannot tell, such as Lambda's `environment: {}`. It never replaces True.
    """
    acts: bool = True
    """False if the user only recognises the target, and never acts as it: the target needs no permissions."""
    follows: bool = False
    """The user looks a name up each time, as a queue does its key's alias. Others keep what they found."""
    only: Rule | None = None
    """The one rule that it counts for: a trust policy breaks only when a role that it names is replaced."""
    optional: bool = False
    """Some users can start without it, as a container that logs without blocking can on EC2."""
    starts: bool = False
    """It is the role that fetches what the user starts with, as an ECS task's execution role is."""


class _Statement(Struct, frozen=True, omit_defaults=True, tag=True):
    pass


class Exists(_Statement, frozen=True, omit_defaults=True, kw_only=True):
    slot: ClassVar[str] = EXISTENCE
    created: bool = False
    """This very call made it."""
    born: float | None = None
    identity: str | None = None
    fingerprint: str | None = None
    """Equal for equal definitions."""
    definition: dict[str, Any] | None = None
    """What it takes to make it again, as input to its Create call. Never an environment value."""
    partial: bool = False
    """A part of the read failed, so a slot that was not reported may still be filled."""
    undoes: str | None = None
    """The only `Gone.how` that it comes back from. Importing material does not enable a disabled key."""


class Gone(_Statement, frozen=True, omit_defaults=True, kw_only=True):
    slot: ClassVar[str] = EXISTENCE
    how: str = "deleted"
    """Completes "it was ...": deleted, disabled, expired by a lifecycle policy."""
    lingers: bool = False
    """The delete takes minutes, and has not finished."""
    implied: bool = False
    """A rejection shows it; it went at some earlier time."""
    final_at: float | None = None
    """Until when it can be undone."""
    yields: bool = False
    """An instance profile only let go of its role. If the role is deleted next, the finding is the role's."""


class Set(_Statement, frozen=True, omit_defaults=True):
    """A call filled a slot, at once."""

    slot: str
    value: str | None = None
    refs: tuple[Ref, ...] = ()
    part: str | None = None
    """The ARN of what the slot stands for, if it has one: an alias, an add-on."""
    document: str | None = None
    keeps_value: bool = False
    """The value stays with its reference, and `refs` replace the rest, as when an alias gets new weights."""
    needs_old: bool = False
    """It leaves the old target only if that works: a secret cannot be re-encrypted from a disabled key."""
    hidden: bool = False
    """CloudTrail hid what it holds, or some of that. It keeps its references until a read shows them."""


class Cleared(_Statement, frozen=True, omit_defaults=True):
    slot: str
    incidental: bool = False
    """It went with what it was attached to."""
    planned: bool = False
    """The gate saw a plan that removes it for good, which the call's own record cannot say."""
    document: str | None = None
    """What is left of a queue's policy that allows nothing now. It may still deny."""


class UpdateStarted(_Statement, tag="Asked", frozen=True, omit_defaults=True):
    """An update was accepted, and will take time."""

    slot: str
    value: str | None = None
    refs: tuple[Ref, ...] | None = None
    part: str | None = None
    id: str | None = None
    rebinds: bool = True
    """False if the request did not name `refs`: they are only what the slot held anyway."""
    exact: bool = False
    """Settling on any other value is a failure, even where AWS reports none."""
    only_if_set: bool = False
    """It means nothing for an empty slot: moving an alias warms a version only if it has concurrency."""
    renews: bool = False
    """It binds anew to whatever the slot holds, as ECS's `forceNewDeployment` does."""
    keeps: str | None = None
    """The slot's references into this service stay: UpdateService need not repeat the target groups."""


class Seen(_Statement, frozen=True, omit_defaults=True):
    """A read or a state event shows a slot. None stands for what it does not show."""

    slot: str
    value: str | None = None
    refs: tuple[Ref, ...] | None = None
    part: str | None = None
    document: str | None = None
    state: State = "settled"
    """After an update, `failed` says that it rolled back, `mixed` that old and new are both in use, and
    `down` that nothing is in service. With no update before it, `down` says that it never came up."""
    id: str | None = None
    """The update that `state` is about."""
    reason: str | None = None
    wanted: str | None = None
    wanted_refs: tuple[Ref, ...] = ()
    """Where a running update is heading."""
    since: float | None = None
    """When it was last modified."""
    rebinds: bool = False
    """A modification that no event explains may have bound `refs` anew."""
    is_bound_now: bool = False
    """`refs` are bound to what has those names now. IAM shows an id in a trust policy where they are not."""


class Implied(_Statement, frozen=True, omit_defaults=True):
    """A call shows in passing what a slot has held since it last changed."""

    slot: str
    value: str | None = None
    refs: tuple[Ref, ...] = ()
    only_if_unknown: bool = False
    """It shows less than a read does, so it must not replace what is known."""


class UpdateRejected(_Statement, tag="Attempted", frozen=True, omit_defaults=True):
    """A move to `target` was rejected. It changes nothing, but tells what the fix should be."""

    slot: ClassVar[str] = "attempt"
    target: str


class VersionRequested(_Statement, tag="Requested", frozen=True, omit_defaults=True, kw_only=True):
    """A request carried a version, which may not fit."""

    slot: ClassVar[str] = "request"
    about: str
    """The slot, or family of slots, that it was to fill."""
    version: str | None = None
    line: str | None = None
    """What the version had to fit, if the request or its reply says."""
    outcome: Literal["accepted", "rejected", "invalid"]
    """`invalid`: rejected because of the version."""
    instead: str | None = None
    """The version that AWS used, or said that it would take."""


class Active(_Statement, frozen=True, omit_defaults=True):
    """Somebody used it, for kinds that count as live only for a while after that."""

    slot: ClassVar[str] = "active"
    last: float


class Tagged(_Statement, frozen=True, omit_defaults=True):
    slot: ClassVar[str] = "tags"
    tags: dict[str, str]


class Refused(_Statement, frozen=True, omit_defaults=True):
    slot: ClassVar[str] = "refusal"
    by: Literal["hold", "gate"]
    action: str
    users: tuple[str, ...] = ()
    """Whom the gate found using it."""


class Held(_Statement, frozen=True, omit_defaults=True):
    """What a store's delete, or a read of its evidence, shows of it."""

    slot: ClassVar[str] = "held"
    contents: Contents
    as_of: float | None = None
    """The time that it tells of, since metrics can be read after the delete."""


SlotStatement = Set | Cleared | UpdateStarted | Seen | Implied
Statement = (
    SlotStatement | Exists | Gone | UpdateRejected | VersionRequested | Active | Tagged | Refused | Held
)


class Source(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    origin: Literal["call", "state", "read"] = "call"
    actor: Actor | None = None
    error: str | None = None


class Fact(Struct, frozen=True, omit_defaults=True):
    resource: str
    """The ARN as the source spelled it. `Catalog.key` gives the form that compares."""
    at: float
    says: Statement
    source: Source
    received: float = 0
    """When Guardian learned it. Pruning goes by this, and so does how long to wait for a confirming read."""

    @property
    def id(self) -> str:
        return f"{self.source.id}#{self.says.slot}"

    @property
    def is_read(self) -> bool:
        return self.source.origin == "read"


def session_key(actor: Actor | None) -> str | None:
    """An AWS session keeps facts as a resource does, under this key."""
    return f"session:{actor.session}" if actor and actor.session else None

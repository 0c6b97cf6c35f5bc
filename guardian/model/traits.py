"""The behaviours of AWS that only a few kinds have. A kind lists its own in `Kind.traits`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum, auto

from msgspec import Struct

from guardian.model.facts import VersionRequested
from guardian.model.reading import Aws
from guardian.model.stores import Contents, Weighed
from guardian.model.times import HOUR, MINUTE


class Trait(Struct, frozen=True):
    pass


# What it is.


class VersionOf(Trait, frozen=True):
    """It runs only while its workload exists, as a function's version or alias does."""

    owner: Callable[[str], str]
    """That workload's ARN, from its own."""


class NamedAsSufferer(Trait, frozen=True):
    """It is no workload, but a finding names it when a workload reaches harm through it. The version that an
    alias points at is the one that runs as the deleted role."""


class HoldsPolicies(Trait, frozen=True):
    """A full read lists its GRANT slots, as a role's does."""


class IsName(Trait, frozen=True):
    """A name for another resource, as an ECR tag is for an image. Deleting it matters only if we never saw
    which image it named."""


class KnownByName(Trait, frozen=True):
    """Code is told of it by its bare name, as of a table. So its kind is listed to find mentions of it."""


class ReportedAs(Trait, frozen=True):
    """AWS gives it no ARN, so findings give another's: its repository's, for an image tag."""

    arn: Callable[[str], str]


# How it is used, and how it uses others.


class Copied(Trait, frozen=True):
    """A user takes a copy when it binds, and sees no later change, as an endpoint does of its config."""


class Cached(Trait, frozen=True):
    """A cache may fetch it again once it has gone, as a pull-through cache does an image."""

    by: Callable[[str], Iterable[str]]
    """The ARNs of the caches that would, if they exist."""


class NeedsAccess(Trait, frozen=True):
    """It calls its targets as an AWS service, which their own policy must allow, as a rule does a queue."""

    principal: str
    source: Callable[[str], str] = str
    """From its ARN, the `aws:SourceArn` of its calls. With a slash at its end, that is any ARN below it."""


class HasRoutes(Trait, frozen=True):
    """Some of its slots count only while a route leads to them, as an API's integrations do."""

    family: str
    """The slots of the routes. The value of each is the name of a slot of the family `ends`."""
    ends: str
    reset: str
    """To fill this slot ends every earlier route, as an API's OpenAPI body does."""


class Joins(Trait, frozen=True):
    """It needs each of two ends only while the other is there, as a subscription does. These are slots."""

    source: str
    sink: str
    listed: str
    """On the source: a family with a slot for each sink that a template lists there."""
    newest: str
    """On the sink: what joined it last. One that has just joined another source has moved."""


class Numerous(Trait, frozen=True):
    """Each takes reads of its own, and there can be thousands, as of buckets. So a live search reads them
    for what they name, and not for the role or the image of a function's version that they name."""


class NeedsAPolicy(Trait, frozen=True):
    """Its role needs a policy whatever it does, as a function's does to write its logs."""


class OutlastsTargets(Trait, frozen=True):
    """When its target is deleted and made again, only a read shows how it has fared. Lambda may disable a
    mapping, and IAM leaves the old role's id in a trust policy."""


class ChecksItsImage(Trait, frozen=True):
    """AWS fails it when its image has gone, as Lambda does a function. So while it is active, a digest that
    no read ever found may not be lost, and its own read is told of those in `Hints.never_found`."""


class ListedWithRoles(Trait, frozen=True):
    """Its list tells which roles each one might use, as ListFunctions does, so the gate reads only a few."""

    survey: Callable[[Aws, str], Iterable[tuple[str, Collection[str]]]]
    """A region's ARNs, each with those roles. If an ARN comes again, its last entry counts."""


class HasEnvironment(Trait, frozen=True):
    """Its variables tell its code what to use, as a function's do."""

    survey: Callable[[Aws, str], Iterable[tuple[str, Collection[str]]]]
    """A region's live ARNs and their versions, each with the values of its variables."""
    aliases: Callable[[Aws, str], Collection[str]] = lambda *_: ()
    """The ARNs of those that route to a version."""


class Probed(Trait, frozen=True):
    """Of the references whose loss is a warning, its list shows some, and a call for each shows the rest."""

    survey: Callable[[Aws, str], Iterable[tuple[str, Collection[str]]]]
    """A region's ARNs, each with the targets that the list shows."""
    probe: Callable[[Aws, str], Collection[str]]
    """One resource's other targets."""


# How it is updated and deleted.


class SlowUpdates(Trait, frozen=True):
    """AWS accepts an update at once, and may roll it back minutes later, as it does an endpoint's."""

    followed: str = ""
    """Which updates, in words, for the coverage table."""
    usual: float = HOUR
    """One that takes longer is worth an `info`."""


class RollsOutWhenMade(Trait, frozen=True):
    """Its state events tell of its creation in the words of an update, as an ECS service's deployments do."""


class SlowDelete(Trait, frozen=True):
    """A destroy waits for its delete, as it does while a node group drains."""

    usual: float = 20 * MINUTE
    """How long that is taken to last, where nothing shows its end."""


class KeepsData(Trait, frozen=True):
    """The watch and the gate judge its delete, as they do a table's."""

    unit: str
    read: Callable[[Aws, str, float], Weighed]
    read_gone: Callable[[Aws, str, float], Weighed]
    """How it stood when it was deleted, at that time."""
    actions: tuple[str, ...]
    """The IAM actions that `read_gone` needs."""
    recover: Callable[[str, Contents], str]
    """The command that restores its copy, or that lists its backups if none is known."""


class OutlastsFollowers(Trait, frozen=True):
    """It can be deleted only after what follows it, so their delete may be the start of its own. EKS refuses
    to delete a cluster that has node groups."""


# Its versions.


class Lag(Enum):
    NONE = auto()
    TOLERABLE = auto()
    HARMFUL = auto()


LagMeasure = Callable[[str, str | None], Lag]
"""How bad it is to be on one version while the leader is on another, or (None) is gone."""


class FollowsLeader(Trait, frozen=True):
    """It must keep up with the VERSION of its LEADER, as a node group must with its cluster's."""

    lag: LagMeasure


class LeadsParts(Trait, frozen=True):
    """Some of its parts must keep up with its own VERSION, as kube-proxy must with its cluster's."""

    lag_by_slot: Mapping[str, LagMeasure]


class RefusesVersions(Trait, frozen=True):
    """A request can carry a version that cannot fit, such as an AMI release for another Kubernetes."""

    misfit: Callable[[VersionRequested, Mapping[str, str]], str | None]
    """Why it cannot, given what the slots held. LEADER holds the leader's version."""

"""What a rule tells a service about a harm, and what the service says to do about it."""

from collections.abc import Callable, Mapping
from enum import StrEnum, auto

from msgspec import Struct

from guardian.model.facts import Binding
from guardian.model.findings import Rule, Severity


class Variant(StrEnum):
    """Which clause of its rule a harm meets."""

    PLAIN = auto()
    # deleted-in-use
    CACHED = auto()
    # stripped-in-use
    LAST_POLICY = auto()
    REATTACHED = auto()
    DENIED = auto()
    EMPTIED = auto()
    # update-failed
    FAILED = auto()
    MIXED = auto()
    DOWN = auto()
    STUCK = auto()
    # version-mismatch
    CORRECTED = auto()
    # left-behind
    MISSED = auto()
    MOVED_BACK = auto()
    UNPUBLISHED = auto()
    STRANDED = auto()
    DROPPED = auto()
    HARMFUL_LAG = auto()
    TOLERABLE_LAG = auto()
    # blocked
    HOLD = auto()
    GATE = auto()
    RETRY = auto()
    DRY_RUN = auto()


class Fix(Struct, frozen=True):
    by_hand: str
    """An instruction without its full stop: "make the topic again"."""
    commands: str = ""
    """AWS CLI commands, one a line, without `aws` and the region. A flag's value is one word: a template over
    `Kind.fields` of the resource to change,
    over `{target}`, the ARN of what was lost, and over `{part}`, the key of the user's `Part`.
    A flag is left out if its field is missing."""


Remedy = Fix | Callable[["Harm", str, Severity], "Advice"]
"""A function is given the impact and the severity."""


class Loss(Struct, frozen=True):
    """What the user of a reference suffers when its target goes."""

    severity: Severity
    impact: str
    fix: Remedy | None = None
    """How to change the user, for a target that cannot be brought back under its ARN."""
    gap_is_harmless: bool = False
    """A moment without the target does no harm, as a trigger is retried."""
    if_optional: "Callable[[Mapping[str, str]], Loss | None] | None" = None
    """The lesser loss of a `Ref.optional`, for a workload whose slots hold these values."""

    @property
    def is_advisory(self) -> bool:
        """It is worth a warning, but not stopping a deploy."""
        return self.severity is not Severity.CRITICAL


class Sufferer(Struct, frozen=True, kw_only=True):
    arn: str
    path: tuple[str, ...]
    """From the workload to the harmed resource."""
    through: tuple[str, ...] = ()
    """The parts of the workload that lead there, such as aliases."""
    slot: str = ""
    """The workload's slot that leads there."""
    wanted: str | None = None
    """Where its latest failed move was heading."""
    binds: Binding = False
    """Whether it is tied to the resource's identity, as a task definition that gives an image's digest is."""
    follows: bool = False
    """It looks the name up each time, as a container whose version consistency is disabled does its tag."""
    document: str | None = None
    """That of the slot which leads there, such as a trust policy."""
    known: Mapping[str, str] = {}
    """What the workload's slots hold now."""


class Lost(Struct, frozen=True):
    """A policy or a setting that was taken away."""

    what: str
    document: str | None
    """The slot's document, if it was ever seen."""


class Harm(Struct, frozen=True, kw_only=True):
    rule: Rule
    variant: Variant = Variant.PLAIN
    resource: str
    kind: str
    """The name of the resource's kind."""
    sufferers: tuple[Sufferer, ...] = ()
    slot: str | None = None
    wanted: str | None = None
    actual: str | None = None
    """For deleted-in-use, how it went."""
    lost: tuple[Lost, ...] = ()
    known: Mapping[str, str] = {}
    """What the subject's slots hold now."""
    is_defined: bool = True
    """Its definition is on record. A first scan finds roles that went unseen, and `restore` refuses those."""


class Advice(Struct, frozen=True, kw_only=True):
    severity: Severity = Severity.WARNING
    impact: str
    """What still works and what does not."""
    in_code: str | None = None
    """What to change before deploying again, if deploying again is not enough: "remove the pin"."""
    by_hand: str | None = None
    """An instruction without its full stop: "move it to a role that exists"."""
    commands: tuple[str, ...] = ()

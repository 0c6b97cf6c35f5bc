"""How a service describes its resources to the graph, the rules and the engine."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any, TypeVar

from msgspec import Struct

from guardian.model.advice import Advice, Harm, Loss, Remedy
from guardian.model.arns import LONGEST_ARN, Arn, is_arn
from guardian.model.calls import Call
from guardian.model.errors import Unreadable
from guardian.model.facts import Gone, Ref, Seen, Statement, UpdateStarted, VersionRequested
from guardian.model.findings import Rule
from guardian.model.needs import Needs
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.traits import KnownByName, Numerous, ReportedAs, Trait, VersionOf

Said = Iterator[tuple[str, Statement]]
"""Statements, each with the ARN that it is about."""
Handler = Callable[[Call], Said]

T = TypeVar("T", bound=Trait)


class Environment(frozenset[str]):
    """The values of a workload's variables. They can be secrets, so no traceback or log may show them."""

    def __repr__(self) -> str:
        return "Environment(...)"


class Reading(Struct, frozen=True):
    """What one live read of a resource showed."""

    statements: tuple[Statement, ...]
    complete: tuple[str, ...] = ()
    """Slot prefixes that were read in full: such a slot that is not mentioned is empty."""
    unread: tuple[Unreadable, ...] = ()
    """Why a part of it could not be read."""
    arn: str | None = None
    """The ARN in full, where it was asked for without its path or generated id."""
    may_be_idle: bool = False
    """The part that could not be read would tell whether it is live, so the rest proves no harm."""
    environment: "Environment | None" = None
    """For a kind whose mentions are followed."""

    @property
    def targets(self) -> list[str]:
        return [ref.arn for says in self.statements if isinstance(says, Seen) for ref in says.refs or ()]

    @property
    def is_notable(self) -> bool:
        """Most of an account's alarms and parameters refer to nothing, and need no record."""
        states = {says.state for says in self.statements if isinstance(says, Seen)}
        return bool(self.targets or states - {"settled"})


class Hints(Struct, frozen=True):
    """What events have told about a resource, for reads that must ask after one update."""

    asked: Mapping[str, UpdateStarted] = {}
    """The last update that was started on each slot."""
    requested: VersionRequested | None = None
    newest_release: bool = False
    """Find the newest published version, even if no rule needs it."""
    never_found: frozenset[str] = frozenset()
    """For a kind that `ChecksItsImage`: the ARNs of the images that it names, and that reads never found."""
    is_known: bool = False
    """This is not the first that Guardian hears of it."""
    joined: frozenset[str] = frozenset()
    """For a kind that `Joins`: the ARNs of its ends, less those that are known to be gone."""


def last_segment(arn: str) -> str:
    return arn.rpartition("/")[2].rpartition(":")[2]


@dataclass(frozen=True)
class Reference:
    """A way in which one kind uses another."""

    path: str | None
    """Where requests, replies and deploy tools give the target. None if no field does, and the service's own
    statements make the link, as from an image's tag to the image."""
    to: "Kind | tuple[Kind, ...] | Callable[[], tuple[Kind, ...]]"
    """`ANY` takes the ARN of whatever else. A function gives kinds that come later, such as its own."""
    loss: Loss | None = None
    """Without one, the user's `advise` words the harm, and only a `guarded` target can do any."""
    _: KW_ONLY
    find: Callable[[Any, Arn], Iterable[str | Ref]] | None = None
    """The targets in each value at the path, given where the user is. A `Ref` is taken as it is."""
    slot: str = ""
    """The user's slot that holds it. By default, the name of the target's kind. One that ends in a colon is a
    family of slots, which a `Part` or the service's own code fills."""
    value: Callable[[str], str | None] = str
    """The slot's value, from the ARN of its one target."""
    leads_on: bool = True
    """False if the user suffers only from the loss of the target itself. A rule is not hurt by the loss of
    its function's role: the function is. A version that it names is live all the same."""
    only_at_start: bool = False
    """Only a new instance needs it, as an ECS task does its secrets. A rollout away from it ends the use."""
    binds: bool | None = None
    """True if the user is tied to the target's identity and not its name, as an EKS access entry is."""
    acts: bool = True
    """False if the user only recognises a role, and so needs none of its policies."""
    follows: bool = False
    """The user looks a name up each time, as a queue does its key's alias."""
    only: Rule | None = None
    """The one rule that it counts for: a trust policy breaks only when a role that it names is replaced."""
    needs: Needs | None = None
    """The calls that the user makes on the target with its role: `calls("sqs:SendMessage")`."""
    by_starter: bool = False
    """It makes them with the role that it starts with, as an ECS task does with its execution role."""

    def __post_init__(self) -> None:
        if callable(self.to) and not self.slot:
            raise TypeError(f"The reference at {self.path} needs a `slot`, as its kinds come later.")
        if not callable(self.to) and not all(isinstance(target, Kind) for target in self.targets):
            raise TypeError(
                f"The reference at {self.path} must lead to a kind, such as `ROLE`, not its name."
            )
        object.__setattr__(self, "slot", self.slot or self.targets[0].name)

    @cached_property
    def targets(self) -> "tuple[Kind, ...]":
        return self.to() if callable(self.to) else self.to if isinstance(self.to, tuple) else (self.to,)

    def is_to(self, kind: "Kind") -> bool:
        return any(target.name == kind.name for target in self.targets)

    def named(self, given: str, near: Arn) -> list[str]:
        """The ARNs that a name or an ARN stands for. An alias's stands for its function too."""
        found = [arn for target in self.targets if (arn := target.named(given, near))]
        return found or ([given] if ANY in self.targets and _is_a_resource(given) else [])


def _is_a_resource(text: str) -> bool:
    """Only a bucket's ARN lacks an account. `arn:aws:states:::lambda:invoke` names an action."""
    parts = Arn.parse(text) if is_arn(text) and len(text) <= LONGEST_ARN else None
    return bool(parts and (parts.account or parts.service == "s3"))


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """What the graph, the rules and the engine know of a type of resource. `Resource` derives most of it."""

    name: str
    """The noun that findings use: "endpoint config"."""
    service: str
    """As in its ARNs."""
    pattern: str
    """Matches the whole resource part of its ARNs."""
    key: Callable[[str], str] = str
    """Maps every spelling of one resource's ARN to the same text."""
    label: Callable[[str], str] | None = None
    """Names one in a sentence. By default, the noun and the ARN's last segment."""
    container: Callable[[str], str] | None = None
    """The ARN of what takes it along when deleted."""
    traits: tuple[Trait, ...] = ()

    # When it is live, and what its loss does.
    workload: bool = False
    """It is live for as long as it exists."""
    idle_after: float | None = None
    """It is live for this long after each use."""
    guarded: bool = True
    """Deleting it harms all its users, and not only those whose reference has a `Loss`."""

    references: tuple[Reference, ...] = ()

    # Live reads.
    read: Callable[[Aws, str, Hints], Reading] | None = None
    discover: Callable[[Aws, str], Iterator[str]] | None = None
    """Lists a region's ARNs."""
    actions: tuple[str, ...] = ()
    """The IAM actions that `read` needs."""
    discover_actions: tuple[str, ...] = ()
    action_resources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Narrows an action to these ARN patterns. The rest apply to every resource."""

    # Advice.
    advise: Callable[[Harm], Advice | None] | None = None
    """Words a harm that it suffers, unless a reference's `Loss` does."""
    remedy: Remedy | None = None
    """How to bring it back under its ARN."""

    def __post_init__(self) -> None:
        if not all(isinstance(each, Trait) for each in self.traits):
            raise TypeError(f"The traits of {self.name} must be values, such as `Copied()`.")

    @cached_property
    def uses(self) -> tuple[str, ...]:
        """The names of the kinds that it can refer to."""
        return tuple(dict.fromkeys(target.name for each in self.references for target in each.targets))

    @property
    def inventory(self) -> Callable[[Aws, str], Iterator[tuple[str, Reading]]] | None:
        """Lists a region's ARNs, each with what a read would show, where AWS's list tells that much."""
        return None

    @property
    def can_be_live(self) -> bool:
        return self.workload or self.idle_after is not None

    def has(self, trait: type[Trait]) -> bool:
        return trait in self._traits

    def trait(self, trait: type[T]) -> T | None:
        return self._traits.get(trait)

    @cached_property
    def _traits(self) -> dict[type[Trait], Any]:
        return {type(each): each for each in self.traits}

    def handlers(self) -> Mapping[str, Handler]:
        """What calls say of it, by operation."""
        return {}

    def owns(self, arn: str) -> bool:
        parts = Arn.parse(arn) if is_arn(arn) else None
        return bool(parts and parts.service == self.service and self._matches(parts.resource))

    @cached_property
    def _matches(self) -> Callable[[str], re.Match[str] | None]:
        return re.compile(self.pattern).fullmatch

    def named(self, given: str, near: Arn) -> str | None:
        """The ARN that a name or an ARN stands for, if it is one of this kind."""
        return given if len(given) <= LONGEST_ARN and self.owns(given) else None

    def look(self, aws: Aws, arn: str) -> Reading | None:
        """A live read that is not stored. None if it shows the resource gone. Raises `Unreadable`."""
        if self.read is None:
            raise Unreadable(f"Guardian has no read for a {self.name}.")
        with surprises_as_unknown(f"read {self.name}"):
            reading = self.read(aws, arn, Hints())
        return None if any(isinstance(says, Gone) for says in reading.statements) else reading

    def find(self, aws: Aws, arn: str) -> str | None:
        """Its ARN in full if a live read shows that it exists, and else None. Raises `Unreadable`."""
        return (reading.arn or arn) if (reading := self.look(aws, arn)) else None

    def fields(self, arn: str) -> dict[str, str]:
        """`arn`, `region`, `account`, `name`, and the groups of `pattern`."""
        parts = Arn.parse(arn)
        match = self._matches(parts.resource)
        groups = {group: text for group, text in match.groupdict().items() if text} if match else {}
        return {
            "arn": arn,
            "region": parts.region,
            "account": parts.account,
            "name": last_segment(arn),
        } | groups

    def reference(self, slot: str, target: "Kind") -> Reference | None:
        """The declaration of a link from this slot, or else of any link to that kind."""
        found = self._references_to(target)
        return next((each for each in found if slot.startswith(each.slot)), found[0] if found else None)

    @cache  # noqa: B019 - kinds are declared once, and live as long as the process
    def _references_to(self, target: "Kind") -> list[Reference]:
        named = [each for each in self.references if each.is_to(target)]
        return named + [each for each in self.references if each.is_to(ANY) and each not in named]


ANY = Kind(name="resource", service="", pattern="", guarded=False)
"""The kind of whatever is not declared."""


class Catalog:
    """Every kind that is switched on, found by ARN."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self.kinds = tuple(kinds)
        losses = (each for kind in self.kinds for each in kind.references if each.loss)
        self._missed = {target.name for each in losses for target in each.targets}
        self._of_service: dict[str, list[Kind]] = {}
        for kind in self.kinds:
            self._of_service.setdefault(kind.service, []).append(kind)
        self._identify = lru_cache(maxsize=50_000)(self._match)

    def kind(self, arn: str) -> Kind:
        return self._identify(arn)[0]

    def key(self, arn: str) -> str:
        return self._identify(arn)[1]

    def knows(self, arn: str) -> bool:
        return self.kind(arn) is not ANY

    def label(self, arn: str) -> str:
        kind = self.kind(arn)
        if kind.label:
            return kind.label(arn)
        return f"{kind.name} {last_segment(arn) if kind is ANY else kind.fields(arn)['name']}"

    def reported_as(self, arn: str) -> str:
        """The ARN that a finding gives for it."""
        reported = self.kind(arn).trait(ReportedAs)
        return reported.arn(arn) if reported else arn

    def owner(self, arn: str) -> str | None:
        """The key of the workload that it is a version of."""
        version = self.kind(arn).trait(VersionOf)
        return self.key(version.owner(arn)) if version else None

    def can_be_missed(self, kind: Kind) -> bool:
        """Could its loss harm any user?"""
        return kind.guarded or kind.name in self._missed or kind.has(KnownByName)

    def reaching(self, targets: Iterable[Kind]) -> set[Kind]:
        """The kinds with a path to one of these."""
        names = {target.name for target in targets}
        found = {kind for kind in self.kinds if not names.isdisjoint(kind.uses)}
        while more := {kind for kind in self.kinds if _leads_through(kind, found)} - found:
            found |= more
        return found

    def _match(self, arn: str) -> tuple[Kind, str]:
        if is_arn(arn):
            parts = Arn.parse(arn)
            for kind in self._of_service.get(parts.service, ()):
                if kind._matches(parts.resource):
                    return kind, kind.key(arn)
        return ANY, arn


def _leads_through(user: Kind, steps: Iterable[Kind]) -> bool:
    for step in (step for step in steps if step.name in user.uses):
        declared = [each for each in user.references if each.is_to(step)]
        is_run = step.has(VersionOf) and not user.has(Numerous)
        if is_run or not declared or any(each.leads_on for each in declared):
            return True
    return False

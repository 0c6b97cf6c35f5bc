"""A resource, declared once. Its handlers, reads and IAM actions follow from that."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from guardian.model.arns import Arn, partition_of
from guardian.model.calls import Call
from guardian.model.facts import PAUSED, Cleared, Exists, Gone, Set, Statement, Tagged
from guardian.model.kinds import Handler, Hints, Reading, Said
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import slots
from guardian.services.declare.lookups import Described, Get, List
from guardian.services.declare.naming import Named
from guardian.services.declare.slots import Part, Switch
from guardian.services.declare.types import Type
from guardian.services.reads import GONE, moment, reading

Says = Iterator[Statement | tuple[str, Statement]]
"""Statements about the resource that a call names. One about another resource comes with that ARN."""
CallReader = Callable[[Call, str], Iterable[Statement | tuple[str, Statement]]]
"""What a call says, given the ARN that it names."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Resource(Named):
    client: str = ""
    """The SDK's name for its API, where that is not the service in its ARN."""

    # Each of these four is the names of calls, separated by spaces.
    create: str = ""
    put: str = ""
    """It makes the resource, or replaces all its settings."""
    update: str = ""
    """It changes only the settings that it mentions."""
    delete: str = ""
    calls: Mapping[str, CallReader] = field(default_factory=dict)
    """What a call says besides. It overrides what the references say of the same slot."""
    get: Get | None = None
    listed: List | None = None

    switch: Switch | None = None
    parts: tuple[Part, ...] = ()
    types: tuple[Type, ...] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(names, str) for names in (self.create, self.put, self.update, self.delete)):
            raise TypeError(f"Give the calls of {self.name} as one text, separated by spaces.")
        of_parts = [replace(each, slot=part.family) for part in self.parts for each in part.references]
        self._derive(references=tuple(dict.fromkeys((*self.references, *of_parts))))
        super().__post_init__()
        self._derive(
            client=self.client or self.service,
            read=self.read or (self._read if self.get else None),
            discover=self.discover or (self._discover if self.listed else None),
            actions=_once(*self._actions(self.get, *(part.listed for part in self.parts)), *self.actions),
            discover_actions=_once(*self._actions(self.listed), *self.discover_actions),
        )

    def _actions(self, *lookups: Get | List | None) -> Iterator[str]:
        return (f"{self.service}:{lookup.operation}" for lookup in lookups if lookup)

    # Events

    def handlers(self) -> dict[str, Handler]:
        readers: list[tuple[str, CallReader]] = [
            (self.create, self._created),
            (self.put, self._put),
            (self.update, self._updated),
            (self.delete, lambda *_: [Gone(lingers=bool(self.get and self.get.lingers))]),
            *((part.put, partial(_part_put, part)) for part in self.parts),
            *((part.remove, partial(_part_removed, part)) for part in self.parts),
            *(
                (name, partial(_always, says))
                for name, says in (self.switch.calls() if self.switch else {}).items()
            ),
            *self.calls.items(),
        ]
        by_call: dict[str, list[CallReader]] = {}
        for operations, read in readers:
            for operation in operations.split():
                by_call.setdefault(operation, []).append(read)
        return {operation: self.handler(*same) for operation, same in by_call.items()}

    def handler(self, *readers: CallReader) -> Handler:
        def handle(call: Call) -> Said:
            for arn in self.in_call(call):
                last_word: dict[tuple[str, str], tuple[str, Statement]] = {}
                for read in readers:
                    for each in read(call, arn):
                        about, says = each if isinstance(each, tuple) else (arn, each)
                        last_word[about, says.slot] = about, says
                yield from last_word.values()

        return handle

    def in_call(self, call: Call) -> list[str]:
        """The reply's spelling is taken where it is the same resource's, for its path or generated id."""
        near = call.home()
        if self.identify:
            return self.all_in([call.response, call.request], near)
        told = self.all_in(call.response, near)
        # A call on another account's resource is logged in the caller's too. Only an ARN says whose it is.
        asked = self.all_in(call.request, call.home(told[0]) if told else near)
        is_fuller = len(asked) == len(told) == 1 and told[0].lower() != asked[0].lower()
        return told if not asked or (is_fuller and self.key(asked[0]) == self.key(told[0])) else asked

    def _created(self, call: Call, arn: str) -> Iterator[Statement]:
        yield Exists(created=True)
        yield from (says for says in self._filled(call, arn) if says.refs or says.hidden)
        if self.switch and isinstance(state := self.switch.state(call.request), Set):
            yield state
        yield from _tags(call)

    def _put(self, call: Call, arn: str) -> Iterator[Statement]:
        yield Exists()
        yield from self._filled(call, arn)
        yield from [self.switch.state(call.request)] if self.switch else []
        yield from _tags(call)

    def _updated(self, call: Call, arn: str) -> Iterator[Statement]:
        changed = {
            each.slot for each in self.references if each.path and paths.mentions(call.request, each.path)
        }
        yield from (says for says in self._filled(call, arn) if says.hidden or says.slot in changed)
        if self.switch and paths.mentions(call.request, self.switch.path):
            yield self.switch.state(call.request)

    def _filled(self, call: Call, arn: str) -> Iterator[Set]:
        """CloudTrail leaves out a request of over 100 KB."""
        said = slots.filled(self.references, call.request, arn)
        return said if call.request else (Set(says.slot, hidden=True) for says in said)

    def settings(self, arn: str, values: object) -> Iterator[Set]:
        yield from slots.filled(self.references, values, arn)
        if self.switch and isinstance(state := self.switch.state(values), Set):
            yield state

    # Live reads

    def describe(self, aws: Aws, arn: str) -> Described | None:
        assert self.get, "only what has a `get` can be described"
        return self.get.describe(aws, self.client, self.fields(arn))

    def _read(self, aws: Aws, arn: str, hints: Hints) -> Reading:
        described = self.describe(aws, arn)
        return GONE if described is None else self._reading(aws, arn, described, hints)

    def _reading(self, aws: Aws, arn: str, described: Described, hints: Hints) -> Reading:
        assert self.get
        if self.get.shows_gone(described):
            return Reading((Gone(lingers=self.get.lingers),))
        return self.get.then(aws, arn, described, hints) if self.get.then else self.shown(aws, arn, described)

    def shown(
        self,
        aws: Aws,
        arn: str,
        described: Described,
        *more: Statement,
        parts: Mapping[str, Callable[[], Iterable[Statement]]] | None = None,
    ) -> Reading:
        """What a reply shows by the declaration. `more` adds to that, or overrides it slot by slot."""
        get = self.get
        assert get
        besides = get.more(arn, described) if get.more else ()
        said: list[Statement] = [
            Exists(born=moment(paths.first(described, get.born)) if get.born else None),
            *map(slots.as_seen, self.settings(arn, described)),
            *([Tagged(paths.tags(described, get.tags))] if get.tags else []),
            *(slots.as_seen(says) if isinstance(says, Set) else says for says in besides),
            *more,
        ]
        exists, *rest = {says.slot: says for says in said}.values()
        assert isinstance(exists, Exists)
        listings = {part.family: partial(self._read_part, aws, arn, part) for part in self.parts}
        in_full = paths.arn(described, get.arn) if get.arn else None
        return reading(exists, rest, {**listings, **(parts or {})}, in_full, (PAUSED,) if self.switch else ())

    def _read_part(self, aws: Aws, arn: str, part: Part) -> Iterator[Statement]:
        for item in part.listed.items(aws, self.client, self.fields(arn)):
            yield from map(slots.as_seen, part.slots(arn, item))

    def listing(self, aws: Aws, region: str) -> Iterator[tuple[str, Any]]:
        assert self.listed
        near = Arn(partition_of(region), self.service, region, aws.account, "")
        for item in self.listed.items(aws, self.client, {"region": region}):
            arns = [self.named(item, near)] if isinstance(item, str) else self.all_in(item, near)
            yield from ((arn, item) for arn in arns if arn)

    def _discover(self, aws: Aws, region: str) -> Iterator[str]:
        if self.inventory:
            return (arn for arn, shown in self.inventory(aws, region) if shown.is_notable)
        return (arn for arn, _ in self.listing(aws, region))

    @property
    def inventory(self) -> Callable[[Aws, str], Iterator[tuple[str, Reading]]] | None:
        return self._inventory if self.listed and self.listed.in_full else None

    def _inventory(self, aws: Aws, region: str) -> Iterator[tuple[str, Reading]]:
        return ((arn, self._reading(aws, arn, item, Hints())) for arn, item in self.listing(aws, region))


def _once(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _tags(call: Call) -> list[Tagged]:
    tags = paths.tags(call.request, "Tags")
    return [Tagged(tags)] if tags else []


def _always(says: Statement, *_: object) -> list[Statement]:
    return [says]


def _part_put(part: Part, call: Call, owner: str) -> Iterator[Statement]:
    return (says for says in part.slots(owner, call.request) if says.slot not in part.not_done(call.response))


def _part_removed(part: Part, call: Call, _: str) -> Iterator[Statement]:
    removed = (part.family + key for key in part.keys(call.request))
    return (Cleared(slot) for slot in removed if slot not in part.not_done(call.response))

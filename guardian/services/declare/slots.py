"""Fills a resource's slots from any of its shapes: a request, a reply, or a deploy tool's resource."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from guardian.model.arns import Arn
from guardian.model.facts import PAUSED, Cleared, Ref, Seen, Set
from guardian.model.kinds import Reference
from guardian.services import paths
from guardian.services.declare.lookups import List

_DISABLED = "disabled"


def refs(references: Iterable[Reference], values: object, user: str | Arn) -> tuple[Ref, ...]:
    """A bare name is in the region and account of `user`."""
    near = Arn.parse(user) if isinstance(user, str) else user
    found: dict[str, Ref] = {}
    for ref in (ref for reference in references for ref in _found(reference, values, near)):
        # Where two containers share a log group, the one that needs it more has the say.
        old = found.setdefault(ref.arn, ref)
        if ref.binds or ref.starts or (old.optional and not ref.optional):
            found[ref.arn] = ref
    return tuple(found.values())


def _found(reference: Reference, values: object, near: Arn) -> Iterator[Ref]:
    for value in paths.every(values, reference.path) if reference.path else ():
        for given in reference.find(value, near) if reference.find else [value]:
            if isinstance(given, Ref):
                yield given
            elif paths.text(given):
                manner = (reference.binds, reference.acts, reference.follows, reference.only)
                yield from (Ref(arn, *manner) for arn in reference.named(given, near))


def inside(path: str) -> Callable[[object, Arn], list[str]]:
    """For `Reference.find`: these keys at any depth of a document, whether or not it is written as text."""
    deep = "|".join(f"**.{each}" for each in path.split("|"))
    return lambda document, _near: paths.texts(document, deep)


def arn_only(value: object, _near: Arn) -> list[str]:
    """For `Reference.find`, where other text must not pass for a name, as a web hook's URL for a queue's."""
    return list(filter(None, [paths.arn(value)]))


def slot_with(slot: str, held: tuple[Ref, ...]) -> Set:
    """Fills a slot with these references. If there is just one, its ARN is also the slot's value."""
    return Set(slot, held[0].arn if len(held) == 1 else None, held)


def slot_of(slot: str, references: Sequence[Reference], values: object, user: str | Arn) -> Set:
    """Fills a slot with what these references find."""
    held = refs(references, values, user)
    if any(paths.is_hidden(values, each.path) for each in references if each.path):
        return Set(slot, refs=held, hidden=True)
    return Set(slot, references[0].value(held[0].arn) if len(held) == 1 else None, held)


def filled(references: Iterable[Reference], values: object, user: str) -> Iterator[Set]:
    """Each slot that the references have a path for, empty or not. A family's are left to its `Part`."""
    by_slot: dict[str, list[Reference]] = {}
    for reference in references:
        if reference.path and not reference.slot.endswith(":"):
            by_slot.setdefault(reference.slot, []).append(reference)
    return (slot_of(slot, same, values, user) for slot, same in by_slot.items())


def as_seen(says: Set) -> Seen:
    return Seen(says.slot, says.value, says.refs, says.part, says.document)


@dataclass(frozen=True)
class Switch:
    """How its owner turns a workload off. It uses nothing meanwhile."""

    path: str
    off: str
    """The value there that means so, in any case: `DISABLED`, `false`."""
    _: KW_ONLY
    enable: str | None = None
    disable: str | None = None

    def state(self, values: object) -> Set | Cleared:
        is_off = any(str(each).lower() == self.off.lower() for each in paths.every(values, self.path))
        return Set(PAUSED, _DISABLED) if is_off else Cleared(PAUSED)

    def calls(self) -> dict[str, Set | Cleared]:
        said: dict[str | None, Set | Cleared] = {
            self.enable: Cleared(PAUSED),
            self.disable: Set(PAUSED, _DISABLED),
        }
        return {operation: says for operation, says in said.items() if operation}


@dataclass(frozen=True)
class Part:
    """What a resource has several of, each with calls of its own, as a rule has targets. Each is a slot."""

    family: str
    """What its slots' names begin with. It ends in a colon."""
    key: str
    """The path to what tells one from another, which completes the slot's name."""
    _: KW_ONLY
    references: tuple[Reference, ...]
    within: str = ""
    """The path to them in a request or a template that holds several."""
    put: str
    remove: str
    """Like `put`, the names of calls, separated by spaces."""
    failed: str | None = None
    """The path to the keys that a call's reply lists as not done."""
    listed: List

    def slots(self, owner: str, values: object) -> Iterator[Set]:
        for each in paths.every(values, self.within) or [values]:
            for key in self.keys(each)[:1]:
                yield slot_of(self.family + key, self.references, each, owner)

    def keys(self, values: object) -> list[str]:
        return [key for key in paths.texts(values, self.key) if paths.name(key) or paths.arn(key)]

    def not_done(self, reply: object) -> set[str]:
        return {self.family + key for key in paths.texts(reply, self.failed)} if self.failed else set()

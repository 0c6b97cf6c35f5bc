"""A resource that goes with its last name, as an image does with its last tag.

The call that deletes a name reads the same whether or not others remain, and a name that moves says
nothing to what it leaves. So only the facts of all its names together can tell.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from guardian.model.facts import NAME, Cleared, Fact, Gone, Seen, Set

Position = tuple[float, bool, bool, str]


def names_in(facts: Sequence[Fact]) -> list[str]:
    return sorted({fact.says.slot.removeprefix(NAME) for fact in facts if fact.says.slot.startswith(NAME)})


def in_safest_order(facts: Sequence[Fact]) -> list[Fact]:
    """A name's facts, as `last_name_lost` takes them. Every build that pushes `:latest` asks for the same."""
    return sorted(facts, key=_position)


def last_name_lost(key: str, own: Sequence[Fact], names: Mapping[str, Sequence[Fact]]) -> Iterator[Fact]:
    """The deletes of names that took the resource along, as facts about it."""
    changes = [(fact, fact.says.slot.removeprefix(NAME)) for fact in own if fact.says.slot.startswith(NAME)]
    given: dict[str, list[Position]] = defaultdict(list)
    for fact, name in changes:
        given[name].append(_position(fact))
    for name, facts in names.items():
        changes += [(fact, name) for fact in _first_losses(key, sorted(given[name]), facts)]
    held: set[str] = set()
    for fact, name in sorted(changes, key=lambda change: (_position(change[0]), change[1])):
        if fact.says.slot.startswith(NAME) and not isinstance(fact.says, Cleared):
            held.add(name)
            continue
        # A read cannot tell whether the name had moved on before it was deleted.
        if held == {name} and isinstance(fact.says, Gone) and not fact.is_read:
            yield replace(fact, resource=key)
        held.discard(name)


def _first_losses(key: str, given: list[Position], facts: Sequence[Fact]) -> Iterator[Fact]:
    """Each time an image got this tag, the fact that next took it away. Later moves concern other images."""
    at = -1
    for position in given:
        if (start := bisect_left(facts, position, key=_position)) > at:
            at = next((n for n in range(start, len(facts)) if _takes_away(facts[n], key)), len(facts))
            yield from facts[at : at + 1]


def _takes_away(fact: Fact, key: str) -> bool:
    says = fact.says
    return isinstance(says, Gone) or (isinstance(says, Set | Seen) and says.value != key)


def _position(fact: Fact) -> Position:
    """Within one second, a tag is taken to be pushed before it is deleted."""
    return fact.at, isinstance(fact.says, Gone), fact.says.slot.startswith(NAME), fact.source.id

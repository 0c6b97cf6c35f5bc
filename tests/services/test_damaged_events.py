"""A null, hidden or wrongly typed field, in any handled event, crashes nothing and deletes nothing."""

import random
from functools import cache

import pytest
from msgspec.structs import replace

from guardian import services
from guardian.engine.replay import replay
from guardian.model.facts import GRANT, RESERVE, Cleared, Fact, Gone
from guardian.services.paths import HIDDEN
from guardian.store.codec import decode, encode
from guardian.store.sqlite import SqliteStore
from testkit import samples

SERVICES = services.enabled()
NAMES = [service.name for service in SERVICES]
WRONG = (None, 7, -1.5, True, "", "arn:::::", [], [None], ["x"], {}, {"x": {}}, [{}], 10**30)
MEANT = (
    ("image-tag", None),
    ("image-tag", ""),
    ("cluster", None),
    ("eventBusName", None),
    ("groupName", None),
)
"""No damage: ECR tells so of an image that has no tag, and others of their default."""

timelines = cache(samples.timelines)


def said(call):
    return SERVICES.interpret(call, call.at).facts


def paths(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in inner:
        yield (*path, step)
        yield from paths(item, (*path, step))


def with_value(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = with_value(value[path[0]], path[1:], new)
    return copy


def damaged(call, path, value):
    return replace(call, **{path[0]: with_value(getattr(call, path[0]), path[1:], value)})


def fields_of(call):
    return [path for side in ("request", "response") for path in paths(getattr(call, side), (side,))]


@cache
def samples_of(name):
    """One of each shape."""
    service = next(service for service in SERVICES if service.name == name)
    told = (call for calls in timelines() for call in calls if (call.service, call.name) in SERVICES.wanted)
    calls = [*samples.modelled(service), *(call for call in told if call.service == service.source)]
    return list({(call.name, call.error, tuple(fields_of(call))): call for call in calls}.values())


def removals(facts):
    """Any other slot that is cleared only becomes unknown, which raises nothing."""
    return {
        (SERVICES.catalog.key(fact.resource), fact.says.slot)
        for fact in facts
        if isinstance(fact.says, Gone)
        or (isinstance(fact.says, Cleared) and fact.says.slot.startswith((GRANT, RESERVE)))
    }


def is_excused(removal):
    """It is the planted value, taken as a name; or the same template by its name, with its id lost."""
    return any(
        text.endswith((":x", "parameter/x", ":7", "arn:::::")) or ":launch-template-name/" in text
        for text in removal
    )


def outcomes(call, sound):
    """Every value for a field that bears on the meaning, and for the rest the hidden one and a seeded one."""
    for path in fields_of(call):
        hidden = said(damaged(call, path, HIDDEN))
        yield path, HIDDEN, hidden
        is_telling = hidden != sound or removals(sound)
        for value in WRONG if is_telling else [random.Random(f"{call.name} {path}").choice(WRONG)]:
            yield path, value, said(damaged(call, path, value))


@pytest.mark.parametrize("name", NAMES)
def test_every_handled_event_has_a_sample_that_yields_a_fact(name):
    handled = {
        operation
        for source, operation in SERVICES.wanted
        if SERVICES.handling(source, operation).name == name
    }
    assert {call.name for call in samples_of(name) if said(call)} >= handled


@pytest.mark.parametrize("name", NAMES)
def test_damage_yields_sound_facts_and_removes_nothing_more(name):
    faults = []
    for call in samples_of(name):
        sound = said(call)
        for path, value, facts in outcomes(call, sound):
            if facts != sound and (path[-1], value) not in MEANT:
                assert decode(encode(facts), tuple[Fact, ...]) == facts
                more = removals(facts) - removals(sound)
                if more and not (removals(sound) and all(map(is_excused, more))):
                    faults.append((call.name, path, value, more))
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("seed", range(3))
def test_a_replay_survives_damage_anywhere(seed):
    seeded = random.Random(seed)
    for calls in [*timelines(), *(samples_of(name) for name in NAMES)]:
        spoiled = [
            damaged(call, seeded.choice(fields), seeded.choice((HIDDEN, *WRONG)))
            if (fields := fields_of(call)) and seeded.random() < 0.5
            else call
            for call in calls
        ]
        with SqliteStore(None) as store:
            outcome = replay(store, SERVICES, spoiled, last=max(call.at for call in calls), settling=60)
        assert [each for each in outcome.problems if "have no usable" not in each] == []

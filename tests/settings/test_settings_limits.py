"""guardian.toml is read in proportion to its size, or refused with the limit that it is over."""

import random
from contextlib import suppress

import pytest

from guardian.model.errors import GuardianError
from guardian.settings import from_json, parse, to_json
from testkit.plans import sample

TOO_MUCH = {
    "a long file": ("#" * 2_000_000, "250,000 characters"),
    "a deep list": ("regions = " + "[" * 5000 + "]" * 5000, "16 levels"),
    "a deep table": ("services = " + "{a = " * 20 + "1" + "}" * 20, "16 levels"),
    "a dotted key": ("a" + ".a" * 100_000 + " = 1", "16 levels"),
    "a dotted heading": ("[a" + ' . "a"' * 30_000 + "]", "16 levels"),
    "a long value": (f'[holds]\nmode = "{"a" * 100_000}"', "2,048 characters"),
    "a long key": ("a" * 100_000 + " = 1", "2,048 characters"),
    "a long number": ("history_days = " + "9" * 5000, "2,048 characters"),
    "a hexadecimal number": ("[holds]\nmode = 0x" + "f" * 5000, "64 bits"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_what_is_over_a_limit_is_refused_by_name(guardian, tmp_path, name):
    text, limit = TOO_MUCH[name]
    (tmp_path / "guardian.toml").write_text(text)
    result = guardian("--config", tmp_path / "guardian.toml", "policy")
    assert (result.status, f"over the limit of {limit}" in result.err) == (2, True)


def test_only_the_first_mistakes_are_named():
    with pytest.raises(GuardianError) as raised:
        parse("".join(f"k{n} = 1\n" for n in range(5000)))
    assert str(raised.value).count("is not a setting") == 20


def test_a_pattern_with_many_stars_is_matched_without_trying_every_split(guardian):
    pattern = "*?" * 25 + "!"
    result = guardian("check", sample("user-holds-a-literal-arn"), "--offline", "--allow", pattern)
    assert (result.status, result.err) == (1, f"guardian: --allow {pattern} matched nothing.\n")


TABLES = {
    "": "regions home_region history_days services allow",
    "[stack]": "name tags no_forwarding",
    "[holds]": "mode names principals",
    "[alerts]": "email routes slack",
    "[alerts.slack.ops]": "secret channel",
    "[[alerts.routes]]": "to rule tags",
    "[[allow]]": "resource reason until",
}
VALUES = ['"eu-west-1"', '["sns"]', "[]", "{}", '{a = "b"}', "[[1]]", "[{}]", "7", "-1", "nan", "true", '""']
VALUES += ["2027-03-01", "2027-03-01T10:00:00Z", "10:00:00", '"\\u0000"', '"open', '"a@b.example"']


def test_any_settings_are_refused_in_words_or_survive_the_trip_to_a_function():
    accepted = 0
    for seed in range(500):
        dice = random.Random(seed)
        heading = dice.choice(list(TABLES))
        keys = dice.sample(TABLES[heading].split(), dice.randint(1, 2))
        with suppress(GuardianError):
            settings = parse("\n".join([heading, *(f"{key} = {dice.choice(VALUES)}" for key in keys)]))
            accepted += 1
            assert from_json(to_json(settings)) == settings, seed
    assert 10 < accepted < 490

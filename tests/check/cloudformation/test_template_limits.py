"""A template is read in proportion to its size, or refused with the limit that it is over."""

import json
import random
from contextlib import suppress
from functools import reduce

import pytest
import yaml

from guardian.check.cloudformation.template import parse
from guardian.model.errors import GuardianError
from testkit.stacks import template


def thing(**properties):
    return {"Type": "Custom::Thing", "Properties": properties}


def aliases(first, levels, use):
    rows = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *rows, f"Resources: {{A: {{Type: T, Properties: {use}}}}}"])


def substituted(seed, levels):
    value = reduce(lambda inner, _: {"Fn::Sub": ["${X}" * 10, {"X": inner}]}, range(levels), seed)
    return template(A=thing(Value=value))


def chain(length, link):
    """The last is written first, so that working out the first resource needs all the others."""
    links = {f"R{n}": thing(Value=link(f"R{n - 1}") if n else "start") for n in range(length)}
    return template(**dict(reversed(links.items())))


def attribute(name):
    return {"Fn::GetAtt": [name, "Value"]}


TOO_MUCH = {
    "aliases": (aliases("x", 9, "{B: *a9}"), "500,000 values"),
    "aliases as keys": (aliases("x", 9, "{*a9 : b}"), "a key that is not text"),
    "a long aliased text": (aliases("x" * 100_000, 4, "{B: *a4}"), "10,000,000 characters"),
    "nested Fn::Sub": (substituted("x" * 10, 9), "100,000,000 characters"),
    "a long separator": (template(A=thing(B={"Fn::Join": ["x" * 50_000, [""] * 50_000]})), "characters"),
    "doubling attributes": (chain(60, lambda it: [attribute(it)] * 20), "2,000,000 values"),
    "deepening attributes": (chain(200, lambda it: [attribute(it)]), "100 levels"),
    "deep YAML": ("Resources: " + "[" * 100_000, "100 levels"),
    "deep JSON": ('{"Resources": ' + "[" * 100_000, "100 levels"),
    "JSON just too deep": ('{"Resources": {"A": ' + "[" * 101 + "]" * 101 + "}}", "100 levels"),
    "a long file": ("#" * 5_000_001, "5,000,000 bytes"),
    "many resources": (chain(1001, str), "1,000 resources"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_what_is_over_a_limit_is_refused_by_name(read, name):
    source, limit = TOO_MUCH[name]
    with pytest.raises(GuardianError, match=limit):
        read(source)


@pytest.mark.parametrize(("wide", "deep", "limit"), [(10, 7, "500 nested stacks"), (1, 25, "20 levels")])
def test_so_are_too_many_nested_stacks(read, tmp_path, wide, deep, limit):
    def parent(depth):
        child = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": f"{depth + 1}.json"}}
        return template(**{f"S{n}": child if depth < deep else thing() for n in range(wide)})

    for depth in range(deep + 1):
        (tmp_path / f"{depth}.json").write_text(json.dumps(parent(depth)))
    with pytest.raises(GuardianError, match=limit):
        read(parent(0))


@pytest.mark.parametrize("link", [attribute, lambda it: {"Fn::Sub": f"${{{it}.Value}}"}])
def test_a_long_chain_is_no_circle(stacks, read, link):
    stacks.deploy("app", chain(500, link))
    found = read(chain(500, link))
    assert (found.actions, found["R499"].after["Value"]) == ([], "start")


def test_a_condition_or_a_variable_is_worked_out_once(read):
    conditions = {f"C{n}": {"Fn::And": [{"Condition": f"C{n - 1}"}] * 2} for n in range(1000, 0, -1)}
    source = substituted("", 20) | {"Conditions": conditions | {"C0": {"Fn::Equals": ["a", "a"]}}}
    source["Resources"]["A"]["Condition"] = "C1000"
    assert read(source)["A"].after["Value"] == ""


def test_the_first_of_several_merged_tables_wins():
    text = "a: &a {x: 1}\nb: &b {x: 2, y: 2, z: 2}\nResources: {<<: [*a, *b], z: 3}"
    assert parse(text, "it")["Resources"] == {"x": 1, "y": 2, "z": 3}


WORDS = ["A", "B", "A.Value", "${A}", "${B.Value}", "", "yes", "012", "1", "a: b", "é\n#", None, True, 5]
KEYS = [
    "Value",
    "Ref",
    "Condition",
    *(f"Fn::{it}" for it in ["GetAtt", "Sub", "Join", "Split", "Select", "If", "FindInMap", "Or"]),
]


def anything(dice, depth=4):
    match dice.randrange(3 if depth else 1):
        case 0:
            return dice.choice(WORDS)
        case 1:
            return [anything(dice, depth - 1) for _ in range(dice.randrange(4))]
    return {dice.choice(KEYS): anything(dice, depth - 1) for _ in range(dice.choice([1, 1, 2]))}


def any_template(seed):
    dice = random.Random(seed)
    resources = {name: thing(Value=anything(dice)) for name in "AB"}
    return template({"Conditions": {"A": anything(dice)}}, **resources)


def test_yaml_and_json_read_the_same():
    for seed in range(200):
        source = any_template(seed)
        text = "# A template\n" + yaml.safe_dump(source, default_flow_style=bool(seed % 2))
        assert parse(text, "it") == parse(json.dumps(source), "it") == source, seed


def test_any_template_is_the_same_as_itself_or_a_circle(stacks, read):
    for seed in range(200):
        stacks.deploy("app", any_template(seed))
        try:
            assert read(any_template(seed)).actions == [], seed
        except GuardianError as error:
            assert "in a circle" in str(error), seed


def test_damaged_text_is_read_or_refused(read):
    readable = 0
    for seed in range(300):
        dice, text = random.Random(seed), (yaml.safe_dump, json.dumps)[seed % 2](any_template(seed))
        start = dice.randrange(len(text))
        damage = dice.choice(
            ["", "\t", "\0", "*a", "&a ", "!Ref ", "? ", "<<: ", "\n---\n", "\\ud800", "[", "9" * 5000]
        )
        with suppress(GuardianError):
            readable += bool(read(text[:start] + damage + text[start + dice.randrange(3) :]).resources)
    assert 10 < readable < 290

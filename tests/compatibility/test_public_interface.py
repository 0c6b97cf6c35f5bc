"""Everything in public.txt still works, and everything public is in it. See docs/compatibility.md."""

import json
import os
import shutil
from pathlib import Path

import pytest

from guardian.store.dynamo_items import row_of
from testkit.cases import case
from testkit.plans import sample
from testkit.templates import synthesize
from tests.compatibility import surface
from tests.formats.make_sample import write_table

SNAPSHOT = Path(__file__).with_name("public.txt")
SAMPLES = surface.ROOT / "tests/formats/v1"
STATEFUL = ("AWS::DynamoDB::Table", "AWS::SNS::Topic", "AWS::SQS::Queue")


def pinned(section):
    lines = (line.partition(" ") for line in SNAPSHOT.read_text().splitlines())
    return {rest for first, _, rest in lines if first == section}


def compare(section, today):
    today, promised = set(today), pinned(section)
    if os.environ.get("ADD_PUBLIC_LINES"):
        lines = {*SNAPSHOT.read_text().splitlines(), *(f"{section} {each}" for each in today)}
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(lines)))
    if lost := sorted(promised - today):
        pytest.fail(
            "This breaks users. Put these back or, if users gain by the break, give the upgrade step in "
            "CHANGELOG.md and take their lines out of public.txt:\n"
            + "\n".join(f"  {section} {each}" for each in lost),
            pytrace=False,
        )
    new = sorted(today - pinned(section))
    assert not new, f"These are now public. Run `python -m tests.compatibility` to list them: {new}"


@pytest.mark.parametrize(
    ("section", "describe"),
    [
        ("command", surface.command_line),
        ("setting", surface.setting_keys),
        ("json", surface.finding_fields),
        ("stored", surface.stored_fields),
    ],
)
def test_what_is_declared(section, describe):
    compare(section, describe())


def test_python_names():
    compare("python", filter(surface.still_works, {*surface.documented_names(), *pinned("python")}))


def test_exit_statuses(guardian):
    harmful = case("role-deleted-update-fails").path
    observed = {
        "work done, whatever was found": guardian("replay", harmful),
        "an open finding reaches --fail-on": guardian("replay", harmful, "--fail-on", "critical"),
        "an unknown flag": guardian("replay", "--no-such-flag"),
    }
    compare("exit", [*surface.exit_statuses(), *(f"{run.status} {why}" for why, run in observed.items())])


def test_the_output_of_commands(guardian, moto, installed, tmp_path):
    for item in json.loads((SAMPLES / "table.json").read_text())["items"]:
        moto.client("dynamodb").put_item(TableName=installed.table, Item=item)
    record = ("--db", shutil.copy(SAMPLES / "record.sqlite", tmp_path))
    finding = json.loads((SAMPLES / "table.json").read_text())["findings"][0]
    commands = {
        "replay": (case("role-deleted-update-fails").path,),
        "check": (sample("user-holds-a-literal-arn"), "--offline"),
        "findings": record,
        "show": (finding["id"],),
        "timeline": ("arn:aws:iam::111122223333:role/orders-v1", *record),
        "uses": ("arn:aws:iam::111122223333:role/held",),
        "silence list": ("--all",),
    }
    keys = []
    for name, arguments in commands.items():
        result = guardian(*name.split(), *arguments, "--format", "json")
        assert result.out, (name, result.err)
        keys += (f"{name} {key}" for key in surface.json_keys(json.loads(result.out)))
    compare("output", keys)


def test_row_keys(tmp_path):
    write_table(tmp_path)
    compare("row", surface.row_keys(map(row_of, json.loads((tmp_path / "table.json").read_text())["items"])))


def test_an_upgrade_replaces_no_table_topic_or_queue():
    compare(
        "logical-id",
        (
            f"{template.name} {logical_id} {resource['Type']}"
            for template in synthesize().values()
            for logical_id, resource in template.raw["Resources"].items()
            if resource["Type"] in STATEFUL
        ),
    )

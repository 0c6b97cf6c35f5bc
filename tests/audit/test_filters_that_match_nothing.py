"""An empty list must not pass for "all is well" when a filter was mistyped."""

import pytest

from tests.audit.records import actor, record, saved


@pytest.mark.parametrize("command", ["findings", "report"])
@pytest.mark.parametrize(
    ("filters", "idle"),
    [
        ("--actor deployr --severity critical", ["--actor deployr"]),
        ("--resource ordrs* --rule blocked", ["--rule blocked", "--resource ordrs*"]),
        ("--account 444455556666", ["--account 444455556666"]),
        ("--since 2026-04-01", ["--since 2026-04-01T00:00:00Z"]),
        ("--actor deployer", []),
    ],
)
def test_it_is_named(guardian, tmp_path, command, filters, idle):
    db = saved(tmp_path / "r.db", record("a", actor=actor("deployer")))
    result = guardian(command, *filters.split(), "--format", "json", "--db", db)
    said = [line.partition("matches ")[2].removesuffix(".") for line in result.err.splitlines()]
    assert (result.status, said) == (0, idle)


def test_a_timeline_says_that_its_period_left_everything_out(guardian, replayed):
    db, (finding, *_) = replayed("role-deleted-update-fails")
    assert (
        "none in the period"
        in guardian("timeline", finding["resource"], "--until", "2001-01-01", "--db", db).err
    )

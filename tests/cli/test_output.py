import json
import subprocess
import sys

import pytest

from testkit.cases import case

LOG = case("role-deleted-update-fails").path


@pytest.mark.parametrize(
    ("is_terminal", "variables", "has_colour"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {}, False),
        (False, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_only_a_terminal_gets_colour(guardian, monkeypatch, is_terminal, variables, has_colour):
    for name, value in ({"TERM": "xterm", "NO_COLOR": "", "FORCE_COLOR": ""} | variables).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    out = guardian("replay", LOG).out
    assert out.startswith("\x1b[1;31mCRITICAL\x1b[0m" if has_colour else "CRITICAL")
    assert ("\x1b" in out) == has_colour


def test_json_is_utf_8_in_any_locale_and_cannot_steer_the_terminal(guardian, tmp_path, monkeypatch):
    session, db = "jos\xe9\x9b2J\u202e", tmp_path / "record.db"
    (tmp_path / "log").write_text(LOG.read_text().replace("deployer/", f"deployer/{session}"))
    replayed = guardian("replay", tmp_path / "log", "--db", db, "--format", "json").out
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "guardian", "findings", "--db", db, "--format", "json"]
    for out in (replayed, subprocess.check_output(command).decode()):
        assert out.replace("\n", "").isprintable()
        assert session in json.loads(out)["findings"][0]["actor"]["session"]

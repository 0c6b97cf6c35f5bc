import re
import socket

import pytest

from guardian.demo import STORIES
from testkit.timeline_demo import text_of


def test_the_demo_judges_five_incidents_and_a_healthy_deploy(guardian, monkeypatch, tmp_path):
    (tmp_path / "guardian.toml").write_text("[services]\nsagemaker = false\nnot even toml")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GUARDIAN_CONFIG")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("The demo needs no network."))
    result = guardian("demo")
    assert (result.status, result.err) == (0, "")
    scenes = re.split(r"^\d\. ", result.out, flags=re.MULTILINE)[1:]
    assert [re.findall(r"(?:CRITICAL|WARNING|INFO) +(\S+)", scene) for scene in scenes] == [
        ["deleted-in-use"],
        ["update-failed"],
        ["deleted-in-use"],
        ["left-behind"],
        ["version-mismatch"],
        [],
    ]
    assert "No finding" in scenes[-1]


def test_prose_fits_the_terminal_and_commands_stay_whole(guardian, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    too_long = [line.split()[0] for line in guardian("demo").out.splitlines() if len(line) > 60]
    assert set(too_long) == {"aws"}


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.name)
def test_the_packaged_timelines_are_up_to_date(story):
    assert story.path.read_text() == text_of(story)


def test_the_demo_ends_with_the_check_of_two_plans(guardian):
    _, ending, last = guardian("demo").out.split("`guardian check` says:")
    assert "aws_sagemaker_endpoint_configuration.ranker: deleted-in-use" in ending
    assert "create_before_destroy" in ending
    assert "aws_db_instance.orders: data-lost" in last
    assert "`storage_encrypted`" in last

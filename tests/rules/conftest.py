"""The timelines here are synthetic, and their verdicts are model-labelled."""

import functools

import pytest

from guardian import cli
from guardian.model.times import HOUR
from testkit.disorder import disordered
from testkit.timeline import Timeline
from testkit.timeline_verdicts import replay

_build_once = functools.cache(cli.build)


@pytest.fixture
def t():
    return Timeline()


@pytest.fixture
def judge(guardian, tmp_path, monkeypatch):
    """Lets the log run on for `then` seconds and replays it. Order and repetition must not matter."""
    monkeypatch.setattr(cli, "build", _build_once)

    def run(timeline, *, then=2 * HOUR):
        if then:
            timeline.idle(then)
        verdict = replay(guardian, tmp_path / "log", timeline.lines())
        with disordered(timeline.lines()) as shuffled:
            again = replay(guardian, tmp_path / "log", shuffled)
        assert (again.findings, again.pending) == (verdict.findings, verdict.pending)
        return verdict

    return run

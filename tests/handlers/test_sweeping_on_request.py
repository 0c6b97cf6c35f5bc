"""`guardian sweep` has the deployed function read the account now."""

import pytest

from guardian.aws import BotoAws
from guardian.handlers import sweep
from guardian.model.errors import AwsError
from guardian.ops import sweeping
from guardian.services import enabled
from guardian.store import sweeps
from testkit.emulator import ACCOUNT, REGION
from tests.handlers.deployment import CONTEXT, TICK


@pytest.fixture
def swept(deploy, shimmed, monkeypatch):
    """An install whose clock is far ahead of this machine's, and whose next sweep is hours away."""
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(sweeping, "_POLL_SECONDS", 0)
    deployment = deploy("".join(f"services.{it.name} = false\n" for it in enabled() if it.name != "lambda"))
    deployment.reader, deployment.now = BotoAws(account=ACCOUNT, region=REGION), 4e9
    sweep.handler(TICK, CONTEXT)
    deployment.now += 60
    monkeypatch.setattr(sweeping, "nudge", lambda *_: sweep.handler(TICK, CONTEXT))
    return deployment.runtime.store


def test_it_starts_one_and_says_what_it_read(guardian, swept):
    result = guardian("sweep")
    assert (result.status, sweeps.status(swept).number, sweeps.is_requested(swept)) == (0, 2, False)
    assert f"in {REGION}." in result.out


def test_what_it_could_not_read_is_named(guardian, swept, shimmed):
    shimmed.deny("lambda:ListFunctions")
    result = guardian("sweep")
    assert (result.status, "Not read: lambda:ListFunctions" in result.err) == (3, True)


def test_without_the_right_to_invoke_it_is_left_to_the_schedule(guardian, swept, monkeypatch):
    def denied(*_):
        raise AwsError("lambda:Invoke", "AccessDeniedException", "no")

    monkeypatch.setattr(sweeping, "nudge", denied)
    result = guardian("sweep", "--no-wait")
    assert (result.status, "left to its schedule" in result.err, sweeps.is_requested(swept)) == (
        0,
        True,
        True,
    )
    monkeypatch.setattr(sweeping, "_STALLED", 0)
    result = guardian("sweep")
    assert (result.status, "has not moved" in result.err) == (3, True)

"""Keeps every test off the network and away from the developer's own AWS set-up."""

import gc
import os
import signal
from collections import namedtuple
from pathlib import Path

import pytest

for name in [name for name in os.environ if name.startswith(("AWS_", "GUARDIAN_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="eu-west-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    CHECKPOINT_DISABLE="1",
    JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION="1",
    MOTO_ACCOUNT_ID="111122223333",
    # moto would build hundreds of public AMIs, each with a volume, for every test that touches EC2.
    MOTO_AMIS_PATH=str(Path(__file__).parents[1] / "testkit" / "amis.json"),
)

# moto, the CDK and botocore's models are millions of objects, which every full collection walks again.
gc.set_threshold(100_000)

# A shell's background job ignores Ctrl-C. Each command that a test interrupts would inherit that, and hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["testkit.fixtures"]

Result = namedtuple("Result", "status out err")


def pytest_itemcollected(item):
    """A test that needs moto takes ten times as long as one that does not, so `make test-slow` runs it."""
    if "moto_server" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _no_wait_for_quotas(monkeypatch):
    """An emulator has no quota, and a throttle that a test plants would be waited out for minutes."""
    monkeypatch.setattr("guardian.aws.BotoAws.for_a_person", lambda aws, **_: aws)


@pytest.fixture
def guardian(capsys, monkeypatch):
    """Runs the real entry point in this process: `guardian("replay", path).out`."""
    from guardian.cli import main

    monkeypatch.setenv("GUARDIAN_CONFIG", "")
    monkeypatch.setenv("COLUMNS", "160")

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run

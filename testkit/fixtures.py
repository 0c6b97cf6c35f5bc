"""Fixtures that start the emulators. Each has `.url` and `.client(service, region)`."""

import pytest

from testkit import emulator, shortcuts


@pytest.fixture(scope="session")
def moto_server():
    shortcuts.in_botocore()
    shortcuts.in_moto()
    server = emulator.Moto()
    yield server
    server.stop()


@pytest.fixture
def moto(moto_server, monkeypatch):
    """An empty account on plain moto, which AWS_ENDPOINT_URL points at."""
    moto_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_server.url)
    return moto_server


@pytest.fixture
def installed(moto):
    """The `Install` of a stack on moto: its table, topic, queues and parameter."""
    return emulator.install(moto)


@pytest.fixture
def table(moto, installed):
    """The store in the installed table."""
    from guardian.store.dynamo import open_table

    return open_table(moto.client("dynamodb"), installed.table, writable=True)


@pytest.fixture(scope="session")
def shim_server(moto_server):
    from testkit.shim import Shim

    server = Shim(moto_server.url)
    yield server
    server.stop()


@pytest.fixture
def shimmed(moto, shim_server, monkeypatch):
    """The same account behind the shim. Calls through `moto.client` go round it, unrecorded."""
    shim_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", shim_server.url)
    yield shim_server
    assert not shim_server.bugs, shim_server.bugs[0]

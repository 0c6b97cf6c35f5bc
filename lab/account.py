"""An emulated account that answers to AWS's own host names, and the watch over it."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import append, ingest
from guardian.engine.schedule import judge_due
from guardian.model.findings import Severity, Status
from guardian.model.times import MINUTE
from guardian.services import enabled
from guardian.store import findings
from guardian.store.dynamo import open_table
from guardian.store.resources import StoredFacts
from guardian.store.sqlite import SqliteStore
from guardian.trail.records import parse_event
from testkit import rig
from testkit.emulator import ACCOUNT, REGION, Moto, install
from testkit.shim import Shim

TOOLS = Path(__file__).parent.parent / ".tools" / "lab"
_WATCH_SECONDS = (20, 90, 16 * MINUTE)


class Account:
    """Providers of the 2.x line ignore AWS_ENDPOINT_URL, so every host is reached through a local proxy."""

    def __init__(self, directory):
        for name in list(os.environ):
            if name.upper().startswith(("AWS_", "TF_", "GUARDIAN_")) or name.upper().endswith("_PROXY"):
                del os.environ[name]
        os.environ.update(
            MOTO_ACCOUNT_ID=ACCOUNT, MOTO_IAM_LOAD_MANAGED_POLICIES="true", VALIDATE_LAMBDA_S3="false"
        )
        self._moto = Moto()
        self.shim = Shim(self._moto.url)
        self._stack_table = None
        authority, bundle = rig.new_authority(directory)
        self._front = rig.FakeAws(authority)
        self._front.lead_to(self.shim)
        self._network = rig.UsersProxy(self._front)
        os.environ.update(
            AWS_ACCESS_KEY_ID="testing",
            AWS_SECRET_ACCESS_KEY="testing",
            AWS_DEFAULT_REGION=REGION,
            AWS_CONFIG_FILE=os.devnull,
            AWS_SHARED_CREDENTIALS_FILE=os.devnull,
            AWS_EC2_METADATA_DISABLED="true",
            AWS_CA_BUNDLE=bundle,
            SSL_CERT_FILE=bundle,
            HTTPS_PROXY=self._network.url,
            NO_PROXY="127.0.0.1",
            CHECKPOINT_DISABLE="1",
            AWS_PAGER="",
            TF_CLI_CONFIG_FILE=str(TOOLS / "terraformrc"),
        )

    def reset(self):
        self._moto.reset()
        self.shim.reset()
        self._stack_table = None

    @contextmanager
    def served_by(self, shim):
        """Meanwhile, the proxy leads to another emulator."""
        self._front.lead_to(shim)
        try:
            yield
        finally:
            self._front.lead_to(self.shim)
            shim.stop()

    def install_stack(self):
        """What the gate finds of an installed stack. The watch then knows what the gate writes to it."""
        self._stack_table = open_table(
            self._moto.client("dynamodb"), install(self._moto).table, writable=False
        )

    def close(self):
        for server in (self._network, self._front, self.shim, self._moto):
            server.stop()

    def client(self, service):
        return self.shim.client(service)

    def watch(self):
        """The open alerts that the deployed engine raises from the calls so far, a quarter of an hour on."""
        ahead = 0
        with SqliteStore() as store:
            engine = Engine(store=store, services=enabled(), clock=lambda: time.time() + ahead, aws=BotoAws())
            keys = ingest(engine, map(parse_event, self.shim.events()))
            if self._stack_table:
                append(engine, [fact for key in keys for fact in StoredFacts(self._stack_table).facts(key)])
            for ahead in _WATCH_SECONDS:  # noqa: B007 (the clock reads it)
                assert not judge_due(engine).faults
            found = (record.finding for record in findings.everything(store))
            return [
                each for each in found if each.status is Status.OPEN and each.severity is not Severity.INFO
            ]

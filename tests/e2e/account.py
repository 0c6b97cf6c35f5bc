"""An account on ministack, which runs the deployed functions."""

import json
import os
import platform
import shlex
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from testkit.emulator import REGION
from testkit.ministack import HOME, ministack
from testkit.shim import Shim
from testkit.slack import Slack
from tests.handlers.deployment import start_trail

ROOT = Path(__file__).parents[2]
SETTINGS = f"""
home_region = "{REGION}"
regions = []  # ministack has no SageMaker, so doctor could not tell whether another region is in use.
settling_seconds = 2
[alerts.slack.ops]
secret = "guardian/slack"
channel = "#ops"
api_url = "{{}}"
"""


class Account:
    def __init__(self, emulator, slack, folder):
        self.emulator, self.slack, self.folder = emulator, slack, folder
        self.client = emulator.client
        # ministack runs the code on its own Python, and on this machine.
        version = "import sys; print(*sys.version_info[:2], sep='.', end='')"
        target = (
            f"{subprocess.check_output([HOME / 'bin/python', '-c', version], text=True)}-{platform.machine()}"
        )
        self._options = (
            "--no-ec2creds",
            f"--context=guardian:asset-target={target}",
            f"--output={folder}/cdk.out",
        )
        self._environment = os.environ | {
            "CDK_CONTEXT_JSON": json.dumps({"guardian:asset-target": target}),
            "AWS_ENDPOINT_URL": emulator.url,
            "AWS_REGION": REGION,
            "CDK_HOME": str(folder / "cdk-home"),
            "GUARDIAN_CONFIG": str(folder / "guardian.toml"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def run(self, *command):
        done = subprocess.run(
            command, cwd=ROOT, env=self._environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def cdk(self, *arguments):
        return self.run(ROOT / ".tools/cdk/node_modules/.bin/cdk", *arguments, "--no-notices", *self._options)

    def make_deploy(self):
        """`-o` skips the install of what this environment has already."""
        options = f"CDK_OPTIONS={shlex.join(self._options)}"
        return self.run("make", "-o", ".venv/.deployer", "deploy", "YES=1", options)

    def guardian(self, *arguments):
        return json.loads(self.run(sys.executable, "-m", "guardian", *arguments, "--format", "json"))

    def parameter(self, region=REGION):
        return json.loads(
            self.client("ssm", region).get_parameter(Name="/guardian/install")["Parameter"]["Value"]
        )

    def eventually(self, look, seconds=150):
        deadline = time.monotonic() + seconds
        while not (seen := look()):
            assert time.monotonic() < deadline, self.emulator.log.read_text()[-6000:]
            time.sleep(0.5)
        return seen

    def deliver(self, events):
        """ministack refuses sources that start with `aws.`. A record names its service itself."""
        bus, client = self.parameter()["bus_name"], self.client("events")
        # ministack takes the state that also admits read-only events for a disabled one.
        client.enable_rule(Name="guardian", EventBusName=bus)
        for event in events:
            entry = {"EventBusName": bus, "Source": "trail", "DetailType": event["detail-type"]}
            entry |= {"Detail": json.dumps(event["detail"]), "Time": datetime.now(UTC)}
            assert client.put_events(Entries=[entry])["FailedEntryCount"] == 0

    def drill(self, *options, on_event=lambda _shim, event: event, before=lambda _shim: None):
        """Its status, and its steps by name. The shim stands in for CloudTrail, through `on_event`."""
        shim, is_over = Shim(self.emulator.url), threading.Event()

        def forward():
            sent = 0
            while not is_over.wait(0.2):
                if new := shim.events()[sent:]:
                    sent += len(new)
                    self.deliver(filter(None, [on_event(shim, event) for event in new]))

        shim.session = uuid.uuid4().hex  # Slack hears of one AWS session at most once a minute.
        before(shim)
        (trail := threading.Thread(target=forward)).start()
        try:
            command = [sys.executable, "-m", "guardian", "drill", "--yes", "--format", "json", *options]
            environment = self._environment | {"AWS_ENDPOINT_URL": shim.url, "AWS_MAX_ATTEMPTS": "1"}
            done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
        finally:
            is_over.set()
            trail.join()
            shim.stop()
        assert done.stdout, done.stderr
        names = [each["RoleName"] for each in self.client("iam").list_roles()["Roles"]]
        names += [each["FunctionName"] for each in self.client("lambda").list_functions()["Functions"]]
        assert [name for name in names if name.startswith("guardian-drill-")] == []
        return done.returncode, {step["name"]: step for step in json.loads(done.stdout)["steps"]}


@contextmanager
def deployed(folder, more_settings=""):
    with ministack() as emulator, Slack() as slack:
        account = Account(emulator, slack, folder)
        (folder / "guardian.toml").write_text(more_settings + SETTINGS.format(slack.api_url))
        emulator.client("secretsmanager").create_secret(Name="guardian/slack", SecretString=slack.token)
        start_trail(emulator)
        account.printed = account.make_deploy()
        yield account

"""`make deploy` and `make destroy`. Each says what will change, and asks first.

python -m infra.deploy [--destroy] [--yes] CDK [OPTION...]
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from guardian.aws import BotoAws
from guardian.aws.install import find_install
from guardian.model.errors import AwsError, GuardianError
from guardian.ops import sweeping
from guardian.services.reads import unless_missing
from guardian.settings import Settings, load
from guardian.store import sweeps
from guardian.store.dynamo import open_table

from . import regions, takeover

_DEFAULT_QUALIFIER = "hnb659fds"
_SWEEP_START_SECONDS = 30


def deploy(cdk: Sequence[str], *, is_confirmed: bool) -> int:
    """Returns doctor's exit status."""
    settings = load()
    aws = BotoAws(region=settings.home_region)
    home = aws.region
    takeover.refuse(aws, settings, home)
    deployed_to = list(regions.listeners(settings, home))
    fresh = [region for region in deployed_to if _needs_bootstrap(aws, settings, region)]
    print(_plan(aws, settings, deployed_to, fresh), flush=True)
    if not (is_confirmed or _confirms()):
        raise GuardianError("Nothing was changed. To go ahead without being asked, run `make deploy YES=1`.")

    environment = _environment(home)
    if fresh:
        with tempfile.TemporaryDirectory() as elsewhere:  # Away from cdk.json, it does not synthesize first.
            _run(
                [*cdk, "bootstrap", *(f"aws://{aws.account}/{each}" for each in fresh)],
                environment,
                elsewhere,
            )
    _run([*cdk, "deploy", "--all", "--require-approval", "never"], environment)
    _start_first_sweep(aws, settings)
    print(f"\nGuardian is deployed to account {aws.account} in {home}. `guardian doctor` says:\n", flush=True)
    status = subprocess.run([sys.executable, "-m", "guardian", "doctor"], env=environment).returncode
    command = shlex.quote(str(Path(sys.executable).with_name("guardian")))
    print(f"\nThe command is {command}")
    print(f"To prove the whole chain on throwaway resources, run\n  {command} drill --region {home}")
    return status


def destroy(cdk: Sequence[str], *, is_confirmed: bool) -> int:
    settings = load()
    aws = BotoAws(region=settings.home_region)
    install = find_install(aws, settings)
    home = install.home_region if install else aws.region
    places = ", ".join(regions.listeners(settings, home))
    print(f"This will remove Guardian from {places} of account {aws.account}, as {aws.caller()}.", flush=True)
    if not (is_confirmed or _confirms()):
        raise GuardianError("Nothing was changed. To go ahead without being asked, run `make destroy YES=1`.")
    _run([*cdk, "destroy", "--all", "--force"], _environment(home))
    if install:
        print(f"\nThe table is kept. To read it: guardian findings --table {install.table} --region {home}")
    return 0


def _environment(home: str) -> dict[str, str]:
    """The CDK must come to the same region as we did, and run app.py on this Python."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    return os.environ | {"AWS_REGION": home, "AWS_DEFAULT_REGION": home, "PATH": path}


def _needs_bootstrap(aws: BotoAws, settings: Settings, region: str) -> bool:
    """A company's own bootstrap is never touched: `cdk bootstrap` would overwrite its template."""
    qualifier = settings.stack.bootstrap_qualifier
    name = f"/cdk-bootstrap/{qualifier or _DEFAULT_QUALIFIER}/version"
    if unless_missing(lambda: aws.call("ssm", region, "GetParameter", Name=name), "ParameterNotFound"):
        return False
    if qualifier:
        raise GuardianError(f"{region} has no CDK bootstrap with the qualifier {qualifier}. Make that first.")
    if unless_missing(
        lambda: aws.call("cloudformation", region, "DescribeStacks", StackName="CDKToolkit"),
        "ValidationError",
        "does not exist",
    ):
        raise GuardianError(
            f"{region} has a CDK bootstrap, but not with the default qualifier. "
            "Set `stack.bootstrap_qualifier` in guardian.toml."
        )
    return True


def _plan(aws: BotoAws, settings: Settings, deployed_to: Sequence[str], fresh: Sequence[str]) -> str:
    home, name = deployed_to[0], settings.stack.name
    lines = [f"This will change account {aws.account}, as {aws.caller()}:"]
    lines += [f"  {region}: bootstrap the CDK (stack CDKToolkit)" for region in fresh]
    lines.append(f"  {home}: deploy Guardian (stack {name})")
    lines += [f"  {region}: forward events to {home} (stack {name}-{region})" for region in deployed_to[1:]]
    alerts = settings.alerts
    if len(alerts.destinations) == 1 and not (alerts.email or alerts.topic_arn):
        lines.append(
            "Alerts go only to the topic's subscribers. To be one, set `alerts.email` in guardian.toml."
        )
    return "\n".join(lines)


def _confirms() -> bool:
    try:
        return input("Go ahead? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):
        return False


def _run(command: Sequence[str], environment: dict[str, str], folder: str | None = None) -> None:
    if subprocess.run(command, env=environment, cwd=folder).returncode:
        raise GuardianError("The CDK failed, as it says above. Mend that, and try again.")


def _start_first_sweep(aws: BotoAws, settings: Settings) -> None:
    """The schedule would start it within five minutes, and until then doctor would report a fault."""
    if (install := find_install(aws, settings)) is None:
        return
    try:
        store = open_table(aws.client("dynamodb"), install.table, writable=False)
        give_up = time.monotonic() + _SWEEP_START_SECONDS
        if sweeps.status(store).last_started is None:
            sweeping.nudge(aws, install)
        while sweeps.status(store).last_started is None and time.monotonic() < give_up:
            time.sleep(1)
    except AwsError as error:
        print(f"The first sweep is left to its schedule: {error}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m infra.deploy")
    parser.add_argument("--destroy", action="store_true", help="uninstall")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("cdk", nargs=argparse.REMAINDER, help="the CDK's CLI, and its options")
    given = parser.parse_args(arguments)
    try:
        return (destroy if given.destroy else deploy)(given.cdk or ["cdk"], is_confirmed=given.yes)
    except GuardianError as error:
        print(error, file=sys.stderr)
        return error.exit_status


if __name__ == "__main__":
    sys.exit(main())

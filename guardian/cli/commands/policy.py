"""guardian policy"""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from guardian import services, settings
from guardian.aws.install import PARAMETER
from guardian.aws.read_role import checked_read_role
from guardian.check.cloudformation import deployed, uploads
from guardian.cli.output import print_json
from guardian.engine.regions import LIST_REGIONS
from guardian.services import evidence, stores
from guardian.services.access import read_actions
from guardian.settings import Settings

_PARAMETERS = [f"arn:*:ssm:*:*:parameter{name}" for name in (PARAMETER, "/cdk-bootstrap/*", "/aws/service/*")]
"""Any other may hold a secret, which GetParameter decrypts if it is under AWS's own key."""


def policy(
    read_role: Annotated[
        str | None, typer.Option(metavar="ARN", help="Also allow assuming this --read-role.")
    ] = None,
) -> None:
    """Print the IAM policy that `check` and `run` need. It only allows reads, and needs no account."""
    print_json({"Version": "2012-10-17", "Statement": list(_statements(settings.load(), read_role))})


def _statements(configured: Settings, read_role: str | None) -> Iterator[dict[str, object]]:
    enabled = services.enabled(configured.services)
    for number, (resources, actions) in enumerate(read_actions(enabled.catalog.kinds, discover=True), 1):
        yield _allow(f"Resources{number}", actions, resources)
    if foreseeing := [action for service in enabled for action in service.foresee_actions]:
        yield _allow("ForeseeCalls", foreseeing)
    yield _allow("Evidence", evidence.actions(stores.followed(enabled.catalog)))
    if configured.is_everywhere:
        yield _allow("Regions", [LIST_REGIONS])
    yield _allow("AccountOfCall", ["sts:GetAccessKeyInfo"])
    yield _allow("Stacks", deployed.ACTIONS)
    yield _allow("Templates", uploads.ACTIONS, uploads.RESOURCES)
    yield _allow("Parameters", ["ssm:GetParameter"], _PARAMETERS)
    if read_role is not None:
        yield _allow("ReadRole", ["sts:AssumeRole"], [checked_read_role(read_role).replace("{account}", "*")])


def _allow(sid: str, actions: Iterable[str], resources: Iterable[str] = ("*",)) -> dict[str, object]:
    return {"Sid": sid, "Effect": "Allow", "Action": sorted(set(actions)), "Resource": list(resources)}

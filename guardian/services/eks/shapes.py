"""What events and reads of EKS have in common."""

from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import VERSION, Ref, Seen, State, UpdateStarted
from guardian.services import iam, paths
from guardian.services.declare import Reference
from guardian.services.declare.slots import as_seen, filled
from guardian.services.ec2.shapes import template_refs, version_in

ROLE = "role"
SETTINGS = "settings"
"""The slot that a node group's configuration updates go through."""
KEY = "key"
TEMPLATE = "template"
AMI_TYPE = "ami-type"
FITTING_RELEASE = "fitting-release"

RUNS_AS = Reference("RoleArn|NodeRole|NodeRoleArn", iam.ROLE, slot=ROLE)

_STATES: dict[str | None, State] = {
    "FAILED": "down",
    "CREATE_FAILED": "down",
    "CREATING": "running",
    "PENDING": "running",
}


def names(arn: str) -> list[str]:
    """The cluster's name, then the node group's or the add-on's."""
    return Arn.parse(arn).resource.split("/")[1:3]


def nodegroup_key(arn: str) -> str:
    # Only replies carry the generated id at the end.
    return Arn.parse(arn).sibling("/".join(("nodegroup", *names(arn))))


def cluster_of(arn: str) -> str:
    return Arn.parse(arn).sibling(f"cluster/{names(arn)[0]}")


def part_of(cluster: str, sort: str, name: str) -> str:
    return Arn.parse(cluster).sibling(f"{sort}/{names(cluster)[0]}/{name}")


def role_slot(arn: str, described: dict[str, Any]) -> Seen:
    """It also tells whether the cluster or the node group has come up."""
    state = _STATES.get(described.get("status"), "settled")
    return replace(as_seen(next(filled([RUNS_AS], described, arn))), state=state)


def version_update(call: Call) -> UpdateStarted:
    update = call.response.get("update")
    version = parameter(update, "Version") or paths.name(call.request, "version")
    return UpdateStarted(VERSION, version, (), id=paths.name(update, "id"))


def template(specification: object, group: str) -> tuple[str | None, tuple[Ref, ...]]:
    """The version of a node group's launch template, and the references to both."""
    refs = template_refs(specification, Arn.parse(group))
    return version_in(specification) if refs else None, refs


def parameter(update: object, kind: str) -> str | None:
    """What EKS says that an update will really use."""
    matching = (each for each in paths.tables(update, "params") if each.get("type") == kind)
    return paths.name(next(matching, None), "value")

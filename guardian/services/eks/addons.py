"""A cluster's add-ons: the roles that they run as, and their updates."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Seen, Set, State, Statement, UpdateStarted
from guardian.model.kinds import Hints
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Reference, Says
from guardian.services.declare.slots import refs
from guardian.services.eks import api, shapes
from guardian.services.iam import ROLE
from guardian.services.reads import reason
from guardian.services.service import Said

ADDON = "add-on:"
_ROLE_FIELDS = "ServiceAccountRoleArn|PodIdentityAssociations"
_STATES: dict[str, State] = {"UPDATING": "running", "UPDATE_FAILED": "failed"}
UPDATE_EVENTS: dict[str, State] = {
    "EKS Addon Update Succeeded": "settled",
    "EKS Addon Update Failed": "failed",
}
RUNS_AS = Reference(
    "ServiceAccountRoleArn|PodIdentityAssociations.RoleArn|PodIdentityAssociation.RoleArn", ROLE, slot=ADDON
)


def key(arn: str) -> str:
    return Arn.parse(arn).sibling("/".join(("addon", *shapes.names(arn))))


def installed(cluster: str, values: object) -> Iterator[Set]:
    if name := paths.name(values, "AddonName"):
        addon, in_full = (
            shapes.part_of(cluster, "addon", name),
            paths.arn(values, "AddonArn") or "",
        )
        version = paths.name(values, "AddonVersion")
        yield Set(
            ADDON + name,
            version,
            refs([RUNS_AS], values, cluster),
            in_full if in_full.startswith(addon) else addon,
        )


def update(call: Call, cluster: str) -> Says:
    started, names_roles = (
        paths.name(call.response, "update.id"),
        paths.mentions(call.request, _ROLE_FIELDS),
    )
    for says in installed(cluster, call.request):
        yield UpdateStarted(
            says.slot, says.value, says.refs if names_roles else None, says.part, started, names_roles
        )


def update_ended(call: Call) -> Said:
    for addon in (arn for arn in call.resources if re.match(r"addon/[^/]+/[^/]+", Arn.parse(arn).resource)):
        yield (
            shapes.cluster_of(addon),
            Seen(ADDON + shapes.names(addon)[1], part=addon, state=UPDATE_EVENTS[call.name]),
        )


def read(aws: Aws, cluster: str, described: dict[str, Any], hints: Hints) -> Iterator[Statement]:
    owner = described["name"]
    for name in api.listed(aws, cluster, "ListAddons", "addons", clusterName=owner):
        addon = api.describe(aws, cluster, "DescribeAddon", "addon", clusterName=owner, addonName=name)
        if addon is None or addon.get("status") == "DELETING":
            continue
        seen, asked = _as_described(cluster, addon), hints.asked.get(ADDON + name)
        # An add-on can be ACTIVE again after a failed update, so only the update itself can tell.
        if asked and asked.id and (seen.state, seen.value) != ("settled", asked.value):
            which = {"name": owner, "addonName": name, "updateId": asked.id}
            ended = api.outcome(
                seen.slot, None, api.describe(aws, cluster, "DescribeUpdate", "update", **which)
            )
            if ended.state != "settled":
                seen = replace(seen, state=ended.state, id=ended.id, reason=ended.reason)
        yield seen


def _as_described(cluster: str, addon: dict[str, Any]) -> Seen:
    state = _STATES.get(addon.get("status", ""), "settled")
    issues = (f"{each.get('code')}: {each.get('message')}" for each in paths.tables(addon, "health.issues"))
    return Seen(
        ADDON + addon["addonName"],
        addon.get("addonVersion"),
        () if addon.get("status") == "CREATE_FAILED" else refs([RUNS_AS], addon, cluster),
        addon.get("addonArn") or shapes.part_of(cluster, "addon", addon["addonName"]),
        state=state,
        reason=reason("; ".join(issues)) if state == "failed" else None,
    )

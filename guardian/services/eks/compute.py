"""The roles of the compute that EKS runs for a cluster: Auto Mode's nodes, and Fargate's pods."""

from collections.abc import Iterator
from typing import Any

from guardian.model.calls import Call
from guardian.model.facts import Cleared, Gone, Set, Statement
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Says
from guardian.services.declare.slots import as_seen, slot_with
from guardian.services.eks import api, shapes
from guardian.services.iam import role_refs

AUTO_MODE = "auto-mode-role"
FARGATE = "fargate:"


def _is_off(cluster: object) -> bool:
    return str(paths.first(cluster, "ComputeConfig.Enabled")).lower() == "false"


def auto_mode(cluster: object) -> Set:
    return slot_with(
        AUTO_MODE, () if _is_off(cluster) else role_refs(paths.text(cluster, "ComputeConfig.NodeRoleArn"))
    )


def configure(call: Call, _cluster: str) -> Says:
    """A request that leaves Auto Mode on and names no role keeps the role that it had."""
    if (says := auto_mode(call.request)).refs or _is_off(call.request):
        yield says


def profile(cluster: str, values: object) -> Iterator[Set]:
    if name := paths.name(values, "FargateProfileName"):
        role = role_refs(paths.text(values, "PodExecutionRoleArn"))
        yield Set(FARGATE + name, None, role, shapes.part_of(cluster, "fargateprofile", name))


def delete_profile(call: Call, cluster: str) -> Says:
    for says in profile(cluster, call.request):
        yield Cleared(says.slot)
        yield str(says.part), Gone(lingers=True)


def read_profiles(aws: Aws, cluster: str, described: dict[str, Any]) -> Iterator[Statement]:
    owner = {"clusterName": described["name"]}
    for name in api.listed(aws, cluster, "ListFargateProfiles", "fargateProfileNames", **owner):
        which = owner | {"fargateProfileName": name}
        found = api.describe(aws, cluster, "DescribeFargateProfile", "fargateProfile", **which)
        if found and found.get("status") not in ("DELETING", "CREATE_FAILED"):
            yield from map(as_seen, profile(cluster, [which, found]))

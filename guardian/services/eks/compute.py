"""The roles of the compute that EKS runs for a cluster: Auto Mode's nodes, and Fargate's pods."""

from collections.abc import Iterator
from typing import Any

from guardian.model.calls import Call
from guardian.model.facts import Cleared, Gone, Set, Statement
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Reference, Says
from guardian.services.declare.slots import as_seen, refs
from guardian.services.eks import api, shapes
from guardian.services.iam import ROLE

AUTO_MODE = "auto-mode-role"
FARGATE = "fargate:"


NODES_RUN_AS = Reference("ComputeConfig.NodeRoleArn", ROLE, slot=AUTO_MODE)
PODS_START_AS = Reference("PodExecutionRoleArn", ROLE, slot=FARGATE)


def if_switched_off(cluster: object) -> list[Set]:
    """A cluster goes on naming the role once Auto Mode is off."""
    return [Set(AUTO_MODE)] if str(paths.first(cluster, "ComputeConfig.Enabled")).lower() == "false" else []


def profile(cluster: str, values: object) -> Iterator[Set]:
    if name := paths.name(values, "FargateProfileName"):
        role = refs([PODS_START_AS], values, cluster)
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

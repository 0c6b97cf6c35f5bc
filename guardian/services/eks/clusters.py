"""Clusters. No event reports the end of an update, so a live read is the only way to learn it."""

from collections.abc import Iterator
from typing import Any

from guardian.model.calls import Call
from guardian.model.facts import FOLLOWER, VERSION, Cleared, Seen, Set, Statement
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.model.traits import LeadsParts, OutlastsFollowers, SlowUpdates
from guardian.services import paths
from guardian.services.declare import (
    WARNING,
    Attachment,
    Fix,
    Get,
    List,
    Loss,
    Reference,
    Resource,
    Says,
    Type,
)
from guardian.services.declare.slots import as_seen, refs, slot_with
from guardian.services.ec2.security_groups import SECURITY_GROUP
from guardian.services.eks import access, addons, advice, api, compute, shapes, versions
from guardian.services.kms import KEYS
from guardian.services.reads import PartRead

_ON_KEY = Reference("EncryptionConfig.Provider.KeyArn", KEYS, slot=shapes.KEY)
_IN_GROUPS = Reference(
    "ResourcesVpcConfig.SecurityGroupIds[]|VpcConfig.SecurityGroupIds[]",
    SECURITY_GROUP,
    Loss(
        WARNING,
        "The cluster keeps running, but EKS cannot make new network interfaces for it: upgrades will fail.",
        Fix(
            "give the cluster security groups that exist",
            "eks update-cluster-config --name {name} --resources-vpc-config securityGroupIds=GROUP_IDS",
        ),
    ),
)


def _encrypted(call: Call, cluster: str) -> Says:
    # The reply has the key that an alias stood for.
    if keys := refs([_ON_KEY], call.response.get("cluster"), cluster) or refs(
        [_ON_KEY], call.request, cluster
    ):
        yield slot_with(shapes.KEY, keys)


def _settings(cluster: str, values: object) -> Iterator[Set]:
    yield Set(VERSION, paths.name(values, "Version"))
    yield from compute.if_switched_off(values)


def _created(call: Call, cluster: str) -> Says:
    """The reply has the defaults filled in. The request is there when the reply is not."""
    made = [call.response.get("cluster"), call.request]
    yield from (says for says in CLUSTER.settings(cluster, made) if says.refs)
    yield from _settings(cluster, made)
    yield from _encrypted(call, cluster)


def nodegroups_of(aws: Aws, cluster: str) -> Iterator[str]:
    listed = api.listed(aws, cluster, "ListNodegroups", "nodegroups", clusterName=shapes.names(cluster)[0])
    return (shapes.part_of(cluster, "nodegroup", name) for name in listed)


def _reading(aws: Aws, arn: str, described: dict[str, Any], hints: Hints) -> Reading:
    def version() -> Iterator[Statement]:
        asked, update = hints.asked.get(VERSION), None
        if asked and asked.id and asked.value != described.get("version"):
            update = api.describe(
                aws, arn, "DescribeUpdate", "update", name=shapes.names(arn)[0], updateId=asked.id
            )
        yield api.outcome(VERSION, described.get("version"), update)

    role = shapes.role_slot(arn, described)
    parts: dict[str, PartRead] = {VERSION: version}
    if role.state == "settled":  # Until it is up, it refuses to list these.
        parts |= {
            FOLLOWER: lambda: (Seen(FOLLOWER + group, refs=()) for group in nodegroups_of(aws, arn)),
            access.ENTRY: lambda: access.read_entries(aws, arn, described),
            access.ASSOCIATION: lambda: access.read_associations(aws, arn, described),
            compute.FARGATE: lambda: compute.read_profiles(aws, arn, described),
            addons.ADDON: lambda: addons.read(aws, arn, described, hints),
        }
    return CLUSTER.shown(
        aws, arn, described, role, *map(as_seen, compute.if_switched_off(described)), parts=parts
    )


CLUSTER: Resource = Resource(
    name="cluster",
    arn="eks:{region}:{account}:cluster/{ClusterName|Name|Cluster.Name}",
    workload=True,
    guarded=False,
    traits=(
        OutlastsFollowers(),
        SlowUpdates("version and add-ons"),
        LeadsParts({addons.ADDON + "kube-proxy": versions.proxy_skew}),
    ),
    create="CreateCluster",
    update="UpdateClusterConfig",
    delete="DeleteCluster",
    calls={
        "CreateCluster": _created,
        "UpdateClusterVersion": lambda call, _: [shapes.version_update(call)],
        "AssociateEncryptionConfig": _encrypted,
        "UpdateClusterConfig": lambda call, _: compute.if_switched_off(call.request),
        "CreateFargateProfile": lambda call, arn: compute.profile(
            arn, [call.response.get("fargateProfile"), call.request]
        ),
        "DeleteFargateProfile": compute.delete_profile,
        "CreateAccessEntry": lambda call, arn: access.entry(
            arn, [call.response.get("accessEntry"), call.request]
        ),
        "DeleteAccessEntry": access.delete_entry,
        "CreatePodIdentityAssociation UpdatePodIdentityAssociation": access.set_association,
        "DeletePodIdentityAssociation": access.delete_association,
        "CreateAddon": lambda call, arn: addons.installed(arn, [call.response.get("addon"), call.request]),
        "UpdateAddon": addons.update,
        "DeleteAddon": lambda call, arn: [Cleared(each.slot) for each in addons.installed(arn, call.request)],
    },
    get=Get(
        "DescribeCluster",
        {"name": "{name}"},
        at="cluster",
        missing="ResourceNotFoundException",
        gone_if=("status", "DELETING"),
        lingers=True,
        born="createdAt",
        tags="tags",
        then=_reading,
    ),
    listed=List("ListClusters", "clusters[]"),
    actions=(
        "eks:DescribeUpdate",
        "eks:ListNodegroups",
        "eks:ListAccessEntries",
        "eks:DescribeAccessEntry",
        "eks:ListFargateProfiles",
        "eks:DescribeFargateProfile",
        "eks:ListAddons",
        "eks:DescribeAddon",
        "eks:ListPodIdentityAssociations",
        "eks:DescribePodIdentityAssociation",
    ),
    references=(
        shapes.RUNS_AS,
        _ON_KEY,
        _IN_GROUPS,
        compute.NODES_RUN_AS,
        compute.PODS_START_AS,
        access.LETS_IN,
        access.PODS_RUN_AS,
        addons.RUNS_AS,
    ),
    advise=advice.for_cluster,
    types=(
        Type("aws_eks_cluster AWS::EKS::Cluster", slots=_settings),
        Attachment("aws_eks_addon AWS::EKS::Addon", "ClusterName", slots=addons.installed),
        Attachment("aws_eks_access_entry AWS::EKS::AccessEntry", "ClusterName", slots=access.entry),
        Attachment("aws_eks_pod_identity_association", "ClusterName", slots=access.association),
        Attachment("AWS::EKS::PodIdentityAssociation", "ClusterName", slots=access.association),
        Attachment("aws_eks_fargate_profile AWS::EKS::FargateProfile", "ClusterName", slots=compute.profile),
    ),
)

"""The roles that a cluster lets in (access entries) or hands to pods (pod identity associations)."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from guardian.model.arns import Arn, is_arn
from guardian.model.calls import Call
from guardian.model.commands import ApiCall
from guardian.model.facts import Cleared, Set, Statement
from guardian.model.kinds import last_segment
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Reference, Says
from guardian.services.declare.slots import as_seen, refs
from guardian.services.eks import api
from guardian.services.eks.shapes import names, part_of
from guardian.services.iam import ROLE, roles
from guardian.services.reads import moment

ENTRY = "access-entry:"
ASSOCIATION = "pod-identity:"

# EKS keeps the role's id. What the role may do in the cluster does not depend on its IAM policies.
# Where the principal is part of the request's path, it is logged as it was sent.
LETS_IN = Reference(
    "PrincipalArn",
    ROLE,
    find=lambda given, _: filter(is_arn, [unquote(str(given))]),
    slot=ENTRY,
    binds=True,
    acts=False,
)
PODS_RUN_AS = Reference("RoleArn|TargetRoleArn", ROLE, slot=ASSOCIATION)


def _creation(cluster: str, role: str, values: object) -> str:
    """The call that makes it again. A node's entry gets its name and groups from its type, and takes none."""
    sort = paths.name(values, "Type") or "STANDARD"
    params: dict[str, Any] = {"clusterName": names(cluster)[0], "principalArn": role, "type": sort}
    groups, username = (
        list(dict.fromkeys(paths.texts(values, "KubernetesGroups[]"))),
        paths.text(values, "Username"),
    )
    if sort == "STANDARD":
        params |= {"kubernetesGroups": groups} if groups else {}
        # The name that EKS generates is an ARN, and a caller may not give one.
        params |= {"username": username} if username and not paths.arn(username) else {}
    return ApiCall("eks", "CreateAccessEntry", params).as_document()


def entry(cluster: str, values: object) -> Iterator[Set]:
    for let_in in refs([LETS_IN], values, cluster)[:1]:
        role = let_in.arn
        whose = f"role/{Arn.parse(role).account}/{last_segment(role)}"
        part = paths.arn(values, "AccessEntryArn") or part_of(cluster, "access-entry", whose)
        yield Set(ENTRY + roles.key(role), None, (let_in,), part, _creation(cluster, role, values))


def delete_entry(call: Call, cluster: str) -> Says:
    return (Cleared(says.slot) for says in entry(cluster, call.request))


def read_entries(aws: Aws, cluster: str, described: dict[str, Any]) -> Iterator[Statement]:
    if paths.text(described, "accessConfig.authenticationMode") == "CONFIG_MAP":
        return  # Such a cluster has none, and refuses to list them.
    owner = {"clusterName": described["name"]}
    for role in filter(ROLE.owns, api.listed(aws, cluster, "ListAccessEntries", "accessEntries", **owner)):
        if found := api.describe(
            aws, cluster, "DescribeAccessEntry", "accessEntry", **owner, principalArn=role
        ):
            for says in entry(cluster, [{"principalArn": role}, found]):
                yield replace(as_seen(says), since=moment(found.get("createdAt")), rebinds=True)


def _association_slots(values: object) -> list[str]:
    """By its id, and then by its service account, for a create whose reply was not logged."""
    given, namespace, account = (
        paths.name(values, path) for path in ("AssociationId", "Namespace", "ServiceAccount")
    )
    return [
        ASSOCIATION + name for name in (given, namespace and account and f"{namespace}/{account}") if name
    ]


def association(cluster: str, values: object) -> Iterator[Set]:
    for slot in _association_slots(values)[:1] if paths.mentions(values, "RoleArn") else ():
        yield Set(slot, None, refs([PODS_RUN_AS], values, cluster), paths.arn(values, "AssociationArn"))


def set_association(call: Call, cluster: str) -> Says:
    values = call.request | paths.table(call.response, "association")
    for says in association(cluster, values):
        yield says
        yield from map(Cleared, _association_slots(values)[1:] if call.name.startswith("Update") else ())


def delete_association(call: Call, _cluster: str) -> Says:
    return map(Cleared, _association_slots([call.response.get("association"), call.request]))


def read_associations(aws: Aws, cluster: str, described: dict[str, Any]) -> Iterator[Statement]:
    owner = {"clusterName": described["name"]}
    for summary in api.listed(aws, cluster, "ListPodIdentityAssociations", "associations", **owner):
        which = owner | {"associationId": summary["associationId"]}
        if found := api.describe(aws, cluster, "DescribePodIdentityAssociation", "association", **which):
            yield from map(as_seen, association(cluster, found))

"""Clusters and node groups."""

from tests.simulation.account import Harm, arn, missing, name_of, stamp
from tests.simulation.services import LATER, ec2, iam

_MISSING = "ResourceNotFoundException"
_AMI = "AL2023_x86_64_STANDARD"
_NEW = {"status": "ACTIVE", "updates": ()}


def _release(version):
    return f"{version}.0-20260210"


def create_control_plane(account, name, key=None):
    cluster, role = arn("eks", f"cluster/{name}"), iam.create_role(account, f"{name}-control")
    extras = {"encryptionConfig": [{"provider": {"keyArn": key}}]} if key else {}
    needs = (role, key) if key else (role,)
    account.put(cluster, live=True, needs=needs, role=role, extras=extras, version="1.32", **_NEW)
    account.called("eks", "CreateCluster", {"name": name, "version": "1.32", "roleArn": role, **extras})
    return cluster


def delete_cluster(account, cluster):
    account.change(cluster, live=False, status="DELETING")
    account.called("eks", "DeleteCluster", {"name": name_of(cluster)})
    yield 120
    account.drop(cluster)


def _launching(role, template, version):
    if template is None:
        return {"needs": (role,), "extras": {}}
    extras = {"launchTemplate": {"id": template.id, "version": str(version)}}
    return {"needs": (role, *template.needs(version)), "extras": extras}


def create_cluster(account, name, nodes_version="1.32", template=None):
    cluster, group = create_control_plane(account, name), arn("eks", f"nodegroup/{name}/general")
    role = iam.create_role(account, f"{name}-nodes")
    account.put(group, live=True, role=role, version=nodes_version, **_NEW, **_launching(role, template, 1))
    request = {"name": name, "nodegroupName": "general", "version": nodes_version, "nodeRole": role}
    account.called("eks", "CreateNodegroup", request | {"amiType": _AMI} | account.get(group).extras)
    return cluster, group, (account.get(cluster).role, role)


def upgrade(account, resource, name, request, seconds, fails=False):
    update = {
        "id": account.new_id(),
        "type": "VersionUpdate",
        "status": "InProgress",
        "createdAt": stamp(account.clock()),
    }
    reply = {"update": {"id": update["id"], "params": [{"type": "Version", "value": request["version"]}]}}
    earlier = account.get(resource).updates
    account.called("eks", name, request, reply)
    still_failed = tuple(harm for harm in account.get(resource).faults if harm.rule == "update-failed")
    account.change(resource, status="UPDATING", updates=(*earlier, update), faults=still_failed)
    yield seconds
    errors = [{"errorCode": "PodEvictionFailure", "errorMessage": "Reached max retries"}] if fails else []
    account.change(
        resource,
        status="ACTIVE",
        updates=(*earlier, update | {"status": "Failed" if fails else "Successful", "errors": errors}),
        faults=(Harm("update-failed", resource),) if fails else (),
        **({} if fails else {"version": request["version"]}),
    )


def cluster_upgrade(account, rng, name):
    outcome = rng.choice(("lands", "lands", "stale release", "eviction fails", "nodes forgotten"))
    cluster, group, _ = create_cluster(
        account, name, nodes_version="1.30" if "forgotten" in outcome else "1.32"
    )
    yield LATER
    yield from upgrade(account, cluster, "UpdateClusterVersion", {"name": name, "version": "1.33"}, 300)
    request = {"name": name, "nodegroupName": "general", "version": "1.33"}
    if outcome == "stale release":
        message = f"Requested Nodegroup release version {_release('1.32')} is invalid."
        stale = request | {"releaseVersion": _release("1.32")}
        event = account.called(
            "eks", "UpdateNodegroupVersion", stale, None, "InvalidParameterException", message
        )
        account.change(group, faults=(Harm("version-mismatch", group, (event,)),))
    elif outcome == "nodes forgotten":
        account.change(group, faults=(Harm("left-behind", group),))
    else:
        yield from upgrade(
            account, group, "UpdateNodegroupVersion", request, 400, outcome == "eviction fails"
        )
    if outcome != "lands":
        yield LATER
        yield from upgrade(account, group, "UpdateNodegroupVersion", request, 400)


def _move_nodes(account, group, template, version, fails=False):
    before = account.get(group)
    after = _launching(before.role, template, version)
    request = {"name": group.split("/")[1], "nodegroupName": "general", "version": before.version}
    account.change(group, needs=(*before.needs, *after["needs"]))
    yield from upgrade(account, group, "UpdateNodegroupVersion", request | after["extras"], 400, fails)
    account.change(group, **({"needs": before.needs} if fails else after))


def new_image_for_nodes(account, rng, name):
    template = ec2.Template(account, name)
    _, group, _ = create_cluster(account, name, template=template)
    yield LATER
    number, outcome = template.add_version(), rng.choice(("lands", "lands", "fails", "never moves"))
    template.make_default(number)
    if outcome != "never moves":
        yield from _move_nodes(account, group, template, number, fails=outcome == "fails")
    if rng.random() < 0.5:
        template.delete_version(1)
    else:
        ec2.deregister(account, template.images[0])
    if outcome != "lands":
        yield LATER
        yield from _move_nodes(account, group, template, number)


def slow_destroy(account, rng, name):
    cluster, group, roles = create_cluster(account, name)
    yield LATER
    # What a destroy has begun to take apart suffers nothing from it.
    account.change(cluster, doomed=True)
    for role in roles:
        iam.detach(account, role)
    yield 2
    for resource, role, call in ((group, roles[1], "DeleteNodegroup"), (cluster, roles[0], "DeleteCluster")):
        account.change(resource, live=False, status="DELETING")
        account.called(
            "eks", call, {"name": name, **({"nodegroupName": "general"} if resource == group else {})}
        )
        yield rng.choice((200, 700, 1500))
        account.drop(resource)
        yield 10
        iam.delete_role(account, role)


def node_role_deleted(account, rng, name):
    _, _, roles = create_cluster(account, name)
    yield LATER
    role = rng.choice(roles)
    iam.delete_role(account, role)
    yield LATER
    iam.create_role(account, name_of(role))


def _owner(view, name, nodegroupName=None, addonName=None):
    if addonName:
        return view.require(arn("eks", f"addon/{name}/{addonName}"), _MISSING)
    resource = f"nodegroup/{name}/{nodegroupName}" if nodegroupName else f"cluster/{name}"
    return view.require(arn("eks", resource), _MISSING)


def _described(thing, role_field):
    return {
        "name": name_of(thing.arn),
        "status": thing.status,
        "version": thing.version,
        role_field: thing.role,
        "createdAt": stamp(thing.born),
        **thing.extras,
    }


def _describe_update(view, updateId, **owner):
    for update in _owner(view, **owner).updates:
        if update["id"] == updateId:
            return {"update": update}
    raise missing(_MISSING)


READS = {
    ("eks", "ListClusters"): lambda view: {
        "clusters": [name_of(each.arn) for each in view.under(arn("eks", "cluster/"))]
    },
    ("eks", "ListNodegroups"): lambda view, clusterName: {
        "nodegroups": [name_of(each.arn) for each in view.under(arn("eks", f"nodegroup/{clusterName}/"))]
    },
    ("eks", "DescribeCluster"): lambda view, name: {"cluster": _described(_owner(view, name), "roleArn")},
    ("eks", "DescribeNodegroup"): lambda view, clusterName, nodegroupName: {
        "nodegroup": _described(_owner(view, clusterName, nodegroupName), "nodeRole") | {"amiType": _AMI}
    },
    ("eks", "ListUpdates"): lambda view, **owner: {
        "updateIds": [update["id"] for update in _owner(view, **owner).updates]
    },
    ("eks", "DescribeUpdate"): _describe_update,
    ("ssm", "GetParameter"): lambda view, Name: {"Parameter": {"Value": _release(Name.split("/")[5])}},
}
STORIES = (cluster_upgrade, cluster_upgrade, new_image_for_nodes, slow_destroy, node_role_deleted)

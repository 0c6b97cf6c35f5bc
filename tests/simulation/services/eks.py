"""Clusters and node groups."""

from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, ec2, iam

_AMI = "AL2023_x86_64_STANDARD"


def _release(version):
    return f"{version}.0-20260210"


def create_control_plane(account, name, key=None):
    cluster, role = arn("eks", f"cluster/{name}"), iam.create_role(account, f"{name}-control")
    extras = {"encryptionConfig": [{"provider": {"keyArn": key}}]} if key else {}
    needs = (role, key) if key else (role,)
    account.put(cluster, live=True, needs=needs, role=role)
    request = {"name": name, "version": "1.32", "roleArn": role, "resourcesVpcConfig": {}}
    account.called("eks", "CreateCluster", request | extras)
    return cluster


def begin_delete(account, resource):
    """Of a cluster or a node group. It is DELETING until it vanishes."""
    _, cluster, *group = resource.split("/")
    account.change(resource, live=False)
    if group:
        account.called("eks", "DeleteNodegroup", {"clusterName": cluster, "nodegroupName": group[0]})
    else:
        account.called("eks", "DeleteCluster", {"name": cluster})
    account.lingers(resource, status="DELETING")


def delete_cluster(account, cluster):
    begin_delete(account, cluster)
    yield 120
    account.vanishes(cluster)


def _launching(role, template, version):
    if template is None:
        return {"needs": (role,), "extras": {}}
    extras = {"launchTemplate": {"id": template.id, "version": str(version)}}
    return {"needs": (role, *template.needs(version)), "extras": extras}


def create_cluster(account, name, nodes_version="1.32", template=None):
    cluster, group = create_control_plane(account, name), arn("eks", f"nodegroup/{name}/general")
    role = iam.create_role(account, f"{name}-nodes")
    account.put(group, live=True, role=role, version=nodes_version, **_launching(role, template, 1))
    request = {"clusterName": name, "nodegroupName": "general", "version": nodes_version, "nodeRole": role}
    account.called(
        "eks", "CreateNodegroup", request | {"amiType": _AMI, "subnets": []} | account.get(group).extras
    )
    return cluster, group, (account.get(cluster).role, role)


def slow_update(account, resource, name, request, seconds, fails, params=()):
    """Returns the id of the call's event."""
    update_id = account.new_id()
    event = account.called("eks", name, request, {"update": {"id": update_id, "params": params}})
    account.recorded.without_event("eks", "update_runs", resource, update_id)
    yield seconds
    errors = [{"errorCode": "PodEvictionFailure", "errorMessage": "Reached max retries"}] if fails else []
    account.recorded.without_event("eks", "update_ends", resource, update_id, errors)
    return event


def upgrade(account, resource, name, request, seconds, fails=False):
    still_failed = tuple(harm for harm in account.get(resource).faults if harm.rule == "update-failed")
    account.change(resource, faults=still_failed)
    params = [{"type": "Version", "value": request["version"]}]
    yield from slow_update(account, resource, name, request, seconds, fails, params)
    account.change(
        resource,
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
    request = {"clusterName": name, "nodegroupName": "general", "version": "1.33"}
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
    request = {"clusterName": group.split("/")[1], "nodegroupName": "general", "version": before.version}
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
    for resource, role in ((group, roles[1]), (cluster, roles[0])):
        begin_delete(account, resource)
        yield rng.choice((200, 700, 1500))
        account.vanishes(resource)
        yield 10
        iam.delete_role(account, role)


def node_role_deleted(account, rng, name):
    _, _, roles = create_cluster(account, name)
    yield LATER
    role = rng.choice(roles)
    iam.delete_role(account, role)
    yield LATER
    iam.create_role(account, name_of(role))


STORIES = (cluster_upgrade, cluster_upgrade, new_image_for_nodes, slow_destroy, node_role_deleted)

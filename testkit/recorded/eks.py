from testkit.recorded.account import Service, Table

_MISSING = "ResourceNotFoundException"


def _cluster(request):
    return request.get("clusterName") or request["name"]


def _part(noun, field):
    """The calls that create, delete, describe and list one sort of a cluster's parts."""

    def create(self, request, reply):
        part = request | reply.get(noun, {}) | {"status": "ACTIVE", "createdAt": self.now}
        self.parts[_cluster(request), noun, part[field]] = part | {"updates": Table(_MISSING)}

    def delete(self, request, reply):
        self.parts.delete((_cluster(request), noun, request[field]))

    def describe(self, request):
        return {noun: self.parts[_cluster(request), noun, request[field]]}

    def names(self, request):
        found = [key[2] for key in self.parts if key[:2] == (_cluster(request), noun)]
        return dict.fromkeys(("nodegroups", "addons", "accessEntries", "fargateProfileNames"), found) | {
            "associations": [{field: name} for name in found]
        }

    return create, delete, describe, names


class Eks(Service):
    """An update lands at once, unless a state event later says that it failed, or `update_runs` is called."""

    client = "eks"

    def __init__(self, account):
        super().__init__(account)
        self.clusters, self.parts = Table(_MISSING), Table(_MISSING)

    create_nodegroup, delete_nodegroup, describe_nodegroup, list_nodegroups = _part(
        "nodegroup", "nodegroupName"
    )
    create_addon, delete_addon, describe_addon, list_addons = _part("addon", "addonName")
    create_access_entry, delete_access_entry, describe_access_entry, list_access_entries = _part(
        "accessEntry", "principalArn"
    )
    create_fargate_profile, delete_fargate_profile, describe_fargate_profile, list_fargate_profiles = _part(
        "fargateProfile", "fargateProfileName"
    )

    (
        create_pod_identity_association,
        delete_pod_identity_association,
        describe_pod_identity_association,
        list_pod_identity_associations,
    ) = _part("association", "associationId")

    def locate(self, arn):
        kind, cluster, *names = arn.rpartition(":")[2].split("/")
        return (self.parts, (cluster, kind, names[0])) if names else (self.clusters, cluster)

    def respelled(self, request):
        return {"clusterName": request.get("name")} | request

    def create_cluster(self, request, reply):
        made = {"status": "ACTIVE", "createdAt": self.now, "updates": Table(_MISSING)}
        self.clusters[request["name"]] = request | reply.get("cluster", {}) | made

    def _update(self, resource, request, reply):
        resource["before"] = {name: resource.get(name) for name in request}
        resource.update(request, status="ACTIVE")
        if "update" in reply:
            done = (
                {"type": "VersionUpdate"} | reply["update"] | {"status": "Successful", "createdAt": self.now}
            )
            resource["updates"][done["id"]] = done

    def update_runs(self, arn, update_id):
        """The update just asked for takes time, and until it ends the resource shows what it had."""
        table, key = self.locate(arn)
        resource = table[key]
        resource["after"] = {name: resource[name] for name in resource["before"]}
        resource.update(resource["before"], status="UPDATING")
        resource["updates"][update_id]["status"] = "InProgress"

    def update_ends(self, arn, update_id, errors):
        table, key = self.locate(arn)
        resource = table[key]
        resource.update({} if errors else resource["after"], status="ACTIVE")
        resource["updates"][update_id] |= {"status": "Failed" if errors else "Successful", "errors": errors}

    def update_cluster_version(self, request, reply):
        self._update(self.clusters[request["name"]], request, reply)

    update_cluster_config = update_cluster_version

    def delete_cluster(self, request, reply):
        self.clusters.delete(request["name"])

    def update_nodegroup_version(self, request, reply):
        self._update(self.describe_nodegroup(request)["nodegroup"], request, reply)

    def update_addon(self, request, reply):
        self._update(self.describe_addon(request)["addon"], request, reply)

    def update_pod_identity_association(self, request, reply):
        self.describe_pod_identity_association(request)["association"].update(request)

    def on_event(self, name, detail, resources):
        if name == "EKS Addon Update Failed":
            self.amend(resources[0], {"status": "UPDATE_FAILED"})

    def describe_cluster(self, request):
        return {"cluster": self.clusters[request["name"]]}

    def list_clusters(self, request):
        return {"clusters": list(self.clusters)}

    def _updates(self, request):
        for noun in ("nodegroup", "addon"):
            if f"{noun}Name" in request:
                return self.parts[request["name"], noun, request[f"{noun}Name"]]["updates"]
        return self.clusters[request["name"]]["updates"]

    def list_updates(self, request):
        return {"updateIds": list(self._updates(request))}

    def describe_update(self, request):
        return {"update": self._updates(request)[request["updateId"]]}

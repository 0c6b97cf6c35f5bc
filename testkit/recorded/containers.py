"""ECR, ECS, and the scaling of its services."""

from guardian.model.errors import AwsError
from testkit.recorded.account import Service, Table, chosen, last_name

_DRAINING = 240
"""Seconds for which a deleted service is DRAINING."""


class Ecr(Service):
    client = "ecr"

    def __init__(self, account):
        super().__init__(account)
        self.images, self.cached = (
            Table("ImageNotFoundException"),
            Table("PullThroughCacheRuleNotFoundException"),
        )

    def find(self, repository, which):
        tagged = (
            digest
            for (name, digest), image in self.images.items()
            if name == repository and which.get("imageTag") in image["imageTags"]
        )
        return self.images[repository, which.get("imageDigest") or next(tagged, None)]

    def get_repository_policy(self, request):
        raise AwsError("GetRepositoryPolicy", "RepositoryPolicyNotFoundException", "It has no policy")

    def resolved(self, uri):
        """The URI by digest of the image that a tag leads to now, if the events show it."""
        location, _, tag = uri.partition(":")
        try:
            return f"{location}@{self.find(location.partition('/')[2], {'imageTag': tag})['imageDigest']}"
        except AwsError:
            return None

    def _push(self, repository, digest, tag):
        for (name, _), image in self.images.items():
            image["imageTags"] -= {tag} if name == repository else set()
        made = {"imageDigest": digest, "imageTags": set(), "imagePushedAt": self.now}
        self.images.setdefault((repository, digest), made)["imageTags"].add(tag)

    def put_image(self, request, reply):
        self._push(request["repositoryName"], reply["image"]["imageId"]["imageDigest"], request["imageTag"])

    def batch_delete_image(self, request, reply):
        for which in request["imageIds"]:
            image = self.find(request["repositoryName"], which)
            image["imageTags"] -= {which.get("imageTag")}
            if "imageDigest" in which or not image["imageTags"]:
                self.images.delete((request["repositoryName"], image["imageDigest"]))

    def delete_repository(self, request, reply):
        for key in [key for key in self.images if key[0] == request["repositoryName"]]:
            self.images.delete(key)

    def update_image_storage_class(self, request, reply):
        status = "ARCHIVED" if request["targetStorageClass"] == "ARCHIVE" else "ACTIVE"
        self.find(request["repositoryName"], request["imageId"])["imageStatus"] = status

    def create_pull_through_cache_rule(self, request, reply):
        self.cached[request["ecrRepositoryPrefix"]] = request

    def delete_pull_through_cache_rule(self, request, reply):
        self.cached.delete(request["ecrRepositoryPrefix"])

    def on_event(self, name, detail, resources):
        if name == "ECR Pull Through Cache Action":
            self.create_pull_through_cache_rule({"ecrRepositoryPrefix": detail["ecr-repository-prefix"]}, {})
            self._push(detail["repository-name"], detail["image-digest"], detail["image-tag"])
        for action in detail.get("lifecycleEventImageActions", ()):
            self.images.delete((detail["repositoryName"], action["lifecycleEventImage"]["digest"]))

    def describe_images(self, request):
        found = (self.find(request["repositoryName"], each) for each in request.get("imageIds", ()))
        return {"imageDetails": [each | {"imageTags": sorted(each["imageTags"])} for each in found]}

    def describe_pull_through_cache_rules(self, request):
        return {"pullThroughCacheRules": [self.cached[prefix] for prefix in request["ecrRepositoryPrefixes"]]}


def _cluster(request):
    return last_name(request.get("cluster", "default"))


class Ecs(Service):
    """A deployment completes at once, on the digests that its tags led to, unless an event says it runs."""

    client = "ecs"

    def __init__(self, account):
        super().__init__(account)
        self.services, self.revisions = Table("ServiceNotFoundException"), {}
        self.definitions = Table("ClientException", message="Unable to describe task definition.")

    def register_task_definition(self, request, reply):
        definition = request | reply["taskDefinition"]
        self.definitions[last_name(definition["taskDefinitionArn"])] = definition

    def deregister_task_definition(self, request, reply):
        self.definitions[last_name(request["taskDefinition"])]["status"] = "INACTIVE"

    def create_service(self, request, reply):
        made = {"status": "ACTIVE", "createdAt": self.now, "desiredCount": 1, "taskSets": [], "history": []}
        made["serviceArn"] = self.arn(f"service/{_cluster(request)}/{request['serviceName']}")
        self.services[request["serviceName"]] = made
        self.update_service(request | {"service": request["serviceName"]}, reply)

    def update_service(self, request, reply):
        service = self.services[last_name(request["service"])]
        service |= request
        is_rolling = service.get("deploymentController", {}).get("type", "ECS") == "ECS"
        if is_rolling and ("taskDefinition" in request or request.get("forceNewDeployment")):
            definition = self.definitions[last_name(service["taskDefinition"])]
            replied = reply.get("service", {}).get("deployments")
            deployment = {
                "id": replied[0]["id"] if replied else f"ecs-svc/{len(self.revisions)}",
                "taskDefinition": definition["taskDefinitionArn"],
            }
            images = list(map(self._pinned, definition["containerDefinitions"]))
            self.revisions[last_name(deployment["id"])] = deployment | {
                "containerImages": images,
                "loadBalancers": service.get("loadBalancers"),
            }
            state = {"status": "PRIMARY", "rolloutState": "COMPLETED", "createdAt": self.now}
            service |= {"before": service.get("deployments", []), "deployments": [deployment | state]}
            service["history"].append({"status": "SUCCESSFUL", "createdAt": self.now})

    def on_event(self, name, detail, resources):
        service = self.services[last_name(resources[0])]
        primary, history = service["deployments"][0], service["history"][-1]
        match detail["eventName"].removeprefix("SERVICE_DEPLOYMENT_"):
            case "IN_PROGRESS" if "rolling back" in detail.get("reason", ""):
                returning = service["before"][0] | {"rolloutState": "IN_PROGRESS"}
                service["deployments"] = [returning, primary | {"status": "ACTIVE", "rolloutState": "FAILED"}]
                service["taskDefinition"], history["status"] = (
                    returning["taskDefinition"],
                    "ROLLBACK_IN_PROGRESS",
                )
            case "IN_PROGRESS":
                older = [each | {"status": "ACTIVE"} for each in service["before"]]
                service["deployments"] = [primary | {"rolloutState": "IN_PROGRESS"}, *older]
                history["status"] = "IN_PROGRESS"
            case "COMPLETED":
                service["deployments"] = [primary | {"rolloutState": "COMPLETED"}]
                history["status"] = history["status"].replace("IN_PROGRESS", "SUCCESSFUL")

    def _pinned(self, container):
        resolved = self.account.services["ecr"].resolved(container["image"])
        return {"containerName": container["name"], "imageDigest": resolved and resolved.partition("@")[2]}

    def create_task_set(self, request, reply):
        made = request | reply["taskSet"] | {"status": "ACTIVE", "createdAt": self.now}
        self.delete_task_set(request | {"taskSet": made["id"]}, reply)
        self.services[last_name(request["service"])]["taskSets"].append(made)

    update_task_set = create_task_set

    def delete_task_set(self, request, reply):
        service = self.services[last_name(request["service"])]
        service["taskSets"] = [each for each in service["taskSets"] if each["id"] != request["taskSet"]]

    def delete_service(self, request, reply):
        self.services[last_name(request["service"])] |= {"status": "DRAINING", "deleted": self.now}
        self.account.services["application-autoscaling"].forget(last_name(request["service"]))

    def describe_services(self, request):
        service = self.services.get(last_name(request["services"][0]))
        if service and "deleted" in service and (self.now - service["deleted"]).total_seconds() >= _DRAINING:
            service = service | {"status": "INACTIVE"}
        return {"services": [service]} if service else {"failures": [{"reason": "MISSING"}]}

    def list_clusters(self, request):
        return {"clusterArns": sorted({self.arn(f"cluster/{_cluster(it)}") for it in self.services.values()})}

    def list_services(self, request):
        active = (each for each in self.services.values() if each["status"] == "ACTIVE")
        return {"serviceArns": [each["serviceArn"] for each in active if _cluster(each) == _cluster(request)]}

    def list_service_deployments(self, request):
        return {"serviceDeployments": self.services[last_name(request["service"])]["history"]}

    def describe_task_definition(self, request):
        return {"taskDefinition": self.definitions[last_name(request["taskDefinition"])]}

    def describe_service_revisions(self, request):
        return {"serviceRevisions": chosen(self.revisions, map(last_name, request["serviceRevisionArns"]))}


class ApplicationAutoScaling(Service):
    client = "application-autoscaling"
    source = "autoscaling"

    def __init__(self, account):
        super().__init__(account)
        self.targets, self.policies = {}, {}

    def forget(self, service):
        self.targets.pop(service, None)
        self.policies.pop(service, None)

    def register_scalable_target(self, request, reply):
        self.targets.setdefault(last_name(request["ResourceId"]), {}).update(request)

    def deregister_scalable_target(self, request, reply):
        self.forget(last_name(request["ResourceId"]))

    def put_scaling_policy(self, request, reply):
        if "ResourceId" in request:  # EC2 Auto Scaling has a call of the same name.
            self.policies.setdefault(last_name(request["ResourceId"]), {})[request["PolicyName"]] = request

    def delete_scaling_policy(self, request, reply):
        del self.policies[last_name(request["ResourceId"])][request["PolicyName"]]

    def describe_scalable_targets(self, request):
        return {"ScalableTargets": chosen(self.targets, list(map(last_name, request.get("ResourceIds", ()))))}

    def describe_scaling_policies(self, request):
        return {"ScalingPolicies": list(self.policies.get(last_name(request["ResourceId"]), {}).values())}

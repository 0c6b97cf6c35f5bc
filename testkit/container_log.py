"""Timelines of images, and of what runs them."""

from testkit.checked_log import CheckedLog
from testkit.containers import REGISTRY
from testkit.emulator import ACCOUNT, REGION

KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"


def arn(service, resource):
    return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"


def digest(build):
    return "sha256:" + str(build) * 64


def image(build):
    return f"{REPOSITORY}@{digest(build)}"


REPOSITORY = arn("ecr", "repository/team/web")
SERVICE = arn("ecs", "service/main/web")
FUNCTION = arn("lambda", "function:api")
URI = f"{REGISTRY}/team/web"


class ContainerLog(CheckedLog):
    """All of one repository, `team/web`, one service, `web`, and one function, `api`."""

    def push(self, build, *tags):
        for tag in tags:
            reply = {"image": {"imageId": {"imageDigest": digest(build), "imageTag": tag}}}
            self.ecr("PutImage", reply, repositoryName="team/web", imageManifest="{}", imageTag=tag)

    def untag(self, build, tag):
        reply = {"imageIds": [{"imageDigest": digest(build), "imageTag": tag}], "failures": []}
        return self.ecr("BatchDeleteImage", reply, repositoryName="team/web", imageIds=[{"imageTag": tag}])

    def delete_image(self, build, *tags):
        which = {"imageDigest": digest(build)}
        reply = {"imageIds": [which | {"imageTag": tag} for tag in tags] or [which], "failures": []}
        return self.ecr("BatchDeleteImage", reply, repositoryName="team/web", imageIds=[which])

    def delete_repository(self):
        return self.ecr("DeleteRepository", repositoryName="team/web", force=True)

    def expire(self, build, *tags, name="PolicyExecutionEvent"):
        action = {"lifecycleEventImage": {"digest": digest(build), "tagList": list(tags)}, "rulePriority": 1}
        self.service_event("ecr", name, repositoryName="team/web", lifecycleEventImageActions=[action])

    def image_action(self, action, build, tag=None, result="SUCCESS"):
        detail = {"action-type": action, "repository-name": "team/web", "image-digest": digest(build)}
        self.state("ecr", "ECR Image Action", result=result, **detail, **({"image-tag": tag} if tag else {}))

    def register(self, revision, which=":r1", *, role="task", **container):
        definition = {
            "family": "web",
            "taskRoleArn": arn("iam", f"role/{role}"),
            "executionRoleArn": "execution",
            "containerDefinitions": [{"name": "app", "image": URI + which, **container}],
        }
        made = {"taskDefinitionArn": arn("ecs", f"task-definition/web:{revision}"), "revision": revision}
        return self.ecs("RegisterTaskDefinition", {"taskDefinition": definition | made}, **definition)

    def create_service(self, **params):
        params = {
            "cluster": "main",
            "serviceName": "web",
            "taskDefinition": "web:1",
            "desiredCount": 2,
        } | params
        return self.ecs("CreateService", _service(1, 1, "IN_PROGRESS"), **params)

    def update_service(self, deployment, revision, rollout="IN_PROGRESS", **params):
        reply = _service(deployment, revision, rollout)
        return self.ecs("UpdateService", reply, cluster="main", service="web", **params)

    def deployment(self, number, outcome, reason="ECS deployment circuit breaker: tasks failed to start."):
        detail = {"eventName": f"SERVICE_DEPLOYMENT_{outcome}", "deploymentId": f"ecs-svc/{number}"}
        detail |= {} if outcome == "COMPLETED" else {"reason": reason}
        self.wait(240).state("ecs", "ECS Deployment State Change", **detail)
        self.events[-1]["resources"] = [SERVICE]

    def running_service(self, which=":r1", **container):
        self.register(1, which, **container)
        self.create_service()
        self.deployment(1, "COMPLETED")
        return self.wait()

    def function(self, operation, version="$LATEST", has=(), **params):
        reply = {"FunctionName": "api", "Role": arn("iam", "role/api"), "PackageType": "Image"}
        reply |= {"Version": version, **dict(has)}
        return self.call("lambda", operation, {"FunctionName": "api", **params}, reply)

    def running_function(self, which=":r1", **params):
        code = {"PackageType": "Image", "Code": {"ImageUri": URI + which}}
        self.function("CreateFunction", Role=arn("iam", "role/api"), **code, **params)
        return self.wait()

    def lambda_(self, operation, reply=None, **params):
        return self.call("lambda", operation, params, reply)

    def model(self, name, which=":r1"):
        role = arn("iam", "role/serving")
        self.sagemaker(
            "CreateModel", ModelName=name, ExecutionRoleArn=role, Containers=[{"Image": URI + which}]
        )


def _service(deployment, revision, rollout):
    definition = arn("ecs", f"task-definition/web:{revision}")
    primary = {"id": f"ecs-svc/{deployment}", "status": "PRIMARY", "rolloutState": rollout}
    deployments = [primary | {"taskDefinition": definition}]
    return {"service": {"serviceArn": SERVICE, "taskDefinition": definition, "deployments": deployments}}

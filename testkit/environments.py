"""Workloads on an emulator whose environments name resources, beside values that must never get out."""

import hashlib

from testkit.emulator import create_function
from testkit.plans import arn

SECRETS = {
    "PASSWORD": "planted-hunter2",
    "DATABASE": "postgres://app:planted-swordfish@db.example.com/app",
    "LOOKS_LIKE_A_QUEUE": arn("sqs", "planted-letmein"),
    "LOOKS_LIKE_A_BUCKET": "s3://planted-opensesame/key",
}


def leaks(text):
    """The planted values in a text, whole, in part or as a digest."""
    values = [each.encode() for each in SECRETS.values()]
    digests = [
        hashlib.new(name, each).hexdigest()[:8] for each in values for name in ("md5", "sha1", "sha256")
    ]
    return [each for each in ("planted", *digests) if each in text]


def function(aws, name, **variables):
    return create_function(aws, name, Environment={"Variables": SECRETS | variables})["FunctionArn"]


def task_definition(aws, name, secrets=(), **variables):
    container = {"name": "app", "image": "nginx", "memory": 128}
    container["environment"] = [{"name": key, "value": it} for key, it in (SECRETS | variables).items()]
    container["secrets"] = [{"name": "TOKEN", "valueFrom": each} for each in secrets]
    made = aws.client("ecs").register_task_definition(family=name, containerDefinitions=[container])
    return made["taskDefinition"]["taskDefinitionArn"]


def service(aws, name, secrets=(), **variables):
    ecs = aws.client("ecs")
    ecs.create_cluster(clusterName=name)
    settings = {"taskDefinition": task_definition(aws, name, secrets, **variables), "desiredCount": 1}
    return ecs.create_service(cluster=name, serviceName=name, **settings)["service"]["serviceArn"]

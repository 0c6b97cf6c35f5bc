"""Timelines of roles, functions and clusters, on top of those of containers."""

import json

from testkit.container_log import ContainerLog, arn

BASIC = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
CLUSTER = arn("eks", "cluster/prod")
QUEUE = arn("sqs", "jobs")
QUEUE_URL = "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
UUID = "a1b2c3d4-5678-90ab-cdef-111111111111"
MAPPING = arn("lambda", f"event-source-mapping:{UUID}")


def role(name):
    return arn("iam", f"role/{name}")


def allowing(*actions, **more):
    return json.dumps(
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, **more}]}
    )


class AccountLog(ContainerLog):
    """All of one function, `api`, one queue, `jobs`, and one cluster, `prod`."""

    def make_role(self, name, **principal):
        trust = allowing("sts:AssumeRole", Principal=principal or {"Service": "lambda.amazonaws.com"})
        self.iam("CreateRole", RoleName=name, AssumeRolePolicyDocument=trust)
        return self.iam("AttachRolePolicy", RoleName=name, PolicyArn=BASIC)

    def strip(self, name):
        return self.iam("DetachRolePolicy", RoleName=name, PolicyArn=BASIC)

    def drop_role(self, name):
        self.strip(name)
        return self.iam("DeleteRole", RoleName=name)

    def make_function(self, has_variables=False):
        variables = {"Variables": {"A": "1"} if has_variables else {}}
        record = self.zipped("CreateFunction", Role=role("api"), Code={}, Environment=variables)
        record["requestParameters"]["environment"] = {"variables": variables["Variables"]}
        return record

    def zipped(self, operation, version="$LATEST", runs_as="api", **params):
        reply = {"FunctionArn": arn("lambda", "function:api"), "Role": role(runs_as), "PackageType": "Zip"}
        return self.function(operation, version, reply, **params)

    def running_api(self):
        self.make_role("api")
        self.make_function()
        return self.wait()

    def replace_function(self, after=0):
        self.lambda_("DeleteFunction", FunctionName="api")
        self.wait(after).make_function()
        return self

    def point(self, version, operation="UpdateAlias"):
        return self.lambda_(operation, FunctionName="api", Name="live", FunctionVersion=str(version))

    def make_mapping(self, function="api", source=QUEUE):
        self.sqs("CreateQueue", QueueName="jobs")
        reply = {"UUID": UUID, "EventSourceArn": source, "FunctionArn": arn("lambda", f"function:{function}")}
        self.lambda_("CreateEventSourceMapping", reply, FunctionName=function, EventSourceArn=source)
        return self.wait()

    def running_cluster(self, version="1.33", **params):
        self.make_role("cluster")
        self.eks(
            "CreateCluster",
            name="prod",
            version=version,
            roleArn=role("cluster"),
            resourcesVpcConfig={},
            **params,
        )
        return self.wait()

    def upgrade_cluster(self, version):
        reply = {"update": {"id": f"to-{version}", "status": "InProgress"}}
        self.eks("UpdateClusterVersion", reply, name="prod", version=version)
        return self.wait()

    def events_(self, operation, **params):
        return self.call("events", operation, params, None)

    def scaling(self, operation, **params):
        which = {"ResourceId": "service/main/web", "ScalableDimension": "ecs:service:DesiredCount"}
        return self.call(
            "application-autoscaling", operation, {"ServiceNamespace": "ecs", **which, **params}, None
        )

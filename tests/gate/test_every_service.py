"""The gate names no service, so each one's dangerous calls are tried here."""

import json

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError

from guardian.services import enabled
from testkit import containers, fleet, triggers
from tests.gate.deploys import arn, refusal_of

TRIED_ELSEWHERE = {
    "DeleteDBCluster",
    "DeleteDBInstance",
    "DeleteEndpointConfig",
    "DeleteModel",
    "DeleteRolePolicy",
    "DeleteStateMachine",
    "DeleteTable",
    "DetachRolePolicy",
    "UpdateNodegroupVersion",
}


def in_use(aws):
    """Each call, and the name of the workload that it would harm."""
    image, balanced = fleet.image(aws, "base"), fleet.target_group(aws, "web")
    template = fleet.template(
        aws, "web", ImageId=image, IamInstanceProfile={"Arn": fleet.profile(aws, "web")}
    )
    fleet.group(aws, "web", template, "1", TargetGroupARNs=[balanced])
    aws.client("ec2").create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData={})
    aws.client("ec2").modify_launch_template(LaunchTemplateId=template, DefaultVersion="2")
    key = fleet.key(aws, "alias/data")
    fleet.secret(aws, "password", "alias/data")
    provider = fleet.provider(aws, "ci.example.com")
    fleet.use_role(aws, fleet.role(aws, "pipeline", provider))
    digest = containers.push(aws, "shop", "r1")
    containers.service(aws, "storefront", "shop:r1")
    queue, url = containers.queue(aws, "receipts")
    containers.mapping(aws, "mailer", queue)
    topic, group = triggers.topic(aws, "pages"), triggers.security_group(aws, "legacy")
    triggers.alarm(aws, "errors", topic)
    triggers.configured_group(aws, "legacy", ImageId=fleet.image(aws, "legacy"), SecurityGroups=[group])
    aws.client("lambda").create_alias(FunctionName="mailer", Name="live", FunctionVersion="$LATEST")
    triggers.rule(aws, "nightly", arn("lambda", "function:mailer:live"))
    secrets = [fleet.secret(aws, "till", key), triggers.parameter(aws, "/till/token")]
    revision = triggers.needy_service(aws, "till", secrets, "/ecs/till", fleet.target_group(aws, "till"))
    task = {"RoleArn": fleet.role(aws, "batch"), "EcsParameters": {"TaskDefinitionArn": revision}}
    triggers.rule(aws, "batch", arn("ecs", "cluster/till"), **task)
    emptied = {"QueueUrl": url, "Attributes": {"Policy": ""}}
    policy = {
        "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Principal": "*", "Resource": queue}]
    }
    aws.client("sqs").set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
    aws.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue)
    shop = {"repositoryName": "shop"}
    return [
        ("ec2", "DeleteLaunchTemplate", {"LaunchTemplateId": template}, "web"),
        ("ec2", "DeleteLaunchTemplate", {"LaunchTemplateName": "web"}, "web"),
        ("ec2", "DeleteLaunchTemplateVersions", {"LaunchTemplateName": "web", "Versions": ["1"]}, "web"),
        ("ec2", "DeregisterImage", {"ImageId": image}, "web"),
        ("ec2", "DisableImage", {"ImageId": image}, "web"),
        ("elbv2", "DeleteTargetGroup", {"TargetGroupArn": balanced}, "web"),
        ("iam", "DeleteRole", {"RoleName": "web"}, "web"),
        ("iam", "DeleteInstanceProfile", {"InstanceProfileName": "web"}, "web"),
        ("iam", "RemoveRoleFromInstanceProfile", {"InstanceProfileName": "web", "RoleName": "web"}, "web"),
        ("iam", "DeleteOpenIDConnectProvider", {"OpenIDConnectProviderArn": provider}, "pipeline"),
        ("kms", "DisableKey", {"KeyId": key}, "password"),
        ("kms", "ScheduleKeyDeletion", {"KeyId": key.rpartition("/")[2]}, "password"),
        ("ecr", "BatchDeleteImage", shop | {"imageIds": [{"imageTag": "r1"}]}, "storefront"),
        ("ecr", "BatchDeleteImage", shop | {"imageIds": [{"imageDigest": digest}]}, "storefront"),
        ("kms", "DeleteImportedKeyMaterial", {"KeyId": key}, "password"),
        (
            "ecr",
            "UpdateImageStorageClass",
            shop | {"imageId": {"imageTag": "r1"}, "targetStorageClass": "ARCHIVE"},
            "storefront",
        ),
        ("ecr", "DeleteRepository", shop | {"force": True}, "storefront"),
        ("sqs", "DeleteQueue", {"QueueUrl": url}, "mapping"),
        ("sqs", "SetQueueAttributes", emptied, "pages"),
        ("sns", "DeleteTopic", {"TopicArn": topic}, "errors"),
        ("ec2", "DeleteSecurityGroup", {"GroupId": group}, "legacy"),
        ("lambda", "DeleteAlias", {"FunctionName": "mailer", "Name": "live"}, "nightly"),
        ("lambda", "DeleteFunction", {"FunctionName": "mailer"}, "nightly"),
        ("ecs", "DeregisterTaskDefinition", {"taskDefinition": "till:1"}, "batch"),
        ("secretsmanager", "DeleteSecret", {"SecretId": "till"}, "till"),
        ("ssm", "DeleteParameter", {"Name": "/till/token"}, "till"),
        ("ssm", "DeleteParameters", {"Names": ["/till/token"]}, "till"),
        ("logs", "DeleteLogGroup", {"logGroupName": "/ecs/till"}, "till"),
    ]


def test_every_dangerous_call_is_refused_in_use_and_passes_otherwise(run, shimmed):
    calls = in_use(shimmed)
    dangerous = {name for service in enabled() for name in service.dangerous}
    assert dangerous <= {name for _, name, *_ in calls} | TRIED_ELSEWHERE
    containers.push(shimmed, "shop", "old", build="2")
    fleet.template(shimmed, "spare")
    spare_key, (_, spare_queue) = fleet.key(shimmed), containers.queue(shimmed, "spare")

    def deploy(script):
        for service, name, parameters, user in calls:
            message = refusal_of(getattr(script.client(service), xform_name(name)), **parameters)
            assert user in message.partition("in use by")[2]
        with pytest.raises(ClientError, match="DryRunOperation"):
            script.ec2.delete_launch_template(LaunchTemplateName="web", DryRun=True)
        script.ec2.delete_launch_template(LaunchTemplateName="spare")
        script.kms.schedule_key_deletion(KeyId=spare_key)
        script.ecr.batch_delete_image(repositoryName="shop", imageIds=[{"imageTag": "old"}])
        script.sqs.delete_queue(QueueUrl=spare_queue)

    assert run(deploy, "--wait", 0, "--strict").status == 0


def test_a_group_that_this_run_is_draining_does_not_stop_its_destroy(run, shimmed):
    template = fleet.template(shimmed, "web", IamInstanceProfile={"Arn": fleet.profile(shimmed, "web")})
    fleet.group(shimmed, "web", template)

    def destroy(script):
        refusal_of(script.iam.delete_role_policy, RoleName="web", PolicyName="work")
        script.autoscaling.update_auto_scaling_group(AutoScalingGroupName="web", MinSize=0, MaxSize=0)
        script.iam.delete_role_policy(RoleName="web", PolicyName="work")
        script.autoscaling.delete_auto_scaling_group(AutoScalingGroupName="web")

    result = run(destroy, "--wait", 0)
    assert result.status == 0
    assert "stripped-in-use" not in result.err


def test_allowing_the_image_that_a_refusal_names_covers_a_delete_by_tag(run, shimmed):
    digest = containers.push(shimmed, "shop", "r1")
    containers.service(shimmed, "storefront", "shop:r1")

    def delete(script):
        script.ecr.batch_delete_image(repositoryName="shop", imageIds=[{"imageTag": "r1"}])

    result = run(delete, "--allow", arn("ecr", f"repository/shop@{digest}"))
    assert "as --allow says" in result.err
    assert "Holding" not in result.err


def test_a_loss_that_is_only_a_warning_and_a_delete_that_aws_refuses_are_not_held(run, shimmed):
    topic, group = triggers.topic(shimmed, "pages"), triggers.security_group(shimmed, "web")
    triggers.alarm(shimmed, "errors", topic)
    triggers.configured_group(shimmed, "web", ImageId=fleet.image(shimmed, "web"), SecurityGroups=[group])
    ec2 = shimmed.client("ec2")
    ec2.create_network_interface(SubnetId=ec2.describe_subnets()["Subnets"][0]["SubnetId"], Groups=[group])
    shimmed.deny("ec2:DeleteSecurityGroup")  # moto would delete it, where AWS says DependencyViolation.

    def deploy(script):
        script.client("sns").delete_topic(TopicArn=topic)
        with pytest.raises(ClientError):
            script.ec2.delete_security_group(GroupId=group)

    result = run(deploy, "--wait", 0)
    assert "alarm errors" in result.err
    assert {"sns:DeleteTopic", "ec2:DeleteSecurityGroup"} <= {call.action for call in shimmed.calls}

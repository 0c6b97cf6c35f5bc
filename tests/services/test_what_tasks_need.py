"""An ECS service's target groups, and the secrets, parameters and log group that its tasks start with."""

import pytest

from testkit.container_log import SERVICE, arn
from testkit.verdicts import brief, deleted, watched

SECRET, PARAMETER = arn("secretsmanager", "secret:prod/db-AbC123"), arn("ssm", "parameter/prod/token")
LOGS, GROUP = arn("logs", "log-group:/ecs/web"), arn("elasticloadbalancing", "targetgroup/web/01")


def secret(given):
    return {"secrets": [{"name": "S", "valueFrom": given}]}


def logging(**more):
    return {"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "/ecs/web", **more}}}


DELETES = {
    SECRET: lambda log: log.secretsmanager("DeleteSecret", {"ARN": SECRET}, SecretId="prod/db"),
    PARAMETER: lambda log: log.ssm("DeleteParameters", Names=["/other", "/prod/token"]),
    LOGS: lambda log: log.logs("DeleteLogGroup", logGroupName="/ecs/web"),
}
NEEDS = [
    (SECRET, secret(f"{SECRET}:password::")),
    (SECRET, {"repositoryCredentials": {"credentialsParameter": SECRET}}),
    (SECRET, {"repositoryCredentials": {"credentialsParameter": "prod/db"}}),
    (PARAMETER, secret(PARAMETER)),
    (PARAMETER, secret("/prod/token")),
    (LOGS, logging()),
]


def lost(findings):
    return [each for each in findings if each["rule"] == "deleted-in-use"]


@pytest.mark.parametrize(("needed", "container"), NEEDS)
def test_its_loss_is_critical(log, replay, needed, container):
    DELETES[needed](log.running_service(**container))
    [found] = replay(log)
    assert (found["resource"], found["affected"], found["severity"]) == (needed, [SERVICE], "critical")


@pytest.mark.parametrize("options", [{"awslogs-create-group": "true"}, {"awslogs-region": "us-east-1"}])
def test_a_log_group_that_is_made_on_demand_or_is_elsewhere_is_not_missed(log, replay, options):
    DELETES[LOGS](log.running_service(**logging(**options)))
    assert replay(log) == []


@pytest.mark.parametrize(
    ("container", "outcome", "expected"),
    [
        ({}, "COMPLETED", []),
        ({}, "FAILED", [deleted(SECRET)]),
        (secret(SECRET), "COMPLETED", [deleted(SECRET)]),
    ],
)
def test_its_use_ends_as_a_deployment_without_it_begins_and_returns_with_a_rollback(
    log, replay, container, outcome, expected
):
    log.running_service(**secret(SECRET)).register(2, **container)
    log.update_service(2, 2, taskDefinition="web:2")
    DELETES[SECRET](log)
    log.deployment(2, outcome)
    assert brief(lost(replay(log))) == expected


def test_a_secret_that_is_made_again_has_another_arn(log, replay):
    DELETES[SECRET](log.running_service(**secret(SECRET)))
    log.secretsmanager("CreateSecret", {"ARN": SECRET.replace("AbC123", "XyZ789")}, Name="prod/db")
    [found] = replay(log)
    assert (found["rule"], found["severity"]) == ("replaced-in-use", "critical")
    assert "--task-definition" in found["fix"]


@pytest.mark.parametrize(("update", "expected"), [({}, [deleted(GROUP)]), ({"loadBalancers": []}, [])])
def test_a_target_group_stays_through_a_deployment_that_does_not_mention_it(log, replay, update, expected):
    log.register(1)
    log.create_service(loadBalancers=[{"targetGroupArn": GROUP}])
    log.register(2)
    log.wait().update_service(2, 2, taskDefinition="web:2", **update)
    log.deployment(2, "COMPLETED")
    log.elbv2("DeleteTargetGroup", TargetGroupArn=GROUP)
    assert brief(replay(log)) == expected


def test_a_service_can_leave_its_target_groups_without_a_new_task_definition(log, replay):
    log.register(1)
    log.create_service(loadBalancers=[{"targetGroupArn": GROUP}])
    log.wait().update_service(2, 1, loadBalancers=[])
    log.deployment(2, "COMPLETED")
    log.elbv2("DeleteTargetGroup", TargetGroupArn=GROUP)
    assert replay(log) == []


def test_a_registry_s_secret_is_not_taken_for_a_parameter(log, replay):
    DELETES[PARAMETER](log.running_service(repositoryCredentials={"credentialsParameter": "/prod/token"}))
    assert replay(log) == []


@pytest.mark.parametrize(
    ("placed", "modes", "severity"),
    [
        ({"launchType": "EC2"}, [{"mode": "non-blocking"}], "warning"),
        ({"capacityProviderStrategy": [{"capacityProvider": "fleet"}]}, [{}], "warning"),
        ({"launchType": "EC2"}, [{"mode": "blocking"}], "critical"),
        ({"launchType": "EC2"}, [{"mode": "blocking"}, {"mode": "non-blocking"}], "critical"),
        ({"launchType": "FARGATE"}, [{"mode": "non-blocking"}], "critical"),
        ({"capacityProviderStrategy": [{"capacityProvider": "FARGATE_SPOT"}]}, [{}], "critical"),
    ],
)
def test_on_ec2_a_task_that_logs_without_blocking_loses_only_its_logs(log, replay, placed, modes, severity):
    containers = [{"name": f"c{n}", "image": "nginx", **logging(**mode)} for n, mode in enumerate(modes)]
    definition = {"family": "web", "containerDefinitions": containers}
    made = {"taskDefinitionArn": arn("ecs", "task-definition/web:1")}
    log.ecs("RegisterTaskDefinition", {"taskDefinition": definition | made}, **definition)
    log.logs("CreateLogGroup", logGroupName="/ecs/web")
    log.create_service(**placed)
    DELETES[LOGS](log.wait())
    assert [each["severity"] for each in (*replay(log), *watched(log))] == [severity] * 2

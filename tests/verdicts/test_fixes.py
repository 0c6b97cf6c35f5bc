"""A fix must work when it is pasted. Every timeline's commands are also held to botocore's models."""

import json
import shlex

import pytest

from guardian.model.commands import command, guardian_command
from testkit.account_log import role
from testkit.commands import as_call, check_fix, commands_in
from testkit.container_log import arn, digest
from testkit.timeline import Timeline

HOSTILE = "arn:aws:iam::111122223333:role/$(touch x)/`id`/it's"


def test_a_name_from_an_event_reaches_the_command_as_one_word():
    assert shlex.split(guardian_command("release", HOSTILE, reason="why not"))[2:] == [
        HOSTILE,
        "--reason",
        "why not",
    ]
    line = command("sqs", "create-queue", arn("sqs", "-jobs"), queue_name="-jobs")
    assert as_call(line)[2] == {"QueueName": "-jobs"}


@pytest.mark.parametrize("name", ["file:///etc/passwd", "fileb://~/key", "https://a.example", "-x", "a\n  b"])
@pytest.mark.parametrize(
    ("service", "operation", "option", "others", "sent"),
    [
        ("sqs", "create-queue", "queue_name", {}, lambda name: {"QueueName": name}),
        ("logs", "create-log-group", "log-group-name", {}, lambda name: {"logGroupName": name}),
        ("events", "remove-targets", "ids", {"rule": "r"}, lambda name: {"Rule": "r", "Ids": [name]}),
    ],
)
def test_a_name_is_sent_as_text_and_never_loaded(name, service, operation, option, others, sent):
    line = command(service, operation, arn("sqs", "jobs"), **others, **{option: name})
    assert (as_call(line)[2], line.count("\n"), " https" in line) == (sent(name), 0, False)


@pytest.mark.parametrize(
    "line",
    [
        "aws sqs make-queue --queue-name jobs",
        "aws sqs create-queue --name jobs",
        "aws lambda update-alias --function-name api",
        "aws lambda publish-version --function-name api --publish-to LATEST",
        "aws sqs create-queue --queue-name file://jobs",
        "guardian release role/$(id)",
    ],
)
def test_the_check_of_commands_refuses_a_wrong_one(line):
    with pytest.raises(Exception):  # noqa: B017
        check_fix(f"Do this:\n  {line}")


def test_a_hold_on_a_role_with_an_odd_path_is_released_safely(guardian, tmp_path):
    t = Timeline()
    t.create_role("old", "logs", path="/$(id)/")
    t.create_function("api", "old")
    t.call("iam", "TagRole", {"RoleName": "old", "Tags": [{"Key": "guardian:hold", "Value": "in-use"}]})
    t.after(600).refused("AccessDenied", "with an explicit deny in an identity-based policy").delete_role(
        "old"
    )
    t.idle(600)
    (tmp_path / "log").write_text("\n".join(t.lines()))
    assert (
        "guardian release 'arn:aws:iam::111122223333:role/$(id)/old'"
        in guardian("replay", tmp_path / "log", "--format", "json").out
    )


@pytest.mark.parametrize(
    ("entry", "again"),
    [
        ({"type": "EC2_LINUX"}, {"type": "EC2_LINUX"}),
        ({"kubernetesGroups": ["ops"]}, {"type": "STANDARD", "kubernetesGroups": ["ops"]}),
    ],
)
def test_an_access_entry_is_made_again_as_it_was(log, both, entry, again):
    which = {"clusterName": "prod", "principalArn": role("nodes")}
    log.running_cluster().make_role("nodes")
    log.eks("CreateAccessEntry", **which, **entry)
    log.wait().drop_role("nodes")
    log.make_role("nodes")
    assert as_call(commands_in(both(log)[0]["fix"])[-1]) == ("eks", "CreateAccessEntry", which | again)


@pytest.mark.parametrize(
    ("which", "controller", "says"),
    [
        (":r1", "ECS", "--force-new-deployment"),
        (f"@{digest(1)}", "ECS", "--task-definition"),
        (":r1", "CODE_DEPLOY", "through CodeDeploy"),
    ],
)
def test_a_deployment_is_forced_only_where_that_takes_up_a_new_image(log, replay, which, controller, says):
    log.push(1, "r1")
    log.register(1, which)
    log.create_service(deploymentController={"type": controller})
    log.wait().delete_image(1, "r1")
    fix = replay(log)[0]["fix"]
    assert says in fix
    assert fix.count("force") == 2 * says.count("force")


def test_a_stack_that_deleted_on_purpose_is_not_to_be_deployed_again(log, replay):
    log.running_api().drop_role("api")["userAgent"] = "cloudformation.amazonaws.com"
    assert "deploy the stack again" not in replay(log)[0]["fix"]


def test_a_refresh_that_has_not_ended_is_not_said_to_have(log, replay):
    log.autoscaling("StartInstanceRefresh", {"InstanceRefreshId": "r1"}, AutoScalingGroupName="web")
    started = {"AutoScalingGroupName": "web", "InstanceRefreshId": "r1"}
    log.state("autoscaling", "EC2 Auto Scaling Instance Refresh Started", **started)
    fix = replay(log.wait(6 * 3600))[0]["fix"]
    assert ("ended" in fix, "start-instance-refresh" in fix) == (False, False)


PUBLIC, INTERNAL = (arn("elasticloadbalancing", f"targetgroup/{name}/01") for name in ("public", "internal"))
BALANCERS = [
    {"targetGroupArn": PUBLIC, "containerName": "app", "containerPort": 80},
    {"targetGroupArn": INTERNAL, "containerName": "app", "containerPort": 8080},
]


def test_a_service_that_leaves_one_target_group_stays_in_the_other(log, both):
    log.push(1, "r1")
    log.register(1)
    log.create_service(loadBalancers=BALANCERS)
    log.wait().elbv2("DeleteTargetGroup", TargetGroupArn=INTERNAL)
    words = shlex.split(commands_in(both(log)[0]["fix"])[-1])
    assert words[-2] == "--load-balancers"
    assert json.loads(words[-1]) == [BALANCERS[0], BALANCERS[1] | {"targetGroupArn": "TARGET_GROUP_ARN"}]


@pytest.mark.parametrize("lost", ["target group", "secret"])
def test_codedeploy_s_service_is_given_no_command_that_ecs_would_refuse(log, replay, lost):
    secret = arn("secretsmanager", "secret:db-AbC123")
    log.register(1, secrets=[{"name": "DB", "valueFrom": secret}])
    log.create_service(loadBalancers=BALANCERS, deploymentController={"type": "CODE_DEPLOY"})
    if lost == "secret":
        log.wait().secretsmanager("DeleteSecret", {"ARN": secret}, SecretId="db")
        log.secretsmanager("CreateSecret", {"ARN": secret.replace("AbC123", "XyZ789")}, Name="db")
    else:
        log.wait().elbv2("DeleteTargetGroup", TargetGroupArn=INTERNAL)
    [finding] = replay(log)
    assert ("through CodeDeploy" in finding["fix"], commands_in(finding["fix"])) == (True, [])

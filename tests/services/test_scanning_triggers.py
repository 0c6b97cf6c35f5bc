"""What `scan` finds among triggers, stacks, parameters and networks, and what it costs."""

from collections import Counter

from guardian import services
from guardian.engine.engine import Engine
from guardian.store.sqlite import SqliteStore
from guardian.sweep.scan import scan
from testkit import containers, fleet, triggers
from testkit.cases import comparable
from testkit.emulator import ACCOUNT, REGION, create_function
from testkit.verdicts import harms


def test_each_dangling_reference_is_found_and_a_healthy_account_is_silent(guardian, shimmed, tmp_path):
    aws, lambda_ = shimmed, shimmed.client("lambda")
    roles = {name: fleet.role(aws, name) for name in ("invoker", "stack", "gateway")}
    keys, groups = [fleet.key(aws), fleet.key(aws)], [triggers.security_group(aws, name) for name in "abc"]
    topic, (queue, url), balanced = (
        triggers.topic(aws, "failures"),
        containers.queue(aws, "jobs"),
        fleet.target_group(aws, "web"),
    )
    function = create_function(aws, "orders")["FunctionArn"]
    for name, destination in (("worker", queue), ("mailer", topic)):
        create_function(aws, name)
        config = {"OnFailure": {"Destination": destination}}
        lambda_.put_function_event_invoke_config(FunctionName=name, DestinationConfig=config)
    aws.client("events").create_event_bus(Name="shop")
    triggers.rule(aws, "placed", function, "shop")
    triggers.rule(aws, "off", function, state="DISABLED")
    triggers.schedule(aws, "nightly", function, roles["invoker"])
    triggers.stack(aws, "shop", roles["stack"])
    triggers.log_with(aws, roles["gateway"])
    aws.client("sqs").create_queue(QueueName="sealed", Attributes={"KmsMasterKeyId": keys[0]})
    triggers.parameter(aws, "/sealed", keys[1])
    secret, parameter = fleet.secret(aws, "db", fleet.key(aws)), triggers.parameter(aws, "/web/token")
    revision = triggers.needy_service(aws, "web", [secret, "/web/token"], "/ecs/web", balanced)
    cluster = f"arn:aws:ecs:{REGION}:{ACCOUNT}:cluster/web"
    triggers.rule(
        aws, "batch", cluster, RoleArn=roles["invoker"], EcsParameters={"TaskDefinitionArn": revision}
    )
    image = fleet.image(aws, "base")
    triggers.configured_group(aws, "old", ImageId=image, SecurityGroups=groups[:1])
    fleet.group(
        aws, "new", fleet.template(aws, "new", ImageId=fleet.image(aws, "new"), SecurityGroupIds=groups[1:2])
    )
    network = {"securityGroupIds": groups[2:]}
    aws.client("eks").create_cluster(name="prod", roleArn=fleet.role(aws, "prod"), resourcesVpcConfig=network)
    assert harms(guardian("scan", "--format", "json")) == []

    lambda_.delete_function(FunctionName="orders")
    aws.client("sqs").delete_queue(QueueUrl=url)
    aws.client("sns").delete_topic(TopicArn=topic)
    for name in roles:
        aws.client("iam").delete_role_policy(RoleName=name, PolicyName="work")
        aws.client("iam").delete_role(RoleName=name)
    for key in keys:
        aws.client("kms").disable_key(KeyId=key)
    for group in groups:
        aws.client("ec2").delete_security_group(GroupId=group)
    aws.client("ec2").deregister_image(ImageId=image)
    aws.client("secretsmanager").delete_secret(SecretId=secret)
    aws.client("ssm").delete_parameter(Name="/web/token")
    aws.client("logs").delete_log_group(logGroupName="/ecs/web")
    aws.client("elbv2").delete_target_group(TargetGroupArn=balanced)
    aws.client("ecs").deregister_task_definition(taskDefinition=revision)

    found = harms(guardian("scan", "--format", "json", "--db", tmp_path / "db"))
    here = f"{REGION}:{ACCOUNT}"
    groups = [f"arn:aws:ec2:{here}:security-group/{each}" for each in groups]
    warnings = [function, queue, topic, *roles.values(), revision, groups[2]]
    critical = [*keys, *groups[:2], secret, parameter, balanced, f"arn:aws:ec2:{REGION}::image/{image}"]
    critical.append(f"arn:aws:logs:{here}:log-group:/ecs/web")
    expected = [(arn, "warning") for arn in warnings] + [(arn, "critical") for arn in critical]
    assert sorted((comparable(each["resource"]), each["severity"]) for each in found) == sorted(
        (comparable(arn), severity) for arn, severity in expected
    )
    [of_function] = [each["affected"] for each in found if each["resource"] == function]
    assert sorted(of_function) == [
        f"arn:aws:events:{here}:rule/shop/placed",
        f"arn:aws:scheduler:{here}:schedule/default/nightly",
    ]
    assert all(each["confirmed"] for each in found)
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())
    assert not {"GetParameter", "GetParameters", "GetSecretValue"} & {call.operation for call in aws.calls}


class Crowded:
    """An account of 5,000 alarms and 5,000 parameters. One in fifty has a topic or a key."""

    account = ACCOUNT

    def __init__(self):
        self.made = Counter()

    def call(self, service, region, operation, **params):
        self.made[operation] += 1
        first, size = int(params.get("NextToken", 0)), params.get("MaxRecords") or params.get("MaxResults", 0)
        numbers, more = (
            range(first, first + size),
            {"NextToken": str(first + size)} if first + size < 5000 else {},
        )
        if operation == "DescribeAlarms":
            topics = [f"arn:aws:sns:{REGION}:{ACCOUNT}:pages"]
            return more | {
                "MetricAlarms": [
                    {"AlarmName": f"a{n}", "AlarmActions": topics * (n % 50 == 0)} for n in numbers
                ]
            }
        if operation == "DescribeParameters":
            return more | {
                "Parameters": [
                    {"Name": f"/p{n}", "KeyId": "alias/aws/ssm" if n % 50 else "k1"} for n in numbers
                ]
            }
        return {"Attributes": {}, "Subscriptions": [], "Topics": [], "KeyMetadata": {"KeyState": "Enabled"}}


def test_alarms_and_parameters_are_read_by_the_page_and_recorded_only_if_they_refer_to_something():
    only = {each.name: each.name in ("cloudwatch", "sns", "ssm", "kms") for each in services.enabled()}
    aws = Crowded()
    engine = Engine(
        store=SqliteStore(), services=services.enabled(only), clock=lambda: 2e9, aws=aws, at_once=True
    )
    result = scan(engine, [REGION])
    assert (result.findings, result.unread, result.resources) == ([], [], 202)
    assert aws.made == {
        "DescribeAlarms": 50,
        "DescribeParameters": 100,
        "GetTopicAttributes": 1,
        "DescribeKey": 1,
        "ListSubscriptions": 1,
        "ListTopics": 1,
    }

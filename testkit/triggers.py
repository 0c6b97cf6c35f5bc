"""Makes alarms, rules and schedules on an emulator, and what they and others refer to."""

import json

from testkit.emulator import ACCOUNT, REGION

METRIC = {
    "Namespace": "App",
    "MetricName": "errors",
    "Statistic": "Sum",
    "Period": 60,
    "EvaluationPeriods": 3,
    "Threshold": 5,
    "ComparisonOperator": "GreaterThanThreshold",
}


def topic(aws, name):
    return aws.client("sns").create_topic(Name=name)["TopicArn"]


def alarm(aws, name, *topics, **settings):
    settings = {"ActionsEnabled": True, "AlarmActions": list(topics)} | settings
    aws.client("cloudwatch").put_metric_alarm(AlarmName=name, **METRIC, **settings)


def rule(aws, name, target, bus="default", state="ENABLED", **settings):
    events, pattern = aws.client("events"), json.dumps({"source": ["shop"]})
    made = events.put_rule(Name=name, EventBusName=bus, EventPattern=pattern, State=state)
    events.put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": "main", "Arn": target, **settings}])
    return made["RuleArn"]


def schedule(aws, name, target, role):
    when = {"ScheduleExpression": "rate(1 day)", "FlexibleTimeWindow": {"Mode": "OFF"}}
    made = aws.client("scheduler").create_schedule(Name=name, Target={"Arn": target, "RoleArn": role}, **when)
    return made["ScheduleArn"]


def stack(aws, name, role):
    template = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})
    return aws.client("cloudformation").create_stack(StackName=name, TemplateBody=template, RoleARN=role)[
        "StackId"
    ]


def log_with(aws, role):
    patch = {"op": "replace", "path": "/cloudwatchRoleArn", "value": role}
    aws.client("apigateway").update_account(patchOperations=[patch])


def parameter(aws, name, key=None):
    settings = {"Type": "SecureString", "KeyId": key} if key else {"Type": "String"}
    aws.client("ssm").put_parameter(Name=name, Value="hunter2", **settings)
    return f"arn:aws:ssm:{REGION}:{ACCOUNT}:parameter{name}"


def security_group(aws, name):
    return aws.client("ec2").create_security_group(GroupName=name, Description=name)["GroupId"]


def configured_group(aws, name, **settings):
    """An Auto Scaling group on a launch configuration."""
    scaling = aws.client("autoscaling")
    scaling.create_launch_configuration(LaunchConfigurationName=name, InstanceType="m5.large", **settings)
    scaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchConfigurationName=name,
        MinSize=0,
        MaxSize=3,
        AvailabilityZones=[f"{REGION}a"],
    )


def needy_service(aws, name, secrets, log_group, target_group):
    aws.client("logs").create_log_group(logGroupName=log_group)
    container = {
        "name": "app",
        "image": "nginx",
        "memory": 128,
        "secrets": [{"name": f"S{number}", "valueFrom": each} for number, each in enumerate(secrets)],
        "logConfiguration": {
            "logDriver": "awslogs",
            "options": {"mode": "blocking", "awslogs-group": log_group},
        },
    }
    ecs = aws.client("ecs")
    ecs.create_cluster(clusterName=name)
    definition = ecs.register_task_definition(family=name, containerDefinitions=[container])["taskDefinition"]
    balanced = [{"targetGroupArn": target_group, "containerName": "app", "containerPort": 80}]
    ecs.create_service(
        cluster=name,
        serviceName=name,
        taskDefinition=definition["taskDefinitionArn"],
        desiredCount=1,
        loadBalancers=balanced,
    )
    return definition["taskDefinitionArn"]

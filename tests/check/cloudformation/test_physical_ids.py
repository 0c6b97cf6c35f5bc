"""Each type's physical id, in the form that its page in CloudFormation's reference gives for Ref."""

import pytest

from guardian import services
from guardian.check.cloudformation import identities
from testkit.plans import arn
from testkit.stacks import function, template
from tests.check.cloudformation.test_declared_types import NEAR, TYPES

UUID = "1234abcd-12ab-34cd-56ef-1234567890ab"
BUS = arn("events", "event-bus/shop", account="444455556666")
APIS = "arn:aws:apigateway:eu-west-1::"
PARTNER = "aws.partner/example.com/1"
BY_ARN = {
    "SageMaker::Endpoint": "endpoint/ranker",
    "SageMaker::EndpointConfig": "endpoint-config/ranker",
    "SageMaker::Model": "model/ranker",
    "SageMaker::InferenceComponent": "inference-component/ranker",
    "IAM::OIDCProvider": "oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/AB12",
    "ECS::Service": "service/main/web",
    "ECS::TaskDefinition": "task-definition/web:3",
    "ElasticLoadBalancingV2::TargetGroup": "targetgroup/web/73e2d6bc24d8a067",
    "SecretsManager::Secret": "secret:prod/db-a1B2c3",
    "StepFunctions::StateMachine": "stateMachine:orders",
    "SNS::Topic": "jobs.fifo",
    "SNS::Subscription": f"jobs:{UUID}",
}
BY_NAME = [
    ("IAM::Role", "app-Role-1A2B", {"Path": "/team/"}, "role/team/app-Role-1A2B"),
    ("IAM::InstanceProfile", "web", {"Path": "/team/"}, "instance-profile/team/web"),
    ("Lambda::Function", "app-Orders-1A2B", {}, "function:app-Orders-1A2B"),
    ("Lambda::EventSourceMapping", UUID, {"FunctionName": "orders"}, f"event-source-mapping:{UUID}"),
    ("EKS::Cluster", "main", {}, "cluster/main"),
    ("EKS::Nodegroup", "main/spot", {"ClusterName": "main"}, f"nodegroup/main/spot/{UUID}"),
    ("ECR::Repository", "team/shop", {}, "repository/team/shop"),
    ("AutoScaling::AutoScalingGroup", "web a/b", {}, f"autoScalingGroup:{UUID}:autoScalingGroupName/web a/b"),
    (
        "AutoScaling::LaunchConfiguration",
        "a/b",
        {},
        f"launchConfiguration:{UUID}:launchConfigurationName/a/b",
    ),
    ("EC2::LaunchTemplate", "lt-0123456789abcdef0", {}, "launch-template/lt-0123456789abcdef0"),
    ("EC2::SecurityGroup", "sg-0123456789abcdef0", {}, "security-group/sg-0123456789abcdef0"),
    ("KMS::Key", UUID, {}, f"key/{UUID}"),
    ("KMS::Alias", "alias/team/data", {"AliasName": "alias/team/data"}, "alias/team/data"),
    ("DynamoDB::Table", "app.orders", {}, "table/app.orders"),
    ("SQS::Queue", "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs.fifo", {}, "jobs.fifo"),
    ("CloudWatch::Alarm", "orders | 5xx/min > 1", {}, "alarm:orders | 5xx/min > 1"),
    ("CloudWatch::LogAlarm", "errors", {}, "alarm:errors"),
    ("CloudWatch::CompositeAlarm", "shop/down", {}, "alarm:shop/down"),
    ("Events::Rule", "hourly", {}, "rule/hourly"),
    ("Events::Rule", "hourly", {"EventBusName": "default"}, "rule/hourly"),
    ("Events::Rule", "shop|paid", {"EventBusName": "shop"}, "rule/shop/paid"),
    ("Events::Rule", "shop|paid", {"EventBusName": "not resolved"}, "rule/shop/paid"),
    ("Events::Rule", "shop|paid", {"EventBusName": arn("events", "event-bus/shop")}, "rule/shop/paid"),
    ("Events::Rule", f"{PARTNER}|paid", {"EventBusName": PARTNER}, f"rule/{PARTNER}/paid"),
    ("Scheduler::Schedule", "nightly", {}, "schedule/default/nightly"),
    ("Scheduler::Schedule", "nightly", {"GroupName": "batch"}, "schedule/batch/nightly"),
    ("SSM::Parameter", "/shop/db/url", {}, "parameter/shop/db/url"),
    ("SSM::Parameter", "CFN-Url-1A2B", {}, "parameter/CFN-Url-1A2B"),
    ("Logs::LogGroup", "/aws/lambda/orders", {}, "log-group:/aws/lambda/orders"),
    ("CloudFront::Distribution", "E27LVI50CSW06W", {}, "distribution/E27LVI50CSW06W"),
]


def arn_of(type, resource):
    service = TYPES[f"AWS::{type}"].kind.service
    region = "" if service in ("iam", "cloudfront") else NEAR.region
    return f"arn:aws:{service}:{region}:{NEAR.account}:{resource}"


CASES = [
    *((type, arn_of(type, resource), {}, arn_of(type, resource)) for type, resource in BY_ARN.items()),
    *((type, id, properties, arn_of(type, resource)) for type, id, properties, resource in BY_NAME),
    ("Events::Rule", "shop|paid", {"EventBusName": BUS}, BUS.replace("event-bus/shop", "rule/shop/paid")),
    ("ApiGateway::Account", "app-Accou-1A2B", {}, "arn:aws:apigateway:eu-west-1::/account"),
    ("S3::Bucket", "app-files-1a2b", {}, "arn:aws:s3:::app-files-1a2b"),
    ("ApiGateway::RestApi", "a1b2", {"Name": "shop"}, f"{APIS}/restapis/a1b2"),
    ("ApiGateway::Deployment", "d3p", {"RestApiId": "a1b2"}, f"{APIS}/restapis/a1b2/deployments/d3p"),
    ("ApiGateway::Stage", "prod", {"RestApiId": "a1b2"}, f"{APIS}/restapis/a1b2/stages/prod"),
    ("ApiGatewayV2::Api", "a1b2", {"Name": "shop"}, f"{APIS}/apis/a1b2"),
    ("ApiGatewayV2::Deployment", "d3p", {"ApiId": "a1b2"}, f"{APIS}/apis/a1b2/deployments/d3p"),
    ("ApiGatewayV2::Stage", "$default", {"ApiId": "a1b2"}, f"{APIS}/apis/a1b2/stages/$default"),
]


@pytest.mark.parametrize(("type", "id", "properties", "expected"), CASES)
def test_a_physical_id_leads_to_the_resource(type, id, properties, expected):
    key = services.enabled().catalog.key
    found = identities.existing(f"AWS::{type}", TYPES[f"AWS::{type}"], id, properties, NEAR)
    assert key(found.arn or "") == key(expected)


def test_every_type_has_a_case():
    assert {name for name, each in TYPES.items() if not each.is_attachment} == {f"AWS::{c[0]}" for c in CASES}


def test_a_new_rule_with_no_name_is_on_its_bus(stacks, read):
    stacks.deploy("app", template(Orders=function("x:y")))
    rule = {"Type": "AWS::Events::Rule", "Properties": {"EventBusName": "shop"}}
    assert ":rule/shop/" in read(template(Rule=rule))["Rule"].after["arn"]


def test_a_security_group_of_the_default_vpc_is_found_by_its_name(stacks, read):
    data = {"SecurityGroupIds": [{"Fn::GetAtt": ["Web", "GroupId"]}]}
    launch = {"Type": "AWS::EC2::LaunchTemplate", "Properties": {"LaunchTemplateData": data}}
    body = template(Web={"Type": "AWS::EC2::SecurityGroup"}, Launch=launch)
    stacks.deploy("app", body, {"Web": "app-Web-1A2B"})
    stacks.groups["app-Web-1A2B"] = "sg-0123"
    found = read(body)
    assert found["Web"].before["arn"] == arn("ec2", "security-group/sg-0123")
    assert found["Launch"].before["LaunchTemplateData"] == {"SecurityGroupIds": ["sg-0123"]}

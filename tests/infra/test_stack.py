"""What the stack promises: it keeps its record, it can call for help, and it fits a company's account."""

import json
import os
import random
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from guardian.aws.install import SETTINGS_VARIABLE, unpack_settings
from guardian.model.errors import GuardianError
from guardian.settings import parse
from guardian.store.dynamo_items import INDEX_KEYS, TTL_ATTRIBUTE
from testkit.emulator import ACCOUNT, REGION
from testkit.templates import listed, synthesize

ROOT = Path(__file__).parents[2]
JOBS = ("ingest", "work", "sweep")
COMPANY = """
[stack]
name = "Watch"
permissions_boundary = "boundary"
role_path = "/platform/"
bootstrap_qualifier = "company"
kms_key = "create"
tags = { team = "platform" }
dashboard = true
[alerts]
email = ["ops@example.com", "ana@example.com"]
[alerts.slack.ops]
secret = "guardian/slack"
"""
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
TOPIC = f"arn:aws:sns:{REGION}:999999999999:everyone"
TOPIC_KEY = f"arn:aws:kms:{REGION}:999999999999:key/0987dcba-09fe-87dc-65ba-ab0987654321"
BORROWED = f'stack.kms_key = "{KEY}"\nalerts.topic_arn = "{TOPIC}"\nalerts.topic_key_arn = "{TOPIC_KEY}"'


def exclusions(count):
    names = (random.Random(number).randbytes(8).hex() for number in range(count))
    return "".join(
        f'[[alerts.exclude]]\nresource = ["orders-{name}"]\nreason = "It is a sandbox"\n' for name in names
    )


def granted_to(service, document):
    """The statements of a resource's policy that let an AWS service in."""
    allowing = (each for each in document["Statement"] if each["Effect"] == "Allow")
    return [each for each in allowing if each["Principal"].get("Service") == f"{service}.amazonaws.com"]


def run_app(folder, toml):
    (folder / "guardian.toml").write_text(toml)
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "CDK_DEFAULT"))}
    environment = bare | {"AWS_EC2_METADATA_DISABLED": "true"}
    return subprocess.run(
        [sys.executable, ROOT / "app.py"], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.slow
def test_the_app_synthesizes_with_no_credentials_region_or_settings(tmp_path):
    done = run_app(tmp_path, (ROOT / "guardian.toml").read_text())
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.glob("cdk.out/*.template.json")] == ["Guardian.template.json"]


@pytest.mark.slow
def test_the_app_names_a_wrong_setting(tmp_path):
    done = run_app(tmp_path, 'stack.role_path = "platform"')
    assert done.returncode == 2
    assert "`stack.role_path` must be a path with / at both ends" in done.stderr
    assert "Traceback" not in done.stderr


def test_every_example_in_the_shipped_settings_is_valid():
    lines = (ROOT / "guardian.toml").read_text().splitlines()[1:]
    settings = parse("\n".join(line.removeprefix("# ") for line in lines))
    assert settings.stack.tags and settings.alerts.slack


def test_cdk_nag_stops_a_synth(tmp_path):
    from aws_cdk import App, aws_sqs

    from infra.stacks import populate

    app = populate(App(outdir=str(tmp_path)), parse(""))
    aws_sqs.Queue(app.node.find_child("Guardian"), "Careless")
    with pytest.raises(RuntimeError, match="AwsSolutions-SQS4"):
        app.synth()


@pytest.mark.slow
def test_cfn_lint_has_nothing_to_say():
    from cfnlint import api

    for toml in (COMPANY, BORROWED):
        for region, template in synthesize(toml).items():
            assert api.lint(json.dumps(template.raw), regions=[region]) == []


def test_the_table_is_the_store_s_and_outlives_the_stack():
    template = synthesize()[REGION]
    (table,) = (each for each in template.resources.values() if each["Type"] == "AWS::DynamoDB::Table")
    properties = table["Properties"]
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    assert properties["BillingMode"] == "PAY_PER_REQUEST"
    assert properties["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert properties["TimeToLiveSpecification"]["AttributeName"] == TTL_ATTRIBUTE
    indexes = properties["GlobalSecondaryIndexes"]
    assert {
        i["IndexName"]: tuple(key["AttributeName"] for key in i["KeySchema"]) for i in indexes
    } == INDEX_KEYS


def test_nothing_that_is_retained_has_a_name_for_a_new_install_to_collide_with():
    kept = [
        r for r in synthesize(COMPANY)[REGION].resources.values() if "Retain" in r.get("DeletionPolicy", "")
    ]
    assert {each["Type"] for each in kept} == {"AWS::DynamoDB::Table", "AWS::KMS::Key"}
    assert not [name for each in kept for name in each["Properties"] if name.endswith("Name")]


def test_the_default_install_writes_only_to_what_it_owns():
    template = synthesize()[REGION]
    own = (":table/guardian", ":guardian", ":guardian-events", ":guardian-wake", ":guardian-dead-letters")
    for statement in (each for job in JOBS for each in template.statements(job)):
        verbs = [action.partition(":")[2] for action in listed(statement["Action"])]
        if not all(verb.startswith(("Get", "GET", "List", "Describe", "Query")) for verb in verbs):
            for arn in listed(statement["Resource"]):
                assert arn.endswith(own) or fnmatchcase(arn, "*:log-group:*Log????????:[*]"), statement


def test_policies_fit_iam_s_limit():
    for role in synthesize(COMPANY)[REGION].all("IAM::Role"):
        assert len(json.dumps(role["Policies"], separators=(",", ":"))) < 0.8 * 10_240


def test_a_failed_event_is_retried_alone_and_then_kept():
    template = synthesize()[REGION]
    queue, function = template.one("Events"), template.one("IngestFunction")
    assert template.one("IngestFunctionEvents")["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert queue["RedrivePolicy"]["deadLetterTargetArn"].endswith(template.one("DeadLetters")["QueueName"])
    assert queue["VisibilityTimeout"] >= 6 * function["Timeout"]
    assert template.one("Wakes")["VisibilityTimeout"] >= template.one("WorkFunction")["Timeout"]


def test_every_rule_may_write_to_its_queues():
    for region, template in synthesize(COMPANY).items():
        admitted = {
            statement["Resource"]: statement["Condition"]["ArnLike"]["aws:SourceArn"]
            for policy in template.all("SQS::QueuePolicy")
            for statement in granted_to("events", policy["PolicyDocument"])
        }
        for rule in (each for each in template.all("Events::Rule") if "EventPattern" in each):
            name = "/".join(filter(None, (rule.get("EventBusName"), rule["Name"])))
            (target,) = rule["Targets"]
            for queue in (
                arn for arn in (target["Arn"], target["DeadLetterConfig"]["Arn"]) if ":sqs:" in arn
            ):
                arn = f"arn:aws:events:{region}:{ACCOUNT}:rule/{name}"
                assert any(fnmatchcase(arn, glob) for glob in admitted[queue])


def test_alarms_reach_the_topic_and_notice_a_scheduled_function_that_stops():
    template = synthesize()[REGION]
    alarms = template.all("CloudWatch::Alarm")
    (statement,) = granted_to("cloudwatch", template.one("TopicPolicy")["PolicyDocument"])
    assert all(alarm["AlarmActions"] == [statement["Resource"]] for alarm in alarms)
    assert [alarm["MetricName"] for alarm in alarms if alarm["Namespace"] == "Guardian"] == ["OverdueSeconds"]
    assert sum(alarm["MetricName"] == "Errors" for alarm in alarms) == len(template.all("Lambda::Function"))
    scheduled = {each["FunctionName"] for each in template.all("Lambda::EventInvokeConfig")}
    on_silence = [alarm for alarm in alarms if alarm.get("InsufficientDataActions") == alarm["AlarmActions"]]
    assert {alarm["Dimensions"][0]["Value"] for alarm in on_silence} == scheduled != set()
    assert {alarm["TreatMissingData"] for alarm in on_silence} == {"missing"}
    assert not template.all("CloudWatch::Dashboard")
    assert synthesize(COMPANY)[REGION].all("CloudWatch::Dashboard")


def test_company_rules_reach_every_stack():
    for region, template in synthesize(COMPANY).items():
        assert template.name == ("Watch" if region == REGION else f"Watch-{region}")
        assert "/company/" in template.raw["Parameters"]["BootstrapVersion"]["Default"]
        for role in template.all("IAM::Role"):
            assert role["Path"] == "/platform/"
            assert role["PermissionsBoundary"] == f"arn:aws:iam::{ACCOUNT}:policy/boundary"
        for kind in ("IAM::Role", "SQS::Queue", "Lambda::Function", "DynamoDB::Table", "Events::Rule"):
            assert all({"Key": "team", "Value": "platform"} in each["Tags"] for each in template.all(kind))


def test_a_new_key_lets_in_the_services_that_must_use_it():
    for region, template in synthesize(COMPANY).items():
        for service in ("events", "cloudwatch", f"logs.{region}"):
            (statement,) = granted_to(service, template.one("Key")["KeyPolicy"])
            assert {"kms:Decrypt", "kms:GenerateDataKey*"} <= set(statement["Action"])
        assert all(f":kms:{region}:" in queue["KmsMasterKeyId"] for queue in template.all("SQS::Queue"))
    home = synthesize(COMPANY)[REGION]
    assert home.one("Topic")["KmsMasterKeyId"] == home.one("Events")["KmsMasterKeyId"]


def test_a_given_key_encrypts_the_home_region_and_the_stack_says_what_its_policy_needs():
    home, forwarder = synthesize(BORROWED)[REGION], synthesize(BORROWED)["us-east-1"]
    assert home.one("Table")["SSESpecification"]["KMSMasterKeyId"] == KEY
    assert {queue["KmsMasterKeyId"] for queue in home.all("SQS::Queue")} == {KEY}
    assert {log["KmsKeyId"] for log in home.all("Logs::LogGroup")} == {KEY}
    assert all(
        home.allows(job, action, KEY) for job in JOBS for action in ("kms:Decrypt", "kms:GenerateDataKey")
    )
    needed = {"Statement": json.loads(home.resolve(home.raw["Outputs"]["KeyPolicy"]["Value"]))}
    assert all(granted_to(service, needed) for service in ("events", "cloudwatch", f"logs.{REGION}"))
    assert forwarder.one("DeadLetters")["SqsManagedSseEnabled"]


def test_an_existing_topic_replaces_the_stack_s_own():
    template = synthesize(BORROWED)[REGION]
    assert not template.all("SNS::Topic")
    assert template.allows("work", "sns:Publish", TOPIC)
    assert template.allows("work", "kms:GenerateDataKey", TOPIC_KEY)
    assert all(alarm["AlarmActions"] == [TOPIC] for alarm in template.all("CloudWatch::Alarm"))


def test_alarms_keep_a_topic_of_their_own_if_the_existing_one_is_in_another_region():
    template = synthesize(f'alerts.topic_arn = "{TOPIC}"\nalerts.email = "ops@example.com"', "us-east-1")[
        "us-east-1"
    ]
    assert template.allows("work", "sns:Publish", TOPIC)
    own = f"arn:aws:sns:us-east-1:{ACCOUNT}:guardian"
    assert all(alarm["AlarmActions"] == [own] for alarm in template.all("CloudWatch::Alarm"))
    subscribed = {(each["TopicArn"], each["Region"]) for each in template.all("SNS::Subscription")}
    assert subscribed == {(own, "us-east-1"), (TOPIC, REGION)}


def test_the_deploy_subscribes_each_address():
    subscriptions = synthesize(COMPANY)[REGION].all("SNS::Subscription")
    assert [(each["Protocol"], each["Endpoint"]) for each in subscriptions] == [
        ("email", "ops@example.com"),
        ("email", "ana@example.com"),
    ]
    assert not synthesize()[REGION].all("SNS::Subscription")


def test_the_stack_tells_doctor_of_every_alarm():
    template = synthesize()[REGION]
    named = json.loads(template.one("Install")["Value"])["alarms"]
    assert set(named) == {id for id, each in template.resources.items() if each["Type"].endswith("::Alarm")}


def test_only_the_sender_reads_the_slack_secret_and_no_other():
    template, secret = (
        synthesize(COMPANY)[REGION],
        f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:guardian/slack",
    )
    assert [
        job for job in JOBS if template.allows(job, "secretsmanager:GetSecretValue", f"{secret}-a1B2c3")
    ] == ["work"]
    assert not template.allows("work", "secretsmanager:GetSecretValue", f"{secret}-admin-a1B2c3")


def test_auditors_can_query_every_index_and_change_nothing():
    statements = synthesize()[REGION].one("Auditors")["PolicyDocument"]["Statement"]
    granted = {each["Action"]: listed(each["Resource"]) for each in statements}
    assert all(action.partition(":")[2].startswith(("Get", "Query")) for action in granted)
    assert {arn.rpartition("/")[2] for arn in granted["dynamodb:Query"]} == {"guardian", *INDEX_KEYS}


def test_long_settings_are_compressed_to_fit_the_environment():
    environment = synthesize(exclusions(100))[REGION].environment("work")
    assert len(json.dumps(environment)) < 3500
    assert unpack_settings(environment[SETTINGS_VARIABLE]).alerts == parse(exclusions(100)).alerts


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        (exclusions(400), "Shorten the routes and exclusions"),
        (f'stack.kms_key = "{KEY.replace(REGION, "us-west-2")}"', f"It must be in {REGION}"),
        ('stack.kms_key = "alias/aws/sqs"', "not of an alias"),
        ('stack.tags = { "aws:owner" = "me" }', "does not start with aws:"),
        ('alerts.email = "ops"', "`alerts.email` must be an e-mail address"),
        ('alerts.email = ["a@example.com", "b"]', r"`alerts.email\[1\]` must be an e-mail address"),
        ("services.lamda = false", "Did you mean `services.lambda`"),
    ],
    ids=range(7),
)
def test_settings_that_cannot_be_deployed_are_refused_at_synth(toml, complaint):
    with pytest.raises(GuardianError, match=complaint):
        synthesize(toml)

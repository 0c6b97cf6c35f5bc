"""`guardian doctor` passes a sound install, and says how to mend each fault."""

import json
import time

import pytest
from msgspec.structs import replace

from guardian import services
from guardian.aws import BotoAws
from guardian.aws.install import PARAMETER
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.errors import AwsError
from guardian.model.times import DAY, HOUR
from guardian.ops import probe, progress, trails
from guardian.ops.checks import checked
from guardian.settings import from_json
from guardian.store import deliveries, findings, sweeps, timers
from guardian.store.codec import encode
from guardian.store.sqlite import SqliteStore
from guardian.trail.records import parse_event
from testkit.emulator import ACCOUNT, REGION, create_function, deploy_settings

FAR = "us-east-1"


def swept(table, *, ago=HOUR, **more):
    then = time.time() - ago
    table.write([sweeps.row_of(sweeps.SweepStatus(**{"last_started": then, "last_finished": then, **more}))])


@pytest.fixture
def sound(moto, stack, table):
    install = stack.install
    deploy_settings(moto, install, from_json('{"stack": {"no_forwarding": ["us-west-2"]}}'))
    moto.client("s3", FAR).create_bucket(Bucket="logs")
    moto.client("cloudtrail").create_trail(
        Name="all", S3BucketName="logs", IsMultiRegionTrail=True, IncludeGlobalServiceEvents=True
    )
    moto.client("cloudtrail").start_logging(Name="all")
    moto.client("events").create_event_bus(Name="guardian")
    queue = f"arn:aws:sqs:{REGION}:{ACCOUNT}:guardian-events"
    for region, bus, name in [
        (REGION, "default", "guardian-lambda"),
        (REGION, "guardian", "guardian"),
        (FAR, "default", "guardian-iam"),
    ]:
        events = moto.client("events", region)
        events.put_rule(Name=name, EventBusName=bus, EventPattern='{"source": ["aws.iam"]}')
        events.put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": "guardian", "Arn": queue}])
    moto.client("sns").subscribe(TopicArn=install.topic_arn, Protocol="sqs", Endpoint=queue)
    swept(table)
    return stack


def doctor(guardian, *arguments):
    """The exit status, and the checks that are not ok."""
    result = guardian("doctor", "--format", "json", *arguments)
    report = json.loads(result.out)
    assert report["healthy"] == (result.status == 0)
    faults = [each for each in report["checks"] if each["status"] != "ok" and each["region"] != "us-west-2"]
    assert all(each["fix"] for each in faults)
    return result.status, {(c["name"], c["region"], c["status"]): f"{c['detail']} {c['fix']}" for c in faults}


def test_a_sound_install_passes_and_is_only_read(guardian, sound, shimmed):
    result = guardian("doctor")
    assert result.status == 0, result.out
    assert [line.split()[0] for line in result.out.splitlines()].count("ok") == 14
    assert "only the sweep covers this region" in result.out
    assert shimmed.records() == []


def test_each_broken_link_is_named_with_its_fix(guardian, sound, moto, table):
    moto.client("cloudtrail").stop_logging(Name="all")
    moto.client("events").remove_targets(Rule="guardian", EventBusName="guardian", Ids=["guardian"])
    moto.client("events", FAR).disable_rule(Name="guardian-iam")
    sound.bury("lost", FAR)
    moto.client("lambda").put_function_concurrency(
        FunctionName="guardian-ingest", ReservedConcurrentExecutions=0
    )
    sns = moto.client("sns")
    sns.unsubscribe(SubscriptionArn=sns.list_subscriptions()["Subscriptions"][0]["SubscriptionArn"])
    table.write([timers.row("arn:aws:iam::111122223333:role/late", time.time() - HOUR)])
    swept(table, ago=DAY, unread=("iam:GetRole: AccessDenied for a role: An SCP says no.",))
    status, faults = doctor(guardian)
    expected = {
        ("trail", REGION): "start-logging",
        ("trail", FAR): "start-logging",
        ("rules", REGION): "Rule guardian has no target",
        ("rules", FAR): "enable-rule --region us-east-1",
        ("dead letters", FAR): "guardian redrive",
        ("functions", None): "delete-function-concurrency",
        ("backlog", None): "role/late has waited",
        ("sweep", None): "overdue",
        ("permissions", None): "An SCP says no.",
        ("destinations", None): "aws sns subscribe",
    }
    assert (status, set(faults)) == (1, {(*check, "failed") for check in expected})
    for check, words in expected.items():
        assert words in faults[*check, "failed"]


def test_what_is_missing_or_failing_is_named(guardian, sound, moto, table):
    moto.client("ssm", FAR).delete_parameter(Name=PARAMETER)
    moto.client("events").remove_targets(Rule="guardian-lambda", Ids=["guardian"])
    moto.client("events").delete_rule(Name="guardian-lambda")
    queue = f"arn:aws:sqs:{REGION}:{ACCOUNT}:guardian-events"
    moto.client("lambda").create_event_source_mapping(
        EventSourceArn=queue, FunctionName="guardian-ingest", Enabled=False
    )
    table.write(
        [deliveries.state_row("sns", deliveries.DestinationState(failures=3, error="KMSAccessDenied"))]
    )
    swept(table, last_finished=None, under_way=True)
    _, faults = doctor(guardian)
    assert "cdk deploy --all" in faults["rules", FAR, "failed"]
    assert "guardian-lambda has been deleted" in faults["rules", REGION, "failed"]
    assert "does not read its queue" in faults["functions", None, "failed"]
    assert "KMSAccessDenied" in faults["destinations", None, "failed"]
    assert "first sweep began" in faults["sweep", None, "warning"]


@pytest.mark.parametrize(
    ("state", "status"),
    [({"last_finished": None}, "warning"), ({"is_wider": True}, "warning"), ({"ago": 7 * HOUR}, "failed")],
    ids=["the first", "after a region is added", "a long one"],
)
def test_it_says_how_far_a_sweep_is(state, status):
    with SqliteStore() as table:
        swept(table, under_way=True, done=900, found=4000, **state)
        said = progress.last_sweep(table, from_json("{}"), time.time())
    assert (said.status, "900 of the 4,000" in said.detail) == (status, True)


def test_with_slack_alone_the_alarms_reach_nobody(guardian, sound, moto):
    settings = {"stack": {"no_forwarding": ["us-west-2"]}, "alerts": {"slack": {"ops": {"secret": "hook"}}}}
    variables = {"Variables": {"GUARDIAN_SETTINGS": json.dumps(settings)}}
    moto.client("lambda").update_function_configuration(FunctionName="guardian-ingest", Environment=variables)
    secrets = moto.client("secretsmanager")
    status, faults = doctor(guardian)
    assert (status, "secret hook does not exist" in faults["destinations", None, "failed"]) == (1, True)
    secrets.create_secret(Name="hook")
    assert "has no value" in doctor(guardian)[1]["destinations", None, "failed"]
    secrets.put_secret_value(SecretId="hook", SecretString="https://127.0.0.1/hook")
    secrets.delete_secret(SecretId="hook")
    assert "scheduled for deletion" in doctor(guardian)[1]["destinations", None, "failed"]
    secrets.restore_secret(SecretId="hook")
    assert doctor(guardian) == (0, {})

    for each in moto.client("sns").list_subscriptions()["Subscriptions"]:
        moto.client("sns").unsubscribe(SubscriptionArn=each["SubscriptionArn"])
    status, faults = doctor(guardian)
    assert status == 0
    assert "own alarms reach nobody" in faults["destinations", None, "warning"]


def test_an_enabled_region_with_workloads_must_be_watched_or_left_out(guardian, sound, moto, shimmed):
    shimmed.ec2.regions += [FAR]
    assert doctor(guardian) == (0, {})
    create_function(moto, "far", region=FAR)
    status, faults = doctor(guardian)
    assert (status, f'regions = ["{FAR}"]' in faults["regions", None, "failed"]) == (1, True)
    shimmed.deny("lambda:ListFunctions", region=FAR)
    assert FAR in doctor(guardian)[1]["regions", None, "warning"]
    variables = {"Variables": {"GUARDIAN_SETTINGS": '{"regions": []}'}}
    moto.client("lambda").update_function_configuration(FunctionName="guardian-ingest", Environment=variables)
    assert doctor(guardian) == (0, {})


def test_an_alarm_that_is_raised_muted_or_gone_is_named(guardian, sound, moto):
    install, alarms = replace(sound.install, alarms=("Overdue",)), moto.client("cloudwatch")
    moto.client("ssm").put_parameter(Name=PARAMETER, Type="String", Value=encode(install), Overwrite=True)
    assert "Overdue has been deleted" in doctor(guardian)[1]["alarms", None, "failed"]

    def look(state, **more):
        alarms.put_metric_alarm(
            AlarmName="Overdue",
            AlarmDescription="A verdict is late.",
            Namespace="Guardian",
            MetricName="OverdueSeconds",
            Statistic="Maximum",
            Period=300,
            EvaluationPeriods=1,
            Threshold=900,
            ComparisonOperator="GreaterThanThreshold",
            **{"ActionsEnabled": True, **more},
        )
        alarms.set_alarm_state(AlarmName="Overdue", StateValue=state, StateReason="Set by a test")
        return doctor(guardian)[1]

    assert look("OK") == {}
    assert "Overdue is raised. A verdict is late." in look("ALARM")["alarms", None, "failed"]
    assert "no data" in look("INSUFFICIENT_DATA")["alarms", None, "warning"]
    assert "enable-alarm-actions" in look("OK", ActionsEnabled=False)["alarms", None, "failed"]


def test_a_reply_that_lacks_a_field_makes_a_check_unknown():
    check = checked("trail", lambda: trails.check(Replies(DescribeTrails={"trailList": [{}]}), FAR))
    assert (check.status, "has no 'TrailARN'" in check.detail) == ("unknown", True)


def test_a_check_that_cannot_be_made_is_unknown(guardian, sound, shimmed):
    shimmed.deny("cloudtrail:*", region=FAR)
    shimmed.deny("lambda:GetFunctionConfiguration")
    status, faults = doctor(guardian)
    assert (status, set(faults)) == (3, {("trail", FAR, "unknown"), ("settings", None, "unknown")})


def test_before_the_install_it_still_checks_for_a_trail(guardian, moto):
    status, faults = doctor(guardian)
    assert (status, set(faults)) == (1, {("stack", None, "failed"), ("trail", REGION, "failed")})


class Replies:
    account = ACCOUNT

    def __init__(self, **replies):
        self.replies = replies

    def call(self, service, region, operation, /, **params):
        if operation not in self.replies:
            raise AwsError(f"{service}:{operation}", "AccessDeniedException", "No.")
        return self.replies[operation]


def advanced(**fields):
    return {
        "AdvancedEventSelectors": [
            {"FieldSelectors": [{"Field": k, "Equals": [v]} for k, v in fields.items()]}
        ]
    }


def advanced_without(source):
    reply = advanced(eventCategory="Management")
    reply["AdvancedEventSelectors"][0]["FieldSelectors"].append(
        {"Field": "eventSource", "NotEquals": [source]}
    )
    return reply


NO_KMS = {"ReadWriteType": "All", "ExcludeManagementEventSources": ["kms.amazonaws.com"]}


@pytest.mark.parametrize(
    ("trail", "selectors", "status"),
    [
        ({"IsOrganizationTrail": True}, advanced(eventCategory="Management"), "ok"),
        ({"IsOrganizationTrail": True}, None, "warning"),
        ({}, None, "unknown"),
        ({}, advanced(eventCategory="Data"), "failed"),
        ({}, advanced(eventCategory="Management", readOnly="true"), "failed"),
        ({}, {"EventSelectors": [{"ReadWriteType": "WriteOnly"}]}, "ok"),
        ({}, {"EventSelectors": [{"ReadWriteType": "ReadOnly"}]}, "failed"),
        ({}, {"EventSelectors": [{"IncludeManagementEvents": False}]}, "failed"),
        ({"IncludeGlobalServiceEvents": False}, {}, "failed"),
        ({}, {"EventSelectors": [NO_KMS]}, "warning"),
        ({}, {"EventSelectors": [NO_KMS, {"ReadWriteType": "WriteOnly"}]}, "ok"),
        ({}, {"EventSelectors": [NO_KMS, {"ReadWriteType": "ReadOnly"}]}, "warning"),
        ({}, advanced_without("kms.amazonaws.com"), "warning"),
        ({}, advanced_without("rdsdata.amazonaws.com"), "ok"),
    ],
)
def test_a_trail_counts_if_it_logs_writes(trail, selectors, status):
    listed = {"Name": "t", "TrailARN": f"arn:aws:cloudtrail:{REGION}:999999999999:trail/t", **trail}
    details = (
        {} if selectors is None else {"GetTrailStatus": {"IsLogging": True}, "GetEventSelectors": selectors}
    )
    assert trails.check(Replies(DescribeTrails={"trailList": [listed]}, **details), FAR).status == status


def deliver_while_waiting(monkeypatch, shim, store, enabled):
    engine = Engine(store=store, services=enabled, clock=time.time)
    monkeypatch.setattr(probe, "sleep", lambda _: ingest(engine, map(parse_event, shim.events())))


def test_the_probe_is_one_failing_call_that_reaches_the_table(guardian, sound, shimmed, table, monkeypatch):
    deliver_while_waiting(monkeypatch, shimmed, table, services.enabled())
    result = guardian("doctor", "--probe", "--wait", "20s")
    assert (result.status, "lambda:UpdateAlias call reached the table in" in result.out) == (0, True)
    assert [record["errorCode"] for record in shimmed.records()] == ["ResourceNotFoundException"]
    assert list(timers.in_order(table)) == []


@pytest.mark.parametrize(
    ("off", "status"), [("lambda", "ok"), ("lambda sagemaker", "ok"), ("lambda sagemaker eks", "unknown")]
)
def test_the_probe_uses_a_service_that_is_watched(shimmed, monkeypatch, off, status):
    store, enabled = SqliteStore(), services.enabled(dict.fromkeys(off.split(), False))
    deliver_while_waiting(monkeypatch, shimmed, store, enabled)
    assert probe.check(BotoAws(), REGION, store, enabled, 5).status == status
    assert all("errorCode" in record for record in shimmed.records())
    judge_due(Engine(store=store, services=enabled, clock=lambda: time.time() + HOUR))
    assert findings.everything(store) == []


def test_a_probe_that_is_lost_fails_and_one_that_is_denied_is_unknown(guardian, sound, shimmed):
    status, faults = doctor(guardian, "--probe", "--wait", "0s")
    assert (status, set(faults)) == (1, {("probe", REGION, "failed")})
    shimmed.deny("lambda:UpdateAlias")
    status, faults = doctor(guardian, "--probe")
    assert (status, "Allow lambda:UpdateAlias" in faults["probe", REGION, "unknown"]) == (3, True)

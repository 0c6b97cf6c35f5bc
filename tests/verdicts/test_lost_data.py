"""Tables and databases that go with their data, or come back empty."""

from datetime import UTC, datetime

import pytest

from guardian.model.errors import AwsError
from guardian.model.times import DAY, HOUR, MINUTE
from testkit.recorded.triggers import CloudWatch
from testkit.recorded.watching import Watch
from testkit.verdicts import watched

ORDERS = {"DBInstanceIdentifier": "orders"}
NO_SNAPSHOT, SNAPSHOT = {"SkipFinalSnapshot": True}, {"FinalDBSnapshotIdentifier": "last"}


def make_table(log):
    log.dynamodb("CreateTable", TableName="orders", KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}])


def recover(log, is_on=True):
    specification = {"PointInTimeRecoveryEnabled": is_on}
    log.dynamodb(
        "UpdateContinuousBackups", TableName="orders", PointInTimeRecoverySpecification=specification
    )


def write(log):
    named = [{"Name": "TableName", "Value": "orders"}]
    point = {"MetricName": "ConsumedWriteCapacityUnits", "Dimensions": named, "Value": 1}
    log.cloudwatch("PutMetricData", Namespace="AWS/DynamoDB", MetricData=[point])


def delete_table(log, items=1_234_567):
    log.dynamodb("DeleteTable", {"TableDescription": {"ItemCount": items}}, TableName="orders")


def make_database(log):
    log.rds("CreateDBInstance", Engine="postgres", DBInstanceClass="db.t4g.small", **ORDERS)


def delete_database(log, request, **described):
    log.rds("DeleteDBInstance", {"DBInstance": ORDERS | described}, **ORDERS, **request)


def restore_database(log):
    log.rds("RestoreDBInstanceFromDBSnapshot", DBSnapshotIdentifier="last", **ORDERS)


def severities(findings):
    return [each["severity"] for each in findings]


@pytest.mark.parametrize(
    ("request_", "described", "then", "expected"),
    [
        (NO_SNAPSHOT, {}, make_database, ["critical"]),
        (SNAPSHOT, {}, make_database, ["warning"]),
        (NO_SNAPSHOT, {"BackupRetentionPeriod": 7}, restore_database, []),
        (NO_SNAPSHOT, {"BackupRetentionPeriod": 7}, None, ["warning"]),
        (NO_SNAPSHOT | {"DeleteAutomatedBackups": False}, {"BackupRetentionPeriod": 7}, None, []),
        (NO_SNAPSHOT, {"BackupRetentionPeriod": 0}, None, []),
        (SNAPSHOT, {"BackupRetentionPeriod": 7}, None, []),
        (NO_SNAPSHOT, {"DBClusterIdentifier": "main"}, make_database, []),
        (NO_SNAPSHOT, {"ReadReplicaSourceDBInstanceIdentifier": "main"}, make_database, []),
    ],
)
def test_an_old_database(log, both, request_, described, then, expected):
    make_database(log)
    delete_database(log.after(8 * DAY), request_, **described)
    if then:
        then(log.after(2 * MINUTE))
    assert severities(both(log)) == expected


def test_one_that_takes_the_name_after_an_hour_is_no_successor(log, both):
    make_database(log)
    delete_database(log.after(8 * DAY), SNAPSHOT)
    make_database(log.after(HOUR + MINUTE))
    assert both(log) == []


@pytest.mark.parametrize("written", ["2026-03-01T09:00:02.123Z", "Mar 1, 2026 9:00:02 AM"])
def test_the_reply_to_a_delete_shows_a_previews_age(log, replay, written):
    delete_database(log, NO_SNAPSHOT, InstanceCreateTime=datetime.now(UTC), BackupRetentionPeriod=1)
    reply = log.events[-1]["detail"]["responseElements"]
    reply.get("dBInstance", reply)["instanceCreateTime"] = written
    assert replay(log) == []


def test_a_clusters_fix_restores_its_final_snapshot(log, replay):
    which = {"DBClusterIdentifier": "orders", "Engine": "aurora-mysql"}
    log.rds("DeleteDBCluster", {"DBCluster": which}, DBClusterIdentifier="orders", **SNAPSHOT)
    log.after(10 * MINUTE).rds("CreateDBCluster", **which)
    assert replay(log)[0]["fix"].endswith(
        "restore-db-cluster-from-snapshot --region eu-west-1 --db-cluster-identifier orders-restored "
        "--snapshot-identifier last --engine aurora-mysql"
    )


def test_a_preview_that_is_made_again_every_hour_costs_no_evidence(log, both, monkeypatch):
    monkeypatch.setattr(CloudWatch, "get_metric_data", None)
    for _ in range(4):
        make_table(log)
        delete_table(log.after(HOUR))
    assert both(log) == []


@pytest.mark.parametrize(
    ("items", "is_busy", "is_remade", "expected"),
    [
        (5, True, False, ["critical"]),
        (5, False, False, ["warning"]),
        (0, True, False, ["critical"]),
        (0, False, False, []),
        (0, False, True, []),
        (5, False, True, ["critical"]),
    ],
)
def test_the_watch_reads_an_old_tables_traffic(log, items, is_busy, is_remade, expected):
    make_table(log)
    log.idle(8 * DAY)
    if is_busy:
        write(log)
    delete_table(log, items)
    if is_remade:
        make_table(log)
    assert severities(watched(log)) == expected


def test_a_finding_says_what_was_lost_and_a_restore_resolves_it(log):
    make_table(log)
    write(log.after(8 * DAY))
    delete_table(log.after(4 * MINUTE))
    [lost] = watched(log)
    assert (lost["confirmed"], lost["impact"]) == (
        True,
        "It held 1.2 million items, and was written to 4 minutes before its delete. "
        "No copy is known to stay.",
    )
    backup = log.arn("dynamodb", "table/orders/backup/01772442000000-b1a2c3d4")
    log.after(2 * HOUR).dynamodb("RestoreTableFromBackup", TargetTableName="orders", BackupArn=backup)
    assert [each["status"] for each in watched(log)] == ["resolved"]


@pytest.mark.parametrize(("is_still_on", "expected"), [(True, []), (False, ["warning"])])
def test_point_in_time_recovery_leaves_a_copy(log, both, is_still_on, expected):
    make_table(log)
    recover(log)
    recover(log.after(DAY), is_still_on)
    delete_table(log.after(7 * DAY))
    assert severities(both(log)) == expected


def test_a_read_finds_the_system_backup_that_no_event_told_of(log):
    make_table(log)
    recover(log)
    delete_table(log.after(8 * DAY))
    make_table(log)
    [lost] = watched(log, lost=lambda event: event["detail"]["eventName"] == "UpdateContinuousBackups")
    assert (lost["severity"], "restore-table-from-backup" in lost["fix"]) == ("warning", True)


def test_where_metrics_are_denied_the_verdict_without_them_stands_and_that_is_said(log, monkeypatch):
    def denied(*_):
        raise AwsError("cloudwatch:GetMetricData", "AccessDenied", "No.")

    monkeypatch.setattr(CloudWatch, "get_metric_data", denied)
    make_table(log)
    delete_table(log.after(8 * DAY))
    [lost] = Watch(log.events).findings
    assert (lost["severity"], "GetMetricData" in lost["unknown"]) == ("warning", True)


def test_a_throttled_read_of_metrics_is_tried_again(log, monkeypatch):
    answer, refusals = CloudWatch.get_metric_data, [AwsError("cloudwatch:GetMetricData", "Throttling", "No.")]

    def throttled(*arguments):
        if refusals:
            raise refusals.pop()
        return answer(*arguments)

    monkeypatch.setattr(CloudWatch, "get_metric_data", throttled)
    make_table(log)
    write(log.after(8 * DAY))
    delete_table(log)
    [lost] = Watch(log.events).findings
    assert (lost["severity"], lost["unknown"], refusals) == ("critical", None, [])

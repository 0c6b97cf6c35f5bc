"""Tables and databases that go with their data, and those that leave a copy or held nothing for long."""

from tests.simulation.account import Harm, arn, stamp
from tests.simulation.services import LATER
from tests.simulation.services.dynamodb import Table

_A_MONTH = 30 * 86_400


def _use(account, metric, **dimensions):
    namespace, _, name = metric.partition("/")
    named = [{"Name": key, "Value": value} for key, value in dimensions.items()]
    point = {"MetricName": name, "Dimensions": named, "Value": 1}
    account.called("cloudwatch", "PutMetricData", {"Namespace": f"AWS/{namespace}", "MetricData": [point]})


def _lose(account, store, events, *, is_critical):
    harm = Harm("data-lost", store, tuple(events), is_critical=is_critical)
    account.put(f"{store}/data", live=True, faults=(harm,))


def old_table_deleted(account, rng, name):
    table, has_recovery, is_busy = arn("dynamodb", f"table/{name}"), rng.random() < 0.4, rng.random() < 0.5
    account.recorded.without_event("dynamodb", "older_table", name, has_recovery)
    yield LATER
    if is_busy:
        _use(account, "DynamoDB/ConsumedWriteCapacityUnits", TableName=name)
    events = [
        account.called("dynamodb", "DeleteTable", {"TableName": name}, {"TableDescription": {"ItemCount": 9}})
    ]
    if not has_recovery:
        _lose(account, table, events, is_critical=is_busy)
    elif rng.random() < 0.5:
        yield 20
        backup = f"{table}/backup/01772442000000-b1a2c3d4"
        account.called("dynamodb", "RestoreTableFromBackup", {"TargetTableName": name, "BackupArn": backup})


def preview_table_comes_and_goes(account, rng, name):
    table = Table(account, name)
    yield LATER
    table.delete()
    yield rng.choice((5, 600))
    Table(account, name)


def database_replaced(account, rng, name):
    database, which = arn("rds", f"db:{name}"), {"DBInstanceIdentifier": name}
    made = which | {"Engine": "postgres", "DBInstanceClass": "db.t4g.small"}
    account.recorded.without_event("rds", "create_db_instance", made, {})
    yield LATER
    has_snapshot = rng.random() < 0.5
    copy = {"FinalDBSnapshotIdentifier": "last"} if has_snapshot else {"SkipFinalSnapshot": True}
    reply = {"DBInstance": which | {"InstanceCreateTime": stamp(account.clock() - _A_MONTH)}}
    events = [account.called("rds", "DeleteDBInstance", which | copy, reply)]
    yield 30
    if rng.random() < 0.4:
        account.called("rds", "RestoreDBInstanceFromDBSnapshot", which | {"DBSnapshotIdentifier": "last"})
    else:
        events.append(account.called("rds", "CreateDBInstance", made))
        _lose(account, database, events, is_critical=not has_snapshot)


STORIES = (old_table_deleted, preview_table_comes_and_goes, database_replaced)

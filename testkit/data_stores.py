"""Stores in moto, with the age and traffic that a test needs."""

import time
from datetime import UTC, datetime

from testkit.emulator import ACCOUNT, REGION
from testkit.plans import arn

DAY = 86_400
_ADMIN = {"MasterUsername": "admin", "MasterUserPassword": "not-a-password"}


def create_table(emulator, name="orders", *, items=0, days_old=30, **more):
    client = emulator.client("dynamodb")
    client.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        **more,
    )
    for number in range(items):
        client.put_item(TableName=name, Item={"pk": {"S": str(number)}})
    age_table(name, days=days_old)
    return arn("dynamodb", f"table/{name}")


def age_table(name, *, days):
    from moto.dynamodb.models import dynamodb_backends

    dynamodb_backends[ACCOUNT][REGION].tables[name].created_at = _days_ago(days)


def create_database(emulator, name, *, days_old):
    from moto.rds.models import rds_backends

    emulator.client("rds").create_db_instance(
        DBInstanceIdentifier=name, DBInstanceClass="db.t4g.micro", Engine="postgres", **_ADMIN
    )
    rds_backends[ACCOUNT][REGION].databases[name].instance_create_time = _days_ago(days_old)


def _days_ago(days):
    return datetime.fromtimestamp(time.time() - days * DAY, UTC).replace(tzinfo=None)


def put_metric(emulator, metric, value=1, seconds_ago=600, **dimensions):
    """`metric` is such as `DynamoDB/ConsumedWriteCapacityUnits`."""
    namespace, _, name = metric.partition("/")
    point = {
        "MetricName": name,
        "Dimensions": [{"Name": key, "Value": text} for key, text in dimensions.items()],
        "Timestamp": datetime.fromtimestamp(time.time() - seconds_ago, UTC),
        "Value": value,
    }
    emulator.client("cloudwatch").put_metric_data(Namespace=f"AWS/{namespace}", MetricData=[point])


def write_to(emulator, table="orders", **when):
    put_metric(emulator, "DynamoDB/ConsumedWriteCapacityUnits", TableName=table, **when)


def one_of_each(emulator):
    """A new store of every kind, named `kept`. Returns their ARNs."""
    client = emulator.client
    create_database(emulator, "kept", days_old=0)
    client("rds").create_db_cluster(DBClusterIdentifier="kept", Engine="aurora-postgresql", **_ADMIN)
    client("redshift").create_cluster(ClusterIdentifier="kept", NodeType="ra3.large", **_ADMIN)
    client("s3").create_bucket(Bucket="kept", CreateBucketConfiguration={"LocationConstraint": REGION})
    client("opensearch").create_domain(DomainName="kept")
    client("sqs").create_queue(QueueName="kept")
    client("kinesis").create_stream(StreamName="kept", ShardCount=1)
    volume = client("ec2").create_volume(AvailabilityZone=f"{REGION}a", Size=1)["VolumeId"]
    files = client("fsx").create_file_system(FileSystemType="LUSTRE", SubnetIds=["subnet-0a1b2c3d4e"])
    return [
        create_table(emulator, "kept", days_old=0),
        *(arn("rds", name) for name in ("db:kept", "cluster:kept")),
        arn("redshift", "cluster:kept"),
        "arn:aws:s3:::kept",
        client("efs").create_file_system()["FileSystemArn"],
        arn("fsx", f"file-system/{files['FileSystem']['FileSystemId']}"),
        arn("ec2", f"volume/{volume}"),
        arn("es", "domain/kept"),
        client("cognito-idp").create_user_pool(PoolName="kept")["UserPool"]["Arn"],
        arn("sqs", "kept"),
        arn("kinesis", "stream/kept"),
    ]

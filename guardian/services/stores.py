"""What keeps data that no deploy can make again. Another store is one more row.

One path serves a plan, a template, a call and a reply alike: `services/paths.py` says how.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from functools import cache

from msgspec.structs import replace

from guardian.model.arns import Arn, is_arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Held
from guardian.model.kinds import Catalog
from guardian.model.stores import Contents
from guardian.services import paths
from guardian.services.declare.lookups import Get
from guardian.services.reads import moment

_NO: tuple[object, ...] = (False, "false", "DISABLED", "INACTIVE", 0, "0", "", {}, [])
_SWITCHED = {"dynamodb", "rds", "sqs"}
"""The services in `[services]` whose main resource is a store."""


@dataclass(frozen=True, eq=False)
class DataStore:
    noun: str
    arn: str
    """Its service, and what comes before its name."""
    types: str
    """Terraform's and CloudFormation's, separated by spaces. awscc's follow from CloudFormation's."""
    get: Get
    _: KW_ONLY
    client: str = ""
    named_by: str = ""
    born: str
    count: str = ""
    unit: str = ""
    overhead: int = 0
    """The `count` of an empty one."""
    is_transit: bool = False
    replica_of: str = ""
    protected_by: str = ""
    emptied_by: str = ""
    """AWS refuses to delete one that holds anything, and this has the tool empty it first."""
    backups: str = ""
    backups_get: Get | None = None
    """The read that shows `backups`, where `get` does not."""
    backups_outlive_it: bool = False
    restored_by: str = ""
    keep: str = ""
    """How to bring its data to a new one: an instruction without its full stop."""

    @property
    def service(self) -> str:
        return self.arn.partition(":")[0]

    def name(self, arn: str) -> str:
        return Arn.parse(arn).resource.removeprefix(self.arn.partition(":")[2])

    def named(self, name: str, near: Arn) -> str:
        where = near._replace(region="", account="") if self.service == "s3" else near
        return str(where._replace(service=self.service, resource=self.arn.partition(":")[2] + name))

    def shown(self, values: object) -> Contents:
        counts = [paths.number(values, path) for path in self.count.split()]
        skips, snapshot = paths.first(values, _SKIPS), paths.text(values, _FINAL_SNAPSHOT)
        takes_one = skips in _NO or (snapshot and skips is None) or is_set(values, "FinalSnapshot")
        return Contents(
            born=next(map(_time, paths.every(values, self.born)), None),
            count=max(sum(filter(None, counts)) - self.overhead, 0) if set(counts) - {None} else None,
            is_replica=is_set(values, self.replica_of),
            is_protected=is_set(values, self.protected_by),
            snapshot=(snapshot or "") if takes_one else None,
            engine=paths.name(values, "Engine"),
            has_backups=is_set(values, self.backups),
            keeps_backups=self.backups_outlive_it or paths.first(values, "DeleteAutomatedBackups") in _NO,
        )


def is_set(values: object, path: str) -> bool:
    return bool(set_at(values, path))


def set_at(values: object, path: str) -> list[object]:
    return [each for each in paths.every(values, path) if each not in _NO] if path else []


def _time(value: object) -> float | None:
    """SQS gives seconds since 1970, and CloudTrail may write `Mar 2, 2026 9:00:02 AM`."""
    with suppress(ValueError):
        return moment(datetime.strptime(f"{value} Z", "%b %d, %Y %I:%M:%S %p %z"))
    return paths.number(str(value).partition(".")[0]) or moment(value)


SETTINGS = ("aws_efs_backup_policy",)
"""Types that hold a setting of the store whose id they have."""
_SKIPS = "SkipFinalSnapshot|SkipFinalBackup"
_FINAL_SNAPSHOT = "FinalDBSnapshotIdentifier|FinalSnapshotIdentifier"
_FROM_A_SNAPSHOT = "take a snapshot of it, and make the new one from that"

STORES = (
    DataStore(
        "table",
        "dynamodb:table/",
        "aws_dynamodb_table AWS::DynamoDB::Table AWS::DynamoDB::GlobalTable",
        Get("DescribeTable", {"TableName": "{name}"}, at="Table", missing="ResourceNotFoundException"),
        named_by="TableName|name",
        born="CreationDateTime",
        count="ItemCount",
        unit="item",
        protected_by="DeletionProtectionEnabled|Replicas.DeletionProtectionEnabled"
        "|Replica.DeletionProtectionEnabled",
        backups="PointInTimeRecovery.Enabled|PointInTimeRecoveryDescription.PointInTimeRecoveryStatus"
        "|PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled"
        "|Replicas.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled|Replica.PointInTimeRecovery",
        backups_get=Get(
            "DescribeContinuousBackups",
            {"TableName": "{name}"},
            at="ContinuousBackupsDescription",
            missing="TableNotFoundException",
        ),
        backups_outlive_it=True,  # DynamoDB makes a system backup, and keeps it for 35 days.
        restored_by="RestoreSourceName|RestoreSourceTableArn|RestoreBackupArn|ImportTable"
        "|ImportSourceSpecification",
        keep="add the new table beside it, copy the items, and move its users",
    ),
    DataStore(
        "database",
        "rds:db:",
        "aws_db_instance AWS::RDS::DBInstance",
        Get(
            "DescribeDBInstances",
            {"DBInstanceIdentifier": "{name}"},
            at="DBInstances[]",
            missing="DBInstanceNotFound DBInstanceNotFoundFault",
        ),
        named_by="DBInstanceIdentifier|identifier",
        born="InstanceCreateTime",
        replica_of="DBClusterIdentifier|ReplicateSourceDb|SourceDBInstanceIdentifier|SourceDBClusterIdentifier"
        "|ReadReplicaSourceDBInstanceIdentifier|ReadReplicaSourceDBClusterIdentifier",
        protected_by="DeletionProtection",
        backups="BackupRetentionPeriod",
        restored_by="SnapshotIdentifier|DBSnapshotIdentifier|DBClusterSnapshotIdentifier|RestoreToPointInTime"
        "|RestoreTime|UseLatestRestorableTime|S3Import|ReplicateSourceDb|SourceDBInstanceIdentifier",
        keep=_FROM_A_SNAPSHOT,
    ),
    DataStore(
        "database",
        "rds:cluster:",
        "aws_rds_cluster aws_docdb_cluster aws_neptune_cluster "
        "AWS::RDS::DBCluster AWS::DocDB::DBCluster AWS::Neptune::DBCluster",
        Get(
            "DescribeDBClusters",
            {"DBClusterIdentifier": "{name}"},
            at="DBClusters[]",
            missing="DBClusterNotFoundFault",
        ),
        named_by="DBClusterIdentifier|ClusterIdentifier",
        born="ClusterCreateTime",
        replica_of="ReplicationSourceIdentifier",
        protected_by="DeletionProtection",
        backups="BackupRetentionPeriod",
        restored_by="SnapshotIdentifier|RestoreToPointInTime|SourceDBClusterIdentifier|S3Import"
        "|ReplicationSourceIdentifier",
        keep=_FROM_A_SNAPSHOT,
    ),
    DataStore(
        "database",
        "redshift:cluster:",
        "aws_redshift_cluster AWS::Redshift::Cluster",
        Get("DescribeClusters", {"ClusterIdentifier": "{name}"}, at="Clusters[]", missing="ClusterNotFound"),
        named_by="ClusterIdentifier",
        born="ClusterCreateTime",
        backups="AutomatedSnapshotRetentionPeriod",
        restored_by="SnapshotIdentifier|SnapshotArn",
        keep=_FROM_A_SNAPSHOT,
    ),
    DataStore(
        "bucket",
        "s3:",
        "aws_s3_bucket AWS::S3::Bucket",
        Get("ListBuckets", {"Prefix": "{name}"}),
        named_by="BucketName|bucket",
        born="CreationDate",
        unit="object",
        emptied_by="ForceDestroy",
        keep="add the new bucket beside it, copy the objects, and move its users",
    ),
    DataStore(
        "file system",
        "elasticfilesystem:file-system/",
        "aws_efs_file_system AWS::EFS::FileSystem",
        Get(
            "DescribeFileSystems",
            {"FileSystemId": "{name}"},
            at="FileSystems[]",
            missing="FileSystemNotFound",
        ),
        client="efs",
        born="CreationTime",
        count="SizeInBytes.Value",
        unit="byte",
        overhead=6144,
        backups="BackupPolicy.Status",
        backups_outlive_it=True,
        keep="add the new file system beside it, copy the files, and move its users",
    ),
    DataStore(
        "file system",
        "fsx:file-system/",
        "aws_fsx_lustre_file_system aws_fsx_ontap_file_system aws_fsx_openzfs_file_system "
        "aws_fsx_windows_file_system AWS::FSx::FileSystem",
        Get(
            "DescribeFileSystems",
            {"FileSystemIds": ["{name}"]},
            at="FileSystems[]",
            missing="FileSystemNotFound",
        ),
        born="CreationTime",
        replica_of="ImportPath|LustreConfiguration.ImportPath",  # It is a cache of a bucket.
        restored_by="BackupId",
        keep="take a backup of it, and make the new one from that",
    ),
    DataStore(
        "volume",
        "ec2:volume/",
        "aws_ebs_volume AWS::EC2::Volume",
        Get("DescribeVolumes", {"VolumeIds": ["{name}"]}, at="Volumes[]", missing="InvalidVolume.NotFound"),
        born="CreateTime",
        restored_by="SnapshotId|SourceVolumeId",
        keep=_FROM_A_SNAPSHOT,
    ),
    DataStore(
        "search domain",
        "es:domain/",
        "aws_opensearch_domain aws_elasticsearch_domain "
        "AWS::OpenSearchService::Domain AWS::Elasticsearch::Domain",
        Get("DescribeDomainConfig", {"DomainName": "{name}"}, missing="ResourceNotFoundException"),
        client="opensearch",
        named_by="DomainName",
        born="DomainConfig.EngineVersion.Status.CreationDate",
        unit="document",
        keep="add the new domain beside it, restore a manual snapshot there, and move its users",
    ),
    DataStore(
        "user pool",
        "cognito-idp:userpool/",
        "aws_cognito_user_pool AWS::Cognito::UserPool",
        Get("DescribeUserPool", {"UserPoolId": "{name}"}, at="UserPool", missing="ResourceNotFoundException"),
        born="CreationDate",
        count="EstimatedNumberOfUsers",
        unit="user",
        protected_by="DeletionProtection",
        keep="add the new pool beside it with a user migration trigger, since passwords cannot be exported",
    ),
    DataStore(
        "queue",
        "sqs:",
        "aws_sqs_queue AWS::SQS::Queue",
        Get(
            "GetQueueAttributes",
            {"QueueUrl": "https://sqs.{region}.amazonaws.com/{account}/{name}", "AttributeNames": ["All"]},
            at="Attributes",
            missing="AWS.SimpleQueueService.NonExistentQueue QueueDoesNotExist",
        ),
        named_by="QueueName|name",
        born="CreatedTimestamp",
        count="ApproximateNumberOfMessages ApproximateNumberOfMessagesNotVisible "
        "ApproximateNumberOfMessagesDelayed",
        unit="message",
        is_transit=True,
        keep="move its senders first, and let its readers drain it",
    ),
    DataStore(
        "stream",
        "kinesis:stream/",
        "aws_kinesis_stream AWS::Kinesis::Stream",
        Get("DescribeStreamSummary", {"StreamName": "{name}"}, missing="ResourceNotFoundException"),
        named_by="name",
        born="StreamDescriptionSummary.StreamCreationTimestamp",
        is_transit=True,
        keep="move its writers first, and let its readers catch up",
    ),
)


def followed(catalog: Catalog) -> list[DataStore]:
    """Without those whose service is switched off."""
    off = _SWITCHED - {kind.service for kind in catalog.kinds}
    return [each for each in STORES if each.service not in off]


def deleted(call: Call, arn: str) -> Iterator[Held]:
    """What a delete's request and reply show. AWS has accepted it, so it was not protected."""
    if store := of_arn(arn):
        described = paths.table(call.response, "TableDescription|DBInstance|DBCluster") or call.response
        yield Held(replace(store.shown(described | call.request), is_protected=False))


def restored(call: Call, _: str) -> Iterator[Exists]:
    """Not `created`, which is taken to start empty."""
    yield Exists(born=call.at)


def of_arn(arn: str) -> DataStore | None:
    """A table's stream or index is not the table."""
    tail = "{0.service}:{0.resource}".format(Arn.parse(arn)) if is_arn(arn) else ""
    matches = (each for each in STORES if tail.startswith(each.arn))
    return next((each for each in matches if "/" not in each.name(arn)), None)


@cache
def of_type(type: str) -> DataStore | None:
    return next((each for each in STORES if _plain(type) in map(_plain, each.types.split())), None)


def _plain(type: str) -> str:
    return re.sub("^awscc|^AWS|[_:]", "", type).lower()

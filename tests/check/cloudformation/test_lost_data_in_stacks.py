"""DeletionPolicy, UpdateReplacePolicy and their defaults decide whether a store leaves a copy."""

import json

import pytest

from guardian import services
from guardian.check import cloudformation
from guardian.check.run import check
from testkit.plans import arn
from testkit.stacks import role, template

EMPTIED = {"Tags": [{"Key": "aws-cdk:auto-delete-objects", "Value": "true"}]}


def store(type, policies=(), **properties):
    return {"Type": f"AWS::{type}", "Properties": properties, **dict(policies)}


def database(policies=(), **properties):
    return store("RDS::DBInstance", policies, Engine="postgres", **properties)


def encrypted(policies=(), **properties):
    return database(policies, StorageEncrypted=True, **properties)


@pytest.fixture
def lost(stacks, tmp_path):
    def run(before, after, listed=None):
        stacks.deploy("app", template(Other=role(), Data=before))
        proposed = template(Other=role(), **({"Data": after} if after else {}))
        given = (lambda *_: stacks, services.enabled().types)
        (tmp_path / "template").write_text(json.dumps(proposed))
        change = (
            cloudformation.load_change_set(stacks.propose("app", proposed, [listed]), *given)
            if listed
            else cloudformation.load(tmp_path / "template", "app", {}, *given)
        )
        return [each for each in check(change, services.enabled()).findings if each.rule == "data-lost"]

    return run


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        (database(), None, []),
        (database({"DeletionPolicy": "Delete"}), None, ["warning"]),
        (database({"DeletionPolicy": "Delete"}, BackupRetentionPeriod=0), None, ["info"]),
        (database({"DeletionPolicy": "Delete"}, DeleteAutomatedBackups=False), None, []),
        (database({"DeletionPolicy": "Delete"}, DBClusterIdentifier="main"), None, []),
        (store("DocDB::DBCluster"), None, ["warning"]),
        (database(), encrypted(), ["critical"]),
        (database(), encrypted({"DeletionPolicy": "Retain"}), ["critical"]),
        (database(), encrypted({"UpdateReplacePolicy": "Snapshot"}), ["warning"]),
        (database(), encrypted({"UpdateReplacePolicy": "Retain"}), ["warning"]),
        (database(), encrypted(DBSnapshotIdentifier="last"), []),
        (database(), encrypted(DBSnapshotIdentifier=""), ["critical"]),
        (database(DBInstanceIdentifier="data"), encrypted(DBInstanceIdentifier="data"), []),
        (store("S3::Bucket", {"DeletionPolicy": "RetainExceptOnCreate"}), None, []),
        (store("S3::Bucket"), store("S3::Bucket", BucketName="new"), ["info"]),
        (store("S3::Bucket", **EMPTIED), store("S3::Bucket", BucketName="new", **EMPTIED), ["critical"]),
    ],
)
def test_a_template(lost, before, after, severities):
    assert [each.severity for each in lost(before, after)] == severities


def test_a_global_table_has_the_arn_of_its_replica_here(lost):
    [finding] = lost(store("DynamoDB::GlobalTable"), None)
    assert finding.resource == arn("dynamodb", "table/data")


@pytest.mark.parametrize(
    ("policy", "severity"),
    [("ReplaceAndDelete", "critical"), ("ReplaceAndSnapshot", "warning"), ("ReplaceAndRetain", "warning")],
)
def test_a_change_set(lost, policy, severity):
    listed = {"LogicalResourceId": "Data", "Action": "Modify", "Replacement": "True", "PolicyAction": policy}
    [finding] = lost(database(), encrypted(), listed)
    assert (finding.severity, finding.resource.rpartition(":db:")[2]) == (severity, "data")
    assert "`StorageEncrypted`" in finding.fix

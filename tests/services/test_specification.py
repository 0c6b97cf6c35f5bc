"""The generated facts about types say what AWS's reference pages do, and cost nothing until they are used."""

import subprocess
import sys

import pytest

from guardian import services
from guardian.specification import resource_types


def test_a_queue_is_described_in_full():
    queue = resource_types()["AWS::SQS::Queue"]
    assert queue.arn == "arn:${Partition}:sqs:${Region}:${Account}:${QueueName}"
    assert (queue.name, queue.identifier, queue.is_stateful) == ("QueueName", ("QueueUrl",), True)
    assert queue.replaced_by == ("FifoQueue", "QueueName")
    assert "AWS::KMS::Key" in queue.references["KmsMasterKeyId"]


@pytest.mark.parametrize(
    ("name", "path", "replaces"),
    [
        ("AWS::DynamoDB::Table", "KeySchema", "always"),
        ("AWS::RDS::DBInstance", "StorageEncrypted", "always"),
        ("AWS::EKS::Cluster", "KubernetesNetworkConfig.IpFamily", "always"),
        ("AWS::RDS::DBInstance", "Engine", "sometimes"),
        ("AWS::DocDB::DBCluster", "EngineVersion", None),
        ("AWS::S3::Bucket", "ObjectLockEnabled", None),
    ],
)
def test_what_replaces_a_resource(name, path, replaces):
    found = resource_types()[name]
    assert (path in found.replaced_by, path in found.may_be_replaced_by) == (
        replaces == "always",
        replaces == "sometimes",
    )


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("AWS::RDS::DBInstance", "DBInstanceIdentifier"),
        ("AWS::EC2::SecurityGroup", "GroupName"),
        ("AWS::Lambda::Permission", None),
        ("AWS::S3::BucketPolicy", None),
        ("AWS::ApiGateway::RestApi", None),
    ],
)
def test_a_name_is_neither_a_parent_s_nor_a_label(name, path):
    assert resource_types()[name].name == path


def test_every_declared_type_is_one_of_aws_s():
    assert {name for name in services.enabled().types if name.startswith("AWS::")} <= resource_types().keys()


def test_neither_the_command_s_start_nor_a_handler_loads_it():
    code = (
        "import sys, guardian.cli, guardian.handlers.work; sys.exit('guardian.specification' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

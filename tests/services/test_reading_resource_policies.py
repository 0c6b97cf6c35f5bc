"""The policy of a bucket, table, secret and the like, which may grant what a role has lost."""

import pytest

from guardian.aws import BotoAws
from guardian.model.kinds import Hints
from guardian.model.needs import policy_of
from guardian.model.policies import canonical
from guardian.services.iam.resource_policies import OF_A_RESOURCE
from testkit.emulator import ACCOUNT, REGION
from testkit.policies import allow, document

ROLE = f"arn:aws:iam::{ACCOUNT}:role/api"
POLICY = document(allow("*", Principal={"AWS": ROLE}))


def bucket(s3):
    s3.create_bucket(Bucket="own", CreateBucketConfiguration={"LocationConstraint": REGION})
    return "arn:aws:s3:::own", lambda: s3.put_bucket_policy(Bucket="own", Policy=POLICY)


def secret(secrets):
    arn = secrets.create_secret(Name="own")["ARN"]
    return arn, lambda: secrets.put_resource_policy(SecretId=arn, ResourcePolicy=POLICY)


def repository(ecr):
    arn = ecr.create_repository(repositoryName="team/own")["repository"]["repositoryArn"]
    policy = document(allow("ecr:*", Principal={"AWS": ROLE}))
    return arn, lambda: ecr.set_repository_policy(repositoryName="team/own", policyText=policy)


def table(dynamodb):
    key = {"AttributeName": "id"}
    arn = dynamodb.create_table(
        TableName="own",
        KeySchema=[key | {"KeyType": "HASH"}],
        AttributeDefinitions=[key | {"AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )["TableDescription"]["TableArn"]
    return arn, lambda: dynamodb.put_resource_policy(ResourceArn=arn, Policy=POLICY)


def stream(kinesis):
    kinesis.create_stream(StreamName="own", ShardCount=1)
    arn = f"arn:aws:kinesis:{REGION}:{ACCOUNT}:stream/own"
    return arn, lambda: kinesis.put_resource_policy(ResourceARN=arn, Policy=POLICY)


@pytest.mark.parametrize(
    ("service", "make"),
    [
        ("s3", bucket),
        ("secretsmanager", secret),
        ("ecr", repository),
        ("dynamodb", table),
        ("kinesis", stream),
    ],
)
def test_a_read_shows_the_policy_or_that_there_is_none(shimmed, service, make):
    arn, save = make(shimmed.client(service))

    def read():
        return OF_A_RESOURCE.read(BotoAws(), policy_of(arn, ROLE), Hints()).statements[-1].document

    assert read() == canonical({})
    save()
    assert ROLE in read()

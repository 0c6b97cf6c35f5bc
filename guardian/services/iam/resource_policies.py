"""The policy of a bucket, a secret and the like. It is read only once a role has lost a call on its owner."""

from typing import NamedTuple

from guardian.model.arns import Arn
from guardian.model.facts import ACCESS, Exists, Seen
from guardian.model.kinds import Hints, Kind, Reading
from guardian.model.needs import RESOURCE_POLICY
from guardian.model.policies import canonical
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.reads import unless_missing


class _Read(NamedTuple):
    operation: str
    parameter: str


_READS = {
    "dynamodb": _Read("GetResourcePolicy", "ResourceArn"),
    "ecr": _Read("GetRepositoryPolicy", "repositoryName"),
    "kinesis": _Read("GetResourcePolicy", "ResourceARN"),
    "s3": _Read("GetBucketPolicy", "Bucket"),
    "secretsmanager": _Read("GetResourcePolicy", "SecretId"),
}
_NONE = (
    "NoSuchBucket",
    "NoSuchBucketPolicy",
    "PolicyNotFoundException",
    "RepositoryNotFoundException",
    "RepositoryPolicyNotFoundException",
    "ResourceNotFoundException",
)


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    owner = Arn.parse(arn.partition(RESOURCE_POLICY)[2])
    operation, parameter = _READS[owner.service]
    name = owner.resource.removeprefix("repository/") if owner.service in ("ecr", "s3") else str(owner)
    reply = unless_missing(
        lambda: aws.call(owner.service, owner.region, operation, **{parameter: name}), _NONE
    )
    document = canonical(paths.text(reply, "Policy|PolicyText|ResourcePolicy")) or "{}"
    return Reading((Exists(), Seen(ACCESS, paths.fingerprint(document), (), document=document)))


OF_A_RESOURCE = Kind(
    name="resource policy",
    service="iam",
    pattern=rf"{RESOURCE_POLICY}arn:[\w-]+:(?:{'|'.join(_READS)}):.+",
    guarded=False,
    read=_read,
    actions=tuple(f"{service}:{read.operation}" for service, read in _READS.items()),
)

"""ARNs, taken apart and put together."""

from functools import lru_cache
from typing import NamedTuple

LONGEST_ARN = 1024

_PARTITION_BY_REGION_PREFIX = (
    ("us-gov-", "aws-us-gov"),
    ("cn-", "aws-cn"),
    ("us-isob-", "aws-iso-b"),
    ("us-isof-", "aws-iso-f"),
    ("us-iso-", "aws-iso"),
    ("eu-isoe-", "aws-iso-e"),
    ("eusc-", "aws-eusc"),
)

# Where each partition records the events of global services, such as IAM.
GLOBAL_REGION = {
    "aws": "us-east-1",
    "aws-us-gov": "us-gov-west-1",
    "aws-cn": "cn-north-1",
    "aws-iso": "us-iso-east-1",
    "aws-iso-b": "us-isob-east-1",
    "aws-iso-e": "eu-isoe-west-1",
    "aws-iso-f": "us-isof-south-1",
    "aws-eusc": "eusc-de-east-1",
}


class Arn(NamedTuple):
    partition: str
    service: str
    region: str
    account: str
    resource: str

    def __str__(self) -> str:
        return ":".join(("arn", *self))

    @classmethod
    @lru_cache(maxsize=4096)
    def parse(cls, text: str) -> "Arn":
        """Raises ValueError unless `is_arn(text)`."""
        if not is_arn(text):
            raise ValueError(f"{text!r} is not an ARN")
        return cls(*text.split(":", 5)[1:])

    def sibling(self, resource: str) -> str:
        """Another resource of the same service, region and account."""
        return ":".join(("arn", *self[:4], resource))


def is_arn(text: str) -> bool:
    return text.startswith("arn:") and text.count(":") >= 5


@lru_cache(maxsize=256)
def partition_of(region: str) -> str:
    return next((name for prefix, name in _PARTITION_BY_REGION_PREFIX if region.startswith(prefix)), "aws")

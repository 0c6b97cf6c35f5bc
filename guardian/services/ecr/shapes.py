"""How images are named. An image is `REPOSITORY_ARN@DIGEST`, and a tag `REPOSITORY_ARN:TAG`."""

import re

from guardian.model.arns import Arn, partition_of
from guardian.services import paths

TARGET = "target"
"""A tag's slot: the image that it leads to."""
ARCHIVED = "archived"
WITH_REPOSITORY = "deleted with its repository"

REPOSITORY = r"[a-z0-9][a-z0-9._/-]{0,255}"
DIGEST = r"[a-z0-9]{1,16}:[A-Za-z0-9]{1,128}"
TAG = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,299}"

_LONGEST_PREFIX = 30
_URI = re.compile(
    r"(?P<account>[0-9]{12})\.dkr[.-]ecr(?:-fips)?\.(?P<region>[a-z0-9-]{1,40})\.[a-z0-9.-]{1,60}"
    rf"/(?P<repository>{REPOSITORY})(?::(?P<tag>{TAG}))?(?:@(?P<digest>{DIGEST}))?"
)


def matching(pattern: str, value: object, path: str = "") -> str | None:
    found = paths.text(value, path)
    return found if found and re.fullmatch(pattern, found) else None


def image_arn(given: object, pinned: str | None = None) -> str | None:
    """The image or the tag that a URI names, if that is in ECR.

    `pinned` is the digest that its tag was resolved to, or a URI that ends in that digest.
    """
    uri = _URI.fullmatch(paths.text(given) or "")
    if uri is None:
        return None
    digest = uri["digest"] or matching(DIGEST, (pinned or "").rpartition("@")[2])
    which = f"@{digest}" if digest else f":{uri['tag'] or 'latest'}"
    resource = f"repository/{uri['repository']}{which}"
    return str(Arn(partition_of(uri["region"]), "ecr", uri["region"], uri["account"], resource))


def split(arn: str) -> tuple[str, str]:
    """The repository's name, and the digest or tag if there is one."""
    name, *which = re.split("[@:]", Arn.parse(arn).resource.removeprefix("repository/"), maxsplit=1)
    return name, "".join(which)


def repository_of(arn: str) -> str:
    return Arn.parse(arn).sibling(f"repository/{split(arn)[0]}")


def cache_rule(near: Arn, prefix: str) -> str:
    """A pull-through cache rule has no ARN of its own."""
    return near.sibling(f"pull-through-cache/{prefix.removesuffix('/')}")


def cache_rules(arn: str) -> list[str]:
    """The rules that would cover it. A ROOT rule is left out: nothing tells its images from pushed ones."""
    steps = split(arn)[0].split("/")
    prefixes = ("/".join(steps[:count]) for count in range(1, len(steps)))
    return [cache_rule(Arn.parse(arn), prefix) for prefix in prefixes if 2 <= len(prefix) <= _LONGEST_PREFIX]


def label_image(arn: str) -> str:
    name, digest = split(arn)
    return f"image {name}@{digest[: len('sha256:') + 12]}"


def label_tag(arn: str) -> str:
    return "image {}:{}".format(*split(arn))

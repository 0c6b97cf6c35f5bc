"""Live reads of ECR."""

from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.facts import NAME, Exists, Gone, Ref, Seen
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.model.times import HOUR
from guardian.services import paths
from guardian.services.ecr.shapes import ARCHIVED, TARGET, WITH_REPOSITORY, repository_of, split
from guardian.services.reads import GONE, moment, unless_missing

_MISSING = ("ImageNotFoundException", "RepositoryNotFoundException")


def _describe(aws: Aws, region: str, repository: str, **which: str) -> dict[str, Any] | None:
    asked = {"repositoryName": repository, "imageIds": [which]}
    found = unless_missing(
        lambda: aws.call("ecr", region, "DescribeImages", **asked)["imageDetails"], _MISSING
    )
    return found[0] if found else None


def repository(aws: Aws, arn: str, _: Hints) -> Reading:
    which = {"repositoryName": split(arn)[0], "maxResults": 1}
    reply = unless_missing(
        lambda: aws.call("ecr", Arn.parse(arn).region, "DescribeImages", **which),
        "RepositoryNotFoundException",
    )
    return Reading((Exists(),)) if reply is not None else Reading((Gone(how=WITH_REPOSITORY),))


def image(aws: Aws, arn: str, _: Hints) -> Reading:
    name, digest = split(arn)
    found = _describe(aws, Arn.parse(arn).region, name, imageDigest=digest)
    if found is None:
        return GONE
    if found.get("imageStatus") == "ARCHIVED":
        return Reading((Gone(how=ARCHIVED),))
    tags = (f"{repository_of(arn)}:{tag}" for tag in found.get("imageTags", ()))
    return Reading((Exists(), *(Seen(NAME + tag, refs=()) for tag in tags)), complete=(NAME,))


def tag(aws: Aws, arn: str, _: Hints) -> Reading:
    name, tag = split(arn)
    found = _describe(aws, Arn.parse(arn).region, name, imageTag=tag)
    if found is None:
        return GONE
    image = f"{repository_of(arn)}@{found['imageDigest']}"
    # Whoever resolved the tag before this image was pushed got another one.
    return Reading((Exists(), Seen(TARGET, image, (Ref(image),), since=moment(found.get("imagePushedAt")))))


def cache_rule(aws: Aws, arn: str, _: Hints) -> Reading:
    near = Arn.parse(arn)
    which = {"ecrRepositoryPrefixes": [near.resource.partition("/")[2]]}
    reply = unless_missing(
        lambda: aws.call("ecr", near.region, "DescribePullThroughCacheRules", **which),
        ("PullThroughCacheRuleNotFoundException", "NotImplemented"),
    )
    return Reading((Exists(),)) if reply is not None and reply["pullThroughCacheRules"] else GONE


def was_pushed_for(aws: Aws, tag: str, deployed: float) -> bool:
    """For other services: is the tag on an image pushed just before this deploy? False if unknown."""
    name, which = split(tag)
    try:
        found = _describe(aws, Arn.parse(tag).region, name, imageTag=which)
    except AwsError:
        return False
    pushed = moment(paths.first(found, "imagePushedAt"))
    return pushed is not None and 0 <= deployed - pushed <= HOUR


def foresee_delete(aws: Aws, call: Call) -> dict[str, Any]:
    """BatchDeleteImage's reply, with what would go. Of an image that keeps another tag, only the tag does."""
    name = paths.text(call.request, "repositoryName")
    if name is None or paths.text(call.request, "registryId") not in (None, aws.account):
        return {}
    asked = paths.tables(call.request, "imageIds")
    tags = {paths.text(each, "imageTag") for each in asked}
    going: list[dict[str, str]] = []
    for each in asked:
        digest, tag = paths.text(each, "imageDigest"), paths.text(each, "imageTag")
        which = {"imageDigest": digest} if digest else {"imageTag": tag} if tag else None
        found = _describe(aws, call.region, name, **which) if which else None
        if found and (digest or tags.issuperset(found.get("imageTags", ()))):
            image = {"imageDigest": found["imageDigest"]}
            going += [image, *(image | {"imageTag": its} for its in found.get("imageTags", ()))]
        elif found and tag:
            going.append({"imageTag": tag})
    return {"imageIds": going}


def foresee_image(aws: Aws, call: Call) -> dict[str, Any]:
    """UpdateImageStorageClass's reply, which says which image a tag stood for."""
    name, tag = paths.text(call.request, "repositoryName"), paths.text(call.request, "imageId.imageTag")
    is_local = paths.text(call.request, "registryId") in (None, aws.account)
    found = _describe(aws, call.region, name, imageTag=tag) if name and tag and is_local else None
    return {"imageId": {"imageDigest": found["imageDigest"]}} if found else {}

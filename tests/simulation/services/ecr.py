"""Images and their tags. The stories about them belong to their users."""

from guardian.model.times import iso
from tests.simulation.account import ACCOUNT, REGION, arn


def repository_arn(name):
    return arn("ecr", f"repository/{name}")


def uri(repository, tag):
    return f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/{repository}:{tag}"


def digest_of(image):
    return image.partition("@")[2]


def resolve(account, image_uri):
    """The image that a tag leads to now."""
    return account.get(repository_arn(image_uri.partition("/")[2])).image


def _repository_of(image):
    return image.partition("/")[2].partition("@")[0]


def _tags(account, image):
    tags = account.under(f"{repository_arn(_repository_of(image))}:")
    return [each.arn.rpartition(":")[2] for each in tags if each.image == image]


def _announce(account, action, image, tag):
    """ECR also reports each change to EventBridge itself."""
    detail = {
        "action-type": action,
        "repository-name": _repository_of(image),
        "image-digest": digest_of(image),
    }
    account.announced("ecr", "ECR Image Action", detail | ({"image-tag": tag} if tag else {}))


def push(account, repository, tag, again=None):
    """A new image, or `again` one that was there before."""
    image = again or f"{repository_arn(repository)}@sha256:{account.new_id() * 2}"
    if not account.get(image):
        # Where nothing shows which image a lost tag led to, the finding names the repository.
        account.put(image, stand_ins=(repository_arn(repository),))
    account.put(f"{repository_arn(repository)}:{tag}", image=image)
    reply = {"image": {"imageId": {"imageDigest": digest_of(image), "imageTag": tag}}}
    request = {"repositoryName": repository, "imageTag": tag, "imageManifest": "{}"}
    account.called("ecr", "PutImage", request, reply)
    _announce(account, "PUSH", image, tag)
    return image


def _drop(account, image):
    tags = _tags(account, image)
    for tag in tags:
        account.drop(f"{repository_arn(_repository_of(image))}:{tag}")
    account.drop(image)
    for tag in tags or [None]:
        _announce(account, "DELETE", image, tag)
    return tags


def untag(account, image, tag):
    """The image goes with its last tag."""
    repository = _repository_of(image)
    account.drop(f"{repository_arn(repository)}:{tag}")
    if not _tags(account, image):
        account.drop(image)
    request = {"repositoryName": repository, "imageIds": [{"imageTag": tag}]}
    reply = {"imageIds": [{"imageDigest": digest_of(image), "imageTag": tag}], "failures": []}
    account.called("ecr", "BatchDeleteImage", request, reply)
    _announce(account, "DELETE", image, tag)


def delete(account, image):
    which = {"imageDigest": digest_of(image)}
    deleted = [which | {"imageTag": tag} for tag in _drop(account, image)] or [which]
    request = {"repositoryName": _repository_of(image), "imageIds": [which]}
    account.called("ecr", "BatchDeleteImage", request, {"imageIds": deleted, "failures": []})


def expire(account, image):
    expired = {"digest": digest_of(image), "tagList": _drop(account, image), "pushedAt": iso(account.clock())}
    details = {
        "repositoryName": _repository_of(image),
        "lifecycleEventImageActions": [{"lifecycleEventImage": expired}],
    }
    account.did_by_itself("ecr", "PolicyExecutionEvent", details)


def store_as(account, image, storage_class):
    account.change(image, disabled=storage_class == "ARCHIVE")
    which = {"repositoryName": _repository_of(image), "imageId": {"imageDigest": digest_of(image)}}
    account.called("ecr", "UpdateImageStorageClass", which | {"targetStorageClass": storage_class})


def delete_repository(account, image):
    repository = _repository_of(image)
    for each in account.under(f"{repository_arn(repository)}@"):
        _drop(account, each.arn)
    account.called("ecr", "DeleteRepository", {"repositoryName": repository, "force": True})


STORIES = ()

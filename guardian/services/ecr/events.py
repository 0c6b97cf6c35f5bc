"""ECR's events, as facts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import NAME, Exists, Gone, Implied, Ref, Set
from guardian.services import paths
from guardian.services.ecr.shapes import (
    ARCHIVED,
    DIGEST,
    REPOSITORY,
    TAG,
    TARGET,
    WITH_REPOSITORY,
    cache_rule,
    matching,
)
from guardian.services.service import Said


class _Id(NamedTuple):
    digest: str | None
    tag: str | None


def _id(value: object) -> _Id:
    return _Id(matching(DIGEST, value, "imageDigest"), matching(TAG, value, "imageTag"))


def _repository(call: Call) -> str | None:
    keys = ("repositoryName", "repository-name")
    names = (matching(REPOSITORY, each, key) for each in _sources(call) for key in keys)
    if name := next(filter(None, names), None):
        return _registry(call).sibling(f"repository/{name}")
    return _listed(call)


def _sources(call: Call) -> tuple[object, ...]:
    return call.response.get("image"), call.response.get("repository"), call.response, call.request


def _listed(call: Call) -> str | None:
    listed = (arn for arn in call.resources if matching(f"repository/{REPOSITORY}", Arn.parse(arn).resource))
    return next(listed, None)


def _registry(call: Call) -> Arn:
    """`docker push` to another account's registry may name that account only in `resources`."""
    home = call.home(_listed(call))
    accounts = (matching("[0-9]{12}", each, "registryId") for each in _sources(call))
    return home._replace(account=next(filter(None, accounts), home.account))


def _pushed(repository: str, pushed: _Id) -> Said:
    image = pushed.digest and f"{repository}@{pushed.digest}"
    if image:
        # Not `created`: giving an image one more tag is the same call.
        yield image, Exists()
    if pushed.tag:
        tag = f"{repository}:{pushed.tag}"
        yield tag, Set(TARGET, image, (Ref(image),) if image else ())
        if image:
            yield image, Set(NAME + tag)


def _untagged(repository: str, removed: _Id, how: str = "deleted") -> Said:
    """The image goes too if this was its last tag, which only the graph can tell."""
    if removed.tag is None:
        return
    tag = f"{repository}:{removed.tag}"
    if removed.digest:
        image = f"{repository}@{removed.digest}"
        yield tag, Implied(TARGET, image, (Ref(image),))
        yield image, Implied(NAME + tag)
    yield tag, Gone(how=how)


def _deleted(repository: str, digest: str, tags: Iterable[str | None], how: str = "deleted") -> Said:
    yield f"{repository}@{digest}", Gone(how=how)
    for tag in tags:
        yield from _untagged(repository, _Id(digest, tag), how)


def put_image(call: Call) -> Said:
    if repository := _repository(call):
        asked, made = _id(call.request), _id(paths.first(call.response, "image.imageId"))
        yield from _pushed(repository, _Id(made.digest or asked.digest, asked.tag or made.tag))


def delete_images(call: Call) -> Said:
    if not (repository := _repository(call)):
        return
    failed = [_id(each.get("imageId")) for each in paths.tables(call.response, "failures")]
    asked = [each for each in map(_id, paths.tables(call.request, "imageIds")) if each not in failed]
    done = list(dict.fromkeys(map(_id, paths.tables(call.response, "imageIds"))))
    if not isinstance(call.response.get("imageIds"), list):
        done = list(dict.fromkeys(asked))
    whole = {each.digest for each in asked if each.digest}
    if not any(each.tag for each in asked):
        whole |= {each.digest for each in done if each.digest and not each.tag}
    for digest in dict.fromkeys(each.digest for each in done):
        if digest and digest in whole:
            yield f"{repository}@{digest}", Gone()
    for each in done:
        yield from _untagged(repository, each)


def expire_images(call: Call) -> Said:
    if not (repository := _repository(call)):
        return
    for action in paths.tables(call.request, "lifecycleEventImageActions"):
        image = paths.table(action, "lifecycleEventImage")
        listed = image.get("tagList")
        tags = [matching(TAG, tag) for tag in listed] if isinstance(listed, list) else []
        digest = matching(DIGEST, image, "digest")
        if digest and _is_transition(call, action):
            yield f"{repository}@{digest}", Gone(how=f"{ARCHIVED} by a lifecycle policy")
        elif digest:
            yield from _deleted(repository, digest, dict.fromkeys(tags), "expired by a lifecycle policy")


def _is_transition(call: Call, action: dict[str, Any]) -> bool:
    rules = paths.tables(call.request, "lifecycleEventPolicy.lifecycleEventRules")
    applied = (rule for rule in rules if rule.get("rulePriority") == action.get("rulePriority"))
    return any("transition" in str(each.get("action")).lower() for each in (action, *applied))


def change_storage_class(call: Call) -> Said:
    """A restore takes up to 20 minutes. It counts from the call, since a log file does not show its end."""
    asked, told = _id(call.request.get("imageId")), _id(call.response.get("imageId"))
    if repository := _repository(call):
        which = _Id(told.digest or asked.digest, asked.tag)
        yield from _stored(repository, which, call.request.get("targetStorageClass"))


def _stored(repository: str, which: _Id, storage_class: object) -> Said:
    """An archived image keeps its tags, and can be described but not pulled."""
    arn = f"{repository}@{which.digest}" if which.digest else which.tag and f"{repository}:{which.tag}"
    if arn and storage_class in ("ARCHIVE", "STANDARD"):
        yield arn, Gone(how=ARCHIVED) if storage_class == "ARCHIVE" else Exists()


def _cache_rule(call: Call) -> str | None:
    given = paths.text(call.request | call.response, "ecrRepositoryPrefix|ecr-repository-prefix")
    return cache_rule(_registry(call), given) if given and matching(REPOSITORY, given) else None


def create_cache_rule(call: Call) -> Said:
    if rule := _cache_rule(call):
        yield rule, Exists(created=True)


def delete_cache_rule(call: Call) -> Said:
    if rule := _cache_rule(call):
        yield rule, Gone()


def cache_action(call: Call) -> Said:
    """The cache has fetched an image, which also shows a rule that is older than the log."""
    repository, rule = _repository(call), _cache_rule(call)
    if repository and rule and call.request.get("sync-status") == "SUCCESS":
        yield rule, Exists()
        yield from _pushed(repository, _announced(call))


def _announced(call: Call) -> _Id:
    return _Id(matching(DIGEST, call.request, "image-digest"), matching(TAG, call.request, "image-tag"))


def delete_repository(call: Call) -> Said:
    if repository := _repository(call):
        yield repository, Gone(how=WITH_REPOSITORY)


def image_action(call: Call) -> Said:
    """The only word of an expiry that reaches a rule which takes no read-only events."""
    repository, action = _repository(call), call.request.get("action-type")
    which = _announced(call)
    if repository is None or call.request.get("result", "SUCCESS") != "SUCCESS":
        return
    if action == "PUSH":
        yield from _pushed(repository, which)
    elif action == "UPDATE_STORAGE_CLASS":
        yield from _stored(repository, which, call.request.get("target-storage-class"))
    elif action == "DELETE" and which.tag:
        yield from _untagged(repository, which)
    elif action == "DELETE" and which.digest and call.request.get("image-tag") in (None, ""):
        # A tag that cannot be read may have been one of several.
        yield from _deleted(repository, which.digest, ())

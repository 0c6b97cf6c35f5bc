"""ECR: a tag leads to an image, and a repository takes both along when it goes."""

from guardian.model.facts import Gone
from guardian.model.kinds import Kind
from guardian.model.traits import Cached, Copied, IsName, ReportedAs
from guardian.services.declare import Reference, Resource, Type
from guardian.services.ecr import events, reads, shapes
from guardian.services.service import Service

_REPOSITORY = f"repository/{shapes.REPOSITORY}"

REPOSITORY = Resource(
    name="repository",
    arn="ecr:{region}:{account}:repository/{RepositoryName}",
    names=shapes.REPOSITORY,
    read=reads.repository,
    actions=("ecr:DescribeImages",),
    types=(Type("aws_ecr_repository AWS::ECR::Repository", deleted=Gone(how=shapes.WITH_REPOSITORY)),),
)
IMAGE = Resource(
    name="image",
    arn="ecr:{region}:{account}:repository/{ImageUri}",
    resolve=lambda uri, _near: shapes.image_arn(uri),
    pattern=f"{_REPOSITORY}@{shapes.DIGEST}",
    label=shapes.label_image,
    container=shapes.repository_of,
    traits=(Cached(shapes.cache_rules),),
    read=reads.image,
    actions=("ecr:DescribeImages",),
)
TAG = Resource(
    name="image tag",
    arn=IMAGE.arn,
    resolve=lambda uri, _near: shapes.image_arn(uri),
    pattern=f"{_REPOSITORY}:{shapes.TAG}",
    label=shapes.label_tag,
    # A user resolves it once, and keeps that digest wherever the tag moves.
    traits=(ReportedAs(shapes.repository_of), Copied(), IsName(), Cached(shapes.cache_rules)),
    container=shapes.repository_of,
    references=(Reference(None, IMAGE, slot=shapes.TARGET),),
    read=reads.tag,
    actions=("ecr:DescribeImages",),
)
IMAGES = (IMAGE, TAG)
"""For other services: what an image's URI can name."""
CACHE_RULE = Kind(
    name="pull-through cache rule",
    service="ecr",
    pattern=r"pull-through-cache/.+",
    guarded=False,
    read=reads.cache_rule,
    actions=("ecr:DescribePullThroughCacheRules",),
)

SERVICE = Service(
    name="ecr",
    kinds=(REPOSITORY, IMAGE, TAG, CACHE_RULE),
    calls={
        "PutImage": events.put_image,
        "BatchDeleteImage": events.delete_images,
        "PolicyExecutionEvent": events.expire_images,
        "UpdateImageStorageClass": events.change_storage_class,
        "CreatePullThroughCacheRule": events.create_cache_rule,
        "DeletePullThroughCacheRule": events.delete_cache_rule,
        "DeleteRepository": events.delete_repository,
    },
    state_events={
        "ECR Image Action": events.image_action,
        "ECR Pull Through Cache Action": events.cache_action,
    },
    dangerous=frozenset({"BatchDeleteImage", "DeleteRepository", "UpdateImageStorageClass"}),
    foresee={"BatchDeleteImage": reads.foresee_delete, "UpdateImageStorageClass": reads.foresee_image},
)

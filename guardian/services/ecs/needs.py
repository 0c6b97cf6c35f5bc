"""What a service's tasks need: roles and images, what they start with, and target groups."""

from collections.abc import Iterator
from functools import partial

from guardian.model.arns import Arn, is_arn
from guardian.model.facts import Ref
from guardian.model.needs import calls
from guardian.services import paths
from guardian.services.declare import CRITICAL, WARNING, Loss, Reference
from guardian.services.declare.slots import refs
from guardian.services.ecr import IMAGES
from guardian.services.ecr.shapes import image_arn, repository_of
from guardian.services.ecs import advice
from guardian.services.ecs.shapes import DEFINITION, DEPLOYMENT, ON_EC2
from guardian.services.elasticloadbalancing import TARGET_GROUP
from guardian.services.iam import ROLE
from guardian.services.logs import LOG_GROUP
from guardian.services.secretsmanager import SECRET, has_suffix
from guardian.services.ssm import PARAMETER

PINNED = "pinnedDigests"
"""What a read adds to a container: the digests that deployments resolved its tag to."""

_NO_LOGS = Loss(WARNING, "Its tasks keep running and new ones start, but their logs are lost.")
_CANNOT_START = Loss(
    CRITICAL,
    f"Running tasks keep serving, but {advice.CANNOT_START}",
    advice.give_new_arn,
    if_optional=lambda service: _NO_LOGS if ON_EC2 in service else None,
)


def _images(container: object, _near: Arn) -> Iterator[Ref]:
    """Only an image whose digest the definition gives binds: no forced deployment can leave that one."""
    uri = paths.text(container, "Image")
    if (named := image_arn(uri)) is None:
        return
    if "@" in named:
        yield Ref(named, binds=True)
    elif paths.text(container, "VersionConsistency") == "disabled":
        # Each task resolves the tag anew, so it needs the tag, and no digest that the tag once had.
        yield Ref(named, binds=False, follows=True)
    else:
        pinned = [image_arn(uri, digest) or named for digest in paths.texts(container, f"{PINNED}[]")]
        yield from (Ref(arn, binds=False) for arn in pinned or [named])


def _secrets(container: object, near: Arn) -> Iterator[Ref]:
    """A bare name is a parameter's, except in a registry's credentials, which only a secret can hold."""
    for path, kind_of_a_name in (
        ("Secrets.ValueFrom|LogConfiguration.SecretOptions.ValueFrom", PARAMETER),
        ("RepositoryCredentials.CredentialsParameter", SECRET),
    ):
        for given in paths.texts(container, path):
            if secret := is_arn(given) and SECRET.named(given, near):
                yield Ref(secret, binds=has_suffix(secret))
            elif named := kind_of_a_name.named(given, near):
                yield Ref(named, binds=False)


def _log_group(container: object, near: Arn) -> Iterator[Ref]:
    options = paths.first(container, "LogConfiguration.Options")
    is_made_on_demand = str(paths.first(options, "awslogs-create-group")).lower() == "true"
    if paths.text(container, "LogConfiguration.LogDriver") == "awslogs" and not is_made_on_demand:
        place = near._replace(region=paths.name(options, "awslogs-region") or near.region)
        is_optional = paths.text(options, "mode") != "blocking"  # ECS's default is `non-blocking`.
        for group in LOG_GROUP.all_in(options, place, "awslogs-group"):
            yield Ref(group, binds=False, optional=is_optional)


def _execution_role(given: object, near: Arn) -> list[Ref]:
    arn = ROLE.named(paths.text(given) or "", near)
    return [Ref(arn, binds=False, starts=True)] if arn else []


def _in_policies(arn: str) -> str | None:
    """IAM judges a secret by its whole ARN, which a task definition need not give."""
    return None if SECRET.owns(arn) and ("?" in arn or not has_suffix(arn)) else arn


_PULLING = calls("ecr:BatchGetImage ecr:GetDownloadUrlForLayer", on=repository_of)
_FETCHING = calls("secretsmanager:GetSecretValue ssm:GetParameters", on=_in_policies)
_in_containers = partial(Reference, "ContainerDefinitions[]", slot=DEFINITION, by_starter=True)
OF_A_DEFINITION = (
    Reference("TaskRoleArn", ROLE, slot=DEFINITION, value=lambda _: None, binds=False),
    Reference("ExecutionRoleArn", ROLE, slot=DEFINITION, find=_execution_role),
    _in_containers(IMAGES, find=_images, needs=_PULLING),
    _in_containers(
        (SECRET, PARAMETER), _CANNOT_START, find=_secrets, needs=_FETCHING, leads_on=False, only_at_start=True
    ),
    _in_containers(LOG_GROUP, _CANNOT_START, find=_log_group, leads_on=False, only_at_start=True),
)
IN_TARGET_GROUPS = Reference(
    "LoadBalancers.TargetGroupArn|LoadBalancer.TargetGroupArn"
    "|LoadBalancers.AdvancedConfiguration.AlternateTargetGroupArn",
    TARGET_GROUP,
    Loss(
        CRITICAL,
        "Its tasks get no traffic through this target group, and new ones cannot register with it.",
        advice.change_target_group,
    ),
    slot=DEPLOYMENT,
    binds=False,
)


def target_groups(service: str, values: object) -> tuple[Ref, ...]:
    return refs([IN_TARGET_GROUPS], values, service)

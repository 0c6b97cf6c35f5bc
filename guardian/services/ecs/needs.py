"""What a service's tasks need: roles and images, what they start with, and target groups."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn, is_arn
from guardian.model.facts import Ref
from guardian.services import paths
from guardian.services.declare import CRITICAL, WARNING, Loss, Reference
from guardian.services.declare.slots import refs
from guardian.services.ecr.shapes import image_refs
from guardian.services.ecs import advice
from guardian.services.ecs.shapes import DEFINITION, ON_EC2
from guardian.services.elasticloadbalancing import TARGET_GROUP
from guardian.services.iam import ROLE
from guardian.services.logs import LOG_GROUP
from guardian.services.secretsmanager import SECRET, has_suffix
from guardian.services.ssm import PARAMETER

Pins = Mapping[str, Collection[str]]
"""The digests that a deployment resolved, by container."""

_NO_LOGS = Loss(WARNING, "Its tasks keep running and new ones start, but their logs are lost.")

RUNS_AS = Reference("TaskRoleArn|ExecutionRoleArn", ROLE, slot=DEFINITION)
TO_START = Reference(
    None,
    (SECRET, PARAMETER, LOG_GROUP),
    Loss(
        CRITICAL,
        f"Running tasks keep serving, but {advice.CANNOT_START}",
        advice.give_new_arn,
        if_optional=lambda service: _NO_LOGS if ON_EC2 in service else None,
    ),
    leads_on=False,
    only_at_start=True,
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
    binds=False,
)


def definition_refs(near: str, definition: dict[str, Any], pins: Pins | None = None) -> tuple[Ref, ...]:
    """Only an image whose digest the definition gives binds: no forced deployment can leave that one."""
    found = [replace(ref, binds=False) for ref in refs([RUNS_AS], definition, near)]
    containers = paths.every(definition, "ContainerDefinitions[]")
    found += [ref for each in containers for ref in _images(each, pins or {})]
    found += [ref for each in containers for ref in _to_start(each, Arn.parse(near))]
    # Where containers share a target, the one that needs it most has the last word.
    return tuple({ref.arn: ref for ref in sorted(found, key=lambda it: (it.binds, not it.optional))}.values())


def _images(container: object, pins: Pins) -> Iterator[Ref]:
    image = paths.text(container, "Image")
    for named in image_refs(image):
        if "@" in named.arn:
            yield Ref(named.arn, binds=True)
        elif paths.text(container, "VersionConsistency") == "disabled":
            # Each task resolves the tag anew, so it needs the tag, and no digest that the tag once had.
            yield Ref(named.arn, binds=False, follows=True)
        else:
            for digest in pins.get(paths.text(container, "Name") or "") or [""]:
                yield from (Ref(ref.arn, binds=False) for ref in image_refs(image, pinned=digest))


def _to_start(container: object, near: Arn) -> Iterator[Ref]:
    # A bare name is a parameter's, except in a registry's credentials, which only a secret can hold.
    for path, kind_of_a_name in (
        ("Secrets.ValueFrom|LogConfiguration.SecretOptions.ValueFrom", PARAMETER),
        ("RepositoryCredentials.CredentialsParameter", SECRET),
    ):
        for given in paths.texts(container, path):
            if secret := is_arn(given) and SECRET.named(given, near):
                yield Ref(secret, binds=has_suffix(secret))
            elif named := kind_of_a_name.named(given, near):
                yield Ref(named, binds=False)
    options = paths.first(container, "LogConfiguration.Options")
    is_made_on_demand = str(paths.first(options, "awslogs-create-group")).lower() == "true"
    if paths.text(container, "LogConfiguration.LogDriver") == "awslogs" and not is_made_on_demand:
        place = near._replace(region=paths.name(options, "awslogs-region") or near.region)
        is_optional = paths.text(options, "mode") != "blocking"  # ECS's default is `non-blocking`.
        for group in LOG_GROUP.all_in(options, place, "awslogs-group"):
            yield Ref(group, binds=False, optional=is_optional)


def target_groups(service: str, values: object) -> tuple[Ref, ...]:
    return refs([IN_TARGET_GROUPS], values, service)

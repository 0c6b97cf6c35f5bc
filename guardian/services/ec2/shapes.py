"""Names for the parts of a launch template, which have no ARNs, and the references to them."""

import re
from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.facts import Ref, Set
from guardian.model.placeholders import is_placeholder
from guardian.services import paths
from guardian.services.declare import Reference
from guardian.services.declare.slots import refs
from guardian.services.ec2.images import IMAGE
from guardian.services.ec2.security_groups import SECURITY_GROUP
from guardian.services.iam import PROFILE

TARGET = "target"
"""The one slot of a name, a pointer or a fallback."""
CONTENTS = "contents"
NAME = "name"
LATEST = "$Latest"
DEFAULT = "$Default"
LAUNCHES_WITH = (
    Reference("ImageId", IMAGE, slot=CONTENTS),
    Reference("IamInstanceProfile.Arn|IamInstanceProfile.Name|IamInstanceProfile", PROFILE, slot=CONTENTS),
    Reference(
        "SecurityGroupIds[]|VpcSecurityGroupIds[]|SecurityGroups[]|NetworkInterfaces.Groups[]"
        "|NetworkInterfaces.SecurityGroups[]"
        # CloudTrail's forms of the same, in a request and in a reply.
        "|SecurityGroupId[]|SecurityGroupId.Content|NetworkInterface.SecurityGroupId[]"
        "|NetworkInterface.SecurityGroupId.Content|SecurityGroupIdSet[]"
        "|NetworkInterfaceSet.GroupSet.GroupId[]",
        SECURITY_GROUP,
        slot=CONTENTS,
    ),
)

_TEMPLATE_NAME = re.compile(r"[\w()./-]{1,128}", re.ASCII)


def by_id(near: Arn, template_id: str | None) -> str | None:
    is_valid = template_id is not None and template_id.startswith("lt-") and paths.name(template_id)
    return str(near._replace(service="ec2", resource=f"launch-template/{template_id}")) if is_valid else None


def by_name(near: Arn, name: str | None) -> str | None:
    is_valid = name is not None and _TEMPLATE_NAME.fullmatch(name)
    return str(near._replace(service="ec2", resource=f"launch-template-name/{name}")) if is_valid else None


def parts(arn: str) -> tuple[str, str]:
    """The template's id or name, and the version, which may be empty."""
    template, _, version = Arn.parse(arn).resource.partition("/")[2].partition(":")
    return template, version


def template_of(version: str) -> str:
    return version.rpartition(":")[0]


def fallback(template: str, number: int) -> str:
    """Leads to that version, or once it is deleted to the fallback before, as $Latest does."""
    return f"{template}:newest-up-to-{number}"


def label(arn: str) -> str:
    template, version = parts(arn)
    return f"version {version} of launch template {template}" if version else f"launch template {template}"


def version_in(specification: object) -> str | None:
    """None if it is hidden or makes no sense."""
    given = paths.first(specification, "Version")
    if given is None or given == "":
        return DEFAULT
    number = _number(given)
    moving = (each for each in (LATEST, DEFAULT) if each.lower() == str(given).lower())
    return number or next(moving, None)


def _number(given: object) -> str | None:
    """A plan has a placeholder for the version that it will make."""
    if isinstance(given, str) and given.isdigit() and is_placeholder(given):
        return given
    return str(number) if (number := paths.number(given)) else None


def template_refs(specification: object, near: Arn) -> tuple[Ref, ...]:
    """For other services: the template and version in a group's or a node group's specification."""
    template = by_id(near, paths.text(specification, "LaunchTemplateId|Id")) or by_name(
        near, paths.text(specification, "LaunchTemplateName|Name")
    )
    if template is None:
        return ()
    version = version_in(specification)
    return (Ref(template), Ref(f"{template}:{version}")) if version else (Ref(template),)


def contents(data: object, near: Arn) -> tuple[Ref, ...]:
    """What a version's instances are launched with."""
    return refs(LAUNCHES_WITH, data, near)


def planned_versions(template: str, values: dict[str, Any]) -> Iterator[tuple[str, Set]]:
    """A tool's values are those of the newest version. Only Terraform's tell which is the default."""
    launched = contents(paths.first(values, "LaunchTemplateData") or values, Arn.parse(template))
    newest = _number(paths.first(values, "LatestVersion|LatestVersionNumber"))
    default = _number(values.get("default_version", newest))
    if newest:
        yield f"{template}:{newest}", Set(CONTENTS, refs=launched)
    for pointer in (LATEST, DEFAULT) if default == newest else (LATEST,):
        yield f"{template}:{pointer}", Set(TARGET, newest, launched)

"""Live reads of launch templates and AMIs."""

from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Ref, Seen, Set, Tagged
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare.slots import as_seen
from guardian.services.ec2 import shapes
from guardian.services.reads import GONE, unless_missing

_NO_TEMPLATE = "InvalidLaunchTemplateId.NotFound"
_NO_NAME = "InvalidLaunchTemplateName.NotFoundException"
_NO_VERSION = "InvalidLaunchTemplateId.VersionNotFound"


def named(template: str, described: dict[str, Any]) -> list[Set]:
    name = shapes.by_name(Arn.parse(template), paths.text(described, "LaunchTemplateName|Name"))
    return [Set(shapes.NAME, name, (Ref(name),) if name else ())]


def template(_aws: Aws, arn: str, described: dict[str, Any], _: Hints) -> Reading:
    return Reading((Exists(), *map(as_seen, named(arn, described)), Tagged(paths.tags(described, "Tags"))))


def _describe_version(aws: Aws, arn: str) -> dict[str, Any] | None:
    template_id, wanted = shapes.parts(arn)
    params = {"LaunchTemplateId": template_id, "Versions": [wanted]}
    reply = unless_missing(
        lambda: aws.call("ec2", Arn.parse(arn).region, "DescribeLaunchTemplateVersions", **params),
        _NO_VERSION,
    )
    return next(iter(reply["LaunchTemplateVersions"]), None) if reply else None


def version(aws: Aws, arn: str, _: Hints) -> Reading:
    described = unless_missing(lambda: _describe_version(aws, arn) or {}, _NO_TEMPLATE)
    if described is None:
        return Reading((Exists(),))  # The finding is the template's.
    if not described:
        return GONE
    contents = shapes.contents(described.get("LaunchTemplateData"), Arn.parse(arn))
    return Reading((Exists(), Seen(shapes.CONTENTS, refs=contents)))


def pointer(aws: Aws, arn: str, _: Hints) -> Reading:
    """It leads straight to the contents: $Default's version cannot be deleted, and $Latest moves on."""
    described = unless_missing(lambda: _describe_version(aws, arn) or {}, _NO_TEMPLATE)
    if not described:
        return GONE
    contents = shapes.contents(described.get("LaunchTemplateData"), Arn.parse(arn))
    return Reading((Exists(), Seen(shapes.TARGET, str(described["VersionNumber"]), contents)))


def _named_in(aws: Aws, call: Call) -> dict[str, Any] | None:
    """The template that a request gives by id or by name."""
    if template_id := paths.text(call.request, "launchTemplateId"):
        which = {"LaunchTemplateIds": [template_id]}
    elif name := paths.text(call.request, "launchTemplateName"):
        which = {"LaunchTemplateNames": [name]}
    else:
        return None
    reply = unless_missing(
        lambda: aws.call("ec2", call.region, "DescribeLaunchTemplates", **which), (_NO_TEMPLATE, _NO_NAME)
    )
    return next(iter(reply["LaunchTemplates"]), None) if reply else None


def foresee_template(aws: Aws, call: Call) -> dict[str, Any]:
    found = _named_in(aws, call)
    return {"launchTemplate": {"launchTemplateId": found["LaunchTemplateId"]}} if found else {}


def foresee_versions(aws: Aws, call: Call) -> dict[str, Any]:
    found = _named_in(aws, call)
    if found is None:
        return {}
    asked = (paths.number(each) for each in paths.every(call.request, "versions[]"))
    deleted = [
        {"launchTemplateId": found["LaunchTemplateId"], "versionNumber": number}
        for number in asked
        if number != found["DefaultVersionNumber"]  # EC2 refuses that one.
    ]
    return {"successfullyDeletedLaunchTemplateVersions": deleted}

"""Instance profiles. One without a role is of no more use than none, so it counts as gone."""

from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Gone, Implied, Statement
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Get, Reference, Resource, Type
from guardian.services.declare.quirks import Plan, Planned, Quirk
from guardian.services.declare.slots import filled
from guardian.services.iam import roles
from guardian.services.iam.arns import on_its_path

EMPTIED = "left without a role"
_ROLE = "role"
# IAM deletes a role only once it is out of its profiles.
_EMPTIED = Gone(how=EMPTIED, yields=True)
# Not the plain "deleted", which would give way to how it first went: every profile is emptied first.
_DELETED = Gone(how="deleted from IAM")


def key(arn: str) -> str:
    return Arn.parse(arn).sibling(f"instance-profile/{last_segment(arn).lower()}")


def _remove_role(call: Call, profile: str) -> Iterator[Statement]:
    for carried in filled(PROFILE.references, call.request, profile):
        yield from [Implied(_ROLE, carried.value, carried.refs, only_if_unknown=True)] if carried.refs else []
    yield _EMPTIED


def _if_empty(values: dict[str, Any]) -> Gone | None:
    return None if values.get("role") or values.get("roles") else _EMPTIED


def _left_empty(profile: Planned, plan: Plan) -> Iterator[Quirk]:
    """The provider takes a role out of its instance profiles to delete it, and nothing puts it back."""
    name = paths.text(profile.before, "Role|Roles[]")
    if profile.action in ("keep", "update") and name and name == paths.text(profile.after, "Role|Roles[]"):
        arn = Arn.parse(profile.arn).sibling(f"role/{name}")
        if plan.is_removed(arn) and (role := plan.resource(arn)):
            rename = f"Give {role.address} a new name and create_before_destroy"
            yield Quirk(_EMPTIED, f"{rename}, or replace {profile.address} along with it")


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    profile = PROFILE.describe(aws, arn)
    if profile is None:
        return Reading((_DELETED,))
    return PROFILE.shown(aws, arn, profile) if profile["Roles"] else Reading((_EMPTIED,), arn=profile["Arn"])


PROFILE: Resource = Resource(
    name="instance profile",
    arn="iam::{account}:instance-profile/{InstanceProfileName}",
    pattern=r"instance-profile/.+",
    key=key,
    put="AddRoleToInstanceProfile",
    calls={"RemoveRoleFromInstanceProfile": _remove_role, "DeleteInstanceProfile": lambda *_: [_DELETED]},
    get=Get(
        "GetInstanceProfile",
        {"InstanceProfileName": "{name}"},
        at="InstanceProfile",
        missing="NoSuchEntity",
        tags="Tags",
        arn="Arn",
    ),
    read=_read,
    references=(Reference("RoleName|Role|Roles[]|Roles.Arn", roles.ROLE, value=roles.key),),
    types=(
        Type(
            "aws_iam_instance_profile",
            between_calls=_EMPTIED,
            out_of_use=_if_empty,
            in_full=on_its_path,
            quirks=_left_empty,
        ),
        Type("AWS::IAM::InstanceProfile", between_calls=_EMPTIED),
    ),
)

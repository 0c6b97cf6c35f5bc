"""Managed policies. Each role that has one is judged by the text of its default version."""

from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import TEXT, Exists, Seen, Set
from guardian.model.kinds import Hints, Reading
from guardian.model.policies import canonical
from guardian.model.reading import Aws, items
from guardian.services import paths
from guardian.services.declare import Get, Resource, Type
from guardian.services.iam.arns import on_its_path
from guardian.services.reads import moment

_NOT_IN_FORCE = "newest-version"


def _identify(values: object, near: Arn) -> str | None:
    """Of CreatePolicy, only the reply gives the ARN with its path."""
    given = paths.text(values, "PolicyArn|Policy.Arn") or paths.text(values, "PolicyName|Name")
    return given and POLICY.named(given, near)


def _saved(call: Call, _policy: str) -> list[Set]:
    version = paths.name(call.response, "PolicyVersion.VersionId|Policy.DefaultVersionId")
    is_default = call.name == "CreatePolicy" or str(call.request.get("setAsDefault")).lower() == "true"
    document = canonical(call.request.get("policyDocument"))
    return [Set(TEXT if is_default else _NOT_IN_FORCE, version or call.id, document=document)]


def _shown(aws: Aws, arn: str, policy: dict[str, Any], _: Hints) -> Reading:
    version = policy["DefaultVersionId"]
    reply = aws.call("iam", "", "GetPolicyVersion", PolicyArn=arn, VersionId=version)
    text = Seen(TEXT, version, (), document=canonical(reply["PolicyVersion"]["Document"]))
    return Reading((Exists(born=moment(policy.get("CreateDate"))), text))


def planned(_policy: str, values: object) -> list[Set]:
    document = canonical(paths.first(values, "PolicyDocument|Policy"))
    return [Set(TEXT, document and paths.fingerprint(document), document=document)]


def attached_roles(aws: Aws, policy: str) -> Iterator[str]:
    asked = {"PolicyArn": policy, "EntityFilter": "Role", "PolicyUsageFilter": "PermissionsPolicy"}
    for role in items(aws, "iam", "", "ListEntitiesForPolicy", "PolicyRoles", **asked):
        yield Arn.parse(policy).sibling(f"role/{role['RoleName']}")


POLICY: Resource = Resource(
    name="policy",
    arn="iam::{account}:policy/{PolicyName}",
    pattern=r"policy/.+",
    identify=_identify,
    guarded=False,  # IAM refuses to delete one that is attached.
    create="CreatePolicy",
    delete="DeletePolicy",
    calls={
        "CreatePolicy CreatePolicyVersion": _saved,
        "SetDefaultPolicyVersion": lambda call, _: [
            Set(TEXT, paths.name(call.request, "VersionId") or call.id)
        ],
    },
    get=Get("GetPolicy", {"PolicyArn": "{arn}"}, at="Policy", missing="NoSuchEntity", then=_shown),
    actions=("iam:GetPolicyVersion",),
    types=(Type("aws_iam_policy", slots=planned, in_full=on_its_path),),
)

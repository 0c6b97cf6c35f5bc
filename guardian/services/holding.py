"""What AWS's calls show of holds: the tag going on and off, and IAM's refusals."""

import re

from guardian.model.calls import Call
from guardian.model.facts import HOLD, Cleared, Refused, Seen
from guardian.services import paths
from guardian.services.service import Said

TAG_KEY = "guardian:hold"
TAG_VALUE = "in-use"

DENIED = {
    ("sagemaker", "DeleteEndpointConfig"): "endpoint-config",
    ("sagemaker", "DeleteModel"): "model",
    ("iam", "DeleteRole"): "role",
    ("iam", "DetachRolePolicy"): "role",
    ("iam", "DeleteRolePolicy"): "role",
}
"""The calls that a hold stops, each with the type of resource that it is judged on."""
TAGGING = frozenset({("iam", "TagRole"), ("sagemaker", "AddTags")})
UNTAGGING = frozenset({("iam", "UntagRole"), ("sagemaker", "DeleteTags")})
TAG_CALLS = TAGGING | UNTAGGING
"""Of interest only while holds are enforced, so no service lists them among its calls."""

# IAM names a role as "role NAME" or by its ARN.
_NAMED = re.compile(r"on resource: (?:role |arn:\S{1,900}/)([\w+=,.@-]{1,64})", re.ASCII)
_EXPLICIT = re.compile(r"explicit deny(?! in a (?:resource|VPC endpoint))", re.IGNORECASE)


def held(value: str, at: float, document: str | None = None) -> Seen:
    """Not a `Set`, which would bring back to life a resource that was deleted in the same second."""
    return Seen(HOLD, value, document=document, since=at)


def tag_changes(call: Call) -> Said:
    if call.service == "iam":
        arn = _arn(call, "role", paths.name(call.request, "roleName"))
    else:
        arn = paths.arn(call.request, "resourceArn")
    if call.error or arn is None:
        return
    keys = call.request.get("tagKeys")
    if (call.service, call.name) in UNTAGGING:
        if isinstance(keys, list) and TAG_KEY in keys:
            yield arn, Cleared(HOLD)
    elif (value := paths.tags(call.request, "tags").get(TAG_KEY)) is not None:
        yield arn, held(value, call.at) if value == TAG_VALUE else Cleared(HOLD)


def refusals(call: Call, touched: list[str]) -> Said:
    """A denial that may be a hold's. Only the rule knows whether the resource carried one."""
    kind, message = DENIED.get((call.service, call.name)), call.message or ""
    if kind is None or not (call.error or "").startswith("AccessDenied") or not _EXPLICIT.search(message):
        return
    named = _NAMED.search(message)
    listed = (arn for arn in call.resources if f":{kind}/" in arn)
    if (
        arn := next(iter(touched), None)
        or _arn(call, kind, named[1] if named else None)
        or next(listed, None)
    ):
        yield arn, Refused("hold", call.name)


def _arn(call: Call, kind: str, name: str | None) -> str | None:
    region = "" if call.service == "iam" else call.region
    return f"arn:{call.partition}:{call.service}:{region}:{call.account}:{kind}/{name}" if name else None

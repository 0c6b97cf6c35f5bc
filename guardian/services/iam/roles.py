"""Roles: their policies, whom they trust, and when they were last assumed."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import GRANT, Active, Cleared, Exists, Ref, Seen, Set, Statement
from guardian.model.findings import Rule
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.policies import DELETED_ROLE, ROLE_ID, canonical
from guardian.model.reading import Aws, items
from guardian.model.times import DAY
from guardian.model.traits import HoldsPolicies, ListedWithRoles, NamedAsSufferer, OutlastsTargets
from guardian.services import paths
from guardian.services.declare import CRITICAL, Attachment, Get, Loss, Reference, Resource, Says, Type
from guardian.services.declare.slots import as_seen
from guardian.services.iam import advice, policies
from guardian.services.iam.arns import on_its_path
from guardian.services.iam.providers import PROVIDER
from guardian.services.reads import moment
from guardian.services.remedies import mend_role

TRUST = "trust"
"""The slot whose document is the trust policy."""
BOUNDARY = "boundary"
"""The slot whose value is the permissions boundary, or None. It is more current than the definition."""
ASSUMED_THROUGH = "assumed-through"
"""The provider that it was seen to trust, since its trust policy last changed."""
TRUSTED = "trusted:"
"""The family of one slot: the roles that its trust policy names. IAM binds each when the policy is saved."""
INLINE = "inline/"
"""A grant is named by its policy's ARN, or by this and its policy's name."""

_TRUSTED_ROLES = TRUSTED + "roles"


def key(arn: str) -> str:
    # DeleteRole gives no path, and names are unique whatever their case.
    return Arn.parse(arn).sibling(f"role/{last_segment(arn).lower()}")


def used(at: float) -> Active:
    """To the day, so that a busy role is not written anew by every read."""
    return Active(at // DAY * DAY)


def provider_refs(principals: Iterable[object]) -> tuple[Ref, ...]:
    arns = dict.fromkeys(map(paths.arn, principals))
    return tuple(Ref(arn) for arn in arns if arn and Arn.parse(arn).resource.startswith("oidc-provider/"))


def _principals(document: str | None, sort: str) -> list[str]:
    return [
        principal
        for statement in paths.every(json.loads(document or "{}"), "Statement[]")
        if paths.text(statement, "Effect") == "Allow"
        for principal in paths.every(statement, f"Principal.{sort}[]")
        if isinstance(principal, str)
    ]


def _trusted_providers(document: str | None) -> tuple[Ref, ...]:
    return provider_refs(_principals(document, "Federated"))


def _trusted_roles(document: str | None) -> tuple[Ref, ...]:
    arns = dict.fromkeys(map(paths.arn, _principals(document, "AWS")))
    roles = (arn for arn in arns if arn and Arn.parse(arn).resource.startswith("role/"))
    return tuple(Ref(role, binds=True, acts=False, only=Rule.REPLACED_IN_USE) for role in roles)


def _trusts_a_deleted_role(document: str | None) -> bool:
    return any(map(ROLE_ID.fullmatch, _principals(document, "AWS")))


def _read_trusted_roles(document: str | None) -> Iterator[Statement]:
    if _trusts_a_deleted_role(document):
        yield Seen(_TRUSTED_ROLES, DELETED_ROLE)
    elif refs := _trusted_roles(document):
        yield Seen(_TRUSTED_ROLES, None, refs, document=document, is_bound_now=True)


def _version(document: str | None) -> str | None:
    return paths.fingerprint(document) if document else None


def _trust(policy: object) -> tuple[Set, ...]:
    return _trust_in(canonical(policy))


@lru_cache(maxsize=256)
def _trust_in(document: str | None) -> tuple[Set, ...]:
    """Kept, since most of an account's roles have one of a few trust policies."""
    trust = Set(TRUST, _version(document), _trusted_providers(document), document=document)
    roles = _trusted_roles(document)
    return (trust, Set(_TRUSTED_ROLES, None, roles, document=document)) if roles else (trust,)


def _update_trust(call: Call, _role: str) -> Says:
    yield from (Cleared(ASSUMED_THROUGH), Cleared(_TRUSTED_ROLES))
    yield from _trust(call.request.get("policyDocument"))


def _boundary(values: object) -> Set:
    return Set(
        BOUNDARY,
        paths.arn(values, "PermissionsBoundary|PermissionsBoundary.PermissionsBoundaryArn"),
    )


def _granted(name: str, policy: object = None) -> Set:
    document = canonical(policy)
    return Set(GRANT + name, _version(document), document=document)


def _exists(role: str, values: dict[str, Any], reply: object) -> Exists:
    given = {field: paths.first(values, field) for field in ("Path", "Description", "MaxSessionDuration")}
    named = {"RoleName": last_segment(role), **given, "PermissionsBoundary": _boundary(values).value}
    definition = {field: value for field, value in named.items() if paths.text(value) or type(value) is int}
    return Exists(identity=paths.name(reply, "RoleId"), definition=definition)


def _create(call: Call, role: str) -> Iterator[Statement]:
    yield replace(_exists(role, call.request, call.response.get("role")), created=True)
    yield from _trust(call.request.get("assumeRolePolicyDocument"))
    yield _boundary(call.request)


def _grant(call: Call) -> str | None:
    inline = paths.name(call.request, "policyName")
    return paths.arn(call.request, "policyArn") or (inline and INLINE + inline)


def _add_policy(call: Call, _role: str) -> list[Set]:
    # A policy whose name is hidden is a policy all the same.
    return [_granted(_grant(call) or f"hidden/{call.id}", call.request.get("policyDocument"))]


def _remove_policy(call: Call, _role: str) -> list[Cleared]:
    return [Cleared(GRANT + grant)] if (grant := _grant(call)) else []


def _trusting(aws: Aws, _region: str) -> Iterator[tuple[str, list[str]]]:
    """Those that trust a provider or another role, each with what it trusts. The rest are read when a
    workload reaches them."""
    for role in items(aws, "iam", "", "ListRoles", "Roles", MaxItems=1000):
        slots = _trust(role.get("AssumeRolePolicyDocument"))
        trusted = [ref.arn for each in slots for ref in each.refs]
        if trusted or _trusts_a_deleted_role(slots[0].document):
            yield role["Arn"], trusted


def _reading(aws: Aws, arn: str, role: dict[str, Any], _: Hints) -> Reading:
    trust = _trust(role.get("AssumeRolePolicyDocument"))[0]
    last_used = moment(paths.first(role, "RoleLastUsed.LastUsedDate"))
    return ROLE.shown(
        aws,
        arn,
        role,
        replace(_exists(role.get("RoleName", arn), role, role), born=moment(role.get("CreateDate"))),
        as_seen(trust),
        as_seen(_boundary(role)),
        *([used(last_used)] if last_used else []),
        parts={
            GRANT: lambda: map(as_seen, _read_policies(aws, last_segment(arn))),
            TRUSTED: lambda: _read_trusted_roles(trust.document),
        },
    )


def _read_policies(aws: Aws, role: str) -> Iterator[Set]:
    for policy in items(aws, "iam", "", "ListAttachedRolePolicies", "AttachedPolicies", RoleName=role):
        yield _granted(policy["PolicyArn"])
    for name in items(aws, "iam", "", "ListRolePolicies", "PolicyNames", RoleName=role):
        reply = aws.call("iam", "", "GetRolePolicy", RoleName=role, PolicyName=name)
        yield _granted(INLINE + name, reply["PolicyDocument"])


def _attached(_role: str, values: dict[str, Any]) -> Iterator[Set]:
    return map(_granted, paths.texts(values, "PolicyArn|PolicyArns[]|ManagedPolicyArns[]"))


def _inline(_role: str, values: object) -> Iterator[Set]:
    if name := paths.text(values, "PolicyName|Name"):
        yield _granted(INLINE + name, paths.first(values, "PolicyDocument|Policy"))


def _listed_inline(_role: str, values: object) -> Iterator[Set]:
    return (_granted(INLINE + name) for name in paths.texts(values, "PolicyNames[]"))


def _managed_arn(role: str, values: dict[str, Any]) -> str:
    """One that is yet to be made has only a placeholder for an id."""
    return policies.POLICY.named(values["id"], Arn.parse(role)) or str(values["id"])


def _planned(role: str, values: dict[str, Any]) -> Iterator[Set]:
    yield from _trust(paths.first(values, "AssumeRolePolicyDocument|AssumeRolePolicy"))
    yield _boundary(values)
    yield from _attached(role, values)
    yield from (
        says for each in paths.every(values, "Policies[]|InlinePolicy[]") for says in _inline(role, each)
    )


_NO_NEW_CREDENTIALS = (
    "Issued credentials work until they expire. No pod or pipeline can get new ones this way."
)

ROLE: Resource = Resource(
    name="role",
    arn="iam::{account}:role/{RoleName|Role.Arn|Role.RoleName}",
    pattern=r"role/.+",
    key=key,
    idle_after=90 * DAY,
    traits=(HoldsPolicies(), NamedAsSufferer(), OutlastsTargets(), ListedWithRoles(_trusting)),
    create="CreateRole",
    delete="DeleteRole",
    calls={
        "CreateRole": _create,
        "UpdateAssumeRolePolicy": _update_trust,
        "PutRolePermissionsBoundary DeleteRolePermissionsBoundary": lambda call, _: [_boundary(call.request)],
        "AttachRolePolicy PutRolePolicy": _add_policy,
        "DetachRolePolicy DeleteRolePolicy": _remove_policy,
    },
    get=Get(
        "GetRole",
        {"RoleName": "{name}"},
        at="Role",
        missing="NoSuchEntity",
        tags="Tags",
        arn="Arn",
        then=_reading,
    ),
    discover=lambda aws, region: (arn for arn, _ in _trusting(aws, region)),
    actions=("iam:ListAttachedRolePolicies", "iam:ListRolePolicies", "iam:GetRolePolicy"),
    discover_actions=("iam:ListRoles",),
    references=(Reference(None, PROVIDER, Loss(CRITICAL, _NO_NEW_CREDENTIALS), slot=TRUST),),
    advise=advice.for_role,
    remedy=mend_role,
    types=(
        Type("aws_iam_role", slots=_planned, in_full=on_its_path),
        Attachment("aws_iam_role_policy_attachment", "role", slots=_attached),
        Attachment("aws_iam_policy_attachment", "roles[]", slots=_attached),
        Attachment("aws_iam_role_policy", "role", slots=_inline),
        Attachment(
            "aws_iam_role_policy_attachments_exclusive", "RoleName", slots=_attached, exclusive=f"{GRANT}arn:"
        ),
        Attachment(
            "aws_iam_role_policies_exclusive", "RoleName", slots=_listed_inline, exclusive=GRANT + INLINE
        ),
        Type("AWS::IAM::Role", slots=_planned),
        Attachment("AWS::IAM::RolePolicy", "RoleName", slots=_inline),
        Attachment("AWS::IAM::Policy", "Roles[]", slots=_inline),
        Attachment(
            "AWS::IAM::ManagedPolicy",
            "Roles[]",
            slots=lambda role, values: [_granted(_managed_arn(role, values))],
            versions=lambda role, values: [
                (_managed_arn(role, values), it) for it in policies.planned(role, values)
            ],
        ),
    ),
)

"""IAM: roles and their policies, the instance profiles that carry them, and the OIDC providers they trust."""

from guardian.services.iam.policies import POLICY
from guardian.services.iam.profiles import PROFILE
from guardian.services.iam.providers import PROVIDER
from guardian.services.iam.resource_policies import OF_A_RESOURCE
from guardian.services.iam.roles import BOUNDARY, INLINE, ROLE, TRUST
from guardian.services.service import Service

__all__ = ["BOUNDARY", "INLINE", "POLICY", "PROFILE", "PROVIDER", "ROLE", "SERVICE", "TRUST"]

SERVICE = Service(
    name="iam",
    kinds=(ROLE, PROFILE, PROVIDER, POLICY, OF_A_RESOURCE),
    dangerous=frozenset(
        {"DetachRolePolicy", "DeleteRolePolicy", "RemoveRoleFromInstanceProfile", "DeleteInstanceProfile"}
    ),
    foresee_actions=("iam:ListEntitiesForPolicy",),
    is_global=True,
)

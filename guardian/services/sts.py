"""Shows a replay which roles are live. With AWS to ask, a role's RoleLastUsed tells the same."""

from guardian.model.calls import Call
from guardian.model.facts import Implied
from guardian.services import paths
from guardian.services.iam import roles
from guardian.services.service import Said, Service


def _assume_with_web_identity(call: Call) -> Said:
    if role := paths.arn(call.request, "roleArn"):
        yield role, roles.used(call.at)
        # The role may be older than the log, and its trust policy unseen.
        if providers := roles.provider_refs([call.response.get("provider")]):
            yield role, Implied(roles.ASSUMED_THROUGH, refs=providers)


# Plain AssumeRole is a large share of any trail, and says nothing of a provider, so it is not read.
SERVICE = Service(
    name="sts",
    kinds=(),
    calls={"AssumeRoleWithWebIdentity": _assume_with_web_identity},
    is_replay_only=True,
)

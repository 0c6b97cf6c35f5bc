"""The release that the provider sends for a node group, which EKS rejects unless it fits the version."""

from collections.abc import Iterator

from guardian.model.facts import VERSION, VersionRequested
from guardian.model.placeholders import is_placeholder
from guardian.services.declare.quirks import Plan, Planned, Quirk

_LEAVES_RELEASE_TO_EKS = (2, 63)


def release_sent(group: Planned, plan: Plan) -> Iterator[Quirk]:
    """A `release_version` that the code leaves out stays in the plan all the same, from the state."""
    release, line = _known(group.after.get("release_version")), _known(group.after.get("version"))
    is_new = group.action != "update" or group.may_change("release_version")
    if group.action == "keep" or release is None or not (is_new or group.may_change("version")):
        return
    written = group.expressions.get("release_version")
    if is_new or (written and (written.is_hidden or release in written.literals)):
        advice = f"Give {group.address} a release_version for its Kubernetes version, or remove it"
    elif plan.provider_version and plan.provider_version < _LEAVES_RELEASE_TO_EKS:
        advice = (
            "This provider sends the release that is in the state. Upgrade it to 2.63 or later, "
            f"or give {group.address} a release_version for the new Kubernetes version"
        )
    else:
        return
    yield Quirk(VersionRequested(about=VERSION, version=release, line=line, outcome="rejected"), advice)


def _known(value: object) -> str | None:
    return value if isinstance(value, str) and not is_placeholder(value) else None

"""Plans a role's return, or that of its policies."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from guardian.model.errors import Unreadable
from guardian.model.facts import GRANT, Exists, Seen
from guardian.model.kinds import last_segment
from guardian.model.policies import trusts_more
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.times import iso
from guardian.restore import granting
from guardian.restore.granting import GUARD, label
from guardian.restore.past import Past
from guardian.restore.plan import CannotRestore, RestorePlan, RestoreStep, iam_step
from guardian.services.iam import BOUNDARY, ROLE, TRUST

_CREATE_TAKES = ("RoleName", "Path", "Description", "MaxSessionDuration", "PermissionsBoundary")
_NEW_ID = (
    "A new role has a new id. Key, bucket and trust policies that named the old one must be saved again, "
    "and it must be added to its instance profiles again."
)


class Present(NamedTuple):
    trust: str | None
    grants: Mapping[str, str | None]
    """Each policy, with its document if it is inline."""
    boundary: str | None = None
    born: float = 0


@surprises_as_unknown("read role")
def look(aws: Aws, arn: str) -> Present | None:
    if (reading := ROLE.look(aws, arn)) is None:
        return None
    if GRANT not in reading.complete:
        raise Unreadable(f"The policies of {arn} cannot be read: {'; '.join(map(str, reading.unread))}")
    seen = {says.slot: says for says in reading.statements if isinstance(says, Seen)}
    grants = {slot.removeprefix(GRANT): it.document for slot, it in seen.items() if slot.startswith(GRANT)}
    born = next(says.born for says in reading.statements if isinstance(says, Exists))
    return Present(seen[TRUST].document, grants, seen[BOUNDARY].value, born or 0)


def plan(arn: str, past: Past | None, present: Present | None, aws: Aws | None = None) -> RestorePlan:
    """`aws` reads the managed policies, to tell which of them deny."""
    name = last_segment(arn)
    if past is None:
        raise CannotRestore(f"The definition of role {name} is unknown: it is older than the record.")
    made, boundary = RestorePlan(), (past.definition or {}).get("PermissionsBoundary")
    if present is None:
        made.steps.append(_create(name, past))
        made.limits.append(_NEW_ID)
        if past.is_from_event:
            made.gaps.append(
                f"Role {name} is known only from events: later changes to its tags may be missing."
            )
        present = Present(past.last_trust, {}, boundary)
    else:
        made.kept.append(f"Role {name} exists. Its trust policy and tags are left alone.")
    # IAM compares the names of inline policies without case, and a put would overwrite.
    held = {grant.lower() for grant in present.grants}
    made.kept += [f"Role {name} has {label(it)}." for it in sorted(past.grants) if it.lower() in held]
    made.gaps += _doubts(name, past, held)
    lacking = {grant: document for grant, document in past.grants.items() if grant.lower() not in held}
    if lacking and (change := _change(past, present, boundary)):
        lacks = ", ".join(map(label, sorted(lacking)))
        made.withheld.append(
            f"Role {name} has since been set up differently: {change}. It is not given {lacks}."
        )
        return made
    given = granting.plan(name, lacking, aws, has_guard=GUARD in present.grants)
    if lacking and given.steps and boundary and not present.boundary:
        what = f"Give role {name} back its permissions boundary"
        step = iam_step(what, "PutRolePermissionsBoundary", RoleName=name, PermissionsBoundary=boundary)
        made.steps.append(step)
    made.add(given)
    return made


def _change(past: Past, present: Present, boundary: str | None) -> str | None:
    """Old powers must not go to what somebody has since set up in another way."""
    if past.trust is not None and trusts_more(present.trust, past.trust):
        return "its trust policy may let others in"
    if boundary and present.boundary not in (None, boundary):
        return "it has another permissions boundary"
    if past.is_outdated:
        return "it has gained and lost a policy"
    for grant, document in sorted(present.grants.items()):
        is_same = grant in past.grants and past.grants[grant] in (None, document)
        if not (is_same or grant in past.kept or grant == GUARD):
            return f"{label(grant)} is new"
    return None


def _create(name: str, past: Past) -> RestoreStep:
    if past.definition is None or past.last_trust is None:
        known = ", ".join(map(label, sorted(past.grants)))
        raise CannotRestore(
            f"The {'trust policy' if past.definition else 'definition'} of role {name} is unknown: "
            "it is older than the record, or its event hid it. Create the role with `aws iam create-role`"
            + (f", and run this again to give it back {known}." if known else ".")
        )
    params: dict[str, Any] = {
        key: value for key, value in past.definition.items() if key in _CREATE_TAKES and value
    }
    if params.get("Path", "").startswith(("/aws-service-role/", "/aws-reserved/")):
        raise CannotRestore(
            f"Role {name} belongs to an AWS service, and only that service can make it again."
        )
    if past.tags:
        params["Tags"] = [{"Key": key, "Value": value} for key, value in sorted(past.tags.items())]
    return iam_step(f"Create role {name}", "CreateRole", **params, AssumeRolePolicyDocument=past.last_trust)


def _doubts(name: str, past: Past, held: set[str]) -> Iterator[str]:
    if not past.is_complete:
        yield f"Role {name} is older than the record, so it may have had policies that were never seen."
    for grant, removal in sorted(past.removed_earlier.items()):
        if grant.lower() not in held:
            by = f" by {removal.source.actor.name}" if removal.source.actor else ""
            yield f"Left out: {label(grant)}, removed{by} at {iso(removal.at)}, before this harm."

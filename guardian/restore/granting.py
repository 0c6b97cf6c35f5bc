"""Gives a role its policies in an order that never allows more than they do together."""

import json
from collections.abc import Iterator, Mapping

from guardian.model.arns import is_arn
from guardian.model.policies import canonical, statements
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.restore.plan import RestorePlan, RestoreStep, iam_step
from guardian.services.iam import INLINE
from guardian.services.reads import unless_missing

GUARD = INLINE + "guardian-restore-denies"
"""Holds every Deny for a moment, where two policies each allow and deny, so that neither can go first."""


def plan(role: str, lacking: Mapping[str, str | None], aws: Aws | None, *, has_guard: bool) -> RestorePlan:
    """Without `aws`, a managed policy is taken to exist, and perhaps to deny."""
    texts = {grant: _read(aws, grant) if aws and is_arn(grant) else text for grant, text in lacking.items()}
    if lost := [grant for grant, text in texts.items() if text is None and (aws or not is_arn(grant))]:
        return RestorePlan(withheld=[_why_lost(role, grant) for grant in sorted(lost)])
    denying = {grant for grant, text in texts.items() if text is None or statements(text, "Deny")}
    allowing = {grant for grant, text in texts.items() if text is None or statements(text, "Allow")}
    # AWS's own policies go last: they cannot have been deleted, and few of them deny.
    in_order = sorted(texts, key=lambda it: (it not in denying, it in allowing, ":aws:policy/" in it, it))
    steps = [_give(role, grant, texts[grant], stops=grant in denying) for grant in in_order]
    mixed = [texts[grant] for grant in in_order if grant in denying & allowing]
    if denies := [each for text in mixed[1:] for each in statements(text, "Deny")]:
        unnamed = [{key: value for key, value in each.items() if key != "Sid"} for each in denies]
        guard = json.dumps({"Version": "2012-10-17", "Statement": unnamed})
        steps.insert(0, _give(role, GUARD, guard, stops=True))
    return RestorePlan([*steps, *take(role, [GUARD] if denies or has_guard else [])])


@surprises_as_unknown("read policy")
def _read(aws: Aws, arn: str) -> str | None:
    """None if it has been deleted."""
    found = unless_missing(lambda: aws.call("iam", "", "GetPolicy", PolicyArn=arn), "NoSuchEntity")
    if found is None:
        return None
    reply = aws.call(
        "iam", "", "GetPolicyVersion", PolicyArn=arn, VersionId=found["Policy"]["DefaultVersionId"]
    )
    return canonical(reply["PolicyVersion"]["Document"])


def _why_lost(role: str, grant: str) -> str:
    why = "has been deleted" if is_arn(grant) else "was never seen"
    return (
        f"Role {role} had {label(grant)}, which {why}. It may have denied what the others allow, so the "
        "role is given none. Put that policy back from your code, and run this again."
    )


def _give(role: str, grant: str, document: str | None, *, stops: bool) -> RestoreStep:
    what = f"Give role {role} {label(grant)}"
    if is_arn(grant):
        return iam_step(what, "AttachRolePolicy", is_needed_later=stops, RoleName=role, PolicyArn=grant)
    inline = {"PolicyName": grant.removeprefix(INLINE), "PolicyDocument": document}
    return iam_step(what, "PutRolePolicy", is_needed_later=stops, RoleName=role, **inline)


def take(role: str, grants: list[str]) -> Iterator[RestoreStep]:
    for grant in grants:
        what, name = f"Take {label(grant)} off role {role}", grant.removeprefix(INLINE)
        if is_arn(grant):
            yield iam_step(what, "DetachRolePolicy", is_needed_later=False, RoleName=role, PolicyArn=grant)
        else:
            yield iam_step(what, "DeleteRolePolicy", is_needed_later=False, RoleName=role, PolicyName=name)


def label(grant: str) -> str:
    if grant.startswith(INLINE):
        return f"inline policy {grant.removeprefix(INLINE)}"
    return f"policy {grant}" if is_arn(grant) else "a policy whose name was hidden"

"""Plans what makes functions work again on a restored role.

Lambda encrypts a function's variables for its role's id, and a restored role has a new one. Only a move to
another role and back encrypts them anew. That other role is a copy, since Lambda checks the permissions of
the role of a function that has a VPC or a dead-letter queue.
"""

from collections.abc import Iterator
from dataclasses import replace

from guardian.graph.reach import Graph, Use
from guardian.model.advice import Sufferer
from guardian.model.arns import Arn
from guardian.model.kinds import last_segment
from guardian.model.policies import canonical
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.times import NEVER
from guardian.restore import granting, roles
from guardian.restore.past import Past
from guardian.restore.plan import RestorePlan, RestoreStep, iam_step
from guardian.services import paths
from guardian.services.lambda_.advice import rebinding
from guardian.services.lambda_.shapes import function_of, split
from guardian.services.reads import moment, unless_missing

_ONLY_LAMBDA = canonical(
    {
        "Version": "2012-10-17",
        "Statement": [
            {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
        ],
    }
)
"""The copy's trust policy. A Deny elsewhere that names the role does not bind whoever assumes its copy."""


def plan(
    role: str, past: Past, present: roles.Present | None, graph: Graph, aws: Aws, name: str
) -> RestorePlan:
    """`name` is for the copy. A run that was cut short is known by that role, and is taken up again."""
    uses = [use for use in graph.uses(graph.catalog.key(role)) if ":function:" in use.sufferer]
    if not uses or past.definition is None or past.trust is None:
        return RestorePlan()
    path = past.definition.get("Path") or "/"
    role, copy = (Arn.parse(role).sibling(f"role{path}{each}") for each in (last_segment(role), name))
    begun = roles.look(aws, copy)
    restored = NEVER if begun or present is None else present.born
    with surprises_as_unknown("read function"):
        functions = sorted({function_of(use.sufferer) for use in uses})
        moves = [step for function in functions for step in _moves(aws, function, role, copy, restored)]
    made = RestorePlan(limits=list(_for_versions(uses, role, graph)) if present is None else [])
    given = set(begun.grants if begun else ())
    if moves:
        definition = past.definition | {"RoleName": name}
        alike = replace(past, definition=definition, trust=_ONLY_LAMBDA, last_trust=_ONLY_LAMBDA)
        copied = roles.plan(copy, alike, begun, aws)
        if copied.withheld:
            return RestorePlan(withheld=copied.withheld)
        made.steps += copied.steps
        given = given.union(past.grants) - {granting.GUARD}
    if moves or begun:
        what = f"Delete role {name}, which served only for those moves"
        made.steps += [
            *moves,
            *granting.take(name, sorted(given)),
            iam_step(what, "DeleteRole", RoleName=name),
        ]
    return made


def _moves(aws: Aws, function: str, role: str, copy: str, restored: float) -> Iterator[RestoreStep]:
    name, region = last_segment(function), Arn.parse(function).region
    reply = unless_missing(
        lambda: aws.call("lambda", region, "GetFunction", FunctionName=function), "ResourceNotFoundException"
    )
    configuration = paths.table(reply, "Configuration")
    runs_as = last_segment(configuration.get("Role", "")).lower()
    has_variables = any(paths.table(configuration, "Environment").values())
    is_bound = has_variables and (moment(configuration.get("LastModified")) or 0) < restored
    moves = {
        copy: f"Move function {name} to role {last_segment(copy)}, to encrypt its variables anew",
        role: f"Move function {name} back to role {last_segment(role)}",
    }
    if runs_as == last_segment(copy):
        del moves[copy]
    elif not (is_bound and runs_as == last_segment(role).lower()):
        return
    for target, what in moves.items():
        params = {"FunctionName": name, "Role": target}
        yield RestoreStep(what, "lambda", region, "UpdateFunctionConfiguration", params)


def _for_versions(uses: list[Use], role: str, graph: Graph) -> Iterator[str]:
    """Publishing is left to the user, since $LATEST may hold code that is not meant to ship."""
    for use in uses:
        if split(use.sufferer)[1] and use.end == NEVER and use.links[-1].binds:
            pointers = tuple(filter(None, [use.links[0].part]))
            commands = rebinding([Sufferer(arn=use.sufferer, path=use.path, through=pointers)], role)
            yield (
                f"The {graph.catalog.label(use.sufferer)} never changes, so its variables stay encrypted "
                f"for the old role. If $LATEST is fit to ship: {'; '.join(commands)}"
            )

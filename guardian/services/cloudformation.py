"""CloudFormation stacks. One that has a service role can be neither updated nor deleted without it."""

import re
from collections.abc import Iterator
from typing import Any

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import Gone, Seen
from guardian.model.kinds import Said
from guardian.model.traits import SlowUpdates
from guardian.services import paths
from guardian.services.declare import WARNING, Get, List, Loss, Reference, Resource, Service, Type
from guardian.services.iam import ROLE
from guardian.services.reads import reason

_STRANDED = "Its resources keep working, but the stack can be neither updated nor deleted as it is."
_SETTLED = re.compile(r"(UPDATE|UPDATE_ROLLBACK|CREATE|IMPORT)_COMPLETE\w*")
# An event names no parent, but CloudFormation calls a nested stack `shop-Api-1A2B3C4D5E6F`. A read is exact.
_NESTED = re.compile(r":stack/[^/]+-[A-Za-z0-9]+-(?![0-9]+/)[A-Z0-9]{12,13}/")


def _status(status: str | None, why: object, *, is_nested: bool) -> Iterator[Seen]:
    """A rollback that completes is nothing: the caller was told, and the stack takes updates again.

    One that fails in a nested stack fails in its root too, and only the root's can be continued.
    """
    if status == "UPDATE_ROLLBACK_FAILED" and not is_nested:
        yield Seen("status", state="mixed", reason=reason(why) or "its rollback failed too")
    elif _SETTLED.fullmatch(status or ""):
        yield Seen("status", "complete", ())


def _status_changed(call: Call) -> Said:
    details = paths.table(call.request, "status-details")
    status = paths.text(details, "status")
    if stack := paths.arn(call.request, "stack-id") or next(iter(call.resources), None):
        # A nested stack is deleted by its parent, with no call of its own.
        yield from [(stack, Gone())] if status == "DELETE_COMPLETE" else []
        said = _status(status, details.get("status-reason"), is_nested=bool(_NESTED.search(stack)))
        yield from ((stack, says) for says in said)


def _shown(_arn: str, stack: dict[str, Any]) -> Iterator[Seen]:
    return _status(stack["StackStatus"], stack.get("StackStatusReason"), is_nested="ParentId" in stack)


def _advise(harm: Harm) -> Advice:
    operations = ("describe-stack-events", "continue-update-rollback")
    name = STACK.fields(harm.resource)["name"]
    return Advice(
        impact="Some resources are old and some new, and the stack takes no update until it has rolled back.",
        in_code="mend what the rollback needs, continue it",
        by_hand="find the resource that failed, mend it or skip it with --resources-to-skip, and continue",
        commands=tuple(
            command("cloudformation", each, harm.resource, stack_name=name) for each in operations
        ),
    )


STACK: Resource = Resource(
    name="stack",
    arn="cloudformation:{region}:{account}:stack/{StackId|StackName}",
    pattern=r"stack/(?P<name>[^/]+)(?:/[^/]+)?",
    # Only replies carry the generated id at the end.
    key=lambda arn: Arn.parse(arn).sibling(f"stack/{arn.split('/')[1]}"),
    workload=True,
    create="CreateStack",
    # The CDK and SAM give the role only with a change set.
    update="UpdateStack CreateChangeSet ContinueUpdateRollback",
    delete="DeleteStack",
    get=Get(
        "DescribeStacks",
        {"StackName": "{name}"},
        at="Stacks[]",
        missing="ValidationError",
        saying="does not exist",
        gone_if=("StackStatus", "DELETE_IN_PROGRESS DELETE_COMPLETE"),
        tags="Tags",
        arn="StackId",
        more=_shown,
    ),
    listed=List("DescribeStacks", "Stacks[]", in_full=True),
    discover_actions=("cloudformation:ListStacks",),  # DescribeStacks needs it when it names no stack.
    references=(Reference("RoleARN|IamRoleArn", ROLE, Loss(WARNING, _STRANDED), leads_on=False),),
    traits=(SlowUpdates("a rollback that fails"),),
    advise=_advise,
    types=(Type("aws_cloudformation_stack"),),
)

SERVICE = Service(
    name="cloudformation",
    kinds=(STACK,),
    state_events={"CloudFormation Stack Status Change": _status_changed},
)

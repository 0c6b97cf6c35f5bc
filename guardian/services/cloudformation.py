"""CloudFormation stacks. One that has a service role can be neither updated nor deleted without it."""

import re
from collections.abc import Iterator
from typing import Any

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import Gone, Seen
from guardian.model.kinds import Hints, Reading, Said
from guardian.model.reading import Aws
from guardian.model.traits import SlowUpdates
from guardian.services import fields
from guardian.services.declare import WARNING, Get, List, Loss, Reference, Resource, Service, Type
from guardian.services.iam import ROLE
from guardian.services.reads import reason

_STRANDED = "Its resources keep working, but the stack can be neither updated nor deleted as it is."
_SETTLED = re.compile(r"(UPDATE|UPDATE_ROLLBACK|CREATE|IMPORT)_COMPLETE\w*")


def _status(status: str | None, why: object) -> Iterator[Seen]:
    """A rollback that completes is nothing: the caller was told, and the stack takes updates again."""
    if status == "UPDATE_ROLLBACK_FAILED":
        yield Seen("status", state="mixed", reason=reason(why) or "its rollback failed too")
    elif _SETTLED.fullmatch(status or ""):
        yield Seen("status", "complete", ())


def _status_changed(call: Call) -> Said:
    details = fields.table(call.request, "status-details")
    status = fields.text(details, "status")
    if stack := fields.arn(call.request, "stack-id") or next(iter(call.resources), None):
        # A nested stack is deleted by its parent, with no call of its own.
        yield from [(stack, Gone())] if status == "DELETE_COMPLETE" else []
        yield from ((stack, says) for says in _status(status, details.get("status-reason")))


def _shown(aws: Aws, arn: str, stack: dict[str, Any], _: Hints) -> Reading:
    return STACK.shown(aws, arn, stack, *_status(stack["StackStatus"], stack.get("StackStatusReason")))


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
        then=_shown,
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

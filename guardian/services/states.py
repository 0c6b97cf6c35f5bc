"""Step Functions. A state machine uses its role, and whatever its definition calls."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from guardian.model.errors import AwsError
from guardian.model.facts import Set
from guardian.model.kinds import Environment, Hints, Reading
from guardian.model.needs import SENDING, calls
from guardian.model.reading import Aws
from guardian.model.traits import HasEnvironment
from guardian.services import paths
from guardian.services.declare import CRITICAL, Get, List, Loss, Reference, Resource, Service, Type
from guardian.services.declare.slots import refs
from guardian.services.iam import ROLE
from guardian.services.lambda_.shapes import INVOKED
from guardian.services.reads import GONE
from guardian.services.sns import TOPIC
from guardian.services.sqs import QUEUE

_DEFINITION = "Definition|DefinitionString"
_STEP_FAILS = Loss(CRITICAL, "Executions fail at the step that calls it.", gap_is_harmless=True)
_STEP = partial(Reference, _DEFINITION, loss=_STEP_FAILS, slot="steps", leads_on=False, needs=calls(SENDING))


def _called(action: str, key: str, definition: object, _near: object) -> Iterator[str]:
    """Only a task calls anything. A `FunctionName` in a payload, or in `lambda:deleteFunction`, is data."""
    for task in (each for each in paths.every(definition, "**") if each.get("Type") == "Task"):
        resource = paths.arn(task, "Resource") or ""
        yield from (
            paths.texts(task, f"Parameters.{key}|Arguments.{key}") if action in resource else [resource]
        )


_STEPS = (
    _STEP(INVOKED, find=partial(_called, ":lambda:invoke", "FunctionName")),
    _STEP(QUEUE, find=partial(_called, ":sqs:sendMessage", "QueueUrl")),
    _STEP(TOPIC, find=partial(_called, ":sns:publish", "TopicArn")),
    _STEP(lambda: (MACHINE,), find=partial(_called, ":startExecution", "StateMachineArn")),
)


def _substituted(arn: str, values: dict[str, Any]) -> list[Set]:
    """Of a definition in S3, as SAM's `DefinitionUri` leaves it, only the substitutions show."""
    given, inline = paths.tags(values, "DefinitionSubstitutions"), paths.first(values, _DEFINITION)
    text = inline if isinstance(inline, str) else json.dumps(inline, default=str)
    text = re.sub(r"\$\{([\w.-]+)\}", lambda found: given.get(found[1], found[0]), text)
    stand_in = [{"Type": "Task", "Resource": each} for each in given.values()]
    held = refs(_STEPS, {"Definition": text if inline else stand_in}, arn)
    return [Set("steps", paths.fingerprint(paths.first(values, "DefinitionS3Location")), held)]


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    try:
        found = MACHINE.describe(aws, arn)
    except AwsError as error:
        if not error.code.startswith("Kms"):  # The definition is under a key that Guardian may not use.
            raise
        asked = {"stateMachineArn": arn, "includedData": "METADATA_ONLY"}
        found = aws.call(MACHINE.client, MACHINE.fields(arn)["region"], "DescribeStateMachine", **asked)
    if found is None or found.get("status") == "DELETING":
        return GONE
    if not isinstance(found.get("definition"), str):
        raise KeyError("definition")
    named = paths.texts(
        found, "|".join(f"Definition.**.{key}" for key in ("TableName", "Bucket", "SecretId"))
    )
    return replace(MACHINE.shown(aws, arn, found), environment=Environment([found["definition"], *named]))


def _definitions(aws: Aws, region: str) -> Iterator[tuple[str, Environment]]:
    for arn, _ in MACHINE.listing(aws, region):
        yield arn, _read(aws, arn, Hints()).environment or Environment()


MACHINE: Resource = Resource(
    name="state machine",
    arn="states:{region}:{account}:stateMachine:{StateMachineArn|StateMachineName|Name}",
    client="stepfunctions",
    workload=True,
    traits=(HasEnvironment(_definitions),),
    put="CreateStateMachine",  # It also succeeds for one that is there with the same definition.
    update="UpdateStateMachine",
    delete="DeleteStateMachine",
    get=Get("DescribeStateMachine", {"stateMachineArn": "{arn}"}, missing="StateMachineDoesNotExist"),
    read=_read,
    listed=List("ListStateMachines", "stateMachines[]"),
    references=(Reference("RoleArn", ROLE, Loss(CRITICAL, "Executions fail at their next task.")), *_STEPS),
    types=(Type("aws_sfn_state_machine"), Type("AWS::StepFunctions::StateMachine", slots=_substituted)),
)

SERVICE = Service(name="states", kinds=(MACHINE,))

"""Holds, deployed: the controller's turn in `work`, and the custom resource that starts and ends a mode."""

import json
import urllib.request
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from guardian.engine.engine import Engine
from guardian.handlers.runtime import Runtime, deployed, loggable, logger
from guardian.holds import releasing
from guardian.holds.controller import ReconcileResult, keep
from guardian.holds.tagging import Tagger
from guardian.model.errors import GuardianError
from guardian.model.times import MINUTE

KEEPING = 10
TIMEOUT = 15 * MINUTE
_TO_WIND_UP = 90
_MOST_RUNS = 4
"""CloudFormation waits an hour for its answer."""
_PASSES = 3


def reconcile(runtime: Runtime, engine: Engine) -> ReconcileResult:
    regions = runtime.settings.watched_regions(runtime.place.region)
    # Its tags are written unpaced, as a wait for quota must not eat up a lease. Its reads set the pace.
    tagger = Tagger(runtime.aws)
    outcome = keep(engine, runtime.settings, tagger, until=runtime.clock() + KEEPING, regions=regions)
    for key, fault in (outcome.faults | outcome.stuck).items():
        logger.error("A hold stays as it was, and is tried again", resource=key, error=loggable(fault))
    return outcome


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    try:
        runtime = deployed()
        if not _is_done(runtime, event, context):
            return _go_on(runtime, event, context)
    except Exception as error:  # With no answer, the stack would hang for an hour.
        logger.error("Holds could not follow the stack", error=loggable(error))
        return _answer(event, "FAILED", loggable(error))
    return _answer(event, "SUCCESS")


def _is_done(runtime: Runtime, event: dict[str, Any], context: LambdaContext) -> bool:
    engine, tagger, mode = runtime.engine(), Tagger(runtime.aws), event["ResourceProperties"]["Mode"]
    if event["RequestType"] == "Create":
        releasing.resume(engine, tagger, mode)
    if event["RequestType"] != "Delete":
        return True
    until = runtime.clock() + context.get_remaining_time_in_millis() / 1000 - _TO_WIND_UP
    for _ in range(_PASSES):
        clearing = releasing.clear(engine, tagger, mode, by="the stack", until=until)
        if clearing.left or not clearing.failed:
            return not clearing.left
    arn, why = next(iter(clearing.failed.items()))
    raise GuardianError(f"{len(clearing.failed)} holds could not be lifted. The first is {arn}: {why}")


def _go_on(runtime: Runtime, event: dict[str, Any], context: LambdaContext) -> None:
    runs = event.get("Runs", 1)
    if runs >= _MOST_RUNS:
        raise GuardianError("There was no time to lift every hold. Try again: it goes on where it stopped.")
    again = {"FunctionName": context.invoked_function_arn, "Payload": json.dumps(event | {"Runs": runs + 1})}
    runtime.aws.call("lambda", "", "Invoke", InvocationType="Event", **again)


def _answer(event: dict[str, Any], status: str, reason: str = "") -> None:
    body = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")} | {
        "PhysicalResourceId": event.get("PhysicalResourceId", "guardian-holds"),
        "Status": status,
        "Reason": reason[:1000],
    }
    # The URL is signed for an empty content type.
    request = urllib.request.Request(
        event["ResponseURL"], json.dumps(body).encode(), {"Content-Type": ""}, method="PUT"
    )
    urllib.request.urlopen(request, timeout=20).close()

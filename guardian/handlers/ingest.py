"""Appends the events in the queue to the table.

This function scales out in a burst, so it imports little. Powertools' batch processor alone would load
asyncio and 40 modules of event classes.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from guardian.engine.ingest import ingest
from guardian.handlers.runtime import Runtime, deployed, loggable, logger
from guardian.handlers.waking import wake
from guardian.model.calls import Call
from guardian.trail.records import BadRecord, parse_event


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], _context: LambdaContext) -> dict[str, Any]:
    return run(deployed(), event)


def run(runtime: Runtime, event: dict[str, Any]) -> dict[str, Any]:
    """An event that fails is named in the reply. SQS tries it again, and then makes it a dead letter."""
    due, failed = _store(runtime, event["Records"])
    if due:
        wake(runtime)
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}


def _store(
    runtime: Runtime, records: Sequence[dict[str, Any]], *, is_retry: bool = False
) -> tuple[set[str], list[str]]:
    """The keys that are now due, and the ids of the messages that failed.

    A deploy's events share their resources' timers, so they are stored together. If that fails, each is
    stored alone, so that a poison event holds up no other. SQS would take three minutes to try again.
    """
    engine = runtime.engine()
    try:
        calls = [_call_in(record["body"]) for record in records]
        # A default bus can be opened to other accounts, whose resources we could never read.
        return ingest(engine, [call for call in calls if call.account == runtime.place.account]), []
    except Exception as error:
        if is_retry:
            logger.error("An event was not stored", message_id=records[0]["messageId"], error=loggable(error))
            return set(), [records[0]["messageId"]]
        logger.warning("A batch is stored one event at a time", error=loggable(error))
    alone = [_store(runtime, [record], is_retry=True) for record in records]
    return {key for due, _ in alone for key in due}, [each for _, failed in alone for each in failed]


def _call_in(body: str) -> Call:
    try:
        event = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        raise BadRecord("it is not valid JSON") from None
    return parse_event(event)

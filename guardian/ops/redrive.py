"""Sends dead letters to the ingest queue again.

Each message is sent before it is deleted, so stopping halfway loses nothing, and ingest ignores a repeat.
SQS's own redrive cannot do this: it does not move messages that EventBridge put there, or cross regions.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from guardian.aws.install import Install, find_pointer
from guardian.model.errors import AwsError, GuardianError
from guardian.model.reading import Aws
from guardian.trail.records import BadRecord, parse_event

MOST_REDRIVES = 3
_COUNT = "guardian-redrives"
_RUN = "guardian-redrive-run"
_HIDDEN_SECONDS = 300
_POLL_SECONDS = 1
"""A short poll asks only some of SQS's servers, and may wrongly find nothing."""
_BATCH = 10
_BATCH_BYTES = 200_000

Message = dict[str, Any]


class Left(Struct, frozen=True):
    id: str
    reason: str


class Redriven(Struct, kw_only=True):
    region: str
    queue_url: str = ""
    moved: int = 0
    left: list[Left] = []
    error: str | None = None


def redrive_all(aws: Aws, install: Install, *, force: bool = False) -> list[Redriven]:
    """Empty each region's dead-letter queue. Messages that cannot be ingested stay, unless `force` is set."""
    results = [Redriven(region=region) for region in (install.home_region, *install.forwarding_regions)]
    for result in results:
        try:
            is_home = result.region == install.home_region
            # A forwarding stack that was never deployed has no queue.
            if pointer := install if is_home else find_pointer(aws, result.region):
                result.queue_url = pointer.dead_letter_queue_url
                _empty(aws, install, result, force)
        except GuardianError as error:
            result.error = str(error)
    return results


def recover(aws: Aws, install: Install, may_go_on: Callable[[], bool]) -> int:
    """What `redrive_all` does in the home region, a batch at a time. Returns how many it moved."""
    result = Redriven(region=install.home_region, queue_url=install.dead_letter_queue_url)
    _empty(aws, install, result, False, may_go_on)
    return result.moved


def _empty(
    aws: Aws, install: Install, result: Redriven, force: bool, may_go_on: Callable[[], bool] = lambda: True
) -> None:
    region, queue_url, run = result.region, result.queue_url, uuid.uuid4().hex
    kept: dict[str, Message] = {}
    try:
        for messages in _receive(aws, region, queue_url, kept):
            if not may_go_on():
                break
            reasons = {each["MessageId"]: _why_to_leave(each, run, force) for each in messages}
            for batch in _batches([each for each in messages if not reasons[each["MessageId"]]]):
                refused = _send(aws, install, batch, run)
                sent = [each for each in batch if each["MessageId"] not in refused]
                result.moved += len(sent)
                reasons |= refused | _delete(aws, region, queue_url, sent)
            for each in messages:
                if reason := reasons[each["MessageId"]]:
                    result.left.append(Left(each["MessageId"], reason))
                else:
                    del kept[each["MessageId"]]
    finally:
        _release(aws, region, queue_url, list(kept.values()))


def _receive(aws: Aws, region: str, queue_url: str, kept: dict[str, Message]) -> Iterator[list[Message]]:
    """Yield each message once. `kept` gets its latest receipt handle, for making it visible again."""
    while True:
        messages = aws.call(
            "sqs",
            region,
            "ReceiveMessage",
            QueueUrl=queue_url,
            MaxNumberOfMessages=_BATCH,
            MessageAttributeNames=["All"],
            VisibilityTimeout=_HIDDEN_SECONDS,
            WaitTimeSeconds=_POLL_SECONDS,
        ).get("Messages", [])
        new = {each["MessageId"]: each for each in messages if each["MessageId"] not in kept}
        kept |= {each["MessageId"]: each for each in messages}
        if not new:
            return
        yield list(new.values())


def _attribute(message: Message, name: str) -> str:
    return str(message.get("MessageAttributes", {}).get(name, {}).get("StringValue", ""))


def _redrives(message: Message) -> int:
    count = _attribute(message, _COUNT)
    return int(count) if count.isdecimal() else 0


def _why_to_leave(message: Message, run: str, force: bool) -> str | None:
    if _attribute(message, _RUN) == run:
        return "It failed again at once."
    if force:
        return None
    if _redrives(message) >= MOST_REDRIVES:
        return f"It has failed again after each of {_redrives(message)} redrives."
    try:
        parse_event(msgspec.json.decode(message["Body"]))
    except (ValueError, RecursionError):
        return "It is not JSON."
    except BadRecord as fault:
        return f"It is not an event: {fault}."
    return None


def _batches(messages: Sequence[Message]) -> list[Sequence[Message]]:
    if sum(len(each["Body"].encode()) for each in messages) > _BATCH_BYTES:
        return [[each] for each in messages]
    return [messages] if messages else []


def _send(aws: Aws, install: Install, messages: Sequence[Message], run: str) -> dict[str, str]:
    entries = [
        {
            "Id": each["MessageId"],
            "MessageBody": each["Body"],
            "MessageAttributes": {
                _COUNT: {"DataType": "Number", "StringValue": str(_redrives(each) + 1)},
                _RUN: {"DataType": "String", "StringValue": run},
            },
        }
        for each in messages
    ]
    reply = aws.call(
        "sqs", install.home_region, "SendMessageBatch", QueueUrl=install.queue_url, Entries=entries
    )
    return _failures(reply, "The ingest queue refused it")


def _delete(aws: Aws, region: str, queue_url: str, messages: Sequence[Message]) -> dict[str, str]:
    if not messages:
        return {}
    reply = aws.call("sqs", region, "DeleteMessageBatch", QueueUrl=queue_url, Entries=_handles(messages))
    return _failures(reply, "It was sent, but could not be deleted")


def _release(aws: Aws, region: str, queue_url: str, messages: Sequence[Message]) -> None:
    # If this fails, the messages become visible by themselves in a few minutes.
    with suppress(AwsError):
        for start in range(0, len(messages), _BATCH):
            entries = [each | {"VisibilityTimeout": 0} for each in _handles(messages[start : start + _BATCH])]
            aws.call("sqs", region, "ChangeMessageVisibilityBatch", QueueUrl=queue_url, Entries=entries)


def _handles(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [{"Id": each["MessageId"], "ReceiptHandle": each["ReceiptHandle"]} for each in messages]


def _failures(reply: dict[str, Any], what: str) -> dict[str, str]:
    return {each["Id"]: f"{what}: {each['Code']}." for each in reply.get("Failed", [])}

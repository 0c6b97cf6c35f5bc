"""Wakes `work` sooner than its schedule would. A lost wake costs a minute at most, so none is retried."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from guardian.handlers.runtime import Runtime, logger
from guardian.model.errors import AwsError
from guardian.model.times import MINUTE
from guardian.store.table import Key, Row, new_token

SCHEDULE = MINUTE
INDEX_LAG = 2
"""How long a new timer is given to show in the index of what is due."""
MOST_HOPS = 8
"""Lambda takes a chain of about 16 invocations for a runaway loop, drops it, and tells the account."""

_NEXT = Key("wake", "next")


class Wake(Struct, frozen=True, omit_defaults=True):
    hops: int = 0
    """How many times `work` has woken itself on the way to this message."""
    has_alerts: bool = False
    """Alerts have been queued or released, as by the sweep. A wake from ingest is only for the judge."""


def wake(runtime: Runtime, delay: float = INDEX_LAG, hops: int = 0, *, has_alerts: bool = False) -> None:
    body = msgspec.json.encode(Wake(hops, has_alerts)).decode()
    message = {"MessageBody": body, "DelaySeconds": math.ceil(delay)}
    try:
        runtime.aws.call("sqs", "", "SendMessage", QueueUrl=runtime.place.wake_queue_url, **message)
    except AwsError as error:
        logger.warning("The work waits for its schedule", error=str(error))


def wake_again(runtime: Runtime, event: Mapping[str, Any], at: float) -> None:
    """Have `work`, which `event` started, run again by `at`."""
    now = runtime.clock()
    hops = 1 + max((each.hops for each in wakes_in(event)), default=0)
    if at > now + SCHEDULE or hops > MOST_HOPS:
        return
    at = max(at, now + INDEX_LAG)
    # Every batch of events starts a chain of wakes. This row merges them into one, if the table answers.
    with suppress(AwsError):
        pending = runtime.store.get(_NEXT)
        if pending and now < float(pending.body) <= at:
            return
        claim = Row(_NEXT, repr(at), new_token())
        if not runtime.store.commit([claim], expect={_NEXT: pending.token if pending else None}):
            return
    wake(runtime, at - now, hops)


def wakes_in(event: Mapping[str, Any]) -> Iterator[Wake]:
    """None for a scheduled run."""
    for record in event.get("Records", ()):
        try:
            yield msgspec.json.decode(record["body"], type=Wake)
        except msgspec.DecodeError:
            yield Wake()

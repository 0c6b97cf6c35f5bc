"""Lifts holds on request: one for a while, or all of them.

Whoever asks writes the tag, under the hold's lease and with their own credentials. So a release needs no
deployed function to be healthy, and CloudTrail names who made it.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from guardian import services
from guardian.engine.engine import Engine
from guardian.holds import scope
from guardian.holds.tagging import Tagger
from guardian.holds.writer import LEASE, Writer
from guardian.model.calls import Actor
from guardian.model.errors import AwsError, Unreadable
from guardian.model.facts import Source, Tagged
from guardian.model.reading import Aws
from guardian.model.times import MINUTE, NEVER, iso
from guardian.services.holding import TAG_KEY, TAG_VALUE
from guardian.store import history, timers
from guardian.store import holds as stored
from guardian.store.holds import Hold, Pause, Release
from guardian.store.leases import LeaseLost
from guardian.store.table import Store, new_token

Sleep = Callable[[float], None]

_FOR_THE_GATE = 5 * MINUTE
"""Long enough for the table to catch up with what the gate has read, and for the call to be made."""


def release(
    engine: Engine,
    tagger: Tagger,
    arn: str,
    *,
    by: Actor,
    reason: str,
    seconds: float,
    sleep: Sleep = time.sleep,
) -> Hold:
    """Lift a hold, and keep it off for a while. Returns the hold, lifted.

    If the tag will not come off, this raises `Unreadable`. The controller then carries the release out.
    """
    key = engine.catalog.key(arn)
    while True:
        writer, now = Writer(engine, tagger, key), engine.clock()
        if writer.is_taken:
            sleep(1)
            continue
        before, until = writer.hold, now + seconds
        spelled = before.arn if before.state != "off" else arn
        source = Source(f"release-{new_token()}", f"Hold released until {iso(until)}: {reason}", actor=by)
        entry = history.row_of(key, history.Entry(spelled, now, source), engine.expiry(now))
        rows = [entry, timers.HOLDS.row(key, until)]
        try:
            writer.lift(rows, arn=spelled, release=Release(by.session or by.principal, reason, until))
        except LeaseLost:
            continue
        except AwsError as error:
            engine.store.write([timers.HOLDS.row(key)])
            raise Unreadable(
                f"The release is on record, but you could not take the tag off: {error} "
                "Guardian will try within a minute. `guardian holds list` shows when it has."
            ) from error
        return writer.hold


def wait_until_off(engine: Engine, arn: str, *, seconds: float = 30, sleep: Sleep = time.sleep) -> bool:
    """Whether a read came to show no hold. IAM may go on enforcing it a little longer."""
    deadline = engine.clock() + seconds
    while is_tagged(engine, arn):
        if engine.clock() >= deadline:
            return False
        sleep(1)
    return True


def is_tagged(engine: Engine, arn: str) -> bool:
    """By a live read, which is not stored. Raises `Unreadable`."""
    kind = engine.catalog.kind(arn)
    if engine.aws is None or not scope.can_be_held(kind) or (reading := kind.look(engine.aws, arn)) is None:
        return False
    tags = [says.tags for says in reading.statements if isinstance(says, Tagged)]
    if reading.unread and not tags:
        raise reading.unread[0]
    return any(each.get(TAG_KEY) == TAG_VALUE for each in tags)


def release_unused(table: Store, aws: Aws, arn: str, by: Actor, *, sleep: Sleep = time.sleep) -> bool:
    """For the gate, which has proved `arn` unused. True if it was held, and a read now shows the tag off."""
    engine = Engine(store=table, services=services.enabled(), clock=time.time, aws=aws)
    hold = stored.load(table, engine.catalog.key(arn))
    if hold is None or hold.state in ("off", "given-up") or hold.is_dry_run:
        return False
    reason = "the gate found that nothing uses it"
    release(engine, Tagger(aws), arn, by=by, reason=reason, seconds=_FOR_THE_GATE, sleep=sleep)
    return wait_until_off(engine, hold.arn, sleep=sleep)


@dataclass(slots=True)
class Clearing:
    lifted: int = 0
    left: int = 0
    """Holds that there was no time for, or that another writer had."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why, by ARN."""


def clear(
    engine: Engine, tagger: Tagger, mode: str, *, by: str, until: float = NEVER, sleep: Sleep = time.sleep
) -> Clearing:
    """Lift every hold of a mode, and place none until `resume`. It can be repeated."""
    engine.store.write([stored.pause_row(mode, Pause(by, engine.clock()))])
    clearing = Clearing()
    keys = [key for key, hold in stored.everything(engine.store) if _stands(hold, mode)]
    patience = NEVER
    while keys and engine.clock() < min(until, patience):
        keys = [
            key
            for key in keys
            if engine.clock() >= until or not _clear_one(engine, tagger, mode, key, clearing)
        ]
        patience = min(patience, engine.clock() + 2 * LEASE)
        if keys:
            sleep(1)
    clearing.left = len(keys)
    return clearing


def _stands(hold: Hold, mode: str) -> bool:
    return hold.state != "off" and hold.is_dry_run == (mode == "dry-run")


def _clear_one(engine: Engine, tagger: Tagger, mode: str, key: str, clearing: Clearing) -> bool:
    writer = Writer(engine, tagger, key)
    try:
        if _stands(writer.hold, mode):
            writer.lift()
        clearing.lifted += 1
    except LeaseLost:
        return False
    except Unreadable as error:
        engine.store.write([timers.HOLDS.row(key)])  # The controller may be able to.
        clearing.failed[writer.hold.arn] = str(error)
    return True


def resume(engine: Engine, tagger: Tagger, mode: str) -> int:
    """End a `clear`, and try again the holds that were given up. Returns how many of those there were."""
    given_up = [key for key, hold in stored.everything(engine.store) if hold.state == "given-up"]
    for key in given_up:
        writer = Writer(engine, tagger, key)
        with suppress(LeaseLost):
            if writer.hold.state == "given-up":
                writer.save([timers.HOLDS.row(key)], state="off", put_backs=0, was_told=False)
    engine.store.commit(deletes=[stored.pause_key(mode), stored.SURVEY], expect={})
    return len(given_up)

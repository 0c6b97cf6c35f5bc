"""Works on the sweep for a few minutes, if one is due or under way, and checks that Guardian can see."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from guardian.alerts import routing
from guardian.aws.install import install_from
from guardian.handlers.runtime import Runtime, deployed, loggable, logger
from guardian.handlers.waking import wake
from guardian.model.reading import Aws
from guardian.model.times import HOUR, MINUTE
from guardian.ops import redrive
from guardian.ops.blindness import Blindness, has_dead_letters
from guardian.store import sweeps
from guardian.store.table import Key, Row
from guardian.sweep.run import Team, advance

SCHEDULE = 5 * MINUTE
SWEEPING = 4 * MINUTE
"""Its lease then ends before the schedule starts the next run."""
_AFTER_DENIAL = 15 * MINUTE
"""Only another sweep can show that one which read nothing is no longer denied."""
READERS = 8
_RECOVERING = MINUTE


@logger.inject_lambda_context(log_event=False)
def handler(_event: dict[str, Any], _context: LambdaContext) -> None:
    run(deployed(), _reader(), _side_by_side)


@cache
def _reader() -> Aws:
    return deployed().aws.paced()


def _side_by_side(work: Callable[[], int]) -> int:
    with ThreadPoolExecutor(READERS) as pool:
        return sum(pool.map(lambda _: work(), range(READERS)))


def run(runtime: Runtime, reader: Aws, team: Team = lambda work: work()) -> None:
    settings, place, until = runtime.settings, runtime.place, runtime.clock() + SWEEPING
    regions, every = settings.watched_regions(place.region), settings.sweep.every_hours * HOUR
    route = partial(routing.destinations, settings.alerts)
    blindness = Blindness(runtime.store, route, place.account, place.region, runtime.clock)
    listening = (place.region, *place.forwarding_regions)

    def sweep() -> bool:
        interval = _AFTER_DENIAL if sweeps.status(runtime.store).read_nothing else every
        is_requested = sweeps.is_requested(runtime.store)
        step = advance(
            runtime.engine(aws=reader), regions, every=0 if is_requested else interval, until=until, team=team
        )
        if step.read:
            unread = sweeps.status(runtime.store).unread
            logger.info("Swept", read=step.read, finished=step.finished, unread=unread)
        return bool(step.read) or step.released_digest

    # The checks that can ask for a sweep come before it. One that fails must not silence the others.
    steps: list[Callable[[], bool]] = [
        partial(blindness.check_trails, runtime.aws, listening),
        partial(blindness.check_rules, runtime.aws, listening),
        partial(blindness.check_forwarding, runtime.aws, place.forwarding_regions),
        blindness.check_judgements,
        partial(_recover_dead_letters, runtime),
        sweep,
        partial(blindness.check_sweep, every),
    ]
    has_news, faults = False, []
    for each in steps:
        try:
            has_news |= each()
        except Exception as fault:
            logger.error("A step of the sweep function failed", error=loggable(fault))
            faults.append(fault)
    if has_news:
        wake(runtime, has_alerts=True)
    if faults:
        raise faults[0]


def _recover_dead_letters(runtime: Runtime) -> bool:
    """Events become dead letters when the table is down for a quarter of an hour."""
    until = runtime.clock() + _RECOVERING

    def may_go_on() -> bool:
        # A letter is sent again only a few times, so none goes while the table still refuses a write.
        runtime.store.write([Row(Key("sweep", "redriven"), repr(runtime.clock()))])
        return runtime.clock() < until

    aws, home = runtime.aws, runtime.place.region
    install = has_dead_letters(aws, home) and install_from(aws, home)
    if install and (moved := redrive.recover(aws, install, may_go_on)):
        logger.info("Dead letters were sent again", moved=moved)
    return False

"""Has the deployed function sweep now, and not when its schedule says."""

import time
from collections.abc import Iterator

from guardian.aws.install import Install
from guardian.model.errors import Unreadable
from guardian.model.reading import Aws
from guardian.model.times import MINUTE, spoken
from guardian.store import sweeps
from guardian.store.sweeps import SweepStatus
from guardian.store.table import Store

_POLL_SECONDS = 2
_BETWEEN_NUDGES = 30
_STALLED = 7 * MINUTE
"""The schedule starts the function every five minutes, and that saves its progress every minute."""


def request(store: Store) -> int:
    """Returns the number of the sweep that will answer. One that is under way finishes first."""
    status = sweeps.status(store)
    # Not this machine's time: were its clock behind AWS's, the request would count as answered.
    store.write([sweeps.request_row((status.last_started or 0) + 0.001)])
    return status.number + 1


def nudge(aws: Aws, install: Install) -> None:
    function = install.functions["sweep"]
    aws.call("lambda", install.home_region, "Invoke", FunctionName=function, InvocationType="Event")


def follow(store: Store, number: int) -> Iterator[tuple[SweepStatus, bool]]:
    """Each status until that sweep has finished, with whether it is time to nudge the function again."""
    before, changed_at, nudged_at = None, time.monotonic(), time.monotonic()
    while (status := sweeps.status(store)).number < number or (status.number == number and status.under_way):
        now = time.monotonic()
        if status != before:
            before, changed_at = status, now
        elif now > changed_at + _STALLED:
            raise Unreadable(f"The sweep has not moved for {spoken(_STALLED)}. Run `guardian doctor`.")
        if is_idle := status.leased_until < time.time() and now > nudged_at + _BETWEEN_NUDGES:
            nudged_at = now
        yield status, is_idle
        time.sleep(_POLL_SECONDS)

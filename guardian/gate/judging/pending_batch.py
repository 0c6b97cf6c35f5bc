"""The calls that wait on one resource. They are judged together and share a verdict."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from guardian.gate.judging.assessment import Assessment
from guardian.gate.judging.decisions import Decider
from guardian.gate.judging.step import PendingCall

GATHER_SECONDS = 0.5
"""Terraform's policy removals for one role come up to 200 ms apart. Alone, each would look harmless."""
_RESEND_SECONDS = 20
"""A client that has timed out sends its call again. Until then, the call it gave up on still counts."""
_NEXT_UPDATE = 15
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0


class PendingBatch:
    def __init__(self, decider: Decider) -> None:
        self._decider = decider
        self._began = time.monotonic()
        self._deadline = self._began + decider.wait
        self._steps: dict[str, PendingCall] = {}
        self._left: dict[str, float] = {}
        self._arrivals = 0
        self._gathered = 0.0
        self._changed = asyncio.Event()
        self._concerns: set[str] | None = None
        self._is_held = False

    @property
    def held(self) -> float:
        """For how many seconds its calls have waited, for their users or for a read."""
        return time.monotonic() - self._began if self._is_held else 0

    @property
    def present(self) -> list[PendingCall]:
        return [step for identifier, step in self._steps.items() if identifier not in self._left]

    def join(self, step: PendingCall) -> None:
        self._steps[step.call.id] = step
        self._arrivals += 1
        if step.removes_grant:
            self._gathered = time.monotonic() + GATHER_SECONDS
        self._changed.set()

    def leave(self, step: PendingCall) -> None:
        self._left[step.call.id] = time.monotonic()

    def notify(self, keys: set[str] | None) -> None:
        """A call on these resources has run. None stands for news that may concern any batch."""
        if keys is None or self._concerns is None or not keys.isdisjoint(self._concerns):
            self._changed.set()

    async def final_assessment(
        self, assess: Callable[[Sequence[PendingCall]], Awaitable[Assessment]]
    ) -> Assessment:
        """Assess until the calls are harmless or the time is up. The answer covers every call that joined."""
        pause = _FIRST_PAUSE
        while steps := self._remembered():
            self._changed.clear()
            arrivals, assessed_at = self._arrivals, time.monotonic()
            found = await assess(steps)
            self._concern(steps, found)
            if found.is_used:
                await asyncio.sleep(max(0, self._gathered - time.monotonic()))
            if arrivals != self._arrivals:
                continue
            if not self._decider.must_wait(steps, found):
                return found
            if self._decider.awaits_update(found):
                # One user's update may start only when another's has ended.
                self._deadline = max(self._deadline, time.monotonic() + min(self._decider.wait, _NEXT_UPDATE))
            elif assessed_at >= self._deadline and self.present:
                # A client that is between two attempts would miss its refusal, and wait all over again.
                return found
            if not self._is_held:
                self._decider.announce_wait(steps[0], found)
                self._is_held = True
            left = math.inf if assessed_at >= self._deadline else self._deadline - time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), min(pause, left))
            pause = _FIRST_PAUSE if self._changed.is_set() else min(2 * pause, _LONGEST_PAUSE)
        return Assessment()

    def _concern(self, steps: Sequence[PendingCall], found: Assessment) -> None:
        arns = [*found.links, *found.users, *(arn for step in steps for arn in step.arns)]
        self._concerns = set(map(steps[0].state.catalog.key, arns))

    def _remembered(self) -> list[PendingCall]:
        for identifier, left in list(self._left.items()):
            if time.monotonic() - left > _RESEND_SECONDS:
                del self._left[identifier], self._steps[identifier]
        return list(self._steps.values())

"""Runs that overlap on a simulated clock. One has the processor at a time, until it waits."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

from greenlet import getcurrent, greenlet

from guardian.model.times import ALWAYS


class Killed(BaseException):
    """Lambda's timeout. No handler can catch it, and no request leaves after it, even from a `finally`."""


class Runs:
    def __init__(self, now: float) -> None:
        self.now = self._end = now
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()
        self._deadlines: dict[greenlet, float] = {}

    def at(self, time: float, action: Callable[[], object]) -> None:
        """The action must not wait."""
        heapq.heappush(self._agenda, (time, next(self._order), action))

    def start(self, work: Callable[[], object], timeout: float) -> None:
        def run(deadline: float) -> None:
            self._deadlines[getcurrent()] = deadline
            try:
                with suppress(Killed):
                    work()
            finally:
                del self._deadlines[getcurrent()]

        self.at(self.now, lambda: greenlet(run).switch(self.now + timeout))

    def wait(self, seconds: float) -> None:
        run = getcurrent()
        if self.now < self._deadlines[run]:
            until = min(self.now + seconds, self._deadlines[run])
            if until < self._end and (not self._agenda or until < self._agenda[0][0]):
                self.now = until
            else:
                self.at(until, run.switch)
                _give_way()
        if self.now >= self._deadlines[run]:
            raise Killed

    def together(self, threads: int, work: Callable[[], int]) -> int:
        """Stands in for a pool of threads within the present run."""
        run = getcurrent()
        results: list[int] = []

        def thread() -> None:
            results.append(work())
            if len(results) == threads:
                self.at(self.now, run.switch)

        for _ in range(threads):
            self.start(thread, self._deadlines[run] - self.now)
        _give_way()
        return sum(results)

    def every(self, seconds: float, action: Callable[[], object]) -> None:
        self.at(self.now, action)
        self.at(self.now + seconds, partial(self.every, seconds, action))

    def run_until(self, end: float) -> None:
        self._end = end
        while self._agenda and self._agenda[0][0] < end:
            time, _, action = heapq.heappop(self._agenda)
            self.now = max(self.now, time)
            action()
        self.now = max(self.now, end)

    def kill_all(self) -> None:
        for run in list(self._deadlines):
            self._deadlines[run] = ALWAYS
            run.throw(Killed)


def _give_way() -> None:
    scheduler = getcurrent().parent
    assert scheduler, "only a run can wait"
    scheduler.switch()

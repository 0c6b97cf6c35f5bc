"""What the gate knows of one account: a `LiveAccount` for the event loop, and what this run has touched."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.live import LiveAccount
from guardian.engine.observe import Observation
from guardian.gate.judging.once import Once
from guardian.model.calls import Call
from guardian.services.registry import Services
from guardian.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 128
"""Each call that the gate holds may keep one waiting, and Terraform's `-parallelism` can be raised."""


class AccountState:
    def __init__(self, aws: BotoAws, services: Services, settings: Settings, *, is_thorough: bool) -> None:
        self.aws = aws
        self.catalog = services.catalog
        reader = aws.for_a_person(patience=0)  # The gate itself tries again, for as long as `--wait`.
        settling, is_everywhere = settings.settling_seconds, settings.is_everywhere
        self.live = LiveAccount(
            reader, services, settling, aws.region, is_thorough=is_thorough, is_everywhere=is_everywhere
        )
        """Its methods block, so call them through `fetch`."""
        self.can_read = self.live.can_read
        self._threads = ThreadPoolExecutor(_THREADS, "gate")
        self._first_reads: Once[Observation] = Once()
        self.call_ids: set[str] = set()
        self.touched: dict[str, float] = {}
        """The keys that this run's calls were about, each with the time of the first."""

    def close(self) -> None:
        self.live.close()
        self._threads.shutdown(cancel_futures=True)

    async def fetch(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, partial(work, *args, **kwargs))

    async def ask(self, question: Callable[[Engine], T]) -> T:
        return await self.fetch(self.live.ask, question)

    async def learn(self, call: Call) -> None:
        self.call_ids.add(call.id)
        keys = await self.fetch(self.live.learn, call)
        self.touched = dict.fromkeys(keys, call.at) | self.touched

    async def read_before_change(self, arn: str) -> None:
        """A call does not say what it replaces, and afterwards a read cannot either."""
        key = self.catalog.key(arn)
        if not self.can_read(arn):
            return
        if key not in self.touched:
            await self._first_reads(key, partial(self.fetch, self.live.read, arn, newest_release=True))
        elif await self.ask(partial(_is_updating, key)):
            # The next update would hide how this one ended.
            await self.fetch(self.live.read, arn)


def _is_updating(key: str, engine: Engine) -> bool:
    return any(slot.unfinished for slot in engine.graph().timeline(key).slots.values())

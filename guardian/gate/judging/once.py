"""Work that many calls need, done for the first and shared with the rest."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """A failure is shared with those who wait for it, and then forgotten: the next caller tries again."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def __call__(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(lambda task: self._forget_failure(key, task))
        # One client's hanging up must not cancel what the others wait for.
        return await asyncio.shield(self._tasks[key])

    def forget(self, key: Hashable) -> None:
        """Drop a result. Work that is under way stays, and a failure drops itself."""
        task = self._tasks.get(key)
        if task and task.done() and not task.cancelled() and task.exception() is None:
            del self._tasks[key]

    def _forget_failure(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if task.cancelled() or task.exception():
            del self._tasks[key]

"""A cache for a function that calls itself along a chain of any length, such as 200 modules in a row."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Chained(Generic[Key, Value]):
    """It does not recurse. A call that asks for what is not known yet gets `meanwhile`, and is made again
    once that is known. So `compute` must be pure. Where a chain closes to a circle, `meanwhile` stands."""

    def __init__(self, compute: Callable[[Key], Value], meanwhile: Value) -> None:
        self._compute, self._meanwhile = compute, meanwhile
        self._known: dict[Key, Value] = {}
        self._begun: set[Key] = set()
        self._pending: list[Key] = []

    def __call__(self, key: Key) -> Value:
        if key not in self._begun:
            self._pending.append(key)
            if len(self._pending) == 1:
                self._work_off()
        return self._known.get(key, self._meanwhile)

    def _work_off(self) -> None:
        while count := len(self._pending):
            key = self._pending[-1]
            self._begun.add(key)
            value = self._known[key] if key in self._known else self._compute(key)
            if len(self._pending) == count:
                self._known[self._pending.pop()] = value

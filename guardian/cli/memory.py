"""Garbage collection for a command, which builds much and frees little."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def tune_collector() -> None:
    """Imports and API models are many objects and no garbage. The usual threshold searches them too often."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Python would search them several times more as it ends.


@contextmanager
def rare_collections(threshold: int = 500_000) -> Iterator[None]:
    """Most of what a replay or a check builds stays to its end, and each collection would walk it again.

    With a `threshold` of 0 there are none.
    """
    usual = gc.get_threshold()
    gc.set_threshold(threshold, 100, 100)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*usual)

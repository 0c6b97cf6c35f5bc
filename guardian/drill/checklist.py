"""Takes steps in order, and says how each went."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from guardian.model.errors import GuardianError

Status = Literal["ok", "failed", "skipped"]


class Step(NamedTuple):
    name: str
    take: Callable[[], str]
    """Returns what it saw, or raises `Failed` or `Skipped`."""
    after: Sequence[str] = ()
    """The steps that must have passed."""


class Result(Struct, frozen=True):
    name: str
    status: Status
    seconds: float
    detail: str
    fix: str | None = None


class Failed(Exception):
    def __init__(self, cause: str, command: str) -> None:
        super().__init__(cause)
        self.command = command


class Skipped(Exception):
    """The settings leave nothing to try."""


def run(steps: Iterable[Step]) -> Iterator[Result]:
    passed: set[str] = set()
    for step in steps:
        if missing := next((name for name in step.after if name not in passed), None):
            yield Result(step.name, "skipped", 0, f"`{missing}` did not pass.")
            continue
        began = time.monotonic()
        status, detail, fix = _outcome(step)
        if status == "ok":
            passed.add(step.name)
        yield Result(step.name, status, round(time.monotonic() - began, 1), detail, fix)


def _outcome(step: Step) -> tuple[Status, str, str | None]:
    try:
        return "ok", step.take(), None
    except Skipped as why:
        return "skipped", str(why), None
    except Failed as failure:
        return "failed", str(failure), failure.command
    except GuardianError as error:
        return "failed", str(error), "run the drill with credentials that may make this call"

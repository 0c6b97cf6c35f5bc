"""What people type, as a query."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from guardian.model.arns import Arn, is_arn
from guardian.model.errors import GuardianError
from guardian.model.findings import Rule, Severity, Status
from guardian.model.spelling import nearest
from guardian.model.times import DAY, epoch, iso, parse_time

E = TypeVar("E", bound=StrEnum)

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_LATEST = epoch("9999-01-01")


class Period(Struct, frozen=True):
    """Both ends are included, to the second."""

    since: float | None = None
    until: float | None = None


class Filters(Struct, frozen=True, kw_only=True):
    period: Period = Period()
    rules: tuple[Rule, ...] = ()
    severities: tuple[Severity, ...] = ()
    statuses: tuple[Status, ...] = ()
    resource: str | None = None
    """An ARN, or a pattern."""
    actor: str | None = None
    accounts: tuple[str, ...] = ()

    def described(self) -> list[str]:
        since, until = self.period.since, self.period.until
        parts = {
            "since": since is not None and iso(since),
            "until": until is not None and iso(until),
            "rule": " or ".join(self.rules),
            "severity": " or ".join(self.severities),
            "status": " or ".join(self.statuses),
            "resource": self.resource,
            "actor": self.actor,
            "account": " or ".join(self.accounts),
        }
        return [f"{name} {value}" for name, value in parts.items() if value]

    def each_alone(self) -> dict[str, "Filters"]:
        """Each filter that was given, by its words."""
        given = {name: value for name, value in asdict(self).items() if value != getattr(Filters(), name)}
        alone = (Filters(**{name: value}) for name, value in given.items())
        return {" ".join(f"--{words}" for words in each.described()): each for each in alone}


def period(since: str | None, until: str | None, now: float) -> Period:
    start, end = _moment("--since", since, now), _moment("--until", until, now)
    if end is not None and _DATE.fullmatch((until or "").strip()):
        end += DAY - 1
    if start is not None and end is not None and start > end:
        raise GuardianError(f"--since ({iso(start)}) is later than --until ({iso(end)}).")
    return Period(start, end)


def _moment(option: str, typed: str | None, now: float) -> float | None:
    try:
        return None if typed is None else int(min(max(parse_time(typed, now), 0), _LATEST))
    except GuardianError as error:
        raise GuardianError(f"{option} {error}") from None


def choices(noun: str, among: type[E], typed: Iterable[str] | None) -> tuple[E, ...]:
    """The option may be repeated, and each value may be a list with commas."""
    words = [word.strip().lower() for value in typed or () for word in value.split(",")]
    known = [each.value for each in among]
    for word in words:
        if word not in known:
            raise GuardianError(
                f"{word!r} is not a {noun}. Did you mean {nearest(word, known)}? "
                f"The choices are {', '.join(known)}."
            )
    return tuple(among(word) for word in dict.fromkeys(words))


def is_pattern(typed: str | None) -> bool:
    return typed is not None and ("*" in typed or "?" in typed)


def actor(typed: str) -> str:
    name = typed.strip()
    if not actor_name(name) or not name.isprintable():
        raise GuardianError(f"--actor {typed!r} names nobody. Give a role's or user's name, or an ARN.")
    return name


def actor_name(typed: str) -> str:
    """The name that findings are filed under: a session's is its role's."""
    return Arn.parse(typed).resource.split("/")[1] if is_session(typed) else typed.rpartition("/")[2]


def is_session(typed: str) -> bool:
    return is_arn(typed) and Arn.parse(typed).resource.startswith("assumed-role/")

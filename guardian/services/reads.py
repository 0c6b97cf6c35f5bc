"""What live reads share."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from guardian.model.errors import AwsError
from guardian.model.facts import Exists, Gone, Statement
from guardian.model.kinds import Reading
from guardian.model.reading import surprises_as_unknown
from guardian.model.times import epoch

GONE = Reading((Gone(),))
_LONGEST_REASON = 500

T = TypeVar("T")
PartRead = Callable[[], Iterable[Statement]]


def unless_missing(read: Callable[[], T], code: str | tuple[str, ...], saying: str = "") -> T | None:
    """None only for the error that means "it does not exist". Any other means "unknown", and is raised."""
    try:
        return read()
    except AwsError as error:
        if error.code in ((code,) if isinstance(code, str) else code) and saying in error.message:
            return None
        raise


def reading(
    exists: Exists,
    statements: Iterable[Statement],
    parts: Mapping[str, PartRead],
    arn: str | None = None,
    complete: tuple[str, ...] = (),
) -> Reading:
    """Add the parts that take calls of their own. A part that fails hides only what it would have shown.

    A part whose name ends in a colon lists that family of slots in full.
    """
    found, unread = list(statements), []
    for prefix, read in parts.items():
        try:
            with surprises_as_unknown(f"read {prefix.rstrip(':')}"):
                found += list(read())
        except AwsError as error:
            unread.append(error)
        else:
            complete += (prefix,) if prefix.endswith(":") else ()
    return Reading((replace(exists, partial=bool(unread)), *found), complete, tuple(unread), arn)


def moment(value: object) -> float | None:
    """A time in a reply, in whole seconds as events have it."""
    try:
        return float(int(epoch(value))) if isinstance(value, str | datetime) else None
    except ValueError:
        return None


def reason(value: object) -> str | None:
    """AWS's own account of a failure, on one line."""
    return " ".join(value.split())[:_LONGEST_REASON] or None if isinstance(value, str) else None

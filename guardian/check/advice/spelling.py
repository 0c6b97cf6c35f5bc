"""Addresses, as a fix names them."""

from collections.abc import Iterable

_MOST_NAMED = 5


def listed(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names))
    if len(first) >= _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) + 1 - _MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last

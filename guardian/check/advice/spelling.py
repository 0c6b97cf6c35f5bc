"""Several names, as a title or a fix gives them."""

from collections.abc import Iterable, Sequence

from guardian.model.spelling import counted

_MOST_NAMED = 5


def listed(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names))
    if len(first) >= _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) + 1 - _MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def first_and_others(names: Sequence[str], noun: str = "other") -> str:
    others = len(set(names)) - 1
    return "".join(names[:1]) + (f" and {counted(others, noun)}" if others > 0 else "")

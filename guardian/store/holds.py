"""Holds. They share one partition, so that listing them is consistent."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from guardian.store.codec import decode, encode
from guardian.store.table import Key, Row, Store, new_token

_HOLDS = "holds"
_CONTROL = "holds#control"
SURVEY = Key(_CONTROL, "survey")

State = Literal["off", "placing", "held", "lifting", "given-up"]
"""`placing` and `lifting` are intents: the tag may be on or off."""


class Release(Struct, frozen=True):
    by: str
    reason: str
    until: float


class Hold(Struct, frozen=True, kw_only=True, omit_defaults=True):
    arn: str
    state: State = "off"
    is_dry_run: bool = False
    written: float = 0
    """When the tag was last put on or taken off."""
    lifted: float = 0
    is_checked: bool = True
    """A read, made after IAM has had time to catch up, has shown the tag as it was last written."""
    leased_until: float = 0
    incarnation: str | None = None
    put_backs: int = 0
    was_told: bool = False
    release: Release | None = None
    to_ask: tuple[str, ...] = ()
    """Users that must be read before the hold lifts, even if the graph has forgotten them."""
    have_left: tuple[str, ...] = ()
    """Former users that a read has cleared, while others are still to be read."""
    trouble: str | None = None
    failures: int = 0
    retry_at: float = 0

    def is_released(self, now: float) -> bool:
        return self.release is not None and now < self.release.until


class Pause(Struct, frozen=True):
    """Written by `guardian holds clear`. While its row exists, no hold is placed."""

    by: str
    at: float


class Survey(Struct, frozen=True):
    settings: str
    again: float


def key_of(key: str) -> Key:
    return Key(_HOLDS, key)


def load(store: Store, key: str) -> Hold | None:
    row = store.get(key_of(key))
    return decode(row.body, Hold) if row else None


def everything(store: Store) -> Iterator[tuple[str, Hold]]:
    return ((row.key.sort, decode(row.body, Hold)) for row in store.query(_HOLDS))


def pause_key(mode: str) -> Key:
    """Each mode has its own pause, since a stack clears the old mode after the new one has begun."""
    return Key(_CONTROL, f"pause#{mode}")


def pause_row(mode: str, pause: Pause) -> Row:
    return Row(pause_key(mode), encode(pause), new_token())


def pause(store: Store, mode: str) -> Pause | None:
    row = store.get(pause_key(mode))
    return decode(row.body, Pause) if row else None


def survey(store: Store) -> Survey | None:
    row = store.get(SURVEY)
    return decode(row.body, Survey) if row else None


def survey_row(done: Survey) -> Row:
    return Row(SURVEY, encode(done))

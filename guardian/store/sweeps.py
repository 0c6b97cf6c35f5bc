"""What the rest of Guardian needs to know about the sweep. The same row is the sweep's lease."""

from msgspec import Struct

from guardian.model.times import DAY
from guardian.store.codec import decode, encode
from guardian.store.table import Key, Row, Store, new_token

KEY = Key("sweep", "status")
_REQUEST = Key("sweep", "request")
_WANTED = "sweep#wanted"


class SweepStatus(Struct, frozen=True, kw_only=True):
    first_finished: float | None = None
    first_judged: float | None = None
    """When the first sweep had ended and all that it found had been judged. Its digest waits for this."""
    last_started: float | None = None
    last_finished: float | None = None
    resources: int = 0
    """How many resources the last finished sweep read."""
    unread: tuple[str, ...] = ()
    """What the last finished sweep could not read, and why."""
    read_nothing: bool = False
    """It read no resource, and most of its lists failed, as when an SCP denies its role."""
    number: int = 0
    """How many sweeps have been started."""
    account: str = ""
    regions: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    """The account, regions and kinds that the latest sweep covers."""
    is_wider: bool = False
    """The latest sweep covers a region or a kind that the one before did not."""
    is_scan: bool = False
    """`guardian scan` made this store, so nothing judges its timers between scans."""
    under_way: bool = False
    leased_until: float = 0
    done: int = 0
    found: int = 0
    """How many lists and reads the sweep under way has made, and how many it knows of so far."""

    @property
    def how_far(self) -> str:
        return (
            f"It has made {self.done:,} of the {self.found:,} reads that it knows of so far. "
            "Until it ends, harm to what it has not read may be reported late."
        )


def status(store: Store) -> SweepStatus:
    row = store.get(KEY)
    return decode(row.body, SweepStatus) if row else SweepStatus()


def row_of(sweep: SweepStatus) -> Row:
    return Row(KEY, encode(sweep), new_token())


def request_row(now: float) -> Row:
    """Asks for a sweep that starts after `now`. One that is under way may have read a resource too early."""
    return Row(_REQUEST, encode(now))


def ask_for_users(store: Store, key: str, now: float) -> None:
    """Have the first sweep read this resource's users next. After that sweep, they are on record."""
    if status(store).first_finished is None:
        store.write([Row(Key(_WANTED, key), expires=now + DAY)])


def wanted(store: Store) -> set[str]:
    return {row.key.sort for row in store.query(_WANTED)}


def is_requested(store: Store) -> bool:
    row = store.get(_REQUEST)
    return row is not None and decode(row.body, float) > (status(store).last_started or 0)

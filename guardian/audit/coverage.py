"""What a record covers. Without it, "No findings" proves nothing."""

from msgspec import Struct

from guardian.audit.filters import Filters, Period
from guardian.audit.search import search
from guardian.engine.replay import stopped_at
from guardian.model.findings import Rule
from guardian.model.kinds import Catalog
from guardian.model.times import ALWAYS, NEVER, epoch, iso
from guardian.store import silences, sweeps
from guardian.store.findings import KEEP_RESOLVED
from guardian.store.table import Store


class Spell(Struct, frozen=True):
    start: str
    end: str | None
    what: str


class Coverage(Struct, frozen=True, kw_only=True):
    account: str | None
    period: str
    regions: tuple[str, ...]
    last_sweep: str | None
    unread: tuple[str, ...]
    """What the last sweep could not read."""
    blind_spells: list[Spell]
    silences: list[Spell]


def coverage(store: Store, catalog: Catalog, asked: Period, now: float) -> Coverage:
    """The spells are those that overlap the period, whatever the other filters are."""
    swept, since, until = sweeps.status(store), asked.since or ALWAYS, asked.until or NEVER
    blind = search(store, catalog, Filters(rules=(Rule.BLIND,), period=Period(until=asked.until)))
    return Coverage(
        account=swept.account or None,
        period=_period(store, swept, asked, now),
        regions=swept.regions,
        last_sweep=None if swept.last_finished is None else iso(swept.last_finished),
        unread=swept.unread,
        blind_spells=[
            Spell(each.opened_at, each.resolved_at, each.impact if each.resolved_at else each.title)
            for each in blind
            if not each.resolved_at or epoch(each.resolved_at) >= since
        ],
        silences=[
            Spell(iso(each.start), iso(each.end), f"{each.created_by}: {each.reason}")
            for each in silences.everything(store)
            if each.start <= until and each.end >= since
        ],
    )


def _period(store: Store, swept: sweeps.SweepStatus, asked: Period, now: float) -> str:
    if (stopped := stopped_at(store)) is not None:
        return f"The events that were replayed, up to {iso(min(stopped, asked.until or NEVER))}."
    if swept.is_scan:
        return "Only the moment of each scan. No events were followed."
    if swept.first_finished is None:
        return "None yet in full: the first sweep of these regions has not finished."
    start = max(swept.first_finished, asked.since or 0, now - KEEP_RESOLVED)  # Older findings have expired.
    end = min(now, asked.until or NEVER)
    watched = f"These regions have been watched in full since {iso(swept.first_finished)}."
    return f"{iso(start)} to {iso(end)}. {watched}" if start <= end else f"None of the period. {watched}"

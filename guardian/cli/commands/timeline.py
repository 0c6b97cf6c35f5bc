"""guardian timeline"""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import typer

from guardian import services
from guardian.audit import filters
from guardian.audit.paging import Cursor, Page
from guardian.audit.timeline import Event
from guardian.audit.timeline import timeline as events
from guardian.cli import listing, output, queries, verdicts
from guardian.cli.options import SourceOption
from guardian.cli.queries import Form
from guardian.model.kinds import Catalog
from guardian.model.spelling import counted


def timeline(
    arn: Annotated[str, typer.Argument(metavar="ARN", help="The resource, or its name.")],
    since: queries.Since = None,
    until: queries.Until = None,
    alone: Annotated[bool, typer.Option("--alone", help="Leave its neighbours out.")] = False,
    limit: queries.Limit = None,
    after: queries.After = None,
    form: queries.FormOption = Form.TABLE,
    db: SourceOption = None,
) -> None:
    """List who did what to a resource and its neighbours, failed calls included."""
    period = filters.period(since, until, time.time())
    cursor = None if after is None else Cursor.parse(after)
    catalog = services.enabled().catalog
    with queries.open_record(db) as store:
        if not catalog.knows(arn := queries.arn_on_record(store, arn)):
            output.warn([f"{arn} is not a kind of resource that Guardian follows."])
        page = events(store, catalog, arn, period, alone=alone, limit=limit, after=cursor)
        _print(page, form, catalog)
        if (
            page.is_empty
            and not cursor
            and any(events(store, catalog, arn, filters.Period(), alone=alone, limit=1))
        ):
            output.warn(["It has events on record, but none in the period that --since and --until give."])
    listing.say_how_to_go_on(page)


def _print(page: Page[Event], form: Form, catalog: Catalog) -> None:
    counts = Counter(events=0, failed=0)

    def tallied() -> Iterator[Event]:
        for event in page:
            counts.update(events=1, failed=int(event.error is not None))
            yield event

    def row(event: Event) -> tuple[str, ...]:
        targets = ", ".join(map(catalog.label, event.related))
        on = catalog.label(event.resource) + (f" -> {targets}" if targets else "")
        return event.time, verdicts.who(event.actor), event.name, on, event.error or ""

    if form is Form.JSON:
        listing.write_json(
            sys.stdout, "events", tallied(), lambda: {**counts, "next": page.next and str(page.next)}
        )
    elif form is Form.CSV:
        columns = ("time", "event_id", "name", "resource", "related", *listing.ACTOR_COLUMNS, "error")
        listing.write_csv(sys.stdout, columns, map(listing.flat, page))
    else:
        listing.write_table(sys.stdout, ("TIME", "BY", "EVENT", "ON", "ERROR"), map(row, tallied()))
        total = counted(counts["events"], "event")
        print(f"\n{total} ({counts['failed']:,} failed)." if counts["events"] else "No events are on record.")

"""Finds the page of findings that `findings` and `report` print, in one record or in many accounts."""

import heapq
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from msgspec.structs import replace

from guardian import services
from guardian.audit.filters import Filters, is_pattern
from guardian.audit.names import NoSuchName, address, is_on_record
from guardian.audit.paging import Cursor, Page
from guardian.audit.search import cursor_of, search
from guardian.audit.unexpired import Unexpired
from guardian.aws.organization import Member
from guardian.cli import listing, queries
from guardian.cli.account import Account, connect
from guardian.cli.organization import Selection, in_each_account, with_account_name
from guardian.cli.output import warn
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.findings import Finding
from guardian.store.table import Store


@contextmanager
def found(
    filters: Filters,
    limit: int | None,
    after: str | None,
    db: Path | None,
    chosen: Selection,
    on_open: Callable[[Store], None] = lambda _store: None,
) -> Iterator[tuple[Page[Finding], list[Member]]]:
    """The page, and the accounts that were visited. Afterwards it names the next page and what was unread."""
    cursor = None if after is None else Cursor.parse(after)
    if chosen.read_role is None:
        if chosen.accounts and db is None:
            _require_own(chosen.accounts)
        with queries.open_record(db) as store:
            on_open(store)
            yield (page := _search(store, filters, limit, cursor)), []
            if page.is_empty and cursor is None:
                _warn_of_unknown_arn(store, filters.resource)
                _warn_of_idle(filters, _idle(store, filters))
        listing.say_how_to_go_on(page)
        return
    # One more than a page from each account shows whether the merged list goes on.
    most = None if limit is None else limit + 1

    misses: list[NoSuchName] = []
    idle: list[set[str]] = []

    def in_account(account: Account) -> list[Finding]:
        store = Unexpired(account.table(), time.time())
        on_open(store)
        try:
            listed = list(_search(store, filters, most, cursor))
        except NoSuchName as error:
            misses.append(error)
            return []
        idle.append(set() if listed or cursor else _idle(store, filters))
        return listed

    visits = in_each_account(chosen, in_account)
    if misses and len(misses) == len(visits.answers):  # "No findings" would hide a mistyped name.
        if visits.is_complete:
            raise misses[0]
        warn([f"In the accounts that were read, {misses[0]}"])
    lists = ([with_account_name(each, member) for each in page] for member, page in visits.answers.items())
    page = Page(heapq.merge(*lists, key=cursor_of, reverse=True), limit, cursor_of)
    yield page, visits.members
    if idle and not misses:
        _warn_of_idle(filters, set.intersection(*idle))
    listing.say_how_to_go_on(page)
    visits.warn_of_problems()
    if not visits.is_complete:
        raise typer.Exit(Unreadable.exit_status)


def _search(store: Store, filters: Filters, limit: int | None, after: Cursor | None) -> Page[Finding]:
    if filters.resource is not None and not is_pattern(filters.resource):
        filters = replace(filters, resource=queries.arn_on_record(store, filters.resource))
    return search(store, services.enabled().catalog, filters, limit=limit, after=after)


def _idle(store: Store, filters: Filters) -> set[str]:
    """The filters that match no finding even by themselves, as a mistyped --actor does."""
    return {words for words, alone in filters.each_alone().items() if not any(_search(store, alone, 1, None))}


def _warn_of_idle(filters: Filters, idle: set[str]) -> None:
    warn([f"No finding on record matches {words}." for words in filters.each_alone() if words in idle])


def _warn_of_unknown_arn(store: Store, typed: str | None) -> None:
    """A mistyped ARN has no findings either, which would read as "all is well"."""
    arn, catalog = address(typed) if typed and not is_pattern(typed) else None, services.enabled().catalog
    if arn is None or is_on_record(store, catalog, arn):
        return
    if not any(search(store, catalog, Filters(resource=arn), limit=1)):
        warn([f"Nothing is on record about {arn}. Check the ARN."])


def _require_own(accounts: tuple[str, ...]) -> None:
    """A table holds one account's findings, so a filter on another would find none, and say all is well."""
    own = connect().aws.account
    if others := [account for account in accounts if account != own]:
        raise GuardianError(f"These credentials are for {own}. To read {others[0]}, add --read-role.")

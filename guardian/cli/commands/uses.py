"""guardian uses"""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from guardian import services
from guardian.audit import names
from guardian.audit import uses as usage
from guardian.audit.uses import Usage
from guardian.cli import output, queries
from guardian.cli.account import Account, NotInstalled, connect, open_store
from guardian.cli.options import Format, FormatOption, SourceOption
from guardian.engine.live import LiveAccount
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.kinds import Catalog
from guardian.services import enabled


def uses(
    arn: Annotated[
        str, typer.Argument(metavar="ARN", help="The resource that you mean to change, or its name.")
    ],
    form: FormatOption = Format.TABLE,
    db: SourceOption = None,
) -> None:
    """Show who depends on a resource, and by which path. With nothing deployed, it reads the account."""
    account, catalog = connect(), services.enabled().catalog
    try:
        with open_store(db) as store:
            try:
                arn = queries.arn_on_record(store, arn)
            except names.NoSuchName as error:  # A record holds nothing of a role that nothing uses.
                arn = _by_live_name(account, arn, error)
            found = usage.on_record(store, catalog, arn, time.time(), account.aws)
        if db is None and not catalog.knows(arn):  # The record has no mentions of other types.
            found = _from_live_reads(account, arn)
    except NotInstalled:
        found = _from_live_reads(account, arn)
    if db is None or found.status == "unused":  # A file's users are shown without AWS.
        found = usage.with_traffic(found, account.aws, time.time())
    if form is Format.JSON:
        output.print_json(found)
    else:
        print(output.printable("\n".join(_lines(found, catalog))))


def _by_live_name(account: Account, typed: str, otherwise: GuardianError | None = None) -> str:
    def candidates(name: str) -> list[str]:
        return names.in_account(
            account.aws, enabled(), account.settings.watched_regions(account.region), name
        )

    try:
        return names.resolve(typed, enabled().catalog, candidates)
    except Unreadable as error:
        raise otherwise or error from None


def _from_live_reads(account: Account, typed: str) -> Usage:
    regions = account.settings.watched_regions(account.region)
    # Every service is read, even one that the settings switch off: a user there is a user all the same.
    with LiveAccount(
        account.aws.for_a_person(), enabled(), 0, account.region, is_everywhere=account.settings.is_everywhere
    ) as live:
        try:
            arn = _by_live_name(account, typed)
        except names.NoSuchName:  # A deleted role cannot be read, but the function that runs as it names it.
            guessed = names.guesses(enabled(), account.aws.account, regions, typed.strip())
            arn = names.resolve(typed, live.catalog, lambda _: usage.in_use_among(live, guessed, regions))
        return usage.live(live, account.aws.account, arn, regions)


def _lines(found: Usage, catalog: Catalog) -> Iterator[str]:
    name = catalog.label(found.resource) + (" (which is gone)" if found.exists is False else "")
    if found.status == "in-use":
        count = len({user.workload for user in found.users})
        yield f"In use: {count} workload{'s depend' if count > 1 else ' depends'} on {name}."
        for user in found.users:
            yield f"  {user.workload}\n    {' -> '.join(map(catalog.label, user.path))}"
        if found.gaps:
            yield "There may be more:"
    elif found.exists is False:
        yield f"Not found: there is no {catalog.label(found.resource)}, and no known workload depends on it."
    elif found.status == "unknown":
        yield f"Unknown: no user of {name} is known, but that does not show it to be unused."
    else:
        when = f"swept {found.swept_at}" if found.swept_at else "read just now"
        yield f"Unused: no workload in {', '.join(found.regions)} depends on {name} ({when})."
        yield f"Looked for: {', '.join(found.looked_for)}."
        yield "People, applications and services that Guardian does not follow may still use it."
    yield from (f"  {gap}" for gap in (*found.gaps, *found.closed))
    yield from filter(None, [found.traffic])

"""guardian scan"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from guardian import services
from guardian.aws import Pacer
from guardian.aws.regions import checked_region
from guardian.aws.sessions import Choice, choosing
from guardian.cli import organization, output, verdicts
from guardian.cli.account import Account, connect
from guardian.cli.listing import accounts_read
from guardian.cli.options import FailOnOption, Format, FormatOption, RecordOption
from guardian.cli.progress import progress_bar
from guardian.engine.engine import Engine
from guardian.model.errors import Unreadable
from guardian.model.spelling import counted
from guardian.store.sqlite import SqliteStore
from guardian.sweep import scan as sweep
from guardian.sweep.scan import Scan

# Somebody is waiting, so a scan takes more of each quota than the deployed sweep, and leaves deploys half.
_SHARE = 0.5
_BURST_SECONDS = 10


def scan(
    *,
    region: Annotated[
        list[str] | None,
        typer.Option(
            "--region", metavar="REGION", help="Repeat it for several. By default, the watched ones."
        ),
    ] = None,
    form: FormatOption = Format.TABLE,
    db: RecordOption = None,
    fail_on: FailOnOption = None,
    accounts: organization.AccountOptions,
) -> None:
    """Find what is broken in the account now. It only reads, and needs nothing deployed."""
    chosen = accounts.selection(db)
    asked = tuple(dict.fromkeys(map(checked_region, region or ())))
    with choosing(Choice(region=asked[0] if asked else None)):
        own = connect()
        services.enabled(own.settings.services)  # A mistyped setting fails once, and before any call.
        regions = asked or own.settings.watched_regions(own.region)
        is_one = chosen.read_role is None and chosen.accounts in ((), (own.aws.account,))
        result = _one(own, regions, db, form) if is_one else _several(chosen, regions, form)
    # Harm that was found is certain whatever else went unread, and a pipeline that forgives 3 must see it.
    if verdicts.fails(result.findings, fail_on):
        raise typer.Exit(1)
    raise typer.Exit(Unreadable.exit_status if result.unread else 0)


def _one(own: Account, regions: tuple[str, ...], db: Path | None, form: Format) -> Scan:
    account = own.aws.account  # Without credentials this fails once, rather than every read.
    with progress_bar("Reading") as progress:
        result = _scan(own, regions, db, progress)
    _print(result, form, f"account {account}", regions, account=account)
    return result


def _several(chosen: organization.Selection, regions: tuple[str, ...], form: Format) -> Scan:
    visits = organization.in_each_account(chosen, lambda account: _scan(account, regions))
    scans = visits.answers.items()
    findings = (organization.with_account_name(f, member) for member, each in scans for f in each.findings)
    merged = Scan(
        sorted(findings, key=lambda finding: (finding.opened_at, finding.id)),
        [pending for _, each in scans for pending in each.pending],
        sum(each.resources for _, each in scans),
        [f"account {member}: {member.problem}" for member in visits.members if member.problem]
        + [f"in account {member}: {line}" for member, each in scans for line in each.unread],
    )
    _print(merged, form, accounts_read(visits.members), regions, accounts=visits.members)
    return merged


def _scan(
    account: Account,
    regions: tuple[str, ...],
    db: Path | None = None,
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Scan:
    with SqliteStore(db) as store:
        engine = Engine(
            store=store,
            services=services.enabled(account.settings.services),
            clock=time.time,
            settling=account.settings.settling_seconds,
            aws=account.aws.paced(Pacer(_SHARE, burst_seconds=_BURST_SECONDS)),
            at_once=True,
        )
        return sweep.scan(engine, regions, progress)


def _print(result: Scan, form: Format, where: str, regions: tuple[str, ...], **summary: Any) -> None:
    output.warn(f"Not read: {line}" for line in result.unread)
    gaps = ", but not everything could be read" if result.unread else ""
    verdicts.print_findings(
        result.findings,
        form,
        pending=result.pending,
        scope=f"in {counted(result.resources, 'resource')} of {where} ({', '.join(regions)}){gaps}",
        is_whole=not result.unread,
        **summary,
        regions=regions,
        resources=result.resources,
        unread=result.unread,
    )

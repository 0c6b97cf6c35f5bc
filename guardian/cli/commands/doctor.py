"""guardian doctor"""

import time
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from msgspec.structs import asdict

from guardian import services
from guardian.aws.install import deployed_settings
from guardian.cli import organization, output
from guardian.cli.account import Account, connect
from guardian.cli.options import Format, FormatOption
from guardian.cli.output import Style
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.times import parse_duration, spoken
from guardian.ops import probe, trails
from guardian.ops.checks import DEPLOY, Check, checked
from guardian.ops.doctor import examine

_HEALTHY = {"ok", "warning"}
_STYLES = {"ok": Style.GREEN, "warning": Style.YELLOW, "unknown": Style.YELLOW, "failed": Style.RED}


def doctor(
    *,
    probe: Annotated[
        bool, typer.Option("--probe", help="Make one harmless failing call, and time its way to the table.")
    ] = False,
    wait: Annotated[str, typer.Option(metavar="DURATION", help="How long to wait for the probe.")] = "2m",
    form: FormatOption = Format.TABLE,
    accounts: organization.AccountOptions,
) -> None:
    """Check the install, from the trail to the alerts, and say how to mend it."""
    seconds = parse_duration(wait)
    chosen, patience = accounts.selection(), seconds if probe else None
    if chosen.read_role is None and not chosen.accounts:
        checks = list(_checks(connect(), patience))
        statuses: set[str] = {check.status for check in checks}
        if form is Format.JSON:
            output.print_json({"healthy": statuses <= _HEALTHY, "checks": checks})
        else:
            _print(checks)
    else:
        statuses = _in_several(chosen, patience, form)
    raise typer.Exit(1 if "failed" in statuses else Unreadable.exit_status if "unknown" in statuses else 0)


def _in_several(chosen: organization.Selection, probe_seconds: float | None, form: Format) -> set[str]:
    """Returns the statuses. The table shows only the checks that did not pass."""

    def checks_of(account: Account) -> list[Check]:
        account.require_install()
        return list(_checks(account, probe_seconds))

    visits = organization.in_each_account(chosen, checks_of)
    statuses: set[str] = {check.status for checks in visits.answers.values() for check in checks}
    statuses |= set() if visits.is_complete else {"unknown"}
    if form is Format.JSON:
        accounts = [asdict(each) | {"checks": visits.answers.get(each, [])} for each in visits.members]
        output.print_json({"healthy": statuses <= _HEALTHY, "accounts": accounts})
    else:
        for member, checks in visits.answers.items():
            troubled = [check for check in checks if check.status != "ok"]
            output.say(f"{member}: {len(checks) - len(troubled)} of {len(checks)} checks ok.")
            if troubled:
                _print(troubled)
    visits.warn_of_problems()
    return statuses


def _checks(account: Account, probe_seconds: float | None) -> Iterator[Check]:
    aws, install = account.aws, account.install
    if install is None:
        detail = f"Guardian is not installed for {account.region} in account {aws.account}."
        fix = f"{DEPLOY} If it lives elsewhere, give --profile or --region, or set `home_region`."
        yield Check("failed", detail, fix, name="stack")
        yield checked("trail", lambda: trails.check(aws, account.region), account.region)
        return
    try:
        settings = deployed_settings(aws, install)
    except GuardianError as error:
        settings, detail = account.settings, f"The local settings stand in for the stack's: {error}"
        yield Check("unknown", detail, "Mend that, and run doctor again.", name="settings")
    yield from examine(aws, install, settings, account.table, time.time())
    if probe_seconds is not None:
        output.warn([f"Waiting up to {spoken(probe_seconds)} for the probe..."])
        region, enabled = install.home_region, services.enabled(settings.services)
        yield checked(
            "probe", lambda: probe.check(aws, region, account.table(), enabled, probe_seconds), region
        )


def _print(checks: Sequence[Check]) -> None:
    names = [f"{check.name} {check.region or ''}".strip() for check in checks]
    width = max(map(len, names))
    for name, check in zip(names, checks, strict=True):
        text = check.detail + (f"\nFix: {check.fix}" if check.fix else "")
        output.say(f"{check.status:<7}", _STYLES[check.status], end="")
        output.say(f"  {name:<{width}}  " + text.replace("\n", "\n" + " " * (width + 11)))

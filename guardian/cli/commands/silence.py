"""`guardian silence`."""

import os
import time
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from guardian import services
from guardian.alerts.routing import concerns, is_covered
from guardian.audit.filters import Filters
from guardian.audit.names import address
from guardian.audit.search import records
from guardian.cli.account import connect
from guardian.cli.options import Format, FormatOption, ReasonOption, checked_reason
from guardian.cli.organization import account_ids
from guardian.cli.output import one_line, print_json, warn
from guardian.model.errors import GuardianError
from guardian.model.findings import Rule, Severity, Status
from guardian.model.spelling import by_prefix
from guardian.model.times import DAY, epoch, iso, parse_duration
from guardian.settings.alerts import Match
from guardian.store import silences
from guardian.store.findings import Record
from guardian.store.silences import Silence

LONGEST = 90 * DAY
_LISTED = 20


def silence(
    context: typer.Context,
    rule: Annotated[
        list[Rule] | None, typer.Option("--rule", metavar="RULE", help="Such as left-behind.")
    ] = None,
    severity: Annotated[
        list[Severity] | None, typer.Option(metavar="LEVEL", help="warning or critical.")
    ] = None,
    resource: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="A name, an ARN or a finding's id.")
    ] = None,
    actor: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="A name or an ARN.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY=GLOB", help="A tag of what is affected.")
    ] = None,
    accounts: Annotated[
        list[str] | None, typer.Option("--account", metavar="ID", help="The finding's account.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Mute every alert.")] = False,
    duration: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="Such as 2h.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-02T18:00 (UTC).")] = None,
    reason: ReasonOption = "",
    output: FormatOption = Format.TABLE,
) -> None:
    """Mute alerts for a time. What is muted is still recorded, and is sent if it outlasts the silence."""
    match = Match(
        rule=tuple(rule or ()),
        severity=tuple(severity or ()),
        resource=tuple(address(glob) or glob for glob in _globs("--resource", resource)),
        actor=_globs("--actor", actor),
        tags=_tags(tag or []),
        account=tuple(account_ids(accounts)),
    )
    if command := context.invoked_subcommand:
        if (
            not match.matches_everything
            or everything
            or duration
            or until
            or reason
            or output != Format.TABLE
        ):
            raise GuardianError(f"Options before `{command}` make a silence. Put its own options after it.")
        return
    if match.matches_everything != everything:
        raise GuardianError(
            "Say what to mute: either --all, or any of --rule, --severity, --resource, --actor, --tag "
            "and --account."
        )
    now = time.time()
    ends = _end_of(duration, until, now)
    reason = checked_reason(reason, "A silence needs a --reason,")
    account = connect()
    store = account.table(writable=True)
    silence = silences.Silence(
        id=os.urandom(4).hex(),
        match=match,
        reason=reason,
        created_by=account.aws.caller(),
        start=now,
        end=ends,
    )
    silences.add(store, silence)
    if match.account and account.aws.account not in match.account:
        warn(
            [f"The silence is stored in account {account.aws.account}, and mutes no other account's install."]
        )
    alerting = Filters(statuses=(Status.OPEN,), severities=(Severity.CRITICAL, Severity.WARNING))
    touched = [each for each in records(store, services.enabled().catalog, alerting) if concerns(each, match)]
    in_force = [each.match for each in silences.active(store, now)]
    muted = [each for each in touched if is_covered(each, in_force)]
    audible = [each for each in touched if not is_covered(each, in_force)]
    if output is Format.JSON:
        print_json(_described(silence) | {"muted": [each.finding.id for each in muted]})
    else:
        print(f"Silence {silence.id} mutes {_scope(match)} until {iso(ends)}.")
        _print_findings("Muted now:" if muted else "It mutes no finding that is open now.", muted)
        if audible:
            _print_findings("Not muted, since other workloads suffer too. To mute one, name its id:", audible)
        print(f"To end it sooner: guardian silence end {silence.id}")


def list_silences(
    everything: Annotated[bool, typer.Option("--all", help="Include those that have ended.")] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """List the silences in force."""
    store, now = connect().table(), time.time()
    found = silences.everything(store) if everything else silences.active(store, now)
    if output is Format.JSON:
        print_json({"silences": [_described(silence) for silence in found]})
        return
    for silence in found:
        ending = f"until {iso(silence.end)}" if silence.end > now else f"ended {iso(silence.end)}"
        print(f"{silence.id}  {_scope(silence.match)}\n  {silence.reason}")
        print(f"  from {iso(silence.start)} by {silence.created_by}")
        print(f"  {ending}" + (f" by {silence.ended_by}" if silence.ended_by else ""))
    if not found:
        print("There are no silences." if everything else "No silence is in force.")


def end(
    silence_id: Annotated[str, typer.Argument(metavar="ID", help="From `guardian silence list`.")],
) -> None:
    """End a silence now."""
    account = connect()
    store, now = account.table(writable=True), time.time()
    by_id = {each.id: each for each in silences.everything(store)}
    silence = by_id.get(by_prefix(silence_id.strip().lower(), by_id, "silence") or "")
    if silence is None:
        raise GuardianError(f"There is no silence {silence_id!r}. `guardian silence list` shows them.")
    if silence.end > now and silences.end(store, silence, now, account.aws.caller()):
        print(f"Silence {silence.id} has ended. What it muted and is still open is sent at the next run.")
    else:
        print(f"Silence {silence.id} had already ended.")


def _end_of(duration: str | None, until: str | None, now: float) -> float:
    if (duration is None) == (until is None):
        raise GuardianError("A silence must end. Give either --for, such as 2h, or --until.")
    try:
        ends = now + parse_duration(duration or "") if until is None else epoch(until.strip())
    except ValueError:
        raise GuardianError(
            f"--until {until!r} is not a time. Write it like 2026-03-02T18:00 (UTC)."
        ) from None
    if ends <= now:
        raise GuardianError(f"That silence would already be over: it is now {iso(now)}.")
    if ends > now + LONGEST:
        raise GuardianError(
            f"A silence lasts at most {LONGEST // DAY} days. For longer, use [[alerts.exclude]]."
        )
    return ends


def _globs(option: str, values: list[str] | None) -> tuple[str, ...]:
    globs = tuple(value.strip() for value in values or ())
    if not all(globs):
        raise GuardianError(f"{option} is empty. Give a name or an ARN.")
    return globs


def _tags(pairs: list[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise GuardianError(f"--tag {pair!r} is not KEY=VALUE. For any value, write KEY=*.")
        if key in tags:
            raise GuardianError(f"--tag names {key!r} twice. Make one silence for each value.")
        tags[key] = value
    return tags


def _scope(match: Match) -> str:
    lists = {"rule": match.rule, "severity": match.severity, "resource": match.resource, "actor": match.actor}
    lists["account"] = match.account
    parts = [f"{name} {' or '.join(values)}" for name, values in lists.items() if values]
    return ", ".join(parts + [f"tag {key}={value}" for key, value in match.tags.items()]) or "every alert"


def _described(silence: Silence) -> dict[str, Any]:
    return asdict(silence) | {"start": iso(silence.start), "end": iso(silence.end)}


def _print_findings(heading: str, found: list[Record]) -> None:
    print(heading)
    for record in found[:_LISTED]:
        print(one_line(f"  {record.finding.id}  {record.finding.title}"))
    if len(found) > _LISTED:
        print(f"  and {len(found) - _LISTED:,} more")


SUBCOMMANDS = {"list": list_silences, "end": end}

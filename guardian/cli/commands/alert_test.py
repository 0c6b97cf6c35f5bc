"""`guardian alert-test`."""

import sys
import time
from typing import Annotated

import typer

from guardian.alerts import sample
from guardian.aws.install import deployed_settings, wake
from guardian.cli.account import connect
from guardian.cli.options import Format, FormatOption
from guardian.cli.output import print_json, say
from guardian.model.errors import Unreadable
from guardian.model.findings import Severity
from guardian.model.times import parse_duration, spoken
from guardian.store.deliveries import Delivery, deliveries, states
from guardian.store.table import Store


def alert_test(
    severity: Annotated[
        Severity,
        typer.Option(case_sensitive=False, help="The sample's severity, to try a filter or a pager."),
    ] = Severity.INFO,
    wait: Annotated[str, typer.Option(metavar="DURATION", help="How long to wait for delivery.")] = "90s",
    output: FormatOption = Format.TABLE,
) -> None:
    """Have the deployed function send a marked sample to every destination."""
    seconds = parse_duration(wait)
    account = connect()
    aws, install, store = account.aws, account.require_install(), account.table(writable=True)
    names = deployed_settings(aws, install).alerts.destinations
    for name in account.settings.alerts.destinations:
        if name not in names:
            print(
                f"{name} is in the local settings but is not deployed, so it is not tried.", file=sys.stderr
            )
    finding = sample.finding(aws.account, install.home_region, aws.caller(), severity, time.time())
    queued = sample.queue(store, finding, names, time.time())
    try:
        wake(aws, install, '{"has_alerts":true}')
        print(f"Waiting up to {spoken(seconds)} for {', '.join(names)}...", file=sys.stderr)
        done = _await_deliveries(store, finding.id, len(names), seconds)
    finally:
        store.write(deletes=[alert.key for alert in queued])  # A sample left behind would ring the alarm.

    errors = {name: done[name].detail for name in names if name in done}
    last_errors = {name: state.error for name, (state, _) in states(store).items()}
    for name in set(names) - set(done):
        hint = last_errors.get(name) or "the function did not take it. Run `guardian doctor`"
        errors[name] = f"not sent within {spoken(seconds)}: {hint}"
    _print(finding.id, {name: errors[name] for name in names}, output)
    if failed := [name for name in names if errors[name]]:
        raise Unreadable(f"The sample did not reach {', '.join(failed)}.")


def _await_deliveries(store: Store, finding_id: str, expected: int, seconds: float) -> dict[str, Delivery]:
    give_up, pause = time.monotonic() + seconds, 0.1
    while True:
        done = {delivery.destination: delivery for delivery in deliveries(store, finding_id)}
        left = give_up - time.monotonic()
        if len(done) >= expected or left <= 0:
            return done
        time.sleep(min(pause, left))
        pause = min(2 * pause, 1)


def _print(finding_id: str, errors: dict[str, str | None], output: Format) -> None:
    if output is Format.JSON:
        results = [{"name": name, "sent": not error, "error": error} for name, error in errors.items()]
        print_json({"id": finding_id, "destinations": results})
        return
    width = max(map(len, errors))
    for name, error in errors.items():
        say(f"{name:<{width}}  {f'failed: {error}' if error else 'sent'}")

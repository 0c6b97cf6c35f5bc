"""Judges what is due, and sends the alerts. A wake starts it, and so does a schedule."""

from functools import cache, partial
from typing import Any

from aws_lambda_powertools.utilities.parameters import SecretsProvider
from aws_lambda_powertools.utilities.typing import LambdaContext

from guardian.alerts import destinations, routing
from guardian.alerts.sender import DeliveryResult, Occasion, deliver
from guardian.aws import Pacer
from guardian.aws.sparing import Sparing
from guardian.engine.schedule import Progress, judge_due
from guardian.handlers import holds, metrics
from guardian.handlers.runtime import Runtime, deployed, loggable, logger
from guardian.handlers.waking import wake_again, wakes_in
from guardian.holds.triggers import followups
from guardian.model.arns import Arn, is_arn
from guardian.model.errors import AwsError
from guardian.model.reading import Aws
from guardian.model.times import MINUTE, NEVER
from guardian.ops import unjudged

# With the controller's turn, they end before the next scheduled run. The timeout allows for each to overrun.
JUDGING = 30
SENDING = 15
_KILLED = "its run was killed, by Lambda's timeout or for lack of memory"


class Faults(Exception):
    """Fails the invocation, which raises the error alarm."""


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], _context: LambdaContext) -> None:
    run(deployed(), event, _reader())


@cache
def _reader() -> Aws:
    # The same share of each quota as the sweep's, but saved up for longer: verdicts come in bursts.
    return deployed().aws.paced(Pacer(burst_seconds=10))


def run(runtime: Runtime, event: dict[str, Any], reader: Aws | None) -> None:
    try:
        _work(runtime, event, reader and Sparing(reader))
    except AwsError:  # The table failed a request, and what is due must not wait a minute for that.
        wake_again(runtime, event, runtime.clock())
        raise


def _work(runtime: Runtime, event: dict[str, Any], reader: Aws | None) -> None:
    route = partial(routing.destinations, runtime.settings.alerts)
    engine = runtime.engine(aws=reader, route=route, followups=followups(runtime.settings))
    occasion: Occasion | None = "unknown"
    try:
        progress = judge_due(
            engine,
            until=runtime.clock() + JUDGING,
            send=partial(_send, runtime, "queued"),
            on_killed=lambda key: unjudged.note(runtime.store, {key: _KILLED}, runtime.clock()),
        )
        kept = holds.reconcile(runtime, engine)
        occasion = "queued" if progress.revisions or kept.reconciled else _occasion_of(event)
    finally:  # What has been judged is sent, whatever became of the rest.
        outcome = _send(runtime, occasion) if occasion else DeliveryResult()
    _report(runtime, progress, outcome)
    wake_again(runtime, event, min(progress.next_due, kept.next_due, outcome.wake_at or NEVER))
    if progress.faults:
        errors = {key: loggable(fault) for key, fault in progress.faults.items()}
        unjudged.note(runtime.store, errors, runtime.clock())
        raise Faults(f"{len(progress.faults)} resources could not be judged. The log names them.")
    if stuck := len(kept.faults | kept.stuck):
        raise Faults(f"{stuck} holds could not be placed or lifted. `guardian holds list` says why.")


def _occasion_of(event: dict[str, Any]) -> Occasion | None:
    """None if only ingest has woken this run: the sender then has nothing new to send."""
    wakes = list(wakes_in(event))
    return (
        "routine" if not wakes else "unknown" if any(each.has_alerts or each.hops for each in wakes) else None
    )


def _send(runtime: Runtime, occasion: Occasion) -> DeliveryResult:
    built = destinations.build(
        runtime.settings.alerts,
        runtime.place.topic_arn,
        partial(runtime.aws.client, "sns"),
        partial(_secret, runtime),
    )
    deadline, home = runtime.clock() + SENDING, runtime.place.region
    result = deliver(runtime.store, built, runtime.clock, deadline=deadline, occasion=occasion, home=home)
    for error in result.errors:
        logger.warning("An alert was not delivered, and is kept", error=error)
    if result.sent:
        logger.info("Sent", messages=result.sent)
    return result


def _secret(runtime: Runtime, name: str) -> str:
    return str(_secrets(runtime, Arn.parse(name).region if is_arn(name) else "").get(name, max_age=MINUTE))


@cache
def _secrets(runtime: Runtime, region: str) -> SecretsProvider:
    return SecretsProvider(boto3_client=runtime.aws.client("secretsmanager", region))


def _report(runtime: Runtime, progress: Progress, outcome: DeliveryResult) -> None:
    for key, fault in progress.faults.items():
        logger.error("A resource could not be judged", resource=key, error=loggable(fault))
    if progress.judged:
        logger.info("Worked", judged=progress.judged)
    metrics.publish_overdue(max(runtime.clock() - progress.next_due, outcome.overdue))

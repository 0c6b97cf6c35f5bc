"""Checks each link from an API call to an alert. Every check that does not pass says how to mend it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Literal

from guardian import __version__
from guardian.aws.install import Install, Pointer, find_pointer
from guardian.model.arns import Arn, is_arn
from guardian.model.commands import command_in
from guardian.model.reading import Aws, pages
from guardian.model.spelling import counted
from guardian.ops import event_rules, progress, trails, unwatched
from guardian.ops.checks import DEPLOY, DRIFT, Check, Diagnosis, checked
from guardian.services.reads import unless_missing
from guardian.settings import Settings
from guardian.store import deliveries
from guardian.store.table import Store

_THREADS = 8

Look = tuple[str, Callable[[], Diagnosis], str | None]


def examine(
    aws: Aws, install: Install, settings: Settings, store: Callable[[], Store], now: float
) -> list[Check]:
    """Run every check. `settings` are those that the stack was deployed with."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(lambda look: checked(*look), _looks(aws, install, settings, store, now)))


def _looks(
    aws: Aws, install: Install, settings: Settings, store: Callable[[], Store], now: float
) -> Iterator[Look]:
    pointer = cache(partial(find_pointer, aws))

    def there(look: Callable[[Aws, str, Pointer], Diagnosis], region: str) -> Diagnosis:
        found = pointer(region)
        if found is None or found.home_region != install.home_region:
            return Diagnosis("failed", f"No stack here forwards to {install.home_region}.", DEPLOY)
        return look(aws, region, found)

    yield "stack", partial(_version, install), None
    home = install.home_region
    for region in (home, *install.forwarding_regions):
        needs_kms = settings.services.get("kms", True) and region in settings.watched_regions(home)
        bus = install.bus_name if region == home and install.forwarding_regions else None
        yield "trail", partial(trails.check, aws, region, needs_kms=needs_kms), region
        yield "rules", partial(there, partial(event_rules.check, own_bus=bus), region), region
        yield "dead letters", partial(there, _dead_letters, region), region
    for region in settings.stack.no_forwarding:
        yield "rules", _switched_off, region
    if settings.regions is None:
        yield "regions", partial(unwatched.check, aws, home, settings), None
    yield "functions", partial(_functions, aws, install), None
    yield "alarms", partial(_alarms, aws, install), None
    yield "backlog", lambda: progress.backlog(store(), now), None
    yield "sweep", lambda: progress.last_sweep(store(), settings, now), None
    yield "permissions", lambda: progress.permissions(store()), None
    yield "destinations", lambda: _destinations(aws, install, settings, store()), None


def _version(install: Install) -> Diagnosis:
    detail = f"Guardian {install.version} is installed in {install.home_region}."
    if install.version == __version__:
        return Diagnosis("ok", detail)
    return Diagnosis("warning", f"{detail} This command is {__version__}.", "Upgrade the older of the two.")


def _switched_off() -> Diagnosis:
    fix = "To hear of its changes within seconds, take it out of `stack.no_forwarding` and deploy."
    return Diagnosis("warning", "Forwarding is switched off, so only the sweep covers this region.", fix)


def _dead_letters(aws: Aws, region: str, pointer: Pointer) -> Diagnosis:
    names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
    reply = aws.call(
        "sqs", region, "GetQueueAttributes", QueueUrl=pointer.dead_letter_queue_url, AttributeNames=names
    )
    if count := sum(int(reply["Attributes"].get(name, 0)) for name in names):
        fix = "Mend any other failed check, read the ingest function's log, and run `guardian redrive`."
        return Diagnosis("failed", f"{count:,} event{'s were' if count > 1 else ' was'} not ingested.", fix)
    return Diagnosis("ok", "There are none.")


def _functions(aws: Aws, install: Install) -> Diagnosis:
    region = install.home_region
    for name in install.functions.values():
        read = partial(aws.call, "lambda", region, "GetFunctionConcurrency", FunctionName=name)
        if (limit := unless_missing(read, "ResourceNotFoundException")) is None:
            return Diagnosis("failed", f"Function {name} has been deleted.", DRIFT)
        if limit.get("ReservedConcurrentExecutions") == 0:
            command = command_in(region, "lambda", "delete-function-concurrency", function_name=name)
            return Diagnosis("failed", f"Function {name} is throttled to zero.", f"Run `{command}`.")
        mappings = aws.call("lambda", region, "ListEventSourceMappings", FunctionName=name)
        for mapping in mappings["EventSourceMappings"]:
            if mapping.get("State") in ("Disabled", "Disabling"):
                command = command_in(
                    region, "lambda", "update-event-source-mapping", uuid=mapping["UUID"], enabled=True
                )
                return Diagnosis("failed", f"Function {name} does not read its queue.", f"Run `{command}`.")
    return Diagnosis("ok", "None is throttled to zero or cut off from its queue.")


def _alarms(aws: Aws, install: Install) -> Diagnosis:
    """An alarm notifies only when its state changes, so whoever missed that one message learns of it here."""
    region = install.home_region
    reply = aws.call("cloudwatch", region, "DescribeAlarms", AlarmNames=list(install.alarms), MaxRecords=100)
    alarms = {alarm["AlarmName"]: alarm for alarm in reply["MetricAlarms"]}
    if missing := [name for name in install.alarms if name not in alarms]:
        return Diagnosis("failed", f"Alarm {missing[0]} has been deleted.", DRIFT)
    if muted := [name for name, alarm in alarms.items() if not alarm.get("ActionsEnabled", True)]:
        command = command_in(region, "cloudwatch", "enable-alarm-actions", alarm_names=muted[0])
        return Diagnosis("failed", f"Alarm {muted[0]} notifies nobody.", f"Run `{command}`.")
    if raised := [alarm for alarm in alarms.values() if alarm["StateValue"] == "ALARM"]:
        lines = (f"{alarm['AlarmName']} is raised. {alarm.get('AlarmDescription', '')}" for alarm in raised)
        return Diagnosis("failed", "\n".join(lines), "Mend the cause. The alarm clears within 15 minutes.")
    if silent := [name for name, alarm in alarms.items() if alarm["StateValue"] == "INSUFFICIENT_DATA"]:
        fix = "That is usual for some minutes after a deploy. If it lasts, enable the function's schedule."
        return Diagnosis("warning", f"These alarms have no data: {', '.join(silent)}.", fix)
    return Diagnosis("ok", f"None is raised ({len(alarms)}).")


def _destinations(aws: Aws, install: Install, settings: Settings, store: Store) -> Diagnosis:
    for name, (state, _) in deliveries.states(store).items():
        if state.error and state.failures and name in settings.alerts.destinations:
            fix = "Mend that, and run `guardian alert-test`. Unsent alerts are kept."
            return Diagnosis("failed", f"Alerts to {name} are failing: {state.error}", fix)
    for secret in settings.alerts.secrets:
        if fault := _fault_of_secret(aws, secret, install.home_region):
            fix = "Put the webhook URL, token or key in that secret, and run `guardian alert-test`."
            return Diagnosis("failed", f"Alerts cannot be sent: secret {secret} {fault}.", fix)
    heard = Diagnosis("ok", f"Alerts go to {', '.join(settings.alerts.destinations)}.")
    has_only_topic = len(settings.alerts.destinations) == 1
    if has_only_topic:
        fix = "Add `alerts.email` or an [alerts.slack.NAME] table to guardian.toml and deploy, or run"
        heard = _subscribers(aws, install.topic_arn, "failed", "Alerts", fix)
    # Alarms go only to SNS, and the Overdue alarm is how anybody learns that Slack is failing.
    alarms = install.alarm_topic_arn or install.topic_arn
    is_unchecked = not has_only_topic or alarms != install.topic_arn
    if heard.status == "ok" and is_unchecked and Arn.parse(alarms).account == aws.account:
        alarmed = _subscribers(
            aws, alarms, "warning", "Guardian's own alarms", "Set `alerts.email` and deploy, or run"
        )
        return heard if alarmed.status == "ok" else alarmed
    return heard


def _fault_of_secret(aws: Aws, secret: str, home: str) -> str | None:
    region = Arn.parse(secret).region if is_arn(secret) else home
    read = partial(aws.call, "secretsmanager", region, "DescribeSecret", SecretId=secret)
    if (described := unless_missing(read, "ResourceNotFoundException")) is None:
        return f"does not exist in {region}"
    if described.get("DeletedDate"):
        return "is scheduled for deletion"
    return None if described.get("VersionIdsToStages") else "has no value"


def _subscribers(
    aws: Aws, topic: str, if_none: Literal["failed", "warning"], what: str, fix: str
) -> Diagnosis:
    region = Arn.parse(topic).region
    listed = pages(aws, "sns", region, "ListSubscriptionsByTopic", TopicArn=topic)
    subscriptions = [each["SubscriptionArn"] for page in listed for each in page["Subscriptions"]]
    if confirmed := sum(each.startswith("arn:") for each in subscriptions):
        return Diagnosis("ok", f"The topic has {counted(confirmed, 'subscriber')}.")
    if "PendingConfirmation" in subscriptions:
        return Diagnosis(
            if_none, "The topic's subscription is not confirmed.", "Follow the link that SNS sent."
        )
    command = command_in(
        region, "sns", "subscribe", topic_arn=topic, protocol="email", notification_endpoint="ADDRESS"
    )
    return Diagnosis(if_none, f"{what} reach nobody: the topic has no subscriber.", f"{fix} `{command}`.")

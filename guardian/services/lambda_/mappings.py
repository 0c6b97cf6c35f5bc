"""Event source mappings: each uses its queue and what it invokes, and follows its table's stream."""

from collections.abc import Iterator
from typing import Any

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import ApiCall, Option, command
from guardian.model.errors import AwsError
from guardian.model.facts import (
    LABEL,
    LEADER,
    PAUSED,
    STOPPED,
    VERSION,
    Cleared,
    Exists,
    Implied,
    Ref,
    Seen,
    Set,
)
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.needs import Polls, calls
from guardian.model.placeholders import is_placeholder
from guardian.model.reading import Aws
from guardian.model.times import MINUTE
from guardian.model.traits import FollowsLeader, ListedWithRoles, OutlastsTargets, SlowDelete
from guardian.services import dynamodb, paths, sqs
from guardian.services.declare import WARNING, Fix, Get, List, Loss, Reference, Resource, Says, Switch, Type
from guardian.services.declare.slots import as_seen, refs, slot_with
from guardian.services.lambda_ import reads
from guardian.services.lambda_.shapes import INVOKED, function_named, function_of, is_version, split
from guardian.services.remedies import create_queue

QUEUE = "queue"
STREAM = "stream"
FUNCTION = "function"
_POLLING = calls(
    "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes "
    "dynamodb:GetRecords dynamodb:GetShardIterator dynamodb:DescribeStream "
    "kinesis:GetRecords kinesis:GetShardIterator",
    on=lambda arn: None if "/consumer/" in arn else arn,  # With enhanced fan-out, Kinesis pushes.
)
_DISABLED = "disabled"
_READS = Reference("EventSourceArn", sqs.QUEUE, slot=QUEUE, leads_on=False)
_INVOKES = Reference(
    "FunctionName",
    INVOKED,
    Loss(
        WARNING,
        "Nothing reads the source. Its messages or records wait, and are lost when their retention ends.",
        Fix(
            "point the mapping at a function that exists, or delete it if it is no longer wanted",
            "lambda update-event-source-mapping --uuid {name} --function-name FUNCTION --enabled",
        ),
        gap_is_harmless=True,
    ),
    slot=FUNCTION,
    leads_on=False,
)


def _source(values: object) -> list[Set]:
    """Nothing for a kind of source that is not followed."""
    arn = paths.arn(values, "EventSourceArn")
    if stream := dynamodb.stream_of(arn):
        return [Set(LEADER, stream[0]), Set(VERSION, stream[1]), Set(STREAM, arn)]
    if arn and Arn.parse(arn).service == "kinesis":
        return [Set(STREAM, arn)]
    return [slot_with(QUEUE, (Ref(arn),))] if arn and sqs.QUEUE.owns(arn) else []


def _function_in(values: object, near: Arn) -> str | None:
    function, qualifier = function_named(paths.text(values, "FunctionArn|FunctionName"), near)
    return f"{function}:{qualifier}" if function and qualifier else function


def _identify(values: object, near: Arn) -> str | None:
    """A mapping is in its function's account."""
    in_full = MAPPING.named(paths.text(values, "EventSourceMappingArn") or "", near)
    home = Arn.parse(in_full or _function_in(values, near) or str(near))._replace(service="lambda")
    uuid = paths.name(values, "UUID|Id")
    return home.sibling(f"event-source-mapping:{uuid}") if uuid else in_full


def _function(mapping: str, values: object) -> list[Set]:
    function = _function_in(values, Arn.parse(mapping))
    return (
        [Set(FUNCTION, function, refs([_INVOKES], {"FunctionName": function}, mapping), mapping)]
        if function
        else []
    )


def _settings(mapping: str, values: object) -> list[Set]:
    return [*_source(values), *_function(mapping, values), *_label(mapping, values)]


def _planned(mapping: str, values: Any) -> list[Set]:
    """When `function_name` changes, a plan still shows the old `function_arn`."""
    return _settings(mapping, {**values, "function_arn": paths.text(values, "FunctionName|FunctionArn")})


def _in_a_template(mapping: str, values: Any) -> list[Set]:
    """A table's `StreamArn` is its current stream, whose label a template does not tell."""
    is_told = not is_placeholder(paths.text(values, "EventSourceArn") or "")
    return [says for says in _settings(mapping, values) if is_told or says.slot not in (LEADER, VERSION)]


def _label(mapping: str, values: object) -> list[Set]:
    """A source's ARN ends in `table/orders/stream/...` or `stream/clicks`, but a queue's in its name."""
    source, function = (
        paths.arn(values, "EventSourceArn"),
        _function_in(values, Arn.parse(mapping)),
    )
    if not (source and function):
        return []
    resource = Arn.parse(source).resource
    words = " ".join(["queue", resource] if sqs.QUEUE.owns(source) else resource.split("/")[:2])
    return [Set(LABEL, f"mapping of {words} to function {function.partition(':function:')[2]}")]


def _update(call: Call, mapping: str) -> Says:
    yield from (Implied(says.slot, says.value, says.refs) for says in _source(call.response))
    yield from _function(mapping, [call.response, call.request])
    yield from _label(mapping, call.response)
    if call.request.get("enabled") is True:
        yield Cleared(STOPPED)
    elif "enabled" not in call.request and _is_switched_off(call.response):
        yield Implied(PAUSED, _DISABLED, only_if_unknown=True)


def _is_switched_off(mapping: object) -> bool:
    """Lambda also disables a mapping whose source has failed. That is the harm, not its end."""
    why = paths.text(mapping, "StateTransitionReason") or "user"
    return paths.text(mapping, "State") in ("Disabled", "Disabling") and "user" in why.lower()


def _survey(aws: Aws, region: str) -> Iterator[tuple[str, list[str]]]:
    """What each invokes. A version that no alias points at still runs, with the role that it had."""
    for mapping, listed in MAPPING.listing(aws, region):
        function = listed["FunctionArn"]
        version = reads.get_function(aws, function) if is_version(split(function)[1]) else None
        yield mapping, [function, function_of(function), *paths.texts(version, "Configuration.Role")]


def _reading(aws: Aws, arn: str, found: dict[str, Any], _: Hints) -> Reading:
    is_off = _is_switched_off(found)
    shown = [*map(as_seen, (*_function(arn, found), *_label(arn, found)))]
    shown += [Seen(PAUSED, _DISABLED, ())] if is_off else []
    if found.get("State") == "Disabled":
        enable = ApiCall("lambda", "UpdateEventSourceMapping", {"UUID": last_segment(arn), "Enabled": True})
        shown.append(Seen(STOPPED, _DISABLED, (), document=enable.as_document()))
    try:
        source = [] if not is_off and _is_orphan(aws, paths.arn(found, "FunctionArn")) else _source(found)
    except AwsError as error:
        shown += map(as_seen, _source(found))
        return Reading((Exists(partial=True), *shown), unread=(error,), may_be_idle=True)
    return Reading(
        (Exists(), *shown, *map(as_seen, source)), complete=(PAUSED, STOPPED, QUEUE, LEADER, VERSION)
    )


def _is_orphan(aws: Aws, function: str | None) -> bool:
    """A mapping that has lost its function has nobody to deliver to, and no more need of its source."""
    return function is not None and reads.get_function(aws, function) is None


def _advise(harm: Harm) -> Advice | None:
    if harm.rule is Rule.DELETED_IN_USE:
        enable = (
            _lambda("update", each.arn, uuid=last_segment(each.arn), enabled=True) for each in harm.sufferers
        )
        return Advice(
            severity=Severity.CRITICAL,
            impact="The function gets no more messages, and those that were in the queue are lost.",
            by_hand="create the queue again with its old attributes, and enable the mapping",
            commands=(create_queue(harm.resource), *enable),
        )
    if harm.rule is not Rule.LEFT_BEHIND:
        return None
    create = _lambda(
        "create",
        harm.resource,
        function_name=harm.known.get(FUNCTION, "FUNCTION"),
        event_source_arn=dynamodb.stream_arn(harm.known.get(LEADER, ""), harm.wanted) or "STREAM_ARN",
        starting_position="TRIM_HORIZON",
    )
    return Advice(
        severity=Severity.CRITICAL,
        impact="Its stream is closed, so the function sees no new changes. A stream keeps them for 24 hours.",
        in_code="have the mapping take the table's current stream",
        by_hand="replace it with a mapping on the table's current stream, with the same settings",
        commands=(create, _lambda("delete", harm.resource, uuid=last_segment(harm.resource))),
    )


def _lambda(verb: str, mapping: str, **options: Option) -> str:
    return command("lambda", f"{verb}-event-source-mapping", mapping, **options)


MAPPING: Resource = Resource(
    name="event source mapping",
    arn="lambda:{region}:{account}:event-source-mapping:{UUID}",
    identify=_identify,
    workload=True,
    guarded=False,
    traits=(
        OutlastsTargets(),
        Polls((QUEUE, STREAM), FUNCTION, _POLLING),
        SlowDelete(5 * MINUTE),
        ListedWithRoles(_survey),
        FollowsLeader(dynamodb.stream_lag),
    ),
    create="CreateEventSourceMapping",
    update="UpdateEventSourceMapping",
    delete="DeleteEventSourceMapping",
    calls={
        "CreateEventSourceMapping": lambda call, arn: _settings(arn, [call.response, call.request]),
        "UpdateEventSourceMapping": _update,
    },
    switch=Switch("Enabled", "false"),
    get=Get(
        "GetEventSourceMapping",
        {"UUID": "{name}"},
        missing="ResourceNotFoundException",
        gone_if=("State", "Deleting"),
        lingers=True,
        then=_reading,
    ),
    listed=List("ListEventSourceMappings", "EventSourceMappings[]"),
    actions=("lambda:GetFunction",),
    references=(_READS, _INVOKES),
    advise=_advise,
    types=(
        Type("aws_lambda_event_source_mapping", "id", slots=_planned),
        Type("AWS::Lambda::EventSourceMapping", "id", slots=_in_a_template),
    ),
)

"""SQS queues. Mappings, rules and functions use one, and it uses its key and its dead-letter queue."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn, is_arn, partition_of
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.errors import AwsError
from guardian.model.facts import ACCESS, Cleared, Exists, Seen, Set
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.needs import Admits
from guardian.model.policies import canonical, statements
from guardian.model.reading import Aws, pages
from guardian.model.traits import KnownByName
from guardian.services import paths
from guardian.services.declare import (
    CRITICAL,
    WARNING,
    Attachment,
    Loss,
    Reference,
    Resource,
    Says,
    Service,
    Type,
)
from guardian.services.declare.slots import as_seen, slot_of
from guardian.services.kms import KEYS
from guardian.services.reads import GONE, reading
from guardian.services.remedies import create_queue, put_settings_back, set_policy_again

_NAME = r"[A-Za-z0-9_.-]{1,80}"
_URL = re.compile(
    rf"(?:https://(?:[\w.-]*?\.)?(?P<region>[a-z]{{2,4}}(?:-[a-z]+)+-[0-9]+)\.[\w.-]+)?"
    rf"(?:.*/(?P<account>[0-9]{{12}})/|.*/)?(?P<name>{_NAME})/?"
)
_MISSING = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")


def _resolve(given: str, near: Arn) -> str | None:
    if is_arn(given):
        return given
    found = _URL.fullmatch(given[:1024])
    if found is None:
        return None
    region, account = found["region"] or near.region, found["account"] or near.account
    return str(Arn(near.partition, "sqs", region, account, found["name"]))


def _create_again(harm: Harm, impact: str, severity: Severity) -> Advice:
    by_hand = "create the queue again with its old attributes"
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=(create_queue(harm.resource),))


def is_missing(error: AwsError) -> bool:
    """SQS answers a denial with the same code, and only its message differs."""
    return error.code in _MISSING and "do not have access" not in error.message


def _policy(_queue: str, values: object) -> list[Set]:
    """Nothing for a policy that allows nothing, as RemovePermission leaves behind."""
    document = canonical(paths.first(values, "Attributes.Policy|Policy|PolicyDocument"))
    is_set = document is not None and bool(statements(document, "Allow"))
    return [Set(ACCESS, paths.fingerprint(document), document=document)] if is_set else []


def _planned_policy(queue: str, values: object) -> list[Set]:
    """A plan often does not know the text yet, since it holds the queue's ARN."""
    return _policy(queue, values) or [Set(ACCESS)]


def _planned_redrive(queue: str, values: object) -> list[Set]:
    return [slot_of(_REDRIVES.slot, [_REDRIVES], values, queue)]


def _advise(harm: Harm) -> Advice | None:
    if harm.rule is Rule.SETTING_LOST:
        return put_settings_back(harm, "Messages pile up in the queue, and nothing reads them.")
    return set_policy_again(harm, _ADMITS)


def _set_policy(arn: str, policy: str) -> str:
    queue = Arn.parse(arn)
    suffix = "amazonaws.com.cn" if queue.partition == "aws-cn" else "amazonaws.com"
    url = f"https://sqs.{queue.region}.{suffix}/{queue.account}/{queue.resource}"
    return command("sqs", "set-queue-attributes", arn, queue_url=url, attributes={"Policy": policy})


def _set_attributes(call: Call, queue: str) -> Says:
    given = paths.first(call.request, "Attributes.Policy")
    yield from _policy(queue, call.request)
    if given == paths.HIDDEN:
        yield Set(ACCESS)
    elif (
        call.name != "CreateQueue" and (given == "" or canonical(given)) and not _policy(queue, call.request)
    ):
        yield Cleared(ACCESS, document=canonical(given))
    if call.name == "CreateQueue":
        yield Exists()  # Not `created`: the call also succeeds for a queue that is already there.
    elif str(paths.first(call.request, "Attributes.SqsManagedSseEnabled")).lower() == "true":
        yield Set(_ON_KEY.slot)
    if paths.first(call.request, "Attributes.RedrivePolicy") == "":
        yield Set(_REDRIVES.slot)


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    queue = Arn.parse(arn)
    try:
        url = aws.call("sqs", queue.region, "GetQueueUrl", QueueName=queue.resource)["QueueUrl"]
    except AwsError as error:
        if is_missing(error):
            return GONE
        raise

    def attributes() -> Iterator[Seen]:
        reply = aws.call("sqs", queue.region, "GetQueueAttributes", QueueUrl=url, AttributeNames=["All"])
        return map(as_seen, [*QUEUE.settings(arn, reply), *_policy(arn, reply)])

    shown = reading(Exists(), [], {"attributes": attributes})
    return shown if shown.unread else replace(shown, complete=(*shown.complete, ACCESS))


def _discover(aws: Aws, region: str) -> Iterator[str]:
    """A reply with no queues has no list either."""
    near = Arn(partition_of(region), "sqs", region, aws.account, "")
    for page in pages(aws, "sqs", region, "ListQueues", MaxResults=1000):
        yield from (near.sibling(last_segment(url)) for url in page.get("QueueUrls", ()))


_ADMITS = Admits("sqs:SendMessage", _set_policy)
_STOPPED = "Within minutes, messages can be neither sent nor received."
_ON_KEY = Reference("Attributes.KmsMasterKeyId|KmsMasterKeyId", KEYS, Loss(CRITICAL, _STOPPED), follows=True)
_NOT_MOVED = Loss(
    WARNING,
    "The queue works, but a message that keeps failing stays in it until it expires.",
    gap_is_harmless=True,
)
_REDRIVES = Reference(
    "Attributes.RedrivePolicy.DeadLetterTargetArn|RedrivePolicy.DeadLetterTargetArn",
    lambda: (QUEUE,),
    _NOT_MOVED,
    slot="dead-letters",
    leads_on=False,
)

QUEUE: Resource = Resource(
    name="queue",
    arn="sqs:{region}:{account}:{QueueName|QueueUrl}",
    names=_NAME,
    resolve=_resolve,
    workload=True,
    traits=(
        KnownByName(),
        _ADMITS,
    ),
    update="CreateQueue SetQueueAttributes",
    delete="DeleteQueue",
    calls={"CreateQueue SetQueueAttributes": _set_attributes},
    read=_read,
    discover=_discover,
    actions=("sqs:GetQueueUrl", "sqs:GetQueueAttributes"),
    discover_actions=("sqs:ListQueues",),
    references=(_ON_KEY, _REDRIVES),
    remedy=_create_again,
    advise=_advise,
    types=(
        Type("aws_sqs_queue", slots=_policy),
        Type("AWS::SQS::Queue"),
        Attachment("aws_sqs_queue_redrive_policy", "queue_url", slots=_planned_redrive),
        Attachment("aws_sqs_queue_policy", "queue_url", slots=_planned_policy),
        Attachment("AWS::SQS::QueuePolicy", "Queues[]", slots=_planned_policy),
        Attachment("AWS::SQS::QueueInlinePolicy", "Queue", slots=_planned_policy),
    ),
)

SERVICE = Service(name="sqs", kinds=(QUEUE,), dangerous=frozenset({"SetQueueAttributes"}))

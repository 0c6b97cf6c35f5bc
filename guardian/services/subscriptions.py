"""SNS subscriptions of queues and functions. Each joins a topic and its subscriber."""

from collections.abc import Iterator
from itertools import islice

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Implied, Ref, Set
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws, pages
from guardian.model.traits import NeedsAccess, Numerous, ReportedAs
from guardian.services.declare import (
    WARNING,
    Fix,
    Get,
    Loss,
    Reference,
    Resource,
    Says,
    Service,
    Switch,
    Type,
)
from guardian.services.declare.slots import arn_only, as_seen, refs, slot_with
from guardian.services.lambda_.shapes import INVOKED
from guardian.services.reads import GONE
from guardian.services.sns import JOINS, TOPIC
from guardian.services.sqs import QUEUE

_MOST_PAGES = 50
"""Of 100 each. An account that pushes to phones has millions, and SNS cannot list by protocol."""
_PROTOCOLS = ["lambda", "sqs"]
_UNDELIVERED = Loss(
    WARNING,
    "The topic still takes messages, but these are lost unless the subscription has a dead-letter queue.",
    Fix("bring it back under its name, or unsubscribe it", "sns unsubscribe --subscription-arn {arn}"),
    gap_is_harmless=True,
)
_UNHEARD = Loss(WARNING, "Its subscribers stay, and nothing reaches them any more.", gap_is_harmless=True)
_TO = Reference("Endpoint", (QUEUE, *INVOKED), _UNDELIVERED, find=arn_only, slot=JOINS.sink, leads_on=False)
_FROM = Reference(None, TOPIC, _UNHEARD, slot=JOINS.source, leads_on=False)


def _topic(subscription: str) -> str:
    return subscription.rpartition(":")[0]


def _source(arn: str, values: object) -> list[Set]:
    """Nothing tells whether a mailbox or a web hook still wants its topic."""
    topic = TOPIC.all_in(values, Arn.parse(arn), "TopicArn") if refs([_TO], values, arn) else []
    return [slot_with(JOINS.source, tuple(map(Ref, topic)))] if topic else []


def _subscribed(call: Call, arn: str) -> Says:
    yield from _source(arn, call.request)
    yield from ((it.arn, Implied(JOINS.newest, arn)) for it in refs([_TO], call.request, arn)[:1])


def _read(aws: Aws, arn: str, hints: Hints) -> Reading:
    """One that went with its topic stays on record for as long as its subscriber does."""
    if (found := SUBSCRIPTION.describe(aws, arn)) is not None:
        return SUBSCRIPTION.shown(aws, arn, found, *map(as_seen, _source(arn, found)))
    is_missed = hints.joined - {_topic(arn)} and not TOPIC.find(aws, _topic(arn))
    return Reading((Exists(),)) if is_missed else GONE


def _discover(aws: Aws, region: str) -> Iterator[str]:
    for page in islice(pages(aws, "sns", region, "ListSubscriptions"), _MOST_PAGES):
        ours = (each["SubscriptionArn"] for each in page["Subscriptions"] if each["Protocol"] in _PROTOCOLS)
        yield from filter(SUBSCRIPTION.owns, ours)  # One that is not confirmed has no ARN yet.


SUBSCRIPTION: Resource = Resource(
    name="subscription",
    arn="sns:{region}:{account}:{SubscriptionArn}",
    pattern=r"(?P<name>[^:]+):[^:]+",
    label=lambda arn: f"topic {arn.split(':')[5]}",
    traits=(JOINS, Numerous(), ReportedAs(_topic), NeedsAccess("sns.amazonaws.com", _topic)),
    workload=True,
    guarded=False,
    put="Subscribe",
    delete="Unsubscribe",
    calls={"Subscribe": _subscribed},
    switch=Switch("PendingConfirmation|Attributes.PendingConfirmation", "true"),
    get=Get("GetSubscriptionAttributes", {"SubscriptionArn": "{arn}"}, at="Attributes", missing="NotFound"),
    read=_read,
    discover=_discover,
    discover_actions=("sns:ListSubscriptions",),
    references=(_TO, _FROM),
    types=(Type("aws_sns_topic_subscription AWS::SNS::Subscription", "arn", slots=_source),),
)

SERVICE = Service(
    name="sns",
    kinds=(TOPIC, SUBSCRIPTION),
    only={
        "Subscribe": {"protocol": _PROTOCOLS},
        "SetTopicAttributes": {"attributeName": ["KmsMasterKeyId", "Policy"]},
    },
)

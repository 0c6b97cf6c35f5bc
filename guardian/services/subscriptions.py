"""SNS subscriptions of queues. A topic can deliver only while the queue's own policy lets it."""

from collections.abc import Iterator
from itertools import islice

from guardian.model.findings import Rule
from guardian.model.reading import Aws, pages
from guardian.model.traits import NeedsAccess, ReportedAs
from guardian.services.declare import Get, Reference, Resource, Type
from guardian.services.sqs import QUEUE

_MOST_PAGES = 50
"""Of 100 each. An account that pushes to phones has millions, and SNS cannot list by protocol."""


def _topic(subscription: str) -> str:
    return subscription.rpartition(":")[0]


def _discover(aws: Aws, region: str) -> Iterator[str]:
    for page in islice(pages(aws, "sns", region, "ListSubscriptions"), _MOST_PAGES):
        of_queues = (each["SubscriptionArn"] for each in page["Subscriptions"] if each["Protocol"] == "sqs")
        yield from filter(SUBSCRIPTION.owns, of_queues)  # One that is not confirmed has no ARN yet.


SUBSCRIPTION: Resource = Resource(
    name="subscription",
    arn="sns:{region}:{account}:{SubscriptionArn}",
    pattern=r"(?P<name>[^:]+):[^:]+",
    label=lambda arn: f"topic {arn.split(':')[5]}",
    traits=(ReportedAs(_topic), NeedsAccess("sns.amazonaws.com", _topic)),
    container=_topic,
    workload=True,
    guarded=False,
    put="Subscribe",
    delete="Unsubscribe",
    get=Get("GetSubscriptionAttributes", {"SubscriptionArn": "{arn}"}, at="Attributes", missing="NotFound"),
    discover=_discover,
    discover_actions=("sns:ListSubscriptions",),
    references=(Reference("Endpoint", QUEUE, leads_on=False, only=Rule.STRIPPED_IN_USE),),
    types=(
        Type("aws_sns_topic_subscription", "arn"),
        Type("AWS::SNS::Subscription", "arn"),
    ),
)

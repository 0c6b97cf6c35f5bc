"""SNS topics. AWS deletes one whoever still publishes to it."""

from guardian.model.advice import Advice, Harm
from guardian.model.commands import command
from guardian.model.findings import Severity
from guardian.model.kinds import last_segment
from guardian.services.declare import Get, Resource, Service, Type
from guardian.services.subscriptions import SUBSCRIPTION


def _create_again(harm: Harm, impact: str, severity: Severity) -> Advice:
    """SNS rejects a name that ends in `.fifo` unless the attribute says so too."""
    name = last_segment(harm.resource)
    attributes = "FifoTopic=true" if name.endswith(".fifo") else None
    create = command("sns", "create-topic", harm.resource, name=name, attributes=attributes)
    by_hand = "make the topic again, with its policy and subscriptions"
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=(create,))


TOPIC = Resource(
    name="topic",
    arn="sns:{region}:{account}:{TopicArn|TopicName|Name}",
    put="CreateTopic",  # It also succeeds for a topic that is already there.
    delete="DeleteTopic",
    get=Get("GetTopicAttributes", {"TopicArn": "{arn}"}, missing="NotFound"),
    remedy=_create_again,
    types=(Type("aws_sns_topic"), Type("AWS::SNS::Topic")),
)

SERVICE = Service(name="sns", kinds=(TOPIC, SUBSCRIPTION), only={"Subscribe": {"protocol": ["sqs"]}})

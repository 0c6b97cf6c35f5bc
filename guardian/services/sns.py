"""SNS topics. AWS deletes one whoever still publishes to it."""

from typing import Any

from guardian.model.advice import Advice, Harm
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import ACCESS, Set
from guardian.model.findings import Severity
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.needs import Admits
from guardian.model.policies import canonical
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.declare import Attachment, Get, Resource, Service, Type
from guardian.services.declare.slots import as_seen
from guardian.services.remedies import set_policy_again
from guardian.services.subscriptions import SUBSCRIPTION


def _create_again(harm: Harm, impact: str, severity: Severity) -> Advice:
    """SNS rejects a name that ends in `.fifo` unless the attribute says so too."""
    name = last_segment(harm.resource)
    attributes = "FifoTopic=true" if name.endswith(".fifo") else None
    create = command("sns", "create-topic", harm.resource, name=name, attributes=attributes)
    by_hand = "make the topic again, with its policy and subscriptions"
    return Advice(severity=severity, impact=impact, by_hand=by_hand, commands=(create,))


def _policy(_topic: str, values: object) -> list[Set]:
    """A topic always has one. A tool's delete sets the default, which lets neither rules nor buckets in."""
    given = paths.first(values, "Attributes.Policy|Policy|PolicyDocument|AttributeValue")
    document = canonical(given)
    return [Set(ACCESS, document and paths.fingerprint(document), document=document)] if given else []


def _saved(call: Call, topic: str) -> list[Set]:
    return _policy(topic, call.request) if call.request.get("attributeName", "Policy") == "Policy" else []


def _shown(aws: Aws, arn: str, topic: dict[str, Any], _: Hints) -> Reading:
    return TOPIC.shown(aws, arn, topic, *map(as_seen, _policy(arn, topic)))


def _set_policy(arn: str, policy: str) -> str:
    return command(
        "sns", "set-topic-attributes", arn, topic_arn=arn, attribute_name="Policy", attribute_value=policy
    )


_ADMITS = Admits("sns:Publish", _set_policy)

TOPIC: Resource = Resource(
    name="topic",
    arn="sns:{region}:{account}:{TopicArn|TopicName|Name}",
    put="CreateTopic",  # It also succeeds for a topic that is already there.
    delete="DeleteTopic",
    get=Get("GetTopicAttributes", {"TopicArn": "{arn}"}, missing="NotFound", then=_shown),
    calls={"CreateTopic SetTopicAttributes": _saved},
    traits=(_ADMITS,),
    advise=lambda harm: set_policy_again(harm, _ADMITS),
    remedy=_create_again,
    types=(
        Type("aws_sns_topic", slots=_policy),
        Type("AWS::SNS::Topic"),
        Attachment("aws_sns_topic_policy", "arn", slots=_policy),
        Attachment("AWS::SNS::TopicPolicy", "Topics[]", slots=_policy),
        Attachment("AWS::SNS::TopicInlinePolicy", "TopicArn", slots=_policy),
    ),
)

SERVICE = Service(
    name="sns",
    kinds=(TOPIC, SUBSCRIPTION),
    only={"Subscribe": {"protocol": ["sqs"]}, "SetTopicAttributes": {"attributeName": ["Policy"]}},
)

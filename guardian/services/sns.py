"""SNS topics. AWS deletes one whoever still publishes to it."""

from guardian.model.advice import Advice, Harm
from guardian.model.arns import is_arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import ACCESS, Exists, Set
from guardian.model.findings import Severity
from guardian.model.kinds import last_segment
from guardian.model.needs import Admits
from guardian.model.policies import canonical
from guardian.model.traits import Joins
from guardian.services import paths
from guardian.services.declare import CRITICAL, Attachment, Get, List, Loss, Reference, Resource, Says, Type
from guardian.services.declare.slots import slot_of
from guardian.services.kms import KEYS
from guardian.services.remedies import set_policy_again

JOINS = Joins(source="topic", sink="endpoint", listed="subscriber:", newest="subscribed")
_UNSENT = Loss(CRITICAL, "Within minutes, nothing can be published.", gap_is_harmless=True)
_ON_KEY = Reference("Attributes.KmsMasterKeyId|KmsMasterKeyId", KEYS, _UNSENT, follows=True)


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


def _saved(call: Call, topic: str) -> Says:
    attribute = call.request.get("attributeName", "Policy")
    if call.name == "CreateTopic":
        yield Exists()  # Not `created`: the call also succeeds for a topic that is already there.
    if attribute == "Policy":
        yield from _policy(topic, call.request)
    elif attribute == "KmsMasterKeyId":
        yield slot_of(_ON_KEY.slot, [_ON_KEY], {attribute: call.request.get("attributeValue")}, topic)


def _listed(_topic: str, values: object) -> list[Set]:
    """A template does not tell the ARNs of the subscriptions that it lists in their topic."""
    return [
        Set(JOINS.listed + each, each)
        for each in paths.texts(values, "Subscription.Endpoint")
        if is_arn(each)
    ]


def _set_policy(arn: str, policy: str) -> str:
    return command(
        "sns", "set-topic-attributes", arn, topic_arn=arn, attribute_name="Policy", attribute_value=policy
    )


_ADMITS = Admits("sns:Publish", _set_policy)

TOPIC: Resource = Resource(
    name="topic",
    arn="sns:{region}:{account}:{TopicArn|TopicName|Name}",
    workload=True,
    update="CreateTopic",
    delete="DeleteTopic",
    get=Get("GetTopicAttributes", {"TopicArn": "{arn}"}, missing="NotFound", more=_policy),
    calls={"CreateTopic SetTopicAttributes": _saved},
    listed=List("ListTopics", "Topics[]"),
    references=(_ON_KEY,),
    traits=(_ADMITS,),
    advise=lambda harm: set_policy_again(harm, _ADMITS),
    remedy=_create_again,
    types=(
        Type("aws_sns_topic", slots=_policy),
        Type("AWS::SNS::Topic", slots=_listed),
        Attachment("aws_sns_topic_policy", "arn", slots=_policy),
        Attachment("AWS::SNS::TopicPolicy", "Topics[]", slots=_policy),
        Attachment("AWS::SNS::TopicInlinePolicy", "TopicArn", slots=_policy),
    ),
)

"""Stages, buckets, state machines, topics and their subscriptions, and dead-letter queues."""

import json

from testkit import serverless
from testkit.recorded.sqs import queue_url
from tests.simulation.account import REGION, arn
from tests.simulation.services import LATER, declared, iam
from tests.simulation.services.declared import QUEUE, TOPIC, Row, played

_FUNCTION, _KEY, _QUEUE = declared.new_function, declared.new_key, declared.new(QUEUE)
_TARGETS = (_FUNCTION, _QUEUE, declared.new(TOPIC))


class _MachineRow(Row):
    def make(self, account, name, target=None, *, on=True):
        machine, role = self.prefix + name, arn("iam", f"role/{name}-steps")
        settings = {"definition": serverless.calling(target), "roleArn": role}
        if account.get(machine):
            account.called(self.client, "UpdateStateMachine", {"stateMachineArn": machine} | settings)
        else:
            iam.create_role(account, f"{name}-steps")
            account.called(self.client, "CreateStateMachine", {"name": name} | settings)
        account.recorded.without_event(self.client, "define", machine, settings["definition"])
        account.put(machine, live=True, needs=(role,), calls=(target,))
        return machine


MACHINE = _MachineRow(
    arn("states", "stateMachine:"),
    "stepfunctions",
    None,
    lambda name: ("DeleteStateMachine", {"stateMachineArn": arn("states", f"stateMachine:{name}")}),
    _TARGETS,
)
BUCKET = Row(
    "arn:aws:s3:::",
    "s3",
    lambda name, target, _: [
        ("CreateBucket", {"Bucket": name}),
        (
            "PutBucketNotificationConfiguration",
            {"Bucket": name, "NotificationConfiguration": serverless.notifying(target)},
        ),
    ],
    lambda name: ("DeleteBucket", {"Bucket": name}),
    _TARGETS,
)
SEALED_TOPIC = TOPIC._replace(
    put=lambda name, key, _: [
        ("CreateTopic", {"Name": name}),
        (
            "SetTopicAttributes",
            {"TopicArn": arn("sns", name), "AttributeName": "KmsMasterKeyId", "AttributeValue": key},
        ),
    ],
    targets=(_KEY,),
    is_critical=True,
)
REDRIVING = QUEUE._replace(
    put=lambda name, queue, _: [
        ("CreateQueue", {"QueueName": name}),
        (
            "SetQueueAttributes",
            {
                "QueueUrl": queue_url(name),
                "Attributes": {"RedrivePolicy": json.dumps({"deadLetterTargetArn": queue})},
            },
        ),
    ],
    targets=(_QUEUE,),
    is_critical=False,
)


def target_of_a_declaration_taken_away(account, rng, name):
    yield from played(rng.choice((MACHINE, BUCKET, SEALED_TOPIC, REDRIVING)), account, rng, name)


def bucket_moves_to_another_key(account, rng, name):
    bucket, (old, disable, revive), new = f"arn:aws:s3:::{name}", _KEY(account, name), _KEY(account, name)[0]

    def encrypt(key):
        settings = {"Bucket": name, "ServerSideEncryptionConfiguration": serverless.encrypting(key)}
        account.called("s3", "PutBucketEncryption", settings)

    account.put(bucket, live=True, needs=(old,))
    account.called("s3", "CreateBucket", {"Bucket": name})
    encrypt(old)
    yield LATER
    account.change(bucket, needs=(old, new))
    account.change(old, is_unlisted=True)
    encrypt(new)
    if rng.random() < 0.4:
        BUCKET.remove(account, name)
    disable()
    yield LATER
    if rng.random() < 0.5:
        revive()


def stage_outlives_its_function(account, rng, name):
    """The integration moves, and the old function goes. Only a new deployment makes that safe."""
    api, is_automatic = {"ApiId": account.new_id()}, rng.random() < 0.3
    stage = f"arn:aws:apigateway:{REGION}::/apis/{api['ApiId']}/stages/prod"
    old, delete, bring_back = _FUNCTION(account, f"{name}-v1")

    def called(operation, reply=None, **request):
        account.called("apigatewayv2", operation, api | request, reply)

    def deploy(function):
        account.put(stage, live=True, calls=(function,))
        if not is_automatic:
            called("CreateDeployment", {"DeploymentId": account.new_id()}, StageName="prod")

    account.called("apigatewayv2", "CreateApi", {"Name": name, "ProtocolType": "HTTP"}, api)
    called("CreateIntegration", {"IntegrationId": "main"}, IntegrationType="AWS_PROXY", IntegrationUri=old)
    called("CreateRoute", {"RouteId": "all"}, RouteKey="$default", Target="integrations/main")
    called("CreateStage", StageName="prod", AutoDeploy=is_automatic)
    deploy(old)
    yield LATER
    new = _FUNCTION(account, f"{name}-v2")[0]
    is_deployed = rng.random() < 0.5
    if is_deployed or not is_automatic:
        called("UpdateIntegration", IntegrationId="main", IntegrationUri=new)
    if is_deployed:
        deploy(new)
    yield rng.choice((0, 5))
    delete()
    yield LATER
    if not is_deployed and rng.random() < 0.5:
        bring_back()


def subscriber_taken_away(account, rng, name):
    topic = TOPIC.make(account, name)
    subscriber, take_away, bring_back = rng.choice((_FUNCTION, _QUEUE))(account, f"{name}-v1")
    subscription = f"{topic}:{account.new_id()}"
    asked = {"TopicArn": topic, "Protocol": subscriber.split(":")[2], "Endpoint": subscriber}
    account.put(topic, live=True, warns=(subscriber,))
    account.called("sns", "Subscribe", asked, {"SubscriptionArn": subscription})
    yield LATER
    if (ending := rng.random()) < 0.25:
        account.put(topic)
        account.called("sns", "Unsubscribe", {"SubscriptionArn": subscription})
    elif ending < 0.5:
        TOPIC.remove(account, name)
    take_away()
    yield LATER
    if ending > 0.75:
        bring_back()


STORIES = (
    *(target_of_a_declaration_taken_away,) * 3,
    bucket_moves_to_another_key,
    stage_outlives_its_function,
    subscriber_taken_away,
)

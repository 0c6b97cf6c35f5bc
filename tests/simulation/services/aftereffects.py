"""Harm that a change leaves behind it: lost permissions, bound trust, old keys, a stuck stack."""

from guardian.model.times import MINUTE
from testkit.recorded.sqs import queue_url
from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, declared, ecr, ecs, iam, kms, mappings
from tests.simulation.services.lambda_ import Function

_MAY_SEND = '{"Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage"}]}'


def function_replaced(account, rng, name):
    role = iam.create_role(account, name)
    function = Function(account, name, role)
    events = [function.permit("uploads")]
    yield LATER
    events.append(function.delete())
    yield rng.choice((1, 30))
    function = Function(account, name, role)
    events.append(function.created)  # No read tells when a function was made.
    if rng.random() < 0.6:
        function.blame("permission", Harm("setting-lost", function.arn, tuple(events), is_critical=True))
        yield LATER
    yield 5
    function.permit("uploads-again")


def trusted_role_recreated(account, rng, name):
    trusted, app = iam.create_role(account, f"{name}-caller"), iam.create_role(account, name)
    saved = iam.trust(account, app, trusted)
    yield LATER
    iam.delete_role(account, trusted)
    yield 2
    iam.create_role(account, name_of(trusted))
    # A role that nothing uses is read only once an event has shown it, so the record must have seen the save.
    harm = Harm("replaced-in-use", trusted, (saved,), needs_past=True, affected=frozenset({app}))
    account.put(arn("iam", f"trust/{name}"), live=True, faults=(harm,))
    yield rng.choice((2, LATER))
    iam.trust(account, app, trusted)
    account.drop(arn("iam", f"trust/{name}"))


def attachment_renamed_in_a_long_run(account, rng, name):
    role = iam.create_role(account, name, (iam.POLICY, iam.OTHER_POLICY))
    Function(account, name, role)
    yield LATER
    again = iam.attach(account, role)
    yield rng.choice((2, 20)) * MINUTE
    iam.detach(account, role, attached_again=again)
    yield LATER
    iam.attach(account, role)


def update_not_published(account, rng, name):
    function, events = Function(account, name, iam.create_role(account, name)), []
    for _ in range(2):
        events += [(yield from function.update()), function.publish(), function.point()]
        yield 30
    yield LATER
    events.append((yield from function.update()))
    if rng.random() < 0.5:
        function.blame("alias", Harm("left-behind", f"{function.arn}:live", tuple(events)))
        yield LATER
    function.publish()
    function.point()


def key_retired_after_its_alias_moves(account, rng, name):
    old = kms.create_key(account)
    alias = kms.create_alias(account, name, old)
    secret = kms.Secret(account, name, alias)
    yield LATER
    kms.move_alias(account, alias, kms.create_key(account))
    yield 30
    if rng.random() < 0.5:
        secret.put_value()
        yield 30
    kms.disable(account, old)
    yield LATER
    secret.put_value()


def image_archived(account, rng, name):
    role, image = iam.create_role(account, name), ecr.push(account, name, "v1")
    ecs.Service(account, name, ecs.register(account, name, role, ecr.uri(name, "v1")))
    yield LATER
    ecr.store_as(account, image, "ARCHIVE")
    yield rng.choice((5, LATER))
    ecr.store_as(account, image, "STANDARD")


def queue_policy_emptied(account, rng, name):
    queue, topic = mappings.create_queue(account, name), declared.TOPIC.make(account, name)
    subscription = f"{topic}:{account.new_id()}"

    def set_policy(policy, faults=()):
        account.put(arn("queue-policy", name), live=True, faults=faults)
        return account.called(
            "sqs", "SetQueueAttributes", {"QueueUrl": queue_url(name), "Attributes": {"Policy": policy}}
        )

    set_policy(_MAY_SEND)
    account.called(
        "sns",
        "Subscribe",
        {"TopicArn": topic, "Protocol": "sqs", "Endpoint": queue},
        {"SubscriptionArn": subscription},
    )
    yield LATER
    if rng.random() < 0.3:
        account.called("sns", "Unsubscribe", {"SubscriptionArn": subscription})
        set_policy("")
        return
    set_policy(
        "", (Harm("stripped-in-use", queue, needs_past=True, is_critical=True, affected=frozenset({topic})),)
    )
    yield rng.choice((5, LATER))
    set_policy(_MAY_SEND)


def rollback_fails(account, rng, name):
    stack = declared.STACK.make(account, name)

    def reaches(status, *faults):
        account.change(stack, live=True, faults=faults)
        detail = {"stack-id": stack, "status-details": {"status": status}}
        account.announced("cloudformation", "CloudFormation Stack Status Change", detail, [stack])

    yield LATER
    if rng.random() < 0.6:
        reaches("UPDATE_ROLLBACK_FAILED", Harm("update-failed", stack))
        yield LATER
    reaches("UPDATE_ROLLBACK_COMPLETE")


STORIES = (
    function_replaced,
    trusted_role_recreated,
    attachment_renamed_in_a_long_run,
    update_not_published,
    key_retired_after_its_alias_moves,
    image_archived,
    queue_policy_emptied,
    rollback_fails,
)

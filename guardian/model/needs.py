"""How a service says which calls a reference needs, and who may call a resource."""

from collections.abc import Callable, Iterable

from guardian.model.arns import Arn
from guardian.model.facts import ACCESS
from guardian.model.traits import Trait

Needs = Callable[[str], Iterable[tuple[str, str]]]
"""From a target's ARN, each action that its user calls, with the ARN that IAM judges it on."""
SENDING = "events:PutEvents lambda:InvokeFunction sns:Publish sqs:SendMessage states:StartExecution"
ANY_ACTION = "any action"
"""Code that is told of a resource makes some call on it. Nothing tells which."""
RESOURCE_POLICY = "resource-policy/"
_CALLED = "dynamodb events firehose kinesis lambda s3 secretsmanager sns sqs ssm states"


def calls(actions: str, on: Callable[[str], str | None] = str) -> Needs:
    """Of these actions, which are separated by spaces, a target needs those of its own service."""

    def needs(target: str) -> list[tuple[str, str]]:
        own = [each for each in actions.split() if each.startswith(f"{Arn.parse(target).service}:")]
        return [(action, resource) for action in own if (resource := on(target))]

    return needs


def is_called(arn: str) -> bool:
    """Does code need IAM to use it? For a database, it does not."""
    return Arn.parse(arn).service in _CALLED.split()


def policy_of(resource: str, role: str) -> str:
    """An ARN for a resource's own policy, which AWS gives none. A bucket's account is taken from the role."""
    owner, near = Arn.parse(resource), Arn.parse(role)
    return str(Arn(near.partition, "iam", "", owner.account or near.account, RESOURCE_POLICY + resource))


class Polls(Trait, frozen=True):
    """It reads a source with the role of what it delivers to, as a mapping does with its function's."""

    sources: tuple[str, ...]
    runner: str
    """The slots whose values are the ARNs of those two."""
    needs: Needs


class Admits(Trait, frozen=True):
    """AWS's services can call it only if its own policy lets them."""

    action: str
    put_back: Callable[[str, str], str]
    """The command that sets a slot's old document again, from its ARN and that document."""
    family: str = ACCESS
    """What the names of the slots that hold the policy begin with."""
    as_policy: Callable[[str], str] = str
    """From a slot's document."""

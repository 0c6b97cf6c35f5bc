"""The services that are only declarations. A row gives the calls of one kind. All play one story."""

from collections.abc import Callable
from typing import NamedTuple

from testkit.recorded.sqs import queue_url
from tests.simulation.account import REGION, arn, name_of
from tests.simulation.services import LATER, iam, kms
from tests.simulation.services.lambda_ import Function


class Row(NamedTuple):
    prefix: str
    """Its ARN, less its name."""
    client: str
    put: Callable
    """From its name, its target and whether it is on, the calls that make it so."""
    delete: Callable | None
    """From its name, the call that deletes it."""
    targets: tuple = ()
    is_critical: bool = False
    has_switch: bool = False

    def make(self, account, name, target=None, *, on=True):
        uses = {"needs" if self.is_critical else "warns": (target,) if target else ()}
        account.put(self.prefix + name, live=bool(target) and on, **uses)
        for call in self.put(name, target, on):
            account.called(self.client, *call)
        return self.prefix + name

    def remove(self, account, name):
        account.drop(self.prefix + name)
        account.called(self.client, *self.delete(name))


def _state(on):
    return "ENABLED" if on else "DISABLED"


TOPIC = Row(
    arn("sns", ""),
    "sns",
    lambda name, *_: [("CreateTopic", {"Name": name})],
    lambda name: ("DeleteTopic", {"TopicArn": arn("sns", name)}),
)
LOG_GROUP = Row(
    arn("logs", "log-group:"),
    "logs",
    lambda name, *_: [("CreateLogGroup", {"logGroupName": name})],
    lambda name: ("DeleteLogGroup", {"logGroupName": name}),
)


# Each of these makes a target. It returns its ARN, what takes it away, and what brings it back.
def new(row):
    def make(account, name):
        return row.make(account, name), lambda: row.remove(account, name), lambda: row.make(account, name)

    return make


def new_role(account, name):
    role = iam.create_role(account, name)
    return role, lambda: iam.delete_role(account, role), lambda: iam.create_role(account, name)


def new_function(account, name):
    role = iam.create_role(account, name)
    function = Function(account, name, role)
    return function.arn, function.delete, lambda: Function(account, name, role)


def new_key(account, _name):
    key = kms.create_key(account)
    return key, lambda: kms.disable(account, key), lambda: kms.revive(account, key)


QUEUE = Row(
    arn("sqs", ""),
    "sqs",
    lambda name, key, _: [
        ("CreateQueue", {"QueueName": name}),
        ("SetQueueAttributes", {"QueueUrl": queue_url(name), "Attributes": {"KmsMasterKeyId": key or ""}}),
    ],
    lambda name: ("DeleteQueue", {"QueueUrl": queue_url(name)}),
    (new_key,),
    is_critical=True,
)
PARAMETER = Row(
    arn("ssm", "parameter/"),
    "ssm",
    lambda name, key, _: [
        (
            "PutParameter",
            {"Name": f"/{name}", "Value": "x", "Type": "SecureString"} | ({"KeyId": key} if key else {}),
        )
    ],
    lambda name: ("DeleteParameter", {"Name": f"/{name}"}),
    (new_key,),
    is_critical=True,
)
ALARM = Row(
    arn("cloudwatch", "alarm:"),
    "cloudwatch",
    lambda name, topic, on: [
        ("PutMetricAlarm", {"AlarmName": name, "ActionsEnabled": on, "AlarmActions": [topic]})
    ],
    lambda name: ("DeleteAlarms", {"AlarmNames": [name]}),
    (new(TOPIC),),
    has_switch=True,
)
_TRIGGERED = (new_function, new(QUEUE), new(TOPIC))
RULE = Row(
    arn("events", "rule/"),
    "events",
    lambda name, target, on: [
        ("PutRule", {"Name": name, "State": _state(on)}),
        ("PutTargets", {"Rule": name, "Targets": [{"Id": "main", "Arn": target}]}),
    ],
    lambda name: ("DeleteRule", {"Name": name}),
    _TRIGGERED,
    has_switch=True,
)
_SCHEDULER = arn("iam", "role/scheduler")
_DAILY = {"ScheduleExpression": "rate(1 day)", "FlexibleTimeWindow": {"Mode": "OFF"}}
SCHEDULE = Row(
    arn("scheduler", "schedule/default/"),
    "scheduler",
    lambda name, target, on: [
        (
            "UpdateSchedule",
            {"Name": name, "State": _state(on), "Target": {"Arn": target, "RoleArn": _SCHEDULER}} | _DAILY,
        )
    ],
    lambda name: ("DeleteSchedule", {"Name": name}),
    _TRIGGERED,
    has_switch=True,
)


class _StackRow(Row):
    """A stack's call only starts a change, which here ends at once."""

    def make(self, account, name, target=None, *, on=True):
        if not account.get(self.prefix + name):
            account.recorded.without_event(self.client, "create_stack", {"StackName": name}, {})
        stack = super().make(account, name, target)
        account.shows(stack, StackStatus="UPDATE_COMPLETE")
        return stack

    def remove(self, account, name):
        super().remove(account, name)
        account.shows(self.prefix + name, StackStatus="DELETE_COMPLETE")


STACK = _StackRow(
    arn("cloudformation", "stack/"),
    "cloudformation",
    lambda name, role, _: [("UpdateStack", {"StackName": name} | ({"RoleARN": role} if role else {}))],
    lambda name: ("DeleteStack", {"StackName": name}),
    (new_role,),
)
GATEWAY = Row(
    f"arn:aws:apigateway:{REGION}::/",
    "apigateway",
    lambda _, role, __: [
        (
            "UpdateAccount",
            {"patchOperations": [{"op": "replace", "path": "/cloudwatchRoleArn", "value": role}]},
            {"cloudwatchRoleArn": role},
        )
    ],
    None,
    (new_role,),
)


def target_taken_away(account, rng, name):
    row = rng.choice((QUEUE, PARAMETER, ALARM, RULE, RULE, SCHEDULE, STACK, GATEWAY))
    yield from played(row, account, rng, name)


def played(row, account, rng, name):
    user, make = "account" if row is GATEWAY else name, rng.choice(row.targets)
    if row is SCHEDULE and not account.get(_SCHEDULER):
        iam.create_role(account, name_of(_SCHEDULER))
    target, take_away, bring_back = make(account, f"{name}-v1")
    row.make(account, user, target)
    ways = [lambda: row.make(account, user, make(account, f"{name}-v2")[0])]
    ways += [lambda: row.remove(account, user)] if row.delete else []
    ways += [lambda: row.make(account, user, target, on=False)] if row.has_switch else []
    leave = rng.choice(ways)
    yield LATER
    if rng.random() < 0.4:
        leave()
        yield rng.choice((0, 5))
        take_away()
        return
    take_away()
    yield rng.choice((0, 5, LATER, LATER))
    rng.choice((leave, bring_back, lambda: None))()


STORIES = (target_taken_away,) * 6

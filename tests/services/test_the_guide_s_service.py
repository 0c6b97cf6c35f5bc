"""The guide's example is a whole service: one declaration serves events, reads and plans."""

import json
import re

import pytest

from guardian import services
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.times import HOUR
from guardian.services.paths import HIDDEN
from guardian.services.registry import Services
from guardian.store import findings
from guardian.store.sqlite import SqliteStore
from testkit.container_log import arn
from testkit.coverage_table import PAGE

GUIDE = {}
exec(re.search(r"```python\n(.*?)```", PAGE.with_name("adding-a-service.md").read_text(), re.S)[1], GUIDE)
SERVICES = Services([*(each for each in services.enabled() if each.name != "states"), GUIDE["SERVICE"]])
MACHINE, ROLE = arn("states", "stateMachine:orders"), arn("iam", "role/orders")
OLD, NEW = arn("sns", "old"), arn("sns", "new")


def task(action, **parameters):
    return {"Type": "Task", "Resource": f"arn:aws:states:::{action}", "Parameters": parameters}


def publishing(topic):
    return json.dumps({"States": {"Tell": task("sns:publish", TopicArn=topic)}})


BRANCH = {
    "Charge": task("lambda:invoke", FunctionName="charge:live"),
    "Queue": task("sqs:sendMessage", QueueUrl="https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"),
    "Ship": task("states:startExecution", StateMachineArn=arn("states", "stateMachine:ship")),
}
DEFINITION = {
    "States": {"All": {"Branches": [{"States": BRANCH}]}, "Tell": task("sns:publish", TopicArn=OLD)}
}


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("aws_sfn_state_machine", {"role_arn": ROLE, "definition": json.dumps(DEFINITION)}),
        ("AWS::StepFunctions::StateMachine", {"RoleArn": ROLE, "Definition": DEFINITION}),
        ("AWS::StepFunctions::StateMachine", {"RoleArn": ROLE, "DefinitionString": json.dumps(DEFINITION)}),
    ],
)
def test_a_plan_shows_what_its_definition_calls_at_any_depth(type, values):
    assert {ref.arn for says in SERVICES.types[type].slots(MACHINE, values) for ref in says.refs} == {
        *(ROLE, OLD, arn("sqs", "jobs"), arn("states", "stateMachine:ship")),
        *(arn("lambda", "function:charge"), arn("lambda", "function:charge:live")),
    }


class Account:
    """One state machine and two topics, under the engine."""

    account = "111122223333"

    def __init__(self, *, is_read):
        self.now, self.topics, self.definition = 1_772_442_000, {OLD, NEW}, None
        aws = self if is_read else None
        self.engine = Engine(store=SqliteStore(), services=SERVICES, clock=lambda: self.now, aws=aws)

    def call(self, service, region, operation, **params):
        if operation == "DescribeStateMachine":
            return {"definition": self.definition}
        if params["TopicArn"] not in self.topics:
            raise AwsError("sns:GetTopicAttributes", "NotFound", "")
        return {}

    def logged(self, service, name, /, **request):
        where = {"account": self.account, "region": "eu-west-1"}
        ingest(
            self.engine,
            [Call(id=str(self.now), at=self.now, service=service, name=name, request=request, **where)],
        )
        end = self.now + HOUR
        while self.now < end:
            progress = judge_due(self.engine)
            assert not progress.faults
            self.now = max(self.now, min(progress.next_due, end))

    def harms_of_deleting(self, topic):
        self.topics.remove(topic)
        self.logged("sns", "DeleteTopic", topicArn=topic)
        found = (each.finding for each in findings.everything(self.engine.store))
        return [(each.resource, each.affected) for each in found if each.severity != "info"]


@pytest.mark.parametrize(("moves_to", "deleted"), [(OLD, OLD), (NEW, OLD), (NEW, NEW)])
def test_a_hidden_definition_asks_for_a_read(moves_to, deleted):
    account = Account(is_read=True)
    account.definition = publishing(OLD)
    account.logged("states", "CreateStateMachine", name="orders", definition=HIDDEN)
    account.definition = publishing(moves_to)
    account.logged("states", "UpdateStateMachine", stateMachineArn=MACHINE, definition=HIDDEN)
    assert account.harms_of_deleting(deleted) == [(deleted, (MACHINE,))] * (moves_to == deleted)


@pytest.mark.parametrize(("update", "is_harm"), [({"definition": HIDDEN}, False), ({"roleArn": ROLE}, True)])
def test_without_a_read_a_hidden_value_keeps_the_slot_but_proves_no_harm(update, is_harm):
    account = Account(is_read=False)
    account.logged("states", "CreateStateMachine", name="orders", definition=publishing(OLD))
    account.logged("states", "UpdateStateMachine", stateMachineArn=MACHINE, **update)
    assert [use.workload for use in account.engine.graph().uses_at(OLD, account.now)] == [MACHINE]
    assert account.harms_of_deleting(OLD) == [(OLD, (MACHINE,))] * is_harm

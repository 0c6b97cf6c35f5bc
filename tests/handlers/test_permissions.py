"""Each function may make every AWS call that it makes, and nothing else."""

import importlib
import json
import re
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import Mock, patch

from botocore import xform_name
from botocore.client import BaseClient

from guardian.aws.install import BUS, PARAMETER
from guardian.engine.observe import observe
from guardian.handlers import ingest, sweep, work
from guardian.handlers.runtime import Runtime
from guardian.model.times import DAY, MINUTE
from guardian.services.iam.resource_policies import OF_A_RESOURCE
from guardian.store import resources, sweeps
from guardian.store.dynamo import DynamoStore
from guardian.store.sqlite import SqliteStore
from testkit.cases import case
from testkit.emulator import ACCOUNT, REGION, create_function, create_table
from testkit.templates import synthesize
from tests.handlers.deployment import CONTEXT, TICK, batch, start_trail

POPULATORS = sorted(Path(__file__).parents[2].glob("testkit/populate/[a-z]*.py"))
_POLLING = "Lambda polls the queue in the function's name"
_LOGGING = "Lambda writes the log in the function's name"
_EVERYWHERE = {"logs:CreateLogStream": _LOGGING, "logs:PutLogEvents": _LOGGING}
_CONSUMING = dict.fromkeys(("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"), _POLLING)
OWN_POLICIES = dict.fromkeys(OF_A_RESOURCE.actions, "Only once a role has lost a call on that resource")
_READING = {"lambda:ListTags": "GetFunction leaves the tags out without it"} | OWN_POLICIES
_ONLY_WORK = {
    "kms:Decrypt": "Secrets Manager opens the Slack secret",
    "dynamodb:ConditionCheckItem": "It guards the pruning of old facts, and this account has none",
}
NEEDED_BUT_NEVER_CALLED = {
    "ingest": _EVERYWHERE | _CONSUMING,
    "work": _EVERYWHERE | _CONSUMING | _READING | _ONLY_WORK,
    "sweep": _EVERYWHERE | _READING | {"cloudformation:ListStacks": "DescribeStacks needs it to list"},
}
_AS_ACTIONS = {
    "ListBuckets": "ListAllMyBuckets",
    "GetBucketNotificationConfiguration": "GetBucketNotification",
    "GetBucketEncryption": "GetEncryptionConfiguration",
}
_IN_A_TRANSACTION = {"Put": "PutItem", "Delete": "DeleteItem", "ConditionCheck": "ConditionCheckItem"}


def requests(client, operation, params):
    """The (action, resource) pairs that IAM would judge. `*` stands for a resource that is not Guardian's."""
    service, region = client.meta.service_model.signing_name, client.meta.region_name
    service = "cloudwatch" if service == "monitoring" else service
    prefix = f"arn:aws:{service}:{region}:{ACCOUNT}:"
    if operation == "TransactWriteItems":
        parts = (part for item in params["TransactItems"] for part in item.items())
        return {
            (f"dynamodb:{_IN_A_TRANSACTION[kind]}", f"{prefix}table/{of['TableName']}") for kind, of in parts
        }
    match service, params:
        case "dynamodb", {"TableName": table, "IndexName": index}:
            resource = f"{prefix}table/{table}/index/{index}"
        case "dynamodb", {"TableName": table}:
            resource = f"{prefix}table/{table}"
        case "dynamodb", {"RequestItems": tables}:
            resource = f"{prefix}table/{next(iter(tables))}"
        case ("sqs", {"QueueUrl": queue}) | ("sqs", {"QueueName": queue}):
            resource = prefix + queue.rpartition("/")[2]
        case "apigateway", _:
            http = client.meta.service_model.operation_model(operation).http
            labels = {name.lower(): value for name, value in params.items()}
            path = re.sub(r"{(\w+)}", lambda it: labels[it[1].replace("_", "").lower()], http["requestUri"])
            return {
                (f"apigateway:{http['method']}", f"arn:aws:apigateway:{region}::{path.removeprefix('/v2')}")
            }
        case "sns", {"TopicArn": resource}:
            pass
        case "secretsmanager", {"SecretId": name} if not name.startswith("arn:"):
            resource = f"{prefix}secret:{name}-a1B2c3"
        case "ssm", {"Name": name} if name.startswith("/aws/"):
            resource = f"arn:aws:ssm:{region}::parameter{name}"
        case "ssm", {"Name": name} if name == PARAMETER:
            resource = f"{prefix}parameter{name}"
        case "events", {"EventBusName": bus} if bus == BUS:
            resource = f"{prefix}rule/{bus}/{BUS}"
        case _:
            resource = "*"
    operation = operation.removesuffix("Batch") if service == "sqs" else operation
    return {(f"{service}:{_AS_ACTIONS.get(operation, operation)}", resource)}


class Recorder:
    """Runs the handlers in the template's environment, and notes their calls by function."""

    def __init__(self, template, monkeypatch):
        self.made, self.ahead, self.slowness, self._job = defaultdict(set), 0, 0, None
        self.runtime = Runtime.from_environment(template.environment("work"))
        self.runtime.clock = self._now
        for module in (ingest, work, sweep):
            monkeypatch.setattr(module, "deployed", lambda: self.runtime)
        for module in (work, sweep):
            monkeypatch.setattr(module, "_reader", lambda: self.runtime.aws)
        send = BaseClient._make_api_call

        def record(client, operation, params):
            if "guardian/" in (client.meta.config.user_agent_extra or ""):  # The shim makes calls too.
                self.note(client, operation, **params)
            return send(client, operation, params)

        monkeypatch.setattr(BaseClient, "_make_api_call", record)

    def note(self, client, operation, /, **params):
        self.made[self._job] |= requests(client, operation, params)
        return {}

    def _now(self):
        self.ahead += self.slowness
        return time.time() + self.ahead

    @contextmanager
    def running(self, job):
        self._job = job
        yield
        self._job = None

    def invoke(self, module, event=TICK):
        with self.running(module.__name__.rpartition(".")[2]):
            assert not (module.handler(event, CONTEXT) or {}).get("batchItemFailures")


class QuickTable(SqliteStore):
    """moto's DynamoDB would take minutes. Each write is also made to a client that only notes it."""

    def __init__(self, recorder):
        super().__init__()
        self.keys = set()
        client = Mock(meta=recorder.runtime.aws.client("dynamodb").meta)
        for operation in ("PutItem", "DeleteItem", "BatchWriteItem", "TransactWriteItems"):
            setattr(client, xform_name(operation), partial(recorder.note, client, operation))
        self._echo = DynamoStore(client, recorder.runtime.place.table)

    def write(self, puts=(), deletes=()):
        puts, deletes = list(puts), list(deletes)
        self._echo.write(puts, deletes)
        super().write(puts, deletes)

    def commit(self, puts=(), deletes=(), *, expect):
        start = resources.partition("")
        partitions = (row.key.partition for row in puts)
        self.keys |= {name.removeprefix(start) for name in partitions if name.startswith(start)}
        self._echo.commit(puts, deletes, expect=expect)
        return super().commit(puts, deletes, expect=expect)


def use_the_table(recorder, shimmed):
    """An incident up to its alerts, and a sweep."""
    shimmed.deny("iam:*")  # The sample's resources are not in this account, so its alert goes unconfirmed.
    shimmed.deny("lambda:*")
    recorder.invoke(ingest, batch(*case("role-deleted-update-fails").events))
    for wait in (0, 2 * MINUTE, 6 * MINUTE, MINUTE):
        recorder.ahead += wait
        recorder.invoke(work)
    shimmed.allow()
    with patch.object(sweep, "SWEEPING", 0):  # It leaves a journal of one row.
        recorder.invoke(sweep)
    recorder.ahead += sweep.SCHEDULE
    recorder.invoke(sweep)


def read_one_of_everything(recorder, shimmed):
    shimmed.clock = count(time.time()).__next__  # Events of one second have no order.
    for path in POPULATORS:
        importlib.import_module(f"testkit.populate.{path.stem}").populate(shimmed)
    for name in ("ledger", "audit"):
        create_table(shimmed.client("dynamodb"), name)
    create_function(shimmed, "auditor", Environment={"Variables": {"TABLE": "audit"}})
    recorder.ahead = max(recorder.ahead, shimmed.clock() - time.time() + MINUTE)
    with QuickTable(recorder) as store:
        recorder.runtime.store = store
        recorder.invoke(ingest, batch(*shimmed.events()))
        recorder.slowness = 0.5  # So that the sweep takes several runs, and keeps a journal.
        for _ in range(20):
            recorder.invoke(sweep)
            recorder.ahead += sweep.SCHEDULE
        assert sweeps.status(store).last_finished
        recorder.slowness = 0
        # Any of them may turn up in a verdict, which work then confirms with this read.
        engine = recorder.runtime.engine(aws=recorder.runtime.aws)
        with recorder.running("work"):
            for key in sorted(store.keys):
                observe(engine, engine.graph().arn(key))
        recorder.invoke(work)
        lose_two_old_tables(recorder, shimmed)


def lose_two_old_tables(recorder, shimmed):
    """The work function hears of one. The sweep finds that the other, which a function mentions, has gone."""
    recorder.ahead += 8 * DAY
    shimmed.clock = lambda: time.time() + recorder.ahead
    shimmed.forget()
    shimmed.client("dynamodb").delete_table(TableName="ledger")
    shimmed.upstream.client("dynamodb").delete_table(TableName="audit")
    recorder.invoke(ingest, batch(*shimmed.events()))
    for module in (sweep, work):
        recorder.ahead += 2 * MINUTE
        recorder.invoke(module)


def test_the_policies_are_exactly_what_the_functions_use(shimmed, installed, slack, monkeypatch):
    template = synthesize(slack.toml)[REGION]
    shimmed.client("sqs", "us-east-1").create_queue(QueueName="guardian-dead-letters")
    start_trail(shimmed)
    shimmed.client("cloudtrail").stop_logging(Name="all")  # Its alert looks for a subscriber.
    for letter in (json.dumps(case("role-deleted-update-fails").events[0]), "not an event"):
        shimmed.client("sqs").send_message(QueueUrl=installed.dead_letter_queue_url, MessageBody=letter)
    monkeypatch.setattr("guardian.ops.redrive._POLL_SECONDS", 0)
    recorder = Recorder(template, monkeypatch)
    use_the_table(recorder, shimmed)
    read_one_of_everything(recorder, shimmed)

    refused, unused = {}, {}
    for job, implicit in NEEDED_BUT_NEVER_CALLED.items():
        made = recorder.made[job]
        refused[job] = sorted(request for request in made if not template.allows(job, *request))
        unused[job] = sorted(template.actions(job) - {action for action, _ in made} - set(implicit))
    assert not any([*refused.values(), *unused.values()]), json.dumps({"refused": refused, "unused": unused})

"""Event source mappings, and the queues that they read."""

from testkit.recorded.sqs import queue_url
from tests.simulation.account import arn, name_of
from tests.simulation.services import LATER, iam
from tests.simulation.services.dynamodb import Table
from tests.simulation.services.lambda_ import Function

_MAPPINGS = arn("lambda", "event-source-mapping:")


def create_queue(account, name):
    account.put(arn("sqs", name))
    account.called("sqs", "CreateQueue", {"QueueName": name})
    return arn("sqs", name)


def delete_queue(account, queue):
    account.drop(queue)
    account.called("sqs", "DeleteQueue", {"QueueUrl": queue_url(name_of(queue))})
    _stay_enabled(account)


def _stay_enabled(account):
    """Lambda may be slow to disable a mapping that has lost its queue or function. Here it never does."""
    for mapping in account.under(_MAPPINGS):
        if mapping.live:
            account.shows(mapping.arn, Enabled=True, State="Enabled", StateTransitionReason="USER_INITIATED")


class Mapping:
    def __init__(self, account, name, source):
        self.account, self.arn = account, f"{_MAPPINGS}00000000-0000-4000-8000-{account.new_id():0>12}"
        if not account.get(arn("lambda", f"function:{name}")):
            self.function = Function(account, name, iam.create_role(account, name))
        needs = (source,) if ":sqs:" in source else ()
        account.put(
            self.arn,
            live=True,
            needs=needs,
            warns=(arn("lambda", f"function:{name}"),),
            source=source,
        )
        self._called("Create", {"FunctionName": name, "EventSourceArn": source})

    def _called(self, verb, request):
        reply = {"UUID": name_of(self.arn), "EventSourceArn": self.account.get(self.arn).source}
        self.account.called("lambda", f"{verb}EventSourceMapping", request, reply)

    def switch(self, *, on):
        self.account.change(self.arn, live=on)
        self._called("Update", {"UUID": name_of(self.arn), "Enabled": on})

    def lose_its_function(self):
        """It stays enabled, with nobody to deliver to."""
        self.function.delete()
        _stay_enabled(self.account)
        self.account.change(self.arn, needs=())

    def delete(self):
        self._called("Delete", {"UUID": name_of(self.arn)})
        self.account.drop(self.arn)


def _on_stream(account, name, table):
    mapping = Mapping(account, name, table.stream)
    table.readers.append(mapping.arn)
    return mapping


def queue_deleted(account, rng, name):
    queue = create_queue(account, name)
    mapping = Mapping(account, name, queue)
    yield LATER
    is_paused = rng.random() < 0.3
    if is_paused:
        mapping.switch(on=False)
    delete_queue(account, queue)
    yield rng.choice((0, 5, LATER, LATER))
    if is_paused:
        mapping.switch(on=True)
    elif rng.random() < 0.5:
        mapping.delete()
    else:
        create_queue(account, name)


def mapping_outlives_its_function(account, rng, name):
    queue = create_queue(account, name)
    mapping = Mapping(account, name, queue)
    yield LATER
    mapping.lose_its_function()
    yield rng.choice((0, 5))
    delete_queue(account, queue)


def stream_replaced(account, rng, name):
    table = Table(account, name)
    mapping = _on_stream(account, name, table)
    yield LATER
    if rng.random() < 0.5:
        table.switch_stream(on=False)
        yield 10
        table.switch_stream(on=True)
    else:
        table.delete()
        yield 10
        table = Table(account, name)
    yield rng.choice((5, LATER))
    _on_stream(account, name, table)
    mapping.delete()


STORIES = (queue_deleted, mapping_outlives_its_function, stream_replaced)

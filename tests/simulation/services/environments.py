"""Functions whose variables name a queue, which no event shows."""

from testkit.environments import SECRETS
from testkit.recorded.sqs import queue_url
from tests.simulation.account import name_of
from tests.simulation.services import LATER, iam, mappings
from tests.simulation.services.lambda_ import Function

SPELLINGS = {"arn": str, "url": lambda queue: queue_url(name_of(queue)), "name": name_of}


def create_queue(account, name):
    queue = mappings.create_queue(account, name)
    account.change(queue, is_unlisted=True)  # Once it has gone, a value that names it is only a text.
    return queue


class Sender(Function):
    def __init__(self, account, name, queue, spelling="url"):
        super().__init__(account, name, iam.create_role(account, name), has_variables=True)
        self.spelling = SPELLINGS[spelling]
        self.send_to(queue)

    def send_to(self, queue):
        environment = {"Variables": SECRETS | {"JOBS": self.spelling(queue)}}
        self._called("UpdateFunctionConfiguration", {"Environment": {}}, self._reply(self.now.role))
        self.account.shows(self.arn, Environment=environment)
        self._changed(warns=(queue,))


def queue_in_a_variable(account, rng, name):
    old = create_queue(account, f"{name}-jobs")
    sender = Sender(account, name, old, rng.choice(("arn", "url")))
    yield LATER
    new = create_queue(account, f"{name}-jobs-v2")
    steps = [lambda: mappings.delete_queue(account, old), lambda: sender.send_to(new)]
    for step in rng.sample(steps, len(steps)):
        step()
        yield rng.choice((0, 1, 6, LATER))


STORIES = (queue_in_a_variable,)

"""No list shows a failure destination, and a check must not read every function of a large account."""

from functools import partial

import pytest

from guardian.aws import BotoAws, Pacer
from guardian.model.errors import AwsError
from guardian.store import resources, sweeps
from guardian.store.sqlite import SqliteStore
from testkit.emulator import create_function, create_role
from testkit.plans import Plan, arn

QUEUE = arn("sqs", "orders-failed")
PACED = BotoAws.for_a_person


class Crowd:
    """Adds idle functions to the emulator's, and throttles Lambda on request."""

    def __init__(self):
        self.size, self.throttles, self.calls, self.now = 0, 0, [], 0

    def sleep(self, seconds):
        self.now += seconds

    def send(self, real, aws, service, region, operation, params):
        self.calls.append(operation)
        if service == "lambda" and self.throttles:
            self.throttles -= 1
            raise AwsError(f"lambda:{operation}", "TooManyRequestsException", "Rate exceeded")
        if params.get("FunctionName", "").startswith("idle-"):
            return {"FunctionEventInvokeConfigs": []}
        if operation != "ListFunctions" or (start := int(params.get("Marker", 0))) >= self.size:
            return real(aws, service, region, operation, {k: v for k, v in params.items() if k != "Marker"})
        names = (arn("lambda", f"function:idle-{n}") for n in range(start, start + 50))
        page = [{"FunctionArn": each, "Role": arn("iam", "role/idle")} for each in names]
        return {"Functions": page, "NextMarker": str(start + 50)}


@pytest.fixture
def crowd(shimmed, monkeypatch):
    crowd, real = Crowd(), BotoAws._send
    monkeypatch.setattr(BotoAws, "for_a_person", PACED)
    monkeypatch.setattr(BotoAws, "_send", lambda *call: crowd.send(real, *call))
    monkeypatch.setattr("guardian.aws.boto.Pacer", partial(Pacer, clock=lambda: crowd.now, sleep=crowd.sleep))
    return crowd


@pytest.fixture
def deleting(check, shimmed):
    url = shimmed.client("sqs").create_queue(QueueName="orders-failed")["QueueUrl"]
    values = {"arn": QUEUE, "name": "orders-failed", "id": url, "url": url}
    return lambda: check(Plan().delete("aws_sqs_queue.failed", values), offline=False)


def sender(shimmed, name):
    create_function(shimmed, name, create_role(shimmed, name))
    shimmed.client("lambda").put_function_event_invoke_config(
        FunctionName=name, DestinationConfig={"OnFailure": {"Destination": QUEUE}}
    )
    return arn("lambda", f"function:{name}")


def test_an_unused_queue_among_5000_functions_takes_at_most_200_paced_calls(crowd, deleting):
    crowd.size = 5000
    result = deleting()
    [left] = result["summary"]["not_checked"]
    assert (result["status"], left["why"]) == (0, "closed")
    assert "Only 75 of the 5,000 functions" in left["reason"]
    assert len(crowd.calls) <= 200
    assert crowd.now > 0


@pytest.mark.parametrize(("size", "name", "gaps"), [(150, "zebra", 0), (5000, "take-orders", 1)])
def test_a_sender_is_found_among_few_or_by_its_name(crowd, deleting, shimmed, size, name, gaps):
    crowd.size, function = size, sender(shimmed, name)
    result = deleting()
    assert [each["affected"] for each in result["findings"]] == [[function]]
    assert len(result["summary"]["not_checked"]) == gaps


def test_the_deployed_record_says_whom_to_ask(crowd, deleting, shimmed, monkeypatch):
    crowd.size, function = 5000, sender(shimmed, "zebra")
    swept = sweeps.SweepStatus(first_judged=1, regions=("eu-west-1",), kinds=("function",))
    with SqliteStore() as record:
        record.write([sweeps.row_of(swept), resources.dependant_row(QUEUE, "user", function, QUEUE)])
        monkeypatch.setattr("guardian.engine.suspects.Suspects._record", record)
        result = deleting()
    assert [each["affected"] for each in result["findings"]] == [[function]]
    assert (result["summary"]["not_checked"], len(crowd.calls) < 135) == ([], True)


@pytest.mark.parametrize(("throttles", "status"), [(20, 0), (10**6, 3)])
def test_a_throttle_is_waited_out_unless_it_never_ends(crowd, deleting, throttles, status):
    crowd.size, crowd.throttles = 100, throttles
    assert deleting()["status"] == status

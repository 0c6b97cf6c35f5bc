"""The rows of `bench.crowding` for `guardian check`, on a plan that deletes one unused queue."""

import io
import json
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from bench.account import Account
from bench.figures import Figure, offline_environment
from guardian import cli
from guardian.aws import BotoAws, Pacer
from guardian.aws.pacing import QUOTAS, quota_of
from guardian.model.errors import AwsError
from testkit.deploys import ACCOUNT, REGION, Function
from testkit.plans import Plan

_QUEUE = f"arn:aws:sqs:{REGION}:{ACCOUNT}:unused"
_URL = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/unused"
_MOST_CALLS = 200
_PER_CALL = 0.01
"""Seconds. The check reads on several threads, so its calls can come this fast."""


class _Region:
    """It has no Guardian, so no record to ask. Lambda refuses calls beyond `spare` in each second."""

    def __init__(self, functions: int, spare: float) -> None:
        self.now, self.calls, self.refused = 0.0, 0, 0
        self._account, self._spare, self._lock = Account(), spare, threading.RLock()
        self._taken: dict[int, int] = defaultdict(int)
        for n in range(functions):
            self._account.plan(0, Function(f"app-{n}").define())

    def sleep(self, seconds: float) -> None:
        with self._lock:
            self.now += seconds

    def send(self, service: str, region: str, operation: str, params: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            return self._answer(service, region, operation, params)

    def _answer(self, service: str, region: str, operation: str, params: dict[str, Any]) -> dict[str, Any]:
        self.calls += 1
        self.sleep(_PER_CALL)
        if quota_of(service, operation) == "lambda":
            self._taken[int(self.now)] += 1
            if self._taken[int(self.now)] > self._spare:
                self.refused += 1
                raise AwsError(f"lambda:{operation}", "TooManyRequestsException", "Rate exceeded")
        match operation:
            case "GetCallerIdentity":
                return {"Account": ACCOUNT, "Arn": f"arn:aws:iam::{ACCOUNT}:user/deployer"}
            case "GetParameter":
                raise AwsError("ssm:GetParameter", "ParameterNotFound", params["Name"])
            case "GetQueueUrl":
                return {"QueueUrl": _URL}
            case "GetQueueAttributes":
                return {"Attributes": {"QueueArn": _QUEUE, "CreatedTimestamp": "1"}}
        return self._account.answer(self.now, service, region, operation, params)


def unused_queue(functions: int, spare: float, scale: float) -> Figure:
    functions = round(functions * scale)
    region, printed = _Region(functions, spare), io.StringIO()
    plan = Plan().delete("aws_sqs_queue.unused", {"arn": _QUEUE, "name": "unused", "id": _URL, "url": _URL})
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, offline_environment() | {"AWS_REGION": REGION}, clear=True),
        patch.object(BotoAws, "_send", region.send),
        patch("guardian.aws.boto.Pacer", partial(Pacer, clock=lambda: region.now, sleep=region.sleep)),
        redirect_stdout(printed),
    ):
        status = _status_of("check", str(plan.write(Path(folder) / "plan.json")), "--format", "json")
    answered = region.calls - region.refused
    return Figure(
        f"the check of an unused queue's delete among {functions:,} functions, "
        f"where Lambda takes {spare} calls a second",
        f"**{answered} calls, exit {status}**; {region.refused} more throttled",
        target=f"at most {_MOST_CALLS} calls; exit 0",
        is_met=answered <= _MOST_CALLS and status == 0 and not json.loads(printed.getvalue())["findings"],
    )


def _status_of(*arguments: str) -> object:
    try:
        cli.main(list(arguments))
    except SystemExit as ended:
        return ended.code or 0
    return 0


ROWS: dict[str, Callable[[float], Figure]] = {
    "check": partial(unused_queue, 5000, QUOTAS["lambda"]),
    "throttled-check": partial(unused_queue, 200, 2),
}

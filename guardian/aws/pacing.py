"""Keeps reads to a share of each API quota, since deploys draw on the same one."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from guardian.model.times import Clock

# Requests a second, for an account and region. `service:Operation` has a quota to itself, and the
# service's other calls share one. The figures for API Gateway, CloudTrail and Lambda are AWS's;
# the rest are low guesses.
QUOTAS = {
    "apigateway": 5,  # With the next, it has one quota of 10.
    "apigatewayv2": 5,
    "autoscaling": 10,
    "cloudtrail:LookupEvents": 2,
    "dynamodb": 100,
    "dynamodb:ListTagsOfResource": 10,
    "ec2": 10,
    "ecr": 10,
    "ecs": 20,
    "eks": 10,
    "elbv2": 10,
    "iam": 20,
    "kms": 100,
    "lambda": 15,
    "lambda:GetFunction": 100,
    "lambda:GetPolicy": 15,
    "s3": 100,
    "sagemaker": 5,
    "sagemaker:DescribeEndpoint": 5,
    "sagemaker:DescribeEndpointConfig": 5,
    "sagemaker:DescribeModel": 5,
    "secretsmanager": 50,
    "sqs": 50,
}
UNLISTED_QUOTA = 10
SHARE = 0.2
_SLOWEST = 16
_RECOVERY = 0.9


def quota_of(service: str, operation: str) -> str:
    action = f"{service}:{operation}"
    return action if action in QUOTAS else service


@dataclass
class _Lane:
    interval: float
    lead: float
    """How far calls may run ahead of the steady rate."""
    next_at: float = float("-inf")
    slowdown: float = 1
    refused_since: float | None = None


class Pacer:
    """A token bucket for each quota. An idle one saves up `burst_seconds` of its share.

    A throttled call is worth another try until its quota has refused every call for `patience` seconds.
    """

    def __init__(
        self,
        share: float = SHARE,
        *,
        burst_seconds: float = 3,
        patience: float = 0,
        clock: Clock = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        if not 0 < share <= 1:
            raise ValueError(f"a share of a quota is above 0 and at most 1, not {share}")
        self._share = share
        self._burst_seconds = burst_seconds
        self._patience = patience
        self._clock = clock
        self._sleep = sleep
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._lock = threading.Lock()

    def wait(self, service: str, region: str, operation: str) -> None:
        """Return when it is this call's turn."""
        with self._lock:
            lane, now = self._lane(service, region, operation), self._clock()
            turn = max(lane.next_at, now)
            lane.next_at = turn + lane.interval * lane.slowdown
            lane.slowdown = max(1, lane.slowdown * _RECOVERY)
        if (delay := turn - lane.lead - now) > 1e-9:
            self._sleep(delay)

    def throttled(self, service: str, region: str, operation: str) -> None:
        """Halve the rate and give up the burst. Each later call wins a little back."""
        with self._lock:
            lane = self._lane(service, region, operation)
            lane.slowdown = min(2 * lane.slowdown, _SLOWEST)
            lane.next_at = max(lane.next_at, self._clock() + lane.lead + lane.interval * lane.slowdown)

    def is_worth_retrying(self, service: str, region: str, operation: str, *, was_refused: bool) -> bool:
        """Tell it how each call ended."""
        with self._lock:
            lane, now = self._lane(service, region, operation), self._clock()
            if not was_refused or lane.refused_since is None:
                lane.refused_since = now if was_refused else None
            return lane.refused_since is not None and now < lane.refused_since + self._patience

    def _lane(self, service: str, region: str, operation: str) -> _Lane:
        quota = quota_of(service, operation)
        if (quota, region) not in self._lanes:
            interval = 1 / (self._share * QUOTAS.get(quota, UNLISTED_QUOTA))
            self._lanes[quota, region] = _Lane(interval, max(0, self._burst_seconds - interval))
        return self._lanes[quota, region]

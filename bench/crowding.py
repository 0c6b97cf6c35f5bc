"""One busy resource must not delay its own alert, or another's.

python -m bench.crowding [ROW ...] [--scale 0.1] runs some rows, or smaller crowds. A miss exits with 1.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from random import Random

from bench import causes, crowded_check
from bench.causes import ON_TIME
from bench.figures import Figure, table
from bench.stack import BATCH, DELIVERY, PER_TABLE_REQUEST, Stack, event_of
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.store import findings
from testkit.deploys import ACCOUNT, REGION, Function, Step, create_role, delete_role, role_arn
from testkit.histories import grant
from testkit.trails import START

_AT = START + HOUR + 10
"""When the crowd stirs. Three hours on, the next sweep is still not due."""
_GIVE_UP = 10 * MINUTE
_SLOW_REQUEST = 0.02
_IMAGES_AN_EVENT = 100
_SHARED, _BYSTANDER = "shared", "bystander-v1"
_KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"


def harmless_change(scale: float) -> Figure:
    users = _scaled(5000, scale)
    with _account(_functions(users), _SLOW_REQUEST) as stack:
        _send(stack, _AT, grant("Attach", _SHARED, 1))
        delay = _bystanders_delay(stack)
        stack.run_until(_AT + _GIVE_UP)
    read = {found[0] for each in stack.metered.partitions_read if (found := re.search(r"crowd-\d+", each))}
    quiet, idle = _quiet(_SLOW_REQUEST)
    # Listing the users is reading them too, so the items may exceed a quiet account's by only a few.
    is_unread = not read and stack.counts["items read"] <= idle["items read"] + 100
    return Figure(
        f"a policy is attached to a role that {users:,} functions share, at 20 ms a request",
        f"**{len(read):,} users read, another alert {_after(delay)}**; {_cost(stack.counts)}",
        f"{_after(quiet)} in a quiet account",
        "no user read; on time",
        is_unread and delay <= quiet + ON_TIME,
    )


def deleted_role(scale: float) -> Figure:
    users = _scaled(5000, scale)
    what = f"a role that {users:,} functions share is deleted"
    # Each function's published version is affected too.
    return _deleted(what, _functions(users), 2 * users, role_arn(_SHARED), delete_role(_SHARED))


def deleted_key(scale: float) -> Figure:
    users = _scaled(5000, scale)
    arn = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:crowd-{{}}-AbCdEf"
    secrets = (
        Step(
            "secretsmanager", "CreateSecret", {"name": f"crowd-{n}", "kmsKeyId": _KEY}, {"arn": arn.format(n)}
        )
        for n in range(users)
    )
    deletion = Step("kms", "ScheduleKeyDeletion", {"keyId": _KEY, "pendingWindowInDays": 7})
    return _deleted(f"a key under {users:,} secrets is deleted", secrets, users, _KEY, [deletion])


def _deleted(what: str, crowd: Iterable[Step], affected: int, target: str, steps: Sequence[Step]) -> Figure:
    with _account(crowd) as stack:
        _send(stack, _AT, *steps)
        other = _bystanders_delay(stack)
        delay = _delay(stack, target, _AT)
        while (listed := _affected(stack, target)) < affected and stack.now < _AT + 3 * _GIVE_UP:
            stack.run_until(stack.now + MINUTE)
    quiet, _ = _quiet()
    return Figure(
        what,
        f"**alerted {_after(delay)}, another alert {_after(other)}**; "
        f"{listed:,} affected by {stack.now - _AT:.0f} s; {_cost(stack.counts)}",
        f"{_after(quiet)} in a quiet account",
        "within 90 s; on time; all affected within 30 minutes",
        delay <= 90 and other <= quiet + ON_TIME and listed == affected,
    )


def expired_images(scale: float) -> Figure:
    images, random = _scaled(10_000, scale), Random(2)
    starts = range(0, images, _IMAGES_AN_EVENT)
    events = [_expiry(random, range(start, min(start + _IMAGES_AN_EVENT, images))) for start in starts]
    with _account(()) as stack:
        for start in range(0, len(events), BATCH):
            stack.deliver(_AT + DELIVERY, events[start : start + BATCH])
        delay = _bystanders_delay(stack)
        stack.run_until(_AT + 3 * HOUR)
    quiet, idle = _quiet(lasting=3 * HOUR)
    each = (stack.counts["table requests"] - idle["table requests"]) / images
    return Figure(
        f"a lifecycle policy expires {images:,} unused images",
        f"**another alert {_after(delay)}, {each:.1f} requests an image**; {_cost(stack.counts)}",
        f"{_after(quiet)} in a quiet account",
        "on time; at most 4 an image",
        delay <= quiet + ON_TIME and each <= 4 and len(stack.alerts) == 1,
    )


def _expiry(random: Random, numbers: range) -> dict[str, object]:
    images = (
        {"digest": f"sha256:{n:064x}", "tagStatus": "Tagged", "tagList": [f"build-{n}"]} for n in numbers
    )
    actions = [{"lifecycleEventImage": image, "rulePriority": 1} for image in images]
    event = event_of(random, _AT, Step("ecr", "PolicyExecutionEvent", {}))
    event["detail"] |= {
        "eventType": "AwsServiceEvent",
        "userIdentity": {"accountId": ACCOUNT, "invokedBy": "AWS Internal"},
        "requestParameters": None,
        "serviceEventDetails": {"repositoryName": "builds", "lifecycleEventImageActions": actions},
    }
    return event | {"detail-type": "AWS Service Event via CloudTrail"}


def restless_role(scale: float) -> Figure:
    users, apart = _scaled(200, scale), 1.5
    trust = create_role(_SHARED)[0].request["assumeRolePolicyDocument"]
    saved = Step("iam", "UpdateAssumeRolePolicy", {"roleName": _SHARED, "policyDocument": trust})
    with _account(_functions(users)) as stack:
        _send(stack, _AT, delete_role(_SHARED)[0])
        for number in range(1, int(_GIVE_UP / apart)):
            _send(stack, _AT + number * apart, saved)
        delay = _delay(stack, role_arn(_SHARED), _AT)
    return Figure(
        f"a stripped role with {users:,} users gets an event every {apart} s",
        f"**alerted {_after(delay)}**; {_cost(stack.counts)}",
        f"{_after(_quiet()[0])} in a quiet account",
        "within 120 s",
        delay <= 120,
    )


def frequent_deploys(scale: float) -> Figure:
    few = _scaled(18, scale)
    idle = _deploys(0)
    base, many = (_deploys(times) - idle for times in (few, 10 * few))
    ratio = many["items read"] / base["items read"]
    return Figure(
        f"one function is deployed {10 * few} times in half an hour",
        f"**{ratio:.1f}x the items**; {_cost(many)}",
        f"{base['items read']:,} items for {few}",
        "at most 15x",
        ratio <= 15,
    )


def _deploys(times: int) -> Counter[str]:
    function = Function("api")
    with _account(function.create()) as stack:
        for number in range(times):
            for second, step in enumerate(function.update_code()):
                _send(stack, _AT + number * 30 * MINUTE / times + second, step)
        stack.run_until(_AT + 3 * HOUR)
    assert not stack.alerts, stack.alerts
    return stack.counts


@contextmanager
def _account(crowd: Iterable[Step], per_request: float = PER_TABLE_REQUEST) -> Iterator[Stack]:
    """The crowd, and a function that has nothing to do with it, swept and at rest."""
    with Stack(chain(crowd, Function("bystander").create()), per_request) as stack:
        stack.set_up_until(_AT)
        assert not stack.alerts, stack.alerts
        yield stack


def _functions(number: int) -> Iterator[Step]:
    role = create_role(_SHARED)
    yield from role
    for n in range(number):
        yield from Function(f"crowd-{n}", role=_SHARED).create()[len(role) :]


def _send(stack: Stack, at: float, *steps: Step) -> None:
    stack.deliver(at + DELIVERY, [stack.call(at, step) for step in steps])


def _bystanders_delay(stack: Stack) -> float:
    """Its role is stripped just after the crowd stirs."""
    _send(stack, _AT + 5, delete_role(_BYSTANDER)[0])
    return _delay(stack, role_arn(_BYSTANDER), _AT + 5)


@cache
def _quiet(per_request: float = PER_TABLE_REQUEST, lasting: float = _GIVE_UP) -> tuple[float, Counter[str]]:
    with _account((), per_request) as stack:
        delay = _bystanders_delay(stack)
        stack.run_until(_AT + lasting)
    return delay, stack.counts


def _delay(stack: Stack, resource: str, since: float) -> float:
    """Run until a confirmed alert on the resource is out."""
    while True:
        for alert, at in zip(stack.alerts, stack.alerted_at, strict=True):
            if alert.get("resource") == resource and alert["confirmed"]:
                return at - since
        if stack.now >= since + _GIVE_UP:
            return NEVER
        stack.run_until(stack.now + 5)


def _affected(stack: Stack, resource: str) -> int:
    found = (record.finding for record in findings.everything(stack.table))
    return max((each.affected_total for each in found if each.resource == resource), default=0)


def _scaled(number: int, scale: float) -> int:
    return max(1, round(number * scale))


def _after(delay: float) -> str:
    return f"after {delay:.0f} s" if delay < NEVER else f"not within {_GIVE_UP:.0f} s"


def _cost(counts: Counter[str]) -> str:
    killed = f", {counts['killed']} runs killed" if counts["killed"] else ""
    return f"{counts['table requests']:,} requests, {counts['items read']:,} items{killed}"


ROWS: dict[str, Callable[[float], Figure]] = {
    "harmless": harmless_change,
    "role": deleted_role,
    "key": deleted_key,
    "images": expired_images,
    "restless": restless_role,
    "deploys": frequent_deploys,
    **causes.ROWS,
    **crowded_check.ROWS,
}


def figures(names: Iterable[str] = ROWS, scale: float = 1) -> Iterator[Figure]:
    # AWS's quotas forbid the sweep's target, and its row says by how much.
    return (ROWS[name](scale)._replace(must_hold=name != "sweep") for name in names)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.crowding")
    parser.add_argument("names", nargs="*", metavar="ROW", help=f"only these: {', '.join(ROWS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each crowd")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}. Choose from {', '.join(ROWS)}.")
    measured = list(figures(options.names or ROWS, options.scale))
    print(table(measured))
    return int(any(figure.must_hold and not figure.is_met for figure in measured))


if __name__ == "__main__":
    sys.exit(main())

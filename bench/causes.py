"""The rows of `bench.crowding` in which many things break at once, with Slack and PagerDuty configured.

A bystander is another AWS session of the crowd's own role, unless a row says otherwise. A failed update is
the least favoured harm, since it takes several judgements and each waits its turn. No one moment is the worst
for every crowd, so several bystanders come in turn, and the latest counts.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from random import Random

import msgspec

from bench.figures import Figure
from bench.stack import DELIVERY, Stack
from guardian.aws.pacing import QUOTAS, SHARE
from guardian.handlers import sweep
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.settings import Settings
from guardian.store import sweeps
from testkit.deploys import REGION, Function, Step, create_role, delete_role, role_arn
from testkit.trails import START

ON_TIME = 30
"""By how many seconds an alert may come later than in a quiet account."""

_AT = START + HOUR + 10
_GIVE_UP = 15 * MINUTE
_PEOPLE = {"slack": {"ops": {"secret": "slack"}}, "pagerduty": {"oncall": {"secret": "pagerduty"}}}
_REGIONS = [REGION, "us-east-1", "us-west-2", "eu-central-1"]
_MOMENTS = [_AT + 5 + 37 * n for n in range(6)]
"""From a crowd's start until its backlog is judged, each at another second of the work function's minute."""
_BYSTANDERS = [f"bystander-{n}" for n in range(len(_MOMENTS))]
_OTHER_SESSION, _OTHER_ROLE = "deployer/person-{}", "admin/person-{}"

Harm = Callable[[Stack, str, float, str], str]
"""Harms a function at a time, as ROLE/SESSION. Returns the ARN that the alert will name."""


def throttled_reads(scale: float) -> Figure:
    roles = round(300 * scale)
    with _account(roles) as stack:
        stack.fails = lambda service: service in ("iam", "lambda")
        slowest = max(_delays(stack, _delete_roles(stack, roles, MINUTE)))
    return Figure(
        f"{roles} roles are deleted in use while every read is throttled",
        f"**the slowest alert after {slowest:.0f} s**; {stack.counts['iam calls']} calls to IAM",
        target="all within 10 minutes",
        is_met=slowest <= 10 * MINUTE and not any(each["confirmed"] for each in stack.alerts),
    )


def many_harms(scale: float) -> Figure:
    roles = round(500 * scale)
    with _account(roles) as stack:
        deleted = _delete_roles(stack, roles, MINUTE)
        late = _lateness(stack, _fail_an_update)
        slowest = max(_delays(stack, deleted))
        pages = len({event["dedup_key"] for _, to, event in stack.posts if to == "pagerduty"})
    return Figure(
        f"{roles} roles are deleted in use in a minute",
        f"**another's alert {late:+.0f} s, {pages - len(_BYSTANDERS)} page for the deploy**; "
        f"its last alert after {slowest:.0f} s",
        target="on time; one page for each, and every finding on SNS",
        is_met=late <= ON_TIME and pages == 1 + len(_BYSTANDERS) and slowest < NEVER,
    )


def healthy_deploy(scale: float) -> Figure:
    functions = round(1000 * scale)
    with _account(functions) as stack:
        for n in range(functions):
            _send(stack, _AT + n * 0.2, _updating(Function(f"app-{n}"), "InProgress"))
            stack.account.plan(_AT + n * 0.2 + 5, Function(f"app-{n}").upload())
        late = _lateness(stack, _fail_an_update)
    is_quiet = len(stack.alerts) == len(_BYSTANDERS)
    return _on_time(f"{functions:,} functions are redeployed, healthily", late, is_quiet)


def slack_backlog(scale: float) -> Figure:
    """The critical comes as Slack returns, when the backoff is at its longest."""
    roles = max(round(300 * scale), 8)
    back = _AT + 3 * roles + 10 * MINUTE
    with _account(roles) as stack:
        stack.fails = lambda service: service == "slack" and stack.now < back
        _delete_roles(stack, roles, 3 * roles, by="deployer/run-{}")
        late = _lateness(stack, _strip_a_role, [back - MINUTE])
        stack.run_until(back + _GIVE_UP)
        posts = [json.dumps(payload) for _, to, payload in stack.posts if to == "slack"]
    return Figure(
        f"Slack is down while {roles} findings of separate AWS sessions queue",
        f"**a new critical {late:+.0f} s, {len(posts)} messages**",
        target="on time; the backlog summed up",
        is_met=late <= ON_TIME and len(posts) == 2 and any(f"{roles} findings" in each for each in posts),
    )


def table_faults(scale: float) -> Figure:
    roles, random = max(round(20 * scale), 3), Random(1)
    with _account(roles) as stack:
        stack.fails = lambda service: service == "table" and random.random() < 0.05
        slowest = max(_delays(stack, _delete_roles(stack, roles, 10 * roles)))
    return Figure(
        f"{roles} roles are deleted in use while 5% of table requests fail",
        f"**the slowest alert after {slowest:.0f} s**",
        target="within 300 s",
        is_met=slowest <= 300,
    )


def many_sessions(scale: float) -> Figure:
    """Sharing among sessions alone would give the bystander one turn in five hundred."""
    roles = round(500 * scale)
    with _account(roles) as stack:
        _delete_roles(stack, roles, MINUTE, by="deployer/job-{}")
        late = _lateness(stack, _fail_an_update, by=_OTHER_ROLE)
    return _on_time(f"one role deletes {roles} roles in use, each in an AWS session of its own", late)


def new_users(scale: float) -> Figure:
    """Each new function wakes the role, which could put it at the end of the deploy's line every time."""
    functions = round(1000 * scale)
    with _account(0) as stack:
        for n in range(functions):
            created = Function(f"new-{n}", role=f"{_BYSTANDERS[0]}-v1").define()
            running = (created.response or {}) | {"lastUpdateStatus": "InProgress"}
            _send(stack, _AT + n * 0.2, created._replace(response=running))
            stack.account.plan(_AT + n * 0.2 + 5, created)
        late = _lateness(stack, _strip_a_role, [_AT + functions * 0.05])
    return _on_time(
        f"a role is stripped while another deploy makes {functions:,} functions that use it", late
    )


def first_sweep(functions: int, scale: float) -> Figure:
    """The stripped role's function is the last of its region's list. The sweep's run has just ended."""
    functions, at = round(functions * scale), START + sweep.SCHEDULE + sweep.SWEEPING
    with _new_install(functions) as stack:
        (delay,) = _delays(stack, {_strip_a_role(stack, _BYSTANDERS[0], at, "deployer/person"): at})
    return Figure(
        f"a role is stripped nine minutes after the install, among {functions:,} functions in four regions",
        f"**alerted after {delay:.0f} s**",
        target="within 300 s",
        is_met=delay <= 300,
    )


def whole_sweep(scale: float) -> Figure:
    """The baseline is how long its calls must take, at its share of IAM's quota and of a region's Lambda."""
    functions = round(10_000 * scale)
    with _new_install(functions) as stack:
        while not (swept := sweeps.status(stack.table)).first_finished and stack.now < START + 6 * HOUR:
            stack.run_until(stack.now + MINUTE)
    took = (swept.first_finished or NEVER) - START
    calls = {
        name: max(n for (quota, _), n in stack.swept.items() if quota == name) for name in ("iam", "lambda")
    }
    floors = (
        f"{name}: {n:,} calls, {n / (SHARE * QUOTAS[name]) / MINUTE:.0f} minutes" for name, n in calls.items()
    )
    return Figure(
        f"the first sweep of {functions:,} functions in four regions, each with its own role",
        f"**{swept.resources:,} resources in {took / MINUTE:.0f} minutes**",
        "; ".join(floors),
        "30 minutes",
        swept.resources == 2 * functions and took <= 30 * MINUTE,
    )


def _new_install(functions: int) -> Stack:
    names = [*(f"app-{n}" for n in range(functions - 1)), _BYSTANDERS[0]]
    apps = (step for n, name in enumerate(names) for step in _app(name, _REGIONS[n % len(_REGIONS)]))
    return Stack(apps, settings=msgspec.convert({"alerts": _PEOPLE, "regions": _REGIONS}, Settings))


def _on_time(what: str, late: float, is_right: bool = True) -> Figure:
    return Figure(what, f"**another's alert {late:+.0f} s**", "", "on time", is_right and late <= ON_TIME)


@contextmanager
def _account(apps: int) -> Iterator[Stack]:
    existing = chain.from_iterable(map(_app, [*_BYSTANDERS, *(f"app-{n}" for n in range(apps))]))
    with Stack(existing, settings=msgspec.convert({"alerts": _PEOPLE}, Settings)) as stack:
        stack.set_up_until(_AT)
        assert not sweeps.status(stack.table).unread
        yield stack


def _app(name: str, region: str = REGION) -> list[Step]:
    function = Function(name)
    created = function.define()
    placed = (created.response or {}) | {"functionArn": function.arn.replace(REGION, region)}
    return [*create_role(f"{name}-v1"), created._replace(response=placed)]


def _send(stack: Stack, at: float, step: Step, by: str = "deployer/run") -> None:
    stack.deliver(at + DELIVERY, [stack.call(at, step, by)])


def _delete_roles(stack: Stack, roles: int, over: float, by: str = "deployer/run") -> dict[str, float]:
    """Returns when each was stripped, by its ARN."""
    times = [_AT + over * n / roles for n in range(roles)]
    for n, at in enumerate(times):
        for second, step in enumerate(delete_role(f"app-{n}-v1")):
            _send(stack, at + second, step, by.format(n))
    return {role_arn(f"app-{n}-v1"): at for n, at in enumerate(times)}


def _updating(function: Function, status: str) -> Step:
    step = function.upload()
    return step._replace(response=(step.response or {}) | {"lastUpdateStatus": status})


def _fail_an_update(stack: Stack, name: str, at: float, by: str) -> str:
    function = Function(name)
    _send(stack, at, _updating(function, "InProgress"), by)
    stack.account.plan(at + 20, _updating(function, "Failed"))
    return function.arn


def _strip_a_role(stack: Stack, name: str, at: float, by: str) -> str:
    _send(stack, at, delete_role(f"{name}-v1")[0], by)
    return role_arn(f"{name}-v1")


def _delays(stack: Stack, harmed: dict[str, float]) -> Iterable[float]:
    """Run until SNS has an alert on each."""
    while True:
        alerted = {
            each.get("resource"): at
            for each, at in reversed([*zip(stack.alerts, stack.alerted_at, strict=True)])
        }
        if alerted.keys() >= harmed.keys() or stack.now > max(harmed.values()) + _GIVE_UP:
            return [alerted.get(arn, NEVER) - at for arn, at in harmed.items()]
        stack.run_until(stack.now + 10)


def _lateness(stack: Stack, harm: Harm, times: Sequence[float] = _MOMENTS, by: str = _OTHER_SESSION) -> float:
    """How much later than in a quiet account the most delayed alert reaches any destination."""
    return max(
        late - quiet
        for arrivals in _arrivals(stack, harm, times, by)
        for late, quiet in zip(arrivals, _quiet(harm), strict=True)
    )


def _arrivals(stack: Stack, harm: Harm, times: Sequence[float], by: str) -> Iterator[list[float]]:
    """For each bystander, its delay to SNS, Slack and PagerDuty."""
    began = dict(zip(_BYSTANDERS, times, strict=False))
    on_sns = _delays(stack, {harm(stack, name, at, by.format(name)): at for name, at in began.items()})
    stack.run_until(stack.now + 2 * MINUTE)
    for (name, at), published in zip(began.items(), on_sns, strict=True):
        posts = [(when - at, to) for when, to, payload in stack.posts if name in json.dumps(payload)]
        yield [published, *(next((delay for delay, to in posts if to == each), NEVER) for each in _PEOPLE)]


@cache
def _quiet(harm: Harm) -> list[float]:
    with _account(0) as stack:
        (arrivals,) = _arrivals(stack, harm, [_AT], _OTHER_SESSION)
    assert max(arrivals) < NEVER
    return arrivals


ROWS: dict[str, Callable[[float], Figure]] = {
    "throttled": throttled_reads,
    "harms": many_harms,
    "healthy": healthy_deploy,
    "slack": slack_backlog,
    "faults": table_faults,
    "sessions": many_sessions,
    "new-users": new_users,
    "install": lambda scale: first_sweep(2000, scale),
    "large-install": lambda scale: first_sweep(10_000, scale),
    "sweep": whole_sweep,
}

"""An offline check beside Checkov on one small plan, and how its time grows with the plans."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.figures import ROOT, Figure, installed, offline_environment
from testkit.plans import Plan, arn, function, role, sample

CHECKOV_VERSION = "3.3.30"
_SAMPLE = sample("old-role-stripped-first")
_FASTER, _MOST_GROWTH, _FASTER_TOGETHER = 10, 11, 5


class _Written(NamedTuple):
    path: Path
    warnings: int


def beside_checkov(runs: int = 5) -> Iterator[Figure]:
    checkov = [installed("checkov", CHECKOV_VERSION) / "checkov", "--file", _SAMPLE, "--output", "json"]
    checkov += ["--framework", "terraform_plan", "--skip-download"]

    def theirs() -> float:
        seconds, report = _timed(checkov)
        assert report["summary"]["resource_count"]
        return seconds

    turns = [(_checked(_SAMPLE, findings=1), theirs()) for _ in range(runs + 1)]
    ours, baseline = map(median, zip(*turns[1:], strict=True))
    yield Figure(
        "an offline check of a plan of 5 resources",
        f"{ours:.2f} s, **{baseline / ours:.1f}x faster**",
        f"{baseline:.2f} s, Checkov",
        f"{_FASTER}x faster",
        is_met=baseline >= _FASTER * ours,
    )


def growth(resources: int = 5000, runs: int = 3) -> Iterator[Figure]:
    """Many deletes are the worst case: each is sought in every text, and each store is weighed."""
    for plan_of, which in ((_repeated, ""), (_deleting, f" of which {resources * 2 // 5:,} go,")):
        with tempfile.TemporaryDirectory() as home:
            plans = [plan_of(count, Path(home)) for count in (resources // 50, resources // 5)]
            turns = [[_checked(*plan) for plan in plans] for _ in range(runs)]
        tenth, whole = map(median, zip(*turns, strict=True))
        yield Figure(
            f"an offline check of {resources:,} resources,{which} with {plans[-1].warnings:,} findings",
            f"{whole:.2f} s, **{whole / tenth:.1f}x**",
            f"{tenth:.2f} s for a tenth",
            f"at most {_MOST_GROWTH}x",
            is_met=whole <= _MOST_GROWTH * tenth,
        )


def many_plans(plans: int = 50) -> Iterator[Figure]:
    """One call saves each plan a start of Python, so it gains least on large plans."""
    for resources in (5, 250):
        with tempfile.TemporaryDirectory() as home:
            each = resources // 5
            written = [_repeated(each, Path(home), f"unit{n}-") for n in range(plans)]
            apart = sum(_checked(*plan) for plan in written)
            together = _checked(Path(home), findings=plans * each)
        yield Figure(
            f"{plans} plans of {resources} resources in one call, with {plans * each:,} findings",
            f"{together:.2f} s, **{apart / together:.1f}x faster**",
            f"{apart:.1f} s for {plans} calls",
            f"{_FASTER_TOGETHER}x faster",
            is_met=apart >= _FASTER_TOGETHER * together,
        )


def _repeated(count: int, home: Path, stem: str = "app") -> _Written:
    """The sample's five resources in each instance of a counted module, each under names of its own."""
    plan = json.loads(_SAMPLE.read_text())
    for holder, listed in (
        (plan, "resource_changes"),
        (plan["prior_state"]["values"]["root_module"], "resources"),
        (plan["planned_values"]["root_module"], "resources"),
    ):
        text = json.dumps(holder[listed])
        holder[listed] = [
            each | {"address": f"module.app[{n}].{each['address']}"}
            for n in range(count)
            for each in json.loads(re.sub('(?<=["/:])orders', f"{stem}{n}", text))
        ]
    code = plan["configuration"]
    code["root_module"] = {"module_calls": {"app": {"module": code["root_module"]}}}
    path = home / f"{stem}{count}.json"
    path.write_text(json.dumps(plan))
    return _Written(path, count)


def _deleting(count: int, home: Path) -> _Written:
    """Of each five resources a queue and a table go, and a function's variables go on naming both."""
    plan = Plan()
    for n in range(count):
        queue, table = f"jobs{n}", f"orders{n}"
        url = f"https://sqs.eu-west-1.amazonaws.com/111122223333/{queue}"
        plan.delete(f"aws_sqs_queue.q{n}", {"arn": arn("sqs", queue), "id": url, "url": url, "name": queue})
        plan.delete(
            f"aws_dynamodb_table.t{n}", {"arn": arn("dynamodb", f"table/{table}"), "id": table, "name": table}
        )
        environment = [{"variables": {"QUEUE": url, "TABLE": table, "LEVEL": "debug"}}]
        plan.keep(f"aws_iam_role.r{n}", role(f"app{n}"))
        plan.keep(f"aws_lambda_function.f{n}", function(f"app{n}", f"app{n}", environment=environment))
        subnet = f"subnet-0a1b2c3d{n:05}"
        plan.keep(f"aws_subnet.s{n}", {"id": subnet, "arn": arn("ec2", f"subnet/{subnet}")})
    return _Written(Path(plan.write(home / f"deletes{count}.json")), 2 * count)


def _checked(plan: Path, findings: int) -> float:
    seconds, report = _timed(
        [sys.executable, "-m", "guardian", "check", plan, "--offline", "--format=json", "--fail-on=never"]
    )
    assert report["summary"]["warning"] == findings
    return seconds


def _timed(command: list[object]) -> tuple[float, dict]:
    environment = offline_environment() | {"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"}
    began = time.perf_counter()
    ended = subprocess.run(
        list(map(str, command)), cwd=ROOT, env=environment, capture_output=True, check=False
    )
    return time.perf_counter() - began, json.loads(ended.stdout)

"""`guardian replay` beside a plain loop over the same files. Both are timed as whole processes."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench.figures import ROOT, TOOLS, Figure, offline_environment
from testkit import trails
from testkit.deploys import deploys_of_a_few, first_deploys
from testkit.trails import Shape

RECORDS = 300_000
TARGET = 0.75
_DAMAGED = "damaged.json.gz"
_PLAIN_LOOP = """
import gzip, json, pathlib, sys
records = 0
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*_CloudTrail_*.json.gz")):
    with gzip.open(path) as file:
        records += len(json.loads(file.read())["Records"])
print(records)
"""
_OTHER_SHAPES = {
    "the relevant records touch five workloads": (Shape(deploys_of_a_few), TARGET),
    "each relevant record touches another resource": (Shape(first_deploys), TARGET),
    "the other records are half the size": (Shape(has_small_noise=True), 0.5),
}


class Logs:
    """A set of log files with one damaged file among them. It is made once, and kept."""

    def __init__(self, home: Path, records: int, shape: Shape) -> None:
        self.records, self.files, self._shape, self._home = records, max(records // 1000, 1), shape, home
        with tempfile.TemporaryDirectory() as scratch:
            (sample,) = trails.write_logs(scratch, min(records, 5000), 1, shape)
            self.folder = home / f"logs-{records}-{hashlib.sha256(sample.read_bytes()).hexdigest()[:8]}"
        if not (self.folder / _DAMAGED).exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            trails.write_logs(self.folder, records, self.files, shape)
            (self.folder / _DAMAGED).write_bytes(gzip.compress(b'{"Records":[{"eventVersion":"1.10"}]}')[:20])

    def time_plain_loop(self) -> float:
        seconds, printed = self._time("-c", _PLAIN_LOOP)
        assert int(printed) == self.records
        return seconds

    def time_replay(self, *options: str) -> float:
        seconds, printed = self._time("-m", "guardian", "replay", "--format", "json", *options)
        report = json.loads(printed)
        harmed = [each["resource"] for each in report["findings"] if each["severity"] != "info"]
        assert sorted(harmed) == sorted(trails.planted(self.records, self._shape)), "wrong findings"
        assert report["summary"]["records"] == self.records
        problems = report["summary"]["problems"]
        assert problems, "the damaged file was not reported"
        assert all(_DAMAGED in problem for problem in problems), problems
        return seconds

    def _time(self, *arguments: str) -> tuple[float, bytes]:
        began = time.perf_counter()
        printed, errors = _start(self._home, *arguments, self.folder).communicate()
        assert printed, errors.decode()
        return time.perf_counter() - began, printed


class Watched(NamedTuple):
    report: dict[str, Any]
    seconds: float
    cores: float
    megabytes: float
    """The largest sum of its living processes' peaks. Shared pages count more than once. It needs Linux."""


def run_watched(home: Path, *arguments: object) -> Watched:
    with tempfile.TemporaryFile() as output:
        began, before = time.perf_counter(), os.times()
        process = _start(home, "-m", "guardian", "replay", "--format", "json", *arguments, output=output)
        most = 0
        while process.poll() is None:
            with suppress(OSError, IndexError):  # A process may end between two reads.
                statuses = (Path(f"/proc/{pid}/status") for pid in (process.pid, *_children(process.pid)))
                most = max(
                    most, sum(int(each.read_text().split("VmHWM:")[1].split()[0]) for each in statuses)
                )
            time.sleep(0.01)
        seconds, busy = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
        output.seek(0)
        return Watched(json.load(output), seconds, busy / seconds, most * 1024 / 1e6 or float("nan"))


def _start(home: Path, *arguments: object, output: Any = subprocess.PIPE) -> subprocess.Popen[bytes]:
    command, environment = (
        [sys.executable, *map(str, arguments)],
        offline_environment() | {"PYTHONPATH": str(ROOT)},
    )
    return subprocess.Popen(command, env=environment, cwd=home, stdout=output, stderr=subprocess.PIPE)


def _children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def usual(records: int = RECORDS, runs: int = 5, home: Path = TOOLS / "bench") -> Iterator[Figure]:
    logs = Logs(home, records, Shape())
    what = f"replay of {records:,} records in {logs.files:,} gzip files, 2% relevant"
    yield _beside_plain_loop(what, logs, runs)._replace(must_hold=True)
    with tempfile.TemporaryDirectory() as scratch:
        seconds = median(logs.time_replay("--db", f"{scratch}/{run}.db") for run in range(runs))
    yield Figure("the same with `--db`", f"{seconds:.2f} s")


def other_shapes(records: int = RECORDS, runs: int = 5, home: Path = TOOLS / "bench") -> Iterator[Figure]:
    for name, (shape, target) in _OTHER_SHAPES.items():
        yield _beside_plain_loop(f"replay where {name}", Logs(home, records, shape), runs, target)
    yield _one_value(Logs(home, records, Shape()), home)


def _one_value(logs: Logs, home: Path) -> Figure:
    """The worst form: only the streaming parser can read it, and on one core."""
    with tempfile.NamedTemporaryFile("w") as file:
        for number, path in enumerate(sorted(logs.folder.rglob("*_CloudTrail_*.json.gz"))):
            records = json.loads(gzip.decompress(path.read_bytes()))["Records"]
            file.write(("," if number else "[") + json.dumps(records)[1:-1])
        print("]", file=file, flush=True)
        run = run_watched(home, file.name)
    assert run.report["summary"]["records"] == logs.records
    return Figure(
        "replay where all the records are one JSON array", f"{run.seconds:.1f} s; {run.megabytes:.0f} MB"
    )


def tenfold(records: int = RECORDS, runs: int = 3, home: Path = TOOLS / "bench") -> Iterator[Figure]:
    small, large = Logs(home, records, Shape()), Logs(home, 10 * records, Shape())
    megabytes = run_watched(home, large.folder).megabytes
    first, seconds = map(
        median, zip(*((small.time_replay(), large.time_replay()) for _ in range(runs)), strict=True)
    )
    yield Figure(
        f"replay of {large.records:,} records",
        f"{seconds:.1f} s, **{seconds / first:.1f}x**; **{megabytes:.0f} MB**",
        f"{first:.2f} s for a tenth",
        "at most 11x; under 500 MB",
        is_met=seconds <= 11 * first and not megabytes >= 500,
        must_hold=True,
    )


def _beside_plain_loop(what: str, logs: Logs, runs: int, target: float = TARGET) -> Figure:
    """The two take turns, so that a busy machine slows both. The first turn only warms the caches."""
    turns = [(logs.time_replay(), logs.time_plain_loop()) for _ in range(1 + runs)][1:]
    seconds, plain = map(median, zip(*turns, strict=True))
    return Figure(
        what,
        f"{seconds:.2f} s, **{seconds / plain:.2f}x**",
        f"{plain:.2f} s, gzip and `json.loads`",
        f"at most {target}x",
        is_met=seconds <= target * plain,
    )

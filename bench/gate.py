"""The time that the gate adds to a call. Run it with `python -m bench.gate`.

boto3 calls a local TLS server on kept connections. The gate runs in a process of its own, as it does for
a user. Every path, the baseline included, ends in the same local proxy, which stands in for DNS.
"""

import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from testkit import rig

TARGET_MS = 3.0
_WARM_UP = 30
_UPLOADS, _ZIP_BYTES = 10, 50_000_000
"""Lambda's largest direct upload, which is 66 MB as sent."""


class _InstantJudge(rig.ToyJudge):
    async def after(self, call: object) -> None:
        pass


def measure(calls: int = 1000) -> dict[str, tuple[float, float]]:
    """For each kind of call, its median in milliseconds: without the gate, and with it."""
    with _gate() as (direct, gated, _):
        return {kind: _medians(direct[kind], gated[kind], calls) for kind in direct if kind != "upload"}


def measure_uploads() -> tuple[int, int]:
    """The gate's peak memory in MB, before and after some uploads side by side."""
    with _gate() as (_, gated, peak), ThreadPoolExecutor(_UPLOADS) as threads:
        before = peak()
        list(threads.map(lambda _: gated["upload"](), range(_UPLOADS)))
        return before, peak()


_Calls = dict[str, Callable[[], object]]


@contextmanager
def _gate() -> Iterator[tuple[_Calls, _Calls, Callable[[], int]]]:
    """The calls without the gate, the same with it, and a way to ask for its peak memory."""
    with tempfile.TemporaryDirectory() as directory:
        authority, bundle = rig.new_authority(Path(directory))
        aws = rig.FakeAws(authority)
        network = rig.UsersProxy(aws)
        environ = {"HTTPS_PROXY": network.url, "AWS_CA_BUNDLE": bundle, "AWS_CONFIG_FILE": os.devnull}
        ours, theirs = multiprocessing.Pipe()
        gate = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, environ, directory))
        gate.start()
        theirs.close()

        def peak() -> int:
            ours.send("peak")
            return int(ours.recv())

        try:
            gate_url, gate_bundle = ours.recv()
            direct = _calls(network.url, bundle, bundle)
            gated = _calls(gate_url, bundle, gate_bundle)
            yield direct, gated, peak
        finally:
            ours.close()
            gate.join()
            network.stop()
            aws.stop()


def _serve(parent: Connection, environ: dict[str, str], directory: str) -> None:
    gate = rig.Gate(_InstantJudge(), environ, Path(directory))
    parent.send((gate.proxy.url, str(gate.bundle)))
    with suppress(EOFError):
        while parent.recv():
            parent.send(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    gate.stop()


def _calls(proxy_url: str, tunnelled_bundle: str, opened_bundle: str) -> _Calls:
    functions = rig.client("lambda", proxy_url, verify=opened_bundle, config={"read_timeout": 120})
    return {
        "unguarded, tunnelled": rig.client("sqs", proxy_url, verify=tunnelled_bundle).list_queues,
        "unguarded, on an opened host": partial(functions.get_function, FunctionName="api"),
        "guarded, passed at once": partial(functions.publish_version, FunctionName="api"),
        "upload": lambda: functions.update_function_code(FunctionName="api", ZipFile=bytes(_ZIP_BYTES)),
    }


def _medians(direct: Callable[[], object], gated: Callable[[], object], calls: int) -> tuple[float, float]:
    """The two take turns, so that a busy machine slows both alike."""
    pairs = [(_milliseconds(direct), _milliseconds(gated)) for _ in range(_WARM_UP + calls)][_WARM_UP:]
    return statistics.median(pair[0] for pair in pairs), statistics.median(pair[1] for pair in pairs)


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def main() -> int:
    medians = measure()
    print(f"{'call':30} {'direct':>9} {'gated':>9} {'added':>9}")
    for kind, (direct, gated) in medians.items():
        print(f"{kind:30} {direct:6.2f} ms {gated:6.2f} ms {gated - direct:6.2f} ms")
    print("Peak memory: {} MB, and {} MB with {} uploads at once".format(*measure_uploads(), _UPLOADS))
    worst = max(gated - direct for kind, (direct, gated) in medians.items() if kind.startswith("unguarded"))
    verdict = "met" if worst <= TARGET_MS else "missed"
    print(f"Target, at most {TARGET_MS:g} ms added to an unguarded call: {verdict}")
    return int(worst > TARGET_MS)


if __name__ == "__main__":
    raise SystemExit(main())

"""Passing each signal to the command exactly once.

The command shares our process group, which leaves the terminal, pipelines and job control as they were.
So Ctrl-C, or any signal to the group, reaches it without us, and Terraform takes a second one as an order
to quit at once. A signal to our process alone must be passed on. Nothing portable tells the two apart, so
an observer process sits in the group and says whether it got the signal too.

The observer also outlives a gate that is killed. It then asks the command to stop.
"""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PASSED = (*STOPS, signal.SIGUSR1, signal.SIGUSR2)

# `timeout` and some supervisors signal the process and then its group. Within this time, that is one signal.
_GATHER_SECONDS = 0.05

_OBSERVER = f"""
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {[int(number) for number in _PASSED]})
os.write(1, b"!")
command = 0
try:
    for word, number in map(str.split, sys.stdin):
        if word == "command":
            command = int(number)
            continue
        seen = int(number) in signal.sigpending()
        if seen:
            signal.sigwait([int(number)])
        os.write(1, b"y" if seen else b"n")
finally:
    if command:
        os.kill(command, signal.SIGTERM)
"""


@contextmanager
def handling(numbers: tuple[int, ...], handler: Callable[[int], object]) -> Iterator[None]:
    """Signals belong to whoever owns the main thread. What is ignored, as under nohup, stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: old for n in numbers if is_main and (old := signal.getsignal(n)) != signal.SIG_IGN}
    loop = asyncio.get_running_loop()
    for number in before:
        loop.add_signal_handler(number, lambda: None)  # Wakes the loop, whichever thread gets it.
        signal.signal(number, lambda caught, _frame: handler(caught))
    try:
        yield
    finally:
        for number, old in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL if old is None else old)


@asynccontextmanager
async def passing_signals(
    told: Callable[[int], object],
) -> AsyncIterator["asyncio.Future[asyncio.subprocess.Process]"]:
    """Catch signals from now on, and pass them to the process that the caller puts in the future."""
    loop = asyncio.get_running_loop()
    child: asyncio.Future[asyncio.subprocess.Process] = loop.create_future()
    caught: asyncio.Queue[int] = asyncio.Queue()

    def catch(number: int) -> None:
        told(number)
        caught.put_nowait(number)

    async with _observer() as observer:
        passing = asyncio.create_task(_pass_on(caught, observer, child))
        try:
            with handling(_PASSED, lambda number: loop.call_soon_threadsafe(catch, number)):
                yield child
        finally:
            passing.cancel()


@asynccontextmanager
async def _observer() -> AsyncIterator[asyncio.subprocess.Process]:
    pipe = asyncio.subprocess.PIPE
    observer = await asyncio.create_subprocess_exec(
        sys.executable,
        "-I",
        "-S",
        "-c",
        _OBSERVER,
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.DEVNULL,
    )
    assert observer.stdin and observer.stdout
    try:
        await observer.stdout.read(1)
        yield observer
    finally:
        observer.stdin.write(b"command 0\n")
        observer.stdin.close()
        await observer.wait()


async def _pass_on(
    caught: asyncio.Queue[int],
    observer: asyncio.subprocess.Process,
    child: "asyncio.Future[asyncio.subprocess.Process]",
) -> None:
    assert observer.stdin and observer.stdout
    process = await child
    observer.stdin.write(b"command %d\n" % process.pid)
    while True:
        numbers = [await caught.get()]
        await asyncio.sleep(_GATHER_SECONDS)
        numbers += [caught.get_nowait() for _ in range(caught.qsize())]
        for number in dict.fromkeys(numbers):
            observer.stdin.write(b"signal %d\n" % number)
            went_to_group = await observer.stdout.read(1) == b"y"
            with suppress(ProcessLookupError, PermissionError):
                if not went_to_group or os.getpgid(process.pid) != os.getpgrp():
                    process.send_signal(number)

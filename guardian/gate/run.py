"""One run: the command behind the gate, and then its updates followed to their end."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from guardian.check.result import Result
from guardian.gate.child.process import require_command, run_guarded
from guardian.gate.child.terraform import apply_in
from guardian.gate.judging.controller import GateController
from guardian.gate.judging.post_run import PostRunResult
from guardian.gate.options import Options
from guardian.gate.proxy.interceptor import logging_faults
from guardian.gate.report import RunResult
from guardian.gate.wire.apis import is_readable
from guardian.model.errors import Unreadable
from guardian.services import enabled
from guardian.services.registry import Services, client_of
from guardian.settings import Settings

log = logging.getLogger("guardian.gate")

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


_NO_CALL = (
    "The gate saw no AWS call, so it checked nothing. It cannot see a client that ignores HTTPS_PROXY, "
    "as the JavaScript SDK does, or one that has a proxy or a local endpoint of its own."
)


async def run(
    command: Sequence[str],
    options: Options,
    settings: Settings,
    environ: Mapping[str, str],
    show: Callable[[Result], None],
) -> RunResult:
    """`show` is given the check of a plan that is there at the start."""
    services = enabled(settings.services)
    options.check(services.catalog)
    require_command(command)
    async with GateController(services, settings, options, apply_in(command, environ), environ) as controller:
        if why := await asyncio.to_thread(controller.accounts.missing_credentials):
            fate = "be refused" if options.strict else "pass unchecked"
            log.warning("The gate has no AWS credentials (%s), so each guarded call will %s.", why, fate)
        await controller.planner.prepare(options.plan, is_required=options.fail_on is not None)
        if plan := controller.planner.plan:
            show(plan.result)
        result = _stop_for(plan.result, options) if plan else None
        result = result or await _run(command, controller, _clients(services), options, environ)
    plan = controller.planner.plan
    return replace(result, plan_findings=plan.result.findings if plan else ())


def _stop_for(checked: Result, options: Options) -> RunResult | None:
    fail_on, counted = options.fail_on, (each for each in checked.findings if not each.allowed)
    if fail_on and any(each.severity.rank >= fail_on.rank for each in counted):
        status, why = 1, f"as --fail-on {fail_on} says"
    elif fail_on and options.strict and checked.has_failed_read:
        # --strict would refuse the call that the read was for, and leave the change half applied.
        status, why = Unreadable.exit_status, "since with --strict all of its plan must be checked"
    else:
        return None
    if options.dry_run:
        log.warning("Dry run: --fail-on %s would not let the command start.", fail_on)
        return None
    return RunResult(status=status, notes=[f"The command was not started, {why}."])


async def _run(
    command: Sequence[str],
    controller: GateController,
    clients: Sequence[str],
    options: Options,
    environ: Mapping[str, str],
) -> RunResult:
    signals: list[int] = []
    notes: list[str] = []
    status = await run_guarded(
        command, controller, clients, environ, signals.append, partial(notes.append, _NO_CALL)
    )
    await controller.drop_held_calls()
    post_run = controller.post_run_check(status)
    # Whoever stopped the command does not want to wait for its updates either.
    was_stopped = any(number in _STOPS for number in signals)
    stopped_by, review = None, PostRunResult(is_incomplete=True)
    # The command has run, and no fault of ours may hide its status.
    with logging_faults("following the run's updates"):
        stopped_by = None if was_stopped else await _until_stopped(post_run.follow(options.follow))
    with logging_faults("reviewing the run"):
        review = await post_run.review()
    notes += [*controller.notes(), *review.notes]
    if review.failures:
        failed = " and ".join(review.failures)
        notes.append(f"{'Would exit' if options.dry_run else 'Exiting'} with status 1: {failed}.")
    return RunResult(
        status=_exit_status(status, stopped_by, review, options),
        calls=controller.decider.records,
        findings=review.findings,
        notes=notes,
    )


def _exit_status(commands: int, stopped_by: int | None, review: PostRunResult, options: Options) -> int:
    if review.failures and not options.dry_run:
        return 1
    if stopped_by:
        return 128 + stopped_by
    if review.is_incomplete and options.strict and not options.dry_run and options.follow != 0:
        return commands or Unreadable.exit_status
    return commands


def _clients(services: Services) -> list[str]:
    """The APIs to open. One that the gate cannot read is left alone, unless it has calls to stop."""
    named = ((each, client_of(each)) for each in services if not each.is_replay_only)
    return [client for service, client in named if service.dangerous or is_readable(client)]


async def _until_stopped(work: Coroutine[Any, Any, None]) -> int | None:
    """Returns the signal that cut it short, if one did."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    caught: list[int] = []

    def stop(number: int) -> None:
        caught.append(number)
        task.cancel()

    is_main = threading.current_thread() is threading.main_thread()
    before = {n: old for n in _STOPS if is_main and (old := signal.getsignal(n)) != signal.SIG_IGN}
    for number in before:
        loop.add_signal_handler(number, stop, number)
    try:
        await task
    except asyncio.CancelledError:
        if not caught:
            raise
    finally:
        for number, old in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL if old is None else old)
    return caught[0] if caught else None

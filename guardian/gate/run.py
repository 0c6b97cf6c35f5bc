"""One run: the command behind the gate, and then its updates followed to their end."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from msgspec.structs import replace

from guardian.check.result import Result
from guardian.gate.child.process import require_command, run_guarded
from guardian.gate.child.signals import STOPS, handling
from guardian.gate.judging.controller import GateController
from guardian.gate.judging.post_run import PostRunResult
from guardian.gate.options import Options
from guardian.gate.proxy.interceptor import logging_faults
from guardian.gate.report import RunResult
from guardian.gate.wire.apis import is_readable
from guardian.model.errors import Unreadable
from guardian.model.findings import Severity
from guardian.services import enabled
from guardian.services.registry import Services, clients_of
from guardian.settings import Settings

log = logging.getLogger("guardian.gate")

_NO_CALL = (
    "The gate saw no AWS call, so it checked nothing. It leaves S3 alone, and cannot see a client that "
    "ignores HTTPS_PROXY, as the JavaScript SDK does, or one that has a proxy or a local endpoint of its own."
)
_NO_STACK_CALL = (
    "The gate saw no call to CloudFormation, so no stack was guarded. The command may have a proxy or a "
    "local endpoint of its own, as with `cdk --proxy`, or guardian.toml may switch cloudformation off."
)


class _Stopped(BaseException):
    """A signal came before the command had started."""


async def run(
    command: Sequence[str],
    options: Options,
    settings: Settings,
    environ: Mapping[str, str],
    show: Callable[[Result], None],
) -> RunResult:
    """`show` is given the check of the plan, if there is one, and of each change to a stack."""
    services = enabled(settings.services)
    options.check(services.catalog)
    require_command(command)
    async with GateController(services, settings, options, command, environ, show) as controller:
        if why := await asyncio.to_thread(controller.accounts.missing_credentials):
            fate = "pass unchecked" if options.fail_open or options.report_only else "be refused"
            log.warning("The gate has no AWS credentials (%s), so each guarded call will %s.", why, fate)
        try:
            # This blocks the event loop, which has nothing to do yet, so that a signal can unwind it.
            with handling(STOPS, _stop):
                plan = controller.make_plan()
        except _Stopped as stop:
            return RunResult(status=128 + stop.args[0], notes=["Stopped before the command had started."])
        if plan:
            show(plan.result)
        result = _stop_for(plan.result, options) if plan else None
        result = result or await _run(command, controller, _clients(services), options, environ)
    notes = [*controller.exceptions.allowances.unmatched(), *result.notes]
    foreseen = [*(plan.result.findings if plan else ()), *controller.stack_judge.findings.values()]
    return replace(result, notes=notes, plan_findings=foreseen)


def _stop(number: int) -> NoReturn:
    raise _Stopped(number)


def _stop_for(checked: Result, options: Options) -> RunResult | None:
    fail_on, counted = options.fail_on, (each for each in checked.findings if not each.allowed)
    if fail_on and any(each.severity.rank >= fail_on.rank for each in counted):
        why = f"its plan has a finding that is {fail_on}" + " or worse" * (fail_on is not Severity.CRITICAL)
        status, why = 1, f"{why}. If the harm is intended, use --allow with its address"
    elif fail_on and options.strict and not options.fail_open and checked.has_failed_read:
        # The gate would refuse the call that the read was for, and leave the change half applied.
        status, why = Unreadable.exit_status, "with --strict all of its plan must be checked"
    else:
        return None
    if options.report_only:
        log.warning("Report only: the command would not be started, since %s.", why)
        return None
    return RunResult(status=status, notes=[f"The command was not started, since {why}."])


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
    was_stopped = any(number in STOPS for number in signals)
    stopped_by, review = None, PostRunResult(is_incomplete=True)
    # The command has run, and no fault of ours may hide its status.
    with logging_faults("following the run's updates"):
        stopped_by = None if was_stopped else await _until_stopped(post_run.follow(options.follow))
    with logging_faults("reviewing the run"):
        review = await post_run.review()
    stacks = controller.stack_judge
    review.failures += stacks.failures()
    if status == 0 and stacks.is_expected and not stacks.has_seen_a_call:
        notes, review.has_failed_read = [_NO_STACK_CALL], "cloudformation" in clients
    notes += [*controller.notes(), *review.notes]
    if review.failures:
        failed = " and ".join(review.failures)
        notes.append(f"{'Would exit' if options.report_only else 'Exiting'} with status 1: {failed}.")
    return RunResult(
        status=_exit_status(status, stopped_by, review, options),
        calls=controller.decider.records,
        findings=review.findings,
        notes=notes,
    )


def _exit_status(commands: int, stopped_by: int | None, review: PostRunResult, options: Options) -> int:
    if review.failures and not options.report_only:
        return 1
    if stopped_by:
        return 128 + stopped_by
    is_unread = review.has_failed_read and not options.fail_open
    is_cut_short = review.is_incomplete and options.strict and options.follow != 0
    if (is_unread or is_cut_short) and not options.report_only:
        return commands or Unreadable.exit_status
    return commands


def _clients(services: Services) -> list[str]:
    """The APIs to open. One that the gate cannot read is left alone, unless it has calls to stop."""
    named = ((each, client) for each in services if not each.is_replay_only for client in clients_of(each))
    return [client for service, client in named if service.dangerous or is_readable(client)]


async def _until_stopped(work: Coroutine[Any, Any, None]) -> int | None:
    """Returns the signal that cut it short, if one did."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    caught: list[int] = []

    def stop(number: int) -> None:
        caught.append(number)
        task.cancel()

    try:
        with handling(STOPS, lambda number: loop.call_soon_threadsafe(stop, number)):
            await task
    except asyncio.CancelledError:
        if not caught:
            raise
    return caught[0] if caught else None

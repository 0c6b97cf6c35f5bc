"""What the gate does for an installed stack. None of it may disturb the run."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from guardian.aws import BotoAws
from guardian.aws.install import Install, install_from, wake
from guardian.engine.engine import Engine
from guardian.engine.ingest import append
from guardian.gate.judge import REFUSED, Resend
from guardian.gate.judging.account_state import AccountState
from guardian.gate.judging.accounts import Accounts
from guardian.gate.judging.once import Once
from guardian.gate.judging.step import PendingCall
from guardian.holds.releasing import release_unused
from guardian.holds.scope import can_be_held
from guardian.model.errors import GuardianError
from guardian.model.facts import Cleared, Fact, Refused, Source
from guardian.model.times import DAY
from guardian.services.registry import Services
from guardian.settings import Settings
from guardian.store import history, holds
from guardian.store.dynamo import open_table

log = logging.getLogger("guardian.gate")

IAM_LAG_SECONDS = 20


class _Stack(NamedTuple):
    aws: BotoAws
    install: Install


class InstalledStacks:
    def __init__(self, accounts: Accounts, services: Services, settings: Settings) -> None:
        self._accounts = accounts
        self._services = services
        self._settings = settings
        self._found: Once[_Stack | None] = Once()
        self._releases: Once[bool] = Once()
        self._warned: set[str] = set()
        self._recordings: list[asyncio.Task[None]] = []

    def record_refusal(self, step: PendingCall, users: Sequence[str]) -> None:
        """The call never reaches CloudTrail, so the stack has no other way to hear of it."""
        write = partial(self._write_refusal, step, tuple(users), time.time())
        self._record(step.state, f"The refusal of {step}", write)

    def record_planned(self, state: AccountState, removal: Fact) -> None:
        """CloudTrail shows concurrency that is dropped on purpose just as it shows an aborted deploy."""
        source = Source(f"{removal.source.id}-planned", removal.source.name)
        fact = replace(removal, says=Cleared(removal.says.slot, planned=True), source=source)
        what = f"The planned removal of concurrency from {state.catalog.label(fact.resource)}"
        self._record(state, what, lambda engine: append(engine, [fact]))

    async def release_holds(self, step: PendingCall) -> Resend | None:
        catalog, was_held = step.state.catalog, False
        for arn in (arn for arn in step.removed if can_be_held(catalog.kind(arn))):
            if (stack := await self._stack(step.state)) is None:
                return None
            try:
                release = partial(asyncio.to_thread, self._release, stack, step, arn)
                was_held |= await self._releases(catalog.key(arn), release)
            except GuardianError as error:
                if stack.install.table not in self._warned:
                    log.warning("The gate cannot release the stack's holds, if it has any: %s", error)
                self._warned.add(stack.install.table)
        return Resend(IAM_LAG_SECONDS) if was_held else None

    async def finish(self) -> None:
        await asyncio.gather(*self._recordings, return_exceptions=True)

    def _record(self, state: AccountState, what: str, write: Callable[[Engine], object]) -> None:
        def write_and_wake(stack: _Stack) -> None:
            write(self._engine(stack))
            wake(stack.aws, stack.install)

        async def record() -> None:
            try:
                if stack := await self._stack(state):
                    await asyncio.to_thread(write_and_wake, stack)
            except GuardianError as error:
                log.warning("%s was not recorded in the stack: %s", what, error)

        self._recordings.append(asyncio.create_task(record()))

    def _write_refusal(self, step: PendingCall, users: tuple[str, ...], at: float, engine: Engine) -> None:
        call = step.call
        source = Source(call.id, call.name, actor=self._accounts.actor(call), error=REFUSED)
        arns, expires = step.removed or step.arns, at + self._settings.history_days * DAY
        append(
            engine,
            [Fact(arn, at, Refused("gate", call.name, users), source, at) for arn in arns],
            [history.row_of(engine.catalog.key(a), history.Entry(a, at, source), expires) for a in arns],
        )

    def _release(self, stack: _Stack, step: PendingCall, arn: str) -> bool:
        """True also for a hold that the stack has just lifted by itself, which IAM may still enforce."""
        table = self._engine(stack).store
        hold = holds.load(table, step.state.catalog.key(arn))
        if hold is None or hold.is_dry_run:
            return False
        if (actor := self._accounts.actor(step.call)) and release_unused(table, stack.aws, arn, actor):
            log.info("Released the hold on %s, which nothing uses.", step.state.catalog.label(arn))
        return True

    def _engine(self, stack: _Stack) -> Engine:
        client = stack.aws.client("dynamodb", stack.install.home_region)
        store = open_table(client, stack.install.table, writable=True)
        return Engine(store=store, services=self._services, clock=time.time)

    async def _stack(self, state: AccountState) -> _Stack | None:
        return await self._found(state, partial(asyncio.to_thread, self._find, state))

    def _find(self, state: AccountState) -> _Stack | None:
        try:
            aws = self._accounts.writer(state.aws)
            install = install_from(aws, self._accounts.home or state.aws.region)
        except GuardianError:  # Most who may not read the parameter have no stack either.
            return None
        return _Stack(aws, install) if install else None

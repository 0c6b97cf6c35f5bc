"""The judge that `guardian run` gives the proxy."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from msgspec.structs import replace

from guardian.check.change import Change
from guardian.check.cloudformation.calls import OPERATIONS
from guardian.check.outlook import Outlook
from guardian.check.result import Result
from guardian.check.run import check
from guardian.gate.child.terraform import apply_in
from guardian.gate.judge import NO_REPLY, NOT_SENT, CallVerdict, Refusal, SignedCall
from guardian.gate.judging.account_state import AccountState
from guardian.gate.judging.accounts import Accounts
from guardian.gate.judging.assessment import Assessment, assess
from guardian.gate.judging.cloudformation import StackJudge
from guardian.gate.judging.decisions import RETRY_SECONDS, Decider
from guardian.gate.judging.exceptions import Exceptions
from guardian.gate.judging.in_flight import InFlight
from guardian.gate.judging.once import Once
from guardian.gate.judging.pending_batch import PendingBatch
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.judging.planner import checked_plan
from guardian.gate.judging.post_run import Intent, PostRunCheck
from guardian.gate.judging.stack import InstalledStacks
from guardian.gate.judging.step import PendingCall
from guardian.gate.options import Options
from guardian.gate.proxy.interceptor import fault_of
from guardian.model.errors import AwsError, GuardianError, Unreadable
from guardian.model.reading import surprises_as_unknown
from guardian.services.registry import Services
from guardian.settings import Settings

_Verdicts = dict[str, Refusal | None]
_STACK_CALLS = {("cloudformation", operation) for operation in OPERATIONS}


class GateController:
    def __init__(
        self,
        services: Services,
        settings: Settings,
        options: Options,
        command: Sequence[str],
        environ: Mapping[str, str],
        show: Callable[[Result], None],
    ) -> None:
        self._services = services
        self._regional = {service.source for service in services if not service.is_global}
        self._settings = settings
        self._options = options
        self.exceptions = Exceptions(services.catalog, settings.allow, options.allow)
        self.accounts = Accounts(settings.home_region, options.read_role)
        self._apply, self._environ = apply_in(command, environ), environ
        self._stacks = InstalledStacks(self.accounts, services, settings)
        self.decider = Decider(options, self.exceptions, self._stacks)
        allowances = self.exceptions.allowances
        self.stack_judge = StackJudge(
            command, options, services.types, self.accounts, allowances, self.decider, self._check, show
        )
        self._in_flight = InFlight()
        self._account_by_key: Once[str] = Once()
        self._state_by_account: Once[AccountState] = Once()
        self._regions = set(settings.named_regions)
        self._batches: dict[tuple[AccountState, str], tuple[PendingBatch, asyncio.Task[_Verdicts]]] = {}
        self._unwatched: set[str] = set()
        self._failing_since: dict[str, float] = {}
        """By request, which is the same when a client sends its call again."""
        self._unlinks = {
            (each.source, name): find for each in services for name, find in each.unlinks.items()
        }
        self.states: list[AccountState] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.drop_held_calls()
        await self._stacks.finish()
        for state in self.states:
            await asyncio.to_thread(state.close)

    def make_plan(self) -> CheckedPlan | None:
        def with_outlook(change: Change) -> CheckedPlan:
            return CheckedPlan(Outlook(change, self._services), self._check(change), self._services.catalog)

        if not self.stack_judge.is_expected:
            self.decider.plan = checked_plan(self._apply, self._options, self._environ, with_outlook)
        return self.decider.plan

    async def drop_held_calls(self) -> None:
        """The command has ended, so nobody waits for a verdict."""
        tasks = [task for _, task in self._batches.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def post_run_check(self, status: int) -> PostRunCheck:
        """`status` is the command's."""
        plan, has_applied = self.decider.plan, status == 0 and self._apply is not None
        intent = Intent(plan, has_applied, frozenset(self.decider.gaps))
        return PostRunCheck(self.states, self.exceptions, intent, self._stacks, set(self._regions))

    def notes(self) -> list[str]:
        lost = [f"Some of this run's changes were not followed: {why}." for why in sorted(self._unwatched)]
        return [*lost, *(why for state in self.states for why in state.live.unsought())]

    def wants(self, service: str, operation: str) -> bool:
        call = service, operation
        return call in self._services.wanted or call in self._unlinks or call in _STACK_CALLS

    def note_region(self, service: str, region: str) -> None:
        if service in self._regional:
            self._regions.add(region)
        self.stack_judge.has_seen_a_call |= service == "cloudformation"

    def note_account(self, access_key_id: str, account: str) -> None:
        self.accounts.note(access_key_id, account)

    async def before(self, call: SignedCall) -> CallVerdict:
        if call.request.get("dryRun") is True:
            return None
        try:
            if self._is_dangerous(call) or (call.service, call.name) in self._unlinks:
                return await self._judge(await self._step_when_readable(call))
            if (call.service, call.name) in _STACK_CALLS and (refusal := await self.stack_judge.before(call)):
                return refusal
        except GuardianError as error:
            return self.decider.on_unchecked(call.name, str(error))
        except Exception as error:
            return self.decider.on_unchecked(call.name, f"the gate failed with {fault_of(error)}")
        await self._prepare(call)
        return None

    async def after(self, call: SignedCall) -> None:
        if (step := self._in_flight.get(call.id)) is None:
            return
        try:
            await self._learn(step, replace(call, account=step.call.account))
        finally:
            self._in_flight.remove(call.id)
            self._wake_batches(None if step.begins_teardown else step.keys)

    def _is_dangerous(self, call: SignedCall) -> bool:
        service = self._services.handling(call.service, call.name)
        return service is not None and call.name in service.dangerous

    def _check(self, change: Change) -> Result:
        return check(
            change,
            self._services,
            reader=self.accounts.reader,
            regions=self._settings.named_regions,
            is_everywhere=self._settings.is_everywhere,
            allowances=self.exceptions.allowances,
        )

    def _wake_batches(self, keys: set[str] | None) -> None:
        for pending, _ in self._batches.values():
            pending.notify(keys)

    async def _learn(self, step: PendingCall, call: SignedCall) -> None:
        state = step.state
        if call.error == NOT_SENT:
            return
        if call.error == NO_REPLY:
            # It may have run. Taking a removal as done is the safe side; for the rest, only a read can say.
            if not self._is_dangerous(call):
                await state.fetch(state.live.read_all, step.arns)
                return
            call = replace(step.call, at=call.at)
        await state.learn(call)

    async def _prepare(self, call: SignedCall) -> None:
        """Read what a harmless call will change. Nothing that goes wrong here may stop the call."""
        try:
            state = await self._state(call)
        except Unreadable as error:
            self._unwatched.add(str(error).rstrip("."))
            return
        step = self._step_of(state, call)
        with suppress(Unreadable):
            step = await self._step(call)
        await asyncio.gather(*map(state.read_before_change, step.changed))
        self._in_flight.add(step)

    async def _step_when_readable(self, call: SignedCall) -> PendingCall:
        while True:
            try:
                return await self._step(call)
            except AwsError:
                since = self._failing_since.setdefault(f"{call.name} {call.request}", time.monotonic())
                if self._options.fail_open or (left := since + self.decider.wait - time.monotonic()) <= 0:
                    raise
                await asyncio.sleep(min(left, RETRY_SECONDS))

    async def _step(self, call: SignedCall) -> PendingCall:
        state = await self._state(call)
        service = self._services.handling(call.service, call.name)
        placed = replace(call, account=state.aws.account)
        if (find := self._unlinks.get((call.service, call.name))) and (name := find(placed)):
            await state.fetch(state.live.remember, name)
        if service and (foresee := service.foresee.get(call.name)):
            with surprises_as_unknown(f"foresee {call.name}"):
                call = replace(call, response=await state.fetch(foresee, state.aws, placed))
        return self._step_of(state, call)

    def _step_of(self, state: AccountState, call: SignedCall) -> PendingCall:
        call = replace(call, account=state.aws.account)
        return PendingCall(call, state, self._services.interpret(call, call.at).facts)

    async def _state(self, call: SignedCall) -> AccountState:
        async def open_account() -> AccountState:
            aws = await asyncio.to_thread(self.accounts.reader, account, call.region)
            state = AccountState(aws, self._services, self._settings, is_thorough=self._options.strict)
            self.states.append(state)
            return state

        find_account = partial(asyncio.to_thread, self.accounts.account_of, call)
        account = await self._account_by_key(call.access_key_id, find_account)
        state = await self._state_by_account(account, open_account)
        self._regions.update(filter(None, [self.accounts.home]))
        return state

    async def _judge(self, step: PendingCall) -> CallVerdict:
        if not step.facts:
            self._in_flight.add(step)
            return None
        # Only a read shows when a pod last assumed a role, or which permissions go with a function.
        wholes = (arn for arn in step.removed if not step.state.catalog.kind(arn).container)
        await asyncio.gather(*map(step.state.read_before_change, wholes))
        subject = step.state, min(step.keys)
        if subject not in self._batches:
            pending = PendingBatch(self.decider)
            self._batches[subject] = pending, asyncio.create_task(self._judge_batch(subject, pending, step))
        pending, verdicts = self._batches[subject]
        pending.join(step)
        try:
            refusal = (await asyncio.shield(verdicts))[step.call.id]
            return refusal or await self.decider.release_holds(step)
        except BaseException:
            pending.leave(step)
            self._in_flight.remove(step.call.id)
            raise

    async def _judge_batch(
        self, subject: tuple[AccountState, str], pending: PendingBatch, first: PendingCall
    ) -> _Verdicts:
        try:
            found = await pending.final_assessment(self._assess)
        finally:
            del self._batches[subject]
            if pending.held and not pending.present:
                self.decider.record(first, "abandoned", "its client stopped waiting.", pending.held)
        # Nothing is awaited from here on, so the next batch is sure to find these calls in flight.
        verdicts = {step.call.id: self.decider.decide(step, found, pending.held) for step in pending.present}
        for step in pending.present:
            if verdicts[step.call.id] is None:
                self._in_flight.add(step)
        return verdicts

    async def _assess(self, steps: Sequence[PendingCall]) -> Assessment:
        unanswered = await self._in_flight.unanswered_removals(steps)
        return await assess(steps[0].state, [*unanswered, *steps], set(self._regions), self.decider.plan)

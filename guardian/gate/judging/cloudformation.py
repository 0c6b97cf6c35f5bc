"""Calls that change a stack. What CloudFormation then does never crosses the gate, so the check judges it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import msgspec

from guardian.check import cloudformation
from guardian.check.allow import Allowances
from guardian.check.change import Action, Change, NotChecked
from guardian.check.cloudformation import assembly
from guardian.check.cloudformation.assembly import Deploy
from guardian.check.cloudformation.calls import DELETE, StackCall
from guardian.check.result import CheckFinding, Result
from guardian.gate.child.cloudformation import changes_stacks, selected
from guardian.gate.judge import Refusal, SignedCall
from guardian.gate.judging.accounts import Accounts
from guardian.gate.judging.decisions import RETRY_SECONDS, Decider
from guardian.gate.judging.once import Once
from guardian.gate.options import Options
from guardian.model.errors import AwsError, GuardianError
from guardian.services.declare.tools import Declared

log = logging.getLogger("guardian.gate")

_Place = tuple[str, str]
"""A stack's region and name."""


class _Judged(NamedTuple):
    call: StackCall
    result: Result
    followers: frozenset[_Place] = frozenset()
    """The stacks that must change next, or the call does harm that would have refused it."""


@dataclass
class StackJudge:
    command: Sequence[str]
    options: Options
    types: Mapping[str, Declared]
    accounts: Accounts
    allowances: Allowances
    decider: Decider
    check: Callable[[Change], Result]
    show: Callable[[Result], None]
    has_seen_a_call: bool = False
    """Of any kind. Every tool reads a stack before it changes it, or finds that it need not."""
    findings: dict[str, CheckFinding] = field(default_factory=dict)
    _passed: list[_Judged] = field(default_factory=list)
    _checks: Once[_Judged | None] = field(default_factory=Once)

    @property
    def is_expected(self) -> bool:
        """Does the command line say that the run deploys or destroys stacks?"""
        return self.options.plan.is_dir() if self.options.plan else changes_stacks(self.command)

    async def before(self, call: SignedCall) -> Refusal | None:
        # boto3 sends a call again after a minute, and the check of a large stack must outlast that.
        key = f"{call.access_key_id} {call.region} {call.name} {call.request}"
        judged = await self._checks(key, partial(self._when_readable, call))
        self._checks.forget(key)
        if judged is None:
            return None
        if judged.result.findings or judged.result.not_checked:
            self.show(judged.result)
        self.findings |= {each.id: each for each in judged.result.findings}
        if not (refusal := self.decider.on_stack(call.name, judged.call.stack, judged.result)):
            self._passed.append(judged)
        return refusal

    def failures(self) -> Iterator[str]:
        changed = {(each.call.region, each.call.stack) for each in self._passed}
        for call, _, followers in self._passed:
            for _, name in sorted(followers - changed):
                yield f"stack {name} was to stop using what stack {call.stack} deletes, and was not changed"

    async def _when_readable(self, signed: SignedCall) -> _Judged | None:
        until = time.monotonic() + self.decider.wait * (not self.options.fail_open)
        while True:
            judged = await asyncio.to_thread(self._judge, signed)
            is_open = judged and judged.result.has_failed_read and not self.decider.stopping(judged.result)
            if not is_open or (left := until - time.monotonic()) <= 0:
                return judged
            await asyncio.sleep(min(left, RETRY_SECONDS))

    def _judge(self, signed: SignedCall) -> _Judged | None:
        """None for a stack that does not exist yet."""
        given = msgspec.convert(
            {**signed.request, "operation": signed.name, "region": signed.region}, StackCall
        )
        try:
            given = msgspec.structs.replace(given, account=self.accounts.account_of(signed))
            call = given.resolved(self.accounts.reader)
        except AwsError as error:
            unread = NotChecked(address=None, why="failed-read", reason=str(error))
            return _Judged(given, Result([], [unread], 0, 0))
        if call is None:
            return None
        _, alone = self._checked([call])
        try:
            if not (alone.findings and (rest := list(self._rest_of_run(call)))):
                return _Judged(call, alone)
            change, together = self._checked([call, *rest])
        except GuardianError as error:
            log.warning("The gate judges stack %s without the run's others: %s", call.stack, error)
            return _Judged(call, alone)
        # The harm of the other stacks counts now. To refuse them later would strand their users.
        followers = _followers(change, self.decider.stopping(alone))
        return _Judged(call, together, followers) if together.has_verdict else _Judged(call, alone)

    def _checked(self, calls: Sequence[StackCall | Deploy]) -> tuple[Change, Result]:
        change = cloudformation.load_calls(calls, self.accounts.reader, self.types)
        result = self.check(change)
        return change, replace(result, findings=list(map(self._allowed, result.findings)))

    def _allowed(self, finding: CheckFinding) -> CheckFinding:
        """An address here starts with its stack. One from the check of a single stack does not."""
        short = msgspec.structs.replace(finding, address=(finding.address or "").partition("/")[2])
        return msgspec.structs.replace(self.allowances.applied(short), address=finding.address)

    def _rest_of_run(self, call: StackCall) -> Iterator[StackCall | Deploy]:
        """The stacks that the run is deleting already, and those that it has yet to deploy or destroy."""
        is_destroy, plan = call.operation == DELETE, self.options.plan
        earlier = [each.call for each in self._passed if each.call.account == call.account]
        done = {(each.region, each.stack): each for each in (*earlier, call)}
        for each in (each for each in done.values() if each.operation == DELETE and each is not call):
            if (now := each.resolved(self.accounts.reader)) and now.is_being_deleted:
                yield each
        deploys = (
            assembly.chosen(plan, None) if plan and plan.is_dir() else selected(self.command, is_destroy)
        )
        placed = {
            (it.region or call.region, it.stack): it for it in deploys if it.account in ("", call.account)
        }
        for (region, name), deploy in placed.items() if (call.region, call.stack) in placed else ():
            if (region, name) not in done:
                deploy = deploy._replace(account=call.account, region=region)
                yield StackCall(DELETE, region, call.account, name) if is_destroy else deploy


def _followers(change: Change, harms: Sequence[CheckFinding]) -> frozenset[_Place]:
    users = {user for each in harms for path in (each.affected, *each.paths) for user in path}
    return frozenset(
        (each.near.region, each.address.partition("/")[0])
        for each in change.resources
        if each.action is not Action.KEEP and {each.address, (each.before or {}).get("arn")} & users
    )

"""The judge that asks the rules: over live reads of each account that loses something, or else offline."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from guardian.check import reads, wording
from guardian.check.change import NotChecked
from guardian.check.effects import Effect
from guardian.check.result import CheckFinding
from guardian.check.steps import Steps
from guardian.check.verdicts import SETTLING, CheckVerdict, verdicts
from guardian.engine.evaluation import conclusions, empty_graph, evaluate
from guardian.model.errors import Unreadable
from guardian.services.registry import Services

if TYPE_CHECKING:
    from guardian.aws import BotoAws
    from guardian.engine.environments import Environments

AwsFactory = Callable[[str, str], "BotoAws"]
"""Credentials for an account, given a region to fall back on. An empty account is the caller's own."""
Accounts = Callable[[str], "Environments"]
"""Each account's paced reader and environments. Two judges share them, so that functions are listed once."""


def judge(
    steps: Steps, services: Services, accounts: Accounts | None, regions: Collection[str], is_everywhere: bool
) -> Iterator[CheckFinding | NotChecked]:
    regions = {*regions, *(each.near.region for each in steps.change.resources)} - {""}
    live, unread = _live(steps, services, accounts, regions, is_everywhere) if accounts else ({}, [])
    found = [each for account, same in live.items() for each in same if each.cause.account == account]
    if any(effect.account not in live for effect in steps.effects):
        found += [each for each in _offline(steps) if each.cause.account not in live]
    yield from (wording.finding(each, steps) for each in found)
    yield from unread


def _offline(steps: Steps) -> Iterator[CheckVerdict]:
    start = time.time()
    facts = steps.ordered(start)
    prior = steps.prior(start - 1, are_roles_active=True)
    evaluations = evaluate(empty_graph(steps.catalog), [*prior, *facts], now=start + 1, settling=SETTLING)
    return verdicts(conclusions(evaluations, facts), steps)


def _live(
    steps: Steps, services: Services, accounts: Accounts, regions: Collection[str], is_everywhere: bool
) -> tuple[dict[str, list[CheckVerdict]], list[NotChecked]]:
    """The verdicts over each account that could be read, and the removals that reads could not clear."""
    by_account: dict[str, list[Effect]] = {}
    for effect in reads.targets(steps):
        by_account.setdefault(effect.account, []).append(effect)
    found: dict[str, list[CheckVerdict]] = {}
    not_checked: list[NotChecked] = []
    for account, removals in by_account.items():
        try:
            found[account], gaps = reads.judge(
                steps, services, accounts(account), removals, regions, is_everywhere=is_everywhere
            )
        except Unreadable as error:
            gaps = [reads.gap(each, "failed-read", str(error)) for each in removals]
        not_checked += gaps
    return found, not_checked

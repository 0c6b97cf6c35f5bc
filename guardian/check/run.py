"""Judges a change: by itself, and over live reads of each account in which it takes something away."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from guardian.check import reads, wording
from guardian.check.allow import Allowances
from guardian.check.change import Action, Change, ChangedResource, Expression, NotChecked
from guardian.check.result import Result
from guardian.check.steps import Effect, Steps
from guardian.check.verdicts import SETTLING, CheckVerdict, verdicts
from guardian.engine.evaluation import conclusions, empty_graph, evaluate
from guardian.model.arns import Arn, partition_of
from guardian.model.errors import Unreadable
from guardian.model.facts import Gone
from guardian.services.registry import Services

if TYPE_CHECKING:
    from guardian.aws import BotoAws

AwsFactory = Callable[[str, str], "BotoAws"]
"""Credentials for an account, given a region to fall back on. An empty account is the caller's own."""

_OFFLINE = "Offline, so users and policies that the change does not show were not looked for."


def check(
    change: Change,
    services: Services,
    *,
    reader: AwsFactory | None = None,
    regions: Collection[str] = (),
    is_everywhere: bool = True,
    allowances: Allowances | None = None,
) -> Result:
    """Without a `reader` it calls no AWS. A role's users are sought in `regions`, in the change's own,
    and if `is_everywhere`, in every enabled region."""
    steps = Steps(change, services)
    if reader and any(not _is_placed(effect.resource.near) for effect in reads.targets(steps)):
        steps = Steps(_placed(change, reader), services)
    regions = {*regions, *(each.near.region for each in steps.change.resources)} - {""}
    live, unread = _live(steps, services, reader, regions, is_everywhere)
    found = [each for account, same in live.items() for each in same if each.cause.account == account]
    if any(effect.account not in live for effect in steps.effects):
        found += [each for each in _offline(steps) if each.cause.account not in live]
    findings = [(allowances or Allowances()).applied(wording.finding(each, steps)) for each in found]
    findings.sort(key=lambda each: (-each.severity.rank, each.address, each.rule, each.resource))
    not_checked = dict.fromkeys([*change.not_checked, *_unknown(steps, services), *unread])
    changes = sum(each.action is not Action.KEEP for each in change.resources)
    return Result(findings, list(not_checked), len(change.resources), changes)


def _offline(steps: Steps) -> Iterator[CheckVerdict]:
    start = time.time()
    facts = steps.ordered(start)
    prior = steps.prior(start - 1, are_roles_active=True)
    evaluations = evaluate(empty_graph(steps.catalog), [*prior, *facts], now=start + 1, settling=SETTLING)
    return verdicts(conclusions(evaluations, facts), steps)


def _live(
    steps: Steps, services: Services, reader: AwsFactory | None, regions: Collection[str], is_everywhere: bool
) -> tuple[dict[str, list[CheckVerdict]], list[NotChecked]]:
    """The verdicts over each account that could be read, and the removals that reads could not clear."""
    by_account: dict[str, list[Effect]] = {}
    for effect in reads.targets(steps):
        by_account.setdefault(effect.account, []).append(effect)
    found: dict[str, list[CheckVerdict]] = {}
    not_checked: list[NotChecked] = []
    for account, removals in by_account.items():
        if reader is None:
            not_checked += (reads.gap(each, "offline", _OFFLINE) for each in removals)
            continue
        try:
            aws = reader(account, min(regions, default=""))
            found[account], gaps = reads.judge(
                steps, services, aws, removals, regions, is_everywhere=is_everywhere
            )
        except Unreadable as error:
            gaps = [reads.gap(each, "failed-read", str(error)) for each in removals]
        not_checked += gaps
    return found, not_checked


def _unknown(steps: Steps, services: Services) -> Iterator[NotChecked]:
    for resource in steps.change.resources:
        if resource.is_removed and resource.type not in services.types:
            reason = "Guardian does not know this type of resource, or its service is switched off."
            yield NotChecked(address=resource.address, why="unknown-type", reason=reason)
    for each in steps.transitions:
        if each.resource.is_removed and not each.before.arns:
            reason = "Its values do not say which resource it is."
            yield NotChecked(address=each.resource.address, why="unresolved", reason=reason)
        elif each.is_owner_assumed:
            reason = "Only the deploy will tell what it is attached to. It is taken to stay where it is."
            yield NotChecked(address=each.resource.address, why="unresolved", reason=reason)
        for name, arn in each.hidden_targets():
            if _may_be_left_on(arn, each.resource.expressions.get(name, Expression()), steps):
                gone = steps.catalog.label(arn)
                reason = f"Only the deploy will tell whether `{name}` still names {gone}, which is deleted."
                yield NotChecked(address=each.resource.address, resource=arn, why="unresolved", reason=reason)


def _may_be_left_on(arn: str, code: Expression, steps: Steps) -> bool:
    """Does it go for good, while the code that named it does not refer to its successor?"""
    key = steps.catalog.key(arn)
    deletes = (each for each in steps.removals_from(key) if isinstance(each.says, Gone))
    is_back = key in steps.created and arn in steps.created[key].after.arns
    return not is_back and any(each.resource.block not in code.blocks for each in deletes)


def _is_placed(near: Arn) -> bool:
    return bool(near.account and near.region)


def _placed(change: Change, reader: AwsFactory) -> Change:
    """A plan of attachments alone may name no account. Its provider then has the caller's credentials too."""
    try:
        own = reader("", next((each.near.region for each in change.resources if each.near.region), ""))
        account, region = own.account, own.region
    except Unreadable:
        return change  # The same failure comes again, and is reported, when the account is read.

    def placed(resource: ChangedResource) -> ChangedResource:
        where = resource.near.region or region
        return replace(
            resource, near=Arn(partition_of(where), "", where, resource.near.account or account, "")
        )

    return replace(change, resources=tuple(map(placed, change.resources)))

"""Takes a change through its stages, and gathers what the judges say of it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from guardian.check import (
    authors,
    conflicts,
    evidence,
    gaps,
    harms,
    losses,
    mentions,
    outputs,
    outside,
    permissions,
    reads,
    turns,
)
from guardian.check.allow import Allowances
from guardian.check.change import Action, Change, ChangedResource, NotChecked
from guardian.check.harms import AwsFactory
from guardian.check.result import CheckFinding, Result
from guardian.check.steps import Steps, steps_of
from guardian.model.arns import Arn, partition_of
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.findings import Severity
from guardian.services.registry import Services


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
    allowances = allowances or Allowances()
    try:
        steps = permissions.with_narrowings(steps_of(change, services))
        if reader and any(not _is_placed(effect.resource.near) for effect in reads.targets(steps)):
            steps = permissions.with_narrowings(steps_of(_placed(change, reader), services))
        said: list[CheckFinding | NotChecked] = [*gaps.judge(steps, is_offline=reader is None)]
        said += [*permissions.judge(steps, is_offline=reader is None), *outputs.judge(steps)]
        accounts = reader and _accounts(steps, reader, regions)
        said += harms.judge(steps, services, accounts, regions, is_everywhere)
        said += list(permissions.left_out(steps, _findings(said)))
        mentioned = list(mentions.judge(steps, _findings(said)))
        if accounts:
            mentioned += outside.judge(steps, _findings([*said, *mentioned]), accounts, regions)
        said += _with_evidence(steps, mentioned, reader)
        told = turns.judge(steps, list(conflicts.judge(steps, _findings(said), allowances)))
        said = [*authors.told((*told, *(each for each in said if isinstance(each, NotChecked))), steps)]
        findings = list(map(allowances.applied, _findings(said)))
    except RecursionError:
        # A reader's limit does not see into JSON that is written as text.
        raise GuardianError("A policy or a definition in this change is nested too deeply to read.") from None
    findings.sort(
        key=lambda each: (-each.severity.rank, each.plan or "", each.address, each.rule, each.resource)
    )
    not_checked = dict.fromkeys(each for each in said if isinstance(each, NotChecked))
    changes = sum(each.action is not Action.KEEP for each in change.resources)
    return Result(findings, list(not_checked), len(change.resources), changes)


def _findings(said: list[CheckFinding | NotChecked]) -> list[CheckFinding]:
    return [each for each in said if isinstance(each, CheckFinding)]


def _accounts(steps: Steps, reader: AwsFactory, regions: Collection[str]) -> harms.Accounts:
    from guardian.engine.environments import Environments  # An offline check need not load the store.

    region = min({*regions, *(each.near.region for each in steps.change.resources)} - {""}, default="")
    return cache(lambda account: Environments(reader(account, region).for_a_person(), steps.catalog))


def _with_evidence(
    steps: Steps, mentioned: list[CheckFinding | NotChecked], reader: AwsFactory | None
) -> Iterator[CheckFinding | NotChecked]:
    """One batch of reads serves the mentions and the stores."""
    going, by_address = losses.at_stake(steps), {it.old.resource.address: it.old for it in steps.departures}
    missed = (
        each for each in mentioned if isinstance(each, CheckFinding) and each.severity is Severity.WARNING
    )
    wanted = {each.resource: by_address[each.address or ""].resource for each in missed}
    shown, unread = evidence.read(wanted | {each.arn: each.old.resource for each in going}, reader)
    yield from (
        evidence.raised(each, shown) if isinstance(each, CheckFinding) else each for each in mentioned
    )
    yield from losses.judge(going, shown, is_offline=reader is None)
    yield from unread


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

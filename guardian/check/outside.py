"""The judge of mentions outside the change: in the environments of live functions and ECS services."""

from collections.abc import Collection, Iterator, Sequence

from guardian.check.change import Action, NotChecked, Why
from guardian.check.departures import Departure
from guardian.check.harms import Accounts
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.steps import Steps
from guardian.engine.regions import is_closed
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.findings import Rule, Severity
from guardian.model.spelling import counted


def judge(
    steps: Steps, told: Sequence[CheckFinding], of: Accounts, regions: Collection[str]
) -> Iterator[CheckFinding | NotChecked]:
    """A user that `told` names, or that the change alters, has been judged."""
    key = steps.catalog.key
    named = {(key(each.resource), key(user)) for each in told for user in each.affected}
    altered = {it for it, each in steps.inventory.existing.items() if each.resource.action is not Action.KEEP}
    shared = {each.old.before.arn or "": each for each in steps.departures if each.is_shared}
    users: dict[str, list[str]] = {}
    for (account, region), gone in _by_place(shared, regions).items():
        # One that comes back under its name keeps its ARN, and may lose only its host name.
        whole = [arn for arn in gone if shared[arn].names or arn in shared[arn].identifiers]
        more = {identifier: arn for arn in gone for identifier in shared[arn].identifiers}
        try:
            found = [of(account).search(kind, region, whole, more) for kind in of(account).kinds]
        except Unreadable as error:
            why: Why = "closed" if is_closed(error, is_named=True) else "failed-read"
            yield from (_gap(arn, shared[arn], why, str(error)) for arn in gone)
            continue
        for reason in of(account).sealed(region):
            yield from (_gap(arn, shared[arn], "closed", reason) for arn in gone)
        for user, arn in sorted((it, named) for each in found for it in each for named in each[it]):
            if key(user) not in altered and (key(arn), key(user)) not in named:
                users.setdefault(arn, []).append(user)
    yield from (_finding(arn, shared[arn], users[arn], steps) for arn in users)


def _by_place(shared: dict[str, Departure], regions: Collection[str]) -> dict[tuple[str, str], list[str]]:
    """A bucket has no region, so it is sought in the change's own and in those of the settings."""
    found: dict[tuple[str, str], list[str]] = {}
    for arn, each in shared.items():
        own, near = Arn.parse(arn).region, each.old.resource.near
        for region in filter(None, [own] if own else sorted({near.region, *regions})):
            found.setdefault((near.account, region), []).append(arn)
    return found


def _gap(arn: str, gone: Departure, why: Why, reason: str) -> NotChecked:
    return NotChecked(address=gone.old.resource.address, resource=arn, why=why, reason=reason)


def _finding(arn: str, gone: Departure, users: list[str], steps: Steps) -> CheckFinding:
    resource = gone.old.resource
    who = steps.catalog.label(users[0]) + f" and {counted(len(users) - 1, 'other')}" * (len(users) > 1)
    how, it = ("replaced", "the old one") if resource.action is Action.REPLACE else ("deleted", "it")
    return foreseen(
        Rule.DELETED_IN_USE,
        Severity.WARNING,
        arn,
        resource.near,
        users,
        id=identifier("outside", arn),
        title=f"{resource.address} would be {how}, and the environment of {who} would still name {it}",
        impact="This change does not update that environment, so whatever uses it from there will fail.",
        fix=f"Deploy an environment that no longer names it first, or keep {resource.address} as it is.",
        paths=tuple((user, arn) for user in users[:10]),
        address=resource.address,
    )

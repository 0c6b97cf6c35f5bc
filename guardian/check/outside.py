"""The judge of mentions outside the change: in the environments of live functions and ECS services."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

from guardian.check.change import Action, NotChecked, Why
from guardian.check.departures import Departure
from guardian.check.harms import Accounts
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.steps import Steps
from guardian.engine.regions import is_closed
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.facts import EXISTENCE
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Kind
from guardian.model.spelling import counted
from guardian.model.traits import HasEnvironment

if TYPE_CHECKING:
    from guardian.engine.environments import Environments


def judge(
    steps: Steps, told: Sequence[CheckFinding], of: Accounts, regions: Collection[str]
) -> Iterator[CheckFinding | NotChecked]:
    """A user that `told` names, or that the change alters, has been judged."""
    key = steps.catalog.key
    named = {(key(each.resource), key(user)) for each in told for user in each.affected}
    changed = (each for each in steps.inventory.transitions if each.resource.action is not Action.KEEP)
    # Unlike the inventory's, these include aliases.
    altered = {it for each in changed for it, slot in each.before.said if slot == EXISTENCE}
    shared = {each.old.before.arn or "": each for each in steps.departures if each.is_shared}
    users: dict[str, list[str]] = {}
    for (account, region), gone in _by_place(shared, regions).items():
        # One that comes back under its name keeps its ARN, and may lose only its host name.
        whole = [arn for arn in gone if shared[arn].names or arn in shared[arn].identifiers]
        more = {identifier: arn for arn in gone for identifier in shared[arn].identifiers}
        found: list[tuple[str, str]] = []
        gaps: list[tuple[Why, str]] = []
        # A denied list of state machines must not hide what the functions name.
        for kind in (each for each in steps.catalog.kinds if each.has(HasEnvironment)):
            try:
                found += _served(of(account), kind, of(account).search(kind, region, whole, more), steps)
                gaps += (("closed", reason) for reason in of(account).unsearched(region))
            except Unreadable as error:
                gaps.append(("closed" if is_closed(error, is_named=True) else "failed-read", str(error)))
        yield from (_gap(arn, shared[arn], *each) for each in dict.fromkeys(gaps) for arn in gone)
        # A function sorts before its aliases, and then stands for them.
        for user, arn in sorted(set(found)):
            own = key(user), steps.catalog.owner(user)
            if key(user) not in altered and not any((key(arn), it) in named for it in own):
                users.setdefault(arn, []).append(user)
                named.add((key(arn), key(user)))
    yield from (_finding(arn, shared[arn], users[arn], steps) for arn in users)


def _served(
    environments: "Environments", kind: Kind, found: Mapping[str, set[str]], steps: Steps
) -> Iterator[tuple[str, str]]:
    """Each user with each target. A version's users are its aliases, unless its function goes."""
    altered = steps.inventory.altered
    for user, named in found.items():
        if (owner := steps.catalog.owner(user)) is None:
            yield from product([user], named)
        elif owner not in steps.inventory.removed and (owner in altered or named - found.get(owner, set())):
            yield from product(environments.aliases(kind, user), named)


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

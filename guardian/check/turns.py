"""The judge of the order of plans. A user that another plan moves suffers only if that plan comes second."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from guardian.check.addresses import plan_of
from guardian.check.advice.spelling import listed
from guardian.check.change import Action, ChangedResource
from guardian.check.predictions import Predicted
from guardian.check.result import CheckFinding, When, foreseen, identifier
from guardian.check.search import Search
from guardian.check.steps import Steps
from guardian.check.successors import unchanged
from guardian.model.findings import Rule, Severity


def judge(steps: Steps, told: Sequence[CheckFinding]) -> Iterator[CheckFinding]:
    """Gives `told` back, with a note in place of each harm that the right order avoids."""
    noted = set()
    for each in told:
        movers = list(_movers(each, steps))
        if movers and plan_of(each.address) not in (plan_of(it.address) for it in movers):
            noted.add(each.address)
            yield _in_turn(each, movers)
        else:
            yield each
    # The rules see no gap before a mention moves, nor before a delete that comes last in its own plan.
    for target, users in _moved_off(steps).items():
        if target.resource.address not in noted:
            yield _in_turn(_note(target, users), [each.resource for each in users])


def _movers(finding: CheckFinding, steps: Steps) -> Iterator[ChangedResource]:
    """What lets go of a link in a passing harm: a function, or a task definition, or a rule's target."""
    inventory, key = steps.inventory, steps.catalog.key
    is_whole = finding.affected_total == len(finding.affected)
    if plan_of(finding.address) and finding.when is When.IF_INTERRUPTED and is_whole:
        links = {key(it) for path in (finding.affected, *finding.paths) for it in path}
        for link in sorted(links - {key(finding.resource)}):
            for each in filter(None, (inventory.existing.get(link), *inventory.attachments.get(link, ()))):
                is_torn_down = each.resource.action is Action.DELETE and not each.declared.is_attachment
                if not (is_torn_down or links.isdisjoint(map(key, each.before.targets - each.after.targets))):
                    yield each.resource


def _moved_off(steps: Steps) -> dict[Predicted, list[Predicted]]:
    """By what goes: the users in other plans that name it before the change, and not after."""
    movers: dict[Predicted, list[Predicted]] = {}
    if any(plan_of(each.old.resource.address) for each in steps.departures):
        gone = {each.old for each in steps.departures if each.is_shared}
        lasting = (each for each in steps.resources if each.resource.before and each.resource.after)
        before = [unchanged(each) for each in lasting if each not in gone]
        uses = _uses(steps, before)
        apart = [(it, address) for it, address in uses if plan_of(address) != plan_of(it.resource.address)]
        staying = _uses(steps, steps.resources) if apart else {}
        for target, address in (each for each in apart if each not in staying):
            movers.setdefault(target, []).append(uses[target, address])
    return movers


def _uses(steps: Steps, resources: Iterable[Predicted]) -> dict[tuple[Predicted, str], Predicted]:
    """With no transitions, the search takes a declared reference as a mention."""
    found = Search(steps.departures, resources, (), steps.catalog).mentions()
    uses = (each for each in found if each.manner.is_use)
    return {(each.target.old, each.user.resource.address): each.user for each in uses}


def _note(target: Predicted, users: list[Predicted]) -> CheckFinding:
    """Without words, which `_in_turn` gives it."""
    return foreseen(
        Rule.DELETED_IN_USE,
        Severity.INFO,
        target.name,
        target.resource.near,
        [each.name for each in users],
        id=identifier(Rule.DELETED_IN_USE, f"{target.name} out of turn"),
        title="",
        impact="",
        fix="",
        address=target.resource.address,
    )


def _in_turn(finding: CheckFinding, movers: list[ChangedResource]) -> CheckFinding:
    first = listed(plan_of(each.address) or "" for each in movers)
    order, users = f"{first} before {plan_of(finding.address)}", listed(each.address for each in movers)
    return replace(
        finding,
        severity=Severity.INFO,
        when=When.IF_INTERRUPTED,
        title=f"Apply {order}, which takes away {finding.address}",
        impact=f"In the other order, {users} would fail until the second apply.",
        fix=f"Apply {order}. If that moves to something new in this plan, create it in an earlier apply.",
    )

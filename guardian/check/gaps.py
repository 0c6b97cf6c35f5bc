"""The judge of what the change itself leaves open."""

from collections.abc import Iterable, Iterator

from guardian.check import reads
from guardian.check.addresses import plan_of
from guardian.check.change import NotChecked
from guardian.check.effects import Effect
from guardian.check.predictions import Predicted
from guardian.check.steps import Steps

_OFFLINE = "Offline, so users and policies that the change does not show were not looked for."
_UNDECLARED = "Only mentions of it were looked for. Guardian has no live reads for the users of its type."
_UNNAMED = "Its values do not say which resource it is."
_ASSUMED = "Only the deploy will tell what it is attached to. It is taken to stay where it is."
_MAY_BE_LISTED = "Its role has a list of policies from a local. If that names this one, the two will fight."


def judge(steps: Steps, *, is_offline: bool) -> Iterator[NotChecked]:
    yield from steps.change.not_checked
    for each in steps.resources:
        if each.declared and each.resource.is_removed and not (each.before.arn or each.before.owners):
            yield NotChecked(address=each.resource.address, why="unresolved", reason=_UNNAMED)
        elif each.is_owner_assumed:
            yield NotChecked(address=each.resource.address, why="unresolved", reason=_ASSUMED)
    listed = {slot for each in steps.inventory.transitions for slot in each.may_want}
    for it in steps.inventory.transitions:
        if it.resource.is_removed and not listed.isdisjoint(it.before.said):
            yield NotChecked(address=it.resource.address, why="unresolved", reason=_MAY_BE_LISTED)
    undeclared = [each.old for each in steps.departures if each.is_shared and not each.old.declared]
    exposed: Iterable[Predicted | Effect] = (*undeclared, *reads.targets(steps)) if is_offline else ()
    for plan in dict.fromkeys(plan_of(it.resource.address) for it in exposed):
        yield NotChecked(address=None, why="offline", reason=_OFFLINE, plan=plan)
    for each in () if is_offline else undeclared:
        address, arn = each.resource.address, each.before.arn
        yield NotChecked(address=address, resource=arn, why="unknown-type", reason=_UNDECLARED)

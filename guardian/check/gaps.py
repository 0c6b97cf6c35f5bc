"""The judge of what the change itself leaves open."""

from collections.abc import Iterator

from guardian.check.change import NotChecked
from guardian.check.steps import Steps
from guardian.model.facts import Gone
from guardian.services.declare.quirks import Expression


def judge(steps: Steps) -> Iterator[NotChecked]:
    yield from steps.change.not_checked
    for each in steps.resources:
        address, is_removed = each.resource.address, each.resource.is_removed
        if is_removed and each.declared is None:
            reason = "Guardian does not know this type of resource, or its service is switched off."
            yield NotChecked(address=address, why="unknown-type", reason=reason)
        elif is_removed and not (each.before.arn or each.before.owners):
            yield NotChecked(
                address=address, why="unresolved", reason="Its values do not say which resource it is."
            )
        elif each.is_owner_assumed:
            reason = "Only the deploy will tell what it is attached to. It is taken to stay where it is."
            yield NotChecked(address=address, why="unresolved", reason=reason)
    yield from _hidden_targets(steps)


def _hidden_targets(steps: Steps) -> Iterator[NotChecked]:
    for each in steps.inventory.transitions:
        for name, arn in each.hidden_targets:
            if _may_be_left_on(arn, each.resource.expressions.get(name, Expression()), steps):
                gone = steps.catalog.label(arn)
                reason = f"Only the deploy will tell whether `{name}` still names {gone}, which is deleted."
                yield NotChecked(address=each.resource.address, resource=arn, why="unresolved", reason=reason)


def _may_be_left_on(arn: str, code: Expression, steps: Steps) -> bool:
    """Does it go for good, while the code that named it does not refer to its successor?"""
    key = steps.catalog.key(arn)
    deletes = (each for each in steps.removals_from(key) if isinstance(each.says, Gone))
    is_back = key in steps.inventory.created and arn in steps.inventory.created[key].after.arns
    return not is_back and any(each.resource.block not in code.blocks for each in deletes)

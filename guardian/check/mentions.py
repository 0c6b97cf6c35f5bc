"""The judge of mentions. It needs no declaration, and says only where a mention is, never a value."""

from collections.abc import Iterator, Sequence
from itertools import product

from guardian.check.advice.spelling import first_and_others
from guardian.check.change import Action, NotChecked, texts
from guardian.check.configuration import Manner
from guardian.check.departures import Departure
from guardian.check.predictions import Predicted
from guardian.check.result import CheckFinding, When, foreseen, identifier
from guardian.check.search import Mention, Search
from guardian.check.states import transitions
from guardian.check.steps import Steps
from guardian.model.findings import Rule, Severity
from guardian.model.mentions import Identifiers
from guardian.model.placeholders import is_placeholder
from guardian.model.traits import HasRoutes

_MOST_NAMED = 5
_REDEPLOY = " A stack that reads an output follows only once it is deployed again (--force in the CDK)."


def judge(steps: Steps, told: Sequence[CheckFinding]) -> Iterator[CheckFinding | NotChecked]:
    """`told` is what the rules have found. A user that they name is not named again."""
    key = steps.catalog.key
    lasting = (each for each in told if each.when is When.ALWAYS and each.severity is not Severity.INFO)
    named = {(key(each.resource), key(user)) for each in lasting for user in each.affected}
    harmed = {resource for resource, _ in named}
    by_target: dict[Departure, list[Mention]] = {}
    declared = (*steps.inventory.transitions, *transitions(steps.others, steps.catalog))
    # What an API names and no stage serves yet, its next deployment will. So that stays a mention.
    judged = (each for each in declared if not each.declared.kind.has(HasRoutes))
    search = Search(steps.departures, (*steps.resources, *steps.others), judged, steps.catalog)
    moves = _moves(steps)
    for each in search.mentions():
        target = _name(each.target.old)
        if key(target) in harmed and each.user.declared and each.user.declared.kind.has(HasRoutes):
            continue  # The rules have named the API's stages.
        if each.manner is Manner.PRINCIPAL and not _is_locked_out(each, moves.get(key(target), set())):
            continue
        if each.is_certain and (key(target), key(_name(each.user))) not in named:
            by_target.setdefault(each.target, []).append(each)
        elif not each.is_certain and each.manner is not Manner.WATCHES:
            gone = each.target.old.resource.address
            reason = (
                f"Only the deploy will tell whether `{each.attribute}` still names {gone}, which is deleted."
            )
            yield NotChecked(
                address=each.user.resource.address, resource=target, why="unresolved", reason=reason
            )
    for departure, mentions in by_target.items():
        yield _finding(departure.old, mentions)


def _moves(steps: Steps) -> dict[str, set[str]]:
    """By the key of what declared users leave, the ARNs of its kind that they move to."""
    found: dict[str, set[str]] = {}
    for each in (each for each in steps.inventory.transitions if each.after is not each.before):
        was, will = each.before.targets, each.after.targets
        for old, new in product(was - will, will - was):
            if steps.catalog.kind(old) is steps.catalog.kind(new):
                found.setdefault(steps.catalog.key(old), set()).add(new)
    return found


def _is_locked_out(mention: Mention, moved_to: set[str]) -> bool:
    """A principal that is retired loses nothing. One that is renamed is refused."""
    role, policy = mention.target.old, (mention.user.resource.after or {}).get(mention.attribute)
    successors = {role.after.arn} if role.after.arn else moved_to
    return bool(successors) and not any(Identifiers(successors).found_in("\n".join(texts(policy))))


def _name(each: Predicted) -> str:
    arn = each.before.arn or each.after.arn
    return arn if arn and not is_placeholder(arn) else each.resource.address


def _paths(mention: Mention) -> list[tuple[str, ...]]:
    step = _name(mention.user), _name(mention.target.old)
    return [(_name(runner), *step) for runner in mention.runners] or [step]


def _finding(target: Predicted, mentions: list[Mention]) -> CheckFinding:
    uses = [each for each in mentions if each.manner is not Manner.WATCHES]
    mentions, resource, name = uses or mentions, target.resource, _name(target)
    who = first_and_others([each.user.resource.address for each in mentions])
    places = list(dict.fromkeys(f"`{each.attribute}` of {each.user.resource.address}" for each in mentions))
    paths = dict.fromkeys(path for each in mentions for path in _paths(each))
    affected = list(dict.fromkeys(user for path in paths for user in path[:-1]))
    is_replaced = resource.action is Action.REPLACE
    where = ", ".join(places[:_MOST_NAMED]) + f" and {len(places) - _MOST_NAMED:,} more" * (
        len(places) > _MOST_NAMED
    )
    stacks = {each.user.resource.address.rpartition("/")[0] for each in mentions}
    is_across_stacks = "::" in resource.type and stacks != {resource.address.rpartition("/")[0]}
    fix = (
        f"Refer to {resource.address} there, in place of a fixed value, so that it follows."
        if is_replaced
        else f"Change that in the same deploy or an earlier one, or keep {resource.address}."
    )
    return foreseen(
        Rule.DELETED_IN_USE,
        Severity.WARNING if uses else Severity.INFO,
        name,
        resource.near,
        affected,
        id=identifier("mention", name),
        title=f"{resource.address} would be {'replaced' if is_replaced else 'deleted'}, "
        f"and {who} would still name {'the old one' if is_replaced else 'it'}",
        impact=f"It is named in {where}. "
        + ("Whatever uses it from there will fail." if uses else "That will match nothing."),
        fix=fix + _REDEPLOY * is_across_stacks,
        paths=tuple(paths)[:_MOST_NAMED],
        address=resource.address,
    )

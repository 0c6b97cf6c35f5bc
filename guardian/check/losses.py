"""The judge of `data-lost`. `model/stores.py` has the verdict, and this gives it what a change shows."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from guardian.check import allow
from guardian.check.advice.spelling import listed
from guardian.check.change import NotChecked
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.steps import Steps
from guardian.check.successors import Succession, restored_from, successions
from guardian.model.arns import Arn
from guardian.model.findings import Rule, Severity
from guardian.model.stores import Contents, Successor, at_worst, impact, verdict
from guardian.model.times import DAY
from guardian.rules.episode import sentence
from guardian.services import paths, stores
from guardian.specification import resource_types

PASTE = "If the loss is meant, add this to guardian.toml:"
_OFFLINE = "Offline, so its age, size and traffic were not read."
_ALLOWED_FOR = 30 * DAY
"""An entry that never ended would also cover the next loss of whatever takes the name."""


def at_stake(steps: Steps) -> list[Succession]:
    """Those for which some evidence would give a finding. The rest need no read."""
    followed, now = stores.followed(steps.catalog), time.time()
    return [
        each
        for each in successions(steps)
        if each.store in followed and not _is_stopped_by_its_name(each)
        if verdict(at_worst(each.planned), _successor(each), now, is_transit=each.store.is_transit)
    ]


def judge(
    going: Iterable[Succession], shown: Mapping[str, Contents], *, is_offline: bool
) -> Iterator[CheckFinding | NotChecked]:
    now = time.time()
    for each in going:
        contents = each.planned | shown.get(each.arn, Contents())
        if each.is_sibling and contents.is_young(now):
            each = replace(each, new=None)
        if severity := verdict(contents, _successor(each), now, is_transit=each.store.is_transit):
            yield _finding(each, contents, severity, now)
        if is_offline and severity is Severity.INFO:
            yield NotChecked(address=each.old.resource.address, why="offline", reason=_OFFLINE)


def _is_stopped_by_its_name(each: Succession) -> bool:
    """A create that comes first fails on the name, and then nothing is deleted."""
    old = each.old.resource
    return each.keeps_name and (old.deletes_last or old.leaves == "itself" or "::" in old.type)


def _successor(each: Succession) -> Successor:
    if each.new is None:
        return Successor.NONE
    if sources := restored_from(each.new.resource, each.store):
        # `snapshot_identifier` or `restore_source_name` stays in the code for years after its restore.
        was = paths.every(each.old.before.values, each.store.restored_by)
        return Successor.REWOUND if all(it in was for it in sources) else Successor.RESTORED
    return Successor.FOLLOWED if each.is_followed else Successor.EMPTY


def _finding(each: Succession, contents: Contents, severity: Severity, now: float) -> CheckFinding:
    store, old, where = each.store, each.old.resource, Arn.parse(each.arn)
    if store.is_transit:
        fate = "would be deleted with the messages in it"
    elif _successor(each) is Successor.REWOUND and not contents.is_protected:
        fate = "would go back to the copy that it was first made from"
    elif each.new and (each.is_followed or not contents.is_protected):
        fate = "would be replaced by an empty one"
    else:
        fate = "cannot be deleted as it is" if contents.is_protected else "would be deleted with its data"
    forcing = [f"`{name}`" for name in _forcing(each)]
    cause = f" {listed(forcing)} force{'s' * (len(set(forcing)) == 1)} the replacement." if forcing else ""
    near = where._replace(account=where.account or old.near.account, region=where.region or old.near.region)
    until = datetime.fromtimestamp(now + _ALLOWED_FOR, UTC).date()
    entry = allow.entry(each.arn, Rule.DATA_LOST, "Its data is no longer needed", until)
    return foreseen(
        Rule.DATA_LOST,
        severity,
        each.arn,
        near,
        [user.name for user in each.users],
        id=identifier(Rule.DATA_LOST, each.arn),
        title=sentence(f"{store.noun} {store.name(each.arn)} {fate}"),
        impact=impact(contents, store.unit, now) + cause,
        fix=f"{_keeping(each, forcing)} {PASTE}\n{entry}",
        address=old.address,
    )


def _keeping(each: Succession, forcing: list[str]) -> str:
    store, old, new = each.store, each.old.resource, each.new.resource if each.new else None
    is_stack = "::" in old.type
    if new is None:
        retain = "deploy DeletionPolicy: Retain on it first" if is_stack else "forget it with a removed block"
        return f"Keep {old.address}. Or, to keep its data, {store.keep if store.is_transit else retain}."
    if new.address == old.address:
        undo = f"Undo the change to {listed(forcing)}" if forcing else f"Do not replace {old.address}"
    elif is_stack:
        undo = f"Keep the logical id {old.address} (overrideLogicalId in the CDK)"
    elif new.type != old.type:
        undo = f"Keep {old.address}"
    else:
        undo = f"If it is only renamed in the code, add a moved block from {old.address} to {new.address}"
    return f"{undo}. Or, to keep its data, {store.keep}."


def _forcing(each: Succession) -> list[str]:
    old, new = each.old, each.new
    if new is None or new.resource.address != old.resource.address:
        return []
    if new.resource.replaced_by:
        return list(new.resource.replaced_by)
    facts = resource_types().get(old.resource.type) if "::" in old.resource.type else None
    for group in (facts.replaced_by, facts.may_be_replaced_by) if facts else ():
        if found := [
            it for it in group if paths.every(old.before.values, it) != paths.every(new.after.values, it)
        ]:
            return found
    return []

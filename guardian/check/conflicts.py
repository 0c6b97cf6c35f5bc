"""The judge of `name-conflict`: two addresses claim one object in AWS."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from guardian.check.addresses import bare, plan_of
from guardian.check.advice import addresses
from guardian.check.allow import Allowances
from guardian.check.change import Action, texts
from guardian.check.objects import Object, Objects, inline_rules, type_of
from guardian.check.predictions import Predicted
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.steps import Steps
from guardian.model.findings import Rule, Severity
from guardian.model.placeholders import is_placeholder
from guardian.model.spelling import counted
from guardian.services import stores
from guardian.specification import ResourceType, resource_types

_PUT = re.compile(
    r"aws_(cloudwatch_(\w+_alarm|event_rule|event_target)|ecs_cluster|s3_\w*object|(sns|sqs|sfn|ses)_\w+"
    r"|(app)?autoscaling_(policy|target|schedule\w*))"
)
"""Their create succeeds on what exists, as PutMetricAlarm and CreateTopic do. A stack refuses these too."""
_REFUSED = re.compile(
    r"aws_(route|route53_record|route_table_association|security_group_rule|lambda_permission"
    r"|api_gateway_(resource|method|base_path_mapping)|apigatewayv2_route)"
)
"""What has no ARN is mostly a setting, such as a bucket's policy, which is put. These are not."""
_ON_A_ROLE = ("aws_iam_role_policy", "aws_iam_role_policy_attachment")
"""`stripped-in-use` judges these. Here they only move along with the rest."""


class Clash(Enum):
    """Each with its title and its impact."""

    RACE = (
        "{old} would be deleted while {new} creates the same thing",
        "Nothing orders the two. It ends up gone if the delete comes last, and else starts anew.",
    )
    REVOKED = (
        "{old} would revoke a rule while {new} creates it",
        "Nothing orders the two. The create is refused if it comes first, and the rule then ends up gone.",
    )
    OVERWRITE = (
        "{old} would be created over itself, and then deleted",
        "The new one and the old one are the same thing in AWS, so it ends up gone.",
    )
    SHARED = (
        "{old} would take away what {new} still wants",
        "Both stand for one thing in AWS. It is missing until the next deploy makes it again.",
    )
    TAKEN = (
        "{new} needs a name that {old} has",
        "AWS refuses the create, so the deploy stops halfway.",
    )


class Conflict(NamedTuple):
    clash: Clash
    old: Predicted
    new: Predicted

    @property
    def resource(self) -> str:
        return self.old.before.arn or next(iter(self.old.before.owners), self.address)

    @property
    def address(self) -> str:
        return (self.new if self.clash is Clash.TAKEN else self.old).resource.address


def judge(steps: Steps, told: Sequence[CheckFinding], allowances: Allowances) -> Iterator[CheckFinding]:
    """Gives `told` back, with one finding in place of all those that a conflict causes."""
    found, key = _conflicts(steps), steps.catalog.key
    own = [each for each in found if each.old.resource.type not in _ON_A_ROLE]
    going = [each for each in own if each.old.resource.is_removed]
    by_name = {
        name: each
        for each in going
        for name in (each.old.resource.address, key(each.old.before.arn or each.address))
    }
    by_creator = {(each.new.resource.address, key(each.resource)): each for each in own}
    caused: dict[Conflict, list[CheckFinding]] = {each: [] for each in own}
    for finding in told:
        address, resource = finding.address or "", key(finding.resource)
        if cause := by_name.get(address) or by_name.get(resource) or by_creator.get((address, resource)):
            caused[cause].append(finding)
        else:
            yield finding
    causes: dict[object, list[Conflict]] = {}
    for each in found:
        # An exception for one of a module's resources must not cover the rest.
        is_allowed = bool(allowances.reason(each.resource, Rule.NAME_CONFLICT, each.address))
        causes.setdefault((each.clash, _cause(each), is_allowed), []).append(each)
    workloads = (each for each in steps.inventory.kept.values() if own and each.declared.kind.workload)
    used = {text for each in workloads for text in texts(each.after.values)}
    instances: dict[str, list[Predicted]] = {}
    for resource_ in steps.resources:
        instances.setdefault(resource_.resource.block, []).append(resource_)
    for same in causes.values():
        if rated := {each: _severity(each, caused[each], used, steps) for each in same if each in caused}:
            yield _finding(rated, caused, _fix(same, steps, instances))


def _conflicts(steps: Steps) -> list[Conflict]:
    objects = Objects(steps.resources, steps.catalog)
    found = list(_among(steps.resources, objects, {}))
    # A renamed bucket's policy names the new bucket by an id that is not known yet, and will be the old one.
    same = {
        value: was
        for _, old, new in (each for each in found if each.clash is Clash.RACE)
        for name, value in new.after.values.items()
        if isinstance(value, str)
        and is_placeholder(value)
        and isinstance(was := old.before.values.get(name), str)
    }
    return list(dict.fromkeys(_among(steps.resources, objects, same) if same else found))


def _among(resources: Sequence[Predicted], objects: Objects, same: Mapping[str, str]) -> Iterator[Conflict]:
    held: dict[Object, Predicted] = {}
    dropped: dict[Object, list[Predicted]] = {}
    made: dict[Object, list[Predicted]] = {}
    changed = {type_of(each.resource) for each in resources if each.resource.action is not Action.KEEP}
    for each in resources:
        stays, type = each.resource.stays, type_of(each.resource)
        if type not in changed and "security_group" not in type and not stores.of_type(type):
            continue
        before, after = (
            dict.fromkeys([*objects.of(each, end, same), *(inline_rules(each, end) if stays else ())])
            for end in (each.before, each.after)
        )
        for it in before if each.resource.is_removed else inline_rules(each, each.before) if stays else ():
            if not (stays and it in after):
                dropped.setdefault(it, []).append(each)
        for it in after:
            if stays and it in before:
                held[it] = each
            elif not stays:
                made.setdefault(it, []).append(each)
                if type.startswith("AWS::") and it in dropped:
                    dropped[it] = [old for old in dropped[it] if not _are_in_two_stacks(old, each)]
    for it in dict.fromkeys([*dropped, *made]):
        yield from _clashes(held.get(it), dropped.get(it, []), made.get(it, []))


def _clashes(holder: Predicted | None, olds: list[Predicted], news: list[Predicted]) -> Iterator[Conflict]:
    """Over one object, which `holder` keeps, `olds` take away, and `news` create."""
    for old in olds:
        if old in news:
            if old.resource.deletes_last and not _is_replaced_in_place(old):
                yield Conflict(Clash.OVERWRITE if _is_put(old) else Clash.TAKEN, old, old)
        elif holder and holder.resource.address != old.resource.address:
            yield Conflict(Clash.SHARED, old, holder)
        elif news:
            race = Clash.RACE if old.resource.is_removed else Clash.REVOKED
            yield Conflict(Clash.TAKEN if old.resource.type.startswith("AWS::") else race, old, news[0])
    for new in news:
        if (first := holder or news[0]) is not new and new not in olds and not _is_put(new):
            yield Conflict(Clash.TAKEN, first, new)


def _are_in_two_stacks(earlier: Predicted, later: Predicted) -> bool:
    """One stack of a cdk.out has cleaned up, and so freed its names, before the next begins."""
    one, other = (each.resource.address.split("/") for each in (earlier, later))
    return len(one) > 1 and len(other) > 1 and one[0] != other[0]


def _is_replaced_in_place(each: Predicted) -> bool:
    """A stack minds only a custom name. What has none, as a route, it can delete first."""
    type = each.resource.type
    return type.startswith("AWS::") and not (
        each.before.arn or resource_types().get(type, ResourceType()).name
    )


def _is_put(each: Predicted) -> bool:
    type, values = each.resource.type, each.after.values
    is_setting = type.startswith("aws_") and "arn" not in values and not _REFUSED.fullmatch(type)
    return bool(
        is_setting or _PUT.fullmatch(type) or values.get("overwrite") or values.get("allow_overwrite")
    )


def _cause(conflict: Conflict) -> object:
    """What is renamed within one module call, or with it, is mended in one edit."""
    old, new = conflict.old.resource, conflict.new.resource
    if conflict.clash is not Clash.RACE:
        return old.block, new.block
    calls = ((plan_of(each.block), bare(each.block).split(".")) for each in (old, new))
    return tuple((plan, steps[0] == "module" and steps[1]) for plan, steps in calls)


def _severity(conflict: Conflict, caused: list[CheckFinding], used: set[str], steps: Steps) -> Severity:
    old = conflict.old
    if conflict.clash is Clash.TAKEN:
        return Severity.WARNING
    is_grave = any(each.severity is Severity.CRITICAL for each in caused)
    if conflict.clash is not Clash.SHARED and old.resource.is_removed:
        is_workload = bool(old.before.arn and steps.catalog.kind(old.before.arn).workload)
        is_used = any(each.affected for each in caused) or not used.isdisjoint(
            (old.before.arn, old.before.id)
        )
        is_grave = is_grave or is_workload or is_used or bool(stores.of_type(old.resource.type))
    return Severity.CRITICAL if is_grave else Severity.WARNING


def _fix(same: list[Conflict], steps: Steps, instances: Mapping[str, Sequence[Predicted]]) -> str:
    clash, old, new = same[0]
    if clash is Clash.REVOKED:
        return (
            f"Take the whole list of rules out of {old.resource.address}, and import each at its new address."
        )
    if clash in (Clash.RACE, Clash.SHARED) and steps.change.tool != "CloudFormation":
        return addresses.settled([addresses.Claim(each.old, each.new) for each in same], instances)
    if clash is Clash.SHARED:
        return f"Deploy DeletionPolicy: Retain on {old.resource.address} before you remove it."
    return addresses.free_name(old.resource, new.resource, is_stack=steps.change.tool == "CloudFormation")


def _finding(
    rated: Mapping[Conflict, Severity], caused: Mapping[Conflict, list[CheckFinding]], fix: str
) -> CheckFinding:
    worst = max(rated, key=lambda each: (rated[each].rank, bool(each.old.before.arn)))
    old, new, (title, impact) = worst.old.resource, worst.new.resource, worst.clash.value
    is_itself = worst.clash is Clash.TAKEN and old.address == new.address
    users = list(dict.fromkeys(user for each in rated for it in caused[each] for user in it.affected))
    if worst.clash is not Clash.TAKEN:
        impact += "".join(f" Its data is lost. {it.impact}" for it in caused[worst] if _loses_data(it))
    others = len({each.address for each in rated}) - 1
    return foreseen(
        Rule.NAME_CONFLICT,
        rated[worst],
        worst.resource,
        old.near,
        users,
        id=identifier(Rule.NAME_CONFLICT, f"{worst.resource} {new.address}"),
        title=title.format(old="its predecessor still" if is_itself else old.address, new=new.address),
        impact=impact + f" The same goes for {counted(others, 'other resource')}." * bool(others),
        fix=fix,
        address=worst.address,
    )


def _loses_data(finding: CheckFinding) -> bool:
    return finding.rule is Rule.DATA_LOST and finding.severity is not Severity.INFO

"""Reads a CloudFormation or SAM template, a cdk.out folder or a change set, against what is deployed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from guardian.check.change import Action, Change, ChangedResource, NotChecked
from guardian.check.cloudformation import assembly, others
from guardian.check.cloudformation.assembly import Deploy
from guardian.check.cloudformation.calls import EXECUTE, StackCall
from guardian.check.cloudformation.comparison import Comparison, Family
from guardian.check.cloudformation.deployed import Proposal, Stacks
from guardian.check.cloudformation.limits import Budget
from guardian.check.cloudformation.links import Links
from guardian.check.cloudformation.template import Template
from guardian.check.cloudformation.transforms import Unexpanded
from guardian.check.departures import departures
from guardian.check.harms import AwsFactory
from guardian.check.predictions import predicted
from guardian.model.arns import Arn, is_arn
from guardian.model.errors import GuardianError, Unreadable
from guardian.services.declare.tools import Declared

_Results = Iterator[ChangedResource | NotChecked]


def load(
    path: Path,
    stack: str | None,
    parameters: Mapping[str, str],
    reader: AwsFactory,
    types: Mapping[str, Declared],
    *,
    is_first_deploy: bool = False,
) -> Change:
    """A template for `stack`, or a cdk.out. Among several stacks, an address starts with its stack."""
    is_assembly = path.is_dir()
    deploys = assembly.chosen(path, stack) if is_assembly else [Deploy(stack or "", path)]
    links = Links()
    stacks_in = cache(lambda account, region: Stacks(reader(account, region), region, links))
    found: dict[Arn, Stacks] = {}
    missing: list[tuple[Deploy, Arn]] = []

    def results(deploy: Deploy) -> _Results:
        stacks = stacks_in(deploy.account, deploy.region)
        deployed = stacks.stack(deploy.stack)
        if deployed.id:
            found.setdefault(stacks.near, stacks)
        else:
            missing.append((deploy, stacks.near))
        family = Family(stacks, types, Budget.of_stack(deploy.stack))
        # A parameter keeps its value unless it is given one, as in `cdk deploy` and `sam deploy`.
        given = {**deployed.given, **deploy.parameters, **parameters}
        try:
            proposal = family.proposal(deploy.template, deployed, given)
            is_same = proposal.template == deployed.template and given == deployed.given
            family.is_skipped = is_assembly and is_same
            comparison = Comparison(family, deployed, proposal, f"{deploy.stack}/" * (len(deploys) > 1))
        except Unexpanded as why:
            yield why.not_checked(deploy.stack if is_assembly else None, is_deployed=bool(deployed.id))
            return
        if len(deploys) == 1 and (unknown := set(parameters) - set(proposal.template.parameters or ())):
            raise GuardianError(f"{path} has no parameter {min(unknown)}.")
        yield from comparison.results()

    compared = [_whole(each.stack if is_assembly else None, results(each)) for each in deploys]
    # Among stacks that exist, a missing one is new, unless only the credentials say where it goes.
    lost = [
        _not_found(deploy.stack if is_assembly else None, deploy.stack, near)
        for deploy, near in missing
        if not (is_first_deploy or near in found or (found and deploy.account and deploy.region))
    ]
    return _with_others(_change([[*lost], *compared]), found, types, links)


def _not_found(address: str | None, stack: str, near: Arn) -> NotChecked:
    reason = (
        f"There is no {'such stack' if address else f'stack {stack}'} in {near.account}, {near.region}. "
        "Check the name, the account and the region. If it is new, add --first-deploy."
    )
    return NotChecked(address=address, why="no-verdict", reason=reason)


def load_change_set(
    name: str, reader: AwsFactory, types: Mapping[str, Declared], stack: str | None = None
) -> Change:
    """By its ARN, or by its name and its stack."""
    arn = name
    if stack and not is_arn(name):
        _, _, region, account, _ = Arn.parse(stack) if is_arn(stack) else [""] * 5
        arn = Stacks(reader(account, region), region, Links()).change_set_named(name, stack)
    if not (is_arn(arn) and (where := Arn.parse(arn)).resource.startswith("changeSet/")):
        raise GuardianError("--change-set takes the ARN of a change set, or its name along with --stack.")
    call = StackCall(EXECUTE, where.region, where.account, change_set_name=arn)
    return load_calls([call], reader, types, is_at_the_gate=False)


def load_calls(
    calls: Sequence[StackCall | Deploy],
    reader: AwsFactory,
    types: Mapping[str, Declared],
    *,
    is_at_the_gate: bool = True,
) -> Change:
    """In their order. At the gate, an address starts with its stack, and nested templates come from S3."""
    links = Links()
    stacks_in = cache(lambda account, region: Stacks(reader(account, region), region, links))
    found: dict[Arn, Stacks] = {}

    def results(call: StackCall | Deploy) -> _Results:
        stacks = stacks_in(call.account, call.region)
        found[stacks.near] = stacks
        family = Family(stacks, types, Budget.of_stack(call.stack or "of the change set"), is_at_the_gate)
        if isinstance(call, Deploy):
            deployed = stacks.stack(call.stack)
            proposal = family.proposal(call.template, deployed, deployed.given | call.parameters)
            if proposal.template == deployed.template and not call.is_forced:
                # The CDK skips it, even if an output that it reads with Fn::GetStackOutput has changed.
                yield from Comparison(family, deployed, Proposal(Template()), f"{call.stack}/").as_deployed()
                return
        else:
            deployed, proposal = call.sides(family)
        yield from Comparison(family, deployed, proposal, f"{call.stack}/" * is_at_the_gate).results()

    return _with_others(
        _change(_whole(each.stack or None, results(each)) for each in calls), found, types, links
    )


def _with_others(
    change: Change, places: Mapping[Arn, Stacks], types: Mapping[str, Declared], links: Links
) -> Change:
    """Other stacks are read only where something goes that they could name."""
    moving = [each for each in change.resources if each.action is not Action.KEEP]
    losing = {each.old.resource.near for each in departures(predicted(moving, types)) if each.is_shared}
    losing |= {near for near in places for it in links.removed if it.stack and it.region == near.region}
    read = [each for near in places if near in losing for each in others.deployed(places[near], types)]
    return replace(
        change,
        lost_outputs=tuple(links.lost()),
        others=tuple(each for each in read if isinstance(each, ChangedResource)),
        not_checked=(*change.not_checked, *(each for each in read if isinstance(each, NotChecked))),
    )


def _whole(stack: str | None, results: _Results) -> list[ChangedResource | NotChecked]:
    """Half a stack would read as deletes whose users never move, so it is compared whole or not at all."""
    try:
        return list(results)
    except Unexpanded as why:
        return [why.not_checked(stack)]
    except Unreadable as error:
        return [NotChecked(address=stack, why="failed-read", reason=f"The stack could not be read: {error}")]
    except RecursionError:
        raise GuardianError("A template refers to itself in a circle. cfn-lint says where.") from None


def _change(stacks: Iterable[list[ChangedResource | NotChecked]]) -> Change:
    resources: list[ChangedResource] = []
    not_checked: list[NotChecked] = []
    later = ""
    for results in reversed(list(stacks)):
        own = [each for each in results if isinstance(each, ChangedResource)]
        not_checked[:0] = (each for each in results if isinstance(each, NotChecked))
        resources[:0] = (replace(each, deletes_last=not _is_in(later, each)) for each in own)
        later += repr([each.before for each in own if each.before != each.after])
    return Change(tool="CloudFormation", resources=tuple(resources), not_checked=tuple(not_checked))


def _is_in(later: str, resource: ChangedResource) -> bool:
    """A stack cleans up after its own updates, but before those of a later stack."""
    before = resource.before or {}
    return resource.is_removed and any(
        repr(before[name]) in later for name in ("arn", "id") if name in before
    )

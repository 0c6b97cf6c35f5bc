"""Puts what the judges said in its author's terms: a plan, a file and line, a construct, a module's call."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec import json
from msgspec.structs import replace

from guardian.check import files
from guardian.check.addresses import ADDRESS, bare, plan_of, seen_from
from guardian.check.change import ChangedResource, NotChecked
from guardian.check.result import CheckFinding
from guardian.check.steps import Steps
from guardian.model.findings import Severity

_GENERATED_ID = re.compile(r"(?<![\w/:-])(?<!logical id )[\w/-]+[0-9A-F]{8}(?![\w/-])")
"""The CDK ends a logical id in a hash."""
_FROM_OUTSIDE = re.compile(r"^  (moved|removed|terraform) ", re.MULTILINE)
"""These fixes work on a module that cannot be edited."""


def told(said: Iterable[CheckFinding | NotChecked], steps: Steps) -> Iterator[CheckFinding | NotChecked]:
    named = {
        name: each.resource
        for each in steps.resources
        for name in (each.before.arn, each.resource.block, each.resource.address)
        if name
    }
    for each in said:
        plan = each.plan or plan_of(each.address)
        if isinstance(each, NotChecked):
            each = replace(
                each, address=bare(each.address or "") or None, reason=seen_from(plan, each.reason)
            )
        else:
            each = _reworded(_located(each, named), named, is_stack=steps.change.tool == "CloudFormation")
        # An address can stand in any field, such as the name of a piece of evidence.
        yield json.decode(bare(json.encode(replace(each, plan=plan)).decode()), type=type(each))


def _located(finding: CheckFinding, named: Mapping[str, ChangedResource]) -> CheckFinding:
    """What has left the code has no line, so the finding goes on that of a user."""
    address = finding.address or ""
    own = named[address].locate() if address in named else None
    names = (address, *finding.affected, *re.findall(ADDRESS, finding.title))
    locations = (named[each].locate() for each in names if each in named)
    file, line = next(((files.shown(it.file), it.line) for it in locations if it.file), (None, None))
    return replace(finding, file=file, line=line, construct=own and own.construct)


def _reworded(finding: CheckFinding, named: Mapping[str, ChangedResource], *, is_stack: bool) -> CheckFinding:
    def construct(found: re.Match[str]) -> str:
        return (found[0] in named and named[found[0]].locate().construct) or found[0]

    def spelled(text: str) -> str:
        return seen_from(plan, _GENERATED_ID.sub(construct, text) if is_stack else text)

    plan, fix = plan_of(finding.address), finding.fix
    calls = (named[each].foreign_call for each in re.findall(ADDRESS, fix) if each in named)
    call = next(filter(None, calls), None)
    if call and finding.severity is not Severity.INFO and not _FROM_OUTSIDE.search(fix):
        fix = f"The code of {call} is not here, so change it through the call's inputs or version. {fix}"
    return replace(
        finding,
        title=spelled(finding.title),
        impact=spelled(finding.impact),
        fix=spelled(fix),
        paths=tuple(tuple(seen_from(plan, it) for it in path) for path in finding.paths),
    )

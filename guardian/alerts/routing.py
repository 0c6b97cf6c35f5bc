"""Which destinations hear of a finding.

A finding is matched once for each workload that it affects, since one role can serve a sandbox's function and
a production one. It is muted only if all of them match, and routed if any may.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import zip_longest

from guardian.model import drills
from guardian.model.calls import Actor
from guardian.model.findings import Finding, Severity
from guardian.settings.alerts import Alerts, Match
from guardian.store.findings import Record
from guardian.store.outbox import Alert


def destinations(alerts: Alerts, record: Record) -> tuple[str, ...]:
    """A destination that routes name gets what they match. Any other gets everything."""
    if record.finding.severity is Severity.INFO or is_covered(record, alerts.exclude):
        return ()
    chosen = set(alerts.destinations) - {name for route in alerts.routes for name in route.to}
    for route in alerts.routes:
        # A workload that the finding does not name, or whose tags are not known, may be the route's.
        answers = (
            _matches(route, record.finding, record.finding.resource, record.tags),
            *_for_each_workload(route, record),
        )
        if any(answer is not False for answer in answers):
            chosen.update(route.to)
    if drills.must_not_page(record.finding):
        chosen -= set(alerts.pagerduty)
    return tuple(name for name in alerts.destinations if name in chosen)


def is_covered(about: Record | Alert, matches: Iterable[Match]) -> bool:
    """Is every affected workload known to be matched by one of these?"""
    by_match = [_for_each_workload(match, about) for match in matches]
    return bool(by_match) and all(map(any, zip(*by_match, strict=True)))


def concerns(about: Record | Alert, match: Match) -> bool:
    return any(_for_each_workload(match, about))


def _for_each_workload(match: Match, about: Record | Alert) -> Iterator[bool | None]:
    """A workload's own tags outrank those of the resource that it suffers from."""
    finding = about.finding
    if not finding.affected:
        yield _matches(match, finding, finding.resource, about.tags)
    for arn, tags in zip_longest(finding.affected, about.affected_tags[: len(finding.affected)]):
        yield _matches(match, finding, arn, None if tags is None else about.tags | tags)
    if finding.affected_total > len(finding.affected):
        yield _matches(match, finding, None, None)


def _matches(
    match: Match, finding: Finding, workload: str | None, tags: Mapping[str, str] | None
) -> bool | None:
    """None if the answer rests on a workload or on tags that are not known."""
    answers = {
        not match.rule or finding.rule in match.rule,
        not match.severity or finding.severity in match.severity,
        not match.account or finding.account in match.account,
        not match.actor or _any_fits(match.actor, _actor_names(finding.actor)),
        not match.resource or _is_named(match.resource, finding, workload),
        not match.tags or _has_tags(match.tags, tags),
    }
    return False if False in answers else None if None in answers else True


def _is_named(globs: Sequence[str], finding: Finding, workload: str | None) -> bool | None:
    # An id is never matched as a pattern, or `a*` would mute one finding in sixteen.
    if finding.id in map(str.lower, globs) or _any_fits(globs, _resource_names(finding.resource)):
        return True
    return None if workload is None else _any_fits(globs, _resource_names(workload))


def _has_tags(globs: Mapping[str, str], tags: Mapping[str, str] | None) -> bool | None:
    if tags is None:
        return None
    return all(key in tags and fnmatchcase(tags[key], glob) for key, glob in globs.items())


def short_name(arn: str) -> str:
    """What people call a resource: `orders-v1`, `api:live`, `prod/general`."""
    resource = arn.split(":", 5)[-1]
    kind, _, rest = resource.replace(":", "/", 1).partition("/")
    name = resource[len(kind) + 1 :] or resource
    match kind:
        case "role" | "instance-profile":
            return rest.rpartition("/")[2] or name
        case "nodegroup" | "addon":
            return "/".join(name.split("/")[:2])
        case "autoScalingGroup":
            return name.partition("autoScalingGroupName/")[2] or name
    return name


def _any_fits(globs: Iterable[str], names: Sequence[str]) -> bool:
    # Without case, because AWS writes one role or endpoint in several.
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs for name in names)


def _resource_names(arn: str) -> list[str]:
    """A Lambda function's names also stand for its versions and aliases."""
    parts = arn.split(":")
    arns = [arn, ":".join(parts[:7])] if parts[5:6] == ["function"] else [arn]
    return [name for each in arns for name in (each, each.split(":", 5)[-1], short_name(each))]


def _actor_names(actor: Actor | None) -> list[str]:
    names = (actor.name, actor.principal, actor.session, actor.source_identity) if actor else ()
    return [name for name in names if name]

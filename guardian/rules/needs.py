"""The calls that live workloads make with a role, and those that AWS's services make on a resource."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from guardian.graph.reach import Graph, Use
from guardian.graph.slot import Link
from guardian.graph.spans import Span, overlap, union, without
from guardian.graph.timeline import Timeline
from guardian.model.arns import Arn
from guardian.model.findings import Rule, Severity
from guardian.model.mentions import MENTIONS
from guardian.model.needs import ANY_ACTION, Admits, Polls, is_called
from guardian.model.permissions import Caller
from guardian.model.traits import HoldsPolicies, NeedsAccess, VersionOf


class Need(NamedTuple):
    action: str
    resource: str
    who: str
    """The ARN of what makes the call."""
    severity: Severity
    use: Use
    """Of the role or the resource, for as long as the call is made."""
    caller: Caller | None = None
    """None for a call that is made with a role."""


def of_role(graph: Graph, role: str) -> Iterator[Need]:
    for use in graph.uses(role):
        if use.links[-1].acts:
            yield from _declared(graph, use)
            yield from _mentioned(graph, use)
            yield from _polled(graph, use)


def _declared(graph: Graph, use: Use) -> Iterator[Need]:
    """Those of the references that stand beside the role's, in a function, a task definition or a rule."""
    holder, role = graph.timeline(graph.catalog.key(use.path[-2])), use.links[-1]
    for link in holder.links_touching(use.start, use.end):
        reference = None if link.only else holder.kind.reference(_slot(link), graph.catalog.kind(link.target))
        if not (
            reference and reference.needs and (span := overlap(link, use)) and _is_direct(graph, holder, link)
        ):
            continue
        severity = reference.loss.severity if reference.loss else Severity.CRITICAL
        if _is_made_with(graph, holder, role, link, is_at_start=reference.by_starter):
            for action, resource in reference.needs(link.arn):
                yield Need(action, resource, use.sufferer, severity, _during(use, span, link))


def _mentioned(graph: Graph, use: Use) -> Iterator[Need]:
    """A task's code runs as its task role, and not as its execution role."""
    holder, role = graph.timeline(graph.catalog.key(use.path[-2])), use.links[-1]
    if role.starts and len({each.target for each in _roles_beside(graph, holder, role)}) > 1:
        return
    timelines = map(graph.timeline, sorted({holder.key, graph.catalog.key(use.sufferer)}))
    for link in (it for each in timelines for it in each.links_touching(use.start, use.end)):
        if _slot(link).startswith(MENTIONS) and is_called(link.arn) and (span := overlap(link, use)):
            yield Need(ANY_ACTION, link.arn, use.sufferer, Severity.WARNING, _during(use, span, link))


def _is_made_with(graph: Graph, holder: Timeline, role: Link, link: Link, *, is_at_start: bool) -> bool:
    """A task has two roles, and a rule one for each target. Its own serves no function, queue or topic."""
    if is_at_start:
        return role.starts
    if _slot(role) == _slot(link):
        return True
    is_by_policy = holder.kind.has(NeedsAccess) and graph.catalog.kind(link.target).has(Admits)
    is_anothers = ":" in _slot(role) and _slot(role).partition(":")[0] == _slot(link).partition(":")[0]
    return not (is_by_policy or is_anothers or _roles_beside(graph, holder, link))


def _polled(graph: Graph, use: Use) -> Iterator[Need]:
    """A mapping on an alias polls with the role of that alias's version."""
    names = {use.path[-2], use.links[0].part} if len(use.links) > 1 else {use.path[0]}
    for key in sorted(graph.users(use.workload)):
        if (polls := graph.catalog.kind(key).trait(Polls)) is None:
            continue
        poller = graph.timeline(key)
        sources = [held for name in polls.sources for held in poller.slot(name).history]
        for invoking in graph.uses_by(key, use.workload):
            if poller.value(polls.runner, invoking.start) in names and (span := overlap(invoking, use)):
                for action, resource in (
                    it for held in sources[-1:] if held.value for it in polls.needs(held.value)
                ):
                    yield Need(
                        action, resource, graph.arn(key), Severity.CRITICAL, _during(use, span, invoking)
                    )


def of_target(graph: Graph, key: str) -> Iterator[Need]:
    """A rule's target may name a role beside its queue. One in the queue's account needs no queue policy."""
    admits, account = graph.catalog.kind(key).trait(Admits), Arn.parse(key).account
    for user in sorted(graph.users(key)):
        if admits is None or (sends := graph.catalog.kind(user).trait(NeedsAccess)) is None:
            continue
        for use in graph.uses_by(user, key, Rule.STRIPPED_IN_USE):
            link, source = use.links[-1], sends.source(graph.arn(user))
            source = source.replace("{account}", account)  # An API's ARN names none.
            is_own = not any(graph.catalog.kind(each).has(VersionOf) for each in use.path[1:-1])
            if not is_own or source == link.arn:
                continue  # A subscription sends for its topic, and not to it.
            holder = graph.timeline(graph.catalog.key(use.path[-2]))
            caller = Caller(sends.principal, source, Arn.parse(source).account or account)
            roles = [it for it in _roles_beside(graph, holder, link) if Arn.parse(it.arn).account == account]
            called = [it.arn for it in _beside(holder, link) if graph.catalog.owner(it.target) == key]
            for span in without(use, union(roles)):
                closed = next((each.opened for each in roles if each.start == span.end), use.closed)
                sending = replace(use, start=span.start, end=span.end, closed=closed)
                for resource in called or [link.arn]:
                    yield Need(admits.action, resource, use.sufferer, Severity.CRITICAL, sending, caller)


def _is_direct(graph: Graph, holder: Timeline, link: Link) -> bool:
    """A reference to an alias comes with one to its function, which is not what is called."""
    return all(graph.catalog.owner(each.target) != link.target for each in _beside(holder, link))


def _beside(holder: Timeline, link: Link) -> list[Link]:
    return [each for each in holder.slots[_slot(link)].links if overlap(each, link)]


def _roles_beside(graph: Graph, holder: Timeline, link: Link) -> list[Link]:
    return [each for each in _beside(holder, link) if graph.catalog.kind(each.target).has(HoldsPolicies)]


def _during(use: Use, span: Span, other: Link | Use) -> Use:
    return replace(
        use, start=span.start, end=span.end, closed=use.closed if span.end == use.end else other.closed
    )


def _slot(link: Link) -> str:
    return link.opened.says.slot


def roles_behind(graph: Graph, key: str) -> set[str]:
    """The roles whose verdicts rest on what a workload needs: its own, or a mapping's function's."""
    heads = [key, *(graph.reach(key) if graph.catalog.kind(key).has(Polls) else ())]
    return {it for head in heads for it in graph.reach(head) if graph.catalog.kind(it).has(HoldsPolicies)}

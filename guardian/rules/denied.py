"""A needed call that policies allowed, and no longer do. Only a change from yes to no is harm."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from guardian.graph import policies
from guardian.graph.policies import Era, Policy
from guardian.graph.spans import Span, covers, runs
from guardian.model.advice import Advice, Lost, Variant
from guardian.model.arns import Arn, is_arn
from guardian.model.facts import ACCESS, Fact
from guardian.model.kinds import last_segment
from guardian.model.needs import ANY_ACTION, Admits, policy_of
from guardian.model.permissions import Answer, Caller, Document, allows, allows_any, calls_on, deciding
from guardian.model.policies import canonical, listed, statements
from guardian.model.times import NEVER
from guardian.rules import needs
from guardian.rules.episode import RuleContext, sentence
from guardian.rules.in_use import Exposure, Fault
from guardian.rules.needs import Need


class _Loss(NamedTuple):
    need: Need
    before: Era
    after: Era
    end: float
    closed: Fact | None


def faults(context: RuleContext) -> list[Span]:
    """Whether a narrowing took anything that is needed, only its users can tell."""
    starts = [era.start for era in policies.narrowings(context.graph, context.key)]
    return [Span(*each) for each in pairwise([*starts, NEVER])]


def needed(context: RuleContext) -> Iterator[Need]:
    find = needs.of_target if context.timeline.kind.has(Admits) else needs.of_role
    return find(context.graph, context.key)


def answer(documents: Sequence[Document], need: Need, caller: Caller | None = None) -> Answer:
    if need.action == ANY_ACTION:
        return allows_any(documents, need.resource, caller)
    return allows(documents, need.action, need.resource, caller or need.caller)


def exposures(context: RuleContext) -> Iterator[Exposure]:
    """It goes by the end state, so a gap that closes within the settling period is nothing."""
    if not faults(context):
        return
    eras = policies.eras(context.graph, context.key)
    steps = [n for n in range(1, len(eras)) if eras[n].narrows(eras[n - 1])]
    by_call: dict[object, list[Need]] = {}
    for need in needed(context):
        by_call.setdefault((need.who, need.action, need.resource), []).append(need)
    together: dict[object, list[tuple[_Loss, list[Need]]]] = {}
    for same in by_call.values():
        for loss in _losses(context, same[0], eras, steps):
            # What begins to make a call after it was denied has lost nothing.
            stretch = next((it for it, _ in runs(n.use for n in same) if covers(it, loss.after.start)), None)
            if stretch and min(stretch.end, loss.end) > context.settled_at(loss.after.start):
                lasting = [each for each in same if stretch.start <= each.use.start < stretch.end]
                alike = loss.need.who, loss.need.resource, loss.after.start, loss.end
                together.setdefault(alike, []).append((loss, lasting))
    for alike_losses in together.values():
        fault = _fault(context, [loss for loss, _ in alike_losses])
        for use in (need.use for need in alike_losses[0][1]):
            if (start := max(use.start, fault.start)) < (end := min(use.end, fault.end)):
                yield Exposure(fault, use, start, end)


def _losses(context: RuleContext, need: Need, eras: Sequence[Era], steps: Sequence[int]) -> Iterator[_Loss]:
    for n in steps:
        before, after = eras[n - 1], eras[n]
        if answer(after.documents, need) is not Answer.NO or answer(before.documents, need) is not Answer.YES:
            continue
        later = (era for era in eras[n:] if era.incarnation is after.incarnation)
        back = next((era for era in later if answer(era.documents, need) is not Answer.NO), None)
        ends = [(back.start, _cause(back, eras[eras.index(back) - 1]))] if back else []
        ends += [
            (max(era.start, after.start), era.policies[0].opened) for era in granted(context, need, after)
        ]
        # Once its target has gone too, that is the one harm.
        if gone := context.graph.timeline(context.graph.catalog.key(need.resource)).absence:
            ends.append((max(gone.start, after.start), gone.facts[0]))
        deleted = after.incarnation.end, context.timeline.stopped_by(after.incarnation.end)
        yield _Loss(need, before, after, *min([*ends, deleted], key=lambda each: each[0]))


def granted(context: RuleContext, need: Need, since: Era) -> Iterator[Era]:
    """When the target's own policy may allow what the role has lost. Nothing overrides a Deny."""
    if _named(since, "Deny", need):
        return
    for era in (era for key in _with_own_policy(context, need) for era in policies.eras(context.graph, key)):
        documents = [each.document for each in era.policies]
        if era.end > context.settled_at(since.start) and answer(documents, need, Caller(context.arn)):
            yield era


def _with_own_policy(context: RuleContext, need: Need) -> list[str]:
    """The keys under which the target's policy is kept. In another account, it is not enough by itself."""
    is_own = Arn.parse(need.resource).account in ("", Arn.parse(context.key).account)
    arns = (need.resource, policy_of(need.resource, context.key)) if is_own and not need.caller else ()
    return list(map(context.graph.catalog.key, arns))


def _cause(era: Era, before: Era) -> Fact:
    """What ended a policy at its start, or else what began one."""
    ended = (each.closed for each in before.policies if each.end == era.start)
    return next(filter(None, ended), None) or max(era.policies, key=lambda each: each.start).opened


def _fault(context: RuleContext, losses: Sequence[_Loss]) -> Fault:
    """For the calls that one user lost on one resource at one time."""
    need, before, after, end, closed = losses[0]
    catalog, own = context.graph.catalog, context.timeline.kind.trait(Admits)
    actions = ", ".join(each.need.action for each in losses).replace(ANY_ACTION, "every action")
    allowing = [it for each in losses for it in _named(before, "Allow", each.need)]
    denying = [it for each in losses for it in _named(after, "Deny", each.need)]
    statement, text, policy = (denying or allowing)[0]
    why = f"{statement} denies it now" if denying else f"{statement} allowed it"
    if own is None:
        stored = _regranting(losses)
    elif own.family == ACCESS:  # The rest of the new policy stays as it is.
        kept = [
            each for it in after.documents for effect in ("Allow", "Deny") for each in statements(it, effect)
        ]
        stored = canonical(
            {"Version": "2012-10-17", "Statement": [*kept, {k: text[k] for k in text.keys() - {"Sid"}}]}
        )
    else:
        stored = getattr(policy.opened.says, "document", None)
    lost = Lost(f"{actions} on {need.resource}", None if denying else stored)
    mend = own.put_back(context.arn, lost.document) if own and lost.document else "guardian restore {id}"
    who, is_open = context.label(need.who), need.action == ANY_ACTION
    consequence = f"names {need.resource}, and its calls" if is_open else f"needs {lost.what}, and"
    granting = [] if denying else _with_own_policy(context, need)
    readable = (
        key for key in granting if catalog.kind(key).has(Admits) or catalog.kind(key).service == "iam"
    )
    texts = (
        each.name for each in after.policies if is_arn(each.name) and not policies.is_awss_own(each.name)
    )
    target = catalog.label(need.resource) if catalog.knows(need.resource) else need.resource
    return Fault(
        variant=Variant.DENIED,
        what=f"stopped allowing {actions}" if own else f"lost {actions} on {target}",
        start=after.start,
        end=end,
        cause=_cause(after, before),
        closed=closed,
        evidence=[policy.opened, _cause(after, before)],
        lost=(lost,),
        affected=(catalog.reported_as(need.who),),
        watches=tuple({*map(catalog.key, (*texts, need.who)), *readable} - {context.key}),
        advice=Advice(
            severity=max((each.need.severity for each in losses), key=lambda it: it.rank),
            impact=f"{sentence(who)} {consequence} will be denied: {why}.",
            by_hand=f"{'take out' if denying else 'put back'} {statement}",
            commands=(mend,) if lost.document else (),
        ),
    )


def _calls(era: Era, need: Need) -> list[tuple[str, str]]:
    """Those that an era names, of the calls that would meet a need."""
    is_open = need.action == ANY_ACTION
    return list(calls_on(era.documents, need.resource)) if is_open else [(need.action, need.resource)]


def _named(era: Era, effect: str, need: Need) -> list[tuple[str, dict[str, Any], Policy]]:
    """The statements that decide a need, each in words and with its policy."""
    found = []
    for policy in era.policies:
        every = listed(json.loads(policy.document or "{}").get("Statement"))
        owner = "its policy" if need.caller else f"policy {last_segment(policy.name)}"
        for each in (
            it for call in _calls(era, need) for it in deciding(policy.document, effect, *call, need.caller)
        ):
            found.append((f"statement {each.get('Sid') or every.index(each) + 1} of {owner}", each, policy))
    return found


def _regranting(losses: Sequence[_Loss]) -> Document:
    """A policy that allows just these calls. A wildcard could allow more than a Deny or a NotAction left."""
    before = losses[0].before
    is_plain = not any(statements(it, "Deny") or '"Not' in (it or "") for it in before.documents)
    calls = dict.fromkeys(call for each in losses for call in _calls(before, each.need))
    allowed = [
        {"Effect": "Allow", "Action": action, "Resource": resource}
        for action, resource in calls
        if allows(before.documents, action, resource) is Answer.YES
        and (is_plain or {"*", "?"}.isdisjoint(action + resource))
    ]
    return canonical({"Version": "2012-10-17", "Statement": allowed}) if allowed else None

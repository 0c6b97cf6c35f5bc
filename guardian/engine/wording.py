"""Makes a finding of an episode. The rule has said what happened; the service says what it means."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from guardian.graph.reach import Use
from guardian.model.advice import Advice, Harm, Loss, Sufferer, Variant
from guardian.model.arns import GLOBAL_REGION, Arn, is_arn
from guardian.model.facts import Cleared, Fact, Gone, UpdateRejected
from guardian.model.findings import LIST_CAP, Evidence, Finding, Severity, Status
from guardian.model.kinds import Kind
from guardian.model.losses import advice_for
from guardian.model.times import iso
from guardian.model.traits import VersionOf
from guardian.rules import SPECS
from guardian.rules.episode import Episode, RuleContext, sentence

_MOST_PATHS = 10
_MOST_COMMANDS = 300
_DEPLOY_AGAIN = {
    "Terraform": "run terraform apply again",
    "OpenTofu": "run tofu apply again",
    "CloudFormation": "deploy the stack again",
    "Pulumi": "run pulumi up again",
}


def finding_id(context: RuleContext, episode: Episode) -> str:
    identity = f"{episode.rule} {context.graph.catalog.key(episode.resource)} {opened_at(episode)}"
    return hashlib.blake2b(identity.encode(), digest_size=6).hexdigest()


def opened_at(episode: Episode) -> str:
    # A harm that only a read shows may have no known start, so it is dated by that read.
    return iso(episode.start if episode.start > 0 else episode.cause.at)


def describe(context: RuleContext, episode: Episode, *, identifier: str, is_harm: bool) -> Finding:
    sufferers = (context.graph.catalog.reported_as(use.sufferer) for use in episode.uses)
    affected = list(dict.fromkeys([*episode.affected, *sufferers]))
    advice = _advice(context, episode)
    is_over = episode.is_over(context.now)
    where = Arn.parse(episode.resource)
    regions = (Arn.parse(arn).region for arn in (episode.resource, *affected))
    evidence = evidence_of(episode)
    actor = episode.cause.source.actor
    # The ARN of a bucket or an API names no account.
    arns = (episode.resource, *affected, actor.principal if actor else "")
    accounts = (Arn.parse(arn).account for arn in arns if is_arn(arn))
    return Finding(
        id=identifier,
        rule=episode.rule,
        severity=max((each.severity for each in advice), key=lambda it: it.rank)
        if is_harm
        else Severity.INFO,
        status=Status.RESOLVED if is_over else Status.OPEN,
        resource=context.graph.catalog.reported_as(episode.resource),
        affected=tuple(affected[:LIST_CAP]),
        affected_total=len(affected),
        account=next(filter(None, accounts), ""),
        region=next(filter(None, regions), GLOBAL_REGION.get(where.partition, "")),
        opened_at=opened_at(episode),
        resolved_at=iso(episode.end) if is_over else None,
        actor=actor,
        title=episode.title,
        impact=" ".join(
            dict.fromkeys(line for each in advice for line in re.split(r"(?<=\.) ", each.impact))
        ),
        fix="\n".join(dict.fromkeys(_fix(each, episode) for each in advice)).replace("{id}", identifier),
        cause=_evidence(episode.cause),
        evidence=capped(evidence),
        evidence_total=len(evidence),
        paths=tuple(dict.fromkeys(use.path for use in episode.uses))[:_MOST_PATHS],
        resolution=_resolution(context, episode) if is_over and not episode.is_instant else None,
    )


def evidence_of(episode: Episode) -> list[Evidence]:
    facts = [episode.cause, *episode.evidence, *([episode.closed] if episode.closed else [])]
    return in_order(map(_evidence, facts))


def _evidence(fact: Fact) -> Evidence:
    source = fact.source
    return Evidence(
        event_id=source.id, time=iso(fact.at), name=source.name, error=source.error, resource=fact.resource
    )


def in_order(evidence: Iterable[Evidence]) -> list[Evidence]:
    once = {each.event_id: each for each in reversed(list(evidence))}
    return sorted(once.values(), key=lambda each: (each.time, each.event_id))


def capped(evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """The first and last evidence, which show how a harm began and how it stands."""
    half = LIST_CAP // 2
    return tuple(evidence) if len(evidence) <= LIST_CAP else (*evidence[:half], *evidence[-half:])


def _advice(context: RuleContext, episode: Episode) -> list[Advice]:
    if episode.advice:
        return [episode.advice]
    if advise := SPECS[episode.rule].advise:
        return [advise(episode)]
    if episode.variant is Variant.CACHED:
        impact = "The next pull fetches it from upstream, and fails only if it has gone there too."
        return [
            Advice(
                impact=impact, in_code="if it must not depend on that, copy it to a repository of your own"
            )
        ]
    catalog = context.graph.catalog
    by_kind: dict[tuple[Kind, Loss | None], list[Use]] = {}
    # Whoever sends to a queue whose policy is empty, the harm and the fix are the queue's.
    for use in episode.uses if episode.variant is not Variant.EMPTIED else ():
        if use.end >= episode.end:
            sufferer = catalog.kind(use.sufferer)
            version = sufferer.trait(VersionOf)
            owner = version.owner(use.sufferer) if version else use.workload
            adviser = use.sufferer if sufferer.advise else owner
            by_kind.setdefault((catalog.kind(adviser), use.loss), []).append(use)
    advice, is_defined = [], any(each.definition for each in context.timeline.incarnations)
    for (kind, loss), uses in (by_kind or {(context.timeline.kind, None): []}).items():
        harm = Harm(
            rule=episode.rule,
            variant=episode.variant,
            resource=episode.resource,
            kind=context.timeline.kind.name,
            sufferers=_sufferers(context, episode, uses),
            slot=episode.slot,
            wanted=episode.wanted,
            actual=episode.actual,
            lost=episode.lost,
            known=context.timeline.values(),
            is_defined=is_defined,
        )
        if loss:
            advice.append(advice_for(loss, harm, kind, context.timeline.kind))
        else:
            advice.append((kind.advise(harm) if kind.advise else None) or _in_general(kind, harm))
    return advice


def _sufferers(context: RuleContext, episode: Episode, uses: Sequence[Use]) -> tuple[Sufferer, ...]:
    by_arn: dict[str, list[Use]] = {}
    for use in uses:
        by_arn.setdefault(use.sufferer, []).append(use)
    return tuple(
        Sufferer(
            arn=arn,
            path=same[0].path,
            slot=same[0].links[0].opened.says.slot,
            through=tuple(dict.fromkeys(use.links[0].part for use in same if use.links[0].part)),
            wanted=_failed_move(context, episode, same[0].workload),
            binds=same[0].links[-1].binds,
            follows=any(link.follows for link in same[0].links),
            document=getattr(same[0].links[0].opened.says, "document", None),
            known=context.graph.timeline(same[0].workload).values(),
        )
        for arn, same in list(by_arn.items())[:LIST_CAP]
    )


def _failed_move(context: RuleContext, episode: Episode, workload: str) -> str | None:
    attempts = context.graph.timeline(workload).saying(UpdateRejected)
    targets = [says.target for fact, says in attempts if fact.at >= episode.start - context.settling]
    return next(
        (target for target in reversed(targets) if context.graph.catalog.key(target) != context.key), None
    )


def _in_general(user: Kind, harm: Harm) -> Advice:
    return Advice(
        severity=SPECS[harm.rule].severity,
        impact=f"What is running may go on, but the {user.name} may fail when it next starts or scales.",
        by_hand=f"bring the {harm.kind} back, or move the {user.name} to another",
    )


def _fix(advice: Advice, episode: Episode) -> str:
    """The owning tool's way first: a change by hand is undone by the next deploy."""
    actor = episode.cause.source.actor
    tool = (actor and actor.tool) or ""
    again = None if SPECS[episode.rule].is_final else _DEPLOY_AGAIN.get(tool)
    # CloudFormation deletes only what a template has dropped, or a whole stack, and will not undo that.
    is_meant = tool == "CloudFormation" and isinstance(episode.cause.says, Gone | Cleared)
    if is_meant and SPECS[episode.rule].takes_away:
        again = (
            "a stack removed it on purpose: move its users in their own code, or put it back in a template"
        )
    elif advice.in_code:
        again = f"{advice.in_code}, and {again or 'deploy again'}"
    ways = ". Or, by hand, ".join(way for way in (again, advice.by_hand) if way)
    commands = "".join(f"\n  {line}" for line in advice.commands[:_MOST_COMMANDS])
    if len(advice.commands) > _MOST_COMMANDS:
        commands += "\nDo the same for the rest of what is affected."
    return sentence(ways) + (f":{commands}" if commands else ".")


def _resolution(context: RuleContext, episode: Episode) -> str:
    closed: Fact | None = episode.closed
    if closed is None:
        return "Nothing uses it any more."
    about = context.label(closed.resource) if context.graph.catalog.knows(closed.resource) else "it"
    if closed.source.origin != "call":
        what = "gone" if isinstance(closed.says, Gone | Cleared) else "mended"
        return f"{'A live read' if closed.is_read else 'A state change'} of {about} showed the harm {what}."
    return f"{closed.source.name} on {about} ended it."

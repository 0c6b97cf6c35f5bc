"""The policies that a change narrows, and what only the change can tell the rule about them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from guardian.check.advice.spelling import listed
from guardian.check.change import Action, NotChecked
from guardian.check.configuration import Manner, settings
from guardian.check.departures import names
from guardian.check.effects import Effect, Step
from guardian.check.predictions import Predicted, Snapshot
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.states import Transition
from guardian.check.steps import Steps
from guardian.engine.evaluation import empty_graph, evaluate
from guardian.graph import policies
from guardian.model.arns import is_arn
from guardian.model.facts import ACCESS, ATTACHMENT, GRANT, TEXT, Ref, Seen, Set
from guardian.model.findings import Rule, Severity
from guardian.model.mentions import MENTIONS, Targets, mentioned
from guardian.model.needs import Admits
from guardian.model.permissions import Answer, resources_in
from guardian.model.placeholders import is_placeholder
from guardian.model.policies import canonical, takes_away
from guardian.model.times import NEVER
from guardian.model.traits import HoldsPolicies
from guardian.rules import denied
from guardian.rules.episode import RuleContext, sentence
from guardian.rules.needs import Need
from guardian.services import paths
from guardian.services.declare.slots import as_seen

_BEFORE, _BETWEEN, _START, _AFTER = range(1, 5)
"""The times of the prior state, of a moment before the first step, of that step, and of the verdict."""
_OWN_POLICY = "Policy|PolicyDocument|ResourcePolicy.PolicyDocument|ResourcePolicy|RepositoryPolicyText"
_OWNER = "Bucket|Repository|ResourceArn|SecretArn|SecretId"


def with_narrowings(steps: Steps) -> Steps:
    """The same steps, with those that may narrow a policy, and with what it takes to judge them."""
    edits = _edits(steps)
    edited = (it for it in _contexts(steps, edits) if it.key in edits)
    narrowed = [edits[it.key] for it in edited if policies.may_have_narrowed(it.graph, it.key, _BETWEEN)]
    if not (narrowed or _replaced_roles(steps)):
        return steps
    mentions = list(_mentions(steps))
    lasting = [*((each.before.arns[0], as_seen(says)) for each, says in mentions), *_own_policies(steps)]
    # Each new image makes a new task definition, which names the same things.
    carried = [
        Effect(Step.CREATE_OR_UPDATE, each, arn, says)
        for each, says in mentions
        for arn in each.after.arns
        if each.resource.action is Action.REPLACE
    ]
    return replace(steps, narrowed=narrowed, lasting=lasting, effects=[*steps.effects, *carried])


def judge(steps: Steps, *, is_offline: bool) -> Iterator[CheckFinding | NotChecked]:
    yield from _overwritten(steps)
    yield from _doubts(steps, is_offline)


def _overwritten(steps: Steps) -> Iterator[CheckFinding]:
    """Two resources that give an inline policy one name overwrite each other, and IAM says nothing."""
    key = steps.catalog.key
    for effect in (each for each in steps.effects if each.resource.action is Action.CREATE):
        slot, document = (key(effect.arn), effect.says.slot), getattr(effect.says, "document", None)
        for kept in steps.inventory.attachments.get(slot[0], ()) if slot[1].startswith(GRANT) else ():
            old = getattr(kept.after.said.get(slot, ("", None))[1], "document", None)
            if kept.resource.action is Action.KEEP and document and takes_away([old], [document]):
                new, near = effect.resource.address, effect.resource.near
                yield foreseen(
                    Rule.NAME_CONFLICT,
                    Severity.WARNING,
                    effect.arn,
                    near,
                    id=identifier(Rule.NAME_CONFLICT, new),
                    title=f"{new} would overwrite the inline policy of {kept.resource.address}",
                    impact="The role loses what that one allows, and each apply then undoes the last.",
                    fix="Give each inline policy of the role a name of its own.",
                    address=new,
                )


def left_out(steps: Steps, told: Iterable[CheckFinding]) -> Iterator[CheckFinding]:
    """The needed calls that a role allowed, and that its replacement does not. The rule sees two roles."""
    key = steps.catalog.key
    harmed = {key(each.resource) for each in told if each.severity is not Severity.INFO}
    roles = {(key(it.before.arns[0]), key(it.after.arns[0])): it for it in _replaced_roles(steps)}
    owners = (each.arn for each in steps.effects if each.says.slot.startswith(GRANT))
    if any(is_placeholder(arn) and key(arn) not in steps.inventory.created for arn in owners):
        return  # A policy whose role only the apply will tell may be the one that allows them.
    contexts = {it.key: it for it in _contexts(steps, {it for pair in roles for it in pair})}
    for (old, new), each in roles.items():
        if old not in harmed and (lost := list(_lacking(contexts[old], contexts[new]))):
            calls = listed(f"{need.action} on {need.resource}" for need in lost)
            address, who = each.resource.address, contexts[new].label(lost[0].who)
            yield foreseen(
                Rule.STRIPPED_IN_USE,
                max((need.severity for need in lost), key=lambda it: it.rank),
                each.before.arns[0],
                each.resource.near,
                list(dict.fromkeys(need.who for need in lost)),
                id=identifier(Rule.STRIPPED_IN_USE, old),
                title=f"{address} would be replaced by a role that lacks what {who} needs",
                impact=f"The old role allows {calls}. With the new one, those calls will be denied.",
                fix="Allow those calls in one of the new role's policies.",
                address=address,
            )


def _replaced_roles(steps: Steps) -> list[Transition]:
    replaced = (each for each in steps.inventory.removed.values() if each.after.arns)
    return [each for each in replaced if each.declared.kind.has(HoldsPolicies)]


def _lacking(old: RuleContext, new: RuleContext) -> Iterator[Need]:
    before = [era for era in policies.eras(old.graph, old.key) if era.start < _BETWEEN]
    for was, will in zip(before[-1:], policies.eras(new.graph, new.key)[-1:], strict=False):
        for need in (each for each in denied.needed(new) if each.use.end == NEVER):
            answers = denied.answer(was.documents, need), denied.answer(will.documents, need)
            if answers == (Answer.YES, Answer.NO) and not any(denied.granted(new, need, will)):
                yield need


def _doubts(steps: Steps, is_offline: bool) -> Iterator[NotChecked]:
    """Each needed call that a known statement allowed, and that only an unknown one still may."""
    edits = {steps.catalog.key(each.arn): each for each in steps.narrowed}
    for context in _contexts(steps, edits):
        eras = policies.eras(context.graph, context.key)
        old = next((era for era in reversed(eras) if era.start < _BETWEEN), None)
        if old is None or old is eras[-1]:
            continue
        # A live check reads the managed policies that the change leaves as they are.
        read = [it for it in eras[-1].policies if is_arn(it.name) and not is_placeholder(it.name)]
        skipped = {it.name for it in read if not (is_offline or it.document or it.name in edits)}
        new = [it.document for it in eras[-1].policies if it.name not in skipped]
        new += [None] * (is_offline and eras[-1].may_have_more)
        edit = next(filter(None, map(edits.get, (context.key, *(it.name for it in old.policies)))), None)
        for need in (each for each in denied.needed(context) if each.use.end == NEVER):
            was, stays = (denied.answer(list(filter(None, it)), need) for it in (old.documents, new))
            if edit and stays < was == Answer.YES and denied.answer(new, need) is Answer.UNKNOWN:
                reason = (
                    f"{sentence(context.label(need.who))} needs a call on {need.resource} that was allowed. "
                    "A policy whose text or condition is not known yet decides whether it still is."
                )
                address = edit.resource.address
                yield NotChecked(address=address, resource=context.arn, why="unresolved", reason=reason)


def _edits(steps: Steps) -> dict[str, Effect]:
    """By key, the first change to the policies of each resource that stays."""
    inventory, families = steps.inventory, (GRANT, ACCESS, TEXT, ATTACHMENT)
    edits = (each for each in reversed(steps.effects) if each.says.slot.startswith(families))
    by_key = {steps.catalog.key(each.arn): each for each in edits}
    return {
        key: it for key, it in by_key.items() if not (key in inventory.removed or key in inventory.created)
    }


def _contexts(steps: Steps, keys: Iterable[str]) -> list[RuleContext]:
    """Of these, and of the roles that have a managed policy among them, without any read."""
    facts = [*steps.prior(_BEFORE), *steps.ordered(_START)] if keys else []
    return [it.context for it in evaluate(empty_graph(steps.catalog), facts, now=_AFTER, subjects=keys)]


def _mentions(steps: Steps) -> Iterator[tuple[Transition, Set]]:
    """What each environment names at both ends. An old policy's ARNs count: they may be another state's."""
    said = (says for each in steps.inventory.transitions for _, says in each.before.said.values())
    texts = (getattr(says, "document", None) for says in said if says.slot.startswith((GRANT, TEXT)))
    granted = resources_in(texts)
    existing = {each.before.arn for each in steps.resources if each.before.arn}
    known = [Targets((granted | existing) - {each.old.before.arn for each in steps.departures})]

    def named(each: Predicted, end: Snapshot, user: str) -> set[str]:
        every = (it for name, value in end.values.items() for it in settings(each.resource.type, name, value))
        return mentioned([it.text for it in every if it.manner is Manner.VARIABLE], user, known)

    transitions = {each.resource: each for each in steps.inventory.transitions}
    for each in steps.resources:
        if (user := each.before.arn) and each.declared and "role" in each.declared.kind.uses:
            both = named(each, each.before, user) & named(each, each.after, user)
            if refs := tuple(Ref(arn, only=Rule.STRIPPED_IN_USE) for arn in sorted(both)):
                yield transitions[each.resource], Set(f"{MENTIONS}/planned", refs=refs)


def _own_policies(steps: Steps) -> Iterator[tuple[str, Seen]]:
    """Those of buckets, secrets and the like, as they end. Those of queues and topics are slots already."""
    staying = [each for each in steps.resources if each.after.values]
    arns = {name: it.after.arn for it in staying for name in (it.after.id, *names(it, it.after))}
    for each in staying:
        owner, given = paths.text(each.after.values, _OWNER), paths.first(each.after.values, _OWN_POLICY)
        arn = each.after.arn or (owner if owner and is_arn(owner) else arns.get(owner))
        if given and arn and not steps.catalog.kind(arn).has(Admits):
            is_unknown = not each.after.arn and canonical(given) is None
            if is_unknown or "Principal" in str(given):
                yield arn, Seen(ACCESS, "planned", (), document=canonical(given))

"""Holds what Guardian did against what the account says is true, once things are quiet."""

import re
import traceback

from guardian.model.findings import Severity, Status
from guardian.model.times import NEVER
from guardian.store import findings, outbox
from tests.simulation.services.crowds import BYSTANDER
from tests.simulation.weather import LONGEST_STALENESS

LASTING = 60 - LONGEST_STALENESS
IN_A_QUIET_ACCOUNT = 70
"""The settling period, and a judgement on the slow table."""
ON_TIME = 30


def complaints(world):
    records = [record for record in findings.everything(world.store) if record.finding.rule != "blocked"]
    yield from map(explain, world.faults[:1])
    yield from world.account.recorded.unanswered[:1]
    yield from _about_findings(world, records)
    yield from _about_contents(world, [record.finding for record in records if _is_alarming(record.finding)])
    for name, inbox in world.inboxes.items():
        yield from (f"{name} {complaint}" for complaint in _about_alerts(world, records, inbox.received))
    yield from _about_holds(world)
    yield from _about_time(world) if world.is_timed else ()
    if unsent := list(outbox.all_waiting(world.store)):
        yield f"{len(unsent)} alerts are still unsent"


def explain(fault):
    return "".join(traceback.format_exception(fault))


def _is_alarming(finding):
    return finding.status is Status.OPEN and finding.severity is not Severity.INFO


def _about(world, rule, resource):
    return str(rule), world.engine.catalog.key(resource)


def _names(world, harm):
    return [_about(world, harm.rule, resource) for resource in (harm.resource, *harm.stand_ins)]


def _about_findings(world, records):
    raised = [_about(world, r.finding.rule, r.finding.resource) for r in records if _is_alarming(r.finding)]
    harms = world.account.harms()
    for harm in harms:
        can_show = world.lost.isdisjoint(harm.events) and (world.past_is_known or not harm.needs_past)
        count = sum(map(raised.count, _names(world, harm)))
        if count > 1 or (can_show and count == 0):
            yield f"{harm.rule} on {harm.resource} has {count} open findings"
    true = {name for harm in harms for name in _names(world, harm)}
    yield from (f"{rule} on {key} is open, and is not true" for rule, key in set(raised) - true)


def _about_contents(world, raised):
    """The severity of each open finding, and whom it names as affected."""
    harms, key = world.account.harms(), world.engine.catalog.key
    for finding in raised:
        about = _about(world, finding.rule, finding.resource)
        same = [harm for harm in harms if about in _names(world, harm)]
        if not same:
            continue
        what, named = f"{finding.rule} on {finding.resource}", set(map(key, finding.affected))
        if (finding.severity is Severity.CRITICAL) != any(harm.is_critical for harm in same):
            yield f"{what} has the wrong severity, {finding.severity}"
        if finding.rule == "data-lost":
            continue  # The stores here have no known user.
        if not any(harm.affected for harm in same):
            if not named or not all(key(finding.resource).startswith(each) for each in named):
                yield f"{what} names {sorted(named)} as affected, and not itself or its owner"
            continue
        visible = (harm for harm in same if world.past_is_known or not harm.needs_past)
        suffering = {key(each) for harm in visible for each in harm.affected}
        if len(suffering - named) > finding.affected_total - len(named):
            yield f"{what} does not name {sorted(suffering - named)} as affected"
        # Those who suffered and have left stay on the list. So does one whose leaving was heard of late.
        record = world.ever_affected if world.is_heard_in_full else world.ever_users
        possible = {key(each) for target, who in record.items() if key(target) == about[1] for each in who}
        if named - possible:
            yield f"{what} wrongly names {sorted(named - possible)} as affected"


def _about_time(world):
    [(role, [[stripped, _]])] = [
        (it, spans) for (_, it), spans in world.harm_spans.items() if it.endswith(f"/{BYSTANDER}")
    ]
    for name, inbox in world.inboxes.items():
        delay = (
            min((at for at, finding in inbox.received if finding.resource == role), default=NEVER) - stripped
        )
        if delay > IN_A_QUIET_ACCOUNT + inbox.pace.quiet + ON_TIME:
            yield f"{name} heard of the bystander only after {delay:.0f} s"


def _about_holds(world):
    account = world.account
    used = account.in_use() if world.settings.holds.is_on else {}
    holdable = {
        each for each in used if re.search(":(role|model|endpoint-config)/", each) and account.get(each)
    }
    plain_to_see = {each for each in holdable if world.past_is_known or not used[each]}
    yield from (f"{each} is in use and is not held" for each in sorted(plain_to_see - set(account.held())))
    yield from (f"{each} is held and is not in use" for each in sorted(set(account.held()) - holdable))


def _about_alerts(world, records, received):
    lasting = {
        _about(world, *harm)
        for harm, spans in world.harm_spans.items()
        if any(end - start >= LASTING for start, end in spans)
    }
    for _, finding in received:
        is_false = _about(world, finding.rule, finding.resource) not in lasting and finding.rule != "blocked"
        if is_false and finding.confirmed:
            yield f"was sent a false alarm as confirmed: {finding.title}"
    last_word = {finding.id: finding for _, finding in received}
    alarming = {record.finding.id for record in records if _is_alarming(record.finding)}
    believed = {identifier for identifier, finding in last_word.items() if finding.status is Status.OPEN}
    yield from (f"was not told that {identifier} is open" for identifier in alarming - believed)
    yield from (f"still believes that {identifier} is open" for identifier in believed - alarming)

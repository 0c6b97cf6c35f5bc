"""Who needs what, and who suffers. This, and not Guardian's rules, says what is true.

What AWS would show of it is the recorded account's to say, from the same calls.
"""

import itertools
import re
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import NamedTuple

from testkit.checked_log import CheckedLog
from testkit.emulator import ACCOUNT, REGION
from testkit.recorded.account import RecordedAccount

HOLD = ("guardian:hold", "in-use")
_RUNS_ITSELF = re.compile(r":function:.+:\d+$|:role/")
_SERVES_ON_WITHOUT = re.compile(r":(endpoint-config|model)/")
"""SageMaker has copied these, so an endpoint goes on serving when they are deleted or replaced."""


def arn(service, resource):
    return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"


def name_of(resource):
    return resource.replace(":", "/").rpartition("/")[2]


def _client(resource):
    return resource.split(":")[2]


def stamp(at):
    return datetime.fromtimestamp(at, UTC)


class Harm(NamedTuple):
    rule: str
    resource: str
    events: tuple = ()
    """It shows only if these events were delivered."""
    needs_past: bool = False
    """It shows only to someone who saw how things stood before."""
    stand_ins: tuple = ()
    """What its finding may name instead."""
    is_critical: bool = False
    """A workload cannot run, start or scale now."""
    affected: frozenset = frozenset()
    """For a harm to what is in use: each workload that suffers, or its version or role."""


class Thing(SimpleNamespace):
    """One state of a resource. States are never changed, so that its past can be told."""

    live = False
    needs = ()
    """The ARNs without which it, or whatever uses it, suffers."""
    warns = ()
    """The ARNs whose own loss is worth a warning, and no hold. It does not suffer from what they need."""
    calls = ()
    """The same, where the loss is critical."""
    bound = ()
    """Pairs of an ARN and the identity that it had when this took hold of it."""
    faults = ()
    """Harms that stand for as long as it is in use."""
    acts = True
    """False if it only recognises the roles that it needs, so that they need no policy."""
    doomed = False
    """A destroy has begun to take it apart, so it suffers nothing."""
    part_of = None
    """What findings name in its place."""
    stand_ins = ()
    yields = False
    """It was disabled only to free what it needs, and the harm is that one's."""
    is_unlisted = False
    """No read leads to it any more, as none does to the key that an alias has left."""
    identity = None
    disabled = False
    tags = ()


class Account:
    def __init__(self, clock, emit):
        self.clock = clock
        self.recorded = RecordedAccount((), clock, has_past=False)
        self.log = CheckedLog()
        self.log.session, self.log.user_agent = "nobody", ""
        self._emit = emit
        self._states = {}
        self._ids = itertools.count(1)

    def get(self, resource):
        return self._states.get(resource, [None])[-1]

    def last(self, resource):
        """Its last state, even if it has gone since."""
        return next(filter(None, reversed(self._states[resource])))

    def under(self, prefix):
        return [states[-1] for each, states in self._states.items() if each.startswith(prefix) and states[-1]]

    def new_id(self):
        return f"{next(self._ids):06}"

    def put(self, resource, **fields):
        self._states.setdefault(resource, []).append(Thing(arn=resource, **fields))

    def change(self, resource, **fields):
        self._states[resource].append(Thing(**vars(self.get(resource)) | fields))

    def drop(self, resource):
        self._states[resource].append(None)

    def called(self, client, operation, request, reply=None, error=None, message="No."):
        """Make a call, in the SDK's spelling. Returns its event's id."""
        (self._now().refused(error, message) if error else self._now()).call(
            client, operation, request, reply
        )
        return self._publish()

    def announced(self, service, detail_type, detail, resources=()):
        self._now().state(service, detail_type, resources, **detail)
        return self._publish()

    def did_by_itself(self, service, name, details):
        self._now().service_event(service, name, **details)
        return self._publish()

    def _now(self):
        self.log.now = self.clock()
        return self.log.after(0)

    def _publish(self):
        event = self.log.events[-1]
        self.recorded.record(event)
        identifier = event["detail"].get("eventID", event["id"])
        self._emit(identifier, event["detail"].get("eventName", event["detail-type"]), event)
        return identifier

    def shows(self, resource, **fields):
        """Reads show these fields from now on, though no event tells of it."""
        self.recorded.without_event(_client(resource), "amend", resource, fields)

    def lingers(self, resource, **fields):
        """Reads go on showing what was just deleted, until it `vanishes`."""
        self.recorded.without_event(_client(resource), "linger", resource, fields)

    def vanishes(self, resource):
        self.drop(resource)
        self.recorded.without_event(_client(resource), "vanish", resource)

    def in_use(self):
        """Each ARN that a live workload reaches, and whether only through something that was taken away."""
        reached = {}
        frontier = [(thing.arn, False) for thing in self.under("arn:") if thing.live and not thing.doomed]
        while frontier:
            resource, is_hidden = frontier.pop()
            is_hidden = is_hidden or any(not thing or thing.disabled for thing in self._states[resource])
            for target in self.last(resource).needs:
                if reached.get(target, True) and reached.get(target) != is_hidden:
                    reached[target] = is_hidden
                    frontier.append((target, is_hidden))
        return reached

    def users(self):
        """For each ARN in use, the pairs of who would suffer its loss and what leads directly to it."""
        found = {}
        frontier = [(thing.arn, thing) for thing in self.under("arn:") if thing.live and not thing.doomed]
        while frontier:
            sufferer, step = frontier.pop()
            sufferer = step.arn if _RUNS_ITSELF.search(step.arn) else sufferer
            for target in (*step.warns, *step.calls) if sufferer == step.arn else ():
                found.setdefault(target, set()).add((sufferer, step.arn))
            for target in step.needs:
                if (sufferer, step.arn) not in found.setdefault(target, set()):
                    found[target].add((sufferer, step.arn))
                    frontier.append((sufferer, self.last(target)))
        return found

    def held(self):
        return [thing.arn for thing in self.under("arn:") if HOLD in thing.tags]

    def harms(self):
        used, users = self.in_use(), self.users()
        used = dict.fromkeys(users, False) | used

        def affected(target, suffers=lambda step: True):
            return frozenset(who for who, step in users.get(target, ()) if suffers(self.last(step)))

        def to_users(rule, target, who, **more):
            # A cluster runs on without a role that it only lets in.
            is_needed = bool(
                affected(target, lambda step: step.acts and target in (*step.needs, *step.calls))
            )
            # EKS launches a node group from its own copy of the template.
            is_copied = ":launch-template/" in target and all(":nodegroup/" in each for each in who)
            is_critical = is_needed and not is_copied and not _SERVES_ON_WITHOUT.search(target)
            return Harm(rule, target, is_critical=is_critical, affected=who, **more)

        found = []
        for resource in self._states:
            thing = self.get(resource)
            if resource in used and (thing is None or (thing.disabled and not thing.yields)):
                last = self.last(resource)
                harm = to_users(
                    "deleted-in-use",
                    resource,
                    affected(resource),
                    needs_past=used[resource] or last.is_unlisted,
                )
                found.append(harm._replace(resource=last.part_of or resource, stand_ins=last.stand_ins))
            elif thing and (thing.live or resource in used):
                for harm in thing.faults:
                    if harm.rule != "stripped-in-use" or harm.affected:
                        found.append(harm)
                    elif acting := affected(resource, lambda step: step.acts):
                        is_needed = any(resource in self.last(step).needs for _, step in users[resource])
                        found.append(
                            harm._replace(affected=acting, is_critical=harm.is_critical and is_needed)
                        )
                for target, identity in thing.bound:
                    if (now := self.get(target)) and now.identity != identity:
                        who = affected(target, lambda step, thing=thing: step is thing)
                        found.append(to_users("replaced-in-use", target, who, needs_past=True))
        return found

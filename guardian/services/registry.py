"""The services that are switched on, and what they make of a call."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from guardian.model.calls import Call
from guardian.model.facts import DRAINING, TEARDOWN, Active, Fact, Gone, Set, Source, Statement, session_key
from guardian.model.kinds import Catalog
from guardian.services import holding
from guardian.services.declare.resource import Resource
from guardian.services.declare.tools import Declared
from guardian.services.service import REFUSED, Service


class Meaning(NamedTuple):
    facts: tuple[Fact, ...]
    touched: tuple[str, ...]
    """The ARNs that the call was about, even if it failed."""
    source: Source


class Services:
    def __init__(self, services: Iterable[Service]) -> None:
        given = tuple(services)
        self.catalog = Catalog(kind for service in given for kind in service.kinds)
        self._by_name = {service.name: _completed(service, self.catalog) for service in given}
        resources = [kind for kind in self.catalog.kinds if isinstance(kind, Resource)]
        self.types = {
            name: Declared(kind, each)
            for kind in resources
            for each in kind.types
            for name in each.name.split()
        }
        """By Terraform or CloudFormation type."""
        self.tag_calls = frozenset(call for call in holding.TAG_CALLS if call[0] in self._by_name)
        """The calls that put a hold's tag on or off. Subscribe to them only while holds are enforced."""
        self._handling = {call: self._by_name[call[0]] for call in self.tag_calls} | {
            (spelling, name): service
            for service in self
            for spelling in (service.source, service.name)
            for name in (*service.calls, *service.state_events)
        }
        self.wanted = frozenset(self._handling)
        """Every (service, name) of a `Call` that can yield a fact."""

    def __iter__(self) -> Iterator[Service]:
        return iter(self._by_name.values())

    def handling(self, source: str, name: str) -> Service | None:
        """Whose call or state event it is. The source alone does not tell: Application Auto Scaling logs as
        `autoscaling`, like EC2 Auto Scaling."""
        return self._handling.get((source, name))

    def interpret(self, call: Call, received: float) -> Meaning:
        service = self.handling(call.service, call.name)
        origin: Literal["state", "call"] = "state" if call.is_state_event else "call"
        source = Source(call.id, call.name, origin, call.actor, _error(call, service))
        handlers = {} if not service else service.state_events if call.is_state_event else service.calls
        if (call.service, call.name) in self.tag_calls and call.name not in handlers:
            handlers = {call.name: holding.tag_changes}
        if service is None or call.name not in handlers or call.response == REFUSED:
            return Meaning((), (), source)
        said = [pair for pair in handlers[call.name](call) if self.catalog.knows(pair[0])]
        touched = [arn for arn, _ in said]
        if call.error:
            rejection = service.rejections.get(call.name)
            said = [pair for pair in rejection(call) if self.catalog.knows(pair[0])] if rejection else []
            said += holding.refusals(call, touched)
            touched += [arn for arn, _ in said]
        if session := session_key(call.actor):
            slow = [arn for arn, says in said if _is_slow_end(says)]
            said += [(session, Set(TEARDOWN + self.catalog.key(arn), arn)) for arn in slow]
        facts = tuple(Fact(arn, call.at, says, source, received) for arn, says in said)
        return Meaning(facts, tuple(dict.fromkeys(touched)), source)

    def interpret_all(self, calls: Iterable[Call]) -> Iterator[tuple[Call, Meaning]]:
        """Saved calls: each once, oldest first."""
        activity: set[tuple[str, Active]] = set()
        for call in sorted({call.id: call for call in calls}.values(), key=lambda call: (call.at, call.id)):
            meaning = self.interpret(call, call.at)
            # A role may be assumed all day long, and the first time says all there is to say.
            active = {(fact.resource, fact.says) for fact in meaning.facts if isinstance(fact.says, Active)}
            if active and active <= activity:
                continue
            activity |= active
            yield call, meaning


def _completed(service: Service, catalog: Catalog) -> Service:
    """With what follows from its resources. The gate judges the delete of whatever can be missed."""
    resources = [kind for kind in service.kinds if isinstance(kind, Resource)]
    missed = (kind for kind in resources if catalog.can_be_missed(kind) and catalog.reaching([kind]))
    return replace(service, dangerous=service.dangerous.union(*(kind.delete.split() for kind in missed)))


def clients_of(service: Service) -> list[str]:
    """The SDK's names for its APIs: `elbv2` for `elasticloadbalancing`. API Gateway has two."""
    return sorted({kind.client for kind in service.kinds if isinstance(kind, Resource)} or {service.name})


def _is_slow_end(says: Statement) -> bool:
    return (isinstance(says, Gone) and says.lingers) or (isinstance(says, Set) and says.slot == DRAINING)


def _error(call: Call, service: Service | None) -> str | None:
    if call.error and call.message and service and service.quotable:
        quote = re.search(service.quotable, call.message)
        return f"{call.error}: {quote[0]}" if quote else call.error
    return call.error

"""A call that has not run yet, with what it would mean if AWS accepted it."""

from dataclasses import dataclass

from guardian.gate.judge import SignedCall
from guardian.gate.judging.account_state import AccountState
from guardian.model.facts import (
    DRAINING,
    GRANT,
    Cleared,
    Exists,
    Fact,
    Gone,
    Held,
    Implied,
    Set,
    UpdateStarted,
    VersionRequested,
)
from guardian.model.stores import Contents


@dataclass(frozen=True, slots=True)
class PendingCall:
    call: SignedCall
    """The call, with its account and the reply that it is expected to get."""
    state: AccountState
    facts: tuple[Fact, ...]

    @property
    def arns(self) -> list[str]:
        return list(dict.fromkeys(fact.resource for fact in self.facts))

    @property
    def keys(self) -> set[str]:
        return set(map(self.state.catalog.key, self.arns))

    @property
    def removed(self) -> list[str]:
        """The ARNs that the call deletes, or takes something from."""
        return list(dict.fromkeys(f.resource for f in self.facts if isinstance(f.says, Gone | Cleared)))

    @property
    def stores(self) -> dict[str, Contents]:
        """By ARN, the tables and databases that the call deletes, with the copy that it asks for."""
        return {fact.resource: fact.says.contents for fact in self.facts if isinstance(fact.says, Held)}

    @property
    def changed(self) -> list[str]:
        """The existing ARNs that the call changes, or begins to delete slowly, as it does a node group."""
        made = {fact.resource for fact in self.facts if isinstance(fact.says, Exists)}
        return list(dict.fromkeys(f.resource for f in self.facts if _changes(f) and f.resource not in made))

    @property
    def requests(self) -> dict[str, VersionRequested]:
        return {fact.resource: fact.says for fact in self.facts if isinstance(fact.says, VersionRequested)}

    @property
    def removes_grant(self) -> bool:
        return any(isinstance(f.says, Cleared) and f.says.slot.startswith(GRANT) for f in self.facts)

    @property
    def begins_teardown(self) -> bool:
        return any(_is_slow_delete(fact) or fact.says.slot == DRAINING for fact in self.facts)

    @property
    def adds_use(self) -> bool:
        return any(isinstance(fact.says, Set | UpdateStarted) and fact.says.refs for fact in self.facts)

    def __str__(self) -> str:
        subject = f" on {self.state.catalog.label(self.arns[0])}" if self.facts else ""
        return self.call.name + subject


def _changes(fact: Fact) -> bool:
    return isinstance(fact.says, Set | UpdateStarted | Cleared | Implied) or _is_slow_delete(fact)


def _is_slow_delete(fact: Fact) -> bool:
    return isinstance(fact.says, Gone) and fact.says.lingers

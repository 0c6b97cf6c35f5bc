"""How a rule describes itself, so that the engine, the check and the gate need not name it to decide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from guardian.graph.spans import Spanning
from guardian.model.advice import Advice
from guardian.model.facts import EXISTENCE
from guardian.model.findings import Rule, Severity
from guardian.rules.episode import Episode, RuleContext


@dataclass(frozen=True, kw_only=True)
class RuleSpec:
    rule: Rule
    episodes: Callable[[RuleContext], Iterable[Episode]]

    faults: Callable[[RuleContext], Iterable[Spanning]] = lambda _context: ()
    """The stretches for which `episodes` needs the resource's users, found without loading any of them.

    A role with thousands of users has them read again only when it has a new one of these.
    """
    settles: bool = False
    """Nothing comes of a fault until it has ended or the settling period has, so its users can wait."""

    is_in_use: bool = False
    """Its harm lasts while a fault and a use overlap, so moving the users ends it too."""
    takes_away: bool = False
    """Its cause removed something, and putting that back mends every user at once."""
    is_final: bool = False
    """No deploy undoes it, and waiting mends nothing. The gate refuses it at once if it is critical."""
    first_step_of: Rule | None = None
    """Every delete of a role begins by stripping it. So to allow that rule's harm is to allow this one's."""
    severity: Severity = Severity.WARNING
    """For a user whose service has no advice of its own."""

    is_proved_by_existence: bool = False
    """Otherwise a confirming read must show the episode's slot, or every slot if the episode names none."""
    watched_slot: str = EXISTENCE
    """What a confirming read must show of each resource that the episode watches."""
    keeps_every_fact: bool = False
    """Its fix puts back what was there before the harm, so nothing is pruned until a day after it ends."""

    gate: Literal["holds", "refuses"] | None = None
    """The gate holds a call while waiting might end the harm, and refuses one that waiting cannot mend."""
    fails_run: str | None = None
    """Why a run that causes it fails, whatever `--allow` says. The gate follows it to its end by reads."""
    alerts_once_over: bool = False
    """Its findings are resolved from the start, as a refused call's are, and are news all the same."""
    advise: Callable[[Episode], Advice] | None = None
    """For a rule whose advice is the same in every service."""

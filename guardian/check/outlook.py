"""How a change means things to end. One call does not show that, so the gate asks here."""

from guardian.check.change import Change, ChangedResource
from guardian.check.steps import steps_of
from guardian.graph.timeline import Timeline
from guardian.model.facts import Fact
from guardian.services.registry import Services


class Outlook:
    """It reads nothing. Every question takes any spelling of an ARN."""

    def __init__(self, change: Change, services: Services) -> None:
        self._steps, self._catalog = steps_of(change, services), services.catalog
        self._facts: dict[str, dict[str, Fact]] = {}
        for fact in (*self._steps.prior(0), *self._steps.ordered(1)):
            self._facts.setdefault(self._catalog.key(fact.resource), {})[fact.id] = fact

    def resource(self, arn: str) -> ChangedResource | None:
        """The one that has this ARN before the change."""
        found = self._steps.inventory.existing.get(self._catalog.key(arn))
        return found.resource if found else None

    def is_removed(self, arn: str) -> bool:
        """Deleted or replaced, under any type: Neptune's clusters have the ARNs of RDS's."""
        key, inventory = self._catalog.key(arn), self._steps.inventory
        found = inventory.existing.get(key) or inventory.undeclared.get(key)
        return found is not None and found.resource.is_removed

    def is_deleted(self, arn: str) -> bool:
        """For good: nothing takes its name."""
        key = self._catalog.key(arn)
        return key in self._steps.inventory.removed and key not in self._steps.inventory.created

    def comes_back(self, arn: str) -> bool:
        return self._steps.inventory.comes_back(self._catalog.key(arn))

    def ends_with(self, arn: str, family: str) -> bool:
        """Is it there in the end, with a slot of this family filled? GRANT asks for a role's policy."""
        key = self._catalog.key(arn)
        timeline = Timeline(key, list(self._facts.get(key, {}).values()), self._catalog)
        return timeline.absence is None and any(slot.current for slot in timeline.family(family).values())

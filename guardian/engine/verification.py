"""Verifies a use by live reads. The record alone may raise no alert, refuse no call and lift no hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise

from guardian.engine.engine import Engine
from guardian.engine.observe import Observation, can_read, observe
from guardian.graph.reach import Use
from guardian.model.arns import Arn
from guardian.model.facts import FOLLOWER
from guardian.model.traits import OutlastsFollowers

Reader = Callable[[Sequence[str]], Iterable[Observation]]
"""Reads ARNs, in any order. It may stop early, when its time is up."""


class Verifier:
    """The reads behind one decision. Each resource is read once, so a loop over `read` comes to an end.

    A read can show that a user has moved, so callers evaluate again after each round.
    """

    def __init__(self, engine: Engine, reader: Reader | None = None) -> None:
        self._engine = engine
        self._reader = reader or (lambda arns: (observe(engine, arn) for arn in arns))
        self.seen: dict[str, Observation] = {}
        """By key."""
        self.why_unweighed: str | None = None
        """Why the evidence for a deleted store could not be read."""

    def read(self, arns: Iterable[str]) -> list[Observation]:
        """Read those that can be read, and have not been."""
        key_of = self._engine.catalog.key
        unread = {key_of(arn): arn for arn in arns if can_read(self._engine, arn)}
        fresh = list(self._reader([arn for key, arn in unread.items() if key not in self.seen]))
        self.seen.update((key_of(each.arn), each) for each in fresh)
        return fresh

    def shows(self, key: str, slot: str | None) -> bool:
        return key in self.seen and self.seen[key].shows(slot)

    def has_verified(self, use: Use) -> bool:
        return all(self.shows(key, slot) for key, slot in self._rests_on(use))

    def to_verify(self, uses: Sequence[Use], enough: int = 1) -> Iterator[str]:
        """The ARNs to read next, until `enough` of these uses are verified."""
        if sum(map(self.has_verified, uses)) >= enough:
            return
        unread = (use for use in uses if any(key not in self.seen for key, _ in self._rests_on(use)))
        # Each round that proves nothing doubles the next, for a teardown whose events were lost.
        for use in islice(unread, max(enough, len(self.seen))):
            yield from (*use.path[:-1], use.sufferer)  # A subscriber is on no path to its topic.

    def _rests_on(self, use: Use) -> Iterator[tuple[str, str]]:
        """The slots that reads must show, each with its resource's key."""
        catalog, account = self._engine.catalog, Arn.parse(use.workload).account
        yield use.workload, use.links[0].opened.says.slot
        if catalog.kind(use.workload).has(OutlastsFollowers):
            yield use.workload, FOLLOWER
        for step, onward in pairwise(use.links):
            # With an event lost, any step between may lead somewhere other than the record says.
            if catalog.kind(step.target).read and Arn.parse(step.target).account == account:
                yield step.target, onward.opened.says.slot

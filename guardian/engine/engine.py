"""What the engine is handed, and the modes that follow from it.

| who          | confirms by live reads | is deployed | judges at once |
|--------------|------------------------|-------------|----------------|
| the watch    | yes                    | yes         | no             |
| replay       | no                     | no          | no             |
| scan         | yes                    | no          | yes            |
| check, gate  | no: they read first    | no          | yes            |
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from guardian.model.kinds import Catalog
from guardian.model.reading import Aws
from guardian.model.times import HOUR, NEVER, Clock
from guardian.services.registry import Services
from guardian.store.findings import Record
from guardian.store.resources import StoredFacts
from guardian.store.table import Row, Store

# The ingest function has an engine but never judges, and these are a third of its start.
if TYPE_CHECKING:
    from guardian.engine.directory import Directory
    from guardian.graph.folds import Folds
    from guardian.graph.reach import Graph, Known
    from guardian.rules.episode import RuleContext

Route = Callable[[Record], Sequence[str]]
"""Names the destinations of a finding."""


@dataclass(frozen=True, kw_only=True)
class Engine:
    store: Store
    services: Services
    clock: Clock
    settling: float = 60
    aws: Aws | None = None
    route: Route = lambda _record: ()
    retention: float | None = None
    """For how long a deployed engine keeps history."""
    at_once: bool = False
    """Give no deploy time to finish, and no failed read another try."""
    seeks_mentions: bool = True
    """Whether a read looks for all that an environment names, or only for what it is known to have named."""
    followups: Callable[[RuleContext], Iterable[Row]] = lambda _context: ()
    """A few rows to commit with each judgement, for work that rests on the graph."""

    @property
    def catalog(self) -> Catalog:
        return self.services.catalog

    @property
    def confirms(self) -> bool:
        """Whether it follows updates and confirms verdicts by live reads. If not, events are all there is."""
        return self.aws is not None

    @property
    def is_deployed(self) -> bool:
        """Whether it runs for ever, in short runs that share a table. It then prunes and rations time."""
        return self.retention is not None

    @property
    def correctable(self) -> float:
        """For how long after a finding is resolved a late event can correct it. Pruning waits for longer."""
        return HOUR if self.is_deployed else NEVER

    def expiry(self, at: float, lasting: float | None = None) -> float | None:
        """When a row of this time may be dropped: by default, when history is. None is never."""
        return None if self.retention is None else at + (self.retention if lasting is None else lasting)

    @cached_property
    def _folds(self) -> Folds:
        from guardian.graph.folds import Folds

        return Folds()

    @cached_property
    def directory(self) -> Directory:
        from guardian.engine.directory import Directory

        return Directory()

    def graph(self, known: Known | None = None) -> Graph:
        from guardian.graph.reach import Graph

        return Graph(known or StoredFacts(self.store), self.catalog, self._folds)

    def context(self, key: str, graph: Graph | None = None) -> RuleContext:
        from guardian.rules.episode import RuleContext

        return RuleContext(graph or self.graph(), key, self.clock(), self.settling, self.at_once)

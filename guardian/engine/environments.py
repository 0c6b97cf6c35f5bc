"""Searches an account's environments for a few targets: for the check, the gate and `uses`."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from guardian.aws import BotoAws
from guardian.engine.directory import known_by_name, listed
from guardian.model.errors import Unreadable
from guardian.model.kinds import Catalog, Kind
from guardian.model.mentions import Targets, mentioned
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.traits import HasEnvironment


class SharedLists:
    """An `Aws` that asks for each page once. ListFunctions shows both references and environments."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._pages: dict[str, dict[str, Any]] = {}
        self._turns: dict[str, threading.Lock] = {}

    @property
    def account(self) -> str:
        return self._aws.account

    def call(self, service: str, region: str, operation: str, /, **params: Any) -> dict[str, Any]:
        if not operation.startswith("List"):
            return self._aws.call(service, region, operation, **params)
        request = repr((service, region, operation, params))
        with self._turns.setdefault(request, threading.Lock()):
            if request not in self._pages:
                self._pages[request] = self._aws.call(service, region, operation, **params)
            return self._pages[request]


class Environments:
    """The values stay in memory. Only the ARNs that were sought come back."""

    def __init__(self, aws: BotoAws, catalog: Catalog) -> None:
        self.aws, self.lists = aws, SharedLists(aws)
        self.kinds = [kind for kind in catalog.kinds if kind.has(HasEnvironment)]
        self._catalog = catalog
        self._of, self._named = cache(self._survey), cache(self._list_named)

    def search(
        self, kind: Kind, region: str, targets: Collection[str], more: Mapping[str, str] | None = None
    ) -> dict[str, set[str]]:
        """The targets that each workload of a kind mentions. `more` is `Targets`'. Raises `Unreadable`."""
        sought, found = Targets(targets, more), {}
        for user, values in self._of(kind, region).items():
            named = mentioned(values, user, [sought])
            if named - sought.identified_in(values):  # Only a bare name is worth listing its namesakes.
                named &= mentioned(values, user, [sought, self._named(region)])
            if named - {user}:
                found[user] = named - {user}
        return found

    def _survey(self, kind: Kind, region: str) -> Mapping[str, Collection[str]]:
        trait = kind.trait(HasEnvironment)
        assert trait
        with surprises_as_unknown(f"list {kind.name}"):
            return dict(trait.survey(self.lists, region))

    def _list_named(self, region: str) -> Targets:
        def arns() -> Iterator[str]:
            for kind in known_by_name(self._catalog):
                with suppress(Unreadable):  # A namesake that is not seen leaves the mention standing.
                    yield from listed(self.lists, kind, region)

        return Targets(arns())

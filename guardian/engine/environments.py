"""Searches an account's environments for a few targets: for the check, the gate and `uses`."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from guardian.aws import BotoAws
from guardian.engine.directory import known_by_name, listed
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.kinds import Catalog, Hints, Kind
from guardian.model.mentions import SEALED, UNLISTED, Targets, mentioned
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.spelling import counted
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
        self._named = cache(self._list_named)
        self._surveys: dict[tuple[Kind, str], dict[str, Collection[str]]] = {}
        self._turns: dict[tuple[Kind, str], threading.Lock] = {}
        self._changed: dict[tuple[Kind, str], set[str]] = {}

    def note_change(self, arn: str) -> None:
        """A deploy behind the gate has changed this one. If it was listed before that, it is read again."""
        self._changed.get((self._catalog.kind(arn), Arn.parse(arn).region), set()).add(arn)

    def unsearched(self, region: str | None = None) -> Iterator[str]:
        """A sentence on each kind of environment that was left out."""
        surveys = [it.copy() for (_, where), it in self._surveys.copy().items() if region in (None, where)]
        sealed = (arn for each in surveys for arn, values in each.items() if values is SEALED)
        if arns := sorted({self._catalog.owner(arn) or arn for arn in sealed}):
            yield (
                "Encrypted with a key that these credentials may not use, and so not searched: "
                f"{counted(len(arns), 'environment')}, such as that of {self._catalog.label(arns[0])}."
            )
        if any(values is UNLISTED for each in surveys for values in each.values()):
            yield "There are too many function versions to list, so an alias on an old one may be missed."

    def aliases(self, kind: Kind, version: str) -> Collection[str]:
        trait = kind.trait(HasEnvironment)
        assert trait
        with surprises_as_unknown("list aliases"):
            return trait.aliases(self.lists, version)

    def search(
        self, kind: Kind, region: str, targets: Collection[str], more: Mapping[str, str] | None = None
    ) -> dict[str, set[str]]:
        """What each workload of a kind, or version, mentions. `more` is `Targets`'. Raises `Unreadable`."""
        sought, found = Targets(targets, more), {}
        for user, values in self._of(kind, region).items():
            if not values:
                continue
            named = mentioned(values, user, [sought])
            if named - sought.identified_in(values):  # Only a bare name is worth listing its namesakes.
                named &= mentioned(values, user, [sought, self._named(region)])
            if others := named - {user, self._catalog.owner(user)}:
                found[user] = others
        return found

    def _of(self, kind: Kind, region: str) -> Mapping[str, Collection[str]]:
        trait, place = kind.trait(HasEnvironment), (kind, region)
        assert trait
        assert kind.read
        with self._turns.setdefault(place, threading.Lock()), surprises_as_unknown(f"list {kind.name}"):
            changed = self._changed.setdefault(place, set())
            if place not in self._surveys:
                self._surveys[place] = dict(trait.survey(self.lists, region))
            for arn in changed.copy():
                changed.discard(arn)  # First, since it may change again during the read.
                try:
                    self._surveys[place][arn] = kind.read(self.aws, arn, Hints()).environment or ()
                except Unreadable:
                    changed.add(arn)
                    raise
            return self._surveys[place].copy()

    def _list_named(self, region: str) -> Targets:
        def arns() -> Iterator[str]:
            for kind in known_by_name(self._catalog):
                with suppress(Unreadable):  # A namesake that is not seen leaves the mention standing.
                    yield from listed(self.lists, kind, region)

        return Targets(arns())

"""Chooses the resources to ask, where no list shows a reference, as with a function's failure destination."""

import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from guardian.aws import BotoAws
from guardian.aws.install import install_from
from guardian.model.errors import GuardianError
from guardian.model.kinds import Catalog, Kind, last_segment
from guardian.store import resources, sweeps
from guardian.store.dynamo import open_table
from guardian.store.table import Store

_MOST_CALLS = 175
"""For one kind in one region, with the pages of its list. Lambda takes 15 calls a second from everyone."""
_PAGE = 50
_FEWEST = 25


class Suspects:
    def __init__(self, aws: BotoAws, catalog: Catalog, home: str) -> None:
        self._aws, self._catalog, self._home = aws, catalog, home
        self._on_record = cache(self._look_up)
        self._left: dict[str, str] = {}

    def among(self, kind: Kind, region: str, listed: Collection[str], targets: Collection[str]) -> list[str]:
        """All, if they are few. Or else the users on record, or else those named most like a target."""
        most = max(_MOST_CALLS - len(listed) // _PAGE, _FEWEST)
        if len(listed) <= most:
            return list(listed)
        recorded = [self._on_record(kind, region, target) for target in targets]
        if None not in recorded:
            return [arn for arn in listed if any(self._catalog.key(arn) in (it or ()) for it in recorded)]
        left = (
            f"Only {most} of the {len(listed):,} {kind.name}s in {region} were asked what they send to, "
            "since no deployed Guardian's record of them could be read."
        )
        self._left |= dict.fromkeys(targets, left)
        words = {word for target in targets for word in _words(target)}
        return sorted(listed, key=lambda arn: (-len(words & _words(arn)), arn))[:most]

    def left(self, target: str | None = None) -> Iterator[str]:
        """A sentence for each bound that may hide a user of this target, or of any."""
        return iter({why: None for arn, why in self._left.copy().items() if target in (None, arn)})

    def _look_up(self, kind: Kind, region: str, target: str) -> Collection[str] | None:
        """None unless a sweep has read every one of the kind, and all of that has been judged."""
        try:
            if self._record is None:
                return None
            swept = sweeps.status(self._record)
            is_covered = (
                swept.first_judged is not None and region in swept.regions and kind.name in swept.kinds
            )
            if not is_covered or any(line.startswith(f"{kind.service}:") for line in swept.unread):
                return None
            return resources.StoredFacts(self._record).users(self._catalog.key(target))
        except GuardianError:  # A pipeline's role need not be allowed to read the table.
            return None

    @cached_property
    def _record(self) -> Store | None:
        if (install := install_from(self._aws, self._home)) is None:
            return None
        return open_table(self._aws.client("dynamodb", install.home_region), install.table, writable=False)


def _words(arn: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", last_segment(arn))}

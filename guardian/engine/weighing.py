"""Reads the evidence for a store that goes, and keeps it as a fact."""

from guardian.model.errors import Unreadable
from guardian.model.facts import Fact, Held, Source
from guardian.model.kinds import Catalog
from guardian.model.reading import Aws
from guardian.model.traits import KeepsData


def weigh(
    aws: Aws, catalog: Catalog, arn: str, now: float, deleted_at: float | None = None
) -> tuple[Fact, tuple[Unreadable, ...]]:
    """With the reads that failed. Without `deleted_at`, the store is still there."""
    trait = catalog.kind(arn).trait(KeepsData)
    assert trait, "only a store is weighed"
    as_of = deleted_at or now
    contents, errors = (trait.read_gone if deleted_at else trait.read)(aws, arn, as_of)
    return Fact(arn, now, Held(contents, as_of), Source(f"read-{now:.3f}", "LiveRead", "read"), now), errors

"""Compares what real events said with what a read shows, to catch a wrong belief about CloudTrail."""

from collections.abc import Iterator

from guardian.graph.timeline import Timeline
from guardian.model.facts import GRANT, Exists, Seen
from guardian.model.kinds import Catalog, Hints
from guardian.model.reading import Aws
from guardian.store.resources import StoredFacts
from guardian.store.table import Store


def disagreements(aws: Aws, store: Store, catalog: Catalog, arn: str) -> Iterator[str]:
    key, read, label = catalog.key(arn), catalog.kind(arn).read, catalog.label(arn)
    assert read, "roles and functions can be read"
    told = Timeline(key, [fact for fact in StoredFacts(store).facts(key) if not fact.is_read], catalog)
    for says in read(aws, arn, Hints()).statements:
        if isinstance(says, Exists) and says.identity:
            identity = told.incarnation and told.incarnation.identity
            if identity != says.identity:
                yield f"The id of {label} is {says.identity}, and events said {identity}."
        if isinstance(says, Seen):
            held = told.slots[says.slot].current if says.slot in told.slots else None
            targets = {catalog.key(ref.arn) for ref in says.refs or ()}
            if held is None and (targets or says.slot.startswith(GRANT)):
                yield f"No event showed `{says.slot}` of {label}."
            elif held and (set(held.targets) != targets or (held.value or says.value) != says.value):
                yield f"`{says.slot}` of {label} is {says.value}, and events said {held.value}."

"""The links that count only while a route leads to them. The console leaves a deleted route's integration."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from guardian.graph.slot import Link, Slot, SlotValue
from guardian.graph.spans import overlap, runs
from guardian.model.facts import Set
from guardian.model.traits import HasRoutes


def while_routed(links: Iterable[Link], slots: Mapping[str, Slot], routes: HasRoutes) -> Iterator[Link]:
    told = slots[routes.reset].facts if routes.reset in slots else []
    resets = [fact for fact in told if isinstance(fact.says, Set) and not fact.says.hidden]
    leading: dict[str | None, list[SlotValue]] = {}
    for held in (it for name in slots if name.startswith(routes.family) for it in slots[name].history):
        reset = next((fact for fact in resets if held.start < fact.at < held.end), None)
        leading.setdefault(held.value, []).append(
            replace(held, end=reset.at, closed=reset) if reset else held
        )
    for link in links:
        if not (slot := link.opened.says.slot).startswith(routes.ends):
            yield link
            continue
        for span, group in runs(leading.get(slot, ())):
            if both := overlap(link, span):
                last = link if both.end == link.end else max(group, key=lambda held: held.end)
                yield replace(link, start=both.start, end=both.end, closed=last.closed)

"""The region's other stacks, whose templates and parameters can mention what a change takes away."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from guardian.check.change import ChangedResource, NotChecked
from guardian.check.cloudformation.comparison import Comparison, Family
from guardian.check.cloudformation.deployed import Proposal, Stacks
from guardian.check.cloudformation.limits import Budget
from guardian.check.cloudformation.template import Template
from guardian.check.cloudformation.transforms import Unexpanded
from guardian.model.errors import GuardianError, Unreadable
from guardian.services.declare.tools import Declared

MOST_STACKS = 50
_AT_ONCE = 4


def deployed(stacks: Stacks, types: Mapping[str, Declared]) -> Iterator[ChangedResource | NotChecked]:
    """Each takes three calls, and CloudFormation throttles early. So only the latest to change are read."""

    def resources(name: str) -> list[ChangedResource | NotChecked]:
        try:
            family = Family(stacks, types, Budget.of_stack(name))
            return [*Comparison(family, stacks.stack(name), Proposal(Template()), f"{name}/").as_deployed()]
        except Unreadable as error:
            return [NotChecked(address=name, why="failed-read", reason=f"It could not be searched: {error}")]
        except (GuardianError, Unexpanded, RecursionError):
            reason = "Its template could not be worked out, and so was not searched for mentions."
            return [NotChecked(address=name, why="unresolved", reason=reason)]

    try:
        names = stacks.unread()
    except Unreadable as error:
        yield NotChecked(address=None, why="failed-read", reason=f"Stacks could not be listed: {error}")
        return
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from (each for found in pool.map(resources, names[:MOST_STACKS]) for each in found)
    reason = f"Only the {MOST_STACKS} stacks that changed last were searched for mentions."
    yield from (NotChecked(address=name, why="closed", reason=reason) for name in names[MOST_STACKS:])

"""What a replay says of the harm that its input could not have shown."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from guardian.engine.replay_result import UnjudgedDelete
from guardian.model.arns import GLOBAL_REGION, partition_of

_MOST_NAMED = 3


def missing_iam_regions(regions: Collection[str]) -> list[str]:
    """IAM logs every change to a role in one region of its partition."""
    return sorted({GLOBAL_REGION[partition_of(region)] for region in regions if region} - set(regions))


def lines(deletes: Sequence[UnjudgedDelete], iam_regions: Sequence[str]) -> list[str]:
    """One for each kind, since a week's deploys delete hundreds of images and task definitions."""
    found = [f"The log has no record from {each}, so it shows no change to any role." for each in iam_regions]
    if deletes:
        found.append(f"{_counted(deletes)} could not be judged, as users may be older than the log:")
    by_kind: dict[str, list[str]] = defaultdict(list)
    for each in reversed(deletes):
        by_kind[each.kind].append(each.name)
    for kind, names in sorted(by_kind.items()):
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        found.append(f"  {kind} ({len(names):,}): {', '.join(names[:_MOST_NAMED])}{more}")
    if deletes:
        found.append("`guardian scan` shows what still uses them. `--format json` lists them all.")
    return found


def caveat(deletes: Sequence[UnjudgedDelete], iam_regions: Sequence[str]) -> str:
    """Goes on from "No harm found in 120 records"."""
    open_ = [_counted(deletes)] * bool(deletes) + ["changes to roles"] * bool(iam_regions)
    return f", but {' and '.join(open_)} could not be judged" if open_ else ""


def _counted(deletes: Sequence[UnjudgedDelete]) -> str:
    return f"{len(deletes):,} delete{'s' * (len(deletes) != 1)}"

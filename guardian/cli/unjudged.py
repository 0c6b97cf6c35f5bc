"""What a replay says of the harm that its input could not have shown."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from guardian.engine.replay_result import UnjudgedDelete
from guardian.model.arns import GLOBAL_REGION, partition_of
from guardian.model.spelling import counted

_MOST_NAMED = 3


def without_iam(places: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    """IAM logs every change to a role in one region of its partition. By that region, the accounts with no
    record from it. A record that names no account may be any one's."""
    accounts = defaultdict(list)
    needed = {(account, GLOBAL_REGION[partition_of(region)]) for account, region in places if region}
    shown = {*places, *(("", region) for _, region in places)}
    for account, region in sorted(needed - shown):
        if ("", region) not in places:
            accounts[region].append(account or "its account")
    return accounts


def lines(deletes: Sequence[UnjudgedDelete], iam_regions: Mapping[str, Sequence[str]]) -> list[str]:
    """One for each kind, since a week's deploys delete hundreds of images and task definitions."""
    found = [
        f"The log has no record from {region} for {_some(accounts)}, so it shows no change to a role there."
        for region, accounts in iam_regions.items()
    ]
    if deletes:
        found.append(
            f"{counted(len(deletes), 'delete')} could not be judged, as users may be older than the log:"
        )
    by_kind: dict[str, list[str]] = defaultdict(list)
    for each in reversed(deletes):
        by_kind[each.kind].append(each.name)
    found += (f"  {kind} ({len(names):,}): {_some(names)}" for kind, names in sorted(by_kind.items()))
    if deletes:
        found.append("`guardian scan` shows what still uses them. `--format json` lists them all.")
    return found


def caveat(deletes: Sequence[UnjudgedDelete], iam_regions: Collection[str]) -> str:
    """Goes on from "No harm found in 120 records"."""
    open_ = [counted(len(deletes), "delete")] * bool(deletes) + ["changes to roles"] * bool(iam_regions)
    return f", but {' and '.join(open_)} could not be judged" if open_ else ""


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)

"""The rules: pure functions from a resource's facts and a time to every episode that those show."""

from guardian.rules import (
    blocked,
    data_lost,
    deleted_in_use,
    left_behind,
    replaced_in_use,
    setting_lost,
    stripped_in_use,
    tied,
    update_failed,
    version_mismatch,
)
from guardian.rules.episode import Episode, RuleContext

SPECS = {
    spec.rule: spec
    for spec in (
        deleted_in_use.SPEC,
        stripped_in_use.SPEC,
        replaced_in_use.SPEC,
        update_failed.SPEC,
        version_mismatch.SPEC,
        left_behind.SPEC,
        setting_lost.SPEC,
        data_lost.SPEC,
        blocked.SPEC,
    )
}
"""`blind` is not among them: it is about Guardian's own sight, and no resource's facts show it."""


def episodes(context: RuleContext) -> list[Episode]:
    found = _as_ordered(context)
    return [*found, *tied.episodes(context, found, _as_ordered)]


def _as_ordered(context: RuleContext) -> list[Episode]:
    return [episode for spec in SPECS.values() for episode in spec.episodes(context)]

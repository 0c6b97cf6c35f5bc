"""What the rules' episodes mean for a change that has not been made yet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import pairwise

from msgspec.structs import replace

from guardian.check.change import Action, texts
from guardian.check.effects import Effect, Step
from guardian.check.steps import Steps
from guardian.engine.evaluation import Conclusion
from guardian.graph.reach import Use
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.rules import SPECS
from guardian.rules.episode import Episode, Standing

SETTLING = 60
"""Any period that is longer than the steps gives the same verdicts."""


class Outcome(IntEnum):
    GAP = auto()
    """It lasts a moment, and a second apply would close it."""
    POSSIBLE = auto()
    """Only a later read can tell, as it does whether Lambda has disabled a recreated function's mapping."""
    IF_INTERRUPTED = auto()
    """It lasts until its users have moved, and for good if that fails."""
    LASTS = auto()


@dataclass(frozen=True, slots=True)
class CheckVerdict:
    conclusion: Conclusion
    cause: Effect
    outcome: Outcome

    @property
    def episode(self) -> Episode:
        return self.conclusion.episode

    @property
    def key(self) -> str:
        return self.conclusion.context.key


def verdicts(conclusions: Iterable[Conclusion], steps: Steps) -> Iterator[CheckVerdict]:
    by_resource: dict[str, list[CheckVerdict]] = {}
    for found in conclusions:
        conclusion = _without_leavers(found, steps) if steps.inventory.undeclared else found
        cause = _cause(conclusion.episode, steps)
        if cause and (outcome := _outcome(conclusion, cause, steps)):
            by_resource.setdefault(conclusion.context.key, []).append(
                CheckVerdict(conclusion, cause, outcome)
            )
    for same in by_resource.values():
        yield from _worth_saying(same)


def _without_leavers(conclusion: Conclusion, steps: Steps) -> Conclusion:
    """No effect moves a user of an undeclared type, so it is left out here where others really stay."""
    episode = conclusion.episode
    staying = tuple(use for use in episode.uses if not _leaves_unseen(use, steps))
    is_mixed = any(use.end >= episode.end for use in staying)
    return Conclusion(conclusion.context, replace(episode, uses=staying)) if is_mixed else conclusion


def _leaves_unseen(use: Use, steps: Steps) -> bool:
    """Is a link of its path held by an undeclared type, whose values name the next before and not after?"""
    for holder, target in pairwise(use.path):
        if each := steps.inventory.undeclared.get(steps.catalog.key(holder)):
            if each.resource.action is Action.DELETE:
                return True
            left = set(texts(each.before.values)) - set(texts(each.after.values))
            # A published version keeps the role that it had.
            if steps.catalog.key(use.sufferer) == use.workload and left & {target, last_segment(target)}:
                return True
    return False


def _cause(episode: Episode, steps: Steps) -> Effect | None:
    """None for what was wrong before the change, even if the change touches a user that suffers from it."""
    facts = [episode.cause] if SPECS[episode.rule].is_in_use else [episode.cause, *episode.evidence]
    return next(filter(None, map(steps.effect_of, facts)), None)


def _outcome(conclusion: Conclusion, cause: Effect, steps: Steps) -> Outcome | None:
    episode, context = conclusion.episode, conclusion.context
    staying = [use for use in episode.uses if use.end >= episode.end]
    if staying and steps.inventory.undeclared and all(_leaves_unseen(use, steps) for use in staying):
        return None if cause.step is Step.DELETE_LAST else _while_moving(episode, cause, steps)
    if not episode.is_over(context.now):
        if episode.standing(context.now) is Standing.PENDING:
            return None
        # A use that begins after a delete is doubtful only as events can be lost, and a plan loses none.
        return (
            Outcome.POSSIBLE if episode.is_doubtful and not SPECS[episode.rule].is_in_use else Outcome.LASTS
        )
    if not SPECS[episode.rule].is_in_use or episode.is_doubtful:
        return None
    end = steps.effect_of(episode.closed)
    if steps.inventory.comes_back(context.key) or (end and steps.catalog.key(end.arn) == context.key):
        return Outcome.GAP
    return _while_moving(episode, cause, steps)


def _while_moving(episode: Episode, cause: Effect, steps: Steps) -> Outcome | None:
    movers = [use for use in episode.uses if not _is_torn_down(use, steps)]
    if not movers:
        return None
    if all(map(_bears_a_gap, movers)):
        return None if cause.step is Step.DELETE_LAST else Outcome.GAP
    return Outcome.IF_INTERRUPTED


def _is_torn_down(use: Use, steps: Steps) -> bool:
    user = steps.inventory.removed.get(use.workload) or steps.inventory.undeclared.get(use.workload)
    return user is not None and user.resource.action is Action.DELETE


def _bears_a_gap(use: Use) -> bool:
    """A trigger is retried, and a running ECS task does not need its secrets again."""
    return bool((use.loss and use.loss.gap_is_harmless) or (use.reference and use.reference.only_at_start))


def _worth_saying(same: list[CheckVerdict]) -> list[CheckVerdict]:
    """Of the verdicts on one resource. Deleting a role strips it too, and replacing it deletes it."""
    lasting = [each for each in same if each.outcome is Outcome.LASTS]
    if any(each.episode.rule is Rule.SETTING_LOST for each in lasting):
        return [each for each in lasting if each.episode.rule is not Rule.STRIPPED_IN_USE]
    return lasting or [max(same, key=lambda each: (each.outcome, each.episode.rule is Rule.DELETED_IN_USE))]

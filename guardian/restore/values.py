"""The values that were never stored, and that the caller must give."""

import shlex
from collections.abc import Callable, Iterable, Mapping

from guardian.model.errors import GuardianError
from guardian.model.spelling import nearest
from guardian.restore.inputs import filled
from guardian.restore.plan import Blank, RestorePlan, Unnamed

Answers = dict[Blank | Unnamed, str | dict[str, str]]


def parse(options: Iterable[str], environment: Mapping[str, str]) -> dict[str, str]:
    """`NAME=VALUE`, or `NAME` to take the value from the environment. `PLACE:NAME` is for one container."""
    given = {}
    for option in options:
        key, equals, value = option.partition("=")
        name = key.rpartition(":")[2]
        if not name:
            raise GuardianError("--env takes NAME=VALUE, or NAME alone for a variable that is set.")
        if not equals and name not in environment:
            raise GuardianError(f"--env {key} has no value, and the variable {name} is not set.")
        given[key] = value if equals else environment[name]
    return given


def wanted(plan: RestorePlan) -> tuple[list[Blank], list[Unnamed]]:
    found: list[Blank | Unnamed] = []
    filled([step.params for step in plan.steps], found.append)
    return [each for each in found if isinstance(each, Blank)], [e for e in found if isinstance(e, Unnamed)]


def collect(plan: RestorePlan, given: Mapping[str, str], ask: Callable[[Blank], str] | None) -> Answers:
    """Everything is asked before anything is made: a model cannot be changed afterwards."""
    blanks, unnamed = wanted(plan)
    known = {name for blank in blanks for name in (blank.name, str(blank))}
    extra = {key: value for key, value in given.items() if key not in known}
    answers: Answers = {each: _for_place(extra, each.place) for each in unnamed}
    places = {"", *(each.place for each in unnamed)} if unnamed else set()
    strays = [key for key in extra if key.rpartition(":")[0] not in places]
    # A second run is given the same flags as the first, though their model may be back by now.
    if strays and not plan.kept:
        names = {name.lower(): name for name in known}
        hint = f" Did you mean {names[nearest(strays[0], names)]}?" if names else ""
        raise GuardianError(f"Nothing in the plan takes --env {strays[0]}.{hint} Nothing was changed.")
    missing = [blank for blank in blanks if str(blank) not in given and blank.name not in given]
    if missing and ask is None:
        flags = " ".join(dict.fromkeys(_flag(blank.name) for blank in missing))
        raise GuardianError(
            f"Values are missing, and there is no terminal to ask on. Nothing was changed. Add {flags}, "
            "each with =VALUE or with a variable of that name set."
        )
    for blank in blanks:
        answers[blank] = (
            ask(blank) if ask and blank in missing else given.get(str(blank), given.get(blank.name, ""))
        )
    return answers


def _flag(name: str) -> str:
    return shlex.quote(f"--env={name}") if name.startswith("-") else f"--env {shlex.quote(name)}"


def _for_place(given: Mapping[str, str], place: str) -> dict[str, str]:
    own = {
        key.removeprefix(f"{place}:"): value for key, value in given.items() if key.startswith(f"{place}:")
    }
    return {key: value for key, value in given.items() if ":" not in key} | own


def without_values(text: str, answers: Answers) -> str:
    """AWS quotes what it rejects."""
    values = [v for each in answers.values() for v in ([each] if isinstance(each, str) else each.values())]
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "***") if len(value) > 3 else text
    return text

"""The advice that follows from a reference's `Loss`."""

from collections.abc import Iterator, Mapping

from guardian.model.advice import Advice, Fix, Harm, Loss
from guardian.model.commands import Option, command_in
from guardian.model.findings import Rule
from guardian.model.kinds import Kind


def advice_for(loss: Loss, harm: Harm, user: Kind, target: Kind) -> Advice:
    """Bringing the target back mends every user at once, so that comes before changing the users."""
    remedy = None if harm.rule is Rule.REPLACED_IN_USE else target.remedy
    fix = remedy or loss.fix or Fix(f"bring the {target.name} back, or move the {user.name} to another")
    if callable(fix):
        return fix(harm, loss.impact, loss.severity)
    if remedy:
        changed = [target.fields(harm.resource)]
    else:
        changed = [user.fields(each.arn) | {"part": each.slot.partition(":")[2]} for each in harm.sufferers]
    commands = (line for names in changed for line in _commands(fix, names | {"target": harm.resource}))
    return Advice(severity=loss.severity, impact=loss.impact, by_hand=fix.by_hand, commands=tuple(commands))


def filled_in(template: str, names: Mapping[str, str]) -> str | None:
    """None if it needs a field that the ARN lacks, as a rule on the default bus names no bus."""
    try:
        return template.format_map(names)
    except KeyError:
        return None


def _commands(fix: Fix, names: dict[str, str]) -> Iterator[str]:
    """Filled in word by word and then quoted, so that no name can add a word or a command."""
    for line in fix.commands.splitlines():
        service, operation, *words = line.split()
        options: dict[str, Option] = {}
        for word in words:
            if word.startswith("--"):
                options[word.removeprefix("--")] = True
            else:
                options[next(reversed(options))] = filled_in(word, names)
        yield command_in(names["region"], service, operation, **options)

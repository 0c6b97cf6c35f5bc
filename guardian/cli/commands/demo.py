"""guardian demo"""

from pathlib import Path
from shutil import get_terminal_size
from textwrap import fill

from guardian import services
from guardian.check import run, terraform
from guardian.check.losses import PASTE
from guardian.cli.output import Style, say
from guardian.cli.verdicts import COLOURS
from guardian.demo import PLANS, STORIES, Demo
from guardian.engine.unrecorded import replay
from guardian.model.errors import GuardianError
from guardian.model.findings import Finding
from guardian.settings import Settings
from guardian.trail.files import read_paths
from guardian.trail.trail import Scope

_WIDEST = 100
_MARGIN = " " * 3


def demo() -> None:
    """Watch Guardian judge five incidents, a healthy deploy and two plans. Needs no AWS account."""
    _tell("", "Six deploys, replayed from synthetic CloudTrail events through Guardian's rules.", Style.DIM)
    say()
    for number, story in enumerate(STORIES, start=1):
        _tell(f"{number}. ", story.telling, Style.BOLD)
        findings = _judge(story)
        for finding in findings:
            _show(finding)
        if not findings:
            _tell(_MARGIN, "No finding, and no alert.", Style.GREEN)
        say()
    for plan, telling in PLANS.items():
        _foresee(plan, telling)
    say("Now try your own account:  ", end="")
    say("guardian replay --history 7d", Style.CYAN)


def _foresee(plan: Path, telling: str) -> None:
    _tell("", f"{telling} In its pull request, `guardian check` says:", Style.BOLD)
    for finding in run.check(terraform.load(plan), services.enabled()).harms:
        _tell(_MARGIN, f"{finding.address}: {finding.rule}", COLOURS[finding.severity])
        _tell(_MARGIN, f"{finding.title}.")
        _tell(_MARGIN, f"Fix: {finding.fix.partition(PASTE)[0]}")
    say()


def _judge(story: Demo) -> list[Finding]:
    defaults = Settings()
    enabled = services.enabled(defaults.services)
    trail = read_paths([str(story.path)], Scope(enabled.wanted))
    outcome = replay(enabled, trail.calls, last=trail.last or 0, settling=defaults.settling_seconds)
    if problems := [*trail.problems, *outcome.problems]:
        raise GuardianError(f"The demo is damaged, so install Guardian again. {problems[0]}")
    return outcome.findings


def _show(finding: Finding) -> None:
    say(f"{_MARGIN}{finding.severity.upper()}  {finding.rule}", COLOURS[finding.severity])
    _tell(_MARGIN, f"{finding.title}.")
    _tell(_MARGIN, finding.impact, Style.DIM)
    for position, line in enumerate(finding.fix.split("\n")):
        if line.startswith("  "):
            say(f"{_MARGIN}{line}", Style.CYAN)
        else:
            _tell(_MARGIN, line if position else f"Fix: {line}")


def _tell(lead: str, prose: str, style: Style | None = None) -> None:
    wrapped = fill(
        prose,
        min(get_terminal_size().columns, _WIDEST),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
    )
    say(wrapped, style)

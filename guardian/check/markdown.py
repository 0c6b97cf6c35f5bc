"""A result as a pull request comment, or a job summary."""

import re
from collections.abc import Iterator

from guardian.check.result import CheckFinding, Result, When
from guardian.check.summary import by_reason, verdict_line
from guardian.model.findings import Severity
from guardian.model.spelling import counted

MARKER = "<!-- guardian-check -->"
"""A bot finds its earlier comment by this."""
LONGEST = 65_536
"""GitHub's limit for a comment."""

_ROOM_TO_SAY_SO = 200
_LONGEST_TEXT = 2000
_MOST_LISTED = 20
_MOST_PATHS = 5
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]")
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//|[a-z_]+:)|(?<=www)(?=\.)|(?<=#)(?=\d)")


def render(result: Result) -> str:
    """Whole sections are left out from the end until it fits, so the worst findings stay."""
    head = f"**Guardian: {verdict_line(result)}**\n{MARKER}\n"
    harms = list(map(_harm, result.harms))
    notes = [_note(each) for each in result.findings if each.severity is Severity.INFO]
    sections = [*harms, *_not_checked(result), *notes]
    room = LONGEST - len(head.encode()) - _ROOM_TO_SAY_SO
    kept: list[str] = []
    for section in sections:
        room -= len(section.encode()) + 1
        if room < 0:
            left = counted(len(sections) - len(kept), "more item")
            kept.append(f"{left} did not fit here. `--format json` has them all.\n")
            break
        kept.append(section)
    return "\n".join([head, *kept])


def _harm(finding: CheckFinding) -> str:
    when = " if the deploy is interrupted" if finding.when is When.IF_INTERRUPTED else ""
    paths = [" → ".join(map(_code, path)) for path in finding.paths[:_MOST_PATHS]]
    sufferers = paths or [_code(arn) for arn in finding.affected[:_MOST_PATHS]]
    more = finding.affected_total - len(sufferers)
    prose, _, code = finding.fix.partition("\n")
    lines = [
        f"### {finding.severity.capitalize()}{when}: {_code(finding.address or finding.resource)}",
        "",
        f"{escaped(finding.title)} (`{finding.rule}`). {escaped(finding.impact)}",
        "",
        *(f"- {each}" for each in sufferers),
        *([f"- and {more:,} more"] if more > 0 else []),
        "",
        f"**Fix:** {escaped(prose)}",
    ]
    # Indented, since no text can close such a block as it can a fence.
    lines += ["", *(f"    {_plain(line.removeprefix('  '))}" for line in code.split("\n"))] if code else []
    return "\n".join(lines) + "\n"


def _note(finding: CheckFinding) -> str:
    allowed = f" Allowed: {escaped(finding.allowed)}" if finding.allowed else ""
    where = _code(finding.address or finding.resource)
    return f"**Info:** {where}: {escaped(finding.title)} (`{finding.rule}`).{allowed}\n"


def _not_checked(result: Result) -> Iterator[str]:
    for reason, addresses in by_reason(result.not_checked).items():
        more = [f"and {len(addresses) - _MOST_LISTED:,} more"] if len(addresses) > _MOST_LISTED else []
        items = "".join(f"- {each}\n" for each in (*map(_code, addresses[:_MOST_LISTED]), *more))
        count = counted(len(addresses), "resource")
        folded = f"\n<details><summary>{count}</summary>\n\n{items}\n</details>\n" * bool(items)
        yield f"**Not checked:** {escaped(reason)}\n{folded}"


def _plain(text: str) -> str:
    return _UNSEEN.sub(" ", text[:_LONGEST_TEXT])


def escaped(text: str) -> str:
    """A name must not become markup, a link or a mention. GitHub finds the last two even when escaped."""
    return _MARKUP.sub(r"\\\g<0>", _AUTOLINK.sub("\u200b", _plain(text)))


def _code(name: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", name[:_LONGEST_TEXT])), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{_plain(name)}{padding}{fence}"

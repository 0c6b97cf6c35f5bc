"""A result as a pull request comment: the verdict, a table of findings, a diagram, and the rest folded."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from guardian.check import diagram
from guardian.check.addresses import ADDRESS
from guardian.check.result import CheckFinding, Result, When
from guardian.check.summary import by_reason, verdict_line
from guardian.model.findings import Severity
from guardian.model.spelling import counted

LONGEST = 65_536
"""GitHub's limit for a comment."""

_ROOM_TO_SAY_SO = 200
_LONGEST_TEXT = 2000
_MOST_LISTED = 20
_MOST_PATHS = 5
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]")
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//|[a-z_]+:)|(?<=www)(?=\.)|(?<=#)(?=\d)")
_BAR = re.compile(r"\\*\|")
_CODE = rf"{ADDRESS}|arn:[\w:/.+=@*-]*[\w*]|lifecycle \{{[\w =]+\}}|`[\w.]+`"


def marker(name: str) -> str:
    """A bot finds its earlier comment by this."""
    return f"<!-- guardian-check: {quote(name, safe='')} -->" if name else "<!-- guardian-check -->"


def heading(verdict: str, name: str) -> str:
    return f"**Guardian{f' ({escaped(name)})' * bool(name)}: {verdict}**\n{marker(name)}\n"


def render(result: Result, name: str = "") -> str:
    """Whole sections are left out from the end until it fits, so the worst findings stay."""
    head, harms = heading(verdict_line(result), name), result.harms
    overview = [_table(harms), diagram.of(harms)] if harms else []
    sections = [*overview, *map(_harm, harms), *_not_checked(result), *_notes(result)]
    room = LONGEST - len(head.encode()) - _ROOM_TO_SAY_SO
    kept: list[str] = []
    for section in sections:
        room -= len(section.encode()) + 1
        if room < 0:
            left = counted(len(sections) - len(kept), "more item")
            kept.append(f"{left} did not fit here. `--format json` has them all.\n")
            break
        kept.append(section)
    return "\n".join([head, *filter(None, kept)])


def _table(harms: list[CheckFinding]) -> str:
    rows = ["| severity | what would happen | where |", "|---|---|---|"]
    for each in harms[:_MOST_LISTED]:
        when = "<br>if interrupted" * (each.when is When.IF_INTERRUPTED)
        where = "<br>".join(map(_code, filter(None, (each.subject, each.plan, each.place))))
        cells = f"**{each.severity.capitalize()}**{when}", _prose(each.title, each.subject), where
        # A table is split at its bars before code is read, so even there they need a backslash.
        rows.append("| " + " | ".join(_BAR.sub(r"\\|", cell) for cell in cells) + " |")
    more = len(harms) - _MOST_LISTED
    return "\n".join([*rows, *[f"| | and {more:,} more | |"] * (more > 0)]) + "\n"


def _harm(finding: CheckFinding) -> str:
    paths = [" → ".join(map(_code, path)) for path in finding.paths[:_MOST_PATHS]]
    sufferers, subject = paths or [_code(arn) for arn in finding.affected[:_MOST_PATHS]], finding.subject
    parts = [
        _prose(f"{finding.title}. {finding.impact}", subject),
        _listed(sufferers, finding.affected_total),
    ]
    for position, (is_code, lines) in enumerate(groupby(finding.fix.split("\n"), lambda it: it[:2] == "  ")):
        # Code is indented, since no text can close such a block as it can a fence.
        shown = (f"  {_plain(line)}" if is_code else _prose(line, subject) for line in lines)
        parts.append("**Fix:** " * (position == 0) + "\n".join(shown))
    return _folded(f"How to fix <code>{html.escape(_plain(subject))}</code> ({finding.rule})", parts)


def _notes(result: Result) -> Iterator[str]:
    def note(each: CheckFinding) -> str:
        allowed = f" Allowed: {escaped(each.allowed)}" if each.allowed else ""
        return f"{_code(each.subject)}: {_prose(each.title, each.subject)} (`{each.rule}`).{allowed}"

    if notes := [each for each in result.findings if each.severity is Severity.INFO]:
        # Whoever merges must see the order in which to apply the plans.
        has_order = any(each.plan and each.when is When.IF_INTERRUPTED for each in notes)
        listed = _listed([*map(note, notes[:_MOST_LISTED])], len(notes))
        yield _folded(counted(len(notes), "note"), [listed], is_open=has_order)


def _not_checked(result: Result) -> Iterator[str]:
    """It is folded unless it is why there is no verdict."""
    reasons = by_reason(result.not_checked)
    parts = [
        f"{_prose(reason)}\n\n{_listed([*map(_code, addresses[:_MOST_LISTED])], len(addresses))}".rstrip()
        for reason, addresses in list(reasons.items())[:_MOST_LISTED]
    ]
    if parts:
        more = _listed([], len(reasons) - len(parts))
        yield _folded("Not checked", [*parts, more], is_open=not result.has_verdict)


def _folded(summary: str, parts: list[str], *, is_open: bool = False) -> str:
    opening = f"<details{' open' * is_open}><summary>{summary}</summary>"
    return "\n\n".join([opening, *filter(None, parts), "</details>\n"])


def _listed(items: list[str], total: int) -> str:
    more = total - len(items)
    return "\n".join(f"- {each}" for each in (*items, *[f"and {more:,} more"] * (more > 0)))


def _plain(text: str) -> str:
    return _UNSEEN.sub(" ", text[:_LONGEST_TEXT])


def escaped(text: str) -> str:
    """A name must not become markup, a link or a mention. GitHub finds the last two even when escaped."""
    return _MARKUP.sub(r"\\\g<0>", _AUTOLINK.sub("\u200b", _plain(text)))


def _prose(text: str, subject: str = "") -> str:
    """Addresses, ARNs and arguments are code. A logical id has no form to know it by, so it is given."""
    is_known = not subject or re.fullmatch(_CODE, subject)
    own = "" if is_known else rf"|{re.escape(subject)}(?![\w/-])"
    # Two spans that touch would be read as one fence, so code begins only after a space or a bracket.
    parts = re.split(rf"(?<![^ (])({_CODE}{own})", _plain(text))
    return "".join(_code(part.strip("`")) if n % 2 else escaped(part) for n, part in enumerate(parts))


def _code(name: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", name[:_LONGEST_TEXT])), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{_plain(name)}{padding}{fence}"

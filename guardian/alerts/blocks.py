"""Findings in Block Kit.

Text from an event, such as a role's name, is escaped and goes in `plain_text` or in a verbatim code block.
Slack makes no mention and no link of it there.
"""

import json
import re
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from guardian.alerts import wording
from guardian.alerts.console import links
from guardian.alerts.messages import SAMPLE_PREFIX, Unsent
from guardian.model.findings import Finding, Severity, Status

Block = dict[str, Any]
Payload = dict[str, Any]

LISTED = 25
"""How many findings a message names."""
_IN_FULL = 5
_BLOCKS = 50
_HEADER = 150
_SECTION = 3000
_FIX_BLOCKS = 4
_BUDGET = 8000
"""Characters for the findings told in full. Slack limits a message's size, but does not say to what."""


def incident(
    findings: Sequence[Finding], total: int, *, is_digest: bool = False, caveat: str = "", home: str = ""
) -> Payload:
    """The message for a group. `total` is the group's size, of which `findings` may be only the worst."""
    ranked = wording.worst_first(findings)
    worst = ranked[0]
    title = wording.headline(worst)
    if is_digest:
        title = wording.digest_headline(total)
    elif total > 1:
        title = f"{wording.count(total)}: {wording.tally(ranked) if total == len(ranked) else worst.title}"
    may_hide_open = worst.status is Status.RESOLVED and total > len(ranked)
    header = title if may_hide_open else f"{_icon(worst)} {title}"
    blocks: list[Block] = [{"type": "header", "text": _plain(header, _HEADER)}]
    blocks += [_section(caveat)] if caveat else []
    is_titled = total == 1 and not is_digest and len(_escape(title)) < _HEADER - 4
    shown = 0
    for finding in ranked[:_IN_FULL]:
        story = _story(finding, home, with_title=not is_titled)
        longer = blocks + story
        if shown and (len(longer) > _BLOCKS - 3 or len(json.dumps(longer, ensure_ascii=False)) > _BUDGET):
            break
        blocks += [{"type": "divider"}, *story] if shown else story
        shown += 1
    if total > shown:
        rest = [f"{_icon(f)} {wording.headline(f)}" for f in ranked[shown:LISTED]]
        blocks += [{"type": "divider"}, _list(rest, total - shown, home)]
    notice = title if total == 1 or is_digest else f"{wording.headline(worst)} (and {total - 1} more)"
    return _payload(notice, blocks)


def follow_up(changes: Sequence[Unsent], home: str = "") -> Payload:
    """A short message with the updates and resolutions of findings that Slack already has."""
    findings = wording.worst_first(unsent.finding for unsent in changes)
    lines = [f"{_icon(f)} {_changed(f)}\n{wording.explanation(f)}" for f in findings[:LISTED]]
    blocks = [_list(lines, len(findings), home, each=1000)]
    if len(findings) == 1:
        if findings[0].status is Status.OPEN:
            blocks += _fix(findings[0], home)
        blocks.append(_footer(findings[0], home))
    more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    return _payload(_changed(findings[0]) + more, blocks)


def _changed(finding: Finding) -> str:
    if finding.status is Status.RESOLVED:
        return wording.headline(finding)
    return f"Now {wording.state(finding).lower()}: {finding.title}"


def _story(finding: Finding, home: str, *, with_title: bool) -> list[Block]:
    blocks = [_section(f"{_icon(finding)} {wording.headline(finding)}", 1000)] if with_title else []
    blocks.append({"type": "context", "elements": [_plain(wording.byline(finding), 500)]})
    blocks += [_section(line, 1000) for line in wording.explanation(finding).rsplit("\n", 1) if line.strip()]
    if finding.status is Status.OPEN:
        blocks += _fix(finding, home)
    return [*blocks, _footer(finding, home)]


def _fix(finding: Finding, home: str) -> list[Block]:
    blocks: list[Block] = []
    room = _SECTION - 10
    lines = [line for line in finding.fix.splitlines() if line.strip()]
    show = wording.command(home, "show", finding.id)
    cut = {"type": "context", "elements": [_plain(f"The rest of the fix: {show}", 200)]}
    for is_command, run in groupby(lines, lambda line: line.startswith("  ")):
        texts = [line[2:] if is_command else line for line in run]
        # A command is shown whole or not at all: half of one may do something else.
        fitting = _that_fit([_escape(text) for text in texts], room) if len(blocks) < _FIX_BLOCKS else []
        whole = "\n".join(fitting)
        if is_command and "```" in whole:  # It would end the code block, and the rest would be markup.
            return [*blocks, cut]
        if whole and is_command:
            blocks.append({"type": "section", "text": _markup(f"```{whole}```")})
        elif whole:
            blocks.append(_section(("" if blocks else "Fix: ") + "\n".join(texts[: len(fitting)])))
        if len(fitting) < len(texts):
            return [*blocks, cut]
        room -= len(whole)
    return blocks


def _footer(finding: Finding, home: str) -> Block:
    anchors = [f"<{url}|{_label(label)}>" for label, url in links(finding)]
    elements = [_markup(" · ".join(fitting))] if (fitting := _that_fit(anchors, 1500)) else []
    if not finding.id.startswith(SAMPLE_PREFIX):
        elements.append(_plain(f"{finding.rule} · {wording.command(home, 'show', finding.id)}", 200))
    return {"type": "context", "elements": elements or [_plain("guardian alert-test", 200)]}


def _list(lines: Sequence[str], total: int, home: str, each: int = 200) -> Block:
    fitting = _that_fit([_clip(line, each) for line in lines], _SECTION - 100)
    if total > len(fitting):
        fitting.append(f"and {total - len(fitting):,} more: {wording.command(home, 'findings')}")
    return {"type": "section", "text": {"type": "plain_text", "text": "\n".join(fitting), "emoji": False}}


def _that_fit(lines: Sequence[str], room: int) -> list[str]:
    ends = accumulate(_length(line) + 1 for line in lines)
    return [line for line, end in zip(lines, ends, strict=True) if end <= room]


def _payload(notice: str, blocks: list[Block]) -> Payload:
    # The notification text has no plain_text form, so what Slack might link is broken with an unseen space.
    text = _clip(re.sub(r"([@#]|[.:](?=\S))", "\\1\u200b", notice), 500)
    return {"text": text, "blocks": blocks}


def _icon(finding: Finding) -> str:
    if finding.status is Status.RESOLVED:
        return "✅"
    return {Severity.CRITICAL: "🔴", Severity.WARNING: "🟠", Severity.INFO: "🔵"}[finding.severity]


def _section(text: str, limit: int = _SECTION) -> Block:
    return {"type": "section", "text": _plain(text, limit)}


def _plain(text: str, limit: int) -> dict[str, Any]:
    return {"type": "plain_text", "text": _clip(text, limit), "emoji": False}


def _markup(text: str) -> dict[str, Any]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _label(name: str) -> str:
    return _clip(re.sub(r"[^\w:/.$+=, -]", " ", name), 60)


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _clip(text: str, limit: int) -> str:
    """Escape, then cut, but never inside an escape."""
    escaped = _escape(text)
    if _length(escaped) <= limit:
        return escaped
    kept = escaped.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore")
    return re.sub(r"&\w*$", "", kept) + "…"


def _length(text: str) -> int:
    """In UTF-16 units, the largest way that Slack might count characters."""
    return len(text.encode("utf-16-le")) // 2

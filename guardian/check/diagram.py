"""Who depends on what, as a Mermaid diagram."""

import re
from collections.abc import Sequence
from itertools import pairwise

from guardian.check.result import CheckFinding
from guardian.model.arns import Arn, is_arn

_MOST_PATHS = 8
_LONGEST_LABEL = 60


def of(harms: Sequence[CheckFinding]) -> str:
    """Empty for one path, which the finding's title already tells."""
    paths = list(dict.fromkeys(path for each in harms for path in _paths(each) if len(set(path)) > 1))
    if len(paths) <= 1:
        return ""
    edges = dict.fromkeys(edge for path in paths[:_MOST_PATHS] for edge in pairwise(path))
    ids = {name: f"n{n}" for n, name in enumerate(dict.fromkeys(name for edge in edges for name in edge))}
    harmed = {each.resource for each in harms}
    lines = [
        "flowchart LR",
        *(f'  {id}["{_label(name)}"]{":::harmed" * (name in harmed)}' for name, id in ids.items()),
        *(f"  {ids[user]} --> {ids[used]}" for user, used in edges),
        "  classDef harmed stroke:#cf222e,stroke-width:3px",
    ]
    return "\n".join(["```mermaid", *lines, "```\n"])


def _paths(finding: CheckFinding) -> Sequence[tuple[str, ...]]:
    return finding.paths or [(user, finding.resource) for user in finding.affected]


def _label(name: str) -> str:
    """Mermaid reads quotes, HTML, Markdown, `$$` and `fa:` inside a label, but not as numbered characters."""
    text = f"{(arn := Arn.parse(name)).service} {arn.resource}" if is_arn(name) else name
    text = text if len(text) <= _LONGEST_LABEL else f"{text[:20]}…{text[21 - _LONGEST_LABEL :]}"
    return re.sub(r"[^A-Za-z0-9 /-]", lambda it: f"#{ord(it[0])};" if it[0].isprintable() else " ", text)

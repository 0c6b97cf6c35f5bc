"""Findings as SARIF 2.1.0, for code scanning and for editors."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guardian import __version__
from guardian.check import files
from guardian.check.change import NotChecked
from guardian.check.result import CheckFinding
from guardian.model.findings import Severity

_LEVELS = {Severity.CRITICAL: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def log(
    findings: Sequence[CheckFinding],
    not_checked: Sequence[NotChecked] = (),
    has_verdict: bool = True,
    name: str = "",
    given: Path | None = None,
) -> dict[str, Any]:
    """GitHub refuses a result that has no file, so one whose source is not at hand is put on `given`."""
    rules = [{"id": rule} for rule in sorted({each.rule for each in findings})]
    gaps = [_message(": ".join(filter(None, (each.address, each.reason)))) for each in not_checked]
    run = {
        "tool": {"driver": {"name": "Guardian", "version": __version__, "rules": rules}},
        # GitHub replaces the earlier results of the category before the last slash, and of no other.
        "automationDetails": {"id": f"guardian/{name}/" if name else "guardian/"},
        "invocations": [{"executionSuccessful": has_verdict, "toolExecutionNotifications": gaps}],
        "results": [_result(each, given) for each in findings],
    }
    return {"version": "2.1.0", "runs": [run]}


def _result(finding: CheckFinding, given: Path | None) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": finding.subject}]}
    source = re.sub(r"#\d+$", "", finding.plan) if finding.plan else given  # all.json#2 is in all.json.
    if file := finding.file or (source and files.shown(Path(source))):
        path = Path(file)
        location["physicalLocation"] = {
            "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())},
            "region": {"startLine": finding.line or 1},
        }
    return _message(f"{finding.title}. {finding.impact}\nFix: {finding.fix}") | {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "locations": [location],
        "partialFingerprints": {"guardian/v1": finding.id},
        "suppressions": [{"kind": "external", "justification": finding.allowed}] * bool(finding.allowed),
    }


def _message(text: str) -> dict[str, Any]:
    """In SARIF's plain text, braces make a placeholder, and `[text](target)` a link."""
    return {"message": {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}}

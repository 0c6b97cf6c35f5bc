"""The action's step: runs the check, annotates the lines, writes the summary and keeps the comment."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path
from typing import Any

import comment

from guardian.check import markdown

_LEVELS = {"critical": "error", "warning": "warning", "info": "notice"}


def main() -> int:
    name, token = os.environ["INPUT_NAME"], os.environ.pop("INPUT_TOKEN")
    status, text, findings = _check(name)
    for each in findings:
        message = f"{each['title']}. {each['impact']}\nFix: {each['fix']}"
        title = f"Guardian: {each['rule']}"
        _annotate(_LEVELS[each["severity"]], message, title=title, file=each["file"], line=each["line"])
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(text)
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if token and (number := event.get("pull_request", {}).get("number")):
        github = comment.GitHub(os.environ["GITHUB_API_URL"], os.environ["GITHUB_REPOSITORY"], token)
        try:
            comment.keep(github, number, markdown.marker(name), text)
        except OSError as error:  # A fork's token is read-only. The verdict stands without a comment.
            _annotate("notice", f"Guardian could not comment ({error}). The job's summary has the result.")
    return status


def _check(name: str) -> tuple[int, str, list[dict[str, Any]]]:
    """Its exit status, Markdown and findings."""
    lines = filter(None, map(str.strip, os.environ["INPUT_PATH"].splitlines()))
    paths = [path for line in lines for path in sorted(glob(line, recursive=True)) or [line]]  # noqa: PTH207
    # The check prints names from the plan, which the runner must not take for its own commands.
    print(f"::stop-commands::{(resume := secrets.token_hex())}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        text, document = Path(folder, "check.md"), Path(folder, "check.json")
        options = [f"--name={name}", f"--report={text}", f"--report={document}"]
        options += shlex.split(os.environ["INPUT_OPTIONS"])
        # -P keeps a folder named guardian in the checked repository from being imported.
        command = [sys.executable, "-P", "-m", "guardian", "check", *options, "--", *paths]
        status = subprocess.run(command, stderr=subprocess.STDOUT, check=False).returncode
        print(f"::{resume}::")
        if document.exists():
            return status, text.read_text(encoding="utf-8"), json.loads(document.read_bytes())["findings"]
    # An earlier "No harm found" must not stay up.
    return status or 2, markdown.heading("No verdict: the check failed. The job's log says why.", name), []


def _annotate(level: str, message: str, **properties: object) -> None:
    def escaped(value: object, special: str) -> str:
        return "".join(f"%{ord(each):02X}" if each in special else each for each in str(value))

    given = (f"{key}=" + escaped(value, "%\r\n:,") for key, value in properties.items() if value)
    print(f"::{level} {','.join(given)}::" + escaped(message, "%\r\n"))


if __name__ == "__main__":
    sys.exit(main())

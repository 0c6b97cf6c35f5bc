"""What a benchmark reports, and where it keeps its set-up."""

import os
import subprocess
import sys
import venv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".tools"


class Figure(NamedTuple):
    what: str
    measured: str
    baseline: str = ""
    target: str = ""
    is_met: bool = True
    must_hold: bool = False


def table(figures: Iterable[Figure]) -> str:
    lines = [("what", "Guardian", "baseline", "target", "result"), ("---",) * 5]
    for figure in figures:
        result = ("met" if figure.is_met else "**missed**") if figure.target else ""
        lines.append((figure.what, figure.measured, figure.baseline, figure.target, result))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def offline_environment() -> dict[str, str]:
    """For a child process: none of the user's settings or AWS credentials, and Python's own defaults."""
    own = ("AWS_", "GUARDIAN_", "PYTHON")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def installed(package: str, version: str) -> Path:
    """The `bin` of a baseline's own environment, so that its pins cannot change ours."""
    home = TOOLS / package
    stamp = home / f".installed-{version}"
    if not stamp.exists():
        venv.create(home, with_pip=True, symlinks=True)
        install = [home / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, f"{package}=={version}"], stdout=sys.stderr, check=True)
        stamp.touch()
    return home / "bin"

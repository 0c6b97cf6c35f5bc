"""A saved plan. Its format is private, so the tool's own `show -json` reads it."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from guardian.check.files import STANDARD_INPUT, as_text
from guardian.check.terraform.versions import LOCK_FILE
from guardian.model.errors import GuardianError
from guardian.model.times import MINUTE

LONGEST_SHOW = 5 * MINUTE

_ENCRYPTED = re.compile(rb'\s*\{\s*"(meta|encrypted_data)".*"encryption_version"', re.DOTALL)


class Contents(NamedTuple):
    """What the archive holds, and its JSON leaves out."""

    lock: str = ""
    created_first: frozenset[str] = frozenset()
    """The addresses whose state records `create_before_destroy`. It orders a plain delete too."""


def is_saved_plan(raw: bytes) -> bool:
    """A zip archive, unless OpenTofu has encrypted it."""
    return raw.startswith(b"PK") or _ENCRYPTED.match(raw) is not None


def contents(raw: bytes) -> Contents:
    """Both parts are optional. If the archive is damaged, `show` says so."""
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            lock = as_text(archive.read(LOCK_FILE)) if LOCK_FILE in archive.namelist() else ""
            return Contents(lock, frozenset(_created_first(json.loads(archive.read("tfstate")))))
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        return Contents()


def _created_first(state: dict[str, Any]) -> Iterator[str]:
    for resource in state["resources"]:
        block = ".".join(filter(None, (resource.get("module"), resource["type"], resource["name"])))
        for instance in resource["instances"]:
            if instance.get("create_before_destroy"):
                key = instance.get("index_key")
                yield block if key is None else f"{block}[{json.dumps(key, ensure_ascii=False)}]"


def working_directory(plan: Path) -> Path:
    """`show` needs the providers that `init` installed. A plan is mostly saved in or under that directory."""
    beside = () if str(plan) == STANDARD_INPUT else plan.absolute().parents
    return next((each for each in beside if (each / LOCK_FILE).exists()), Path.cwd())


def program_for(found: Contents, environ: Mapping[str, str]) -> str:
    """Each tool refuses the other's plans."""
    is_terraform = found.lock and "registry.opentofu.org" not in found.lock
    names = ("terraform", "tofu") if is_terraform else ("tofu", "terraform")
    return next((name for name in names if shutil.which(name, path=environ.get("PATH"))), names[0])


def show(plan: Path, program: str, directory: Path, environ: Mapping[str, str]) -> bytes:
    by_hand = f"`{Path(program).name} show -json PLAN > plan.json`"
    if str(plan) == STANDARD_INPUT:
        raise GuardianError(f"Standard input is a saved plan. Pass its path, or the output of {by_hand}.")
    if plan.name == "tfplan.tfplan":  # Terragrunt's --out-dir
        by_hand = "`terragrunt run --all --json-out-dir plans -- plan`"
    # TF_CLI_ARGS often holds options of `plan` and `apply`, which `show` refuses.
    variables = {name: value for name, value in environ.items() if not name.startswith("TF_CLI_ARGS")}
    try:
        command = [program, "show", "-json", "-no-color", str(plan.absolute())]
        shown = run_tool(command, directory, variables, LONGEST_SHOW)
    except subprocess.TimeoutExpired:
        raise GuardianError(
            f"`{program} show -json {plan}` did not end in {LONGEST_SHOW:g} s. Pass the output of {by_hand}."
        ) from None
    except OSError as error:
        raise GuardianError(
            f"{plan} is a saved plan, and {program} cannot be run to read it: {error.strerror}. "
            f"Put it on PATH, or pass the output of {by_hand}."
        ) from None
    if shown.returncode != 0:
        # Only the heading: the lines under it can quote the code, values included.
        heading = re.search(r"Error: (.*)", as_text(shown.stderr))
        raise GuardianError(
            f"`{program} show -json {plan}` failed in {directory}: "
            f"{heading[1].strip() if heading else f'exit status {shown.returncode}'}. "
            f"Run the check where the plan was made, after `init`, or pass the output of {by_hand}."
        )
    return shown.stdout


def run_tool(
    command: Sequence[str], directory: Path | None, environ: Mapping[str, str], seconds: float
) -> subprocess.CompletedProcess[bytes]:
    """For a command with nothing to save. If it is cut short, its providers are killed with it."""
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=directory, env=environ, stdin=nothing, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=seconds)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, *output)

"""The functions' code, built from wheels, without Docker. The same inputs give the same bytes."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import guardian
from guardian.model.errors import GuardianError

PYTHON = "3.13"
MACHINE = "aarch64"

_PINS = Path(__file__).with_name("lambda-requirements.txt")
_SOURCES = Path(guardian.__file__).parent
_NOT_DEPLOYED = ("audit", "cli", "demo", "gate", "infra", "restore", "specification", "__main__.py")
# Left out: files that differ between installers or machines, and stubs that only type checkers read.
_LITTER = ("__pycache__", "bin", ".lock", "RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "*.pyi")


@cache
def build(python: str = PYTHON, machine: str = MACHINE) -> tempfile.TemporaryDirectory[str]:
    """Build the code in a temporary folder, which lasts until the process ends."""
    folder = tempfile.TemporaryDirectory(prefix="guardian-asset-")
    litter = shutil.ignore_patterns(*_LITTER)
    shutil.copytree(_dependencies(python, machine), folder.name, ignore=litter, dirs_exist_ok=True)
    for source in _SOURCES.rglob("*.py"):
        path = source.relative_to(_SOURCES)
        if path.parts[0] not in _NOT_DEPLOYED:
            target = Path(folder.name, "guardian", path)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    _compile(folder.name, python)
    # Lambda runs as another user, who must be able to read the code whatever the builder's umask.
    for path in (Path(folder.name), *Path(folder.name).rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    return folder


def _compile(folder: str, python: str) -> None:
    """Add bytecode, if Lambda's version of Python is at hand. Lambda would compile at every cold start."""
    is_ours = python == "{}.{}".format(*sys.version_info)
    if interpreter := sys.executable if is_ours else shutil.which(f"python{python}"):
        # Unchecked, as a zip loses the file times that bytecode is checked against. `-d` keeps the
        # temporary folder's name out of the bytes.
        options = ["-q", "--invalidation-mode=unchecked-hash", "-d", "/var/task"]
        subprocess.run([interpreter, "-I", "-m", "compileall", *options, folder], capture_output=True)


def _dependencies(python: str, machine: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "guardian")
    cached = home / f"lambda-{python}-{machine}-{hashlib.sha256(_PINS.read_bytes()).hexdigest()[:16]}"
    if cached.is_dir():
        return cached
    try:
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            # The rename is atomic, so an interrupted build leaves no half of a cache.
            _install(Path(scratch, "packages"), python, machine).rename(cached)
    except OSError as error:
        if not cached.is_dir():  # Otherwise, another synth got there first.
            raise GuardianError(
                f"The functions' packages cannot be kept in {home}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that you can write to."
            ) from None
    return cached


def _install(target: Path, python: str, machine: str) -> Path:
    if find_spec("pip"):
        command = [sys.executable, "-m", "pip", "install", "--no-compile", "--implementation=cp"]
        command += [f"--platform=manylinux2014_{machine}", f"--platform=manylinux_2_28_{machine}"]
    elif uv := shutil.which("uv"):
        command = [uv, "pip", "install", f"--python-platform={machine}-manylinux_2_28"]
    else:
        raise GuardianError("Building the functions needs pip or uv. Run `python -m ensurepip`.")
    command += [f"--python-version={python}", "--only-binary=:all:", "--no-deps", "--quiet"]
    done = subprocess.run([*command, f"--target={target}", "-r", str(_PINS)], capture_output=True, text=True)
    if done.returncode:
        raise GuardianError(f"The functions' packages could not be downloaded:\n{done.stderr.strip()}")
    return target

"""Which version of the AWS provider made a plan. The plan's JSON has only a constraint."""

import re
from pathlib import Path

from guardian.check.files import as_text
from guardian.check.terraform.document import Plan

LOCK_FILE = ".terraform.lock.hcl"

_LOCKED = re.compile(r'provider "[^"]*/aws" \{\s*version\s*=\s*"(\d{1,4})\.(\d{1,4})')
_ONE_MINOR = re.compile(r"(?:^|,)\s*(?:(?:=|~>)\s*)?(\d{1,4})\.(\d{1,4})\.\d")


def locked(lock: str) -> tuple[int, ...] | None:
    found = _LOCKED.search(lock)
    return (int(found[1]), int(found[2])) if found else None


def required(plan: Plan) -> tuple[int, ...] | None:
    """Where the constraint leaves only one minor version: `2.62.0` or `~> 2.62.0`."""
    for provider in plan.configuration.provider_config.values():
        if provider.full_name.endswith("/aws") and (found := _ONE_MINOR.search(provider.version_constraint)):
            return int(found[1]), int(found[2])
    return None


def installed(directory: Path) -> tuple[int, ...] | None:
    try:
        return locked(as_text((directory / LOCK_FILE).read_bytes()))
    except OSError:
        return None

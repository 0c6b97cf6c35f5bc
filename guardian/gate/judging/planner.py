"""Gets a run's plan before its command starts: from a file, or from the tool itself."""

import logging
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from guardian.check import terraform
from guardian.check.change import Change
from guardian.gate.child.terraform import Apply
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.options import Options
from guardian.model.errors import GuardianError

log = logging.getLogger("guardian.gate")


def checked_plan(
    apply: Apply | None, options: Options, environ: Mapping[str, str], check: Callable[[Change], CheckedPlan]
) -> CheckedPlan | None:
    """None if none can be had. That is an error only if the user asked for one."""
    try:
        if path := options.plan or (apply and apply.saved_plan):
            return check(_load(path, apply, environ))
        if apply:
            return check(_own_plan(apply, environ))
        if options.needs_plan:
            raise GuardianError("--fail-on needs a plan. Wrap the deploy itself, or give --plan FILE.")
    except Exception as error:
        if options.plan or options.needs_plan:
            raise
        # Only the type of a fault of ours: its text might quote the plan.
        why = str(error).rstrip(".") if isinstance(error, GuardianError) else type(error).__name__
        log.warning("The gate goes on without a plan, and judges calls alone: %s.", why)
    return None


def _own_plan(apply: Apply, environ: Mapping[str, str]) -> Change:
    log.info("Planning first, to see what the command intends. A saved plan would spare this wait.")
    # A plan holds secrets in clear, and only this user can open the directory.
    with tempfile.TemporaryDirectory(prefix="guardian-") as directory:
        apply.write_plan(path := Path(directory, "plan"), environ)
        return _load(path, apply, environ)


def _load(path: Path, apply: Apply | None, environ: Mapping[str, str]) -> Change:
    program, directory = (apply.program, apply.directory) if apply else (None, None)
    return terraform.load(path, program=program, directory=directory, environ=environ)

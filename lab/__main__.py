"""`python -m lab [NAME]...` prints the tables, and exits 1 unless every expectation holds."""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import closing

from lab import advice, checks, configuration, everyday, incidents, runs, stack_tools, stores, terragrunt
from lab.account import TOOLS
from lab.terraform import OPENTOFU, TERRAFORM, Unexpected
from lab.workbench import Workbench

GROUPS = (incidents, checks, advice, everyday, runs, stores, stack_tools, terragrunt)
"""A group has the `HEADINGS` of its table, and `ALL` its scenarios. Each returns a row, or a list of rows."""


def main():
    chosen, changes = _arguments()
    directory = TOOLS / "runs" / (chosen[0].__name__ if len(chosen) == 1 else "all")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    lab, failed = Workbench(directory, changes), []
    with closing(lab.account):
        tables = [
            (
                group.HEADINGS,
                [row for each in _scenarios(group) if each in chosen for row in _rows(lab, each, failed)],
            )
            for group in GROUPS
        ]
    for headings, rows in tables:
        if rows:
            print(_markdown(headings, rows))
    verdict = f"Failed: {', '.join(failed)}." if failed else "Every expectation held."
    print(f"{verdict} The output of each run is in {directory / 'runs.log'}.")
    return int(bool(failed))


def _scenarios(group):
    return *getattr(group, "ON_REQUEST", ()), *group.ALL


def _arguments():
    groups = {group.__name__.removeprefix("lab."): group.ALL for group in GROUPS}
    known = groups | {scenario.__name__: [scenario] for group in GROUPS for scenario in _scenarios(group)}
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"one of {', '.join(known)}")
    parser.add_argument(
        "--change",
        action="append",
        choices=configuration.NAMES,
        metavar="NAME",
        help="of the everyday changes, try only lab/changes/NAME.tf",
    )
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"there is no scenario {unknown[0]}. Choose from {', '.join(known)}")
    if not (TERRAFORM.exists() and OPENTOFU.exists()):
        parser.error("The lab's tools are not installed. Run lab/install.sh")
    names = given.names or (["everyday"] if given.change else groups)
    return [scenario for name in names for scenario in known[name]], given.change or configuration.NAMES


def _rows(lab, scenario, failed):
    name, began = scenario.__name__, time.monotonic()
    try:
        rows = scenario(lab)
        if lab.shim.bugs:
            raise Unexpected(f"The shim failed: {lab.shim.bugs[0]}")
    except (Unexpected, subprocess.TimeoutExpired) as error:
        print(error, file=sys.stderr)
        failed.append(name)
        rows = name, "FAILED"
    print(
        f"{name}: {'FAILED' if name in failed else 'ok'}, {time.monotonic() - began:.0f} s", file=sys.stderr
    )
    return rows if isinstance(rows, list) else [rows]


def _markdown(headings, rows):
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


sys.exit(main())

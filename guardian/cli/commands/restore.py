"""guardian restore"""

import getpass
import os
import sys
import time
from typing import Annotated

import typer

from guardian import services
from guardian.audit.search import require
from guardian.cli import queries
from guardian.cli.account import connect
from guardian.cli.options import SourceOption
from guardian.cli.output import json_text, one_line
from guardian.graph.reach import Graph
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.spelling import counted
from guardian.restore import values
from guardian.restore.applying import apply
from guardian.restore.inputs import filled
from guardian.restore.plan import Blank, CannotRestore, RestorePlan
from guardian.restore.planning import plan_for
from guardian.restore.values import wanted
from guardian.rules.episode import RuleContext
from guardian.store.resources import StoredFacts


def restore(
    finding_id: queries.IdArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Carry out the plan, with your credentials.")] = False,
    env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUE]", help="A model's environment value. NAME alone reads a variable."
        ),
    ] = None,
    db: SourceOption = None,
) -> None:
    """Put back a deleted endpoint config, model or role, or lost settings. Without --yes, only plan."""
    given = values.parse(env or (), os.environ)
    account = connect()
    aws = account.aws
    with queries.open_record(db) as store:
        record, _ = require(store, finding_id)
        graph = Graph(StoredFacts(store), services.enabled().catalog)
        now = max(time.time(), record.changed)
        context = RuleContext(graph, record.key, now, account.settings.settling_seconds)
        try:
            plan = plan_for(record, context, aws, is_pruned=db is None)
        except GuardianError as error:
            error.args = (one_line(str(error)),)
            raise
    print(one_line(record.finding.title))
    _print_plan(plan)
    if plan.withheld and not plan.steps:
        raise CannotRestore("Nothing was changed, since the rest might grant more than there was.")
    if not plan.steps:
        print("\nThere is nothing that restore can put back.")
        return
    if not yes:
        print(f"\nNothing was changed. To do this as {aws.caller()}, add --yes.")
        return
    answers = values.collect(plan, given, _ask if sys.stdin and sys.stdin.isatty() else None)
    print()
    done = 0
    for step, failure in apply(plan, answers, aws):
        print(one_line(f"failed  {step.what}: {failure}" if failure else f"done    {step.what}"), flush=True)
        done += failure is None
    if done < len(plan.steps):
        raise Unreadable(
            f"{done} of {counted(len(plan.steps), 'step')} done. "
            "Mend the cause and run this again: it goes on from there."
        )
    if plan.withheld:
        raise Unreadable("It is only partly restored, since the rest might grant more than there was.")
    after = (
        "A new scan shows how things stand now." if db else "Guardian resolves the finding when it sees this."
    )
    print(f"\nRestored{', with the gaps above' if plan.gaps else ''}. {after}")


def _print_plan(plan: RestorePlan) -> None:
    if plan.steps:
        print("\nPlan")
    for number, step in enumerate(plan.steps, start=1):
        print(f"  {number}. {one_line(step.what)}")
        shown = filled(step.params, lambda each: "(asked for)" if isinstance(each, Blank) else "(from --env)")
        # An attachment has nothing more to show.
        for name, value in shown.items() if "PolicyArn" not in shown else ():
            text = one_line(value) if isinstance(value, str) else json_text(value, " " * 7)
            print(f"       {name}: {text}")
    blanks, unnamed = wanted(plan)
    nameless = [
        f"The event that made {each.place} did not show the names of its environment variables. "
        "It gets only those that you give with --env NAME=VALUE."
        for each in unnamed
    ]
    sections = {
        "Already there": plan.kept,
        "Values that were never stored, and are asked for": list(map(str, blanks)),
        "Withheld": plan.withheld,
        "Gaps": [*plan.gaps, *nameless],
        "What this cannot mend": plan.limits,
    }
    for title, lines in sections.items():
        if lines:
            print(f"\n{title}", *(f"  - {one_line(line).strip()}" for line in lines), sep="\n")


def _ask(blank: Blank) -> str:
    return getpass.getpass(one_line(f"{blank.name} for {blank.place}: "))

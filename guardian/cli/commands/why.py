"""guardian why"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from guardian.audit import uses
from guardian.audit import why as explaining
from guardian.audit.uses import User
from guardian.audit.why import RuleAnswer
from guardian.check.allow import Allowances
from guardian.cli import output, queries
from guardian.cli.account import connect
from guardian.cli.options import Format, FormatOption, SourceOption
from guardian.cli.record import open_engine

_MOST_USERS = 10


def why(
    arn: Annotated[str, typer.Argument(metavar="ARN", help="The resource, or its name.")],
    form: FormatOption = Format.TABLE,
    db: SourceOption = None,
) -> None:
    """Explain why a resource did or did not alert: what is known of it, and what each rule concludes."""
    account = connect()
    with open_engine(account, db) as engine:
        store, now = engine.store, engine.clock()
        arn = queries.arn_on_record(store, arn)
        known, users = explaining.known(engine, arn), uses.users_of(engine.graph(), arn, now)
        used, is_workload = explaining.used(engine, arn), engine.catalog.kind(arn).workload
        gaps = uses.gaps_on_record(store, engine.catalog, arn, now)
        answers = explaining.answers(engine, arn, Allowances(account.settings.allow).reason)
        known += explaining.earlier(engine, arn, answers)
    if form is Format.JSON:
        output.print_json(
            {"resource": arn, "known": known, "uses": used, "users": users, "gaps": gaps, "rules": answers}
        )
    else:
        sections = {arn: known}
        if used or is_workload:
            sections["Uses"] = used or ["Nothing that Guardian follows is on record."]
        if users or not is_workload:  # Most of a function's callers are out of sight.
            sections["Used by"] = [*_users(users), *gaps]
        sections["Rules"] = list(_rules(answers))
        for heading, lines in sections.items():
            print(output.one_line(heading), *(f"  {output.one_line(line)}" for line in lines), sep="\n")


def _users(users: Sequence[User]) -> list[str]:
    workloads = list(dict.fromkeys(user.workload for user in users))
    more = len(workloads) - _MOST_USERS
    listed = workloads[:_MOST_USERS] or ["No live workload is known to use it."]
    return listed + [f"and {more:,} more: `guardian uses` lists them."] * (more > 0)


def _rules(answers: Sequence[RuleAnswer]) -> Iterator[str]:
    for answer in answers:
        yield f"{answer.rule:<17} {answer.state:<12} {answer.title or answer.reason}"
        details = [answer.reason] if answer.title else []
        details += [
            f"{a.time} {a.destination}: {a.change}, {a.result}. {a.detail or ''}" for a in answer.alerts
        ]
        details += [f"The check and the gate allow it: {answer.allowed}"] if answer.allowed else []
        yield from (f"{'':<31}{line.rstrip()}" for line in details)

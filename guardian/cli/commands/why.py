"""guardian why"""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

import typer

from guardian import services
from guardian.alerts import routing
from guardian.audit import uses
from guardian.audit import why as explaining
from guardian.audit.uses import User
from guardian.audit.why import RuleAnswer
from guardian.aws.install import deployed_settings
from guardian.check.allow import Allowances
from guardian.cli import output, queries
from guardian.cli.account import Account, connect
from guardian.cli.options import Format, FormatOption, SourceOption
from guardian.engine.engine import Engine
from guardian.engine.replay import stopped_at
from guardian.model.errors import GuardianError
from guardian.model.times import DAY
from guardian.settings import Settings

_MOST_USERS = 10


def why(
    arn: Annotated[str, typer.Argument(metavar="ARN", help="The resource, or its name.")],
    form: FormatOption = Format.TABLE,
    db: SourceOption = None,
) -> None:
    """Explain why a resource did or did not alert: what is known of it, and what each rule concludes."""
    account = connect()
    with queries.open_record(db) as store:
        settings = account.settings if db else _deployed_settings(account)
        arn, now = queries.arn_on_record(store, arn), stopped_at(store) or time.time()
        engine = Engine(
            store=store,
            services=services.enabled(),
            clock=lambda: now,
            settling=settings.settling_seconds,
            route=partial(routing.destinations, settings.alerts),
            retention=None if db else settings.history_days * DAY,
        )
        known, users = explaining.known(engine, arn), uses.users_of(engine.graph(), arn, now)
        gaps = uses.gaps_on_record(store, engine.catalog, arn, now)
        answers = explaining.answers(engine, arn, Allowances(account.settings.allow).reason)
        known += explaining.earlier(engine, arn, answers)
    if form is Format.JSON:
        output.print_json({"resource": arn, "known": known, "users": users, "gaps": gaps, "rules": answers})
    else:
        sections = {arn: known, "Used by": [*_users(users), *gaps], "Rules": list(_rules(answers))}
        for heading, lines in sections.items():
            print(output.one_line(heading), *(f"  {output.one_line(line)}" for line in lines), sep="\n")


def _deployed_settings(account: Account) -> Settings:
    try:
        return deployed_settings(account.aws, account.require_install())
    except GuardianError as error:
        output.warn([f"The local settings stand in for the stack's, which could not be read: {error}"])
        return account.settings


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

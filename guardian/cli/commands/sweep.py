"""guardian sweep"""

from typing import Annotated

import typer

from guardian.aws.install import Install
from guardian.cli import output
from guardian.cli.account import connect
from guardian.model.errors import AwsError, Unreadable
from guardian.model.reading import Aws
from guardian.model.spelling import counted
from guardian.ops import sweeping
from guardian.store import sweeps


def sweep(
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Start it, and do not follow it.")] = False,
) -> None:
    """Have the deployed stack read the whole account now, and show its progress."""
    account = connect()
    aws, install, store = account.aws, account.require_install(), account.table(writable=True)
    number = sweeping.request(store)
    may_nudge = _nudge(aws, install)
    output.say("A sweep is requested. It goes on if you stop this command.")
    if no_wait:
        return
    shown = None
    for status, is_idle in sweeping.follow(store, number):
        may_nudge = may_nudge and (not is_idle or _nudge(aws, install))
        which = "The sweep" if status.number == number else "An earlier sweep must finish first. It"
        line = f"{which} has made {status.done:,} of the {status.found:,} reads that it knows of so far."
        if status.under_way and status.found and line != shown:
            output.say(shown := line)
    status = sweeps.status(store)
    output.say(
        f"It read {counted(status.resources, 'resource')} in {', '.join(status.regions)}. "
        "Any harm that it found is in `guardian findings` within minutes."
    )
    output.warn(f"Not read: {line}" for line in status.unread)
    raise typer.Exit(Unreadable.exit_status if status.unread else 0)


def _nudge(aws: Aws, install: Install) -> bool:
    try:
        sweeping.nudge(aws, install)
    except AwsError as error:
        output.warn([f"It is left to its schedule, which comes within five minutes: {error}"])
        return False
    return True

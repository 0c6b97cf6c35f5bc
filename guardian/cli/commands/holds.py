"""`guardian holds`."""

import time

from guardian.aws.install import deployed_settings
from guardian.cli.account import Account, connect
from guardian.cli.options import Format, FormatOption
from guardian.cli.output import print_json, say, warn
from guardian.engine.engine import Engine
from guardian.holds import releasing
from guardian.holds.listing import Listed, listed
from guardian.holds.notice import IGNORE_TAGS
from guardian.holds.policy import deny_policy
from guardian.holds.tagging import Tagger
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.times import DAY, iso
from guardian.services import enabled
from guardian.settings import Settings, load
from guardian.store import holds as stored

_MOST_USERS = 5
_MODES = ("enforce", "dry-run")


def holds() -> None:
    """Have IAM refuse to delete what is in use."""


def deployed(*, writable: bool) -> tuple[Account, Settings, Engine]:
    """An engine on the stack's table, with the stack's settings and the caller's credentials."""
    account = connect()
    settings = deployed_settings(account.aws, account.require_install())
    engine = Engine(
        store=account.table(writable=writable),
        services=enabled(settings.services),
        clock=time.time,
        aws=account.aws,
        retention=settings.history_days * DAY,
    )
    return account, settings, engine


def policy() -> None:
    """Print the deny policy, for an SCP or a permission set. It needs no account."""
    print_json(deny_policy(load().holds))


def list_holds(output: FormatOption = Format.TABLE) -> None:
    """List each hold, and who uses the resource."""
    _, settings, engine = deployed(writable=False)
    mode, holds = settings.holds.mode, list(listed(engine))
    pause = stored.pause(engine.store, mode)
    if output is Format.JSON:
        cleared = pause and {"by": pause.by, "at": iso(pause.at)}
        print_json({"mode": mode, "cleared": cleared, "holds": holds})
        return
    for hold in holds:
        say("\n".join(_lines(hold)))
    print(f"{_count(len(holds))}. The mode is {mode}.")
    if mode == "dry-run":
        print("Nothing is tagged. What would have been refused: guardian findings --rule blocked")
    if pause:
        print(f"Cleared at {iso(pause.at)} by {pause.by}. To hold again: guardian holds resume")


def _lines(hold: Listed) -> list[str]:
    details = [f"used by {user}" for user in hold.users[:_MOST_USERS]] or ["nothing is known to use it"]
    if hold.users_total > _MOST_USERS:
        details.append(f"and by {hold.users_total - _MOST_USERS} more")
    if hold.release:
        details.append(f"until {hold.release.until}, by {hold.release.by}: {hold.release.reason}")
    if hold.state == "given-up":
        details.append(f"its tag keeps being removed: add `{IGNORE_TAGS}`, and run `guardian holds resume`")
    if hold.trouble:
        details.append(f"to be tried again: {hold.trouble}")
    return [f"{hold.state:<9} {hold.resource}", *(f"{'':<11} {line}" for line in details)]


def clear() -> None:
    """Lift every hold, and place none until `guardian holds resume`."""
    account, settings, engine = deployed(writable=True)
    by, tagger = account.aws.caller(), Tagger(account.aws)
    # Whatever the mode is now: a clean-up that failed may have left the holds of an earlier one.
    clearings = [releasing.clear(engine, tagger, mode, by=by) for mode in _MODES]
    print(f"Lifted {_count(sum(each.lifted for each in clearings)).lower()}.")
    if settings.holds.is_on:
        print("Nothing will be held until you run: guardian holds resume")
    warn(f"{arn}: {why}" for each in clearings for arn, why in each.failed.items())
    if left := sum(len(each.failed) + each.left for each in clearings):
        raise Unreadable(f"{_count(left)} could not be lifted. Run this again: it goes on where it stopped.")


def resume() -> None:
    """Hold again after `clear`, and put back the tags that Guardian had given up on."""
    account, settings, engine = deployed(writable=True)
    if not settings.holds.is_on:
        raise GuardianError("Holds are off in the stack. Set `holds.mode` in guardian.toml, and deploy.")
    given_up = releasing.resume(engine, Tagger(account.aws), settings.holds.mode)
    print("What is in use will be held again, starting within a minute.")
    if given_up:
        print(f"That includes {_count(given_up)} that Guardian had given up on.")


def _count(holds: int) -> str:
    return f"{holds or 'No'} hold{'s' * (holds != 1)}"


SUBCOMMANDS = {"policy": policy, "list": list_holds, "clear": clear, "resume": resume}

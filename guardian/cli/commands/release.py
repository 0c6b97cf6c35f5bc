"""`guardian release`."""

from contextlib import suppress
from typing import Annotated

import typer

from guardian.audit import names
from guardian.cli.commands.holds import deployed
from guardian.cli.options import ReasonOption, checked_reason
from guardian.holds import releasing, scope
from guardian.holds.tagging import Tagger
from guardian.model.arns import Arn
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.times import DAY, iso, parse_duration
from guardian.store import holds as stored
from guardian.trail.actors import actor_of

_LONGEST = 30 * DAY


def release(
    arn: Annotated[str, typer.Argument(metavar="ARN", help="From `guardian holds list`, or its name.")],
    reason: ReasonOption,
    duration: Annotated[str, typer.Option("--for", metavar="DURATION", help="Such as 30m or 2d.")] = "1h",
) -> None:
    """Lift one hold for a while, on the record. It returns if the resource is still in use then."""
    seconds, reason = parse_duration(duration), checked_reason(reason, "A release needs a --reason,")
    if not 0 < seconds <= _LONGEST:
        raise GuardianError(
            f"--for must be above zero and at most {_LONGEST // DAY} days. "
            "For longer, take it out of `holds.names` or `holds.tags`."
        )
    account, _, engine = deployed(writable=True)
    held = (hold.arn for _, hold in stored.everything(engine.store))
    with suppress(names.NoSuchName):
        arn = names.resolve(arn, engine.catalog, lambda _name: held)
    if not scope.can_be_held(engine.catalog.kind(arn)):
        raise GuardianError(
            f"{arn!r} is not the ARN or the name of a role, a model or an endpoint config that is held. "
            "See `guardian holds list`."
        )
    if (owner := Arn.parse(arn).account) != account.aws.account:
        raise GuardianError(f"{arn} is in account {owner}, and you are signed in to {account.aws.account}.")
    if stored.load(engine.store, engine.catalog.key(arn)) is None and not releasing.is_tagged(engine, arn):
        raise GuardianError(f"There is no hold on {arn}. `guardian holds list` shows them.")
    by = actor_of({"userIdentity": {"arn": account.aws.caller()}})
    assert by is not None
    hold = releasing.release(engine, Tagger(account.aws), arn, by=by, reason=reason, seconds=seconds)
    assert hold.release is not None
    print(f"Released {hold.arn} until {iso(hold.release.until)}.")
    if hold.is_dry_run:
        return
    if not releasing.wait_until_off(engine, hold.arn):
        raise Unreadable("The tag was taken off, but reads still show it. Wait a minute before you go on.")
    print("The tag is off. IAM may go on refusing for a few seconds.")

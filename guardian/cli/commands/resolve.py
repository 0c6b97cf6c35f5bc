"""guardian resolve"""

import getpass
import os
import time
from contextlib import ExitStack

from guardian import services
from guardian.audit import closing
from guardian.audit.story import story
from guardian.cli import queries
from guardian.cli.account import connect, open_store
from guardian.cli.commands.show import print_story
from guardian.cli.options import ReasonOption, SourceOption, checked_reason
from guardian.cli.output import one_line
from guardian.cli.queries import Form
from guardian.engine.engine import Engine


def resolve(
    finding_id: queries.IdArgument,
    reason: ReasonOption = "",
    form: queries.FormOption = Form.TABLE,
    db: SourceOption = None,
) -> None:
    """Close a finding by hand. A new sufferer or a higher severity opens another."""
    reason = checked_reason(reason, "Say why, with a --reason")
    with ExitStack() as stack:
        if db:
            store, who = stack.enter_context(open_store(db, writable=True)), _local_user()
        else:
            account = connect()
            store, who = account.table(writable=True), account.aws.caller()
        engine = Engine(store=store, services=services.enabled(), clock=time.time)
        record, is_new = closing.resolve(engine, finding_id, who=who, reason=reason)
        finding = record.finding
        if form is not Form.TABLE:
            print_story(story(store, finding.id), form)
        elif is_new:
            print(one_line(f"Resolved {finding.id}: {finding.title}"))
        else:
            print(one_line(f"{finding.id} was already resolved. {finding.resolution or ''}").strip())


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"

"""An engine over the record, with the clock and the settings under which that was written."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from guardian import services
from guardian.alerts import routing
from guardian.aws.install import deployed_settings
from guardian.cli import output, queries
from guardian.cli.account import Account
from guardian.engine.engine import Engine
from guardian.engine.replay import stopped_at
from guardian.model.errors import GuardianError
from guardian.model.times import DAY
from guardian.settings import Settings


@contextmanager
def open_engine(account: Account, db: Path | None) -> Iterator[Engine]:
    with queries.open_record(db) as store:
        settings, stopped = account.settings if db else _deployed_settings(account), stopped_at(store)
        now = stopped or time.time()
        yield Engine(
            store=store,
            services=services.enabled(),
            clock=lambda: now,
            settling=settings.settling_seconds,
            route=partial(routing.destinations, settings.alerts),
            retention=None if db else settings.history_days * DAY,
            at_once=db is not None and stopped is None,  # A scan wrote it.
        )


def _deployed_settings(account: Account) -> Settings:
    try:
        return deployed_settings(account.aws, account.require_install())
    except GuardianError as error:
        output.warn([f"The local settings stand in for the stack's, which could not be read: {error}"])
        return account.settings

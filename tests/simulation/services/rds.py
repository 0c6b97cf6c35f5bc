"""DB instances. A failed upgrade leaves one available on its old version, and shows only in its events."""

from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER

_INSTANCES = arn("rds", "db:")


def _upgrade(account, database, *, fails):
    request = {"DBInstanceIdentifier": name_of(database), "EngineVersion": "15.5", "ApplyImmediately": True}
    account.called("rds", "ModifyDBInstance", request)
    account.shows(database, DBInstanceStatus="upgrading")
    yield 300
    message = (
        "Database instance is in a state that cannot be upgraded."
        if fails
        else "The engine version upgrade finished."
    )
    account.change(database, faults=(Harm("update-failed", database),) if fails else ())
    account.shows(database, DBInstanceStatus="available")
    account.announced("rds", "RDS DB Instance Event", {"SourceArn": database, "Message": message}, [database])


def engine_upgrade(account, rng, name):
    database, fails = _INSTANCES + name, rng.random() < 0.6
    account.put(database, live=True)
    engine = {"Engine": "postgres", "EngineVersion": "14.7", "DBInstanceClass": "db.t4g.small"}
    account.called("rds", "CreateDBInstance", {"DBInstanceIdentifier": name, **engine})
    yield LATER
    yield from _upgrade(account, database, fails=fails)
    if fails:
        yield LATER
        yield from _upgrade(account, database, fails=False)


STORIES = (engine_upgrade,)

"""RDS. A failed engine upgrade leaves the database available on its old version, and the deploy green."""

import re
from collections.abc import Iterator, Mapping

from guardian.model.advice import Advice, Harm, Variant
from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import VERSION, Exists, Gone, Seen, Set, Statement, UpdateStarted
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws, items
from guardian.model.stores import Contents
from guardian.model.times import HOUR
from guardian.model.traits import SlowUpdates
from guardian.services import evidence, paths, stores
from guardian.services.declare import Get, List, Resource, Said, Service, Type
from guardian.services.declare.lookups import Described
from guardian.services.reads import moment, reading, reason, unless_missing

# By their ids, since RDS tells of storage and of the operating system in the same words as of the engine.
# DescribeEvents gives no ids, so each has the words that its message starts with.
_FAILED = {
    "RDS-EVENT-0085": "Unable to upgrade DB cluster",
    "RDS-EVENT-0158": "Database instance is in a state that cannot be upgraded",
    "RDS-EVENT-0174": "Database cluster is in a state that cannot be upgraded",
    "RDS-EVENT-0188": "The DB instance is in a state that can't be upgraded",
    "RDS-EVENT-0270": "The DB engine version upgrade failed",
    "RDS-EVENT-0280": "RDS Custom couldn't upgrade the DB instance",
    "RDS-EVENT-0412": "The pre-check for the database cluster engine version upgrade failed",
    "RDS-EVENT-0517": r"The \w+ version upgrade for DB cluster \S+ was canceled",
}
_UPGRADED = {
    "RDS-EVENT-0047": "Database instance patched",
    "RDS-EVENT-0173": "Database cluster engine version has been upgraded",
    "RDS-EVENT-0176": "Database cluster engine major version has been upgraded",
    "RDS-EVENT-0268": "The engine version upgrade finished",
    "RDS-EVENT-0290": "Database cluster has been patched",
}
_DELETED = {"RDS-EVENT-0003": "DB instance deleted", "RDS-EVENT-0171": "DB cluster deleted"}
_PENDING = "PendingModifiedValues.EngineVersion"
_EVENTS_KEPT = 14 * 24 * 60
"""In minutes."""


def _created(call: Call, _: str) -> Iterator[Statement]:
    yield Set(VERSION, paths.text(call.request | call.response, "EngineVersion"))


def _modified(call: Call, _: str) -> Iterator[Statement]:
    """An upgrade that waits for the maintenance window is not followed. RDS's events tell how it ends."""
    asked, present = paths.text(call.request, "EngineVersion"), paths.text(call.response, "EngineVersion")
    pending = paths.text(call.response, _PENDING)
    is_immediate = paths.first(call.request, "ApplyImmediately") in (True, "true")
    if asked and is_immediate and (pending or asked != present):
        yield UpdateStarted(VERSION, pending or asked, ())


def _is_among(events: Mapping[str, str], event: object) -> bool:
    if given := paths.text(event, "EventID"):
        return given in events
    return any(re.match(words, paths.text(event, "Message") or "") for words in events.values())


def _announced(call: Call) -> Said:
    arn = paths.arn(call.request, "SourceArn") or next(iter(call.resources), None)
    if arn and _is_among(_FAILED, call.request):
        yield arn, Seen(VERSION, state="failed", reason=reason(call.request.get("Message")))
    elif arn and _is_among(_UPGRADED, call.request):
        yield arn, Seen(VERSION, "its present version", ())  # Most of these do not say which.
    elif arn and _is_among(_DELETED, call.request):
        yield arn, Gone()


def _shown(aws: Aws, arn: str, described: Described, hints: Hints) -> Reading:
    version, asked = described["EngineVersion"], hints.asked.get(VERSION)
    is_behind = bool(asked and asked.value and _numbers(version) < _numbers(asked.value))
    status = paths.text(described, "DBInstanceStatus|Status")
    is_busy = status not in ("available", "stopped") or paths.text(described, _PENDING)

    def outcome() -> Iterator[Statement]:
        if status == "upgrading" or (is_behind and is_busy):
            yield Seen(VERSION, version, (), state="running")
        else:
            why = _last_failure(aws, arn)
            yield Seen(VERSION, version, (), state="failed" if why or is_behind else "settled", reason=why)

    return reading(Exists(), (), {VERSION: outcome})


def _numbers(version: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]{1,9}", version)]


def _last_failure(aws: Aws, arn: str) -> str | None:
    """RDS's words, if the last upgrade of the past two weeks failed. A description shows nothing of it."""
    which = {"SourceType": _source_type(arn), "SourceIdentifier": last_segment(arn), "Duration": _EVENTS_KEPT}
    listed = items(aws, "rds", Arn.parse(arn).region, "DescribeEvents", "Events", **which)
    events = unless_missing(lambda: list(listed), "NotImplemented") or []
    events.sort(key=lambda event: moment(event.get("Date")) or 0)
    last = next((each for each in reversed(events) if _is_among(_FAILED | _UPGRADED, each)), None)
    return reason(last["Message"]) if last and _is_among(_FAILED, last) else None


def _source_type(arn: str) -> str:
    return "db-cluster" if ":cluster:" in arn else "db-instance"


def _advise(harm: Harm) -> Advice:
    arn = harm.resource
    which = {"source_type": _source_type(arn), "source_identifier": last_segment(arn)}
    events = command("rds", "describe-events", arn, **which, duration=_EVENTS_KEPT)
    if harm.variant is Variant.STUCK:
        return Advice(impact="The database may be offline.", by_hand="see how far it is", commands=(events,))
    return Advice(
        impact="The database serves on its old version. The deploy may have reported success.",
        in_code="mend what the upgrade's checks found",
        by_hand="read its events and its upgrade log, mend the cause, and upgrade again",
        commands=(events,),
    )


def _recover(arn: str, contents: Contents) -> str:
    which, name = _source_type(arn), last_segment(arn)
    is_cluster = which == "db-cluster"
    if contents.snapshot:
        source = "snapshot" if is_cluster else "db-snapshot"
        options = {f"{which}-identifier": f"{name}-restored", f"{source}-identifier": contents.snapshot}
        engine = {"engine": contents.engine} if is_cluster else {}
        return command("rds", f"restore-{which}-from-{source}", arn, **options, **engine)
    kept = f"{which}-automated-backups" if contents.copy else f"{which.removesuffix('-instance')}-snapshots"
    return command("rds", f"describe-{kept}", arn, **{f"{which}-identifier": name})


def _database(noun: str, prefix: str, status: str, *types: Type) -> Resource:
    """RDS's calls for an instance and for a cluster differ only in the noun."""
    api, snapshot = f"DB{noun.title()}", "DBSnapshot" if noun == "instance" else "Snapshot"
    return Resource(
        name=f"DB {noun}",
        arn=f"rds:{{region}}:{{account}}:{prefix}:{{{api}Identifier|Target{api}Identifier}}",
        key=str.lower,
        workload=True,
        guarded=False,
        create=f"Create{api}",
        delete=f"Delete{api}",
        calls={
            f"Create{api}": _created,
            f"Modify{api}": _modified,
            f"Delete{api}": stores.deleted,
            f"Restore{api}From{snapshot} Restore{api}ToPointInTime Restore{api}FromS3": stores.restored,
        },
        get=Get(
            f"Describe{api}s",
            {f"{api}Identifier": "{name}"},
            at=f"{api}s[]",
            missing=f"{api}NotFound {api}NotFoundFault",
            gone_if=(status, "deleting"),
            lingers=True,
            then=_shown,
        ),
        listed=List(f"Describe{api}s", f"{api}s[]"),
        actions=("rds:DescribeEvents",),
        traits=(
            SlowUpdates("engine version", usual=2 * HOUR),
            evidence.keeps_data(f"rds:{prefix}:", _recover),
        ),
        advise=_advise,
        types=types,
    )


INSTANCE = _database(
    "instance",
    "db",
    "DBInstanceStatus",
    Type("aws_db_instance", "identifier"),
    Type("aws_rds_cluster_instance", "identifier"),
)
CLUSTER = _database("cluster", "cluster", "Status", Type("aws_rds_cluster", "cluster_identifier"))

SERVICE = Service(
    name="rds",
    kinds=(INSTANCE, CLUSTER),
    dangerous=frozenset({INSTANCE.delete, CLUSTER.delete}),
    state_events=dict.fromkeys(("RDS DB Instance Event", "RDS DB Cluster Event"), _announced),
)

"""DynamoDB: a table uses its KMS key, and its current stream is the version that its readers must follow."""

import re
from collections.abc import Iterator
from typing import Any

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.commands import command
from guardian.model.facts import BACKUPS, VERSION, Set
from guardian.model.kinds import last_segment
from guardian.model.reading import Aws
from guardian.model.stores import Contents
from guardian.model.times import MINUTE, iso
from guardian.model.traits import KnownByName, Lag
from guardian.services import evidence, paths, stores
from guardian.services.declare import CRITICAL, Get, List, Loss, Reference, Resource, Service, Type
from guardian.services.declare.slots import refs, slot_with
from guardian.services.kms import KEYS
from guardian.services.reads import moment

KEY = "key"

# A VERSION completes "it is on ...". Titles cut it at its last colon, so its colons are written as `_`.
_NO_STREAM = "no stream"
_LABELLED = "stream "
_UNLABELLED = "a stream opened at "
_STREAM = re.compile(r"(arn:[^/]+:dynamodb:[^/]+:table/[^/]+)/stream/([^/_]+)")


def stream_of(arn: str | None) -> tuple[str, str] | None:
    """For other services: the table of a stream's ARN, and that stream as a VERSION."""
    found = _STREAM.fullmatch(arn or "")
    return (found[1], _LABELLED + found[2].replace(":", "_")) if found else None


def stream_arn(table: str, version: str | None) -> str | None:
    if version is None or not version.startswith(_LABELLED):
        return None
    return f"{table}/stream/{version.removeprefix(_LABELLED).replace('_', ':')}"


def stream_lag(own: str, current: str | None) -> Lag:
    if current and current.startswith(_UNLABELLED):
        # No reply named the stream, but a label is the time at which its stream was opened.
        mine = moment(own.removeprefix(_LABELLED).replace("_", ":"))
        opened = moment(current.removeprefix(_UNLABELLED).replace("_", ":"))
        return Lag.HARMFUL if mine and opened and mine < opened - MINUTE else Lag.NONE
    return Lag.NONE if own == current else Lag.HARMFUL


def _asked_stream(call: Call) -> Iterator[Set]:
    asked = paths.table(call.request, "streamSpecification")
    if call.name == "UpdateTable" and not asked:
        return
    stream = stream_of(paths.arn(call.response, "tableDescription.latestStreamArn"))
    # A table goes on naming its last stream after that is closed, so only the request tells.
    if asked.get("streamEnabled") in (False, "false"):
        yield Set(VERSION, _NO_STREAM)
    elif stream:
        yield Set(VERSION, stream[1])
    elif "streamSpecification" in call.request or not call.request:
        yield Set(VERSION, _UNLABELLED + iso(call.at).replace(":", "_"))
    else:
        yield Set(VERSION, _NO_STREAM)


def _changed(call: Call, table: str) -> Iterator[Set]:
    yield from _asked_stream(call)
    # A create's reply has the key that an alias stood for. A request can name a key and switch it off.
    if call.name == "CreateTable" and (
        key := refs(TABLE.references, call.response.get("tableDescription"), table)
    ):
        yield slot_with(KEY, key)
    elif paths.first(call.request, "SSESpecification.Enabled") is False:
        yield Set(KEY)


def _stream(arn: str | None) -> Set:
    stream = stream_of(arn)
    return Set(VERSION, stream[1] if stream else _NO_STREAM)


def _open_stream(_table: str, described: dict[str, Any]) -> list[Set]:
    is_streaming = paths.first(described, "StreamSpecification.StreamEnabled")
    return [_stream(described.get("LatestStreamArn") if is_streaming else None)]


def _planned_stream(_table: str, values: dict[str, Any]) -> list[Set]:
    if not values.get("stream_enabled"):
        return [_stream(None)]
    return [_stream(arn)] if (arn := paths.arn(values, "stream_arn")) else []


def _recovery(call: Call, _: str) -> Iterator[Set]:
    is_on = stores.is_set(call.request, "PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled")
    yield Set(BACKUPS, "point-in-time recovery" if is_on else None)


def _system_backup(aws: Aws, arn: str, deleted_at: float) -> Contents:
    """DynamoDB makes one as it deletes a table that has point-in-time recovery."""
    which = {"TableName": last_segment(arn), "TimeRangeLowerBound": iso(deleted_at - MINUTE)}
    reply = aws.call("dynamodb", Arn.parse(arn).region, "ListBackups", BackupType="SYSTEM", **which)
    return Contents(snapshot=paths.arn(reply, "BackupSummaries.BackupArn"))


def _recover(arn: str, contents: Contents) -> str:
    name = last_segment(arn)
    if not contents.snapshot:
        return command("dynamodb", "list-backups", arn, table_name=name, backup_type="ALL")
    which = {"target_table_name": f"{name}-restored", "backup_arn": contents.snapshot}
    return command("dynamodb", "restore-table-from-backup", arn, **which)


TABLE: Resource = Resource(
    name="table",
    arn="dynamodb:{region}:{account}:table/{TableName|TargetTableName|TableDescription.TableName}",
    workload=True,
    guarded=False,  # What reads its stream is left behind, which is another rule.
    create="CreateTable",
    update="UpdateTable",
    delete="DeleteTable",
    calls={
        "CreateTable UpdateTable": _changed,
        "DeleteTable": stores.deleted,
        "RestoreTableFromBackup RestoreTableToPointInTime": stores.restored,
        "UpdateContinuousBackups": _recovery,
    },
    traits=(
        KnownByName(),
        evidence.keeps_data("dynamodb:table/", _recover, _system_backup, ("dynamodb:ListBackups",)),
    ),
    get=Get(
        "DescribeTable",
        {"TableName": "{name}"},
        at="Table",
        missing="ResourceNotFoundException",
        gone_if=("TableStatus", "DELETING"),
        born="CreationDateTime",
        more=_open_stream,
    ),
    listed=List("ListTables", "TableNames[]"),
    references=(
        Reference(
            "SSESpecification.KMSMasterKeyId|SSEDescription.KMSMasterKeyArn|ServerSideEncryption.KmsKeyArn",
            KEYS,
            Loss(
                CRITICAL,
                "The table can be neither read nor written, and DynamoDB archives it after seven days.",
            ),
        ),
    ),
    types=(
        Type("aws_dynamodb_table", slots=_planned_stream),
        Type("AWS::DynamoDB::Table"),
    ),
)

SERVICE = Service(name="dynamodb", kinds=(TABLE,), dangerous=frozenset({"DeleteTable"}))

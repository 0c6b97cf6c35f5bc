"""guardian export"""

import re
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from msgspec.structs import replace

from guardian.audit import exporting
from guardian.audit.filters import Filters
from guardian.audit.search import require, search
from guardian.cli import output, queries
from guardian.cli.account import connect
from guardian.cli.options import SourceOption
from guardian.cli.record import open_engine
from guardian.engine.engine import Engine
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.findings import Finding, Rule, Status
from guardian.model.spelling import counted

_FINDING_ID = re.compile(r"\s*[0-9a-fA-F]{4,}\s*")


def export(
    what: Annotated[
        str,
        typer.Argument(metavar="FINDING|ARN", help="A finding, or a resource whose harm was missed."),
    ],
    path: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The JSON file to write.")],
    db: SourceOption = None,
) -> None:
    """Write the facts behind a verdict, with every name replaced, for a bug report or a test."""
    if db and path.exists() and path.samefile(db):
        raise GuardianError(f"{path} is the record itself. Name another file.")
    with open_engine(connect(), db) as engine:
        is_finding = bool(_FINDING_ID.fullmatch(what))
        key, findings = _of_finding(engine, what) if is_finding else _of_resource(engine, what)
        made = exporting.export(engine, key, findings, with_targets=not is_finding)
        if not made.facts:
            raise GuardianError(f"The record holds no facts of {what}. `guardian why` says what is known.")
        missing = exporting.unreproduced(engine, made)
    try:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(made)) + b"\n")
    except OSError as error:
        raise GuardianError(f"Cannot write {path}: {error.strerror}.") from error
    output.say(f"Wrote {counted(len(made.facts), 'fact')} to {path}, with placeholders for names.")
    if missing:
        raise Unreadable(
            f"Replaying it does not give the same {missing[0].rule} finding, so describe that "
            "too. If the finding is resolved, its facts may have been dropped: `guardian replay --db` gets "
            "them back from the trail."
        )


def _of_finding(engine: Engine, typed: str) -> tuple[str, list[Finding]]:
    record, _ = require(engine.store, typed)
    finding = record.finding
    if finding.rule is Rule.BLIND:
        raise GuardianError("A `blind` finding rests on no facts. Attach what `guardian doctor` prints.")
    is_still_harm = record.closed_by and record.end is None
    return record.subject, [replace(finding, status=Status.OPEN) if is_still_harm else finding]


def _of_resource(engine: Engine, typed: str) -> tuple[str, list[Finding]]:
    arn = queries.arn_on_record(engine.store, typed)
    found = search(engine.store, engine.catalog, Filters(resource=arn, statuses=(Status.OPEN,)))
    return engine.catalog.key(arn), list(found)

"""Reads a trail that is too large to download: Athena unloads the records that matter, and we read those."""

import gzip
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import msgspec

from guardian.model.errors import AwsError
from guardian.model.reading import Aws
from guardian.model.times import epoch
from guardian.trail import athena_sql
from guardian.trail.athena_sql import Table
from guardian.trail.bucket import Bucket
from guardian.trail.survey import survey
from guardian.trail.tally import Tally
from guardian.trail.trail import Scope, Trail, merge

Say = Callable[[str], None]

_MOST_SCANS = 4
_LONGEST_PAUSE = 3
_DELETES_AT_ONCE = 1000
_ROW_TOO_LARGE = re.compile(r"(?i)line too long|LineLengthLimit|too many bytes before|\b32 ?MB\b")
_FILE_NAMED = re.compile(r"s3://[^/\s]+/(.+?\.gz)\b")


class _Row(msgspec.Struct):
    """As `athena_sql.unload` writes it."""

    records: int
    files: int
    path: str | None = None
    record: str | None = None
    oldest: str | None = None
    newest: str | None = None


class AthenaRun:
    """Making one only lists the trail. It works in a database and a folder of its own."""

    def __init__(
        self, aws: Aws, region: str, url: str, scope: Scope, results: str, workgroup: str | None = None
    ) -> None:
        self._aws, self._region, self._scope = aws, region, scope
        self._database = f"guardian_replay_{os.urandom(6).hex()}"
        self._results = Bucket(aws, region, f"{results.removesuffix('/')}/{self._database}/", scope)
        output = {"OutputLocation": self._results.url(f"{self._results.prefix}queries/")}
        self._options: dict[str, Any] = {"WorkGroup": workgroup or "primary", "ResultConfiguration": output}
        self._trail = Bucket(aws, region, url, scope)
        self._tally = Tally("Athena's results", scope)
        self.survey = survey(self._trail, self._database)
        self._create = f"CREATE DATABASE {self._database}"
        self._drop = f"DROP DATABASE IF EXISTS {self._database} CASCADE"

    def statements(self) -> list[str]:
        """What `read` runs if no file is too large or damaged."""
        each = ((athena_sql.create_table(table), self._unload(table, 0, [])) for table in self.survey.tables)
        return [self._create, *(statement for pair in each for statement in pair), self._drop]

    def read(self, say: Say) -> Trail:
        """What Athena cannot read is downloaded, so that it is named and saved as in any other replay."""
        keys, files = list(self.survey.strays), 0
        try:
            self._execute(self._create)
            for table in self.survey.tables:
                files += self._take(self._scan(table, keys, say), keys)
        except AwsError as error:
            self._trail.unread.append(f"{self._trail.url(self._trail.prefix)} was not read in full: {error}")
        finally:
            self._clean_up(say)
        self._tally.places.update(*(product(table.accounts, table.regions) for table in self.survey.tables))
        unloaded = msgspec.structs.replace(self._tally.trail(), files=files)
        return merge([unloaded, self._trail.read(list(dict.fromkeys(keys)))])

    def _scan(self, table: Table, unreadable: list[str], say: Say) -> str:
        """Returns the folder that it unloaded to, and adds to the keys that Athena could not read."""
        self._execute(athena_sql.create_table(table))
        without: list[str] = []
        attempt = 0
        while True:
            try:
                self._execute(self._unload(table, attempt, without))
                unreadable += without
                return self._folder(table, attempt)
            except AwsError as error:
                attempt += 1
                named = _FILE_NAMED.search(error.message)
                if _ROW_TOO_LARGE.search(error.message) and not table.by_record:
                    say("A file is over Athena's limit for a row. Scanning again, in AWS's own table format.")
                    table = replace(table, name=f"{table.name}_by_record", by_record=True)
                    self._execute(athena_sql.create_table(table))
                elif named and _is_damage(error) and attempt < _MOST_SCANS:
                    say(f"Athena cannot read {named[0]}. Scanning again without it.")
                    without.append(named[1])
                else:
                    if _is_damage(error):
                        say("A log file is damaged. To find it, replay an --account without --athena.")
                    raise

    def _folder(self, table: Table, attempt: int) -> str:
        """UNLOAD needs an empty one, and a query that fails may leave files behind."""
        return f"{self._results.prefix}{table.name.partition('.')[2]}-{attempt}/"

    def _unload(self, table: Table, attempt: int, without: list[str]) -> str:
        to, paths = self._results.url(self._folder(table, attempt)), list(map(self._trail.url, without))
        return athena_sql.unload(table, self._scope, to=to, latest=self._tally.latest, without=paths)

    def _take(self, folder: str, damaged: list[str]) -> int:
        """Returns how many files Athena read, and adds the keys of those that are not sound JSON."""
        keys, _ = self._results.listing(folder, by_folder=False)
        self._trail.unread += self._results.unread
        files = 0
        for _, download in self._results.downloads(keys):
            with download.result() as file, gzip.open(file) as lines:
                for row in map(msgspec.json.Decoder(_Row).decode, lines):
                    files += row.files
                    if row.record and row.path:
                        for _ in range(row.records):
                            self._tally.add(row.record, row.path)
                    elif row.path:
                        damaged.append(row.path.split("/", 3)[3])
                    elif row.oldest and row.newest:
                        self._tally.count(row.records, epoch(row.oldest), epoch(row.newest))
        return files

    def _execute(self, statement: str) -> None:
        """Raises AwsError unless it succeeds."""
        query, pause = {"QueryExecutionId": self._start(statement)}, 0.1
        try:
            while True:
                status = self._call("GetQueryExecution", **query)["QueryExecution"]["Status"]
                if status["State"] not in ("QUEUED", "RUNNING"):
                    break
                time.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        except BaseException:  # After Ctrl-C it would go on scanning, and be charged for.
            with suppress(AwsError):
                self._call("StopQueryExecution", **query)
            raise
        if status["State"] != "SUCCEEDED":
            raise AwsError("Athena", status["State"], status.get("StateChangeReason") or "It gave no reason.")

    def _start(self, statement: str) -> str:
        try:
            started = self._call("StartQueryExecution", QueryString=statement, **self._options)
        except AwsError as error:
            # A workgroup with managed results refuses an output location. UNLOAD names its own all the same.
            if "ManagedQueryResults" in error.message and self._options.pop("ResultConfiguration", None):
                return self._start(statement)
            raise
        return str(started["QueryExecutionId"])

    def _call(self, operation: str, **params: Any) -> dict[str, Any]:
        return self._aws.call("athena", self._region, operation, **params)

    def _clean_up(self, say: Say) -> None:
        """The tables are external, so dropping them leaves the trail as it is."""
        try:
            self._execute(self._drop)
        except AwsError as error:
            say(f"The Athena database {self._database} may be left behind: {error}")
        keys, _ = self._results.listing(self._results.prefix, by_folder=False)
        reasons = list(self._results.unread)
        for start in range(0, len(keys), _DELETES_AT_ONCE):
            objects = [{"Key": key} for key in keys[start : start + _DELETES_AT_ONCE]]
            try:
                reply = self._results.call("DeleteObjects", Delete={"Objects": objects})
                reasons += (each["Code"] for each in reply.get("Errors", ()))
            except AwsError as error:
                reasons.append(str(error))
        if reasons:
            say(f"{self._results.url(self._results.prefix)} may be left behind: {reasons[0]}")


def _is_damage(error: AwsError) -> bool:
    """As opposed to a file that Athena was denied, or that S3 throttled."""
    is_refusal = re.search(r"(?i)denied|slow ?down", error.message)
    return not is_refusal and bool(
        re.search(r"HIVE_(CURSOR_ERROR|BAD_DATA|CANNOT_OPEN_SPLIT)", error.message)
    )

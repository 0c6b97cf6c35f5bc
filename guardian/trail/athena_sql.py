"""The statements that have Athena cut a trail down to the records that matter."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from guardian.model.errors import GuardianError
from guardian.model.times import iso
from guardian.trail.columns import FIELDS
from guardian.trail.records import API_VERSION
from guardian.trail.trail import Scope

_CLOUDTRAIL_FORMAT = """ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'
STORED AS INPUTFORMAT 'com.amazon.emr.cloudtrail.CloudTrailInputFormat'
OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'"""
_COLUMNS = [field.lower() for field in FIELDS if field not in ("resources", "insightDetails")]


@dataclass(frozen=True)
class Table:
    """The folders LOCATION/ACCOUNT/CloudTrail/REGION/DAY. Projection saves loading them as partitions."""

    name: str
    location: str
    accounts: Sequence[str]
    regions: Sequence[str]
    first_day: str
    by_record: bool = False
    """AWS's own format, with a row for each record. Ours has a row for each file, and can tell damage."""

    def __post_init__(self) -> None:
        # DDL is Hive's, which does not escape as the queries do, and a template has no escape for `${`.
        if re.search(r"""['"`\\;\x00-\x1f]|\$\{""", self.location):
            raise GuardianError(
                f"{self.location} has a quote or another sign that Athena would not take as text. "
                "Replay it without --athena."
            )


def create_table(table: Table) -> str:
    columns, form = ["line string"], "STORED AS TEXTFILE"
    if table.by_record:
        columns = [*(f"{name} string" for name in _COLUMNS), "resources array<struct<arn:string>>"]
        form = _CLOUDTRAIL_FORMAT
    properties = {
        "projection.enabled": "true",
        # An integer would drop the zeros that an account's id may start with.
        "projection.account.type": "enum",
        "projection.account.values": ",".join(table.accounts),
        "projection.region.type": "enum",
        "projection.region.values": ",".join(table.regions),
        "projection.day.type": "date",
        "projection.day.format": "yyyy/MM/dd",
        "projection.day.range": f"{table.first_day},NOW",
        "projection.day.interval": "1",
        "projection.day.interval.unit": "DAYS",
        "storage.location.template": table.location + "${account}/CloudTrail/${region}/${day}",
    }
    listed = ",\n".join(f"  {_text(name)} = {_text(value)}" for name, value in properties.items())
    return f"""CREATE EXTERNAL TABLE {table.name} ({", ".join(columns)})
PARTITIONED BY (account string, region string, day string)
{form}
LOCATION {_text(table.location)}
TBLPROPERTIES (
{listed}
)"""


def unload(table: Table, scope: Scope, *, to: str, latest: float, without: Sequence[str] = ()) -> str:
    """One scan gives a row for each wanted record, one for each damaged file, and one that sums up the rest.

    A record that lacks a name or a credible time is kept too, so that the replay names it.
    """
    calls = sorted(f"{service}:{name}".lower() for service, name in scope.wanted if " " not in name)
    where = f'\n    WHERE "$path" NOT IN ({_texts(without)})' if without else ""
    records = _by_record(table.name, where) if table.by_record else _by_file(table.name, where)
    return rf"""UNLOAD (
  WITH {records},
  named AS (
    SELECT path, position, record, time, is_damaged,
      is_record AND coalesce(time >= {_text(iso(scope.since or 0))}, true) AS is_recent,
      regexp_replace(lower(source), '\.amazonaws\..*', '') || ':'
        || regexp_replace(lower(name), {_text(API_VERSION.pattern)}, '') AS operation
    FROM records
  ),
  judged AS (
    SELECT *, is_recent AND coalesce(
      operation IN ({_texts(calls)})
      OR NOT regexp_like(time, '^2[0-9-]{{9}}T[0-9:]{{8}}Z$') OR time > {_text(iso(latest))}, true
    ) AS is_kept
    FROM named
  )
  SELECT if(is_kept OR is_damaged, path) AS path, if(is_kept, json_format(record)) AS record,
    count_if(is_recent) AS records, count_if(position = 1) AS files,
    min(if(is_recent, time)) AS oldest, max(if(is_recent, time)) AS newest
  FROM judged
  GROUP BY 1, 2
) TO {_text(to)} WITH (format = 'JSON', compression = 'GZIP')"""


def _by_file(table: str, where: str) -> str:
    return f"""files AS (
    SELECT "$path" AS path, try(CAST(json_extract(json_parse(line), '$.Records') AS array(json))) AS listed
    FROM {table}{where}
  ),
  records AS (
    SELECT path, coalesce(position, if(listed IS NOT NULL, 1)) AS position, record,
      listed IS NULL AS is_damaged, position IS NOT NULL AS is_record,
      json_extract_scalar(record, '$.eventSource') AS source,
      json_extract_scalar(record, '$.eventName') AS name,
      json_extract_scalar(record, '$.eventTime') AS time
    FROM files LEFT JOIN UNNEST(listed) WITH ORDINALITY AS item (record, position) ON true
  )"""


def _by_record(table: str, where: str) -> str:
    values = [*_COLUMNS, "json_format(CAST(transform(resources, item -> item.arn) AS json))"]
    return f"""records AS (
    SELECT "$path" AS path, 0 AS position, false AS is_damaged, true AS is_record,
      CAST(map(ARRAY[{_texts([*_COLUMNS, "resources"])}], ARRAY[{", ".join(values)}]) AS json) AS record,
      eventsource AS source, eventname AS name, eventtime AS time
    FROM {table}{where}
  )"""


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _texts(values: Iterable[str]) -> str:
    return ", ".join(map(_text, values))

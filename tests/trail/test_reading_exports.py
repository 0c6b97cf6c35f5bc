"""The same records, as each tool saves them."""

import base64
import csv
import gzip
import io
import json
import tarfile
import time
import zipfile
from pathlib import Path
from random import Random

import pytest

from guardian.model.times import DAY, iso
from guardian.trail import limits
from guardian.trail.files import read_paths
from guardian.trail.records import parse_event
from guardian.trail.trail import Scope
from tests.trail.samples import START, WANTED, enveloped, ids, lines, log, record

KEY = {"ARN": "arn:aws:kms:us-east-1:111122223333:key/1", "type": "AWS::KMS::Key"}
RECORDS = [
    record(0, "GetRole"),
    record(1, resources=[KEY], responseElements={"a": [1]}),
    record(2, errorCode="AccessDenied", errorMessage="No, a=b", requestParameters=None),
]
CALLS = tuple(map(parse_event, RECORDS[1:]))
TEXTS = [json.dumps(each) for each in RECORDS]
COLUMNS = [*RECORDS[0], "errorCode", "errorMessage", "resources"]
HEADER = [name.lower() for name in COLUMNS]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(data):
        text = data if isinstance(data, str | bytes) else json.dumps(data, indent=2)
        Path("in").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_paths(["in"], Scope(WANTED))

    return run


def lowered(value):
    if isinstance(value, dict):
        return {name.lower(): lowered(inner) for name, inner in value.items()}
    return [lowered(item) for item in value] if isinstance(value, list) else value


def struct(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}={struct(inner)}" for name, inner in value.items()) + "}"
    return "[" + ", ".join(map(struct, value)) + "]" if isinstance(value, list) else value


def athena_row(event):
    texts = {name: json.dumps(event[name]) for name in ("requestParameters", "responseElements")}
    return lowered(dict.fromkeys(COLUMNS) | event | texts)


def athena_cells(event):
    return [struct(cell) for cell in athena_row(event).values()]


def athena_results(rows, **more):
    data = [{"Data": [{} if cell is None else {"VarCharValue": cell} for cell in row]} for row in rows]
    return {"UpdateCount": 0, "ResultSet": {"Rows": data, **more}}


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def flattened(value, prefix=""):
    if not isinstance(value, dict):
        return {prefix[:-1]: value}
    return {k: v for name, inner in value.items() for k, v in flattened(inner, f"{prefix}{name}.").items()}


def log_events(texts):
    return [{"timestamp": 1772442000000, "message": text, "eventId": "39"} for text in texts]


def insights(rows):
    return [[{"field": name, "value": value} for name, value in row.items()] for row in rows]


def packed(value):
    return base64.b64encode(gzip.compress(json.dumps(value).encode())).decode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(mode="w", fileobj=(data := io.BytesIO())) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


ATHENA = [HEADER, *map(athena_cells, RECORDS)]
SUBSCRIPTION = {"messageType": "DATA_MESSAGE", "logEvents": log_events(TEXTS)}
HEARTBEAT = {"messageType": "CONTROL_MESSAGE", "logEvents": log_events(["CWL CONTROL MESSAGE"])}
INSIGHTS = insights({"@timestamp": "2026-03-02 09:00:00.000", "@message": text} for text in TEXTS)
FOLDER = {
    "./AWSLogs/a.json.gz": gzip.compress(log(RECORDS[:2])),
    "./AWSLogs/b.jsonl": lines(RECORDS[2:]),
    "__MACOSX/AWSLogs/._a.json.gz": b"\0\5",
    "AWSLogs/CloudTrail-Digest/c.json.gz": b"x",
}
EXPORTS = {
    "Athena CSV": table(ATHENA, quoting=csv.QUOTE_ALL),
    "Athena CSV saved by a spreadsheet": ("Report\r\n\r\n" + table(ATHENA, delimiter=";")).encode("utf-16"),
    "Athena CSVs joined": table(ATHENA[:2]) + table([HEADER, *ATHENA[2:]]),
    "Athena UNLOAD": gzip.compress(lines(map(athena_row, RECORDS))),
    "Athena results": athena_results(ATHENA),
    "Athena results, a later page": athena_results(
        ATHENA[1:], ResultSetMetadata={"ColumnInfo": [{"Name": name} for name in HEADER]}
    ),
    "Athena results, only the rows": athena_results(ATHENA)["ResultSet"]["Rows"],
    "Athena results of whole records": athena_results([["record"], *([text] for text in TEXTS)]),
    "Lake": {"QueryResultRows": [[{"eventName": "x"}, {"eventJson": text}] for text in TEXTS]},
    "Logs filter": lines([{"events": []}, {"events": log_events(TEXTS), "searchedLogStreams": [{"a": 1}]}]),
    "Logs filter as text": "".join(f"EVENTS\t39\t1772\ttrail\t{text}\t1772\n" for text in TEXTS),
    "Logs tail": "".join(f"2026-03-02T09:00:00.123000+00:00 111122223333_CloudTrail {t}\n" for t in TEXTS),
    "Logs tail as JSON": "".join(f"2026-03-02T09:00:00 trail \n{json.dumps(r, indent=4)}\n" for r in RECORDS),
    "Logs export": gzip.compress("".join(f"2026-03-02T09:00:00.123Z {t}\n" for t in TEXTS).encode()),
    "Logs through Firehose": b"".join(
        gzip.compress(json.dumps(v).encode()) for v in (HEARTBEAT, SUBSCRIPTION)
    ),
    "Logs through Lambda": {"awslogs": {"data": packed(SUBSCRIPTION)}},
    "Logs through Kinesis": log(
        [
            {"eventSource": "aws:kinesis", "eventName": "aws:kinesis:record", "kinesis": {"data": packed(v)}}
            for v in (HEARTBEAT, SUBSCRIPTION)
        ]
    ),
    "Insights results": {"results": INSIGHTS, "statistics": {"recordsMatched": 3.0}, "status": "Complete"},
    "Insights rows": lines(INSIGHTS),
    "Insights JSON": [{"@timestamp": "2026-03-02", "@message": each} for each in RECORDS],
    "Insights CSV": table([["@timestamp", "@message"], *(["2026-03-02", text] for text in TEXTS)]),
    "one column with no header": table([text] for text in TEXTS),
    "tabs with no quotes": "time\tmessage\n" + "".join(f"1\t{text}\n" for text in TEXTS),
    "Splunk": lines(
        [{"result": {"_raw": json.dumps(r), **flattened(r)}} for r in RECORDS] + [{"lastrow": True}]
    ),
    "sources in capitals": lines(each | {"eventSource": each["eventSource"].upper()} for each in RECORDS),
    "names in lower case": lines(each | {"eventName": each["eventName"].lower()} for each in RECORDS),
    "a log with names in capitals": log(
        [each | {"eventName": each["eventName"].upper()} for each in RECORDS]
    ),
    "false for no error": log([{"errorCode": False, "errorMessage": False} | each for each in RECORDS]),
    "a spreadsheet's FALSE": table([*row[:-3], row[-3] or "FALSE", *row[-2:]] for row in ATHENA),
    "lookup-events as text": "".join(f"EVENTS\tAKIA\t{t}\tid\tFalse\nRESOURCES\ta\tb\n" for t in TEXTS),
    "Splunk's fields": lines({"errorCode": "success"} | each for each in RECORDS),
    "a data frame's CSV": table([cell or "NaN" for cell in row] for row in ATHENA),
    "a wrapper with CloudTrail's field names": log(
        [{"eventName": "put", "eventSource": "shipper", "eventTime": iso(START), "log": r} for r in RECORDS]
    ),
    "several records in a message": {"events": log_events([f"INFO got {' '.join(TEXTS)} in 2 ms"])},
    "Kinesis, pretty-printed": log(
        [{"Data": base64.b64encode(json.dumps(each, indent=1).encode()).decode()} for each in RECORDS]
    ),
    "Splunk CSV": table([["eventName", "_raw"], *(["x", text] for text in TEXTS)]),
    "Elastic": {
        "took": 1,
        "hits": {"hits": [{"_source": {"json": flattened(r), "message": json.dumps(r)}} for r in RECORDS]},
    },
    "Datadog": {"data": [{"attributes": {"tags": ["a"], "attributes": each}} for each in RECORDS]},
    "SQS": {"Messages": [{"Body": json.dumps(enveloped(each))} for each in RECORDS]},
    "SNS through SQS": log([{"eventSource": "aws:sqs", "body": json.dumps({"Message": t})} for t in TEXTS]),
    "Logs export with a token in a record": "".join(f'2026-03-02 {t[:-1]}, "a": "eyJhb"}}\n' for t in TEXTS),
    "pages, one of them empty": [RECORDS[:1], [], RECORDS[1:]],
    "by region": {"us-east-1": RECORDS[:1], "eu-west-1": RECORDS[1:]},
    "zip": zipped(FOLDER),
    "tar": tarred(FOLDER),
    "tar.gz in a zip": zipped({"logs.tgz": gzip.compress(tarred(FOLDER))}),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_calls(read, export):
    trail = read(EXPORTS[export])
    assert (trail.calls, trail.records, trail.problems) == (CALLS, 3, ())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda events: {"events": log_events(map(json.dumps, events)), "nextToken": "a"},
        lambda events: {"_shards": {"total": 1}, "hits": {"hits": [{"_source": each} for each in events]}},
        lambda events: {"results": insights({"@ptr": "a", "@message": json.dumps(e)} for e in events)},
        lambda events: athena_results([HEADER, *map(athena_cells, events)]),
    ],
)
def test_a_wrapper_larger_than_any_record_is_streamed(read, monkeypatch, wrap):
    monkeypatch.setattr(limits, "RECORD_SIZE", 20_000)
    monkeypatch.setattr(limits, "DECODED_AT_ONCE", 5000)
    monkeypatch.setattr("guardian.trail.documents.BLOCK", 1000)
    trail = read(wrap([record(number) for number in range(200)]))
    assert (ids(trail), trail.problems) == (list(range(200)), ())


def test_a_row_limit_is_seen_in_results_that_are_streamed(read, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SIZE", 20_000)
    monkeypatch.setattr(limits, "DECODED_AT_ONCE", 5000)
    monkeypatch.setattr("guardian.trail.documents.BLOCK", 1000)
    rows = insights({"@ptr": "a", "@message": json.dumps(record(number))} for number in range(200))
    assert read({"results": rows, "statistics": {"recordsMatched": 200.0}}).problems == ()
    (problem,) = read({"results": rows, "statistics": {"recordsMatched": 201.0}}).problems
    assert "matched 201 records and returned 200" in problem


def without(event, *names):
    return {name: value for name, value in event.items() if name not in names}


@pytest.mark.parametrize("form", [log, lines])
@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (record(requestParameters="{roleName=a}"), "requestParameters are not a JSON object"),
        (record(responseElements="{role={}"), "responseElements are not a JSON object"),
        (flattened(record()), "requestParameters were flattened"),
        (without(record(), "requestParameters"), "has no requestParameters"),
        (record(requestParameters={"roleName": "HIDDEN_DUE_TO_SECURITY_REASONS"}), "CloudTrail hid"),
        (lowered(record()), "have lost their capitals"),
        (record(requestParameters={"role_name": "a"}), "have lost their capitals"),
        (record(requestParameters={"roleName": ["a"]}), "was put in a list"),
        (record(requestParameters=None), "has no requestParameters"),
        (enveloped(record(requestParameters={})), "has no requestParameters"),
        (record(requestParameters={"omitted": "true"}), "left them out for their size"),
        (without(record(), "eventVersion", "responseElements"), "without responseElements"),
    ],
)
def test_a_wanted_call_whose_parameters_cannot_be_read_is_named(read, form, event, cause):
    (problem,) = read(form([record(1, "GetRole", requestParameters="x"), event, record(2)])).problems
    assert "iam:DeleteRole at 2026-03-02T09:00:00Z cannot be judged" in problem
    assert cause in problem


def test_aws_itself_logs_no_parameters_for_a_denied_call_or_its_own_event(read):
    events = [record(0, errorCode="AccessDenied"), record(1, eventType="AwsServiceEvent")]
    trail = read(log([each | {"requestParameters": None} for each in events]))
    assert (ids(trail), trail.problems) == ([0, 1], ())


NO_ERRORS = [row[: HEADER.index("errorcode")] for row in ATHENA]
S3_EVENT = {"eventSource": "aws:s3", "eventName": "ObjectCreated:Put", "eventTime": iso(START)}
TAR = tarred({"a": log([record(1)]), "b": log([record(2)])})
PARTIAL = {
    "no errorCode column": (table(NO_ERRORS), "no errorCode column", []),
    "a short row": (table(ATHENA)[:-60], "columns, and the header has", [1]),
    "a message that was cut": ({"events": log_events([TEXTS[1], TEXTS[2][:300]])}, "item 2", [1]),
    "a hit with no record": ({"hits": [{"_source": RECORDS[1]}, {"_source": {"a": 1}}]}, "item 2", [1]),
    "a wrapper that was cut": (json.dumps({"events": log_events(TEXTS)})[:-90], "cut short", [1]),
    "a query that still runs": ({"results": INSIGHTS, "status": "Running"}, "had not finished", [1, 2]),
    "a query that was cancelled": ({"results": INSIGHTS, "status": "Cancelled"}, "had not finished", [1, 2]),
    "a Lake query that still runs": ({"QueryStatus": "RUNNING", "QueryResultRows": []}, "not finished", []),
    "a search that timed out": ({"timed_out": True, "hits": {"hits": RECORDS}}, "had not finished", [1, 2]),
    "a query at its row limit": (
        {"status": "Complete", "statistics": {"recordsMatched": 20000.0}, "results": INSIGHTS},
        "matched 20,000 records and returned 3",
        [1, 2],
    ),
    "lookup-events without its records": (
        {"Events": [{"EventName": "DeleteRole", "EventSource": "iam.amazonaws.com", "EventTime": START}]},
        "has no requestParameters",
        [],
    ),
    "ids that were masked": (log([record(1), record(2, eventID="id-1")]), "the same eventID", [1]),
    "a name with a NUL": (log([record(1), record(2, "DeleteRole\0")]), "no usable eventName", [1]),
    "S3's notifications": (log([S3_EVENT]), "no usable eventName", []),
    "a spreadsheet": (zipped({"xl/workbook.xml": b"<a/>"}), "Save it as CSV", []),
    "a CSV in another encoding": (table(ATHENA).replace("No,", "Né,").encode("cp1252"), "UTF-8", [1, 2]),
    "Parquet": (b"PAR1\x15\x04", "is Parquet", []),
    "a zip that was cut": (zipped(FOLDER)[:-30], "damaged or cut short", []),
    "a zip with a bad member": (zipped(FOLDER, zipfile.ZIP_STORED).replace(b"id-2", b"id-7"), "b.jsonl", [1]),
    "a zip with bzip2": (zipped(FOLDER, zipfile.ZIP_BZIP2), "another method", []),
    "a tar cut in a header": (TAR[: TAR.index(b"b\0\0\0\0") + 99], "damaged or cut short", [1]),
    "a tar cut in a file": (TAR[: TAR.index(b"id-2")], "in/b is cut short", [1]),
    "archives in archives": (zipped({"a": zipped({"b": zipped({"c": TAR})})}), "the limit", []),
}


@pytest.mark.parametrize("export", PARTIAL)
def test_what_cannot_serve_is_named_with_its_cause(read, export):
    data, cause, kept = PARTIAL[export]
    trail = read(data)
    assert cause in " ".join(trail.problems)
    assert ids(trail) == kept


@pytest.mark.parametrize("pack", [zipped, lambda files: gzip.compress(tarred(files))])
@pytest.mark.parametrize("member", [bytes, gzip.compress])
def test_the_members_of_an_archive_share_one_limit(read, monkeypatch, pack, member):
    monkeypatch.setattr(limits, "UNPACKED_SIZE", limits.MB)
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 0)
    trail = read(
        pack(
            {
                f"{n}.json": member(log([record(n, padding=Random(n).randbytes(50_000).hex())]))
                for n in range(20)
            }
        )
    )
    assert 5 < len(trail.calls) <= 10
    assert "the limit for gzip and zip" in trail.problems[-1]


def test_a_record_that_a_caller_wrote_into_a_field_is_not_believed(read):
    forged = record(0, "GetRole", userAgent=TEXTS[1], requestParameters={"roleName": TEXTS[1]})
    trail = read(lines([forged, athena_row(forged), flattened(forged)]))
    assert (trail.calls, trail.records) == ((), 3)


@pytest.mark.parametrize("form", [log, lines])
@pytest.mark.parametrize("name", ["GetRole", "DeleteRole"])
def test_a_record_from_the_future_is_named_and_sets_no_time(read, form, name):
    tomorrow = iso(time.time() + DAY)
    trail = read(form([record(0), record(1, name, eventTime=tomorrow), record(2)]))
    assert (ids(trail), trail.last) == ([0, 2], START + 2)
    assert [f"dated {tomorrow}, which is in the future" in each for each in trail.problems] == [True]

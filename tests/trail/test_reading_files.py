import gzip
import io
import json
import os
import sys
import zlib
from pathlib import Path
from random import Random

import pytest

from guardian.trail import files, workers
from guardian.trail.files import read_paths
from guardian.trail.records import parse_event
from guardian.trail.trail import Scope
from tests.trail.samples import START, WANTED, enveloped, ids, lines, log, looked_up, record

RECORDS = [
    record(0, "GetRole"),
    record(1),
    record(2, "DeleteFunction20150331", "lambda"),
    record(3, "DeleteFunctionUrlConfig", "lambda"),
    record(4, "DeleteRole", "quicksight"),
]
MANY = [record(number) for number in range(200)]


def page(records, **more):
    return json.dumps({"Events": [looked_up(each) for each in records]} | more, indent=4).encode()


FORMS = {
    "log": log(RECORDS),
    "pretty log": log(RECORDS, indent=2, sort_keys=True, ensure_ascii=False),
    "joined logs": log(RECORDS[:2]) + log([]) + log(RECORDS[2:]),
    "log with another key first": json.dumps({"note": {}, "Records": RECORDS}).encode(),
    "array": json.dumps(RECORDS).encode(),
    "array of logs": json.dumps([{"Records": RECORDS}]).encode(),
    "array of strings": json.dumps([json.dumps(each) for each in RECORDS]).encode(),
    "lines": lines(RECORDS),
    "envelopes with CRLF and blank lines": lines(map(enveloped, RECORDS)).replace(b"\n", b"\r\n \r\n"),
    "concatenated": lines(RECORDS).replace(b"\n", b""),
    "pages": page(RECORDS[:2], NextToken="a", ResponseMetadata={"a": [1]}) + b"\n" + page(RECORDS[2:]),
    "joined files with BOMs": lines(RECORDS[:2]) + b"\xef\xbb\xbf" + lines(RECORDS[2:]),
}
PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip twice": lambda data: gzip.compress(gzip.compress(data)),
    "gzip members": lambda data: gzip.compress(data[:700]) + gzip.compress(data[700:]) + bytes(9),
    **{
        encoding: lambda data, encoding=encoding: ("\ufeff" + data.decode()).encode(encoding)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be")
    },
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(data, **options):
        Path("in").write_bytes(data)
        return read_paths(["in"], Scope(WANTED, **options))

    return run


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_trail(read, form, packing):
    trail = read(PACKINGS[packing](FORMS[form]))
    assert trail.calls == (parse_event(RECORDS[1]), parse_event(RECORDS[2]))
    assert (trail.records, trail.files, trail.first, trail.last, trail.problems) == (
        5,
        1,
        START,
        START + 4,
        (),
    )


def test_a_later_gzip_member_is_read_after_a_whole_log(read):
    assert ids(read(gzip.compress(log(MANY[:1])) + gzip.compress(log(MANY[1:2])))) == [0, 1]


@pytest.mark.parametrize("form", [log, lines])
def test_since_leaves_older_records_out(read, form):
    trail = read(form(RECORDS), since=START + 2)
    assert (ids(trail), trail.records, trail.first) == ([2], 3, START + 2)
    assert read(form(RECORDS), since=START + 9) == read(b"")


def test_gzip_is_read_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(lines(RECORDS) + b"{"))))
    trail = read_paths(["-"], Scope(WANTED))
    assert ids(trail) == [1, 2]
    assert trail.problems[0].startswith("standard input is damaged after record 5")


def test_a_folder_is_walked_and_what_is_no_log_is_passed_over(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    insights = [
        {"eventCategory": "Insight", "eventTime": "2026-03-02T09:00:00Z"},
        record(eventCategory="Insight"),
    ]
    (tmp_path / "a/b/any name").write_bytes(gzip.compress(log(RECORDS + insights)))
    (tmp_path / "a/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "digest.json.gz").write_bytes(gzip.compress(b'{"digestStartTime": "x", "logFiles": []}'))
    told = []
    trail = read_paths([str(tmp_path)], Scope(WANTED), progress=lambda *pair: told.append(pair))
    assert (ids(trail), trail.records, trail.files, trail.problems) == ([1, 2], 5, 1, ())
    assert 0 < told[0][0] < told[-1][0] == told[-1][1]


def test_a_missing_path_and_an_empty_folder_are_named_and_the_rest_is_read(read):
    read(log(RECORDS))
    Path("empty").mkdir()
    trail = read_paths(["gone", "empty", "in"], Scope(WANTED))
    assert (ids(trail), trail.problems) == ([1, 2], ("gone does not exist.", "empty holds no log files."))


@pytest.mark.parametrize("damage", [b"{not json", b"garbage", lines(MANY[:1])[:200], b"7", b'{"a": 1}'])
def test_each_damaged_line_is_named_and_the_others_are_read(read, damage):
    trail = read(lines(MANY[1:3]) + damage + b"\n" + damage + b"\n" + lines(MANY[3:5]))
    assert ids(trail) == [1, 2, 3, 4]
    assert [problem[:11] for problem in trail.problems] == ["in, line 3:", "in, line 4:"]


@pytest.mark.parametrize("options", [{}, {"indent": 2}, {"sort_keys": True}])
def test_a_damaged_log_is_named_and_read_up_to_the_damage(read, options):
    trail = read(log(MANY[:5], **options).replace(b'"role-2"', b'"role-2'))
    assert ids(trail) == [0, 1]
    assert trail.problems == (
        "in is damaged after record 2, so the rest was not read: it is not valid JSON.",
    )


def test_a_record_that_lacks_a_field_is_named_in_a_sound_log(read):
    trail = read(log([record(0), record(1, awsRegion=None), 7, record(2)]))
    assert ids(trail) == [0, 2]
    assert trail.problems == (
        "in, line 1, item 2: skipped, as it has no usable awsRegion.",
        "in, line 1, item 3: skipped, as it has no usable eventName, and holds no record that has.",
    )


@pytest.mark.parametrize("whole", [log(MANY[:3]), page(MANY[:2], NextToken="a")])
def test_a_file_cut_anywhere_is_named_and_keeps_its_whole_records(read, whole):
    end = b'333"}' if whole.startswith(b'{"Records') else b'"\n        }'
    for size in {*range(1, len(whole), 23), *range(len(whole) - 40, len(whole))}:
        trail = read(whole[:size])
        assert trail.problems, size
        assert len(trail.calls) == whole[:size].count(end), size


def test_truncated_gzip_keeps_all_that_can_be_unpacked(read):
    cut = gzip.compress(log(MANY))[:-900]
    whole_records = zlib.decompressobj(31).decompress(cut).count(b'333"}')
    trail = read(cut)
    assert ids(trail) == list(range(whole_records)) != []
    assert trail.problems[0] == "in is cut short: its gzip data ends early."


def test_a_wrong_checksum_is_named_and_loses_nothing(read):
    packed = gzip.compress(log(MANY))
    trail = read(packed[:-8] + bytes(4) + packed[-4:])
    assert (len(trail.calls), len(trail.problems)) == (200, 1)
    assert "damaged gzip" in trail.problems[0]


@pytest.mark.parametrize("form", [log, lines])
def test_bad_utf8_is_named_even_in_a_field_that_is_not_used(read, form):
    trail = read(form(RECORDS).replace(b"Terraform", b"Terra\xe9orm", 1))
    assert (ids(trail), len(trail.problems)) == ([1, 2], 1)
    assert "not valid UTF-8" in trail.problems[0]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (
            b"User name,AWS access key,Event time,Event source,Event name\r\na,b,c,d,e",
            "no request parameters",
        ),
        ('"Event time";"Event name"\n'.encode("utf-16"), "lookup-events"),
        (b'{"name": "a package"}', "holds no CloudTrail records"),
        (b'{"Records": [{"messageId": "from SQS"}]}', "no usable eventName"),
        (b"# Notes\n" * 99, "holds no CloudTrail records"),
        (log(RECORDS).decode().encode("utf-16-le"), "without a byte order mark. Save it as UTF-8"),
        (b"PK\x03\x04", "is a zip archive"),
        (Random(1).randbytes(50_000), "holds no CloudTrail records"),
    ],
    ids=range(8),
)
def test_another_kind_of_file_is_explained_briefly(read, data, words):
    trail = read(data)
    assert (trail.records, trail.first) == (0, None)
    assert len(trail.problems) <= 2
    assert words in " ".join(trail.problems)


def test_a_stray_bracket_and_an_empty_download_are_named(read):
    assert "is damaged after record 200" in read(log(MANY) + b"}").problems[0]
    Path("a.json.gz").touch()
    assert "is empty" in read_paths(["a.json.gz"], Scope(WANTED)).problems[0]


def test_a_flood_of_problems_is_counted(read):
    trail = read(lines(MANY[:1]) + b"{x\n" * 50 + lines(MANY[1:2]))
    assert (ids(trail), trail.problems[20:]) == ([0, 1], ("in has 30 more problems.",))


def test_line_numbers_go_on_from_block_to_block(read, monkeypatch):
    monkeypatch.setattr("guardian.trail.text.BLOCK", 2000)
    trail = read(lines(MANY).replace(b'"role-150"', b"role-150"))
    assert (len(trail.calls), [each[:13] for each in trail.problems]) == (199, ["in, line 151:"])


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_processes_give_the_same_trail(tmp_path, monkeypatch, start_method):
    for number in range(8):
        (tmp_path / str(number)).write_bytes(log(MANY[number::8]) + b"x" * (number % 2))
    alone = read_paths([str(tmp_path)], Scope(WANTED))
    monkeypatch.setattr(files, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(files, "_BATCH_SIZE", 1)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "_start_method", lambda: start_method)
    assert read_paths([str(tmp_path)], Scope(WANTED)) == alone
    assert (len(alone.calls), len(alone.problems)) == (200, 4)


def test_the_work_of_a_worker_that_dies_is_done_here(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert workers.share(range(6), elsewhere=os._exit, here=str, returned=print) == list("012345")


def test_every_sample_case_is_read_without_a_problem():
    paths = list((Path(__file__).parents[1] / "cases").rglob("events.jsonl"))
    trail = read_paths([str(path) for path in paths], Scope(WANTED))
    assert (trail.records, trail.problems) == (sum(len(p.read_bytes().splitlines()) for p in paths), ())


@pytest.mark.parametrize("indent", [None, 4])
def test_a_large_download_gives_each_record_once_and_none_that_lies_inside_another(
    tmp_path, monkeypatch, indent
):
    monkeypatch.setattr("guardian.trail.limits.DECODED_AT_ONCE", 1000)
    monkeypatch.setattr("guardian.trail.documents.BLOCK", 5000)
    forged = record(200, "GetRole", additionalEventData=[record(900 + number) for number in range(50)])
    (tmp_path / "log").write_bytes(log([*MANY[:100], forged, *MANY[100:]], indent=indent)[:-1])
    trail = read_paths([str(tmp_path / "log")], Scope(WANTED))
    assert (sorted(ids(trail)), trail.records, len(trail.problems)) == (list(range(200)), 201, 1)

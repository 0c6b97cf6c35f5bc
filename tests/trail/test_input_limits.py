"""Each oversized input is read in a process with 500 MB of memory."""

import gzip
import json
import subprocess
import sys
import tarfile

import pytest

from guardian.trail.limits import MB
from tests.trail.samples import lines, log, record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

SCRIPT = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))
from guardian.trail.files import read_paths
from guardian.trail.trail import Scope
trail = read_paths(sys.argv[1:], Scope(frozenset({("iam", "DeleteRole")})))
print(json.dumps([[call.id for call in trail.calls], " ".join(trail.problems)]))
"""


@pytest.fixture
def read_capped(tmp_path):
    def run(data):
        (tmp_path / "in").write_bytes(data)
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, tmp_path / "in"], capture_output=True, timeout=60
        )
        assert done.stderr == b""
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("filler", [b" ", b"\0", b"[]", b"{}\n", b'{"Records":[]}', b'{"version":['])
@pytest.mark.slow
def test_a_gzip_bomb_is_refused_and_what_came_before_is_kept(read_capped, filler):
    ten_gigabytes = gzip.compress(filler * (MB // len(filler))) * 10_000
    calls, problems = read_capped(
        gzip.compress(lines([record(number) for number in range(2)])) + ten_gigabytes
    )
    assert calls == ["id-0", "id-1"]
    assert "so the rest was not read" in problems


@pytest.mark.slow
def test_a_gzip_bomb_of_sound_records_is_refused(read_capped):
    calls, problems = read_capped(gzip.compress(lines([record(padding=" " * 7000)]) * 200) * 2000)
    assert calls == ["id-0"]
    assert "the limit for gzip" in problems


def nested(number, depth):
    return lines([record(number, requestParameters={"a": "DEEP"})]).replace(
        b'"DEEP"', b"[" * depth + b"]" * depth
    )


def test_only_the_lines_that_are_too_deep_are_skipped(read_capped):
    calls, problems = read_capped(nested(0, 90) + nested(1, 110) + nested(2, 200_000) + nested(3, 1))
    assert calls == ["id-0", "id-3"]
    assert "deeper than 100 levels" in problems and "deeper than 200 levels" in problems


@pytest.mark.parametrize("form", [log, lines])
@pytest.mark.parametrize("large", ["x" * 9 * MB, ["x" * 1000] * 9000], ids=["text", "list"])
def test_a_record_past_the_limit_ends_the_reading(read_capped, form, large):
    records = [record(0, padding="x" * MB), record(1, requestParameters={"a": large}), record(2)]
    calls, problems = read_capped(form(records) + b" ")  # not the quick way
    assert calls == ["id-0"]
    assert "larger than 8 MB" in problems


def test_endless_brackets_are_refused(read_capped):
    assert "nested deeper than 200 levels" in read_capped(b"[" * MB)[1]


@pytest.mark.parametrize("header", [b"", b"eventName,requestParameters\n"])
def test_endless_blank_lines_are_refused(read_capped, header):
    assert "500,000 lines and values" in read_capped(header + b"\n" * 60 * MB)[1]


@pytest.mark.parametrize("kind", [tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME])
def test_a_huge_tar_header_is_refused_before_it_is_read(read_capped, kind):
    header = tarfile.TarInfo("a")
    header.type, header.size = kind, 1000 * MB
    packed = gzip.compress(header.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(b"1" * MB) * 1000
    assert "a tar header of over 16 KB" in read_capped(packed)[1]


def test_a_huge_number_is_named(read_capped):
    calls, problems = read_capped(log([record(0), record(1, n=7777)]).replace(b"7777", b"7" * MB) + b"x")
    assert (calls[:1], "damaged" in problems) == (["id-0"], True)

"""What holds for every log, over seeded mixes of form, packing, block size and damage."""

import gzip
import json
from random import Random

import pytest

from guardian.trail import limits
from guardian.trail.records import parse_event
from guardian.trail.stream import read_stream
from guardian.trail.trail import Scope
from tests.trail.samples import WANTED, enveloped, lines, log, looked_up, record

AWKWARD = [
    '"',
    "\\",
    "\n",
    "\r",
    "\t",
    "}",
    '{"Records":[',
    "]}",
    "é",
    "\U0001f600",
    "\u2028",
    "\ufffd",
    ", ",
]


def pretty(value):
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


FORMS = [
    log,
    lines,
    pretty,
    lambda records: log(records, separators=(",", ":"), ensure_ascii=False),
    lambda records: b"".join(map(pretty, records)),
    lambda records: lines(map(enveloped, records)),
    lambda records: pretty({"Events": list(map(looked_up, records)), "NextToken": "a"}),
    lambda records: pretty({"hits": {"total": 1, "hits": [{"_source": each} for each in records]}}),
]


@pytest.fixture(params=range(8))
def random(request, monkeypatch):
    chosen = Random(request.param)
    block = chosen.choice([64, 1000, 100_000])
    monkeypatch.setattr("guardian.trail.text.BLOCK", block)
    monkeypatch.setattr("guardian.trail.documents.BLOCK", block)
    monkeypatch.setattr(limits, "DECODED_AT_ONCE", chosen.choice([3000, limits.DECODED_AT_ONCE]))
    return chosen


def some_records(random):
    texts = ("".join(random.choices(AWKWARD, k=6)) for _ in range(random.randint(1, 12)))
    return [record(n, requestParameters={"roleName": "a", "b": [text, 1.5]}) for n, text in enumerate(texts)]


def read(data, random):
    size = random.choice([97, 4096, len(data) + 1])
    return read_stream("in", (data[at : at + size] for at in range(0, len(data), size)), Scope(WANTED))


def test_joined_and_packed_files_give_all_their_calls(random):
    for _ in range(40):
        records = some_records(random)
        middle = random.randint(1, len(records))
        data = b"".join(random.choice(FORMS)(part) for part in (records[:middle], records[middle:]) if part)
        data = data.decode().encode(random.choice(["utf-8", "utf-8-sig", "utf-16"]))
        trail = read(random.choice([bytes, gzip.compress])(data), random)
        assert (trail.calls, trail.problems) == (tuple(map(parse_event, records)), ()), data


def test_damage_is_named_or_harmless_and_what_came_before_is_kept(random):
    for _ in range(60):
        records = some_records(random)
        whole = random.choice(FORMS)(records)
        at = random.randrange(len(whole))
        junk = bytes(random.choices(b'{}[]",:\\\n\xff0e', k=random.randrange(4)))
        data = whole[:at] + junk + whole[at + random.randrange(3) :]  # Losing `}, {` could leave sound JSON.
        trail = read(data, random)
        before = max(whole[:at].count(b"recipientAccountId") - 1, 0)
        assert trail.calls[:before] == tuple(map(parse_event, records[:before])), data
        assert trail.records == len(records) or trail.problems, data


def test_gzip_that_is_cut_anywhere_is_named_and_invents_nothing(random):
    for _ in range(30):
        records = some_records(random)
        packed = gzip.compress(random.choice(FORMS)(records))
        trail = read(packed[: random.randrange(3, len(packed))], random)
        assert trail.problems
        assert trail.calls == tuple(map(parse_event, records[: len(trail.calls)]))

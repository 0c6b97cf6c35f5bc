import gzip
import io

import pytest
from moto import mock_aws

from guardian.aws import BotoAws
from guardian.model.errors import AwsError, GuardianError
from guardian.model.times import DAY, epoch
from guardian.trail.bucket import read_s3
from guardian.trail.history import read_history
from guardian.trail.trail import Scope
from tests.trail.samples import START, WANTED, ids, log, looked_up, record

LOGS = "logs/AWSLogs/o-abc123/111122223333"


class BrokenBody(io.BytesIO):
    def read(self, size=-1):
        raise TimeoutError("timed out")


class S3:
    """Lists two entries a page."""

    def __init__(self, objects, denied=()):
        self.objects, self.denied, self.touched = objects, denied, []

    def call(self, service, region, operation, /, **params):
        name = params.get("Key", params.get("Prefix"))
        self.touched.append(name)
        if name in self.denied:
            raise AwsError(f"s3:{operation}", "AccessDenied", "Access Denied")
        if operation == "GetObject":
            return {"Body": BrokenBody() if self.objects[name] is None else io.BytesIO(self.objects[name])}
        entries = set()
        for key in (key for key in self.objects if key.startswith(name)):
            slash = key.find("/", len(name)) if "Delimiter" in params else -1
            entries.add(("Key", key) if slash < 0 else ("Prefix", key[: slash + 1]))
        start = params.get("ContinuationToken", 0)
        shown = sorted(entries)[start : start + 2]
        return {
            "Contents": [{kind: entry} for kind, entry in shown if kind == "Key"],
            "CommonPrefixes": [{kind: entry} for kind, entry in shown if kind == "Prefix"],
            "NextContinuationToken": start + 2 if start + 2 < len(entries) else None,
        }


def filed(day, *numbers):
    return {
        f"{LOGS}/CloudTrail/eu-west-1/{day}/{n}.json.gz": gzip.compress(log([record(n)])) for n in numbers
    }


def test_s3_is_walked_without_touching_digests_other_services_or_older_days():
    unwanted = {
        **filed("2025/12/31", 90),
        **filed("2026/02/28", 91),
        **filed("2026/03/01", 92),
        f"{LOGS}/CloudTrail-Digest/eu-west-1/2026/03/02/a": b"?",
        f"{LOGS}/Config/eu-west-1/2026/3/2/a": b"?",
        "logs-old/a": b"?",
    }
    s3 = S3(unwanted | filed("2026/03/02", 0, 1, 2) | filed("2026/04/01", 3) | filed("2027/01/01", 4))
    told = []
    trail = read_s3(
        s3, "eu-west-1", "s3://b/logs", Scope(WANTED, since=START + 1), progress=lambda *p: told.append(p)
    )
    assert (ids(trail), trail.files, trail.problems, trail.unread) == ([1, 2, 3, 4], 5, (), ())
    assert told[-1] == (5, 5)
    assert not [
        n for n in s3.touched for part in ("2025", "/02/28", "/03/01", "Digest", "Config") if part in n
    ]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("s3://b", list(range(10, 40))),
        ("s3://b/", list(range(10, 40))),
        (f"s3://b/{LOGS}/CloudTrail/eu-west-1/2026/03/02/2", list(range(20, 30))),
        (f"s3://b/{LOGS}/CloudTrail/eu-west-1/2026/03/02/11.json.gz", [11]),
    ],
)
def test_a_url_names_a_bucket_a_prefix_or_a_file(url, expected):
    s3 = S3(filed("2026/03/02", *range(10, 40)) | {f"{LOGS}/CloudTrail/": b""})
    trail = read_s3(s3, "eu-west-1", url, Scope(WANTED))
    assert (ids(trail), trail.files) == (expected, len(expected))


def test_what_s3_withholds_is_unread_and_a_damaged_file_is_a_problem():
    objects = {"a": log([record(1)]), "b": b"", "c": None, "d": b'{"Records":[', "e/f": b""}
    trail = read_s3(S3(objects, denied={"b", "e/"}), "eu-west-1", "s3://x", Scope(WANTED))
    assert ids(trail) == [1]
    assert [gap.split()[0] for gap in trail.unread] == ["s3://x/e/", "s3://x/b", "s3://x/c"]
    assert [problem.split()[0] for problem in trail.problems] == ["s3://x/d"]


def test_a_wrong_prefix_is_a_problem_but_a_quiet_period_is_not():
    s3 = S3(filed("2026/03/02", 1))
    assert read_s3(s3, "", "s3://b/typo", Scope(WANTED)).problems == ("s3://b/typo holds no log files.",)
    assert read_s3(s3, "", "s3://b", Scope(WANTED, since=START + DAY)).problems == ()
    with pytest.raises(GuardianError, match="names no bucket"):
        read_s3(s3, "", "s3://", Scope(WANTED))


class History:
    def __init__(self, by_region, fails_after=None):
        self.by_region, self.fails_after, self.requests = by_region, fails_after or {}, []

    def call(self, service, region, operation, /, **params):
        if self.requests.count(region) >= self.fails_after.get(region, 1000):
            raise AwsError("cloudtrail:LookupEvents", "ThrottlingException", "Rate exceeded")
        self.requests.append(region)
        (only,) = params["LookupAttributes"]
        field = only["AttributeKey"][0].lower() + only["AttributeKey"][1:]
        start, end = epoch(params["StartTime"]), epoch(params.get("EndTime", "2100-01-01"))
        found = [
            event
            for event in reversed(self.by_region.get(region, []))
            if event.get(field, "false") == only["AttributeValue"]
            and start <= epoch(event["eventTime"]) <= end
        ]
        at = params.get("NextToken", 0)
        more = {"NextToken": at + 50} if at + 50 < len(found) else {}
        return {"Events": [looked_up(event) for event in found[at : at + 50]]} | more


def function_deleted(number):
    return record(number, "DeleteFunction20150331", "lambda")


@pytest.mark.parametrize(("region", "home"), [("eu-west-1", "us-east-1"), ("cn-northwest-1", "cn-north-1")])
def test_history_adds_only_iam_from_the_global_region_and_asks_once_when_it_is_quiet(region, home):
    aws = History(
        {region: [function_deleted(-1), function_deleted(1)], home: [record(2), function_deleted(3)]}
    )
    assert ids(read_history(aws, [region], Scope(WANTED, since=START))) == [1, 2]
    assert aws.requests == [region, home]


def test_history_asks_by_name_when_other_writes_flood_it():
    events = [record(number, "CreateLogStream", "logs") for number in range(3000)]
    events[5], events[9], events[2750], events[2999] = (
        record(5),
        function_deleted(9),
        record(2750),
        record(2999),
    )
    aws, told = History({"us-east-1": events}), []
    trail = read_history(
        aws, ["us-east-1"], Scope(WANTED, since=START), progress=lambda *pair: told.append(pair)
    )
    assert (sorted(ids(trail)), trail.records, len(aws.requests)) == ([5, 9, 2750, 2999], 252, 7)
    assert told == sorted(told)
    assert told[-1][0] == told[-1][1]


def test_history_stays_with_writes_when_lambdas_reads_outnumber_them():
    reads = [record(number, "GetFunction", "lambda", readOnly="true") for number in range(1, 5000)]
    events = [function_deleted(number) for number in range(0, 5000, 10)]
    reads = [read | {"eventID": f"read-{number}"} for number, read in enumerate(reads)]
    aws = History({"us-east-1": sorted(events + reads, key=lambda event: event["eventTime"])})
    assert len(read_history(aws, ["us-east-1"], Scope(WANTED, since=START)).calls) == 500
    assert len(aws.requests) == 11


def test_history_finds_an_image_expiry_though_it_is_marked_read_only():
    aws = History({"eu-west-1": [record(1, "PolicyExecutionEvent", "ecr", readOnly="true")]})
    assert ids(
        read_history(aws, ["eu-west-1"], Scope(frozenset({("ecr", "PolicyExecutionEvent")}), since=START))
    ) == [1]


def test_a_region_that_fails_is_unread_and_the_rest_is_returned():
    by_region = {"eu-west-1": [function_deleted(n) for n in range(60)], "us-east-1": [record(99)]}
    trail = read_history(History(by_region, {"eu-west-1": 1}), ["eu-west-1"], Scope(WANTED, since=START))
    assert (len(trail.calls), len(trail.unread)) == (51, 1)
    assert "eu-west-1 was not read in full" in trail.unread[0]


def test_s3_is_read_through_the_real_client():
    with mock_aws():
        aws = BotoAws()
        aws.call("s3", "us-east-1", "CreateBucket", Bucket="trail")
        for key, body in (filed("2026/03/01", 9) | filed("2026/03/02", 1, 2)).items():
            aws.call("s3", "us-east-1", "PutObject", Bucket="trail", Key=key, Body=body)
        assert ids(read_s3(aws, "eu-west-1", "s3://trail", Scope(WANTED, since=START))) == [1, 2]
        assert "NoSuchBucket" in read_s3(aws, "eu-west-1", "s3://typo", Scope(WANTED)).unread[0]

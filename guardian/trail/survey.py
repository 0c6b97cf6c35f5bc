"""Finds the accounts, regions and days of a trail in S3, and roughly what Athena would charge to scan it."""

import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from guardian.model.errors import GuardianError, Unreadable
from guardian.model.spelling import counted
from guardian.model.times import DAY, epoch
from guardian.trail.athena_sql import Table
from guardian.trail.bucket import THREADS, Bucket

_REGION_FOLDER = re.compile(r"(?s)(.*/|)(\d{12})/CloudTrail/([a-z]+(?:-[a-z]+)+-\d+)/")
_DATED = re.compile(r"(\d{4}/\d\d/\d\d)/(?:.*_(\d{8}T\d{4}Z)_)?")
_MOST_PARTITIONS = 900_000
"""Athena refuses a scan of over a million. The rest leaves room for days that begin during the run."""
_DOLLARS_A_BYTE = 5 / (1 << 40)
_DOLLARS_A_GET = 0.0004 / 1000
_DOLLARS_A_LIST = 0.005 / 1000


class _Sample(NamedTuple):
    files: float
    size: float
    first_day: str


@dataclass(frozen=True)
class SourceSurvey:
    tables: list[Table]
    """Each is one scan. A trail that became an organization's has two folders of accounts, and so two."""
    strays: list[str]
    """Keys outside CloudTrail's layout, which no table covers."""
    files: int
    size: float

    @property
    def estimate(self) -> str:
        days = [_days_since(table.first_day) for table in self.tables]
        folders = sum(len(t.accounts) * len(t.regions) * n for t, n in zip(self.tables, days, strict=True))
        scan, requests = self.size * _DOLLARS_A_BYTE, self.files * _DOLLARS_A_GET + folders * _DOLLARS_A_LIST
        accounts = len({account for table in self.tables for account in table.accounts})
        return (
            f"Athena will scan about {self.size / (1 << 30):,.2f} GB in {counted(self.files, 'file')}, of "
            f"{counted(accounts, 'account')} since {min(t.first_day for t in self.tables)}. "
            f"That costs roughly ${scan + requests:,.2f}: ${scan:,.2f} for the scan, and ${requests:,.2f} "
            "for S3's requests. A file that Athena cannot read makes it scan again."
        )


def survey(bucket: Bucket, database: str) -> SourceSurvey:
    found: list[re.Match[str]] = []

    def is_region(folder: str) -> bool:
        found.extend(filter(None, [match := _REGION_FOLDER.fullmatch(folder)]))
        return match is not None

    strays = list(bucket.keys(bucket.prefix.rstrip("/"), unless=is_region))
    with ThreadPoolExecutor(THREADS) as pool:
        samples = list(pool.map(lambda folder: _sample(bucket, folder[0]), found))
    by_root: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for folder, sample in zip(found, samples, strict=True):
        if sample.files:
            by_root[folder[1]].append((folder[2], folder[3], sample.first_day))
    if not by_root and bucket.unread:
        raise Unreadable(bucket.unread[0])
    if not by_root:
        raise GuardianError(
            f"{bucket.url(bucket.prefix)} has no log files of those accounts and days in folders like "
            "ACCOUNT/CloudTrail/REGION/. For Athena, name a folder above the days, such as AWSLogs/."
        )
    tables: list[Table] = []
    for root, folders in by_root.items():
        accounts, regions, days = (sorted(set(each)) for each in zip(*folders, strict=True))
        at_once = max(_MOST_PARTITIONS // (len(regions) * _days_since(days[0])), 1)
        for start in range(0, len(accounts), at_once):
            name = f"{database}.trail_{len(tables) + 1}"
            tables.append(Table(name, bucket.url(root), accounts[start : start + at_once], regions, days[0]))
    return SourceSurvey(tables, strays, round(sum(s.files for s in samples)), sum(s.size for s in samples))


def _sample(bucket: Bucket, folder: str) -> _Sample:
    """A large trail has millions of files, so the first page of each region stands for the rest."""
    page = bucket.call("ListObjectsV2", Prefix=folder, StartAfter=folder + bucket.first_day)
    listed = ((_DATED.match(item["Key"], len(folder)), item["Size"]) for item in page.get("Contents", ()))
    files = [(dated, size) for dated, size in listed if dated]
    if not files:
        return _Sample(0, 0, "")
    if any(item.get("StorageClass") in ("GLACIER", "DEEP_ARCHIVE") for item in page["Contents"]):
        bucket.unread.append(
            f"{bucket.url(folder)} has archived files, which Athena skips. Use a later --since."
        )
    scale = 1.0
    if page.get("IsTruncated"):
        first, last = (
            epoch(dated[2]) if dated[2] else _start(dated[1]) for dated, _ in (files[0], files[-1])
        )
        scale = max((time.time() - first) / ((last - first) or DAY), 1)
    return _Sample(len(files) * scale, sum(size for _, size in files) * scale, files[0][0][1])


def _days_since(day: str) -> int:
    return max(int((time.time() - _start(day)) // DAY), 0) + 1


def _start(day: str) -> float:
    return epoch(day.replace("/", "-"))

"""Reads a trail's log files from S3."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from guardian.model.errors import AwsError, GuardianError
from guardian.model.reading import Aws, pages
from guardian.model.times import iso
from guardian.trail import limits
from guardian.trail.layout import is_log_name
from guardian.trail.stream import CHUNK, read_stream
from guardian.trail.trail import Progress, Scope, Trail, gathering, merge

THREADS = 8
_IN_MEMORY = 4 * limits.MB
_URL = re.compile(r"(?is)s3://([^/]+)/?(.*)")
_OTHER_SERVICE = re.compile(r"(?:^|/)AWSLogs/(?:o-\w+/)?\d{12}/(?!CloudTrail/)[^/]+/$")
_ACCOUNT = re.compile(r"(?:^|/)AWSLogs/(?:o-\w+/)?(\d{12})/")
_DATED = re.compile(r"(?:^|/)[a-z]+(?:-[a-z]+)+-\d+/(\d{4}/(?:\d\d/){0,2})$")


def read_s3(aws: Aws, region: str, url: str, scope: Scope, progress: Progress | None = None) -> Trail:
    """Read what lies under `s3://BUCKET/PREFIX`. Progress is in files."""
    bucket = Bucket(aws, region, url, scope)
    keys = list(bucket.keys(bucket.prefix))
    trail = bucket.read(keys, progress)
    is_empty = not (keys or bucket.unread or bucket.has_other_logs)
    return merge([trail, Trail(problems=(f"{url} holds no log files.",) if is_empty else ())])


class Bucket:
    def __init__(self, aws: Aws, region: str, url: str, scope: Scope) -> None:
        if not (parts := _URL.fullmatch(url)):
            raise GuardianError(f"{url!r} names no bucket. Write it like s3://BUCKET/PREFIX.")
        self._aws, self._region, self._scope = aws, region, scope
        self._name, self.prefix = parts[1], parts[2]
        since = scope.since
        self.first_day = "" if since is None else iso(max(since, 0))[:10].replace("-", "/") + "/"
        self.unread: list[str] = []
        self.has_other_logs = False

    def url(self, key: str) -> str:
        return f"s3://{self._name}/{key}"

    def call(self, operation: str, **params: Any) -> dict[str, Any]:
        return self._aws.call("s3", self._region, operation, Bucket=self._name, **params)

    def read(self, keys: list[str], progress: Progress | None = None) -> Trail:
        """The trail also has all that could not be listed."""
        trails = []
        with gathering(self._scope) as scope:
            for done, (key, download) in enumerate(self.downloads(keys), 1):
                try:
                    with download.result() as file:
                        trails.append(read_stream(self.url(key), iter(partial(file.read, CHUNK), b""), scope))
                except AwsError as error:
                    self.unread.append(f"{self.url(key)} was not read: {error}")
                if progress:
                    progress(done, len(keys))
        return merge([*trails, Trail(unread=_capped(self.unread, self.url(self.prefix)))])

    def keys(self, prefix: str, unless: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
        """`unless` is asked about each folder that would be opened."""
        keys, folders = self.listing(prefix, by_folder=True)
        # `logs` means that file or folder where there is one, and not also `logs-old`.
        if prefix in keys:
            keys, folders = [prefix], []
        elif f"{prefix}/" in folders:
            keys, folders = [], [f"{prefix}/"]
        yield from filter(_is_log, keys)
        pending = folders[::-1]
        while pending:
            folder = pending.pop()
            dated = _DATED.search(folder)
            # A file is filed under the day of its delivery, which is never before its events.
            is_older = dated and dated[1] < self.first_day[: len(dated[1])]
            owner = _ACCOUNT.search(folder)
            if is_older or (self._scope.accounts and owner and owner[1] not in self._scope.accounts):
                self.has_other_logs = True
            elif is_log_name(folder.split("/")[-2]) and not (_OTHER_SERVICE.search(folder) or unless(folder)):
                is_all_recent = dated is not None and dated[1] >= self.first_day
                keys, folders = self.listing(folder, by_folder=not is_all_recent)
                yield from filter(_is_log, keys)
                pending += folders[::-1]

    def downloads(self, keys: list[str]) -> Iterator[tuple[str, Future[IO[bytes]]]]:
        """In order, and only a few ahead of the reader."""
        ahead: deque[tuple[str, Future[IO[bytes]]]] = deque()
        with ThreadPoolExecutor(THREADS) as pool:
            for key in keys:
                ahead.append((key, pool.submit(self._download, key)))
                if len(ahead) > 2 * THREADS:
                    yield ahead.popleft()
            yield from ahead

    def listing(self, prefix: str, *, by_folder: bool) -> tuple[list[str], list[str]]:
        params = {"Bucket": self._name, "Prefix": prefix} | ({"Delimiter": "/"} if by_folder else {})
        keys: list[str] = []
        folders: list[str] = []
        try:
            for page in pages(self._aws, "s3", self._region, "ListObjectsV2", **params):
                keys += (item["Key"] for item in page.get("Contents", ()))
                folders += (item["Prefix"] for item in page.get("CommonPrefixes", ()))
        except AwsError as error:
            self.unread.append(f"{self.url(prefix)} was not listed in full: {error}")
        return keys, folders

    def _download(self, key: str) -> IO[bytes]:
        body = self.call("GetObject", Key=key)["Body"]
        file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - the reader closes it
        try:
            with closing(body):
                copyfileobj(body, file)
        except Exception as error:  # The body raises the SDK's own errors, which share no base class.
            file.close()
            raise AwsError("s3:GetObject", type(error).__name__, str(error)) from error
        file.seek(0)
        return file


def _is_log(key: str) -> bool:
    return is_log_name(key.rpartition("/")[2])


def _capped(unread: list[str], url: str) -> tuple[str, ...]:
    more = len(unread) - limits.PROBLEMS_NAMED
    rest = [f"{more:,} more files or folders under {url} were not read."] if more > 0 else []
    return (*unread[: limits.PROBLEMS_NAMED], *rest)

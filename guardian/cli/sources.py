"""What `guardian replay` was told to read."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import typer

from guardian.cli.output import warn
from guardian.cli.progress import progress_bar
from guardian.model.errors import GuardianError
from guardian.model.times import iso

if TYPE_CHECKING:
    from guardian.settings import Settings
    from guardian.trail.athena import AthenaRun
    from guardian.trail.trail import Sink, Trail, Wanted


class AthenaOptions(NamedTuple):
    results: str
    workgroup: str | None
    is_approved: bool


@dataclass(frozen=True)
class Sources:
    paths: list[str]
    history: float | None
    since: float | None
    accounts: tuple[str, ...]
    athena: AthenaOptions | None = None

    def __post_init__(self) -> None:
        if not self.paths and self.history is None:
            raise GuardianError("Name the files or folders to replay, or use --history 7d.")
        if self.athena and not self._buckets:
            raise GuardianError("--athena filters a trail in S3. Name one, like s3://BUCKET/AWSLogs/.")

    @property
    def _buckets(self) -> list[str]:
        return [path for path in self.paths if path.startswith("s3://")]

    @property
    def limits(self) -> str:
        """Goes on from "no records"."""
        of = f" of {' or '.join(self.accounts)}" if self.accounts else ""
        return of + (f" since {iso(self.since)}" if self.since else "")

    def athena_runs(self, settings: "Settings", wanted: "Wanted", sink: "Sink | None") -> list["AthenaRun"]:
        """It lists the buckets, and runs nothing."""
        if not self.athena:
            return []
        from guardian.aws import BotoAws
        from guardian.trail.athena import AthenaRun
        from guardian.trail.trail import Scope

        aws, scope = BotoAws(region=settings.home_region), Scope(wanted, self.since, self.accounts, sink)
        results, workgroup, _ = self.athena
        runs = [AthenaRun(aws, aws.region, url, scope, results, workgroup) for url in self._buckets]
        warn(run.survey.estimate for run in runs)
        return runs

    def read(self, settings: "Settings", wanted: "Wanted", sink: "Sink | None") -> "Trail":
        from guardian.trail.files import read_paths
        from guardian.trail.trail import Scope, merge

        runs = self.athena_runs(settings, wanted, sink)
        if self.athena and not self.athena.is_approved:
            _ask_for_approval()
        trails = [run.read(lambda line: warn([line])) for run in runs]
        buckets = [] if runs else self._buckets
        scope = Scope(wanted, self.since, self.accounts, sink)
        with progress_bar("Reading") as progress:
            local = [path for path in self.paths if not path.startswith("s3://")]
            trails.append(read_paths(local, scope, progress))
            if buckets or self.history is not None:
                from guardian.aws import BotoAws
                from guardian.trail.bucket import read_s3
                from guardian.trail.history import read_history

                aws = BotoAws(region=settings.home_region)
                trails += [read_s3(aws, aws.region, url, scope, progress) for url in buckets]
                if self.history is not None:
                    regions, since = settings.watched_regions(aws.region), max(self.history, self.since or 0)
                    recent = Scope(wanted, since, self.accounts, sink)
                    trails.append(read_history(aws, regions, recent, progress))
        return merge(trails)


def _ask_for_approval() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise GuardianError("Nothing was run. Add --yes to accept that cost.")
    with suppress(typer.Abort):
        if typer.confirm("Run it?", err=True):
            return
    raise GuardianError("Nothing was run.")

"""Does the account have workloads in a region that the settings forgot?"""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse

from guardian import services
from guardian.aws.install import DEAD_LETTER_QUEUE
from guardian.engine.regions import Regions, is_closed
from guardian.model.errors import AwsError
from guardian.model.reading import Aws
from guardian.ops.checks import Diagnosis
from guardian.settings import Settings

_THREADS = 8
_BYSTANDERS = {"cloudformation", "cloudwatch", "events", "s3", "sns"}
"""Inspector's rules, CDK's bootstrap stack and bucket, and Guardian's forwarding are in unused regions."""
_NOT_THE_USERS = re.compile(rf":function:aws-controltower-|:{DEAD_LETTER_QUEUE}$")


def check(aws: Aws, home: str, settings: Settings) -> Diagnosis:
    regions = Regions(aws, home, is_everywhere=True)
    others = sorted(regions.enabled() - set(settings.watched_regions(home)))
    watched = services.enabled(settings.services)
    kinds = [
        k for it in watched if not it.is_global and it.name not in _BYSTANDERS for k in it.kinds if k.workload
    ]
    failures: list[AwsError] = []

    def workload_in(region: str) -> str | None:
        for discover in filter(None, (kind.discover for kind in kinds)):
            try:
                if arn := next(filterfalse(_NOT_THE_USERS.search, discover(aws, region)), None):
                    return arn
            except AwsError as error:
                if is_closed(error, is_named=False):
                    regions.close(region, error, is_named=False)
                    return None
                failures.append(error)
        return None

    with ThreadPoolExecutor(_THREADS) as pool:
        found = {
            region: arn for region, arn in zip(others, pool.map(workload_in, others), strict=True) if arn
        }
    if found:
        listed = ", ".join(f'"{region}"' for region in found)
        detail = [
            f"{region} is not watched, and has workloads such as {arn}." for region, arn in found.items()
        ]
        fix = f"Set `regions = [{listed}]` in guardian.toml, or `regions = []` to leave them out, and deploy."
        return Diagnosis("failed", "\n".join(detail), fix)
    if failures:
        raise failures[0]
    if closed := list(regions.closed()):
        return Diagnosis("warning", " ".join(closed), "Set `regions` to those that you use, and deploy.")
    return Diagnosis("ok", "No other enabled region has workloads.")

"""Evidence of use: a resource's traffic, and a store's age and size. It reads no item, object or message."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from guardian.model.arns import GLOBAL_REGION, Arn, is_arn
from guardian.model.errors import Unreadable
from guardian.model.reading import Aws, pages, surprises_as_unknown
from guardian.model.stores import Contents, Weighed
from guardian.model.times import DAY, MINUTE, epoch
from guardian.model.traits import KeepsData
from guardian.services import stores
from guardian.services.stores import DataStore

READ_METRICS = "cloudwatch:GetMetricData"
_PERIOD = 5 * MINUTE
_LOOKING_BACK = 3 * DAY
"""S3 counts a bucket's objects once a day, and tells it a day later."""
_MOST_METRICS = 500
_THREADS = 8


class _Metrics(NamedTuple):
    """Each is a namespace after `AWS/`, a slash and a name. Spaces separate them."""

    dimensions: Mapping[str, str]
    uses: str = ""
    writes: str = ""
    size: str = ""


_METRICS = {
    "dynamodb:table/": _Metrics(
        {"TableName": "{name}"}, "DynamoDB/ConsumedReadCapacityUnits", "DynamoDB/ConsumedWriteCapacityUnits"
    ),
    "rds:db:": _Metrics({"DBInstanceIdentifier": "{name}"}, "RDS/DatabaseConnections"),
    "rds:cluster:": _Metrics(
        {"DBClusterIdentifier": "{name}"},
        "RDS/DatabaseConnections DocDB/DatabaseConnections Neptune/TotalRequestsPerSec",
    ),
    "redshift:cluster:": _Metrics({"ClusterIdentifier": "{name}"}, "Redshift/DatabaseConnections"),
    "s3:": _Metrics({"BucketName": "{name}", "StorageType": "AllStorageTypes"}, size="S3/NumberOfObjects"),
    "elasticfilesystem:file-system/": _Metrics(
        {"FileSystemId": "{name}"}, "EFS/ClientConnections", "EFS/DataWriteIOBytes"
    ),
    "fsx:file-system/": _Metrics({"FileSystemId": "{name}"}, "FSx/DataReadBytes", "FSx/DataWriteBytes"),
    "ec2:volume/": _Metrics({"VolumeId": "{name}"}, "EBS/VolumeReadOps", "EBS/VolumeWriteOps"),
    "es:domain/": _Metrics(
        {"DomainName": "{name}", "ClientId": "{account}"},
        "ES/SearchRate",
        "ES/IndexingRate",
        "ES/SearchableDocuments",
    ),
    "cognito-idp:userpool/": _Metrics({}),  # Its metrics are kept by app client.
    "sqs:": _Metrics({"QueueName": "{name}"}, "SQS/NumberOfMessagesReceived", "SQS/NumberOfMessagesSent"),
    "kinesis:stream/": _Metrics(
        {"StreamName": "{name}"}, "Kinesis/GetRecords.Records", "Kinesis/IncomingRecords"
    ),
    "sns:": _Metrics({"TopicName": "{name}"}, "SNS/NumberOfMessagesPublished"),
    "lambda:function:": _Metrics({"FunctionName": "{name}"}, "Lambda/Invocations"),
    "states:stateMachine:": _Metrics({"StateMachineArn": "{arn}"}, "States/ExecutionsStarted"),
}


def actions(of: Collection[DataStore]) -> list[str]:
    gets = ((store, get) for store in of for get in (store.get, store.backups_get) if get)
    named = (f"{store.service}:{get.operation}" for store, get in gets)
    return [READ_METRICS, *(each.replace("s3:ListBuckets", "s3:ListAllMyBuckets") for each in named)]


def can_read(arn: str) -> bool:
    return _metrics_of(arn) is not None


def read(aws: Aws, region: str, arns: Collection[str], at: float) -> dict[str, Weighed]:
    """For each ARN of one region that `can_read` takes: how it stood at that time. It never raises."""
    known = list(dict.fromkeys(filter(can_read, arns)))
    with ThreadPoolExecutor(_THREADS, "guardian-evidence") as pool:
        described = dict(zip(known, pool.map(lambda arn: _described(aws, region, arn), known), strict=True))
    try:
        traffic = measured(aws, region, known, at)
    except Unreadable as error:
        return {arn: Weighed(contents, (*errors, error)) for arn, (contents, errors) in described.items()}
    return {arn: Weighed(traffic[arn] | contents, errors) for arn, (contents, errors) in described.items()}


def keeps_data(
    arn: str,
    recover: Callable[[str, Contents], str],
    left: Callable[[Aws, str, float], Contents] = lambda *_: Contents(),
    actions: tuple[str, ...] = (),
) -> KeepsData:
    """`arn` is a `DataStore`'s. `left` reads the copy that a delete has left, and needs `actions`."""

    def read_one(aws: Aws, arn: str, at: float) -> Weighed:
        return read(aws, Arn.parse(arn).region, [arn], at)[arn]

    def read_gone(aws: Aws, arn: str, at: float) -> Weighed:
        try:
            with surprises_as_unknown("read backups"):
                return Weighed(measured(aws, Arn.parse(arn).region, [arn], at)[arn] | left(aws, arn, at))
        except Unreadable as error:
            return Weighed(Contents(), (error,))

    [store] = (each for each in stores.STORES if each.arn == arn)
    return KeepsData(store.unit, read_one, read_gone, (READ_METRICS, *actions), recover)


def _described(aws: Aws, region: str, arn: str) -> Weighed:
    if (store := stores.of_arn(arn)) is None:
        return Weighed(Contents())
    parts, name, contents = Arn.parse(arn), store.name(arn), Contents()
    # Anywhere else, ListBuckets gives the time of a bucket's last change as that of its creation.
    where = parts.region or GLOBAL_REGION.get(parts.partition, region)
    names = {"name": name, "region": where, "account": parts.account}
    try:
        with surprises_as_unknown(f"read {store.noun}"):
            for get in filter(None, (store.get, store.backups_get)):
                described = get.describe(aws, store.client or store.service, names)
                if described and "Buckets" in described:  # S3 gives a bucket's age only in a list.
                    described = next((each for each in described["Buckets"] if each["Name"] == name), None)
                contents |= store.shown(described)
    except Unreadable as error:
        return Weighed(contents, (error,))
    return Weighed(contents)


@surprises_as_unknown("read metrics")
def measured(aws: Aws, region: str, arns: list[str], at: float) -> dict[str, Contents]:
    """What the metrics alone show. Raises `Unreadable`."""
    found = dict.fromkeys(arns, Contents(is_measured=True))
    window = {
        "StartTime": datetime.fromtimestamp(at - _LOOKING_BACK, UTC),
        "EndTime": datetime.fromtimestamp(at + _PERIOD, UTC),
    }
    wanted = [(arn, *each) for arn in arns for each in _queries(arn)]
    for batch in (wanted[start : start + _MOST_METRICS] for start in range(0, len(wanted), _MOST_METRICS)):
        queries = [{"Id": f"m{number}", "MetricStat": stat} for number, (_, _, stat) in enumerate(batch)]
        points: dict[int, list[tuple[float, float]]] = {}
        for page in pages(aws, "cloudwatch", region, "GetMetricData", MetricDataQueries=queries, **window):
            for result in page["MetricDataResults"]:
                if result["StatusCode"] not in ("Complete", "PartialData"):
                    raise Unreadable(f"{READ_METRICS}: {result['StatusCode']}")
                shown = zip(map(epoch, result["Timestamps"]), result["Values"], strict=True)
                points.setdefault(int(result["Id"][1:]), []).extend(each for each in shown if each[0] <= at)
        for number, (arn, role, _) in enumerate(batch):
            found[arn] = _with(found[arn], role, points.get(number, []), at)
    return found


def _with(contents: Contents, role: str, points: list[tuple[float, float]], at: float) -> Contents:
    if role == "size":
        return replace(contents, count=int(max(points)[1])) if points else contents
    # An idle table's metrics have datapoints too, of zero.
    last = max((when for when, value in points if value > 0 and when > at - DAY - _PERIOD), default=None)
    if last is None:
        return contents
    written_at = last if role == "writes" else contents.written_at
    return replace(contents, used_at=max(last, contents.used_at or 0), written_at=written_at)


def _queries(arn: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the field of `_Metrics` that names it."""
    found = _metrics_of(arn)
    assert found, "only what `can_read` takes has metrics"
    metrics, name = found
    names = {"name": name, "arn": arn, "account": Arn.parse(arn).account}
    dimensions = [
        {"Name": key, "Value": value.format_map(names)} for key, value in metrics.dimensions.items()
    ]
    for role in ("uses", "writes", "size"):
        for namespace, _, metric in (each.partition("/") for each in getattr(metrics, role).split()):
            which = {"Namespace": f"AWS/{namespace}", "MetricName": metric, "Dimensions": dimensions}
            yield role, {"Metric": which, "Period": _PERIOD, "Stat": "Maximum" if role == "size" else "Sum"}


def _metrics_of(arn: str) -> tuple[_Metrics, str] | None:
    """With its name. A function's version, or a topic's subscription, has none of its own here."""
    tail = "{0.service}:{0.resource}".format(Arn.parse(arn)) if is_arn(arn) else ""
    found = (
        (metrics, tail.removeprefix(start)) for start, metrics in _METRICS.items() if tail.startswith(start)
    )
    return next((each for each in found if not {"/", ":"} & set(each[1])), None)

"""S3 buckets. One uses what it notifies, its key, and each earlier key for the objects that it holds."""

from collections.abc import Iterator
from typing import Any

from guardian.model.advice import Advice, Harm
from guardian.model.arns import Arn, partition_of
from guardian.model.calls import Call
from guardian.model.commands import ApiCall
from guardian.model.facts import ATTACHMENT, KEPT, Cleared, Exists, Ref, Seen, Set
from guardian.model.findings import Rule
from guardian.model.kinds import Hints, Reading, last_segment
from guardian.model.reading import Aws, items
from guardian.model.traits import KnownByName, NeedsAccess, Numerous, Probed
from guardian.services import paths
from guardian.services.declare import (
    CRITICAL,
    WARNING,
    Attachment,
    Fix,
    Loss,
    Reference,
    Resource,
    Service,
    Type,
)
from guardian.services.declare.slots import arn_only, as_seen, refs, slot_with
from guardian.services.kms import KEYS
from guardian.services.lambda_.shapes import INVOKED
from guardian.services.reads import GONE, reading, unless_missing
from guardian.services.remedies import put_settings_back, revive_key
from guardian.services.sns import TOPIC
from guardian.services.sqs import QUEUE

_NOTIFICATION = ATTACHMENT + "notification"
_IN_THE_SDK = {"CloudFunction": "LambdaFunction", "Queue": "Queue", "Topic": "Topic"}
"""CloudTrail records the request's XML, which has older names than the SDK's."""
_UNTOLD = Loss(
    WARNING,
    "The bucket works, but its events are dropped, with no record.",
    Fix(
        "put the notification again with a target that exists. That replaces all of it, so start from this",
        "s3api get-bucket-notification-configuration --bucket {name}",
    ),
    gap_is_harmless=True,
)


_NOTIFIES = Reference(
    "**.LambdaFunctionArn|**.CloudFunction|**.Function|**.QueueArn|**.Queue|**.TopicArn|**.Topic",
    (*INVOKED, QUEUE, TOPIC),
    _UNTOLD,
    find=arn_only,
    slot=ATTACHMENT,
    leads_on=False,
)
_ON_KEY = Reference(
    "**.KMSMasterKeyID",
    KEYS,
    Loss(CRITICAL, "Uploads fail.", gap_is_harmless=True),
    slot="key:",
    follows=True,
)


def _notification(bucket: str, values: object, configuration: dict[str, Any] | None = None) -> list[Set]:
    """`configuration` is the same as the SDK takes it, for putting it back."""
    params = {"Bucket": last_segment(bucket), "NotificationConfiguration": configuration}
    call = (
        ApiCall("s3", "PutBucketNotificationConfiguration", params).as_document() if configuration else None
    )
    held = refs([_NOTIFIES], values, bucket)
    is_set = held or paths.first(configuration, "EventBridgeConfiguration") is not None
    return [Set(_NOTIFICATION, "notification", held, document=call)] if is_set else []


def _keys(near: Arn, values: object) -> list[Set]:
    """A bare id is of a key in the bucket's own region and account, which its ARN does not tell."""
    held = refs([_ON_KEY], values, near)
    kept = (Set(KEPT + ref.arn, ref.arn, (Ref(ref.arn),)) for ref in held)
    return [slot_with(f"{_ON_KEY.slot}default", held), *kept]


def _as_in_the_sdk(xml: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for old, new in _IN_THE_SDK.items():
        for each in paths.tables(xml, f"{old}Configuration"):
            entry: dict[str, Any] = {f"{new}Arn": paths.text(each, old), "Id": paths.text(each, "Id")}
            entry["Events"] = paths.texts(each, "Event") or paths.texts(each, "Event[]")
            if rules := paths.tables(each, "Filter.S3Key.FilterRule"):
                entry["Filter"] = {"Key": {"FilterRules": rules}}
            found.setdefault(f"{new}Configurations", []).append({key: it for key, it in entry.items() if it})
    return found | ({"EventBridgeConfiguration": {}} if paths.every(xml, "EventBridgeConfiguration") else {})


def _notifying(call: Call, bucket: str) -> list[Set] | list[Cleared]:
    xml = paths.first(call.request, "NotificationConfiguration")
    if not isinstance(xml, dict) and xml != "":
        return [Set(_NOTIFICATION, "notification", hidden=True)]
    return _notification(bucket, xml, _as_in_the_sdk(xml)) or [Cleared(_NOTIFICATION)]


def _get(aws: Aws, bucket: str, operation: str, missing: str) -> dict[str, Any] | None:
    """The SDK finds the bucket's region. One of that name in another account is not ours."""
    asked = {"Bucket": last_segment(bucket), "ExpectedBucketOwner": aws.account}
    return unless_missing(lambda: aws.call("s3", "", operation, **asked), missing)


def _read(aws: Aws, arn: str, _: Hints) -> Reading:
    if (reply := _get(aws, arn, "GetBucketNotificationConfiguration", "NoSuchBucket")) is None:
        return GONE
    configuration = {name: value for name, value in reply.items() if name != "ResponseMetadata"}

    def keys() -> Iterator[Seen]:
        found = _get(aws, arn, "GetBucketEncryption", "ServerSideEncryptionConfigurationNotFoundError")
        near = Arn.parse(arn)._replace(account=aws.account)
        if paths.text(found, str(_ON_KEY.path)) and not paths.arn(found, str(_ON_KEY.path)):
            where = _get(aws, arn, "GetBucketLocation", "NoSuchBucket")
            near = near._replace(region=paths.text(where, "LocationConstraint") or "us-east-1")
        return map(as_seen, _keys(near, found))

    shown = map(as_seen, _notification(arn, configuration, configuration))
    return reading(Exists(), shown, {"encryption": keys}, complete=(_NOTIFICATION,))


def _discover(aws: Aws, region: str) -> Iterator[str]:
    for each in items(aws, "s3", region, "ListBuckets", "Buckets", BucketRegion=region, MaxBuckets=10_000):
        yield f"arn:{partition_of(region)}:s3:::{each['Name']}"


def _notified(aws: Aws, bucket: str) -> list[str]:
    reply = _get(aws, bucket, "GetBucketNotificationConfiguration", "NoSuchBucket")
    return [ref.arn for ref in refs([_NOTIFIES], reply, bucket)]


def _advise(harm: Harm) -> Advice:
    if harm.rule is Rule.SETTING_LOST:
        return put_settings_back(harm, "Nothing is told of the bucket's objects any more.", WARNING)
    return revive_key(harm, "The objects that were written with it cannot be read.")


def _planned_keys(bucket: str, values: dict[str, Any]) -> list[Set]:
    return [says for says in _keys(Arn.parse(bucket), values) if says.refs]


def _planned(bucket: str, values: dict[str, Any]) -> list[Set]:
    return [
        *_planned_keys(bucket, values),
        *_notification(bucket, paths.first(values, "NotificationConfiguration")),
    ]


BUCKET = Resource(
    name="bucket",
    arn="s3:::{BucketName|Bucket}",
    workload=True,
    guarded=False,
    traits=(
        KnownByName(),
        Numerous(),
        NeedsAccess("s3.amazonaws.com"),
        Probed(lambda aws, region: ((arn, ()) for arn in _discover(aws, region)), _notified),
    ),
    delete="DeleteBucket",
    calls={
        "CreateBucket": lambda *_: [Exists()],  # In us-east-1 it also succeeds for a bucket that is there.
        "PutBucketNotification": _notifying,
        "PutBucketEncryption DeleteBucketEncryption": lambda call, _: _keys(call.home(), call.request),
    },
    read=_read,
    discover=_discover,
    actions=("s3:GetBucketNotification", "s3:GetEncryptionConfiguration", "s3:GetBucketLocation"),
    discover_actions=("s3:ListAllMyBuckets",),
    references=(_NOTIFIES, _ON_KEY, Reference(None, KEYS, slot=KEPT)),
    advise=_advise,
    types=(
        Type("aws_s3_bucket", slots=_planned),
        Type("AWS::S3::Bucket", slots=_planned),
        Attachment("aws_s3_bucket_notification", "bucket", slots=_notification),
        Attachment("aws_s3_bucket_server_side_encryption_configuration", "bucket", slots=_planned_keys),
        # The CDK and the Serverless Framework set a notification through these.
        Attachment("Custom::S3BucketNotifications", "BucketName", slots=_notification),
        Attachment("Custom::S3", "BucketName", slots=lambda *_: [Set(_NOTIFICATION, "notification")]),
    ),
)

SERVICE = Service(name="s3", kinds=(BUCKET,))

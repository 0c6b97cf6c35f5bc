"""Calls as CloudTrail records them and as EventBridge delivers them."""

import re
import uuid

from guardian.model.arns import partition_of
from guardian.model.times import iso
from testkit.emulator import ACCOUNT
from testkit.shim.wire import service_model, wire_name

_READ = re.compile(r"(Batch)?(Get|List|Describe|Lookup|Head|Query|Scan|Search|Simulate|Check)")
_DATA_EVENT = re.compile(
    r"s3:.*Object|dynamodb:.*Items?$|sqs:.*Message|sns:Publish|lambda:Invoke|sts:"
    r"|events:PutEvents|logs:PutLogEvents|cloudwatch:PutMetricData"
)
_SUFFIXED_APIS = {"20150331", "20170331", "20171031", "20181031"}
_IAM_REGIONS = {"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}
_V2 = re.compile(r"UpdateFunction(Code|Configuration)|(Add|Remove)Permission|(Tag|Untag)Resource")


def is_management_write(call):
    return not _READ.match(call.operation) and not _DATA_EVENT.match(call.action)


def caller_arn(session, account=ACCOUNT, partition="aws"):
    return f"arn:{partition}:sts::{account}:assumed-role/deployer/{session}"


def record_of(call, session, account=ACCOUNT):
    partition = partition_of(call.region)
    issuer = {"type": "Role", "arn": f"arn:{partition}:iam::{account}:role/deployer", "userName": "deployer"}
    # Application Auto Scaling logs under EC2 Auto Scaling's name.
    source = service_model(call.service).signing_name.removeprefix("application-")
    record = {
        "eventVersion": "1.10",
        "userIdentity": {
            "type": "AssumedRole",
            "principalId": f"AROAEXAMPLEDEPLOYER:{session}",
            "accountId": account,
            "arn": caller_arn(session, account, partition),
            "sessionContext": {"sessionIssuer": issuer},
        },
        "eventTime": iso(call.at),
        "eventSource": f"{source}.amazonaws.com",
        "eventName": _event_name(call),
        "awsRegion": _IAM_REGIONS[partition] if call.service == "iam" else call.region,
        "sourceIPAddress": "192.0.2.10",
        "userAgent": call.user_agent,
        "requestParameters": _elements(call, call.model.input_shape, call.params, "Request"),
        "responseElements": _elements(call, call.model.output_shape, call.reply, "Response"),
        "requestID": str(uuid.uuid4()),
        "eventID": str(uuid.uuid4()),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": account,
        "eventCategory": "Management",
    }
    if call.error:
        code = "AccessDenied" if call.error.code == "AccessDeniedException" else call.error.code
        record["errorCode"] = f"Client.{code}" if call.service == "ec2" else code
        record["errorMessage"] = call.error.message
        if code == "AccessDenied":
            record["requestParameters"] = None
    return record


def envelope(detail_type, service, region, at, detail, resources=(), account=ACCOUNT):
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": detail_type,
        "source": f"aws.{service}",
        "account": account,
        "time": iso(at),
        "region": region,
        "resources": list(resources),
        "detail": detail,
    }


def _event_name(call):
    if call.operation == "PutBucketNotificationConfiguration":
        return "PutBucketNotification"
    api = call.model.http["requestUri"][1:11].replace("-", "")
    if call.service != "lambda" or api not in _SUFFIXED_APIS:
        return call.operation
    return call.operation + api + ("v2" if _V2.fullmatch(call.operation) else "")


def _elements(call, shape, value, direction):
    if not value:
        return None
    if call.service == "ec2" and "LaunchTemplate" in call.operation:
        return {call.operation + direction: _logged(shape, value, lower=direction == "Response")}
    if call.service == "s3":
        return _as_xml(shape, value) if direction == "Request" else None
    logged = _logged(shape, value, lower=True)
    is_configuration = call.operation in ("CreateFunction", "UpdateFunctionConfiguration")
    if call.service == "lambda" and (is_configuration or "environment" in logged):
        logged["environment"] = {}  # CloudTrail writes this whether or not there are variables.
    return logged


def _as_xml(shape, value):
    """S3's records repeat the request's XML, in which a list of one is only its item."""
    if shape.type_name == "structure":
        members = ((name, shape.members[name], item) for name, item in value.items())
        return {
            "bucketName" if name == "Bucket" else wire_name(name, inner): _as_xml(inner, item)
            for name, inner, item in members
        }
    if shape.type_name == "list":
        items = [_as_xml(shape.member, item) for item in value]
        return items[0] if len(items) == 1 else items
    return _logged(shape, value, lower=False)


def _logged(shape, value, lower):
    match shape.type_name:
        case "structure" if not shape.is_document_type:
            return {
                name[0].lower() + name[1:] if lower else name: _logged(shape.members[name], item, lower)
                for name, item in value.items()
                if item is not None and shape.members[name].type_name != "blob"
            }
        case "list":
            return [_logged(shape.member, item, lower) for item in value]
        case "map":
            return {key: _logged(shape.value, item, lower) for key, item in value.items()}
        case "timestamp":
            return iso(value.timestamp())
        case "string" if shape.name in ("SecretStringType", "PSParameterValue", "Definition"):
            return "HIDDEN_DUE_TO_SECURITY_REASONS"
    return value

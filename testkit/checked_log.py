"""Writes timelines of events. Every request and reply is checked against botocore's models."""

import json
import uuid

from botocore.validate import validate_parameters

from guardian.model.arns import partition_of
from guardian.model.times import HOUR, epoch, iso
from testkit.emulator import ACCOUNT, REGION
from testkit.shim import trail
from testkit.shim.wire import Call

TERRAFORM = "APN/1.0 HashiCorp/1.0 Terraform/1.11.4 (+https://www.terraform.io) terraform-provider-aws/6.46.0"
_GAP = 2


class CheckedLog:
    """`log.ec2("DeregisterImage", ImageId=...)` adds a call, two seconds after the event before it."""

    def __init__(self, *, account=ACCOUNT, region=REGION):
        self.account, self.region = account, region
        self.session, self.user_agent = "run-1", TERRAFORM
        self.events = []
        self.now = epoch("2026-03-02T09:00:00Z") - _GAP
        """The time of the last event."""
        self._gap, self._refusal = _GAP, None

    def __getattr__(self, service):
        return lambda operation, reply=None, **params: self.call(service, operation, params, reply)

    def arn(self, service, resource):
        region = "" if service == "iam" else self.region
        return f"arn:{partition_of(self.region)}:{service}:{region}:{self.account}:{resource}"

    def after(self, seconds):
        """The next event comes so long after the last."""
        self._gap = seconds
        return self

    def wait(self, seconds=HOUR):
        return self.after(self._gap + seconds)

    def at_once(self):
        return self.wait(-_GAP)

    def forget(self):
        """The log starts here."""
        self.events.clear()

    def refused(self, code, message="No."):
        """AWS rejects the next call."""
        self._refusal = {"errorCode": code, "errorMessage": message}
        return self

    def call(self, service, operation, params, reply=None):
        """Both sides are in the SDK's spelling. Returns CloudTrail's record."""
        error, self._refusal = self._refusal, None
        call = Call(service, self.region, operation, params, user_agent=self.user_agent)
        validate_parameters(params, call.model.input_shape)
        if reply and not error:
            call.reply = reply
            validate_parameters(reply, call.model.output_shape)
        call.at = self.now + self._gap
        record = trail.record_of(call, self.session, self.account) | (error or {})
        record["eventID"] = record["requestID"] = self.fresh_id("call")
        source = record["eventSource"].partition(".")[0]
        self._add("AWS API Call via CloudTrail", source, record["awsRegion"], record)
        return record

    def state(self, service, detail_type, resources=(), **detail):
        """What a service tells EventBridge itself."""
        return self._add(detail_type, service, self.region, detail, resources)

    def service_event(self, service, name, **details):
        """What a service does by itself, as CloudTrail records it. No model describes it."""
        record = {
            "eventVersion": "1.10",
            "userIdentity": {"accountId": self.account, "invokedBy": "AWS Internal"},
            "eventTime": iso(self.now + self._gap),
            "eventSource": f"{service}.amazonaws.com",
            "eventName": name,
            "awsRegion": self.region,
            "userAgent": "AWS Internal",
            "requestParameters": None,
            "responseElements": None,
            "eventID": self.fresh_id("call"),
            "readOnly": True,
            "eventType": "AwsServiceEvent",
            "recipientAccountId": self.account,
            "serviceEventDetails": details,
        }
        return self._add("AWS Service Event via CloudTrail", service, self.region, record)

    def fresh_id(self, of):
        """The same in every run."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{of} {self.account} {self.now} {len(self.events)}"))

    def _add(self, detail_type, service, region, detail, resources=()):
        self.now, self._gap = self.now + self._gap, _GAP
        event = trail.envelope(detail_type, service, region, self.now, detail, resources, self.account)
        self.events.append(event | {"id": self.fresh_id("event")})
        return self.events[-1]

    def idle(self, seconds):
        """The log goes on, with a call that no rule needs."""
        self.after(seconds).s3("PutBucketTagging", Bucket="logs", Tagging={"TagSet": []})

    def end(self):
        """Let the clock run on, as a real log does."""
        self.wait(2 * HOUR).iam("CreateRole", RoleName="unrelated", AssumeRolePolicyDocument="{}")
        return self

    def lines(self):
        return [json.dumps(event, separators=(",", ":")) for event in self.events]

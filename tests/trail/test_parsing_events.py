import subprocess
import sys

import pytest

from guardian.model.calls import Actor, Call
from guardian.trail.records import BadRecord, parse_event
from tests.trail.samples import ROLE, SESSION, START, enveloped, looked_up, record

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
STATE_EVENT = enveloped({"eventName": "SERVICE_DEPLOYMENT_FAILED"}) | {
    "detail-type": "ECS Deployment State Change",
    "source": "aws.ecs",
    "resources": ["arn:aws:ecs:us-east-1:111122223333:service/main/web", 7, "web"],
}


@pytest.mark.parametrize("wrap", [dict, enveloped, looked_up])
def test_every_wrapping_gives_the_same_call(wrap):
    event = record(0, "UpdateFunctionCode20150331v2", "lambda", requestParameters={"functionName": "api"})
    assert parse_event(wrap(event)) == Call(
        id="id-0",
        at=START,
        service="lambda",
        name="UpdateFunctionCode",
        account="111122223333",
        region="us-east-1",
        actor=Actor(principal=ROLE, session=SESSION, source_identity="pipeline", tool="Terraform"),
        request={"functionName": "api"},
    )


def test_a_state_event_is_named_by_its_detail_type_even_if_it_has_an_event_name():
    call = parse_event(STATE_EVENT)
    assert (call.service, call.name, call.is_state_event) == ("ecs", "ECS Deployment State Change", True)
    assert call.request == {"eventName": "SERVICE_DEPLOYMENT_FAILED"}
    assert call.resources == ("arn:aws:ecs:us-east-1:111122223333:service/main/web",)


def test_a_service_event_has_its_details_as_the_request():
    call = parse_event(
        record(
            requestParameters=None,
            serviceEventDetails={"repositoryName": "web"},
            userIdentity={"invokedBy": "ecr.amazonaws.com"},
        )
    )
    assert (call.request, call.actor.principal) == ({"repositoryName": "web"}, "ecr.amazonaws.com")


def test_a_missing_id_is_made_from_the_content_whatever_its_order_or_wrapping():
    event = record(eventID=None)
    same = [event, enveloped(event), looked_up(dict(reversed(event.items())))]
    assert len({parse_event(each).id for each in same}) == 1
    assert parse_event(event).id != parse_event(record(1, eventID=None)).id


@pytest.mark.parametrize("parameters", [None, HIDDEN, [], 3, {"omitted": "true", "reason": "too large"}])
def test_unusable_parameters_are_empty(parameters):
    call = parse_event(record(requestParameters=parameters, responseElements=parameters))
    assert call.request == call.response == {}


@pytest.mark.parametrize("code", ["AccessDenied", HIDDEN, 403, 0, True, ["x"], {"code": "x"}])
def test_any_error_code_marks_the_call_failed(code):
    assert parse_event(record(errorCode=code)).error


def test_an_error_message_alone_marks_the_call_failed_and_an_empty_code_does_not():
    assert parse_event(record(errorMessage="denied")).error == "UnknownError"
    assert parse_event(record(errorCode="", errorMessage=None)).error is None


@pytest.mark.parametrize(
    "time", ["2026-03-02T09:00:00.999Z", "2026-03-02T10:00:00+01:00", "2026-03-02 09:00:00"]
)
def test_times_are_whole_seconds_in_utc(time):
    assert parse_event(record(eventTime=time)).at == START


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("eventTime", "0001-01-01T00:00:00+23:00"),
        ("eventTime", "9999-12-31T23:59:59Z"),
        ("eventTime", "SECRET"),
        ("eventName", ["SECRET"]),
        ("eventSource", HIDDEN),
        ("awsRegion", "SECRET:x"),
        ("recipientAccountId", "SECRET"),
    ],
)
def test_a_refusal_names_the_field_and_not_its_value(field, value):
    with pytest.raises(BadRecord, match=field) as refusal:
        parse_event(record(userIdentity=None) | {field: value})
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("fields", "tool"),
    [
        ({"userAgent": "APN/1.0 HashiCorp/1.0 Terraform/1.9 OpenTofu/1.9.0 aws-sdk-go-v2/1"}, "OpenTofu"),
        ({"userAgent": "APN/1.0 Pulumi/1.0 terraform-provider-aws/dev"}, "Pulumi"),
        ({"userAgent": "cloudformation.amazonaws.com"}, "CloudFormation"),
        ({"userAgent": "AWS Internal", "sessionCredentialFromConsole": "true"}, "console"),
        ({"userAgent": "aws-cli/2.27 botocore/2", "sessionCredentialFromConsole": "true"}, "AWS CLI"),
        ({"userAgent": "Boto3/1.40"}, "boto3"),
        ({"userAgent": "aws-sdk-java/2"}, "AWS SDK"),
        ({"userAgent": "curl/8"}, None),
    ],
)
def test_the_tool_is_recognized(fields, tool):
    assert parse_event(record(**fields)).actor.tool == tool


@pytest.mark.parametrize(
    ("arn", "principal"),
    [
        (SESSION, "arn:aws:iam::111122223333:role/deployer"),
        ("arn:aws:iam::111122223333:user/ci", "arn:aws:iam::111122223333:user/ci"),
    ],
)
def test_without_a_session_issuer_the_principal_comes_from_the_arn(arn, principal):
    assert parse_event(record(userIdentity={"arn": arn})).actor.principal == principal


def spoiled(value, junk):
    yield junk
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: each} for each in spoiled(inner, junk))


@pytest.mark.parametrize("junk", [None, HIDDEN, "", 1.5, True, [], [{}], {}, {"ARN": []}])
def test_junk_in_any_field_gives_a_well_typed_call_or_a_refusal(junk):
    for event in (enveloped(record(resources=[], errorCode="X")), looked_up(record()), STATE_EVENT):
        for broken in spoiled(event, junk):
            try:
                call = parse_event(broken)
            except BadRecord:
                continue
            assert {type(each) for each in (call.id, call.service, call.name, call.account, call.region)} == {
                str
            }
            assert type(call.request) is type(call.response) is dict


def test_handlers_can_parse_without_isal_and_replay_can_read_without_the_sdk():
    script = (
        "import sys, guardian.trail.records; assert 'isal' not in sys.modules;"
        "import guardian.trail.files, guardian.trail.bucket; assert 'botocore' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0

"""Live reads add what a plan does not show."""

import pytest

from testkit.emulator import create_function, create_role
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, attachment, function, policy, role, sample

ROLE, ATTACHMENT = "aws_iam_role.app", "aws_iam_role_policy_attachment.app"
DOCUMENT = '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}'
OTHER = "444455556666"


@pytest.fixture
def live(check, shimmed):
    def run(plan, *options):
        shimmed.forget()
        return check(plan, *options, offline=False)

    return run


def test_a_user_outside_the_state_is_found_by_reading_only(live, shimmed):
    variables = {"Variables": {"PASSWORD": "hunter2"}}
    create_function(shimmed, "batch", create_role(shimmed, "orders-v1"), Environment=variables)
    result = live(sample("safe-offline-role-with-outside-user"))
    [finding] = result["findings"]
    assert (finding["rule"], finding["severity"], finding["when"]) == ("deleted-in-use", "critical", "always")
    assert finding["affected"] == [arn("lambda", "function:batch")]
    assert "function batch, which this state does not manage" in finding["fix"]
    assert (result["status"], result["summary"]["not_checked"], "hunter2" in str(result)) == (1, [], False)
    assert all(call.operation.startswith(("Get", "List", "Describe")) for call in shimmed.calls)


def test_an_alias_on_a_version_that_the_plan_does_not_show_is_found(live, shimmed):
    create_function(shimmed, "app", create_role(shimmed, "old"), Publish=True)
    plan = Plan().replace(ROLE, role("old"), {"name": "new"}, CREATE_FIRST)
    plan.update(
        "aws_lambda_function.app", function("app", "old"), {"role": UNKNOWN}, written={"role": ["local.a"]}
    )
    assert live(plan)["findings"] == []
    shimmed.client("lambda").create_alias(FunctionName="app", Name="live", FunctionVersion="1")
    assert [each["affected"] for each in live(plan)["findings"]] == [[arn("lambda", "function:app:1")]]


def test_only_a_read_shows_whether_a_role_outside_the_state_has_another_policy(live, shimmed):
    iam = shimmed.client("iam")
    create_function(shimmed, "app", create_role(shimmed, "app"))
    iam.create_policy(PolicyName="a", PolicyDocument=DOCUMENT)
    iam.attach_role_policy(RoleName="app", PolicyArn=policy("a"))
    plan = Plan().delete(ATTACHMENT, attachment("app", "a"))
    assert [each["rule"] for each in live(plan)["findings"]] == ["stripped-in-use"]
    iam.put_role_policy(RoleName="app", PolicyName="other", PolicyDocument=DOCUMENT)
    assert live(plan)["findings"] == []


def test_what_was_broken_before_is_not_blamed_on_the_plan(live, shimmed):
    create_function(shimmed, "broken", create_role(shimmed, "gone"))
    shimmed.client("iam").delete_role(RoleName="gone")
    create_role(shimmed, "app")
    plan = (
        Plan()
        .delete(ROLE, role("app"))
        .update("aws_lambda_function.a", function("broken", "gone"), {"timeout": 9})
    )
    assert live(plan)["findings"] == []


@pytest.mark.parametrize(
    "name",
    [
        "safe-first-publish",
        "publish-leaves-concurrency",
        "stale-release-from-state",
        "safe-only-policy-swapped",
    ],
)
def test_a_plan_that_can_harm_no_outside_user_makes_no_call(live, shimmed, name):
    assert (live(sample(name), "--fail-on=never")["status"], shimmed.calls) == (0, [])


def test_only_what_can_reach_the_target_is_read(live, shimmed):
    live(sample("safe-config-created-first"))
    assert {call.service for call in shimmed.calls} == {"sts", "sagemaker"}


def test_a_failed_read_is_never_no_harm(live, shimmed):
    create_role(shimmed, "app")
    shimmed.deny("lambda:ListFunctions")
    result = live(Plan().delete(ROLE, role("app")))
    [entry] = result["summary"]["not_checked"]
    assert (result["status"], entry["address"], entry["why"]) == (3, ROLE, "failed-read")
    assert "lambda:ListFunctions" in entry["reason"]


def test_what_the_plan_shows_is_still_found_without_credentials(live, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    harmful = sample("user-holds-a-literal-arn")
    assert live(harmful, "--fail-on", "critical")["status"] == 1
    result = live(harmful, "--fail-on", "never")
    assert (result["status"], len(result["findings"]), "--offline" in result["err"]) == (3, 1, True)


def test_an_aliased_provider_adds_its_region(live, shimmed):
    create_function(shimmed, "far", create_role(shimmed, "app"), region="us-west-2")
    plan = Plan().delete(ROLE, role("app"))
    plan.keep("aws_sqs_queue.far", {"arn": arn("sqs", "jobs", "us-west-2"), "name": "jobs"})
    assert [each["affected"] for each in live(plan)["findings"]] == [
        [arn("lambda", "function:far", "us-west-2")]
    ]


def test_another_account_is_read_through_the_read_role(live, shimmed, monkeypatch):
    monkeypatch.delenv("MOTO_ACCOUNT_ID")  # It makes moto one account, whoever calls.
    create_function(shimmed, "ours", create_role(shimmed, "app"))
    plan = Plan().delete(ROLE, role("app", arn=arn("iam", "role/app", account=OTHER)))
    result = live(plan)
    assert (result["status"], "--read-role" in result["summary"]["not_checked"][0]["reason"]) == (3, True)
    result = live(plan, "--read-role", "arn:aws:iam::{account}:role/reader")
    assert (result["status"], result["findings"], result["summary"]["not_checked"]) == (0, [], [])


def test_a_mapping_outside_the_state_is_left_on_the_stream_of_a_table_that_is_replaced(live, shimmed):
    made = shimmed.client("dynamodb").create_table(
        TableName="orders",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"},
    )["TableDescription"]
    create_function(shimmed, "reader")
    shimmed.client("lambda").create_event_source_mapping(
        FunctionName="reader", EventSourceArn=made["LatestStreamArn"], StartingPosition="LATEST"
    )
    table = {
        "arn": made["TableArn"],
        "name": "orders",
        "stream_enabled": True,
        "stream_arn": made["LatestStreamArn"],
    }
    plan = Plan().replace("aws_dynamodb_table.a", table, {"stream_arn": UNKNOWN})
    assert [(each["rule"], each["severity"]) for each in live(plan)["findings"]] == [
        ("left-behind", "critical")
    ]


def test_a_rule_outside_the_state_loses_an_alias_of_a_function_that_is_deleted(live, shimmed):
    create_function(shimmed, "app", Publish=True)
    alias = shimmed.client("lambda").create_alias(FunctionName="app", Name="live", FunctionVersion="1")
    shimmed.client("events").put_rule(Name="hourly", ScheduleExpression="rate(1 hour)")
    shimmed.client("events").put_targets(Rule="hourly", Targets=[{"Id": "a", "Arn": alias["AliasArn"]}])
    [finding] = live(Plan().delete("aws_lambda_function.app", function("app", "app")))["findings"]
    assert finding["affected"] == [arn("events", "rule/hourly")]


def test_a_function_that_comes_back_loses_a_permission_that_another_state_gave_it(live, shimmed):
    create_function(shimmed, "app")
    given = {
        "function_name": "app",
        "statement_id": "s3",
        "action": "lambda:InvokeFunction",
        "principal": "s3.amazonaws.com",
    }
    shimmed.client("lambda").add_permission(
        **{name.title().replace("_", ""): it for name, it in given.items()}
    )

    def replaced():
        return Plan().replace("aws_lambda_function.app", function("app", "app"), {"package_type": "Image"})

    [finding] = live(replaced())["findings"]
    assert (finding["rule"], "not in this state" in finding["fix"]) == ("setting-lost", True)
    assert live(replaced().replace("aws_lambda_permission.s3", given))["findings"] == []

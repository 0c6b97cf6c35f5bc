"""setting-lost: permissions, mappings and scaling that a replacement takes along."""

import pytest

from guardian.model.times import HOUR
from testkit.account_log import QUEUE, QUEUE_URL, UUID
from testkit.container_log import FUNCTION, SERVICE
from testkit.verdicts import brief, watched

MINUTE = 60


def lost(arn, status="open"):
    return [("setting-lost", arn, status)]


def permit(log, statement="uploads", bucket="uploads", **more):
    allowed = {"Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com", **more}
    source = f"arn:aws:s3:::{bucket}"
    log.lambda_("AddPermission", FunctionName="api", StatementId=statement, SourceArn=source, **allowed)
    return log


@pytest.fixture
def permitted(log):
    return permit(log.running_api()).wait(5 * HOUR)


@pytest.mark.parametrize(("minutes", "expected"), [(14, []), (16, lost(FUNCTION, "resolved"))])
def test_a_permission_has_15_minutes_to_come_back_under_any_id(permitted, both, minutes, expected):
    permit(permitted.replace_function().wait(minutes * MINUTE), "terraform-2026")
    assert brief(both(permitted)) == expected


def test_a_permission_for_another_source_is_not_the_same(permitted, both):
    permit(permitted.replace_function(), bucket="other")
    (finding,) = both(permitted)
    assert (finding["severity"], "--source-arn arn:aws:s3:::uploads" in finding["fix"]) == ("critical", True)


@pytest.mark.parametrize(("minutes", "expected"), [(59, lost(FUNCTION)), (61, [])])
def test_only_a_return_within_an_hour_is_a_replacement(permitted, both, minutes, expected):
    assert brief(both(permitted.replace_function(after=minutes * MINUTE))) == expected


def test_a_permission_that_a_caller_removed_is_not_lost(permitted, both):
    permitted.lambda_("RemovePermission", FunctionName="api", StatementId="uploads")
    assert both(permitted.at_once().replace_function()) == []


def test_it_is_resolved_when_the_function_goes(permitted, both):
    permitted.replace_function().wait().lambda_("DeleteFunction", FunctionName="api")
    assert brief(both(permitted)) == lost(FUNCTION, "resolved")


def test_a_read_shows_a_permission_whose_event_was_lost(permitted):
    permit(permitted.replace_function(), "again")
    assert watched(permitted, lost=lambda event: "again" in str(event)) == []


@pytest.mark.parametrize("is_alias_deleted", [False, True])
def test_a_permission_on_an_alias_goes_with_that_alias(log, replay, is_alias_deleted):
    log.running_api().point("$LATEST", "CreateAlias")
    permit(log, Qualifier="live").wait()
    if is_alias_deleted:
        log.lambda_("DeleteAlias", FunctionName="api", Name="live")
    assert brief(replay(log.replace_function())) == ([] if is_alias_deleted else lost(FUNCTION))


def test_a_permission_with_a_token_is_neither_stored_nor_put_back_without_it(log, replay):
    permit(log.running_api(), EventSourceToken="hunter2").wait()
    (finding,) = replay(log.replace_function())
    assert ("add-permission" in finding["fix"], "hunter2" in str(finding)) == (False, False)


def replace_queue(log):
    log.sqs("DeleteQueue", QueueUrl=QUEUE_URL)
    log.wait(55).sqs("CreateQueue", QueueName="jobs")
    return log


@pytest.mark.parametrize("replaced", [QUEUE, FUNCTION])
def test_only_a_read_shows_the_mapping_that_lambda_disabled(log, replay, replaced):
    log.running_api().make_mapping()
    replace_queue(log) if replaced == QUEUE else log.replace_function()
    assert replay(log) == []
    (finding,) = watched(log)
    assert (brief([finding]), finding["severity"]) == (lost(replaced), "critical")
    assert f"--enabled --uuid {UUID}" in finding["fix"]


@pytest.mark.parametrize(("minutes", "expected"), [(1, []), (60, lost(QUEUE, "resolved"))])
def test_enabling_the_mapping_mends_it(log, minutes, expected):
    replace_queue(log.running_api().make_mapping()).wait(minutes * MINUTE)
    log.lambda_("UpdateEventSourceMapping", UUID=UUID, Enabled=True)
    assert brief(watched(log)) == expected


def test_a_mapping_that_a_caller_disabled_is_not_lost(log):
    log.running_api().make_mapping().lambda_("UpdateEventSourceMapping", UUID=UUID, Enabled=False)
    assert watched(replace_queue(log)) == []


@pytest.fixture
def scaled(log):
    log.push(1, "r1")
    log.running_service().scaling("RegisterScalableTarget", MinCapacity=2, MaxCapacity=4)
    log.scaling("PutScalingPolicy", PolicyName="load", PolicyType="StepScaling")
    log.wait().scaling("RegisterScalableTarget", MaxCapacity=9)
    log.wait().ecs("DeleteService", cluster="main", service="web")
    return log


def test_scaling_is_put_back_as_its_calls_together_left_it(scaled, both):
    scaled.wait(5 * MINUTE).create_service()
    (finding,) = both(scaled)
    assert (finding["severity"], "--max-capacity 9 --min-capacity 2" in finding["fix"]) == ("warning", True)


@pytest.mark.parametrize("are_bounds_known", [True, False])
def test_suspending_scaling_leaves_its_bounds(log, replay, are_bounds_known):
    log.running_service()
    if are_bounds_known:
        log.scaling("RegisterScalableTarget", MinCapacity=2, MaxCapacity=20)
    log.wait().scaling("RegisterScalableTarget", SuspendedState={"DynamicScalingInSuspended": True})
    log.wait().ecs("DeleteService", cluster="main", service="web")
    log.wait(5 * MINUTE).create_service()
    fix = replay(log)[0]["fix"]
    assert ("--max-capacity 20 --min-capacity 2" if are_bounds_known else "must come from your code") in fix
    assert ("register-scalable-target" in fix) == are_bounds_known


def test_the_target_alone_does_not_bring_its_policy_back(scaled, both):
    scaled.wait(5 * MINUTE).create_service()
    scaled.scaling("RegisterScalableTarget", MinCapacity=1, MaxCapacity=2)
    assert both(scaled)[0]["title"].endswith("lost its scaling policy load")


@pytest.mark.parametrize(("by", "expected"), [("deployer", []), ("AWSServiceRoleForECS", lost(SERVICE))])
def test_deregistering_after_the_delete_gives_it_up_unless_aws_did_that(scaled, replay, by, expected):
    issuer = scaled.scaling("DeregisterScalableTarget")["userIdentity"]["sessionContext"]["sessionIssuer"]
    issuer["arn"] = issuer["arn"].replace("deployer", by)
    scaled.wait(5 * MINUTE).create_service()
    assert brief(replay(scaled)) == expected


def test_a_mapping_that_a_caller_disables_while_its_queue_is_gone_is_not_lost(log):
    log.running_api().make_mapping().sqs("DeleteQueue", QueueUrl=QUEUE_URL)
    log.lambda_("UpdateEventSourceMapping", UUID=UUID, Enabled=False)
    log.sqs("CreateQueue", QueueName="jobs")
    assert watched(log) == []


def test_a_mapping_that_lambda_left_enabled_is_not_lost(log, monkeypatch):
    monkeypatch.setattr("testkit.recorded.lambda_.Lambda.lose", lambda *_: None)
    assert watched(replace_queue(log.running_api().make_mapping())) == []


def test_the_finding_blames_the_delete_and_names_the_mapping_in_words(log):
    replace_queue(log.running_api().make_mapping())
    log.events[-2]["detail"]["userAgent"] = "aws-cli/2.0"
    (finding,) = watched(log)
    assert finding["title"] == "Queue jobs was recreated, and lost its mapping of queue jobs to function api"
    assert finding["actor"]["tool"] == "AWS CLI"


def test_a_permission_that_a_caller_gives_up_afterwards_is_no_longer_lost(permitted, replay):
    permitted.replace_function().wait().lambda_("RemovePermission", FunctionName="api", StatementId="other")
    assert brief(replay(permitted)) == lost(FUNCTION)
    permitted.lambda_("RemovePermission", FunctionName="api", StatementId="uploads")
    assert [each["resolution"] for each in replay(permitted)] == [
        "RemovePermission on function api ended it."
    ]


def test_the_title_counts_only_the_settings_that_are_still_missing(permitted, replay):
    for name in ("audit", "backups", "reports"):
        permit(permitted, name, name)
    permit(permitted.wait().replace_function(), "audit", "audit").wait()
    assert replay(permitted)[0]["title"].endswith(" and 2 other settings")
    (finding,) = replay(permit(permitted, "backups", "backups"))
    assert (finding["title"].endswith(" and 1 other setting"), finding["fix"].count("add-permission")) == (
        True,
        2,
    )


def test_it_is_the_delete_that_ends_it_when_the_function_goes(permitted, replay):
    permitted.replace_function().wait().lambda_("DeleteFunction", FunctionName="api")
    assert [each["resolution"] for each in replay(permitted)] == ["DeleteFunction on function api ended it."]


def test_a_lost_permission_is_reported_though_a_mapping_beside_it_is_only_in_doubt(permitted, replay):
    (finding,) = replay(permitted.make_mapping().replace_function())
    assert ("mapping" in finding["title"], "other setting" in finding["title"]) == (False, False)


def test_a_mapping_on_an_alias_is_lost_with_its_function(log):
    log.running_api().point("$LATEST", "CreateAlias")
    log.make_mapping("api:live").replace_function().point("$LATEST", "CreateAlias")
    assert brief(watched(log)) == lost(FUNCTION)


def test_a_mapping_that_had_left_for_another_function_is_not_lost(log):
    log.running_api().make_mapping()
    moved = {"UUID": UUID, "EventSourceArn": QUEUE, "FunctionArn": f"{FUNCTION}-v2"}
    log.lambda_("UpdateEventSourceMapping", moved, UUID=UUID, FunctionName="api-v2")
    log.wait(10 * MINUTE).replace_function()
    assert [each for each in watched(log) if each["rule"] == "setting-lost"] == []


def test_a_mapping_that_was_once_disabled_and_enabled_again_can_be_lost(log):
    log.running_api().make_mapping()
    for is_enabled in (False, True):
        log.lambda_("UpdateEventSourceMapping", UUID=UUID, Enabled=is_enabled)
        log.wait(5 * MINUTE)
    assert brief(watched(replace_queue(log))) == lost(QUEUE)


def test_a_mapping_that_lambda_had_disabled_before_is_not_lost_again(log):
    replace_queue(replace_queue(log.running_api().make_mapping()).wait(5 * HOUR))
    assert [each["status"] for each in watched(log)] == ["resolved"]

"""Users that no alias, node group or deployment shows."""

import pytest

from guardian.engine.observe import observe
from guardian.model.times import HOUR
from testkit.account_log import BASIC, CLUSTER, UUID, allowing, role
from testkit.container_log import FUNCTION, SERVICE, arn
from testkit.recorded.watching import Watch
from testkit.verdicts import brief, deleted, watched

PROVIDER = arn("iam", "oidc-provider/oidc.example.com")
WEB = {"cluster": "main", "service": "web"}


def leave_the_old_role(log):
    log.make_role("new")
    log.zipped("UpdateFunctionConfiguration", runs_as="new", Role=role("new"))
    log.wait().drop_role("api")


def test_a_mapping_on_any_source_keeps_its_version_live(log, both):
    log.running_api().zipped("PublishVersion", "1")
    leave_the_old_role(log.make_mapping("api:1", arn("kinesis", "stream/clicks")))
    (finding,) = both(log)
    assert (finding["affected"], finding["severity"]) == ([f"{FUNCTION}:1"], "critical")
    assert f"--uuid {UUID} --function-name api:NEW_VERSION" in finding["fix"]


@pytest.mark.parametrize("end", ["disable", "delete the function"])
def test_a_version_does_not_run_for_a_disabled_mapping_or_without_its_function(log, both, end):
    log.running_api().zipped("PublishVersion", "1")
    log.make_mapping("api:1")
    if end == "disable":
        log.lambda_("UpdateEventSourceMapping", UUID=UUID, Enabled=False)
        leave_the_old_role(log)
    else:
        log.lambda_("DeleteFunction", FunctionName="api")
        log.drop_role("api")
    assert role("api") not in [finding["resource"] for finding in both(log)]


@pytest.mark.parametrize("is_published_again", [False, True])
def test_latest_published_keeps_its_role_until_it_is_published_again(log, both, is_published_again):
    log.running_api().zipped("PublishVersion", "$LATEST.PUBLISHED", PublishTo="LATEST_PUBLISHED")
    leave_the_old_role(log)
    if is_published_again:
        log.wait().zipped("PublishVersion", "$LATEST.PUBLISHED", "new", PublishTo="LATEST_PUBLISHED")
    (finding,) = both(log)
    assert finding["status"] == ("resolved" if is_published_again else "open")
    assert "--publish-to LATEST_PUBLISHED" in finding["fix"]


@pytest.mark.parametrize("is_switched_off", [False, True])
def test_auto_mode_uses_its_node_role_while_it_is_on(log, both, is_switched_off):
    log.running_cluster().make_role("auto")
    log.eks("UpdateClusterConfig", name="prod", computeConfig={"enabled": True, "nodeRoleArn": role("auto")})
    log.eks("UpdateClusterConfig", name="prod", deletionProtection=True)
    if is_switched_off:
        log.wait().eks("UpdateClusterConfig", name="prod", computeConfig={"enabled": False})
    log.wait().drop_role("auto")
    assert brief(both(log)) == ([] if is_switched_off else [deleted(role("auto"))])


def test_a_fargate_profile_uses_its_role_until_it_is_deleted(log, both):
    profile = {"clusterName": "prod", "fargateProfileName": "batch"}
    log.running_cluster().make_role("pods")
    log.eks("CreateFargateProfile", **profile, podExecutionRoleArn=role("pods"))
    log.wait().drop_role("pods")
    log.wait().eks("DeleteFargateProfile", **profile)
    (finding,) = both(log)
    assert (finding["affected"], finding["severity"], finding["status"]) == (
        [CLUSTER],
        "critical",
        "resolved",
    )


def assumed(log, hours_ago):
    log.make_role("agent", Federated=PROVIDER)
    request = {"RoleArn": role("agent"), "RoleSessionName": "pod", "WebIdentityToken": "token"}
    log.wait().sts("AssumeRoleWithWebIdentity", {"Provider": PROVIDER}, **request)
    return log.wait(hours_ago * HOUR)


@pytest.mark.parametrize(("hours_ago", "is_harm"), [(23, True), (25, False)])
def test_a_role_is_in_use_for_a_day_after_a_pod_assumes_it(log, replay, hours_ago, is_harm):
    assumed(log, hours_ago).strip("agent")
    assert [each["severity"] for each in replay(log)] == ["warning"] * is_harm


def test_only_a_role_that_trusts_a_provider_is_in_use_by_being_assumed(log, replay):
    assumed(log, 1).iam("UpdateAssumeRolePolicy", RoleName="agent", PolicyDocument="{}")
    log.wait().strip("agent")
    assert replay(log) == []


@pytest.mark.parametrize(("hours_ago", "is_harm"), [(20, True), (48, False)])
def test_a_read_shows_the_day_on_which_a_role_was_last_assumed(log, hours_ago, is_harm):
    assumed(log, hours_ago).strip("agent")
    watch = Watch(log.events, lost=lambda event: event["source"] == "aws.sts")
    observe(watch.engine, role("agent"))  # As the sweep does.
    watch.run_until(watch.now + HOUR)
    title = "Role agent lost its last policy, a day or less after it was assumed through OIDC"
    assert [each["title"] for each in watch.findings] == [title] * is_harm


def test_such_a_role_may_be_deleted(log, both):
    assumed(log, 1).drop_role("agent")
    assert both(log) == []


@pytest.mark.parametrize(
    ("change", "is_harm"), [(None, True), ("UpdateTaskSet", False), ("DeleteTaskSet", False)]
)
def test_a_task_set_of_an_external_controller_runs_without_being_primary(log, both, change, is_harm):
    log.push(1, "r1")
    log.make_role("task")
    log.register(1)
    log.ecs("CreateService", cluster="main", serviceName="web", deploymentController={"type": "EXTERNAL"})
    made = {"id": "ecs-svc/7", "serviceArn": SERVICE, "taskDefinition": arn("ecs", "task-definition/web:1")}
    log.ecs("CreateTaskSet", {"taskSet": made}, **WEB, taskDefinition="web:1")
    if change:
        scale = {"scale": {"value": 0.0, "unit": "PERCENT"}} if change == "UpdateTaskSet" else {}
        log.wait().ecs(change, {"taskSet": made | scale}, **WEB, taskSet="ecs-svc/7", **scale)
    log.wait().drop_role("task")
    assert brief(both(log)) == [deleted(role("task"))] * is_harm


def trusted(log):
    log.make_role("nodes")
    log.make_role("app", AWS=role("nodes"))
    return log.wait()


def save_trust(log):
    document = log.events[2]["detail"]["requestParameters"]["assumeRolePolicyDocument"]
    log.iam("UpdateAssumeRolePolicy", RoleName="app", PolicyDocument=document)


def test_a_trust_policy_stays_bound_to_the_old_role_until_it_is_saved_again(log, both):
    trusted(log).drop_role("nodes")
    log.make_role("nodes")
    save_trust(log.wait(5 * HOUR))
    (finding,) = both(log)
    assert brief([finding]) == [("replaced-in-use", role("nodes"), "resolved")]
    assert (finding["severity"], finding["affected"]) == ("warning", [role("app")])


def test_being_trusted_is_no_use_of_a_role_otherwise(log, both):
    trusted(log).drop_role("nodes")
    assert both(log) == []


def test_a_read_shows_that_a_trust_policy_was_saved_again(log):
    trusted(log).drop_role("nodes")
    log.make_role("nodes")
    save_trust(log)
    assert watched(log, lost=lambda event: "UpdateAssumeRolePolicy" in str(event)) == []


@pytest.mark.parametrize(
    ("state", "is_live"),
    [
        ({"State": "Failed", "StateReasonCode": "InsufficientRolePermissions"}, True),
        ({"State": "Failed", "StateReasonCode": "InvalidZipFileException"}, False),
        ({"State": "Deleting"}, False),
    ],
)
def test_a_function_that_failed_for_want_of_its_role_still_uses_it(log, state, is_live):
    log.running_api()
    log.events[-1]["detail"]["responseElements"] |= state
    log.drop_role("api")
    assert brief(watched(log)) == [deleted(role("api"))] * is_live


@pytest.mark.parametrize(
    ("end", "call"),
    [
        (lambda log: log.iam("AttachRolePolicy", RoleName="agent", PolicyArn=BASIC), "AttachRolePolicy"),
        (lambda log: log.iam("DeleteRole", RoleName="agent"), "DeleteRole"),
    ],
)
def test_such_a_role_is_stripped_until_it_has_a_policy_or_is_gone(log, replay, end, call):
    assumed(log, 1).strip("agent")
    end(log.wait())
    assert [each["resolution"] for each in replay(log)] == [f"{call} on role agent ended it."]


def test_such_a_role_is_one_finding_if_a_function_uses_it_too(log, replay):
    assumed(log, 1).zipped("CreateFunction", runs_as="agent", Role=role("agent"), Code={})
    log.wait().strip("agent")
    assert [each["affected"] for each in replay(log)] == [[FUNCTION]]


def test_such_a_role_is_not_stripped_by_a_rename_that_leaves_it_a_policy(log, replay):
    assumed(log, 1).iam("AttachRolePolicy", RoleName="agent", PolicyArn=BASIC + "2")
    log.iam("AttachRolePolicy", RoleName="agent", PolicyArn=BASIC)
    log.strip("agent")
    assert replay(log) == []


def test_a_role_that_trusts_only_another_role_is_not_in_use_by_being_assumed(log, replay):
    trust = allowing("sts:AssumeRole", Principal={"AWS": role("nodes")})
    assumed(log, 1).iam("UpdateAssumeRolePolicy", RoleName="agent", PolicyDocument=trust)
    log.wait().strip("agent")
    assert replay(log) == []

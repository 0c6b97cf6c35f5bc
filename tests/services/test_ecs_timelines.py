"""The timelines here are synthetic, and their verdicts are model-labelled."""

import pytest

from testkit.container_log import SERVICE, arn, image
from testkit.verdicts import brief, deleted


def lost(findings):
    return [(each["resource"], each["status"]) for each in findings]


@pytest.mark.parametrize("role", ["task", "execution"])
def test_a_service_uses_both_roles_even_of_a_deregistered_definition(log, replay, role):
    log.running_service().ecs("DeregisterTaskDefinition", taskDefinition="web:1")
    log.wait().iam("DeleteRole", RoleName=role)
    [finding] = replay(log)
    assert (finding["resource"], finding["affected"]) == (arn("iam", f"role/{role}"), [SERVICE])


@pytest.mark.parametrize(
    ("params", "cluster"),
    [
        ({"taskDefinition": "web"}, "default"),
        (
            {"taskDefinition": arn("ecs", "task-definition/web:1"), "cluster": arn("ecs", "cluster/main")},
            "main",
        ),
    ],
)
def test_a_service_is_followed_without_replies(log, replay, params, cluster):
    log.register(1)
    log.ecs("CreateService", serviceName="web", **params)
    log.register(2, role="next")
    log.wait().iam("DeleteRole", RoleName="next")
    log.iam("DeleteRole", RoleName="task")
    [finding] = replay(log)
    assert finding["resource"] == arn("iam", "role/task")
    assert finding["affected"] == [arn("ecs", f"service/{cluster}/web")]


@pytest.mark.parametrize("given", ["web", SERVICE, arn("ecs", "service/web")])
def test_a_teardown_is_nothing_however_it_names_the_service(log, replay, given):
    log.running_service().iam("DeleteRole", RoleName="task")
    log.ecs("DeleteService", cluster="main", service=given, force=True)
    log.delete_repository()
    assert replay(log) == []


@pytest.mark.parametrize(("count", "findings"), [(0, 0), (1, 1)])
def test_a_service_at_zero_is_not_live(log, replay, count, findings):
    log.running_service().update_service(1, 1, "COMPLETED", desiredCount=0)
    log.wait().update_service(1, 1, "COMPLETED", desiredCount=count)
    log.wait().iam("DeleteRole", RoleName="task")
    assert len(replay(log)) == findings


def test_scaling_shows_a_service_that_is_older_than_the_log(log, replay):
    log.register(1)
    log.update_service(1, 1, "COMPLETED", desiredCount=3)
    log.wait().iam("DeleteRole", RoleName="task")
    assert brief(replay(log)) == [deleted(arn("iam", "role/task"))]


def test_a_moved_tag_does_not_protect_the_pinned_digest(log, replay):
    log.push(1, "latest")
    log.running_service("").push(2, "latest")
    log.update_service(1, 1, "COMPLETED", taskDefinition="web:1", desiredCount=3)
    log.wait(86400).expire(1)
    assert lost(replay(log)) == [(image(1), "open")]


@pytest.mark.parametrize("has_reply", [True, False])
@pytest.mark.parametrize("expiring", [1, 2])
def test_a_forced_deployment_pins_again(log, replay, has_reply, expiring):
    log.push(1, "latest")
    log.running_service(":latest").push(2, "latest")
    record = log.update_service(2, 1, forceNewDeployment=True)
    if not has_reply:
        record["responseElements"] = None
    log.deployment(2, "COMPLETED")
    log.wait().expire(expiring)
    assert lost(replay(log)) == [(image(2), "open")] * (expiring == 2)


def test_a_container_that_pins_nothing_follows_its_tag(log, replay):
    log.push(1, "r1")
    log.running_service(versionConsistency="disabled").push(2, "r1")
    log.expire(1)
    assert replay(log) == []


@pytest.mark.parametrize(
    "lose",
    [
        lambda log: log.expire(1, "r1", "other"),
        lambda log: log.untag(1, "r1"),
        lambda log: log.delete_repository(),
    ],
)
def test_a_container_that_pins_nothing_needs_its_tag_until_that_is_pushed_again(log, replay, lose):
    log.push(1, "r1", "other")
    lose(log.running_service(versionConsistency="disabled"))
    [finding] = replay(log)
    assert (finding["affected"], finding["severity"], finding["status"]) == ([SERVICE], "critical", "open")
    assert "give it the same tag" in finding["fix"]
    assert "update-service" not in finding["fix"]
    log.push(2, "r1")
    assert [each["status"] for each in replay(log)] == ["resolved"]


def test_a_redeploy_resolves_an_expiry(log, replay):
    log.push(1, "r1")
    log.running_service().expire(1, "r1")
    log.wait().push(2, "r1")
    log.wait().update_service(2, 1, forceNewDeployment=True)
    log.deployment(2, "COMPLETED")
    [finding] = replay(log)
    assert (finding["status"], finding["resolved_at"][11:16]) == ("resolved", "12:08")


@pytest.mark.parametrize("says_failed", [True, False])
def test_after_a_rollback_the_old_image_is_the_one_in_use(log, replay, says_failed):
    log.push(1, "r1")
    log.running_service().push(2, "r2")
    log.register(2, ":r2")
    log.update_service(2, 2, taskDefinition="web")
    if says_failed:
        log.deployment(2, "FAILED")
    log.deployment(
        1, "IN_PROGRESS", "ECS deployment circuit breaker: rolling back to deploymentId ecs-svc/1."
    )
    log.deployment(1, "COMPLETED")
    log.wait().expire(2, "r2")
    log.expire(1, "r1")
    found = replay(log)
    assert sorted(lost(found)) == [(image(1), "open"), (SERVICE, "open")]
    assert any(each["fix"].endswith("--cluster main --service web --task-definition web:2") for each in found)


def test_a_later_deployment_resolves_a_failed_one(log, replay):
    log.running_service().update_service(2, 2, taskDefinition="web:2")
    log.deployment(2, "FAILED")
    log.wait().update_service(3, 3, taskDefinition="web:3")
    log.deployment(3, "COMPLETED")
    assert brief(replay(log)) == [("update-failed", SERVICE, "resolved")]


def test_the_failure_of_a_deployment_that_was_overtaken_is_nothing(log, replay):
    log.running_service().update_service(2, 2, taskDefinition="web:2")
    log.update_service(3, 3, taskDefinition="web:3")
    log.deployment(2, "FAILED")
    log.deployment(3, "COMPLETED")
    assert replay(log) == []


def test_a_service_that_never_came_up_is_no_failed_update_and_uses_nothing(log, replay):
    log.register(1)
    log.create_service()
    log.deployment(1, "FAILED")
    log.wait().iam("DeleteRole", RoleName="task")
    assert replay(log) == []


def test_a_failure_is_raised_though_the_log_starts_after_the_call(log, replay):
    log.deployment(2, "FAILED")
    assert brief(replay(log)) == [("update-failed", SERVICE, "open")]


@pytest.mark.parametrize("by_code_deploy", [True, False])
def test_with_no_state_events_a_move_has_landed(log, replay, by_code_deploy):
    log.register(1)
    log.create_service()
    log.wait().register(2, role="next")
    if by_code_deploy:
        reply = {"taskSet": {"taskDefinition": arn("ecs", "task-definition/web:2")}}
        log.ecs(
            "UpdateServicePrimaryTaskSet", reply, cluster="main", service="web", primaryTaskSet="ecs-svc/2"
        )
    else:
        log.update_service(2, 2, taskDefinition="web:2")
    for role in ("task", "next"):
        log.iam("DeleteRole", RoleName=role)
    assert brief(replay(log)) == [deleted(arn("iam", "role/next"))]


def test_moving_to_a_new_image_resolves_the_loss_of_one_older_than_the_log(log, replay):
    log.running_service().delete_repository()
    log.wait().push(2, "r2")
    log.register(2, ":r2")
    log.update_service(2, 2, taskDefinition="web:2")
    log.deployment(2, "COMPLETED")
    assert lost(replay(log)) == [(arn("ecr", "repository/team/web"), "resolved")]

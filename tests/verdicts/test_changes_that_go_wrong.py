"""Unpublished changes, an old kube-proxy and failed engine upgrades."""

import pytest

from guardian.model.times import HOUR
from testkit.container_log import FUNCTION, arn
from testkit.verdicts import brief, watched

LIVE = f"{FUNCTION}:live"
DATABASE = arn("rds", "db:orders")


def deploy(log, *versions):
    for version in versions:
        log.zipped("UpdateFunctionConfiguration", Timeout=version)
        log.wait(10).zipped("UpdateFunctionCode")
        log.wait(10).zipped("PublishVersion", str(version))
        log.point(version, "CreateAlias" if version == 1 else "UpdateAlias")
        log.wait(24 * HOUR)
    return log


@pytest.mark.parametrize(("versions", "is_harm"), [((1,), False), ((1, 2), True), ((1, 2, 3, 4, 5), True)])
def test_an_unpublished_update_counts_after_two_that_the_alias_got(log, both, versions, is_harm):
    deploy(log.running_api(), *versions).zipped("UpdateFunctionConfiguration", Timeout=9)
    assert brief(both(log)) == [("left-behind", LIVE, "open")] * is_harm


def test_a_later_publish_resolves_it(log, both):
    deploy(log.running_api(), 1, 2).zipped("UpdateFunctionConfiguration", Timeout=9)
    assert brief(both(deploy(log.wait(5 * HOUR), 3))) == [("left-behind", LIVE, "resolved")]


def test_an_update_that_changes_nothing_is_published_as_the_same_version(log, both):
    assert both(deploy(log.running_api(), 1, 2, 2)) == []


def test_a_read_finds_a_publish_whose_event_was_lost(log):
    deploy(log.running_api(), 1, 2, 3)
    assert watched(log, lost=lambda event: event is log.events[-2]) == []


@pytest.mark.parametrize(
    ("addon", "upgrades", "is_harm"),
    [("kube-proxy", 3, True), ("kube-proxy", 2, False), ("vpc-cni", 3, False)],
)
def test_kube_proxy_may_lag_by_two_versions(log, both, addon, upgrades, is_harm):
    which = {"clusterName": "prod", "addonName": addon}
    log.running_cluster("1.30").eks("CreateAddon", **which, addonVersion="v1.30.0-eksbuild.3")
    for minor in range(31, 31 + upgrades):
        log.upgrade_cluster(f"1.{minor}")
    log.eks("UpdateAddon", **which, addonVersion="v1.32.0-eksbuild.2")
    assert brief(both(log)) == [("left-behind", arn("eks", "addon/prod/kube-proxy"), "resolved")] * is_harm


def upgrade(log, outcome, **params):
    log.wait().rds("ModifyDBInstance", DBInstanceIdentifier="Orders", EngineVersion="15.5", **params)
    log.wait(600).state("rds", "RDS DB Instance Event", SourceArn=DATABASE, Message=outcome)
    return log.wait(5 * HOUR)


@pytest.mark.parametrize("is_retried", [False, True])
@pytest.mark.parametrize("is_immediate", [False, True])
def test_a_failed_engine_upgrade_stands_until_one_succeeds(log, both, is_immediate, is_retried):
    made = {"DBInstanceClass": "db.m5.large", "Engine": "postgres", "EngineVersion": "14.7"}
    log.rds("CreateDBInstance", DBInstanceIdentifier="orders", **made)
    failure = "The DB engine version upgrade failed. The engine version upgrade rollback succeeded."
    upgrade(log, failure, ApplyImmediately=is_immediate)
    if is_retried:
        upgrade(log, "The engine version upgrade finished.", ApplyImmediately=is_immediate)
    assert brief(both(log)) == [("update-failed", DATABASE, "resolved" if is_retried else "open")]


@pytest.mark.parametrize(
    ("message", "is_harm"),
    [
        ("Storage configuration upgrade failed. Please retry the upgrade.", False),
        ("RDS Custom couldn't upgrade the DB instance because the pre-check failed.", True),
    ],
)
def test_only_the_engine_s_upgrades_are_followed(log, both, message, is_harm):
    made = {"DBInstanceClass": "db.m5.large", "Engine": "postgres", "EngineVersion": "14.7"}
    log.rds("CreateDBInstance", DBInstanceIdentifier="orders", **made)
    log.wait().state("rds", "RDS DB Instance Event", SourceArn=DATABASE, Message=message)
    assert brief(both(log)) == [("update-failed", DATABASE, "open")] * is_harm


@pytest.mark.parametrize("failure", ["0085", "0174", "0517"])
@pytest.mark.parametrize(
    ("later", "message", "status"),
    [
        ("0289", "Cluster operating system upgrade completed.", "open"),
        ("0290", "Database cluster has been patched: source version 15.4 => 15.5.", "resolved"),
    ],
)
def test_an_event_is_known_by_its_id_and_not_its_words(log, replay, failure, later, message, status):
    cluster = arn("rds", "cluster:orders")
    log.rds("CreateDBCluster", DBClusterIdentifier="orders", Engine="aurora-postgresql", EngineVersion="15.4")
    for number, words in ((failure, "It went wrong."), (later, message)):
        log.wait().state(
            "rds", "RDS DB Cluster Event", SourceArn=cluster, EventID=f"RDS-EVENT-{number}", Message=words
        )
    assert brief(replay(log)) == [("update-failed", cluster, status)]


def test_a_nested_stack_s_failed_rollback_is_its_root_s(log, replay):
    nested, root = (
        arn("cloudformation", f"stack/{name}/47455244-66d0-58e6-b767-7c1e154400ca")
        for name in ("shop-prod-111122223333-Api-1A2B3C4D5E6F", "shop-prod-111122223333")
    )
    for stack in (nested, root):
        detail = {"stack-id": stack, "status-details": {"status": "UPDATE_ROLLBACK_FAILED"}}
        log.state("cloudformation", "CloudFormation Stack Status Change", **detail)
    assert brief(replay(log)) == [("update-failed", root, "open")]


@pytest.mark.parametrize("later", [None, "UPDATE_ROLLBACK_COMPLETE", "DELETE_COMPLETE"])
def test_a_stack_whose_rollback_failed_stands_until_it_rolls_back_or_goes(log, both, later):
    stack = arn("cloudformation", "stack/app/47455244-66d0-58e6-b767-7c1e154400ca")
    log.cloudformation("CreateStack", {"StackId": stack}, StackName="app")
    for status in filter(None, ("CREATE_COMPLETE", "UPDATE_ROLLBACK_FAILED", later)):
        detail = {"stack-id": stack, "status-details": {"status": status, "status-reason": ""}}
        log.wait(3 * HOUR).state("cloudformation", "CloudFormation Stack Status Change", **detail)
    (finding,) = both(log)
    assert brief([finding]) == [("update-failed", stack, "resolved" if later else "open")]
    assert "continue-update-rollback --region eu-west-1 --stack-name app" in finding["fix"]

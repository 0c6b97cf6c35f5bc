"""Versions, rollouts and triggers."""

import json

import pytest

from testkit.plans import CREATE_FIRST, DELETE_FIRST, UNKNOWN, Plan, arn, function, role

ROLE, FUNCTION, ALIAS = "aws_iam_role.app", "aws_lambda_function.app", "aws_lambda_alias.live"
PUBLISHED = function("app", "old", publish=True, version="3")
LIVE = {"function_name": "app", "name": "live", "function_version": "3"}
FOLLOWS = {"function_version": [f"{FUNCTION}.version", FUNCTION]}
HIDDEN = ["local.value"]


def renamed_role(order=CREATE_FIRST):
    return Plan().replace(ROLE, role("old"), {"name": "new"}, order)


def test_an_alias_on_an_old_version_keeps_the_old_role_in_use(check, verdicts):
    def plan():
        changes = {"role": UNKNOWN, "version": UNKNOWN}
        return renamed_role().update(FUNCTION, PUBLISHED, changes, written={"role": HIDDEN})

    [finding] = check(plan().keep(ALIAS, LIVE))["findings"]
    assert (finding["when"], finding["affected"]) == ("always", [arn("lambda", "function:app:3")])
    assert verdicts(plan().update(ALIAS, LIVE, {"function_version": UNKNOWN}, written=FOLLOWS)) == []


@pytest.mark.parametrize(
    ("changes", "written", "expected"),
    [
        ({"memory_size": 256}, FOLLOWS, [f"left-behind warning always {ALIAS}"]),
        ({"memory_size": 256}, {"function_version": "3"}, []),
        ({"tags": {"team": "a"}}, FOLLOWS, []),
        ({"memory_size": 256, "publish": False}, FOLLOWS, []),
    ],
    ids=["follows", "pinned", "not-versioned", "not-published"],
)
def test_an_alias_is_left_behind_only_if_it_follows_a_version_that_is_planned_wrong(
    verdicts, changes, written, expected
):
    assert (
        verdicts(Plan("2.70.0").update(FUNCTION, PUBLISHED, changes).keep(ALIAS, LIVE, written=written))
        == expected
    )


@pytest.mark.parametrize("changes", [{}, {"function_version": UNKNOWN}])
def test_a_function_that_comes_back_loses_an_alias_that_is_not_replaced(verdicts, changes):
    plan = Plan().replace(FUNCTION, PUBLISHED, {"package_type": "Image", "version": UNKNOWN})
    plan.update(ALIAS, LIVE, changes, written=FOLLOWS)
    assert [each.split()[0] for each in verdicts(plan)] == ["setting-lost"]


SERVICE = {
    "id": arn("ecs", "service/prod/web"),
    "name": "web",
    "cluster": arn("ecs", "cluster/prod"),
    "desired_count": 2,
    "task_definition": arn("ecs", "task-definition/web:7"),
}


def rollout(plan, changes, *, waits=False, containers=(), service=SERVICE):
    definition = {"arn": SERVICE["task_definition"], "family": "web", "revision": 7}
    definition |= {"task_role_arn": role("old")["arn"], "container_definitions": json.dumps(list(containers))}
    written = dict.fromkeys(changes, HIDDEN)
    plan.replace("aws_ecs_task_definition.web", definition, changes | {"revision": UNKNOWN}, written=written)
    before = service | {"wait_for_steady_state": waits}
    return plan.update(
        "aws_ecs_service.web", before, {"task_definition": UNKNOWN}, written={"task_definition": HIDDEN}
    )


def test_a_role_goes_while_a_rollout_that_terraform_does_not_wait_for_still_runs(check, verdicts):
    [finding] = check(rollout(renamed_role(), {"task_role_arn": UNKNOWN}))["findings"]
    assert (finding["severity"], finding["when"]) == ("warning", "if-interrupted")
    assert finding["fix"] == "Set wait_for_steady_state = true on aws_ecs_service.web."
    assert verdicts(rollout(renamed_role(), {"task_role_arn": UNKNOWN}, waits=True)) == []


@pytest.mark.parametrize("consistency", ["enabled", "disabled"])
def test_a_repository_takes_its_image_along_whether_or_not_ecs_pins_it(check, consistency):
    plan = Plan().delete("aws_ecr_repository.web", {"arn": arn("ecr", "repository/web"), "name": "web"})
    image = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/web:1"
    containers = [{"name": "app", "image": image, "versionConsistency": consistency}]
    [finding] = check(rollout(plan, {"cpu": "512"}, waits=True, containers=containers))["findings"]
    assert (finding["rule"], finding["severity"]) == ("deleted-in-use", "critical")


def test_a_service_at_zero_uses_nothing(verdicts):
    assert verdicts(rollout(renamed_role(), {}, service=SERVICE | {"desired_count": 0})) == []


def test_a_use_is_followed_through_a_revision_that_does_not_exist_yet(check):
    [finding] = check(rollout(renamed_role(), {"cpu": "512"}, waits=True))["findings"]
    assert (finding["rule"], finding["when"]) == ("deleted-in-use", "always")
    assert "Move aws_ecs_task_definition.web off it" in finding["fix"]
    assert "9090" not in json.dumps(finding["paths"])


@pytest.mark.parametrize(("order", "severities"), [(DELETE_FIRST, ["info"]), (CREATE_FIRST, [])])
def test_what_a_task_needs_only_to_start_may_go_as_it_moves(check, order, severities):
    secret = {"arn": arn("secretsmanager", "secret:old-AbCdEf"), "name": "old"}
    plan = Plan().replace("aws_secretsmanager_secret.db", secret, {"name": "new"}, order)
    containers = [{"name": "web", "secrets": [{"name": "DB", "valueFrom": secret["arn"]}]}]
    found = check(rollout(plan, {"container_definitions": UNKNOWN}, containers=containers))["findings"]
    assert [each["severity"] for each in found] == severities


SECRET = {"arn": arn("secretsmanager", "secret:db-AbCdEf"), "name": "db"}
LOG_GROUP = {"arn": arn("logs", "log-group:web"), "name": "web"}


@pytest.mark.parametrize(
    ("plan", "code", "unresolved"),
    [
        (lambda: Plan().delete("aws_secretsmanager_secret.db", SECRET), HIDDEN, [SECRET["arn"]]),
        # The same name gets a new suffix, which a literal ARN would not follow.
        (lambda: Plan().replace("aws_secretsmanager_secret.db", SECRET), HIDDEN, [SECRET["arn"]]),
        (
            lambda: Plan().replace("aws_secretsmanager_secret.db", SECRET),
            ["aws_secretsmanager_secret.db.arn"],
            [],
        ),
        (lambda: Plan().keep("aws_secretsmanager_secret.db", SECRET), HIDDEN, []),
        (lambda: Plan().delete("aws_cloudwatch_log_group.web", LOG_GROUP), HIDDEN, [LOG_GROUP["arn"]]),
        (lambda: Plan().replace("aws_cloudwatch_log_group.web", LOG_GROUP), HIDDEN, []),
    ],
)
def test_what_unknown_containers_may_still_name_is_not_passed_in_silence(check, plan, code, unresolved):
    container = {
        "secrets": [{"name": "DB", "valueFrom": SECRET["arn"]}],
        "logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "web"}},
    }
    definition = {"arn": SERVICE["task_definition"], "container_definitions": json.dumps([container])}
    unknown, written = {"container_definitions": UNKNOWN}, {"container_definitions": code}
    report = check(plan().replace("aws_ecs_task_definition.web", definition, unknown, written=written))
    listed = [each for each in report["summary"]["not_checked"] if each["why"] == "unresolved"]
    assert [each["resource"] for each in listed] == unresolved
    assert all(each["address"] == "aws_ecs_task_definition.web" for each in listed)
    assert all("`container_definitions`" in each["reason"] for each in listed)


@pytest.mark.parametrize("is_replaced_too", [False, True])
def test_a_service_that_comes_back_loses_its_scaling(verdicts, is_replaced_too):
    target = {
        "service_namespace": "ecs",
        "resource_id": "service/prod/web",
        "min_capacity": 1,
        "max_capacity": 4,
    }
    target["scalable_dimension"] = "ecs:service:DesiredCount"
    plan = Plan().replace("aws_ecs_service.web", SERVICE, {"launch_type": "FARGATE"})
    (plan.replace if is_replaced_too else plan.keep)("aws_appautoscaling_target.web", target)
    assert verdicts(plan) == ([] if is_replaced_too else ["setting-lost warning always aws_ecs_service.web"])


def test_a_trigger_bears_a_gap_but_not_the_loss_of_its_target(verdicts):
    target = {"rule": "hourly", "event_bus_name": "default", "target_id": "a", "arn": PUBLISHED["arn"]}

    def plan():
        rule = {"arn": arn("events", "rule/hourly"), "name": "hourly", "state": "ENABLED"}
        return (
            Plan()
            .keep("aws_cloudwatch_event_rule.a", rule)
            .replace(FUNCTION, PUBLISHED, {"function_name": "b"})
        )

    moves = plan().update("aws_cloudwatch_event_target.a", target, {"arn": UNKNOWN}, written={"arn": HIDDEN})
    assert verdicts(moves) == [f"deleted-in-use info if-interrupted {FUNCTION}"]
    assert verdicts(plan().keep("aws_cloudwatch_event_target.a", target)) == [
        f"deleted-in-use warning always {FUNCTION}"
    ]


@pytest.mark.parametrize("leaves", [False, True])
def test_a_rule_loses_a_target_of_a_type_that_is_not_declared(verdicts, leaves):
    stream = {"arn": arn("kinesis", "stream/clicks"), "name": "clicks"}
    rule = {"arn": arn("events", "rule/hourly"), "name": "hourly", "state": "ENABLED"}
    plan = Plan().keep("aws_cloudwatch_event_rule.a", rule).delete("aws_kinesis_stream.a", stream)
    target = {"rule": "hourly", "event_bus_name": "default", "target_id": "a", "arn": stream["arn"]}
    (plan.delete if leaves else plan.keep)("aws_cloudwatch_event_target.a", target)
    assert verdicts(plan) == ["deleted-in-use warning always aws_kinesis_stream.a"] * (not leaves)


def test_a_trigger_loses_an_alias_that_is_deleted(verdicts):
    schedule = {"arn": arn("scheduler", "schedule/default/daily"), "name": "daily", "state": "ENABLED"}
    plan = Plan().keep(FUNCTION, PUBLISHED).delete(ALIAS, LIVE)
    plan.keep("aws_scheduler_schedule.a", schedule | {"target": [{"arn": f"{PUBLISHED['arn']}:live"}]})
    assert verdicts(plan) == [f"deleted-in-use warning always {ALIAS}"]


def test_disabling_a_key_takes_it_from_its_users(check):
    key = {"arn": arn("kms", "key/1234abcd"), "id": "1234abcd", "key_id": "1234abcd", "is_enabled": True}
    table = {"arn": arn("dynamodb", "table/orders"), "name": "orders"}
    table["server_side_encryption"] = [{"enabled": True, "kms_key_arn": key["arn"]}]
    plan = Plan().update("aws_kms_key.a", key, {"is_enabled": False}).keep("aws_dynamodb_table.a", table)
    [finding] = check(plan)["findings"]
    assert finding["title"] == "Key 1234abcd would be disabled, and table orders would still use it"


@pytest.mark.parametrize(
    ("written", "is_sent"),
    [("1.29.0-20240227", True), (["local.release"], True), (["var.release"], False), (None, False)],
    ids=["literal", "local", "null-variable", "left-out"],
)
def test_a_stale_release_is_sent_by_a_current_provider_only_if_the_code_pins_it(verdicts, written, is_sent):
    group = {
        "arn": arn("eks", "nodegroup/prod/general/1"),
        "cluster_name": "prod",
        "node_group_name": "general",
    }
    group |= {"version": "1.29", "release_version": "1.29.0-20240227", "ami_type": "AL2_x86_64"}
    plan = Plan().update(
        "aws_eks_node_group.a", group, {"version": "1.30"}, written={"release_version": written}
    )
    assert [each.split()[0] for each in verdicts(plan)] == ["version-mismatch"] * is_sent


MAPPING = {"id": "0f1e", "uuid": "0f1e", "enabled": True, "function_name": PUBLISHED["arn"]}
MAPPING |= {"function_arn": PUBLISHED["arn"], "event_source_arn": arn("sqs", "jobs")}


def test_a_mapping_may_be_disabled_while_its_function_is_replaced(check):
    plan = Plan().replace(FUNCTION, PUBLISHED, {"package_type": "Image"})
    [finding] = check(plan.keep("aws_lambda_event_source_mapping.a", MAPPING))["findings"]
    assert (finding["rule"], finding["severity"]) == ("setting-lost", "info")
    assert finding["fix"].startswith("Have aws_lambda_event_source_mapping.a replaced along with it")


@pytest.mark.parametrize("follows", [False, True])
def test_a_table_that_comes_back_has_a_new_stream(verdicts, follows):
    stream = arn("dynamodb", "table/orders/stream/2026-01-01T00:00:00.000")
    table = {
        "arn": arn("dynamodb", "table/orders"),
        "name": "orders",
        "stream_enabled": True,
        "stream_arn": stream,
    }
    plan = Plan().replace("aws_dynamodb_table.a", table, {"hash_key": "b", "stream_arn": UNKNOWN})
    address, mapping = "aws_lambda_event_source_mapping.a", MAPPING | {"event_source_arn": stream}
    if follows:
        plan.replace(address, mapping, {"event_source_arn": UNKNOWN}, written={"event_source_arn": HIDDEN})
    else:
        plan.keep(address, mapping)
    assert [each.split()[0] for each in verdicts(plan) if " critical " in each] == [
        "data-lost",
        *["left-behind"] * (not follows),
    ]


def test_a_queue_loses_the_policy_that_a_rule_sends_by(verdicts):
    queue = {
        "arn": arn("sqs", "jobs"),
        "name": "jobs",
        "id": "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs",
    }
    document = json.dumps({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage"}]})
    plan = Plan().keep("aws_sqs_queue.a", queue | {"policy": document})
    plan.keep("aws_cloudwatch_event_rule.a", {"arn": arn("events", "rule/hourly"), "name": "hourly"})
    plan.keep("aws_cloudwatch_event_target.a", {"rule": "hourly", "target_id": "a", "arn": queue["arn"]})
    plan.delete("aws_sqs_queue_policy.a", {"queue_url": queue["id"], "policy": document})
    assert verdicts(plan) == ["stripped-in-use critical always aws_sqs_queue_policy.a"]


@pytest.mark.parametrize("kind", ["aws_lambda_function_url", "aws_lambda_function_event_invoke_config"])
def test_a_function_that_comes_back_loses_its_other_settings_too(verdicts, kind):
    plan = (
        Plan()
        .replace(FUNCTION, PUBLISHED, {"package_type": "Image"})
        .keep(f"{kind}.a", {"function_name": "app"})
    )
    assert [each.split()[0] for each in verdicts(plan)] == ["setting-lost"]

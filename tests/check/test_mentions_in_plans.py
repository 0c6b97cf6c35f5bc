import json

import pytest

from testkit.plans import UNKNOWN, Plan, arn, function, role

URL = "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs"
QUEUE = {"arn": arn("sqs", "jobs"), "id": URL, "url": URL, "name": "jobs"}
BUCKET = {"arn": "arn:aws:s3:::jobs", "id": "jobs", "bucket": "jobs"}
BALANCER = {
    "arn": arn("elasticloadbalancing", "loadbalancer/app/web/51709368ff9e6c67"),
    "name": "web",
    "dns_name": "web-123.eu-west-1.elb.amazonaws.com",
}
DATABASE = {
    "arn": arn("rds", "db:shop"),
    "identifier": "shop",
    "address": "shop.c9akciq32.eu-west-1.rds.amazonaws.com",
}
NAT = {"id": "nat-05dba92075d71c408"}
CLUSTER = {"arn": arn("ecs", "cluster/prod"), "name": "prod"}
HIDDEN = ["local.it"]


def told(value):
    return function("api", "app", environment=[{"variables": {"IT": value}}])


def document(effect="Allow", **more):
    return json.dumps({"Statement": [{"Effect": effect, "Action": "s3:GetObject", **more}]})


@pytest.fixture
def severities(check):
    return lambda plan: [each["severity"] for each in check(plan)["findings"] if each["rule"] != "data-lost"]


@pytest.mark.parametrize(
    ("type", "target", "value", "is_found"),
    [
        ("aws_sqs_queue", QUEUE, URL, True),
        ("aws_sqs_queue", QUEUE, "jobs", True),
        ("aws_sqs_queue", QUEUE, f"{URL}-v2", False),
        ("aws_sqs_queue", QUEUE, "all jobs", False),
        ("aws_s3_bucket", BUCKET, "s3://jobs/in", True),
        ("aws_lb", BALANCER, f"https://{BALANCER['dns_name']}/v1", True),
        ("aws_lb", BALANCER, "web", False),
        ("aws_lb", BALANCER | {"dns_name": "Web-1.elb.amazonaws.com"}, "web-1.elb.amazonaws.com.", True),
        ("aws_cognito_user_pool", {"id": "eu-west-1_AbCdEfGhI"}, "eu-west-1_AbCdEfGhI", True),
        ("aws_db_instance", DATABASE, f"postgres://app:pw@{DATABASE['address']}:5432/shop", True),
        ("aws_api_gateway_rest_api", {"id": "ynvrjdpkab"}, "https://ynvrjdpkab.execute-api.aws", True),
        ("aws_s3_account_public_access_block", {"id": "111122223333"}, "111122223333", False),
        (
            "aws_efs_backup_policy",
            dict.fromkeys(("id", "file_system_id"), "fs-0a1b2c3d"),
            "fs-0a1b2c3d",
            False,
        ),
        ("aws_appsync_graphql_api", {"arn": arn("appsync", "apis/k3mz7qxw2b")}, "k3mz7qxw2b", True),
        ("aws_default_vpc", {"id": "vpc-0a1b2c3d"}, "vpc-0a1b2c3d", False),
        ("random_id", {"id": "0a1b2c3d4e"}, "0a1b2c3d4e", False),
    ],
)
def test_a_variable_names_what_is_deleted(severities, type, target, value, is_found):
    plan = Plan().delete(f"{type}.it", target).keep("aws_lambda_function.api", told(value))
    assert severities(plan) == ["warning"] * is_found


def test_a_bare_name_may_mean_something_that_stays(severities):
    plan = Plan().delete("aws_sqs_queue.it", QUEUE).keep("aws_lambda_function.api", told("jobs"))
    assert severities(plan.keep("aws_s3_bucket.it", BUCKET)) == []


@pytest.mark.parametrize(
    ("user", "values", "verdict"),
    [
        ("aws_new", {"logging": [{"target_bucket": "jobs"}]}, ["warning"]),
        ("aws_new", {"definition": json.dumps({"Parameters": {"Bucket": "jobs"}})}, ["warning"]),
        ("aws_new", {"prefix": "jobs"}, []),
        ("aws_new", {"bucket": "jobs", "region": "us-east-1"}, ["warning"]),
        ("aws_new", {"tags": {"for": BUCKET["arn"]}, "description": BUCKET["arn"]}, []),
        ("kubernetes_config_map", {"data": {"bucket": BUCKET["arn"]}}, []),
        ("aws_iam_policy", {"policy": document(Resource=BUCKET["arn"])}, []),
        ("aws_sns_topic_policy", {"policy": document(Condition={"ArnLike": {"a": BUCKET["arn"]}})}, []),
        ("aws_lambda_function", {"s3_bucket": "jobs"}, []),
        ("aws_ecs_task_definition", {"container_definitions": json.dumps([{"command": ["s3://jobs"]}])}, []),
        ("aws_lambda_permission", {"source_arn": BUCKET["arn"]}, ["info"]),
        ("aws_cloudwatch_metric_alarm", {"dimensions": {"BucketName": "jobs"}}, ["info"]),
        ("aws_cloudwatch_dashboard", {"dashboard_body": json.dumps({"metrics": [["a", "jobs"]]})}, ["info"]),
    ],
)
def test_where_a_mention_counts(severities, user, values, verdict):
    assert severities(Plan().delete("aws_s3_bucket.it", BUCKET).keep(f"{user}.user", values)) == verdict


@pytest.mark.parametrize(("user", "verdict"), [("aws_ecs_task_set", ["warning"]), ("aws_eks_new", [])])
def test_a_cluster_s_name_counts_only_in_its_own_service(severities, user, verdict):
    plan = Plan().delete("aws_ecs_cluster.it", CLUSTER).keep(f"{user}.user", {"cluster": "prod"})
    assert severities(plan) == verdict


@pytest.mark.parametrize(
    ("type", "target", "attribute", "changes", "verdict"),
    [
        ("aws_s3_bucket", BUCKET, "arn", {}, []),
        ("aws_s3_bucket", BUCKET, "arn", {"bucket": "work"}, ["warning"]),
        ("aws_db_instance", DATABASE, "address", {"address": UNKNOWN}, []),
        ("aws_lb", BALANCER, "dns_name", {"dns_name": UNKNOWN}, ["warning"]),
    ],
)
def test_what_comes_back_keeps_only_what_its_name_gives(check, type, target, attribute, changes, verdict):
    plan = Plan().replace(f"{type}.it", target, changes).keep("aws_new.user", {"to": target[attribute]})
    found = check(plan)["findings"]
    assert [each["severity"] for each in found if each["rule"] == "deleted-in-use"] == verdict


def test_a_value_that_is_recomputed_follows(severities):
    plan = Plan().replace("aws_lb.it", BALANCER, {"dns_name": UNKNOWN})
    assert severities(plan.update("aws_new.user", {"to": BALANCER["dns_name"]}, {"to": UNKNOWN})) == []


@pytest.mark.parametrize("is_route_deleted", [True, False])
def test_a_block_is_an_echo_only_of_what_gives_the_identifier_up(check, is_route_deleted):
    table = {"id": "rtb-0a1b2c3d", "route": [{"nat_gateway_id": NAT["id"]}]}
    plan = (
        Plan().delete("aws_nat_gateway.it", NAT).keep("aws_route_table.a", table, written={"vpc_id": HIDDEN})
    )
    if is_route_deleted:
        plan.delete("aws_route.a", {"route_table_id": table["id"], "nat_gateway_id": NAT["id"]})
    found = [(each["resource"], each["affected"]) for each in check(plan)["findings"]]
    assert found == ([] if is_route_deleted else [("aws_nat_gateway.it", ["aws_route_table.a"])])


@pytest.mark.parametrize(("written", "verdict"), [("name", []), ("managed_policy_arns", ["warning"])])
def test_an_attribute_counts_only_if_the_code_sets_it(severities, written, verdict):
    policy = {"arn": arn("iam", "policy/app"), "name": "app"}
    user = role("app", managed_policy_arns=[policy["arn"]])
    plan = Plan().delete("aws_iam_policy.it", policy).keep("aws_iam_role.a", user, written={written: HIDDEN})
    assert severities(plan) == verdict


@pytest.mark.parametrize(
    ("is_renamed", "effect", "named", "verdict"),
    [
        (True, "Allow", ["copier"], ["warning"]),
        (True, "Allow", ["copier", "copy"], []),
        (True, "Deny", ["copier"], []),
        (False, "Allow", ["copier"], []),
    ],
)
def test_a_principal_counts_only_if_its_successor_is_left_out(severities, is_renamed, effect, named, verdict):
    policy = document(effect, Principal={"AWS": [role(each)["arn"] for each in named]})
    plan = Plan().keep("aws_s3_bucket_policy.a", {"bucket": "b", "policy": policy})
    if is_renamed:
        plan.replace("aws_iam_role.it", role("copier"), {"name": "copy"})
    else:
        plan.delete("aws_iam_role.it", role("copier"))
    assert severities(plan) == verdict


def test_a_principal_s_successor_is_where_its_users_move(check):
    plan = Plan().delete("aws_iam_role.old", role("old")).keep("aws_iam_role.new", role("new"))
    plan.update("aws_lambda_function.api", function("api", "old"), {"role": role("new")["arn"]})
    plan.keep("aws_s3_bucket_policy.a", {"policy": document(Principal={"AWS": role("old")["arn"]})})
    assert ["aws_s3_bucket_policy.a"] in [each["affected"] for each in check(plan)["findings"]]


def test_a_service_that_ignores_changes_still_runs_the_old_revision(check):
    containers = json.dumps([{"environment": [{"name": "QUEUE", "value": "jobs"}]}])
    old = {"arn": arn("ecs", "task-definition/web:1"), "family": "web", "container_definitions": containers}
    service = {"arn": arn("ecs", "service/prod/web"), "task_definition": old["arn"], "desired_count": 1}
    plan = Plan().delete("aws_sqs_queue.it", QUEUE).keep("aws_ecs_service.web", service)
    found = check(plan.replace("aws_ecs_task_definition.web", old, {"container_definitions": "[]"}))[
        "findings"
    ]
    [paths] = [each["paths"] for each in found if each["resource"] == QUEUE["arn"]]
    assert paths == [[service["arn"], old["arn"], QUEUE["arn"]]]


def test_a_declared_reference_wins_also_where_its_loss_is_harmless(severities):
    rule = {"arn": arn("events", "rule/hourly"), "name": "hourly", "state": "DISABLED"}
    target = {"rule": "hourly", "event_bus_name": "default", "target_id": "a", "arn": QUEUE["arn"]}
    plan = Plan().keep("aws_cloudwatch_event_rule.a", rule).keep("aws_cloudwatch_event_target.a", target)
    assert severities(plan.delete("aws_sqs_queue.it", QUEUE)) == []


@pytest.mark.parametrize("form", ["table", "json", "markdown"])
def test_no_value_is_printed(guardian, tmp_path, form):
    variables = {"PLANTED_KEY": f"postgres://app:PLANTED@{DATABASE['address']}/PLANTED"}
    plan = Plan().delete("aws_db_instance.it", DATABASE | {"password": "PLANTED"})
    plan.keep("aws_lambda_function.api", function("api", "app", environment=[{"variables": variables}]))
    plan.keep("aws_new.a", {"id": "PLANTED0123", "body": json.dumps({"PLANTED": DATABASE["address"]})})
    result = guardian("check", plan.write(tmp_path / "plan.json"), "--offline", "--format", form)
    assert result.status == 1
    assert "aws_new.a" in result.out
    assert "PLANTED" not in result.out + result.err


@pytest.mark.parametrize(
    ("instance", "affected"),
    [
        ({"iam_instance_profile": "web"}, [["aws_instance.web", arn("iam", "instance-profile/web")]]),
        ({"tags": {"Name": "web"}}, []),
    ],
)
def test_a_profile_needs_its_role_only_while_something_has_the_profile(check, instance, affected):
    profile = {"arn": arn("iam", "instance-profile/web"), "name": "web", "role": "app"}
    plan = Plan().delete("aws_iam_role.app", role("app")).keep("aws_iam_instance_profile.web", profile)
    plan.keep("aws_instance.web", instance)
    assert [each["affected"] for each in check(plan)["findings"]] == affected


@pytest.mark.parametrize(("code", "verdict"), [(None, []), (["terraform.workspace"], ["warning"])])
def test_an_argument_that_is_null_only_echoes(severities, code, verdict):
    subnet = "subnet-0a1b2c3d"
    plan = Plan().delete("aws_subnet.a", {"id": subnet})
    written = {"default_network_acl_id": HIDDEN, "subnet_ids": code}
    plan.keep("aws_default_network_acl.a", {"subnet_ids": [subnet]}, written=written)
    assert severities(plan) == verdict


@pytest.mark.parametrize(("action", "verdict"), [(Plan.delete, []), (Plan.keep, ["warning"])])
def test_a_setting_that_is_left_to_go_with_its_bucket_is_no_user(severities, action, verdict):
    plan = Plan().delete("aws_s3_bucket.a", BUCKET)
    action(
        plan, "aws_s3_bucket_public_access_block.a", {"id": "jobs", "bucket": "jobs", "skip_destroy": True}
    )
    assert severities(plan) == verdict


def test_a_target_that_shows_its_user_does_not_make_the_user_an_echo(severities):
    vpc, group = "vpc-0a1b2c3d", "sg-0a1b2c3d"
    plan = Plan().delete("aws_vpc.a", {"id": vpc, "default_security_group_id": group})
    plan.keep("aws_default_security_group.a", {"id": group, "vpc_id": vpc}, written={"vpc_id": HIDDEN})
    assert severities(plan) == ["warning"]


@pytest.mark.parametrize(("new_id", "verdict"), [(UNKNOWN, []), ("lt-0a1b2c3d4e5f60001", ["warning"])])
def test_a_block_that_is_pointed_at_the_successor_only_echoes_the_old_name(severities, new_id, verdict):
    old = {"id": "lt-0a1b2c3d4e5f60001", "name": "web-v1"}
    where = {"arn": arn("ec2", f"launch-template/{old['id']}")}
    plan = Plan().replace(
        "aws_launch_template.a", old | where, {"arn": UNKNOWN, "id": UNKNOWN, "name": "web-v2"}
    )
    before, after = ({"launch_template": [old | {"id": each}]} for each in (old["id"], new_id))
    plan.update("aws_spot_fleet_request.a", before, after, written={"launch_template": HIDDEN})
    assert severities(plan) == verdict

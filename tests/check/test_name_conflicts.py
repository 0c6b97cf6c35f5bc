import pytest

from testkit.data_stores import create_table
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, attachment, function, role

WARNING = "name-conflict warning always"
GROUP = {
    "id": "sg-0a1b2c3d",
    "arn": arn("ec2", "security-group/sg-0a1b2c3d"),
    "name": "web",
    "vpc_id": "vpc-1",
}
HTTPS = {"protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_blocks": ["10.0.0.0/8"]}
RULE = HTTPS | {"id": "sgrule-123", "type": "ingress", "security_group_id": GROUP["id"]}
BUCKET = {"id": "files", "arn": "arn:aws:s3:::files", "bucket": "files"}
TOPIC = {"id": arn("sns", "news"), "arn": arn("sns", "news"), "name": "news"}


def fresh(values, **changes):
    return values | dict.fromkeys({"arn", "id"} & values.keys(), UNKNOWN) | changes


def renamed(type, values, plan=None, /, **changes):
    plan = (plan or Plan()).delete(f"{type}.old", values)
    return plan.create(
        f"{type}.new", fresh(values, **changes), written={name: ["local.it"] for name in changes}
    )


UNIQUE = [
    ("aws_iam_user", {"id": "ci", "arn": arn("iam", "user/ci"), "name": "ci"}, "name"),
    ("aws_security_group", GROUP, "vpc_id"),
    ("aws_subnet", {"id": "subnet-0a1b", "vpc_id": "vpc-1", "cidr_block": "10.0.0.0/24"}, "cidr_block"),
    ("aws_security_group_rule", RULE, "security_group_id"),
    ("aws_s3_bucket_policy", {"id": "files", "bucket": "files", "policy": "{}"}, "bucket"),
    ("aws_route53_record", {"id": "Z1_a.io_A", "zone_id": "Z1", "name": "a.io", "type": "A"}, "type"),
    (
        "aws_route",
        {"id": "r-rtb-1108", "route_table_id": "rtb-1", "destination_cidr_block": "0.0.0.0/0"},
        "route_table_id",
    ),
    (
        "aws_cloudwatch_log_metric_filter",
        {"id": "errors", "name": "errors", "log_group_name": "a"},
        "log_group_name",
    ),
    ("aws_lambda_permission", {"id": "s3", "statement_id": "s3", "function_name": "a"}, "function_name"),
    (
        "aws_lambda_function_event_invoke_config",
        {"id": "a", "function_name": "a", "qualifier": ""},
        "qualifier",
    ),
    (
        "aws_api_gateway_stage",
        {"id": "ags-a1-live", "rest_api_id": "a1", "stage_name": "live"},
        "rest_api_id",
    ),
]


@pytest.mark.parametrize(("type", "values", "telling"), UNIQUE)
def test_one_object_under_a_new_address_races_and_another_does_not(verdicts, type, values, telling):
    verdict = WARNING.replace("warning", "critical") if type == "aws_api_gateway_stage" else WARNING
    assert verdicts(renamed(type, values)) == [f"{verdict} {type}.old"]
    assert verdicts(renamed(type, values, **{telling: "other"})) == []
    assert verdicts(renamed(type, values, **{telling: UNKNOWN})) == []


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("aws_instance", {"id": "i-0a1b", "arn": arn("ec2", "instance/i-0a1b"), "tags": {"Name": "web"}}),
        ("aws_kms_key", {"id": "1a-2b", "arn": arn("kms", "key/1a-2b"), "description": "app"}),
        (
            "aws_api_gateway_rest_api",
            {"id": "abcdefghij", "arn": arn("apigateway", "/restapis/abcdefghij"), "name": "a"},
        ),
        ("aws_cognito_user_pool_client", {"id": "1example", "name": "web", "user_pool_id": "eu-west-1_a"}),
        ("aws_acm_certificate", {"id": arn("acm", "certificate/1a"), "domain_name": "a.io"}),
        ("aws_route53_zone", {"id": "Z1", "arn": "arn:aws:route53:::hostedzone/Z1", "name": "a.io"}),
        (
            "aws_ecs_task_definition",
            {"id": "web", "arn": arn("ecs", "task-definition/web:1"), "family": "web"},
        ),
        ("aws_default_vpc", {"id": "vpc-1", "arn": arn("ec2", "vpc/vpc-1")}),
        ("local_file", {"id": "a", "filename": "a"}),
    ],
)
def test_names_that_aws_does_not_keep_unique_never_conflict(verdicts, type, values):
    assert verdicts(renamed(type, values)) == []
    assert verdicts(Plan().keep(f"{type}.one", values).create(f"{type}.two", fresh(values))) == []


def test_a_renamed_function_is_one_finding_with_every_moved_block(check):
    plan = renamed(
        "aws_lambda_function", function("orders", "orders"), renamed("aws_iam_role", role("orders"))
    )
    [found] = check(renamed("aws_iam_role_policy_attachment", attachment("orders", "read"), plan))["findings"]
    assert (found["rule"], found["severity"]) == ("name-conflict", "critical")
    assert found["fix"].count("moved {") == 3


def test_allowing_one_rename_does_not_allow_the_next(check):
    plan = renamed("aws_lambda_function", function("orders", "orders"), renamed("aws_s3_bucket", BUCKET))
    found = check(plan, "--allow", "aws_lambda_function.old")["findings"]
    assert [(each["address"], each["severity"]) for each in found] == [
        ("aws_s3_bucket.old", "critical"),
        ("aws_lambda_function.old", "info"),
    ]


def test_a_child_moves_with_a_parent_whose_id_is_not_known_yet(check):
    plan = renamed("aws_s3_bucket", BUCKET).delete(
        "aws_s3_bucket_policy.old", {"id": "files", "bucket": "files"}
    )
    written = {"bucket": ["aws_s3_bucket.new.id", "aws_s3_bucket.new"]}
    plan.create("aws_s3_bucket_policy.new", {"id": UNKNOWN, "bucket": UNKNOWN}, written=written)
    [found] = check(plan)["findings"]
    assert found["severity"] == "critical"
    assert "to   = aws_s3_bucket_policy.new" in found["fix"]


def test_an_import_of_what_another_address_deletes_gets_a_removed_block(check):
    server = {"id": "i-0a1b", "arn": arn("ec2", "instance/i-0a1b")}
    [found] = check(Plan().delete("aws_instance.old", server).keep("aws_instance.new", server))["findings"]
    assert (found["rule"], found["severity"]) == ("name-conflict", "warning")
    assert "removed {\n    from = aws_instance.old" in found["fix"]


def test_a_deleted_rule_conflicts_with_an_inline_one_but_not_with_its_echo(verdicts):
    def plan(**code):
        group = Plan().keep("aws_security_group.web", GROUP | {"ingress": [HTTPS]}, written=code)
        return group.delete("aws_security_group_rule.https", RULE)

    assert verdicts(plan(ingress="listed")) == [f"{WARNING} aws_security_group_rule.https"]
    assert verdicts(plan()) == []


def test_an_inline_list_revokes_a_separate_rule(verdicts):
    plan = Plan().update("aws_security_group.web", GROUP | {"ingress": [HTTPS]}, {"ingress": []})
    assert verdicts(plan) == []
    assert verdicts(plan.keep("aws_security_group_rule.https", RULE)) == [f"{WARNING} aws_security_group.web"]


def test_a_second_role_is_refused_and_a_second_topic_is_the_first(verdicts):
    plan = Plan().keep("aws_iam_role.one", role("app")).create("aws_iam_role.two", fresh(role("app")))
    plan.keep("aws_iam_role_policy_attachment.read", attachment("app", "read"))
    plan.keep("aws_sns_topic.one", TOPIC).create("aws_sns_topic.two", fresh(TOPIC))
    assert verdicts(plan) == [f"{WARNING} aws_iam_role.two"]


def test_creating_first_under_one_name_is_refused_or_ends_with_nothing(check):
    plan = Plan().replace("aws_security_group.web", GROUP, order=CREATE_FIRST)
    plan.replace("aws_sns_topic.news", TOPIC, order=CREATE_FIRST)
    assert [each["title"] for each in check(plan)["findings"]] == [
        "aws_sns_topic.news would be created over itself, and then deleted",
        "aws_security_group.web needs a name that its predecessor still has",
    ]
    assert check(Plan().replace("aws_security_group.web", GROUP))["findings"] == []


def test_another_region_is_another_object_but_not_for_a_role(verdicts):
    assert verdicts(renamed("aws_sns_topic", TOPIC, region="us-east-1")) == []
    assert verdicts(renamed("aws_iam_role", role("app"), region="us-east-1")) == [
        f"{WARNING} aws_iam_role.old"
    ]


def test_a_provider_with_nothing_deployed_may_be_for_another_account(verdicts):
    plan = Plan().keep("aws_iam_role.one", role("app")).create("aws_iam_role.two", fresh(role("app")))
    plan._blocks["aws_iam_role.two"]["provider_config_key"] = "aws.production"
    assert verdicts(plan) == []


def test_a_rule_that_leaves_the_inline_list_for_a_resource_of_its_own_is_told_to_import(check):
    plan = Plan().update("aws_security_group.web", GROUP | {"ingress": [HTTPS]}, {"ingress": []})
    [found] = check(plan.create("aws_security_group_rule.https", fresh(RULE)))["findings"]
    assert found["title"].startswith("aws_security_group.web would revoke a rule while")
    assert "import" in found["fix"]


def test_a_rule_has_no_name_to_change(check):
    [found] = check(Plan().replace("aws_security_group_rule.https", RULE, order=CREATE_FIRST))["findings"]
    assert found["fix"] == "Have aws_security_group_rule.https replaced without create_before_destroy."


@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        ("aws_s3_bucket_object", "aws_s3_object", {"id": "a", "bucket": "files", "key": "a"}),
        (
            "aws_elasticsearch_domain",
            "aws_opensearch_domain",
            {"arn": arn("es", "domain/logs"), "domain_name": "logs"},
        ),
    ],
)
def test_one_object_under_a_new_type_is_told_to_import(check, old, new, values):
    [found] = check(Plan().delete(f"{old}.a", values).create(f"{new}.a", fresh(values)))["findings"]
    assert (found["rule"], f"Import it as {new}.a" in found["fix"]) == ("name-conflict", True)


def test_a_renamed_store_says_what_it_holds(check, shimmed):
    table = {"arn": create_table(shimmed, items=2), "id": "orders", "name": "orders"}
    [found] = check(renamed("aws_dynamodb_table", table), offline=False)["findings"]
    assert "Its data is lost. It holds 2 items" in found["impact"]


def test_a_race_is_judged_as_if_the_delete_came_last(check):
    """Made again after its delete, the role would do no harm to a function without an environment."""
    plan = renamed("aws_iam_role", role("app")).keep("aws_lambda_function.app", function("app", "app"))
    [found] = check(plan)["findings"]
    assert (found["severity"], found["affected"]) == ("critical", [arn("lambda", "function:app")])


def under_an_alias(plan, address, **settings):
    plan._blocks[address]["provider_config_key"] = "aws.other"
    providers = plan.document["configuration"]["provider_config"]
    providers["aws.other"] = providers["aws"] | {"alias": "other", "expressions": settings}
    return plan


@pytest.mark.parametrize(
    "settings", [{"profile": {"constant_value": "production"}}, {"region": {"references": ["local.far"]}}]
)
def test_a_first_deploy_may_make_one_name_in_two_places(verdicts, settings):
    table = {"arn": UNKNOWN, "id": UNKNOWN, "name": "jobs"}
    plan = Plan().create("aws_dynamodb_table.one", table).create("aws_dynamodb_table.two", table)
    assert verdicts(plan) == [f"{WARNING} aws_dynamodb_table.two"]
    assert verdicts(under_an_alias(plan, "aws_dynamodb_table.two", **settings)) == []


def test_the_only_resource_of_another_region_is_renamed(verdicts):
    plan = Plan().keep("aws_iam_role.edge", role("edge"))
    renamed("aws_lambda_function", function("edge", "edge", "us-east-1"), plan)
    under_an_alias(plan, "aws_lambda_function.new", region={"constant_value": "us-east-1"})
    assert verdicts(plan) == ["name-conflict critical always aws_lambda_function.old"]

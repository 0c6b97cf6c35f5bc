"""A resource of any type is known by its own ARN and id, and never by those of another."""

import pytest

from guardian.check.predictions import predicted
from guardian.check.terraform import load
from guardian.services import enabled
from testkit.emulator import create_function, create_role
from testkit.plans import CREATE_FIRST, DELETE_FIRST, UNKNOWN, Plan, arn, role, sample

TOPIC, SECRET = arn("sns", "orders"), arn("secretsmanager", "secret:db-AbCdEf")
GROUP, SERVICE = arn("elasticloadbalancing", "targetgroup/web/01"), arn("ecs", "service/main/web")
BUCKET = "arn:aws:s3:::logs"


@pytest.fixture
def ends(tmp_path):
    return lambda plan: predicted(load(plan.write(tmp_path / "plan.json")).resources, enabled().types)


@pytest.mark.parametrize(
    ("type", "values", "own"),
    [
        ("aws_s3_bucket", {"arn": BUCKET, "id": "logs", "bucket": "logs"}, (BUCKET, "logs")),
        ("aws_s3_bucket_policy", {"id": "logs", "bucket": "logs"}, (None, None)),
        ("aws_eip", {"id": "eipalloc-1", "allocation_id": "eipalloc-1"}, (None, "eipalloc-1")),
        ("aws_sns_topic_policy", {"arn": TOPIC, "id": TOPIC}, (None, None)),
        ("aws_cloudwatch_event_target", {"arn": TOPIC, "id": "a-b", "rule": "a"}, (None, "a-b")),
        ("aws_secretsmanager_secret_version", {"arn": SECRET, "id": "v", "secret_id": SECRET}, (None, "v")),
        ("aws_lb_target_group_attachment", {"id": f"{GROUP}-2026", "target_group_arn": GROUP}, (None, None)),
        ("awscc_ecs_service", {"service_arn": SERVICE, "id": "web|main"}, (SERVICE, "web|main")),
    ],
)
def test_what_has_left_the_code_is_known_by_its_values(ends, type, values, own):
    [only] = ends(Plan().delete(f"{type}.a", values))
    assert (only.before.arn, only.before.id) == own


def test_an_arn_that_the_code_sets_is_not_its_own(ends):
    other = arn("sns", "hub", "us-east-1", "444455556666")
    plan = Plan().keep("aws_iam_role.a", role("a")).keep("aws_new.a", {"arn": other}, written={"arn": other})
    _, new = ends(plan)
    assert (new.after.arn, new.resource.near.region, new.resource.near.account) == (
        None,
        "eu-west-1",
        "111122223333",
    )


def test_a_target_s_rule_is_not_in_the_account_of_what_it_calls(check):
    [finding] = check(sample("target-in-another-account"))["findings"]
    assert finding["affected"] == [arn("events", "rule/forward")]


def test_a_value_follows_the_resource_and_not_a_child_that_repeats_its_id(ends):
    plan = Plan().replace(
        "aws_ecr_lifecycle_policy.a", {"id": "v1", "repository": "v1"}, {"repository": "v2"}
    )
    plan.replace(
        "aws_ecr_repository.a", {"arn": arn("ecr", "repository/v1"), "id": "v1", "name": "v1"}, {"name": "v2"}
    )
    plan.update("aws_new.a", {"source": "v1"}, {"source": UNKNOWN}, written={"source": ["local.source"]})
    child, _, user = ends(plan)
    assert (child.after.values["id"], user.after.values["source"]) == ("v2", "v2")


@pytest.mark.parametrize(
    ("order", "changes", "expected"),
    [
        (CREATE_FIRST, {"role": UNKNOWN}, []),
        (DELETE_FIRST, {"role": UNKNOWN}, ["warning if-interrupted Set lifecycle { create_before_destroy"]),
        (CREATE_FIRST, {"timeout": 9}, ["critical always Move awscc_lambda_function.a off"]),
    ],
)
def test_a_user_of_an_undeclared_type_is_managed_and_can_move(check, shimmed, order, changes, expected):
    create_function(shimmed, "app", create_role(shimmed, "old"))
    values = {"arn": arn("lambda", "function:app"), "id": "app", "role": arn("iam", "role/old")}
    plan = Plan().replace("aws_iam_role.a", role("old"), {"name": "new"}, order)
    plan.update("awscc_lambda_function.a", values, changes, written={"role": ["local.role"]})
    found = [
        f"{each['severity']} {each['when']} {each['fix']}" for each in check(plan, offline=False)["findings"]
    ]
    assert len(found) == len(expected)
    assert all(map(str.startswith, found, expected))


def test_only_the_user_that_stays_is_named_beside_one_of_an_undeclared_type(check, shimmed):
    old = create_role(shimmed, "old")
    for name in ("app", "batch"):
        create_function(shimmed, name, old)
    plan = Plan().delete("aws_iam_role.a", role("old"))
    plan.delete("awscc_lambda_function.a", {"arn": arn("lambda", "function:app"), "role": old})
    [finding] = check(plan, offline=False)["findings"]
    assert finding["affected"] == [arn("lambda", "function:batch")]

"""A value that only the apply will tell is neither a loss nor a way out of a harm."""

import pytest

from testkit.account_log import allowing
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, attachment, function, policy, role

REVISION = arn("ecs", "task-definition/web:1")
DEFINITION = {"arn": REVISION, "id": "web", "family": "web", "execution_role_arn": arn("iam", "role/app")}
SERVICE = {"id": arn("ecs", "service/main/web"), "cluster": "main", "name": "web", "desired_count": 2}
A_GAP = "stripped-in-use info if-interrupted"


def moving_service(plan, source, was=REVISION, **settings):
    values = SERVICE | {"task_definition": was, **settings}
    written = {"task_definition": [source]}
    return plan.update("aws_ecs_service.web", values, {"task_definition": UNKNOWN}, written=written)


def role_in_use():
    plan = Plan().keep("aws_iam_role.app", role("app", managed_policy_arns=[policy("read")]))
    return plan.keep("aws_lambda_function.api", function("api", "app"))


@pytest.mark.parametrize("was", [REVISION, "web:1"])
@pytest.mark.parametrize("skip_destroy", [False, True])
def test_a_service_moves_to_a_revision_that_still_names_the_deleted_role(verdicts, was, skip_destroy):
    plan = Plan().delete("aws_iam_role.app", role("app"))
    plan.replace("aws_ecs_task_definition.web", DEFINITION | {"skip_destroy": skip_destroy})
    moving_service(plan, "local.definition", was)
    assert verdicts(plan) == ["deleted-in-use critical always aws_iam_role.app"]


def test_a_task_definition_under_a_new_address_links_its_service_to_the_deleted_role(check):
    plan = Plan().delete("aws_iam_role.app", role("app")).delete("aws_ecs_task_definition.old", DEFINITION)
    plan.create("aws_ecs_task_definition.new", DEFINITION | {"arn": UNKNOWN, "id": UNKNOWN})
    [finding] = check(moving_service(plan, "aws_ecs_task_definition.new.arn"))["findings"]
    assert (finding["severity"], finding["when"]) == ("critical", "always")
    assert finding["fix"].startswith("Move aws_ecs_task_definition.new off it")


@pytest.mark.parametrize(
    ("waits", "expected"), [(True, []), (False, ["deleted-in-use warning if-interrupted aws_iam_role.app"])]
)
def test_a_rollout_must_be_waited_for_though_the_old_revision_is_kept(verdicts, waits, expected):
    plan = Plan().replace("aws_iam_role.app", role("app"), {"name": "v2"}, CREATE_FIRST)
    kept = DEFINITION | {"skip_destroy": True}
    plan.replace(
        "aws_ecs_task_definition.web",
        kept,
        {"execution_role_arn": UNKNOWN},
        written={"execution_role_arn": ["aws_iam_role.app.arn"]},
    )
    moving_service(plan, "aws_ecs_task_definition.web.arn", wait_for_steady_state=waits)
    assert verdicts(plan) == expected


def test_an_attachment_whose_role_comes_from_a_deferred_data_source_stays_and_is_listed(check):
    address = "aws_iam_role_policy_attachment.read"
    written = {"role": ["data.aws_iam_role.app.id"]}
    found = check(
        role_in_use().replace(address, attachment("app", "read"), {"role": UNKNOWN}, written=written)
    )
    assert [each["severity"] for each in found["findings"]] == ["info"]
    assert (address, "unresolved") in [
        (each["address"], each["why"]) for each in found["summary"]["not_checked"]
    ]


def test_an_unknown_list_of_roles_takes_no_policy_away_and_a_known_one_does(verdicts):
    def with_roles(roles):
        values = {"name": "read", "roles": ["app", "jobs"], "policy_arn": policy("read")}
        return role_in_use().update("aws_iam_policy_attachment.read", values, {"roles": roles})

    assert verdicts(with_roles(UNKNOWN)) == []
    assert verdicts(with_roles(["jobs"])) == [
        "stripped-in-use critical always aws_iam_policy_attachment.read"
    ]


def test_unknown_inline_policy_blocks_are_at_most_a_swap(verdicts):
    before = role("app", inline_policy=[{"name": "work", "policy": allowing("s3:GetObject")}])
    plan = Plan().update("aws_iam_role.app", before, {"inline_policy": UNKNOWN})
    plan.keep("aws_lambda_function.api", function("api", "app"))
    assert verdicts(plan) == [f"{A_GAP} aws_iam_role.app"]


@pytest.mark.parametrize(
    ("launched_in", "verdict"), [("sg-01", "critical always"), ("sg-02", "warning if-interrupted")]
)
def test_a_new_launch_template_links_its_group_to_a_deleted_security_group(verdicts, launched_in, verdict):
    def launching(template):
        return {"name": "web", "launch_template": [{"id": template, "version": "$Latest"}]}

    old = {"arn": arn("ec2", "launch-template/lt-01"), "id": "lt-01", "vpc_security_group_ids": ["sg-01"]}
    new = {"arn": UNKNOWN, "id": UNKNOWN, "latest_version": UNKNOWN, "vpc_security_group_ids": [launched_in]}
    plan = Plan().delete("aws_security_group.web", {"arn": arn("ec2", "security-group/sg-01"), "id": "sg-01"})
    plan.keep("aws_launch_template.old", old).create("aws_launch_template.new", new)
    written = {"launch_template": ["aws_launch_template.new.id"]}
    plan.update("aws_autoscaling_group.web", launching("lt-01"), launching(UNKNOWN), written=written)
    assert verdicts(plan) == [f"deleted-in-use {verdict} aws_security_group.web"]


@pytest.mark.parametrize(
    ("launched_in", "verdict"), [("sg-01", "critical always"), ("sg-02", "warning if-interrupted")]
)
def test_a_template_s_next_version_links_its_group_to_a_deleted_security_group(
    verdicts, launched_in, verdict
):
    def launching(version):
        return {"name": "web", "launch_template": [{"id": "lt-01", "version": version}]}

    old = {"id": "lt-01", "latest_version": 4, "default_version": 1, "vpc_security_group_ids": ["sg-01"]}
    new = {"latest_version": UNKNOWN, "vpc_security_group_ids": [launched_in]}
    plan = Plan().delete("aws_security_group.web", {"arn": arn("ec2", "security-group/sg-01"), "id": "sg-01"})
    plan.update("aws_launch_template.web", old, new)
    written = {"launch_template": ["aws_launch_template.web.latest_version"]}
    plan.update("aws_autoscaling_group.web", launching("4"), launching(UNKNOWN), written=written)
    assert verdicts(plan) == [f"deleted-in-use {verdict} aws_security_group.web"]

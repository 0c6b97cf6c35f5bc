"""What the gate passes, holds and refuses when it knows what the deploy intends."""

import json
import os
import shlex
import tempfile
import time
from concurrent.futures import wait

import pytest

from guardian.check.terraform import saved
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.services import enabled
from guardian.store import findings
from guardian.trail.records import parse_event
from testkit import containers, fleet
from testkit.emulator import create_role
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan
from tests.gate import plans
from tests.gate.deploys import add_policy, arn, function_with_role, policies, refusal_of
from tests.gate.plans import FUNCTION, FUNCTION_VALUES, ROLE_VALUES, policy
from tests.gate.test_updates import publish, reserve, unreserve

FOLLOWS = {"role": ["aws_iam_role.orders.arn", "aws_iam_role.orders"]}
REMOVAL = {"RoleName": "orders", "PolicyName": "logs"}


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("iam", "lambda", "ec2", "autoscaling")


@pytest.fixture
def apply(run, tmp_path):
    """The command always starts, and no call may wait: whatever passes does so on the plan's word."""
    return lambda plan, script, *more: run(
        script, "--plan", plan.write(tmp_path / "plan.json"), "--wait", 0, "--fail-on", "never", *more
    )


def remove(script):
    script.iam.delete_role_policy(**REMOVAL)


def swap(script):
    remove(script)
    add_policy(script, "orders", "new")


def test_a_swap_of_the_only_policy_passes(apply, shimmed):
    function_with_role(shimmed)
    result = apply(plans.policy_swap(), swap, "--strict")
    assert (result.status, policies(shimmed, "orders")) == (0, ["new"])
    assert "but the plan gives it a policy again" in result.err


def test_a_swap_that_stops_halfway_fails_with_the_commands_that_close_the_gap(apply, shimmed):
    function_with_role(shimmed)
    result = apply(plans.policy_swap(), remove)
    assert result.status == 1
    assert "a gap that the plan was to close is still open" in result.err
    assert "aws iam put-role-policy --role-name orders --policy-name logs" in result.err


def test_a_profile_gets_its_new_role(apply, shimmed):
    profile = fleet.profile(shimmed, "web")
    fleet.group(shimmed, "web", fleet.template(shimmed, "web", IamInstanceProfile={"Arn": profile}))
    create_role(shimmed, "web-v2", "ec2")
    values = {"arn": profile, "id": "web", "name": "web", "role": "web"}

    def deploy(script):
        script.iam.remove_role_from_instance_profile(InstanceProfileName="web", RoleName="web")
        script.iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName="web-v2")

    assert (
        apply(Plan().update("aws_iam_instance_profile.web", values, {"role": "web-v2"}), deploy).status == 0
    )


def test_a_user_that_is_deleted_too_holds_nothing_and_is_reported_if_it_stays(apply, shimmed):
    function_with_role(shimmed)
    result = apply(plans.teardown(), remove)
    assert "which the plan deletes too" in result.err
    assert (result.status, "stripped-in-use" in result.err) == (1, True)
    assert "the run left critical harm" in result.err


def test_a_user_outside_the_plan_still_stops_a_teardown(apply, shimmed):
    function_with_role(shimmed)
    code = {"ZipFile": b"x"}
    shimmed.client("lambda").create_function(FunctionName="outside", Role=plans.ROLE, Code=code)

    def deploy(script):
        message = refusal_of(script.iam.delete_role_policy, **REMOVAL)
        assert "function:outside" in message
        assert "create_before_destroy" not in message

    apply(plans.teardown(), deploy)


@pytest.mark.parametrize(("variables", "passes"), [({}, True), ({"A": "1"}, False)])
def test_a_role_may_come_back_under_its_name_only_if_it_serves_as_before(apply, shimmed, variables, passes):
    function_with_role(shimmed, grants=(), **({"Environment": {"Variables": variables}} if variables else {}))
    function = FUNCTION_VALUES | {"environment": [{"variables": variables}] if variables else []}
    plan = Plan().replace("aws_iam_role.orders", ROLE_VALUES)
    plan.update("aws_lambda_function.orders", function, {"role": UNKNOWN}, written=FOLLOWS)

    def deploy(script):
        if not passes:
            return refusal_of(script.iam.delete_role, RoleName="orders")
        script.iam.delete_role(RoleName="orders")
        return create_role(script, "orders")

    assert apply(plan, deploy).status == 0


def test_a_renamed_attachment_is_refused_though_the_role_ends_with_a_policy(apply, shimmed):
    function_with_role(shimmed)
    plan = plans.function_stays().delete("aws_iam_role_policy.old", policy("logs"))
    plan.create("aws_iam_role_policy.new", policy("logs"))

    def deploy(script):
        assert "moved" in refusal_of(script.iam.delete_role_policy, **REMOVAL)

    apply(plan, deploy)


def role_rename(order):
    plan = Plan().replace("aws_iam_role.orders", ROLE_VALUES, {"name": "orders-v2"}, order)
    return plan.update("aws_lambda_function.orders", FUNCTION_VALUES, {"role": UNKNOWN}, written=FOLLOWS)


@pytest.mark.parametrize(("order", "is_advised"), [(["delete", "create"], True), (CREATE_FIRST, False)])
def test_create_before_destroy_is_advised_only_where_it_is_not_set(apply, shimmed, order, is_advised):
    function_with_role(shimmed, grants=())

    def deploy(script):
        assert (
            "create_before_destroy" in refusal_of(script.iam.delete_role, RoleName="orders")
        ) == is_advised

    apply(role_rename(order), deploy)


@pytest.mark.parametrize("fails", [False, True])
def test_a_call_is_held_for_as_long_as_its_users_update_runs(apply, shimmed, fails):
    function_with_role(shimmed, grants=())
    new = create_role(shimmed, "orders-v2")
    shimmed.lambda_.next_update("orders", running=True, fails=fails)

    def deploy(script):
        script.lambda_.update_function_configuration(FunctionName="orders", Role=new)
        delete = script.iam.delete_role
        held = script.pool.submit(lambda: refusal_of(delete, **role) if fails else delete(**role))
        is_held = not wait([held], timeout=0.7).done
        shimmed.lambda_.finish("orders")
        assert is_held
        assert not fails or "Mend the cause" in held.result()
        held.result()

    role = {"RoleName": "orders"}
    assert apply(role_rename(CREATE_FIRST), deploy).status == int(fails)


@pytest.mark.parametrize("is_put_back", [False, True])
def test_concurrency_that_the_plan_drops_is_no_failure_and_no_alert(apply, shimmed, table, is_put_back):
    function_with_role(shimmed, Publish=True)
    reserve(shimmed, "1")
    plan = Plan().update(
        "aws_lambda_function.orders", FUNCTION_VALUES | {"version": "1"}, {"version": UNKNOWN}
    )
    address = "aws_lambda_provisioned_concurrency_config.warm"
    values = {"function_name": "orders", "qualifier": "1", "provisioned_concurrent_executions": 2}
    plan.replace(address, values, {"qualifier": UNKNOWN}) if is_put_back else plan.delete(address, values)

    result = apply(plan, lambda script: (unreserve(script, "1"), publish(script, "new")))
    assert (result.status, "left-behind" in result.err) == (int(is_put_back), is_put_back)

    watch = Engine(store=table, services=enabled(), clock=lambda: time.time() + 1000)
    ingest(watch, map(parse_event, shimmed.events()))
    judge_due(watch)
    assert [each.finding.rule for each in findings.everything(table)] == ["left-behind"] * is_put_back


def test_a_critical_finding_stops_the_command_unless_the_address_is_allowed(run, guardian, shimmed, tmp_path):
    function_with_role(shimmed)
    plan = Plan().delete("aws_iam_role.orders", ROLE_VALUES).write(tmp_path / "plan.json")
    started, report = tmp_path / "started", tmp_path / "report.json"
    options = "--plan", plan, "--report", report

    result = guardian("run", *options, "--", "touch", started)
    assert (result.status, result.out, started.exists()) == (1, "", False)
    assert "aws_iam_role.orders" in result.err
    [finding] = json.loads(report.read_text())["plan_findings"]
    assert (finding["rule"], finding["affected"]) == ("deleted-in-use", [FUNCTION])

    assert run(remove, *options, "--allow", "aws_iam_role.orders").status == 0


@pytest.mark.parametrize(("strict", "status"), [(["--strict"], 3), ([], 0)])
def test_a_strict_run_is_not_started_if_its_plan_could_not_be_checked(
    guardian, shimmed, tmp_path, strict, status
):
    elsewhere = ROLE_VALUES | {"arn": "arn:aws:iam::444455556666:role/orders"}
    plan = Plan().delete("aws_iam_role.orders", elsewhere).write(tmp_path / "plan.json")
    started = tmp_path / "started"
    result = guardian("run", "--plan", plan, *strict, "--", "touch", started)
    assert (result.status, started.exists()) == (status, status == 0)


@pytest.mark.parametrize(
    ("options", "reason"), [(["--fail-on", "warning"], "needs a plan"), (["--plan", "none"], "none")]
)
def test_a_plan_that_was_asked_for_must_be_there(guardian, options, reason):
    result = guardian("run", *options, "--", "true")
    assert (result.status, reason in result.err) == (2, True)


def test_without_a_saved_plan_the_tool_is_asked_for_one_first(run, shimmed, tmp_path, monkeypatch):
    function_with_role(shimmed)
    plans.policy_swap().write(tmp_path / "planned.json")
    monkeypatch.setenv("TF_CLI_ARGS_apply", '-no-color -var "password=it\'s secret"')
    command = plans.terraform(tmp_path), "apply", "-auto-approve", "-var", "v=2"
    assert run(swap, "--wait", 0, wrapped_in=command).status == 0

    (arguments, variables), _ = map(json.loads, (tmp_path / "terraform.log").read_text().splitlines())
    assert arguments[:-1] == ["-chdir=.", "plan", "-var=v=2", "-lock=false", "-input=false"]
    assert not tmp_path.joinpath(arguments[-1].removeprefix("-out=")).parent.exists()
    assert shlex.split(variables["TF_CLI_ARGS_plan"]) == ["-var=password=it's secret"]


def test_a_critical_finding_in_its_own_plan_stops_the_command(guardian, shimmed, tmp_path):
    function_with_role(shimmed)
    Plan().delete("aws_iam_role.orders", ROLE_VALUES).write(tmp_path / "planned.json")
    result = guardian("run", "--", plans.terraform(tmp_path), "apply", "-auto-approve")
    assert (result.status, "The command was not started" in result.err) == (1, True)
    assert len((tmp_path / "terraform.log").read_text().splitlines()) == 1


@pytest.mark.parametrize(("step", "is_stopped"), [("plan", True), ("show", True), ("show", False)])
def test_a_plan_that_is_cut_short_leaves_no_process_and_no_file(
    guardian, shimmed, tmp_path, monkeypatch, step, is_stopped
):
    (tmp_path / "planned.json").write_text("PK")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("HANGS_IN", step)
    monkeypatch.setenv("STOPS_GATE", "1") if is_stopped else monkeypatch.setattr(saved, "LONGEST_SHOW", 2)
    result = guardian("run", "--fail-on", "warning", "--", plans.terraform(tmp_path), "apply")
    assert (result.status, "did not end in 2 s" in result.err) == ((143, False) if is_stopped else (2, True))
    assert list(scratch.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "terraform.log.pid").read_text()), 0)


def test_a_function_that_would_lose_its_apis_permission(run, apply, shimmed):
    function_with_role(shimmed)
    given = {"function_name": "orders", "statement_id": "api", "principal": "apigateway.amazonaws.com"}
    given["action"] = "lambda:InvokeFunction"
    shimmed.client("lambda").add_permission(**{k.title().replace("_", ""): v for k, v in given.items()})
    plan = Plan().replace("aws_lambda_function.orders", FUNCTION_VALUES, {"package_type": "Image"})
    plan.keep("aws_lambda_permission.api", given)

    def refused(script):
        assert "calls it critical" in refusal_of(script.lambda_.delete_function, FunctionName="orders")

    def replace(script):
        script.lambda_.delete_function(FunctionName="orders")
        script.lambda_.create_function(FunctionName="orders", Role=plans.ROLE, Code={"ZipFile": b"x"})

    apply(plan, refused)
    result = run(replace)
    assert (result.status, "setting-lost" in result.err) == (1, True)


def test_if_no_plan_can_be_had_the_refusal_says_how_to_give_one(run, shimmed, tmp_path):
    function_with_role(shimmed)

    def deploy(script):
        message = refusal_of(script.iam.delete_role_policy, **REMOVAL)
        assert ("--plan FILE" in message, "create_before_destroy" in message) == (True, False)

    result = run(deploy, "--wait", 0, wrapped_in=(plans.terraform(tmp_path), "destroy"))
    assert (
        "goes on without a plan, and judges calls alone: `terraform plan` ended with status 1" in result.err
    )
    assert arn("iam", "role/orders") in result.err


def test_a_plan_that_is_made_in_mid_rollout_foresees_no_lasting_harm(run, shimmed, tmp_path, only_services):
    only_services("iam", "ecs")
    old, new = (create_role(shimmed, name, "ecs-tasks") for name in ("orders", "orders-v2"))
    service = containers.service(shimmed, "web", "web:1", executionRoleArn=old)
    revision = containers.task_definition(shimmed, "web", "web:1", executionRoleArn=new)
    shimmed.ecs.next_update("web", running=True)
    shimmed.client("ecs").update_service(cluster="main", service="web", taskDefinition=revision)
    values = {"id": service, "name": "web", "cluster": arn("ecs", "cluster/main"), "desired_count": 1}
    plan = Plan().keep("aws_ecs_service.web", values | {"task_definition": revision})
    plan.keep("aws_ecs_task_definition.web", {"arn": revision, "family": "web", "execution_role_arn": new})
    plan.delete("aws_iam_role.orders", ROLE_VALUES, deposed="0a1b2c3d")

    def deploy(script):
        held = script.pool.submit(script.iam.delete_role, RoleName="orders")
        is_held = not wait([held], timeout=1.5).done
        shimmed.ecs.finish("web")
        assert is_held
        held.result()

    options = "--plan", plan.write(tmp_path / "plan.json"), "--report", tmp_path / "report.json"
    assert run(deploy, *options, "--wait", 0).status == 0
    [finding] = json.loads((tmp_path / "report.json").read_text())["plan_findings"]
    assert (finding["severity"], finding["when"]) == ("warning", "if-interrupted")

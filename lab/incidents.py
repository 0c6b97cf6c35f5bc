"""Each incident without the gate, and then with it. Each returns its row of the table."""

from lab.checks import foretold
from lab.terraform import Unexpected
from lab.workbench import DEFAULTS, ENDPOINT_PARTS, ROLE_PARTS, SHORT_WAIT

HEADINGS = (
    "incident (provider)",
    "the check foretold",
    "without the gate",
    "the watch reported",
    "with the gate",
)
_WHOLE_ROLE = ("orders-v1", {"read", "logs"})


def _checked(stack, *expected, **variables):
    """The check's cell, and the run that applies the plan that it judged."""
    said = sorted({f"`{each['rule']}`, {each['when']}" for each in foretold(stack, **variables)})
    if said != list(expected):
        raise Unexpected(f"Expected the check to foretell {list(expected)}, and it said {said}")
    return "".join(said) or "Nothing: a plan cannot show a rollback", stack.apply_plan()


def config_replaced(lab):
    check, run = _checked(lab.deployed("endpoint", "6.46.0"), "`deleted-in-use`, always", release="v2")
    run.expect(lab.live_config() == ("ranker-v1", False, False), "the live config and model are deleted")
    run.expect("Could not find endpoint configuration" in run.output, "the update is rejected")
    watch = lab.watch_reports("deleted-in-use")

    stack = lab.deployed("endpoint", "6.46.0")
    run = stack.apply(release="v2", gate=SHORT_WAIT)
    run.expect(run.was_refused and "create_before_destroy" in run.output, "the gate refuses, with a remedy")
    run.expect(lab.live_config() == ("ranker-v1", True, True), "the live config and model are kept")
    stack.create_before_destroy(*ENDPOINT_PARTS)
    lab.passed(run := stack.apply(gate=DEFAULTS))
    run.expect(lab.live_config() == ("ranker-v2", True, True), "the remedy works")
    return (
        "An endpoint config is replaced (6.46)",
        check,
        "The live config and model are deleted, and the endpoint cannot be updated",
        watch,
        "Refused, with both kept. `create_before_destroy` then works",
    )


def endpoint_rolls_back(lab):
    def failing():
        stack = lab.deployed("endpoint", "6.46.0", create_before_destroy=ENDPOINT_PARTS)
        lab.shim.sagemaker.next_update("ranker", fails=True, seconds=2, reason="Insufficient capacity")
        return stack

    check, run = _checked(failing(), release="v2")
    run.expect(run.status == 0, "Terraform reports success")
    run.expect(lab.live_config() == ("ranker-v1", False, False), "the live config and model are deleted")
    watch = lab.watch_reports("update-failed", "deleted-in-use")

    stack = failing()
    run = stack.apply(release="v2", gate=SHORT_WAIT)
    run.expect(run.status == 1 and "status 1: an update failed" in run.output, "the gate fails the rollback")
    run.expect(lab.live_config() == ("ranker-v1", True, True), "the live config and model are kept")
    lab.passed(run := stack.apply(gate=DEFAULTS))
    run.expect(lab.live_config() == ("ranker-v2", True, True), "deploying again works")
    return (
        "An endpoint update rolls back (6.46)",
        check,
        "Terraform exits 0, and deletes the config and model in service",
        watch,
        "Exit 1 for the rollback, with both kept. Deploying again works",
    )


def role_replaced(lab):
    stack = lab.deployed("role", "5.63.0")
    lab.shim.lambda_.next_update("orders", fails=True)
    check, run = _checked(stack, "`deleted-in-use`, if-interrupted", role="orders-v2")
    run.expect(lab.live_role() == ("orders-v1", None), "the function is left on a deleted role")
    watch = lab.watch_reports("update-failed", "deleted-in-use")

    stack = lab.deployed("role", "5.63.0")
    lab.shim.lambda_.next_update("orders", fails=True)
    run = stack.apply(role="orders-v2", gate=SHORT_WAIT)
    run.expect(run.was_refused and "create_before_destroy" in run.output, "the gate refuses, with a remedy")
    run.expect(lab.live_role() == _WHOLE_ROLE, "the role is whole")
    stack.create_before_destroy(*ROLE_PARTS)
    run = stack.apply(gate=SHORT_WAIT)
    run.expect(run.status == 1 and lab.live_role() == _WHOLE_ROLE, "the role outlives the update that fails")
    lab.passed(run := stack.apply(gate=DEFAULTS))
    run.expect(lab.live_role() == ("orders-v2", {"read", "logs"}), "the remedy works")
    return (
        "A role is replaced, and the function's update fails (5.63)",
        check,
        "The function is left on a deleted role",
        watch,
        "Refused, with the role whole. `create_before_destroy` then works",
    )


def concurrency_stranded(lab):
    def expect_stranded(run):
        functions = lab.account.client("lambda")
        newest = functions.list_versions_by_function(FunctionName="api")["Versions"][-1]["Version"]
        [config] = functions.list_provisioned_concurrency_configs(FunctionName="api")[
            "ProvisionedConcurrencyConfigs"
        ]
        run.expect((newest, config["FunctionArn"][-2:]) == ("2", ":1"), "concurrency stays on version 1")

    check, run = _checked(lab.deployed("concurrency", "2.70.0"), "`left-behind`, always", memory=256)
    expect_stranded(run)
    run.expect(run.status == 0, "Terraform reports success")
    watch = lab.watch_reports("left-behind")

    expect_stranded(run := lab.deployed("concurrency", "2.70.0").apply(memory=256, gate=DEFAULTS))
    run.expect(run.status == 1 and "concurrency was left behind" in run.output, "the gate fails the run")
    return (
        "A function is published (2.70)",
        check,
        "Terraform exits 0, with provisioned concurrency on the old version",
        watch,
        "Exit 1, with the commands that move it",
    )


def stale_release(lab):
    def nodes():
        group = lab.account.client("eks").describe_nodegroup(clusterName="prod", nodegroupName="general")
        return group["nodegroup"]["version"]

    check, run = _checked(lab.deployed("cluster", "2.62.0"), "`version-mismatch`, always", kubernetes="1.30")
    run.expect("is invalid" in run.output and nodes() == "1.29", "EKS rejects the old release")
    watch = lab.watch_reports("version-mismatch")

    stack, fitting = lab.deployed("cluster", "2.62.0"), "1.30.0-20260210"
    run = stack.apply(kubernetes="1.30", gate=("--strict",))
    run.expect(
        run.was_refused and f"release version to {fitting}" in run.output, "the gate names the release"
    )
    lab.passed(run := stack.apply(release=fitting, gate=("--strict",)))
    run.expect(nodes() == "1.30", "the remedy works")
    return (
        "A cluster and its node group are upgraded (2.62)",
        check,
        "The old release is sent and rejected, and the nodes stay behind",
        watch,
        "Refused with `--strict`. The release that it names then works",
    )


def function_renamed(lab):
    """The create fails on the taken name, and the delete goes on. Provider 5 retries the create instead."""

    def functions():
        return [each["FunctionName"] for each in lab.account.client("lambda").list_functions()["Functions"]]

    check, run = _checked(lab.deployed("renamed", "2.70.0"), "`name-conflict`, always", is_renamed=True)
    run.expect(functions() == [], "the function is gone")
    watch = lab.watch_reports() or "Nothing: no workload used it"

    run = lab.deployed("renamed", "2.70.0").apply(is_renamed=True, gate=DEFAULTS)
    run.expect(run.status != 0 and "moved {" in run.output, "the gate stops the run, with a remedy")
    run.expect("Destroying..." not in run.output and functions() == ["orders"], "nothing starts")
    return (
        "A function's block is renamed (2.70)",
        check,
        "The function is gone",
        watch,
        "Nothing starts, and the function is kept",
    )


ALL = (
    config_replaced,
    endpoint_rolls_back,
    role_replaced,
    concurrency_stranded,
    stale_release,
    function_renamed,
)

"""The healthy changes of lab/changes, all in one apply, and each judged by itself."""

import json
import re

import msgspec

from lab import configuration
from lab.terraform import OPENTOFU, TERRAFORM

HEADINGS = ("everyday changes (provider)", "passed the first time", "calls held", "the apply took")
_WAIT, _LONGER = 20, 30
"""`--wait`, and the seconds that a rollout or a drain takes, so that no change passes by waiting alone."""
_ON_OPENTOFU = ("attachment-swapped", "function-role-renamed", "inline-policy-edited", "one-of-two-swapped")


def without_the_gate(lab):
    """What the changes take anyway. It runs only when it is named."""
    stack = _before(lab, lab.changes)
    stack.plan("-refresh=false", v=2)
    run = stack.apply_plan()
    run.expect(run.status == 0, "the changes work")
    return "Terraform with a saved plan, without the gate (6.46)", "", "", f"{run.seconds:.0f} s"


def with_a_saved_plan(lab):
    stack = _before(lab, lab.changes)
    stack.plan("-refresh=false", v=2)
    run = stack.apply_plan(gate=("--strict", *_gate(lab)))
    run.expect("Planning first" not in run.output, "the saved plan is used")
    return "Terraform with a saved plan (6.46)", *_judged(lab, lab.changes, run)


def without_a_saved_plan(lab):
    run = _before(lab, lab.changes).apply(v=2, gate=_gate(lab))
    return "Terraform without one (6.46)", *_judged(lab, lab.changes, run)


def with_opentofu(lab):
    stack = _before(lab, _ON_OPENTOFU, "5.63.0", OPENTOFU)
    files = set(stack.directory.rglob("*"))
    run = stack.apply(v=2, gate=_gate(lab))
    left = {path.name for path in set(stack.directory.rglob("*")) - files} - {"terraform.tfstate.backup"}
    run.expect(not left, f"it leaves no file, and not {left}")
    return "OpenTofu without a saved plan (5.63)", *_judged(lab, _ON_OPENTOFU, run)


def in_mid_rollout(lab):
    """The first apply is stopped with the old role still there, and the second plans during the rollout."""
    name = "ecs-role-renamed"
    stack = _before(lab, [name])
    lab.shim.deny("iam:DeleteRolePolicy", times=1)
    run = stack.apply(v=2)
    run.expect(run.status == 1, "the first apply stops before the old role goes")
    run = stack.apply(gate=_gate(lab))
    run.expect("Holding DeleteRole" in run.output, "the rollout is still running")
    return "A second apply during a rollout (6.46)", *_judged(lab, [name], run)


def _before(lab, names, provider="6.46.0", program=TERRAFORM):
    source = configuration.write(lab.directory / "changes", configuration.changes(names))
    stack = lab.deployed(source, provider, program=program)
    lab.account.install_stack()
    # S3 sends a test event to the queue that it notifies, and no consumer runs here.
    sqs = lab.account.client("sqs")
    for url in sqs.list_queues(QueueNamePrefix="bucket-notifies-another").get("QueueUrls", ()):
        sqs.purge_queue(QueueUrl=url)
    for name in ("ecs-role-renamed", "ecs-target-group-renamed"):
        lab.shim.ecs.next_update(name, seconds=_LONGER)
    lab.shim.eks.next_delete("cluster-retired/general", seconds=_LONGER)
    lab.shim.eks.next_delete("node-group-replaced/v1", seconds=_LONGER)
    for name in ("ecs-new-image", "ecs-settings-renamed", "repository-renamed", "secret-dropped"):
        lab.shim.ecs.next_update(name, seconds=5)
    lab.shim.sagemaker.next_update("endpoint-release", seconds=2)
    lab.shim.lambda_.next_update("function-role-renamed", seconds=2)
    return stack


def _gate(lab):
    return "--wait", str(_WAIT), "--report", str(lab.directory / "report.json")


def _judged(lab, names, run):
    """The row's cells, unless a change was refused, failed or alerted on."""
    run.expect((lab.directory / "report.json").exists(), "the gate writes its report")
    run.expect("without a plan" not in run.output, "the gate has a plan")
    report = json.loads((lab.directory / "report.json").read_text())
    faults = [
        *(f"not passed: {call}" for call in report["calls"] if call["decision"] != "passed"),
        *(f"left harm: {_gist(finding)}" for finding in report["findings"]),
        *(f"foreseen as lasting: {_gist(each)}" for each in report["plan_findings"] if _is_lasting(each)),
        *(f"alerted: {_gist(msgspec.to_builtins(finding))}" for finding in lab.account.watch()),
        *(
            " ".join(error.split())
            for error in re.findall(r"^Error: (?:.*\n){1,4}", run.output, re.MULTILINE)
        ),
        *(
            f"not applied: {n}"
            for n in names
            if not re.search(rf"module\.{n}\..* complete after", run.output)
        ),
    ]
    failed = sorted(
        {max((name for name in names if name in fault), key=len, default="?") for fault in faults}
    )
    run.expect(not faults, "\n".join([f"none of {', '.join(failed)} fails:", *faults, ""]))
    run.expect_clean()
    held = sum(call["held_seconds"] > 0 for call in report["calls"])
    return f"{len(names) - len(failed)} of {len(names)}", str(held), f"{run.seconds:.0f} s"


def _is_lasting(finding):
    return finding["severity"] != "info" and finding["when"] == "always"


def _gist(finding):
    return f"{finding['title']} ({finding['resource']})"


ON_REQUEST = (without_the_gate,)
ALL = (with_a_saved_plan, without_a_saved_plan, with_opentofu, in_mid_rollout)

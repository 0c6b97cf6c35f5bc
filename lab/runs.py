"""Single runs behind the gate: a large destroy, a swap that fails halfway, and a script."""

import re

from lab.terraform import GUARDIAN, run_logged
from lab.workbench import DEFAULTS
from testkit import containers

HEADINGS = ("run", "with the gate")


def large_destroy(lab):
    lab.passed(run := lab.deployed("fleet", "5.63.0").destroy(gate=DEFAULTS))
    run.expect("90 destroyed" in run.output, "everything is gone")
    return "30 functions are destroyed, with their roles (5.63)", "Passes the first time"


def failed_swap(lab):
    stack = lab.deployed("role", "5.63.0", logs_policies=0)
    lab.shim.deny("iam:AttachRolePolicy", times=1)
    run = stack.apply(data_policy="write", gate=DEFAULTS)
    run.expect(run.status == 1 and "is still open" in run.output, "the gate names the gap")
    run.expect(lab.live_role() == ("orders-v1", set()), "the role is bare")
    commands = re.findall(r"^ +(aws iam .*)$", run.output, re.MULTILINE)
    mended = shell(lab, "\n".join(commands))
    mended.expect(mended.status == 0 and lab.live_role()[1], "the commands give the role a policy")
    return (
        "A role's only policy is swapped, and the attach fails (5.63)",
        "Exit 1. Its commands close the gap",
    )


def aws_cli(lab):
    lab.account.reset()
    queue, url = containers.queue(lab.shim, "receipts")
    containers.mapping(lab.shim, "mailer", queue)
    [mapping] = lab.account.client("lambda").list_event_source_mappings()["EventSourceMappings"]
    delete = f"aws sqs delete-queue --queue-url {url}"
    run = shell(lab, delete, gate=("--wait", "1s"))
    run.expect(run.status != 0 and run.was_refused, "the CLI shows the refusal")
    unmap = f"aws lambda delete-event-source-mapping --uuid {mapping['UUID']}"
    lab.passed(run := shell(lab, f"{unmap}\n{delete}", gate=DEFAULTS))
    run.expect("QueueUrls" not in lab.account.client("sqs").list_queues(), "the queue is gone")
    return (
        "The AWS CLI deletes a queue that a function reads",
        "Refused. It passes after the mapping's delete",
    )


def shell(lab, script, gate=None):
    wrapper = [] if gate is None else [*GUARDIAN, "run", *gate, "--"]
    return run_logged([*wrapper, "sh", "-ec", script], lab.directory, lab.directory)


ALL = (large_destroy, failed_swap, aws_cli)

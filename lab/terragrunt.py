"""Two Terragrunt units that share a role, planned by real Terragrunt and checked together."""

import json
import shutil

from lab.account import TOOLS
from lab.terraform import GUARDIAN, STACKS, TERRAFORM, run_logged

HEADINGS = ("two Terragrunt units share a role", "the one comment", "on")

_TERRAGRUNT = (TOOLS / "bin" / "terragrunt", "run", "--all", "--non-interactive", f"--tf-path={TERRAFORM}")


def units_share_a_role(lab):
    """The role's unit takes its code from a module in the repository. The function's has its own."""
    lab.account.reset()
    root = lab.directory / "units"
    shutil.copytree(STACKS / "units", root)
    shutil.copy(STACKS / "provider.tf", root)
    shutil.make_archive(root / "live/orders/code", "zip", STACKS, "common.tf")
    (root / ".git").mkdir()

    def run(*command, status=0):
        ended = run_logged(command, root / "live", lab.directory)
        ended.expect(ended.status == status, f"it exits with {status}")
        return ended

    def row(change, severities, place, *options):
        run(*_TERRAGRUNT, "--json-out-dir", "plans", "--", "plan")
        reports = "--report", "check.json", "--report", "check.md"
        check = run(*GUARDIAN, "check", "plans", *reports, *options, status=int("critical" in severities))
        findings = json.loads((root / "live/check.json").read_text())["findings"]
        comment = (root / "live/check.md").read_text()
        check.expect([each["severity"] for each in findings] == severities, f"it finds {severities}")
        file, block = place
        line = (root / file).read_text().splitlines().index(block) + 1
        check.expect((findings[0]["file"], findings[0]["line"]) == (file, line), f"it is on {file}:{line}")
        check.expect(comment.count("<!-- guardian-check -->") == 1, "there is one comment")
        return change, f"{severities[0]}: {findings[0]['title']}", f"`{file}:{line}`"

    def edit(file, old, new):
        (root / file).write_text((root / file).read_text().replace(old, new))

    role = "modules/role/main.tf", 'resource "aws_iam_role" "this" {'
    run(*_TERRAGRUNT, "--", "apply")
    edit("live/iam/terragrunt.hcl", "orders-v1", "orders-v2")
    rows = [row("The role is renamed; offline", ["critical"], role, "--offline")]
    edit("live/orders/terragrunt.hcl", "dependency.iam.outputs.arn", '"arn:aws:iam::111122223333:role/other"')
    return [*rows, row("The function's unit also moves it; with live reads", ["info"], role)]


ALL = (units_share_a_role,)

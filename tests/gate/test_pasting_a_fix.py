"""The gate's record ends with its run, so its fixes spell out what `guardian restore` would do."""

import json
import subprocess

from testkit.commands import as_call, commands_in
from tests.gate.deploys import function_with_role


def test_the_fix_for_a_deleted_role_parses_and_stops_at_a_failure(run, shimmed, tmp_path):
    def delete_role(script):
        script.iam.delete_role_policy(RoleName="orders", PolicyName="logs")
        script.iam.delete_role(RoleName="orders")

    function_with_role(shimmed)
    shimmed.client("iam").update_role_description(RoleName="orders", Description="file://notes.txt")
    run(delete_role, "--allow", "role/orders", "--report", tmp_path / "gate.json")
    (finding,) = json.loads((tmp_path / "gate.json").read_text())["findings"]
    prose, *lines = finding["fix"].splitlines()
    assert "aws " not in prose
    calls = dict(as_call(each)[1:] for each in commands_in(finding["fix"]))
    assert list(calls) == ["UpdateFunctionConfiguration", "CreateRole", "PutRolePolicy"]
    assert calls["CreateRole"]["Description"] == "file://notes.txt"

    pasted = 'aws() { echo "$2"; false; }\n' + "\n".join(lines)
    shell = subprocess.run(["/bin/sh", "-c", pasted], capture_output=True, text=True, check=False)
    assert (shell.stderr, shell.stdout.split()) == ("", ["update-function-configuration", "create-role"])

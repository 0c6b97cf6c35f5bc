"""Each kind of fix that the check gives, followed with real Terraform. The check must then be silent.

A kind is one file in lab/fixes. Its `# Fix:` lines are what the check must say, and a line that ends in
`# before`, `# wrong` or `# fixed` is there only at those stages. The `moved` and `removed` blocks and the
commands are not in the file: they are pasted from the check's own words.
"""

import re
import shlex
from pathlib import Path

from lab import checks, configuration
from lab.terraform import Stack, Unexpected

HEADINGS = ("the fix that the check gives", "once it is followed")

_FIXES = sorted(Path(__file__).with_name("fixes").glob("*.tf"))
_SILENT = "The check and the watch are silent"
_STAGES = re.compile(r" #((?: (?:before|wrong|fixed))+)$")
_PHRASE = re.compile(r"^# Fix: (.+)$", re.MULTILINE)
_BLOCK = re.compile(r"^  (?:moved|removed) \{$.*?^  \}$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^  terraform (.+)$", re.MULTILINE)


def fixes_followed(lab):
    lab.account.reset()
    source = configuration.write(lab.directory / "fixes", _FIXES)
    _show(source, "before")
    stack = Stack(lab.directory / "stack", source, "5.63.0")
    run = stack.apply()
    run.expect(run.status == 0, "the first apply works")

    _show(stack.directory, "wrong")
    findings = checks.foretold(stack, v=2)
    fixes = "\n".join(each["fix"] for each in findings)
    for path in _FIXES:
        module = f"module.{path.stem}."
        own = [
            {"fix": each["fix"].replace(module, "")}
            for each in findings
            if each["address"].startswith(module)
        ]
        for phrase in _PHRASE.findall(path.read_text()):
            _expect_said(own, phrase)

    _show(stack.directory, "fixed")
    stack.plan("-target=module.create-first.aws_iam_role.app")
    _expect_said(stack.check()["findings"], "plan without -target")
    (stack.directory / "pasted.tf").write_text("\n".join(dict.fromkeys(_BLOCK.findall(fixes))) + "\n")
    options = []
    for command, *arguments in map(shlex.split, dict.fromkeys(_COMMAND.findall(fixes))):
        if command == "plan":
            options += arguments
        else:
            run = stack.terraform(command, *arguments)
            run.expect(run.status == 0, "the command works")
    _expect_mended(lab, stack, *options)
    return [(_PHRASE.findall(path.read_text())[0], _SILENT) for path in _FIXES]


def provider_upgraded(lab):
    stack = lab.deployed("concurrency", "2.70.0")
    _expect_said(checks.foretold(stack, memory=256), phrase := "Upgrade it (5.63 plans the new one)")
    stack.use_provider("5.63.0")
    _expect_mended(lab, stack)
    return phrase, _SILENT


def release_changed(lab):
    stack = lab.deployed("cluster", "2.62.0")
    _expect_said(checks.foretold(stack, kubernetes="1.30"), upgrade := "Upgrade it to 2.63 or later")
    stack.use_provider("2.70.0")
    _expect_silent(stack)
    _expect_said(checks.foretold(stack, release="1.29.0-20260210"), give := "a release_version for its")
    _expect_mended(lab, stack, release="1.30.0-20260210")
    return [(upgrade, "The check is silent"), (f"Give the node group {give} version", _SILENT)]


def _expect_said(findings, phrase):
    if not any(phrase in each["fix"] for each in findings):
        raise Unexpected(f"The check did not say {phrase!r}, but {[each['fix'] for each in findings]}")


def _expect_silent(stack, *options, **variables):
    stack.plan(*options, **variables)
    if findings := [each for each in stack.check()["findings"] if each["severity"] != "info"]:
        raise Unexpected(
            "\n".join(f"The check still says: {each['title']}. {each['fix']}" for each in findings)
        )


def _expect_mended(lab, stack, *options, **variables):
    _expect_silent(stack, *options, **variables)
    run = stack.apply_plan()
    run.expect(run.status == 0, "the fixed plan is applied")
    lab.watch_reports()


def _show(directory, stage):
    for path in _FIXES:
        lines = ((line, _STAGES.search(line)) for line in path.read_text().splitlines())
        shown = (line for line, stages in lines if not stages or stage in stages[1].split())
        (directory / path.stem / path.name).write_text("\n".join(shown) + "\n")


ALL = (fixes_followed, provider_upgraded, release_changed)

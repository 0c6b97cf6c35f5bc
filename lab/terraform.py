"""A configuration in a directory of its own, and real Terraform or OpenTofu to run on it."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from lab.account import TOOLS

TERRAFORM, OPENTOFU = TOOLS / "bin" / "terraform", TOOLS / "bin" / "tofu"
GUARDIAN = (sys.executable, "-m", "guardian")
STACKS = Path(__file__).with_name("stacks")
_PLAN = "saved.tfplan"
_LONGEST_RUN = 900


class Unexpected(Exception):
    """A scenario did not go as the lab says that it does."""


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    seconds: float

    @property
    def was_refused(self):
        """The tool itself shows the gate's error."""
        return "GuardianRefused" in self.output

    def expect(self, holds, what):
        if not holds:
            raise Unexpected(
                f"Expected that {what}. The run ended with {self.status}:\n{self.output[-6000:]}"
            )

    def expect_clean(self):
        self.expect(self.status == 0 and "Refused" not in self.output, "it passes the first time")
        self.expect(
            "unchecked" not in self.output and "gate failed" not in self.output, "each call is judged"
        )


class Stack:
    def __init__(self, directory, source, provider, program=TERRAFORM):
        """`source` is the directory of a configuration."""
        self.directory = directory
        self._program = program
        self._variables = {}
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(source, directory)
        for name in ("common.tf", "provider.tf"):
            shutil.copy(STACKS / name, directory)
        for name in ("code", "v1", "v2"):
            with zipfile.ZipFile(directory / f"{name}.zip", "w") as archive:
                archive.writestr("index.py", f"def handler(event, context): return {name!r}")
        self.use_provider(provider)

    def use_provider(self, version):
        aws = {"source": "hashicorp/aws", "version": version}
        self._write("versions.tf.json", {"terraform": {"required_providers": {"aws": aws}}})
        run = self.terraform("init", "-upgrade", "-no-color")
        run.expect(run.status == 0, "init works")

    def create_before_destroy(self, *addresses):
        resources = {}
        for kind, name in (address.split(".") for address in addresses):
            resources.setdefault(kind, {})[name] = {"lifecycle": {"create_before_destroy": True}}
        self._write("lifecycle_override.tf.json", {"resource": resources})

    def apply(self, *, gate=None, **variables):
        """`gate` holds the options of `guardian run`; None runs without it. Variables keep their values."""
        self._set(variables)
        return self._tool(gate, "apply", "-auto-approve")

    def destroy(self, *, gate=None):
        return self._tool(gate, "destroy", "-auto-approve")

    def plan(self, *options, **variables):
        """Save a plan for `check` and `apply_plan`, and return its path."""
        self._set(variables)
        run = self._tool(None, "plan", f"-out={_PLAN}", *options)
        run.expect(run.status == 0, "the plan works")
        return self.directory / _PLAN

    def apply_plan(self, *, gate=None):
        return self._tool(gate, "apply", _PLAN)

    def terraform(self, *arguments):
        return self._run([self._program, *arguments])

    def check(self, *options):
        """What `guardian check --format json` says of the saved plan."""
        run = self._run([*GUARDIAN, "check", _PLAN, "--format", "json", *options])
        run.expect(run.status in (0, 1), "the check reads the plan")
        return json.JSONDecoder().raw_decode(run.output, run.output.index("{\n"))[0]

    def _set(self, variables):
        self._variables |= variables
        self._write("terraform.tfvars.json", self._variables)

    def _tool(self, gate, action, *arguments):
        wrapper = [] if gate is None else [*GUARDIAN, "run", *gate, "--"]
        return self._run([*wrapper, self._program, action, "-no-color", *arguments])

    def _write(self, name, value):
        (self.directory / name).write_text(json.dumps(value))

    def _run(self, command):
        return run_logged(command, self.directory, self.directory.parent)


def run_logged(command, directory, log_directory):
    path = os.pathsep.join([str(TERRAFORM.parent), os.environ["PATH"]])
    began = time.monotonic()
    ended = subprocess.run(
        command,
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(STACKS.parent.parent), "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=_LONGEST_RUN,
    )
    run = Run(ended.returncode, ended.stdout, time.monotonic() - began)
    with (log_directory / "runs.log").open("a") as log:
        log.write(f"$ {' '.join(map(str, command))}\n{run.output}exit {run.status}, {run.seconds:.0f} s\n\n")
    return run

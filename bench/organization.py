"""`scan --org` on 20 accounts, beside the same scans one account at a time. moto answers 50 ms late."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median
from unittest import mock

from bench.figures import ROOT, Figure, offline_environment
from testkit import emulator
from testkit.organization import READ_ROLE, Organization

TARGET = 4
_SCAN = """
import sys
from guardian.cli import main, organization
organization.ACCOUNTS_AT_ONCE = int(sys.argv[1]) or organization.ACCOUNTS_AT_ONCE
main(sys.argv[2:])
"""


def figures(accounts: int = 20, runs: int = 3) -> Iterator[Figure]:
    with mock.patch.dict(os.environ, offline_environment(), clear=True):
        os.environ.pop("MOTO_ACCOUNT_ID", None)
        moto = emulator.Moto()
        org = Organization(moto)
        try:
            ids = [_account_with_a_deleted_role(org, number) for number in range(accounts)]
            _scan(org, ids, at_once=0)  # moto sets each account's services up at their first call.
            org.delay = 0.05
            turns = [(_scan(org, ids, at_once=0), _scan(org, ids, at_once=1)) for _ in range(runs)]
        finally:
            org.stop()
            moto.stop()
    together, in_turn = map(median, zip(*turns, strict=True))
    yield Figure(
        f"`scan --org` of {accounts} accounts, 50 ms added to each call",
        f"{together:.1f} s, **{in_turn / together:.1f}x faster**",
        f"{in_turn:.1f} s one at a time",
        f"{TARGET}x",
        in_turn / together >= TARGET,
    )


def _account_with_a_deleted_role(org: Organization, number: int) -> str:
    member = org.add(f"team-{number}")
    for name in ("orders", "billing"):
        emulator.create_function(member, name)
    member.client("iam").delete_role(RoleName="orders")
    return member.id


def _scan(org: Organization, ids: list[str], at_once: int) -> float:
    options = ["--org", "--read-role", READ_ROLE, "--account", ",".join(ids), "--region", emulator.REGION]
    command = [sys.executable, "-c", _SCAN, str(at_once), "scan", *options, "--format", "json"]
    began = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, cwd=ROOT, env=os.environ | {"AWS_ENDPOINT_URL": org.url}
    )
    seconds = time.perf_counter() - began
    harms = [each for each in json.loads(done.stdout)["findings"] if each["severity"] != "info"]
    assert len(harms) == len(ids), done.stderr
    return seconds

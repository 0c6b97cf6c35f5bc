"""Whose connections the gate takes, and how many at once."""

import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guardian.gate.proxy import admission
from testkit import rig


@pytest.mark.parametrize("has_proc", [True, False])
def test_every_listener_serves_only_its_own_user(open_gate, aws, monkeypatch, has_proc):
    if not has_proc:
        if not shutil.which("lsof"):
            pytest.skip("lsof is not installed")
        monkeypatch.setattr(admission, "_TABLES", [Path("/no/such/table")])
    proxy = open_gate(AWS_ENDPOINT_URL_SQS="http://127.0.0.1:4566").proxy

    def status(url):
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as client:
            client.sendall(b"not HTTP\r\n\r\n")
            return int(client.recv(100).split()[1])

    urls = [proxy.url, proxy.endpoint_urls["AWS_ENDPOINT_URL_SQS"]]
    assert set(map(status, urls)) == {400}
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert set(map(status, urls)) == {403}


GATE = """
import os, resource, sys
from pathlib import Path
from testkit import rig
resource.setrlimit(resource.RLIMIT_NOFILE, (256, int(sys.argv[2])))
gate = rig.Gate(rig.ToyJudge(), os.environ, Path(sys.argv[1]))
print(gate.proxy.url, gate.bundle, flush=True)
sys.stdin.read()
gate.stop()
"""


@pytest.mark.parametrize("hard_limit", [256, 1024])
def test_200_calls_at_once_pass_with_256_open_files(aws, environ, tmp_path, hard_limit):
    answer = aws.answer
    aws.answer = lambda received: time.sleep(0.5) or answer(received)
    command, pipe = [sys.executable, "-c", GATE, tmp_path, str(hard_limit)], subprocess.PIPE
    with subprocess.Popen(
        command, env=os.environ | environ, stdin=pipe, stdout=pipe, text=True, cwd=Path(__file__).parents[2]
    ) as gate:
        url, bundle = gate.stdout.readline().split()
        authority = tmp_path / "authority.pem"  # The rest of the bundle is slow to load 200 times.
        authority.write_text(Path(bundle).read_text().partition("-----\n-----")[0] + "-----\n")
        patient = {"max_pool_connections": 200, "connect_timeout": 60, "read_timeout": 60}
        functions = rig.client("lambda", url, verify=str(authority), config=patient)
        with ThreadPoolExecutor(200) as threads:
            list(threads.map(lambda n: functions.delete_function(FunctionName=f"f{n}"), range(200)))
    assert len(aws.received) == 200

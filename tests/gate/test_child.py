"""The wrapped command: its environment, its status and its signals."""

import asyncio
import json
import os
import pty
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import proxy_bypass_environment

import pytest

from guardian.gate.child.environment import child_environment
from guardian.gate.child.process import run_guarded
from guardian.gate.proxy.server import Proxy
from guardian.model.errors import GuardianError


@pytest.fixture
def run(judge, environ, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    handler = signal.getsignal(signal.SIGINT)
    yield lambda *command: asyncio.run(run_guarded(command, judge, ["lambda"], {**os.environ, **environ}))
    assert list(scratch.iterdir()) == []
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.fixture
def environment(judge):
    def environment(*command, **environ):
        environ["AWS_CONFIG_FILE"] = os.devnull
        return child_environment(environ, command, Proxy(judge, ["lambda", "sagemaker"], environ), Path("b"))

    return environment


def test_an_unchanged_script_is_guarded(run, environ, aws, judge):
    # The script first checks where it would connect, so that a fault here reaches nothing outside.
    environ["NO_PROXY"] = "lambda.us-east-2.amazonaws.com"
    script = """if True:
        import botocore.session, botocore.utils
        for region in ("us-east-2", "eu-west-1"):
            proxies = botocore.utils.get_environ_proxies(f"https://lambda.{region}.amazonaws.com")
            assert "127.0.0.1" in proxies["https"]
        session = botocore.session.Session()
        session.create_client("lambda").delete_function(FunctionName="api")
        session.create_client("sqs").list_queues()
    """
    assert run(sys.executable, "-c", script) == 0
    assert [call.name for call in judge.told] == ["DeleteFunction"]
    assert len(aws.received) == 2


def test_the_only_file_is_a_bundle_with_the_usual_roots_and_no_key(run, aws, capfd):
    with Path(aws.bundle).open("a") as bundle:
        bundle.write("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")
    run("sh", "-c", 'cat "$(dirname "$AWS_CA_BUNDLE")"/*')
    written = capfd.readouterr().out
    assert aws.tls.certificate in written
    assert written.count("BEGIN CERTIFICATE") > 50
    assert "PRIVATE" not in written


def test_the_status_is_the_commands(run):
    assert run("sh", "-c", "exit 7") == 7
    assert run("sh", "-c", "kill -TERM $$") == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        (["no-such-tool"], 127, "no-such-tool: command not found"),
        ([__file__], 126, "denied"),
        ([], 2, "no command"),
    ],
)
def test_a_command_that_cannot_start_says_why(run, command, status, reason):
    with pytest.raises(GuardianError, match=reason) as raised:
        run(*command)
    assert raised.value.exit_status == status


def test_a_cancelled_run_asks_its_command_to_stop_and_waits_for_it(judge, environ, tmp_path):
    state = tmp_path / "state"
    script = 'trap "echo saved > $0; exit" TERM; : > "$0"; while :; do sleep 0.01; done'

    async def cancel_once_started():
        running = asyncio.create_task(run_guarded(["sh", "-c", script, str(state)], judge, [], environ))
        while not state.exists() and not running.done():
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.05)  # The command can get this far before asyncio has finished starting it.
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_once_started())
    assert state.read_text() == "saved\n"


def test_no_proxy_loses_only_what_would_bypass_the_gate(environment):
    child = environment(
        AWS_ENDPOINT_URL_S3="http://localhost",
        NO_PROXY="corp.example,.amazonaws.com,com,*.api.aws,eu-west-1.amazonaws.com,private.example:443",
        no_proxy="sts.amazonaws.com sagemaker.us-east-1.amazonaws.com s3.amazonaws.com",
        AWS_ENDPOINT_URL_LAMBDA="https://private.example",
    )
    assert child["NO_PROXY"] == child["no_proxy"] == "s3.amazonaws.com,corp.example,localhost,127.0.0.1"


@pytest.mark.parametrize(
    ("environ", "host", "is_direct"),
    [
        ({}, "state.s3.eu-west-1.amazonaws.com", True),
        ({}, "state.s3.amazonaws.com", True),
        ({}, "s3.cn-north-1.amazonaws.com.cn", True),
        ({}, "lambda.eu-west-1.amazonaws.com", False),
        ({"AWS_ENDPOINT_URL_S3": "https://store.example"}, "state.store.example", True),
        ({"HTTPS_PROXY": "http://p"}, "state.s3.eu-west-1.amazonaws.com", False),
        ({"HTTPS_PROXY": "http://p", "NO_PROXY": ".amazonaws.com"}, "s3.eu-west-1.amazonaws.com", True),
        ({"AWS_ENDPOINT_URL": "http://localhost:4566"}, "state.s3.eu-west-1.amazonaws.com", False),
    ],
)
def test_s3_stays_out_of_the_gate_unless_only_the_gate_knows_the_way(environment, environ, host, is_direct):
    assert bool(proxy_bypass_environment(host, {"no": environment(**environ)["NO_PROXY"]})) == is_direct


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"])
def test_an_emulators_s3_is_called_directly(run, environ, variable):
    environ[variable] = "http://127.0.0.1:4566"
    assert run("sh", "-c", 'test "$AWS_ENDPOINT_URL_S3" = http://127.0.0.1:4566') == 0


def test_the_plain_http_proxy_stays_as_it_was_on_or_off(environment):
    assert environment(http_proxy="http://p")["http_proxy"] == "http://p"
    assert "http_proxy" not in environment(http_proxy="http://p", NO_PROXY="*")


def test_parallelism_is_raised_unless_the_user_set_it(environment):
    def arguments(*command, **environ):
        child = environment(*command, **environ)
        return child.get("TF_CLI_ARGS_apply"), child.get("TF_CLI_ARGS_destroy")

    assert arguments(TF_CLI_ARGS_apply="-no-color") == ("-no-color -parallelism=100", "-parallelism=100")
    assert arguments(TF_CLI_ARGS_apply="-parallelism=2") == ("-parallelism=2", "-parallelism=100")
    assert arguments(TF_CLI_ARGS="--parallelism 2") == (None, None)
    assert arguments("sh", "-c", "terraform apply -parallelism=2") == (None, None)


def test_terraform_is_told_to_ignore_the_hold_tag(environment):
    name = "TF_AWS_IGNORE_TAGS_KEY_PREFIXES"
    assert environment()[name] == "guardian:"
    assert environment(**{name: "k8s.io/"})[name] == "k8s.io/,guardian:"


WRAPPER = """
import asyncio, os, sys
from guardian.gate.child.process import run_guarded
if os.isatty(0):
    os.close(os.open(os.ttyname(0), os.O_RDWR))  # Makes it the controlling terminal.
sys.exit(asyncio.run(run_guarded([sys.executable, "-c", sys.argv[1]], None, [], os.environ)))
"""
# SIGUSR1 is passed on after whatever was caught before it, so it marks the end of each step.
COUNTER = """
import json, os, signal
awaited = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print(json.dumps([input(), os.isatty(0)]), flush=True)
while (number := signal.sigwait(awaited)) != signal.SIGTERM:
    print(signal.Signals(number).name, flush=True)
raise SystemExit(9)
"""


def test_the_command_is_told_to_stop_if_the_gate_is_killed(tmp_path):
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1])
        print("started", flush=True)
        for awaited in (signal.SIGUSR1, signal.SIGTERM):
            print(signal.sigtimedwait([awaited], 20) and awaited.name, flush=True)
    """
    command, environ = [sys.executable, "-c", WRAPPER, script], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environ, cwd=Path(__file__).parents[2]
    ) as gate:
        assert gate.stdout.readline() == "started\n"
        gate.send_signal(signal.SIGUSR1)  # Once this has come through, the observer knows the command.
        assert gate.stdout.readline() == "SIGUSR1\n"
        gate.kill()
        assert gate.stdout.read() == "SIGTERM\n"


def test_each_signal_arrives_once_and_the_terminal_passes_through():
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-c", WRAPPER, COUNTER]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.PIPE, text=True, start_new_session=True, cwd=root
    ) as gate:
        try:
            os.write(keyboard, b"yes\n")
            assert json.loads(gate.stdout.readline()) == ["yes", True]
            for interrupt in (
                lambda: os.write(keyboard, b"\x03"),
                lambda: gate.send_signal(signal.SIGINT),
                lambda: os.killpg(gate.pid, signal.SIGINT),
            ):
                interrupt()
                assert gate.stdout.readline() == "SIGINT\n"
                gate.send_signal(signal.SIGUSR1)
                assert gate.stdout.readline() == "SIGUSR1\n"
        finally:
            gate.terminate()
        assert gate.wait() == 9
    os.close(keyboard)
    os.close(terminal)

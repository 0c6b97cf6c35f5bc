"""The functions' code: complete, small, for Lambda's machine, and the same on every build."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from guardian.model.errors import GuardianError
from infra import asset

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
IMPORTS = """
import importlib, sys
sys.path[:0] = [{site!r}]
import msgspec
sys.path[:0] = [{asset!r}]
for name in {modules!r}:
    importlib.import_module(name)
print(*(m.__file__ for m in sys.modules.copy().values() if getattr(m, "__file__", None)), sep="\\n")
"""


def contents(folder):
    return {
        path.relative_to(folder.name): path.read_bytes()
        for path in Path(folder.name).rglob("*")
        if path.is_file()
    }


def loaded_by(*modules):
    """The files that importing them from the asset loads. msgspec is this machine's."""
    script = IMPORTS.format(site=sysconfig.get_path("purelib"), asset=asset.build().name, modules=modules)
    done = subprocess.run([sys.executable, "-IBS", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [Path(line) for line in done.stdout.splitlines()]


def test_handlers_import_nothing_beyond_the_asset_and_the_runtime():
    handlers = [f"guardian.handlers.{path.stem}" for path in ROOT.glob("guardian/handlers/[a-z]*.py")]
    site = Path(sysconfig.get_path("purelib"))
    files = loaded_by(*handlers, "guardian.alerts.slack")
    outside = {path.relative_to(site).parts[0] for path in files if path.is_relative_to(site)}
    assert outside <= {
        "msgspec",
        "boto3",
        "botocore",
        "s3transfer",
        "dateutil",
        "six.py",
        "urllib3",
        "certifi",
        "typing_extensions.py",
    }


def test_ingest_loads_nothing_that_only_judging_and_alerting_need():
    parts = {part for path in loaded_by("guardian.handlers.ingest") for part in path.parts}
    assert "ingest.py" in parts
    assert not parts & {"slack_sdk", "sender.py", "judge.py", "sqlite3", "boto3", "asyncio", "rules", "graph"}


def test_it_is_small_and_built_for_lambda():
    files = contents(asset.build())
    assert sum(len(content) for path, content in files.items() if path.suffix != ".pyc") < 10_000_000
    assert [path.name for path in files if path.suffix == ".so"] == ["_core.cpython-313-aarch64-linux-gnu.so"]


def test_it_has_bytecode_that_outlives_a_zip_where_lambdas_python_is_at_hand():
    files = contents(asset.build("{}.{}".format(*sys.version_info), "x86_64"))
    (bytecode,) = (content for path, content in files.items() if path.match("handlers/*/ingest.*.pyc"))
    is_unchecked_hash = bytecode[4] == 1
    assert is_unchecked_hash


def test_a_build_from_nothing_gives_the_same_bytes_and_the_next_downloads_nothing(tmp_path, monkeypatch):
    cached = contents(asset.build.__wrapped__())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert contents(asset.build.__wrapped__()) == cached
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert contents(asset.build.__wrapped__()) == cached


def test_a_failed_download_is_explained_and_leaves_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(GuardianError, match="could not be downloaded"):
        asset.build.__wrapped__()
    assert not list(tmp_path.glob("guardian/*"))


def test_the_tests_run_on_the_versions_that_are_deployed():
    pins = (ROOT / "infra/lambda-requirements.txt").read_text().splitlines()[1:]
    assert set(pins) <= set((ROOT / "requirements.txt").read_text().splitlines())

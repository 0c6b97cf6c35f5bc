"""The steps of action.yml, run as a runner runs them, against a stand-in for GitHub's REST API."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from testkit.plans import Plan, function, role

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "someone", "type": "User"}
FORBIDDEN = 403, {"message": "Resource not accessible by integration"}


class Api(BaseHTTPRequestHandler):
    """The token says who calls: `workflow`, `fork` or `personal`."""

    def answer(self):
        url, comments = urlsplit(self.path), self.server.comments
        token = self.headers["Authorization"].removeprefix("Bearer ")
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        match self.command, url.path.removeprefix("/repos/acme/shop/issues").split("/")[1:]:
            case "GET", ["user"]:
                return (200, PERSON) if token == "personal" else FORBIDDEN
            case "GET", ["7", "comments"]:
                size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
                return 200, comments[size * (page - 1) : size * page]
            case _ if token == "fork":
                return FORBIDDEN
            case "POST", ["7", "comments"]:
                comments.append({"id": len(comments), "user": PERSON if token == "personal" else BOT} | sent)
                return 201, comments[-1]
            case "PATCH", ["comments", id]:
                comments[int(id)] |= sent
                return 200, comments[int(id)]
        return 404, {"message": "Not Found"}

    def do_GET(self):
        status, body = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def job(github, tmp_path):
    workspace, temporary = tmp_path / "shop", tmp_path / "temp"
    (workspace / ".git").mkdir(parents=True)
    temporary.mkdir()
    plan = Plan().delete("aws_iam_role.a", role("a")).keep("aws_lambda_function.f", function("f", "a"))
    plan.write(workspace / "harmful.json")
    Plan().keep("aws_iam_role.a", role("a")).write(workspace / "safe plan.json")
    (workspace / "main.tf").write_text('# Orders\nresource "aws_lambda_function" "f" {}\n')

    def run(path, *, installs=False, event=None, **given):
        inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        inputs |= {"path": path, "token": "workflow", "options": "--offline"} | given
        (temporary / "event.json").write_text(json.dumps(event or {"pull_request": {"number": 7}}))
        (temporary / "summary.md").write_text("")
        runner = os.environ | {
            "RUNNER_TEMP": str(temporary),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_PATH": str(temporary / "event.json"),
            "GITHUB_STEP_SUMMARY": str(temporary / "summary.md"),
            "no_proxy": "127.0.0.1",
        }
        if not installs:
            runner["PYTHONPATH"] = str(ROOT)
            if not (temporary / "guardian").exists():
                (temporary / "guardian").symlink_to(sys.prefix)

        def filled(text):
            return re.sub(r"\$\{\{ inputs\.([\w-]+) \}\}", lambda found: inputs[found[1]], text)

        for step in ACTION["runs"]["steps"][0 if installs else 1 :]:
            ended = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=workspace / filled(step.get("working-directory", ".")),
                env=runner | {name: filled(value) for name, value in step.get("env", {}).items()},
                capture_output=True,
                text=True,
            )
            assert "Traceback" not in ended.stderr
        return ended.returncode, ended.stdout, (temporary / "summary.md").read_text()

    return run


def verdicts(github):
    return [re.match(r"\*\*(.*?)(?: in |\. )", each["body"])[1] for each in github.comments]


def test_it_fails_annotates_the_line_sums_up_and_then_updates_its_one_comment(job, github):
    status, log, summary = job("harmful.json")
    assert (status, [each["body"] for each in github.comments]) == (1, [summary])
    assert "\n::error title=Guardian%3A deleted-in-use,file=main.tf,line=2::Role a would be deleted" in log
    assert (job("safe plan.json")[0], verdicts(github)) == (0, ["Guardian: No harm found"])


def test_named_checks_keep_their_comments_apart(job, github):
    job("harmful.json", name="prod")
    job("safe*.json\n")
    assert verdicts(github) == ["Guardian (prod): 1 finding (1 critical)", "Guardian: No harm found"]


def test_it_finds_its_comment_on_a_later_page_and_leaves_a_copy_by_a_person(job, github):
    old = "**Guardian: old. **\n<!-- guardian-check -->\n"
    github.comments += [{"id": n, "user": PERSON if n < 120 else BOT, "body": old} for n in range(121)]
    job("safe plan.json")
    assert verdicts(github) == ["Guardian: old"] * 120 + ["Guardian: No harm found"]


def test_a_failed_check_replaces_the_last_verdict_also_under_a_personal_token(job, github):
    job("safe plan.json", token="personal")
    status, log, _ = job("missing.json", token="personal")
    assert (status, "missing.json cannot be read" in log) == (2, True)
    assert verdicts(github) == ["Guardian: No verdict: the check failed"]


@pytest.mark.parametrize(("path", "status"), [("harmful.json", 1), ("safe plan.json", 0)])
def test_a_read_only_token_changes_no_verdict(job, github, path, status):
    ended, log, summary = job(path, token="fork")
    assert (ended, github.comments, summary[:11]) == (status, [], "**Guardian:")
    assert "::notice ::Guardian could not comment (HTTP Error 403" in log


def test_a_push_has_no_pull_request_to_comment_on(job, github):
    assert (job("harmful.json", event={"ref": "refs/heads/main"})[0], github.comments) == (1, [])


@pytest.mark.e2e
def test_it_installs_guardian_from_its_own_checkout(job, github):
    status, log, _ = job("harmful.json", installs=True)
    assert (status, len(github.comments), "file=main.tf,line=2" in log) == (1, 1, True)

"""Keeps one comment on a pull request up to date."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_PAGE = 100


class GitHub(NamedTuple):
    url: str
    repository: str
    token: str

    def call(self, method: str, path: str, text: str | None = None) -> Any:
        body = None if text is None else json.dumps({"body": text}).encode()
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        request = Request(self.url + path, body, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=30) as reply:
            return json.load(reply)


def keep(github: GitHub, number: int, marker: str, text: str) -> None:
    issues, person = f"/repos/{github.repository}/issues", _person(github)
    for each in _comments(github, f"{issues}/{number}/comments"):
        author = each["user"] or {}  # A deleted account's comment has none.
        is_own = author.get("login") == person if person else author.get("type") == "Bot"
        if is_own and marker in each["body"].splitlines()[:2]:
            if each["body"] != text:
                github.call("PATCH", f"{issues}/comments/{each['id']}", text)
            return
    github.call("POST", f"{issues}/{number}/comments", text)


def _person(github: GitHub) -> str | None:
    """Whose token it is. GitHub refuses the question for a workflow's or an app's."""
    try:
        return str(github.call("GET", "/user")["login"])
    except HTTPError:
        return None


def _comments(github: GitHub, path: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        yield from (listed := github.call("GET", f"{path}?per_page={_PAGE}&page={page}"))
        if len(listed) < _PAGE:
            return

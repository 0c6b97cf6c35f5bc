"""The environment that sends a command's calls through the gate."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from guardian.gate.proxy.addresses import LOOPBACK, UserProxies, exempted, exemptions
from guardian.gate.proxy.routes import Routes
from guardian.gate.proxy.server import Proxy
from guardian.gate.proxy.trust import BUNDLE_VARIABLES

PARALLELISM = 100
"""Held calls would fill Terraform's ten slots, and starve the updates that they wait for."""

_TAG_PREFIX = "guardian:"
_IGNORED_TAGS = "TF_AWS_IGNORE_TAGS_KEY_PREFIXES"
_OTHER_PROXIES = ("http_proxy", "all_proxy")


def child_environment(
    environ: Mapping[str, str], command: Sequence[str], proxy: Proxy, bundle: Path
) -> dict[str, str]:
    # HTTP_PROXY is left alone: credentials from instance and container metadata travel by plain HTTP.
    child = dict(environ)
    if "*" in exemptions(environ):
        # The `*` has to go, and it was all that kept these switched off.
        child = {name: value for name, value in child.items() if name.lower() not in _OTHER_PROXIES}
    return (
        child
        | dict.fromkeys(("HTTPS_PROXY", "https_proxy"), proxy.url)
        | dict.fromkeys(("NO_PROXY", "no_proxy"), _no_proxy(environ, proxy.routes, proxy.user_proxies))
        | dict.fromkeys(BUNDLE_VARIABLES, str(bundle))
        | proxy.endpoint_urls
        | _parallelism(environ, command)
        | {_IGNORED_TAGS: _ignored_tags(environ)}
    )


def _no_proxy(environ: Mapping[str, str], routes: Routes, proxies: UserProxies) -> str:
    """Drop what would bypass the gate. The gate obeys the whole list itself, so no path changes."""
    kept = [
        each for each in exemptions(environ) if each != "*" and not routes.opens_within(exempted(each)[0])
    ]
    # Terraform must be able to save its state if the gate is killed. Only the gate knows the user's proxy.
    s3 = [each.host for each in routes.to_s3() if proxies.choose(each) is None]
    return ",".join(dict.fromkeys([*kept, "localhost", LOOPBACK, *s3]))


def _parallelism(environ: Mapping[str, str], command: Sequence[str]) -> dict[str, str]:
    raised = {}
    for variable in ("TF_CLI_ARGS_apply", "TF_CLI_ARGS_destroy"):
        own = environ.get(variable, "")
        if not re.search(
            r"""[\s'"]--?parallelism\b""", " ".join(["", own, environ.get("TF_CLI_ARGS", ""), *command])
        ):
            raised[variable] = f"{own} -parallelism={PARALLELISM}".lstrip()
    return raised


def _ignored_tags(environ: Mapping[str, str]) -> str:
    prefixes = filter(None, environ.get(_IGNORED_TAGS, "").split(","))
    return ",".join(dict.fromkeys([*prefixes, _TAG_PREFIX]))

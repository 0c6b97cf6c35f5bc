"""A drill's resources are told by their names, since the event of a delete carries no tags."""

import re
import secrets

from guardian.model.findings import Finding

PREFIX = "guardian-drill-"
_NAME = re.compile(rf"[:/]{PREFIX}[0-9a-f]{{12}}(?P<pages>-page)?-(harmed|old|new|healthy)$")


def new_stem(*, pages: bool) -> str:
    return PREFIX + secrets.token_hex(6) + "-page" * pages


def is_drill(finding: Finding) -> bool:
    """If a real function has been put on a drill's role, its harm is real."""
    return all(map(_NAME.search, (finding.resource, *finding.affected)))


def must_not_page(finding: Finding) -> bool:
    found = _NAME.search(finding.resource)
    return bool(found and not found["pages"] and is_drill(finding))

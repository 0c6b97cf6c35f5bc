"""Exceptions: the `[[allow]]` tables of guardian.toml, and `--allow` patterns."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase

from msgspec.structs import asdict, replace

from guardian.check.addresses import bare, containers
from guardian.check.result import CheckFinding
from guardian.model.arns import Arn, is_arn
from guardian.model.errors import GuardianError
from guardian.model.findings import Finding, Rule, Severity
from guardian.settings.allow import Allow


class Allowances:
    def __init__(
        self, listed: Iterable[Allow] = (), patterns: Iterable[str] = (), today: date | None = None
    ) -> None:
        today = today or datetime.now(UTC).date()
        self._typed = [Allow(pattern, f"--allow {pattern}") for pattern in patterns]
        entries = [*listed, *self._typed]
        if not all(entry.resource.strip() for entry in entries):
            raise GuardianError("--allow takes an ARN or an address, in which * is any text. It was empty.")
        self._current = [entry for entry in entries if (entry.until or today) >= today]
        self._expired = [entry for entry in entries if (entry.until or today) < today]
        self._matched: set[Allow] = set()

    def reason(self, arn: str, rule: Rule | None = None, *addresses: str | None) -> str | None:
        """Why this harm is allowed, if it is. Without a `rule`, only an entry for every rule counts."""
        covering = [entry for entry in self._current if _covers(entry, arn, rule, *addresses)]
        self._matched.update(covering)
        return covering[0].reason if covering else None

    def applied(self, given: Finding) -> CheckFinding:
        """What is allowed is still shown, as `info`, with its reason."""
        finding = CheckFinding(**asdict(given))
        reason = self.reason(finding.resource, finding.rule, finding.address, finding.construct)
        return replace(finding, severity=Severity.INFO, allowed=reason) if reason else finding

    def lapsed(self, findings: Iterable[CheckFinding]) -> Iterator[str]:
        """A sentence for each entry that would have covered a harm, but for its date."""
        harms = [finding for finding in findings if finding.severity is not Severity.INFO]
        for entry in self._expired:
            if any(_covers(entry, harm.resource, harm.rule, harm.address, harm.construct) for harm in harms):
                yield f"The [[allow]] for {entry.resource} ended on {entry.until}."

    def unmatched(self) -> Iterator[str]:
        """A sentence for each current entry that has covered nothing so far. It may be mistyped."""
        for entry in dict.fromkeys(each for each in self._current if each not in self._matched):
            name = entry.reason if entry in self._typed else f"The [[allow]] for {entry.resource}"
            yield f"{name} matched nothing."


def entry(resource: str, rule: Rule, reason: str, until: date) -> str:
    """An `[[allow]]` table, as the code of a fix. A `*` in a name must not widen it, so it becomes a `?`."""
    values = {"resource": resource.replace("*", "?"), "rule": rule, "reason": reason}
    lines = [
        "[[allow]]",
        *(f"{name} = {_quoted(value)}" for name, value in values.items()),
        f"until = {until}",
    ]
    return "\n".join(f"  {line}" for line in lines)


def _quoted(text: str) -> str:
    """TOML's basic string. JSON's would not do: it writes an emoji as two surrogates."""
    escaped = (each if each.isprintable() and each not in '"\\' else f"\\U{ord(each):08X}" for each in text)
    return f'"{"".join(escaped)}"'


def _covers(entry: Allow, arn: str, rule: Rule | None, *given: str | None) -> bool:
    addresses = [bare(each).lower() for each in given if each]
    # The brackets of `aws_iam_role.worker[0]` must stay brackets.
    pattern = entry.resource.lower().replace("[", "[[]")
    is_named = any(fnmatchcase(name.lower(), pattern) for name in (*_names(bare(arn)), *addresses))
    # A module is named in full, so that `*.orders` does not come to cover all of module.orders.
    is_inside = any(entry.resource.lower() in containers(each) for each in addresses)
    return (is_named or is_inside) and entry.rule in (None, rule)


def _names(arn: str) -> Iterator[str]:
    yield arn
    if is_arn(arn):
        parts = Arn.parse(arn)
        yield parts.resource
        if parts.service == "iam":
            # DeleteRole names no path, and an entry must mean the same to the gate and to the check.
            pathless = re.sub("/.*/", "/", parts.resource)
            yield from (pathless, parts.sibling(pathless))

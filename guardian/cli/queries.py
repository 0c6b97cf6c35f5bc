"""The options that the audit commands share, and the record that they read."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from guardian.audit import filters, names
from guardian.audit.filters import Filters
from guardian.audit.unexpired import Unexpired
from guardian.cli.account import open_store
from guardian.model.findings import Rule, Severity, Status
from guardian.services import enabled
from guardian.store.table import Store


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormOption = Annotated[Form, typer.Option("--format", case_sensitive=False, help="How to print.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or the start of it.")]
Since = Annotated[str | None, typer.Option("--since", metavar="TIME", help="From this on: 7d, 2026-03-02.")]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Up to this. A date is included.")]
Rules = Annotated[list[str] | None, typer.Option("--rule", metavar="RULE", help="Such as deleted-in-use.")]
Severities = Annotated[
    list[str] | None, typer.Option("--severity", metavar="LEVEL", help="critical, warning or info.")
]
Statuses = Annotated[list[str] | None, typer.Option("--status", metavar="STATUS", help="open or resolved.")]
Resource = Annotated[
    str | None,
    typer.Option("--resource", metavar="ARN", help="On it, or affecting it. Or a name, or orders*."),
]
Actor = Annotated[
    str | None, typer.Option("--actor", metavar="NAME", help="A role's or user's name, an ARN, or ci-*.")
]
Limit = Annotated[int | None, typer.Option("--limit", min=1, metavar="N", help="At most this many.")]
After = Annotated[
    str | None, typer.Option("--after", metavar="CURSOR", help="Go on from where the last page ended.")
]


@dataclass(frozen=True, kw_only=True)
class FindingOptions:
    """Which findings to list, and which page of them."""

    since: Since = None
    until: Until = None
    rule: Rules = None
    severity: Severities = None
    status: Statuses = None
    resource: Resource = None
    actor: Actor = None
    limit: Limit = None
    after: After = None

    def as_filters(self, accounts: tuple[str, ...]) -> Filters:
        return Filters(
            period=filters.period(self.since, self.until, time.time()),
            rules=filters.choices("rule", Rule, self.rule),
            severities=filters.choices("severity", Severity, self.severity),
            statuses=filters.choices("status", Status, self.status),
            resource=None if self.resource is None else self.resource.strip(),
            accounts=accounts,
            actor=None if self.actor is None else filters.actor(self.actor),
        )


@contextmanager
def open_record(db: Path | None) -> Iterator[Store]:
    """For reading. Nothing in a file expires."""
    with open_store(db) as store:
        yield store if db else Unexpired(store, time.time())


def arn_on_record(store: Store, typed: str) -> str:
    """The ARN that a name, an image's URI or a queue's URL stands for."""
    return names.resolve(typed, enabled().catalog, lambda name: names.on_record(store, enabled(), name))

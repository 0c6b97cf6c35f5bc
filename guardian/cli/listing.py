"""Streams long lists as a table, JSON or CSV."""

import csv
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TextIO, TypeVar

import msgspec

from guardian.audit.paging import Page
from guardian.aws.organization import Member
from guardian.cli.output import in_utf8, json_text, one_line, printable, warn
from guardian.cli.queries import Form
from guardian.cli.verdicts import who
from guardian.model.calls import Actor
from guardian.model.findings import Finding, report
from guardian.model.spelling import counted

T = TypeVar("T")

ACTOR_COLUMNS = ("actor", "session", "source_identity", "tool")
FINDING_COLUMNS = (
    *("id", "rule", "severity", "status", "opened_at", "resolved_at", "account", "region", "resource"),
    *("affected", "affected_total", *ACTOR_COLUMNS, "confirmed", "preexisting"),
    *("title", "impact", "fix", "resolution", "unknown"),
)
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_MEASURED_ROWS = 200


def write_json(out: TextIO, name: str, items: Iterable[object], summary: Callable[[], object]) -> None:
    """`summary` is called once the items have been written."""
    out, opening = in_utf8(out), f'{{\n  "{name}": ['
    is_empty = True
    for item in items:
        out.write(f"{opening if is_empty else ','}\n    {json_text(item, '    ')}")
        is_empty = False
    out.write(opening if is_empty else "\n  ")
    out.write(f'],\n  "summary": {json_text(summary(), "  ")}\n}}\n')


def write_csv(out: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    rows = iter(rows)
    first = list(islice(rows, 1))  # A query that fails at once prints nothing.
    # Quoted throughout, or a spreadsheet that splits on semicolons would start a cell inside one.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    csv.writer(out, lineterminator="\n").writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in chain(first, rows))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = printable(" ".join(value) if isinstance(value, tuple) else "" if value is None else str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def flat(value: msgspec.Struct) -> dict[str, Any]:
    """Its fields, with its actor's in columns of their own."""
    fields = msgspec.structs.asdict(value)
    actor = fields["actor"] or Actor(principal="")
    parts = actor.principal, actor.session, actor.source_identity, actor.tool
    return fields | dict(zip(ACTOR_COLUMNS, parts, strict=True))


def write_table(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Columns are as wide as the first rows need. Nothing is cut or wrapped, so a row can be grepped."""
    cleaned = ([one_line(cell) for cell in row] for row in rows)
    first = list(islice(cleaned, _MEASURED_ROWS))
    if not first:
        return
    widths = [max(map(len, column)) for column in zip(header, *first, strict=True)]
    for row in chain([header], first, cleaned):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        out.write(f"{indent}{line.rstrip()}\n")


def write_findings(
    out: TextIO, page: Page[Finding], form: Form, members: Sequence[Member] = (), **more: object
) -> None:
    """With `members`, the findings are of several accounts, and each shows its account's name."""
    counts: Counter[str] = Counter(report([])["summary"])
    names = {member.account: member.name for member in members}

    def tallied() -> Iterator[Finding]:
        for finding in page:
            counts.update(("findings", finding.status.value, finding.severity.value))
            yield finding

    def row(f: Finding) -> tuple[str, ...]:
        account = [names.get(f.account) or f.account] if members else []
        return f.id, *account, f.opened_at, f.severity, f.status, f.rule, who(f.actor), f.title

    if form is Form.JSON:
        more |= {"accounts": members} if members else {}
        write_json(
            out, "findings", tallied(), lambda: {**counts, "next": page.next and str(page.next), **more}
        )
    elif form is Form.CSV:
        write_csv(out, (*FINDING_COLUMNS, *["account_name"] * bool(members)), map(flat, page))
    else:
        header = ("ID", *["ACCOUNT"] * bool(members), "OPENED", "SEVERITY", "STATUS", "RULE", "BY", "WHAT")
        write_table(out, header, map(row, tallied()))
        total, scope = counts["findings"], f" in {accounts_read(members)}" if members else ""
        count = f"\n{counted(total, 'finding')} ({counts['open']:,} open)" if total else "No findings"
        out.write(f"{count}{scope}.\n")


def accounts_read(members: Sequence[Member]) -> str:
    """`20 accounts`, or `19 of 20 accounts`."""
    read = sum(member.problem is None for member in members)
    return f"{read} of " * (read < len(members)) + counted(len(members), "account")


def say_how_to_go_on(page: Page[T]) -> None:
    if page.next:
        sys.stdout.flush()
        warn([f"There are more. For the next page, add --after {page.next}"])

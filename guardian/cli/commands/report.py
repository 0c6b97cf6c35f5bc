"""guardian report"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from guardian import services
from guardian.audit.coverage import Coverage, coverage
from guardian.audit.report import render
from guardian.cli import listing, organization, queries, searching
from guardian.cli.options import SourceOption
from guardian.cli.output import printable
from guardian.model.errors import GuardianError
from guardian.store.table import Store


class ReportFormat(StrEnum):
    HTML = "html"
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def report(
    *,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    query: queries.FindingOptions,
    form: Annotated[
        ReportFormat, typer.Option("--format", case_sensitive=False, help="What to write.")
    ] = ReportFormat.HTML,
    db: SourceOption = None,
    accounts: organization.AccountOptions,
) -> None:
    """Write one self-contained HTML page, with a timeline and the dependency path of each incident."""
    chosen = accounts.selection(db)
    filters = query.as_filters(chosen.accounts)
    if output is None and form is ReportFormat.HTML and sys.stdout.isatty():
        raise GuardianError("Say where the page goes: guardian report -o report.html")
    if output and db and output.exists() and db.exists() and output.samefile(db):
        raise GuardianError(f"{output} is the record itself. Write the report to another file.")
    catalog, now = services.enabled().catalog, time.time()
    covered: list[Coverage] = []

    def note_coverage(store: Store) -> None:
        covered.append(coverage(store, catalog, filters.period, now))

    with searching.found(filters, query.limit, query.after, db, chosen, note_coverage) as (page, members):
        covered.sort(key=lambda each: each.account or "")
        with _writing(output) as out:
            if form is ReportFormat.HTML:
                found = list(page)
                scope = filters.described() + ["one page of a longer list"] * bool(page.next or query.after)
                chunks = render(
                    found,
                    catalog,
                    scope=scope or ["all findings"],
                    now=now,
                    members=members,
                    coverage=covered,
                )
                out.writelines(map(printable, chunks))
            else:
                listing.write_findings(out, page, queries.Form(form), members, coverage=covered)
        if output and str(output) != "-":
            print(f"Wrote {output}.", file=sys.stderr)


@contextmanager
def _writing(path: Path | None) -> Iterator[TextIO]:
    """A report that fails halfway leaves the last one as it was."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
            with path.open("w", encoding="utf-8") as out:
                yield out
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8") as out:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield out
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GuardianError(f"{path} cannot be written: {error.strerror}.") from error

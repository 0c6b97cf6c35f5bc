"""guardian findings"""

import sys

from guardian.cli import listing, organization, queries, searching
from guardian.cli.options import SourceOption
from guardian.cli.queries import Form


def findings(
    *,
    query: queries.FindingOptions,
    form: queries.FormOption = Form.TABLE,
    db: SourceOption = None,
    accounts: organization.AccountOptions,
) -> None:
    """List findings, newest first. Without filters, all of them."""
    chosen = accounts.selection(db)
    filters = query.as_filters(chosen.accounts)
    with searching.found(filters, query.limit, query.after, db, chosen) as (page, members):
        listing.write_findings(sys.stdout, page, form, members)

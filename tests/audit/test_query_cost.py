"""A page reads about as many rows as it returns, however many there are."""

from itertools import product

import pytest

from guardian import services
from guardian.audit.filters import Filters, Period
from guardian.audit.search import search
from guardian.audit.timeline import timeline
from guardian.model.facts import Source
from guardian.model.findings import Rule, Severity, Status
from guardian.store import history
from guardian.store.findings import row_of
from guardian.store.sqlite import SqliteStore
from testkit.stores import CountingStore
from tests.audit.records import ROLE, START, actor, record

CATALOG = services.enabled().catalog
SHELVES = list(product(Rule, Severity, Status))
PAGE = 100


class FetchCounting(SqliteStore):
    """Counts the rows that leave the database, which includes those fetched ahead and never used."""

    fetched = 0

    def _select(self, *arguments):
        found = super()._select(*arguments)
        self.fetched += len(found)
        return found


def rows(count):
    actors = [actor(f"team{n}") for n in range(5)]
    for n in range(count):
        # Half crowd one shelf, as in a real account. The rest are spread over all of them.
        rule, severity, status = SHELVES[n // 2 % len(SHELVES) if n % 2 else 0]
        # By rounds, so that each shelf has every actor and resource, however many shelves there are.
        turn = n // 2 // len(SHELVES) if n % 2 else n
        fields = {"rule": rule, "severity": severity, "status": status, "actor": actors[turn % 5]}
        yield row_of(record(f"{n:012x}", START + 60 * n, resource=f"{ROLE}r{turn % 11}", **fields))


@pytest.fixture(scope="module")
def crowded():
    with FetchCounting() as store:
        store.write(rows(100_000))
        yield store


@pytest.mark.slow
def test_every_combination_of_filters_on_100_000_findings(crowded):
    options = {
        "period": Period(START + 60 * 20_000, START + 60 * 80_000),
        "rules": (Rule.UPDATE_FAILED,),
        "severities": (Severity.WARNING,),
        "statuses": (Status.OPEN,),
        "resource": ROLE + "r3",
        "actor": "team2",
    }
    store = CountingStore(crowded)
    for chosen in product((False, True), repeat=len(options)):
        filters = Filters(**{name: options[name] for name, on in zip(options, chosen, strict=True) if on})
        after = None
        for _ in range(2):
            store.reset()
            crowded.fetched = 0
            page = search(store, CATALOG, filters, limit=PAGE, after=after)
            returned = len(list(page))
            assert returned > 0
            assert store.read <= returned + len(SHELVES) + 3, filters
            assert crowded.fetched <= 3 * returned + len(SHELVES), filters
            if (after := page.next) is None:
                break


def test_a_page_of_a_long_history_reads_about_a_page():
    arn = ROLE + "busy"
    with FetchCounting() as store:
        entries = (history.Entry(arn, START + n, Source(f"e{n}", "PutRolePolicy")) for n in range(5000))
        store.write(history.row_of(arn, entry, None) for entry in entries)
        store.fetched = 0
        assert len(list(timeline(store, CATALOG, arn, Period(), limit=PAGE))) == PAGE
        assert store.fetched <= 4 * PAGE


@pytest.mark.slow
def test_no_command_scans_the_table(guardian, shimmed, table, tmp_path):
    table.write(rows(20))
    for command in (
        ["findings"],
        ["findings", "--resource", ROLE + "r3", "--actor", "team3", "--status", "open"],
        ["show", "000000000003"],
        ["timeline", ROLE + "r3"],
        ["report", "-o", tmp_path / "report.html", "--rule", "deleted-in-use"],
    ):
        assert guardian(*command).status == 0
    assert {call.action for call in shimmed.calls} == {
        "ssm:GetParameter",
        "dynamodb:GetItem",
        "dynamodb:Query",
    }
    assert not any("FilterExpression" in call.params for call in shimmed.calls)

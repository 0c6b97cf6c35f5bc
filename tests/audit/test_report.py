"""The report, and how every format keeps text from events inert."""

import csv
import json
import time
from functools import partial
from html.parser import HTMLParser

import pytest

from guardian.audit.incidents import incidents
from guardian.model.calls import Actor
from guardian.model.findings import Evidence, Rule, Status
from guardian.model.times import DAY, epoch, iso
from guardian.settings.alerts import Match
from guardian.store import silences, sweeps
from guardian.store.findings import row_of
from guardian.store.silences import Silence
from testkit.cases import CASES
from tests.audit.records import FUNCTION, ROLE, START, actor, record, saved

MARKUP = '"><script>x</script><img src=x>'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def hostile(text):
    return record(
        "a",
        title=text,
        impact=text,
        fix=f"{text}\n  {text}",
        resource=ROLE + text,
        paths=((FUNCTION + text, ROLE + text),),
        actor=Actor(principal=text, session=text, tool=text, source_identity=text),
        evidence=(Evidence(event_id=text, time=iso(START), name=text, error=text, resource=ROLE + text),),
    )


def test_the_page_holds_every_finding_and_loads_nothing(guardian, asked, tmp_path):
    db, out = tmp_path / "all.db", tmp_path / "report.html"
    findings = asked("replay", *(each.path for each in CASES), "--db", db)["findings"]
    assert guardian("report", "--db", db, "-o", out).status == 0
    page = Parsed(out.read_text())
    assert all(finding["title"] in page.text and finding["id"] in page.text for finding in findings)
    assert page.tags.count("svg") == page.tags.count("article") + 1
    assert page.tags.count("ol") >= len(findings)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert "url(" not in page.text


def test_a_report_takes_filters_and_other_formats(guardian, tmp_path):
    db, out = saved(tmp_path / "r.db", record("a"), record("b", actor=actor("alice"))), tmp_path / "out"
    page = guardian("report", "--db", db, "--actor", "nobody").out
    assert "No findings." in page
    assert "actor nobody" in page
    assert "one page of a longer list" in guardian("report", "--db", db, "--limit", 1).out
    for form in ("table", "csv"):
        guardian("report", "--db", db, "--actor", "alice", "--format", form, "-o", out)
        assert out.read_text() == guardian("findings", "--db", db, "--actor", "alice", "--format", form).out


def test_a_report_says_what_it_covers_whatever_its_filters(guardian, asked, table):
    swept = sweeps.SweepStatus(
        first_finished=START, last_finished=START + DAY, regions=("eu-west-1",), unread=("eks: denied",)
    )
    blind = partial(record, rule=Rule.BLIND, status=Status.RESOLVED)
    spells = [
        blind("over", START, resolved_at=iso(START + 60)),
        blind("overlaps", START, resolved_at=iso(START + 2 * DAY), impact="Until then: no trail."),
    ]
    table.write([sweeps.row_of(swept), *map(row_of, spells)])
    now = time.time()
    silences.add(table, Silence(id="s", match=Match(), reason=MARKUP, created_by="ops", start=START, end=now))
    filters = "--since", "2026-03-02", "--until", "2026-03-04", "--actor", "nobody"
    (covered,) = asked("report", *filters)["summary"]["coverage"]
    assert covered["period"].startswith("2026-03-02T00:00:00Z to 2026-03-04T23:59:59Z.")
    assert (covered["regions"], covered["last_sweep"]) == (["eu-west-1"], iso(START + DAY))
    assert [spell["what"] for spell in covered["blind_spells"]] == ["Until then: no trail."]
    page = Parsed(guardian("report", *filters).out)
    assert all(words in page.text for words in ("No findings", "eks: denied", "no trail", f"ops: {MARKUP}"))
    assert "script" not in page.tags


def test_a_report_claims_no_time_whose_findings_have_expired(asked, table):
    table.write([sweeps.row_of(sweeps.SweepStatus(first_finished=time.time() - 900 * DAY))])
    (covered,) = asked("report")["summary"]["coverage"]
    assert round((time.time() - epoch(covered["period"].split()[0])) / DAY) == 400


def test_a_report_of_a_replay_claims_no_more_than_its_events(replayed, asked):
    (covered,) = asked("report", "--db", replayed("safe-role-rename")[0])["summary"]["coverage"]
    assert (covered["period"].startswith("The events that were replayed"), covered["last_sweep"]) == (
        True,
        None,
    )


def test_a_report_that_cannot_be_written_harms_nothing(guardian, tmp_path):
    db = saved(tmp_path / "r.db", record("a"))
    assert "is the record itself" in guardian("report", "--db", db, "-o", db).err
    for place in (tmp_path / "no" / "r.html", tmp_path):
        assert "cannot be written" in guardian("report", "--db", db, "-o", place).err
    assert list(tmp_path.iterdir()) == [db]


def test_one_deploy_is_one_incident():
    deploy = actor("deployer")
    made = [
        record("a", START, actor=deploy),
        record("b", START + 1, actor=actor("deployer", "other")),
        record("c", START + 300, actor=deploy),
        record("d", START + 3600, actor=deploy),
    ]
    grouped = incidents(each.finding for each in made)
    assert [[finding.id for finding in each.findings] for each in grouped] == [["d"], ["b"], ["a", "c"]]


def test_text_cannot_become_markup(guardian, tmp_path):
    page = Parsed(guardian("report", "--db", saved(tmp_path / "r.db", hostile(MARKUP))).out)
    assert not {"script", "img"} & set(page.tags)
    assert MARKUP in page.text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\n=1", "\uff1d1"])
def test_a_cell_cannot_become_a_formula(guardian, tmp_path, text):
    db = saved(tmp_path / "r.db", hostile(text))
    for command in (["findings"], ["show", "a"]):
        _, row = csv.reader(guardian(*command, "--db", db, "--format", "csv").out.splitlines(True))
        assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for cell in row)


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_text_cannot_steer_the_terminal(guardian, tmp_path, form):
    text = "a\x1b[2J\r\x9b\u202eb"
    db = saved(tmp_path / "r.db", hostile(text))
    for command in (["findings"], ["show", "a"], ["resolve", "a", "--reason", text]):
        out = guardian(*command, "--db", db, "--format", form).out
        assert out
        assert out.replace("\n", "").isprintable()
        assert form != "json" or json.loads(out)["findings"][0]["title"] == text

"""The drill asks first, touches only what it made, cleans up, and pages nobody."""

import json
import os
import signal
from types import SimpleNamespace

import pytest

from guardian.alerts import routing, wording
from guardian.drill import checklist, props
from guardian.drill.props import TAG, Props
from guardian.drill.steps import Drill
from guardian.model import drills
from guardian.model.facts import Source
from guardian.settings import parse
from guardian.store import history
from guardian.store.sqlite import SqliteStore
from testkit.emulator import ACCOUNT, REGION, create_function, create_role
from tests.audit.records import FUNCTION, ROLE, record, saved

PAGER = parse('alerts.pagerduty.oncall.secret = "pager"').alerts


def names(moto):
    roles, functions = moto.client("iam").list_roles()["Roles"], moto.client("lambda").list_functions()
    return {each["RoleName"] for each in roles} | {each["FunctionName"] for each in functions["Functions"]}


def harm(stem, function=None):
    return record(
        stem, resource=f"{ROLE}{stem}-harmed", affected=(FUNCTION + (function or f"{stem}-harmed"),)
    )


def test_it_says_what_it_makes_and_asks_first(guardian, shimmed):
    result = guardian("drill")
    assert (result.status, shimmed.events()) == (2, [])
    assert all(words in result.err for words in ("three roles and two functions", "under a cent", "--yes"))


@pytest.mark.slow
def test_without_a_stack_it_tries_the_gate(guardian, shimmed, moto, monkeypatch, tmp_path):
    (tmp_path / "guardian.toml").write_text("regions = []")
    monkeypatch.setenv("GUARDIAN_CONFIG", str(tmp_path / "guardian.toml"))
    result = guardian("drill", "--yes", "--format", "json")
    steps = [(step["name"], step["status"]) for step in json.loads(result.out)["steps"]]
    assert (result.status, steps, names(moto)) == (0, [("create", "ok"), ("gate", "ok")], set())


def test_a_denied_create_is_named_and_what_was_made_goes(guardian, shimmed, moto):
    shimmed.deny("lambda:CreateFunction")
    result = guardian("drill", "--yes")
    assert (result.status, "lambda:CreateFunction" in result.out, names(moto)) == (1, True, set())


def test_it_waits_for_iam_to_catch_up_with_itself(guardian, shimmed, moto, monkeypatch):
    monkeypatch.setattr(Drill, "_gate", lambda _: "")
    monkeypatch.setattr(props, "_PAUSE", 0)
    shimmed.fail("iam:PutRolePolicy", "NoSuchEntity", status=404, times=1)
    shimmed.fail("iam:DeleteRole", "DeleteConflict", status=409, times=1)
    assert (guardian("drill", "--yes").status, names(moto)) == (0, set())


def test_a_create_that_lambda_rejected_is_not_the_event_that_it_waits_for():
    """On AWS, the first few always are: Lambda cannot assume a role in its first seconds."""
    drill = Drill(Props(SimpleNamespace(account=ACCOUNT), REGION, parse(""), "stem"), SqliteStore(), 0)
    arn = drill.props.function_arn("harmed")

    def arrive(id, error=None):
        entry = history.Entry(arn, 1, Source(id, "CreateFunction", error=error))
        drill.store.write([history.row_of(arn, entry, None)])
        return next(checklist.run(it._replace(after=()) for it in drill.steps() if "event" in it.name)).status

    assert (arrive("1", "InvalidParameterValueException"), arrive("2")) == ("failed", "ok")


@pytest.mark.slow
def test_its_commands_keep_to_the_profile_though_the_environment_has_keys(
    guardian, shimmed, monkeypatch, tmp_path
):
    (tmp_path / "guardian.toml").write_text("regions = []")
    (tmp_path / "keys").write_text("[staging]\naws_access_key_id = testing\naws_secret_access_key = testing")
    monkeypatch.setenv("GUARDIAN_CONFIG", str(tmp_path / "guardian.toml"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")  # Whatever took the environment's key would fail.
    assert guardian("drill", "--yes", "--profile", "staging").status == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_cleans_up_when_it_is_stopped(guardian, shimmed, moto, monkeypatch, number):
    monkeypatch.setattr(Drill, "_gate", lambda _: os.kill(os.getpid(), number))
    assert (guardian("drill", "--yes").status, names(moto)) == (130, set())


def test_clean_removes_only_what_has_both_the_name_and_the_tag(guardian, shimmed, moto, monkeypatch):
    create_function(moto, "guardian-drill-of-our-own")
    create_role(moto, "tagged")
    moto.client("iam").tag_role(RoleName="tagged", Tags=[{"Key": TAG, "Value": "x"}])
    others = names(moto)
    monkeypatch.setattr(Drill, "_gate", lambda _: "")
    shimmed.deny("iam:DeleteRole")
    shimmed.deny("lambda:DeleteFunction")
    result = guardian("drill", "--yes")
    assert (result.status, "guardian drill --clean" in result.err) == (3, True)
    shimmed.allow()
    assert (guardian("drill", "--clean").status, len(names(moto) - others)) == (2, 4)
    assert (guardian("drill", "--clean", "--yes").status, names(moto)) == (0, others)


def test_it_pages_only_if_asked():
    quiet, loud = harm(drills.new_stem(pages=False)), harm(drills.new_stem(pages=True))
    assert [routing.destinations(PAGER, each) for each in (quiet, loud)] == [("sns",), ("sns", "oncall")]
    assert wording.headline(loud.finding).startswith("Drill: ")


def test_a_real_function_on_a_drill_s_role_is_no_drill(guardian, tmp_path):
    drill, real = harm(drills.new_stem(pages=False)), harm(drills.new_stem(pages=False), "orders")
    assert routing.destinations(PAGER, real) == ("sns", "oncall")
    listed = json.loads(
        guardian("findings", "--db", saved(tmp_path / "r.db", drill, real), "--format", "json").out
    )
    assert [each["id"] for each in listed["findings"]] == [real.finding.id]

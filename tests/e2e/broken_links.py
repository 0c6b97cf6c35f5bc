"""`make test-drill`: with each link broken in turn, the drill fails at that link, and cleans up."""

import json

import pytest

from tests.e2e.account import deployed

HOLDS = 'holds = { mode = "enforce", roles = true, configs_and_models = false }'


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("drill")) as account:
        yield account


def failed(account, wait="25s", **breakage):
    status, steps = account.drill("--wait", wait, **breakage)
    assert status == 1, steps
    return {name: f"{it['detail']} {it['fix']}" for name, it in steps.items() if it["status"] == "failed"}


def name_of(event):
    return event["detail"].get("eventName", "")


def test_a_gate_that_may_not_read(account):
    found = failed(account, before=lambda shim: shim.deny("lambda:ListFunctions", times=200))
    assert found.keys() == {"gate"} and "guardian uses role/" in found["gate"]


@pytest.mark.parametrize(
    ("source", "step", "cause"),
    [("lambda", "function-event", "No trail"), ("iam", "role-event", "forwarding")],
)
def test_events_that_do_not_arrive(account, source, step, cause):
    found = failed(account, "10s", on_event=lambda _, event: event["source"] != f"aws.{source}" and event)
    assert found.keys() == {step} and cause in found[step] and "guardian doctor" in found[step]


def test_an_event_that_is_not_as_guardian_believes(account):
    def without_the_role(_shim, event):
        is_create = name_of(event).startswith("CreateFunction")
        return json.loads(json.dumps(event).replace('"role":', '"executionRole":')) if is_create else event

    found = failed(account, "10s", on_event=without_the_role)
    assert "guardian export" in found["facts"]


def test_a_work_function_that_does_not_run(account):
    name, client = account.parameter()["functions"]["work"], account.client("lambda")
    handler = client.get_function_configuration(FunctionName=name)["Handler"]
    client.update_function_configuration(FunctionName=name, Handler="missing.handler")
    try:
        found = failed(account, "10s")
    finally:
        client.update_function_configuration(FunctionName=name, Handler=handler)
    assert found.keys() == {"finding"} and "guardian why" in found["finding"]


def test_a_restore_that_is_denied(account):
    def deny_after_the_delete(shim, event):
        if name_of(event) == "DeleteRole" and not event["detail"].get("errorCode"):
            shim.deny("iam:CreateRole")
        return event

    found = failed(account, on_event=deny_after_the_delete)
    assert found.keys() == {"restore"} and "guardian restore" in found["restore"]


def test_a_restore_whose_events_are_lost(account):
    deleted = []

    def until_the_delete(_shim, event):
        if len(deleted) < 2:
            deleted.extend([event] if name_of(event) == "DeleteRole" else [])
            return event
        return None

    found = failed(account, on_event=until_the_delete)
    assert found.keys() == {"resolved"}, found


def test_a_destination_that_refuses(account):
    account.slack.refused_text = "Drill"
    assert failed(account).keys() == {"alert ops"}


def test_a_hold_is_tried_if_holds_are_on(tmp_path):
    with deployed(tmp_path, HOLDS) as account:
        status, steps = account.drill("--wait", "90s")
    assert (status, steps["hold"]["status"]) == (0, "ok"), steps

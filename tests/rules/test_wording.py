"""A finding's words: what happened, to whom, what ended it, and how its own tool mends it."""

import pytest

from guardian.model.times import HOUR, MINUTE

CLOUDFORMATION = "cloudformation.amazonaws.com"


def by_a_stack(call):
    call["userAgent"] = call["userIdentity"]["invokedBy"] = CLOUDFORMATION


def test_an_open_harm_is_in_the_present_and_has_no_resolution(t, judge):
    t.running_function().create_function("jobs", "old")
    t.after(HOUR).delete_role("old")
    t.after(HOUR).update_function("api", "new")
    finding = judge(t).only
    assert (finding["title"], finding["resolution"]) == (
        "Role old was deleted while function jobs still uses it",
        None,
    )
    assert ("--function-name jobs" in finding["fix"], "--function-name api" in finding["fix"]) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("mend", "resolution"),
    [
        (lambda t: t.create_role("old", "logs"), "CreateRole on role old ended it."),
        (lambda t: t.update_function("api", "new"), "UpdateFunctionConfiguration on function api ended it."),
        (lambda t: t.delete_function("api"), "DeleteFunction on function api ended it."),
    ],
)
def test_a_resolved_harm_is_in_the_past_and_names_the_call_that_ended_it(t, judge, mend, resolution):
    t.running_function(environment=False).delete_role("old")
    mend(t.after(HOUR))
    finding = judge(t).only
    assert finding["title"] == "Role old was deleted while function api still used it"
    assert finding["resolution"] == resolution


def test_a_user_that_left_before_the_role_came_back_is_what_ended_it(t, judge):
    t.running_function(environment=False).delete_role("old")
    t.after(HOUR).update_function("api", "new")
    t.after(HOUR).create_role("old", "logs")
    assert judge(t).only["resolution"].startswith("UpdateFunctionConfiguration")


@pytest.mark.parametrize(
    ("status", "resolution"),
    [("IN_SERVICE", "showed the harm mended."), ("DELETING", "showed the harm gone.")],
)
def test_a_state_event_can_end_a_harm(t, judge, status, resolution):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c1")
    if status == "IN_SERVICE":
        t.after(HOUR).update_endpoint("ranker", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", status, "c2")
    assert judge(t).only["resolution"] == f"A state change of endpoint ranker {resolution}"


def test_the_evidence_has_the_stripping_and_the_failed_move_and_nothing_else_of_the_role(t, judge):
    t.running_function().attach("old", "metrics")
    t.detach("old", "metrics")
    t.delete_role("old")
    t.refused("InvalidParameterValueException").update_function("api", "new")
    names = [each["name"] for each in judge(t).only["evidence"]]
    assert names == ["CreateFunction", "DetachRolePolicy", "DeleteRole", "UpdateFunctionConfiguration"]


def test_the_evidence_of_a_bare_role_has_each_detach_of_that_deploy(t, judge):
    t.running_function().attach("old", "metrics")
    t.attach("old", "tracing")
    t.after(HOUR).detach("old", "tracing")
    calls = [t.after(HOUR).detach("old", "metrics"), t.detach("old", "logs")]
    finding = judge(t).only
    detaches = [each["event_id"] for each in finding["evidence"] if each["name"] == "DetachRolePolicy"]
    assert (detaches, finding["cause"]["event_id"]) == ([call["eventID"] for call in calls], detaches[-1])


@pytest.mark.parametrize(("seconds_before", "target"), [(10, "new"), (HOUR, None), (10, "old")])
def test_the_fix_finishes_only_a_move_of_the_same_deploy_to_another_role(t, judge, seconds_before, target):
    t.running_function().refused("InvalidParameterValueException").update_function("api", target or "new")
    t.after(seconds_before).delete_role("old")
    role = t.role_arn("new") if target == "new" else "ROLE_ARN"
    assert f"--role {role}" in judge(t).only["fix"]


def test_the_fix_begins_with_the_tool_that_made_the_call(t, judge):
    deletion = t.running_function().delete_role("old")
    assert judge(t).only["fix"].startswith("Run terraform apply again. Or, by hand, move function api")
    deletion["userAgent"] = "aws-cli/2.0"
    assert judge(t).only["fix"].startswith("Move function api to a role that exists")
    by_a_stack(deletion)
    assert judge(t).only["fix"].startswith("A stack removed it on purpose")


def test_a_stack_that_only_replaced_something_is_deployed_again(t, judge):
    by_a_stack(t.running_function(publish=1).delete_concurrency("api", 1))
    t.publish("api", 2)
    assert "deploy the stack again" in judge(t).only["fix"].lower()


def test_a_change_to_the_code_comes_before_the_next_deploy(t, judge):
    t.running_endpoint().delete_config("c1")
    assert (
        judge(t)
        .only["fix"]
        .startswith(
            "Restore the old config, create configs before destroying them, and run terraform apply again."
        )
    )


def test_a_long_fix_is_cut_short_and_says_so(t, judge, monkeypatch):
    monkeypatch.setattr("guardian.engine.wording._MOST_COMMANDS", 1)
    t.running_function().create_function("jobs", "old")
    t.after(HOUR).delete_role("old")
    assert judge(t).only["fix"].splitlines()[2:] == ["Do the same for the rest of what is affected."]


@pytest.mark.parametrize(
    ("status", "more", "ending"),
    [
        ("IN_SERVICE", {}, "failed, and left it on c1"),
        ("IN_SERVICE", {"FailureReason": "No ping"}, "failed, and left it on c1: No ping"),
        ("UPDATE_ROLLBACK_FAILED", {}, "failed"),
    ],
)
def test_a_failed_update_says_where_it_was_left_and_why(t, judge, status, more, ending):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", status, "c1", **more)
    assert judge(t).only["title"] == f"The update of endpoint ranker to c2 {ending}"


@pytest.mark.parametrize(
    ("hours", "lands", "waited"), [(2, False, "60 minutes"), (2, True, "60 minutes"), (7, False, "6 hours")]
)
def test_a_slow_update_says_how_long_it_had_run(t, judge, hours, lands, waited):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c1")
    if lands:
        t.after(hours * HOUR).endpoint_is("ranker", "IN_SERVICE", "c2")
    (finding,) = judge(t, then=9 * HOUR if lands else hours * HOUR).findings
    assert finding["title"] == f"The update of endpoint ranker had not ended after {waited}"


def test_a_replacement_says_whether_the_definition_is_what_differs(t, judge):
    t.running_endpoint().running_function(environment=True).delete_role("old")
    t.create_role("old", "logs")
    t.delete_config("c1")
    t.create_config("c1", "m1", size="ml.m5.xlarge")
    assert [each["title"] for each in judge(t).findings if each["rule"] == "replaced-in-use"] == [
        "Role old was recreated while function api still uses it",
        "Endpoint config c1 was recreated with another definition while endpoint ranker still uses it",
    ]

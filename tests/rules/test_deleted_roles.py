import pytest

from guardian.model.times import HOUR, MINUTE, iso
from testkit.timeline import HIDDEN, Timeline

OPEN, RESOLVED = ["deleted-in-use role/old open"], ["deleted-in-use role/old resolved"]


def test_a_role_deleted_under_a_function_is_critical(t, judge):
    deletion = t.running_function().delete_role("old")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == (OPEN, ["function:api"])
    finding = verdict.only
    assert (finding["severity"], finding["opened_at"]) == ("critical", deletion["eventTime"])
    assert (finding["confirmed"], finding["resolved_at"]) == (False, None)
    assert deletion["eventID"] in [each["event_id"] for each in finding["evidence"]]
    assert finding["actor"]["tool"] == "Terraform"
    assert f"guardian restore {finding['id']}" in finding["fix"]


def test_restore_is_not_offered_for_a_role_whose_definition_was_never_seen(t, judge):
    t.create_function("api", "old")
    t.after(HOUR).delete_role("old")
    fix = judge(t).only["fix"]
    assert "move function api to a role that exists" in fix
    assert "guardian restore" not in fix


@pytest.mark.parametrize(
    "mend",
    [
        lambda t: t.update_function("api", "new"),
        lambda t: t.delete_function("api"),
        lambda t: t.create_role("old"),
    ],
    ids=["moved", "gone", "back"],
)
def test_it_is_resolved_when_mended(t, judge, mend):
    t.running_function(environment=False).delete_role("old")
    mend(t.after(10 * MINUTE))
    mended_at = iso(t.now)
    verdict = judge(t)
    assert (verdict.harms, verdict.only["resolved_at"]) == (RESOLVED, mended_at)


@pytest.mark.parametrize(
    ("seconds", "harms", "notes"), [(59, [], RESOLVED), (60, [], RESOLVED), (61, RESOLVED, [])]
)
def test_harm_must_outlast_the_settling_period(t, judge, seconds, harms, notes):
    t.running_function().delete_role("old")
    t.after(seconds).update_function("api", "new")
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == (harms, notes)


@pytest.mark.parametrize("seconds", [0, 1, 60])
def test_a_teardown_is_nothing_at_all(t, judge, seconds):
    t.running_function().detach("old", "logs")
    t.after(0).delete_role("old")
    t.after(seconds).delete_function("api")
    assert judge(t).findings == []


def test_a_move_in_the_same_second_is_taken_to_come_first(t, judge):
    t.running_function().delete_role("old")
    t.after(0).update_function("api", "new")
    assert judge(t).harms == []


def test_a_delete_that_ends_the_log_is_judged(t, judge):
    t.running_function().delete_role("old")
    assert judge(t, then=0).harms == OPEN


@pytest.mark.parametrize("code", ["DeleteConflictException", "AccessDenied", "NoSuchEntityException"])
def test_a_refused_delete_is_nothing(t, judge, code):
    t.running_function().refused(code).delete_role("old")
    assert judge(t).findings == []


def test_a_refused_move_or_delete_frees_nothing(t, judge):
    t.running_function().refused("InvalidParameterValueException").update_function("api", "new")
    t.refused("ResourceConflictException").delete_function("api")
    t.delete_role("old")
    assert judge(t).harms == OPEN


def test_a_function_that_was_never_created_uses_nothing(t, judge):
    t.create_role("old")
    t.refused("InvalidParameterValueException").create_function("api", "old")
    t.delete_role("old")
    assert judge(t).findings == []


@pytest.mark.parametrize("call", ["DeleteFunctionUrlConfig", "DeleteFunctionConcurrency"])
def test_calls_that_only_start_like_a_delete_leave_the_function_live(t, judge, call):
    t.running_function().call("lambda", call, {"FunctionName": "api"})
    t.delete_role("old")
    assert judge(t).harms == OPEN


def test_it_stays_open_until_the_last_user_has_moved(t, judge):
    t.running_function().create_function("worker", "old")
    t.delete_role("old")
    t.after(HOUR).update_function("api", "new")
    verdict = judge(t)
    assert verdict.harms == OPEN
    assert "function:worker" in verdict.affected
    t.update_function("worker", "new")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == (RESOLVED, ["function:api", "function:worker"])


def test_each_episode_is_a_finding(t, judge):
    t.running_function(environment=False).delete_role("old")
    t.after(HOUR).create_role("old", "logs")
    t.after(HOUR).delete_role("old")
    verdict = judge(t)
    assert verdict.harms == OPEN + RESOLVED
    assert len({finding["id"] for finding in verdict.findings}) == 2


def test_a_role_deleted_and_recreated_in_one_second_is_back(t, judge):
    t.running_function(environment=False).delete_role("old")
    t.after(0).create_role("old", "logs")
    assert judge(t).harms == []


def test_a_function_deleted_and_recreated_in_one_second_is_live(t, judge):
    t.running_function().delete_function("api")
    t.after(0).create_function("api", "new")
    t.delete_role("old")
    t.after(HOUR).delete_role("new")
    assert judge(t).harms == ["deleted-in-use role/new open"]


def test_a_role_is_known_without_its_path_or_case(t, judge):
    t.create_role("Old", "logs", path="/service-role/team/")
    t.create_function("api", "service-role/team/Old")
    t.after(HOUR).delete_role("OLD")
    assert judge(t).only["resource"] == t.role_arn("service-role/team/Old")


@pytest.mark.parametrize(
    "name",
    ["api", "api:$LATEST", "111122223333:function:api", "arn:aws:lambda:eu-west-1:111122223333:function:api"],
)
def test_a_function_is_known_by_every_spelling(t, judge, name):
    t.running_function().update_function(name, "new")
    t.delete_role("old")
    t.delete_role("new")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == (["deleted-in-use role/new open"], ["function:api"])
    t.delete_function(name.removesuffix(":$LATEST"))
    assert judge(t).harms == ["deleted-in-use role/new resolved"]


@pytest.mark.parametrize(
    ("partition", "region"), [("aws-cn", "cn-northwest-1"), ("aws-us-gov", "us-gov-east-1")]
)
def test_every_partition_is_watched(judge, partition, region):
    t = Timeline(region=region)
    t.running_function().delete_role("old")
    finding = judge(t).only
    assert finding["resource"] == f"arn:{partition}:iam::111122223333:role/old"
    assert finding["affected"] == [f"arn:{partition}:lambda:{region}:111122223333:function:api"]


def test_accounts_do_not_share_names(t, judge):
    t.running_function()
    t.account = "444455556666"
    t.delete_role("old")
    assert judge(t).findings == []


def test_regions_share_roles_but_not_functions(t, judge):
    t.running_function()
    t.region = "us-west-2"
    t.create_function("api", "old")
    t.update_function("api", "new")
    t.delete_role("old")
    assert judge(t).only["affected"] == ["arn:aws:lambda:eu-west-1:111122223333:function:api"]


@pytest.mark.parametrize(
    "hidden", [None, HIDDEN, {"omitted": "true"}, {"functionName": "api", "role": HIDDEN}]
)
def test_the_response_stands_in_for_hidden_parameters(t, judge, hidden):
    t.running_function().update_function("api", "new")["requestParameters"] = hidden
    t.delete_role("old")
    t.delete_role("new")
    assert judge(t).harms == ["deleted-in-use role/new open"]


def test_the_request_stands_in_for_a_missing_response(t, judge):
    t.create_function("api", "old")["responseElements"] = None
    t.update_function("api", MemorySize=512)["responseElements"] = None
    t.after(HOUR).delete_role("old")
    assert judge(t).harms == OPEN


def test_a_code_update_shows_the_role_of_a_function_older_than_the_log(t, judge):
    t.running_function().forget()
    t.update_code("api")
    t.after(HOUR).delete_role("old")
    assert judge(t).harms == OPEN


def test_a_function_first_seen_on_a_role_already_deleted(t, judge):
    t.running_function().forget()
    t.delete_role("old")
    t.after(HOUR).update_code("api")
    assert judge(t).harms == OPEN


@pytest.mark.parametrize(
    ("keep", "harms"),
    [
        (lambda t: None, []),
        (lambda t: t.create_alias("api", "live", 1), OPEN),
        (lambda t: t.create_alias("api", "live", 2, {"1": 0.1}), OPEN),
        (lambda t: t.put_concurrency("api", 1), OPEN),
        (lambda t: t.create_alias("api", "live", 2), []),
        (lambda t: t.create_alias("api", "live", "$LATEST"), []),
    ],
    ids=["nothing", "alias", "weight", "concurrency", "alias elsewhere", "alias on latest"],
)
def test_a_version_keeps_its_role_while_something_points_at_it(t, judge, keep, harms):
    t.running_function(publish=1).update_function("api", "new")
    t.publish("api", 2)
    keep(t)
    t.delete_role("old")
    assert [harm for harm in judge(t).harms if harm.startswith("deleted")] == harms


@pytest.mark.parametrize(
    "free",
    [
        lambda t: t.update_alias("api", "live", 2),
        lambda t: t.delete_alias("api", "live"),
        lambda t: t.delete_function("api"),
    ],
    ids=["moved", "alias deleted", "function deleted"],
)
def test_a_version_is_freed_with_its_alias(t, judge, free):
    t.running_function(publish=1).create_alias("api", "live", 1)
    t.update_function("api", "new")
    t.publish("api", 2)
    t.delete_role("old")
    free(t.after(10 * MINUTE))
    assert judge(t).harms == RESOLVED


@pytest.mark.parametrize("spelling", [("api", 1), ("api:1",)])
def test_deleting_a_version_leaves_the_function_live(t, judge, spelling):
    t.running_function(publish=1).delete_function(*spelling)
    t.delete_role("old")
    assert judge(t).harms == OPEN


def test_aliases_do_not_outlive_their_function(t, judge):
    t.running_function(publish=1).create_alias("api", "live", 1)
    t.delete_function("api")
    t.create_function("api", "new")
    t.after(HOUR).delete_role("old")
    assert judge(t).findings == []


def test_the_fix_mends_every_affected_version(t, judge):
    t.running_function(publish=1).create_alias("api", "stable", 1)
    t.after(HOUR).publish("api", 2)
    t.create_alias("api", "canary", 2)
    t.delete_role("old")
    fix = judge(t).only["fix"]
    for step in ("update-function-configuration", "publish-version", "--name stable", "--name canary"):
        assert step in fix


def test_lists_are_capped_and_counted(t, judge):
    t.create_role("old", "logs")
    for number in range(105):
        t.create_function(f"f{number}", "old")
    t.delete_role("old")
    finding = judge(t).only
    assert (len(finding["affected"]), finding["affected_total"]) == (100, 105)
    assert len(finding["evidence"]) == min(100, finding["evidence_total"])


def test_an_endpoint_uses_the_role_of_its_model(t, judge):
    t.running_endpoint().delete_role("serving")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == (["deleted-in-use role/serving open"], ["endpoint/ranker"])


def test_a_model_without_an_endpoint_is_no_workload(t, judge):
    t.create_model("m1")
    t.delete_role("serving")
    assert judge(t).findings == []


def test_a_user_that_moves_in_time_does_not_suffer(t, judge):
    t.running_function().create_function("worker", "old")
    t.delete_role("old")
    t.update_function("worker", "new")
    assert judge(t).affected == ["function:api"]


@pytest.mark.parametrize(
    ("others", "who"),
    [((), "function api still uses"), (("web",), "function api and 1 other workload still use")],
)
def test_a_function_and_its_versions_count_as_one_workload(t, judge, others, who):
    t.running_function(publish=1).create_alias("api", "live", 1)
    for name in others:
        t.create_function(name, "old")
    t.delete_role("old")
    titles = [finding["title"] for finding in judge(t).findings if finding["rule"] == "deleted-in-use"]
    assert titles == [f"Role old was deleted while {who} it"]

import pytest

from guardian.model.times import HOUR, MINUTE

OPEN, RESOLVED = ["stripped-in-use role/old open"], ["stripped-in-use role/old resolved"]
REPLACED = "replaced-in-use role/old "


@pytest.mark.parametrize(
    "mend",
    [
        lambda t: t.attach("old", "logs"),
        lambda t: t.attach("old", "other"),
        lambda t: t.put_inline("old", "inline"),
        lambda t: t.update_function("api", "new"),
        lambda t: t.delete_function("api"),
    ],
    ids=["same policy", "another", "inline", "moved", "gone"],
)
def test_a_role_that_loses_its_last_policy(t, judge, mend):
    t.running_function().detach("old", "logs")
    assert judge(t).harms == OPEN
    mend(t)
    assert judge(t).harms == RESOLVED


def test_inline_policies_count(t, judge):
    t.running_function().put_inline("old", "inline")
    t.put_inline("old", "inline")
    t.detach("old", "logs")
    assert judge(t).findings == []
    t.delete_inline("old", "inline")
    assert judge(t).harms == OPEN


@pytest.mark.parametrize(("seconds", "harms"), [(0, []), (60, []), (61, RESOLVED)])
def test_swapping_policies_is_safe(t, judge, seconds, harms):
    t.running_function().detach("old", "logs")
    t.after(seconds).attach("old", "narrower")
    assert judge(t).harms == harms


def test_a_policy_detached_and_attached_in_one_second_is_attached(t, judge):
    t.running_function().detach("old", "logs")
    t.after(0).attach("old", "logs")
    assert judge(t).harms == []


def test_narrowing_a_role_is_safe(t, judge):
    t.running_function().attach("old", "admin")
    t.detach("old", "admin")
    assert judge(t).findings == []


def test_a_role_that_never_had_a_policy_lost_none(t, judge):
    t.create_role("old")
    t.create_function("api", "old")
    t.refused("NoSuchEntityException").detach("old", "logs")
    assert judge(t).findings == []


def test_a_role_older_than_the_log_may_have_other_policies(t, judge):
    t.create_function("api", "old")
    t.attach("old", "logs")
    t.after(HOUR).detach("old", "logs")
    assert judge(t).findings == []


def test_a_role_stripped_before_it_was_used_was_not_stripped_in_use(t, judge):
    t.create_role("old", "logs")
    t.detach("old", "logs")
    t.after(HOUR).create_function("api", "old")
    assert judge(t).findings == []


@pytest.mark.parametrize(("seconds", "harms"), [(1, OPEN), (60, OPEN), (61, [])])
def test_a_policy_attached_again_and_then_detached_by_another_session(t, judge, seconds, harms):
    t.running_function().attach("old", "queue")
    t.after(HOUR).attach("old", "queue")
    t.session = "run-2"
    t.after(seconds).detach("old", "queue")
    assert judge(t).harms == harms


@pytest.mark.parametrize(("seconds", "harms"), [(1, OPEN), (1800, OPEN), (1801, [])])
def test_a_policy_attached_again_and_then_detached_by_the_same_session(t, judge, seconds, harms):
    t.running_function().attach("old", "queue")
    t.after(HOUR).attach("old", "queue")
    t.after(seconds).detach("old", "queue")
    assert judge(t).harms == harms


def test_a_renamed_attachment_is_seen_on_a_role_older_than_the_log(t, judge):
    t.create_function("api", "old")
    t.attach("old", "queue")
    t.after(HOUR).attach("old", "queue")
    t.detach("old", "queue")
    assert judge(t).harms == OPEN
    t.attach("old", "queue")
    assert judge(t).harms == RESOLVED


def test_an_inline_policy_edited_and_then_removed_is_narrowing(t, judge):
    t.running_function().put_inline("old", "inline")
    t.after(HOUR).put_inline("old", "inline")
    t.after(10 * MINUTE).delete_inline("old", "inline")
    assert judge(t).findings == []


def test_one_destroy_strips_every_role_that_has_the_policy(t, judge):
    t.running_function().create_function("worker", "new")
    t.detach("old", "logs")
    t.after(0).detach("new", "logs")
    assert judge(t).harms == ["stripped-in-use role/new open", *OPEN]


@pytest.mark.parametrize("seconds", [0, 59])
def test_it_yields_to_the_deletion_of_the_role(t, judge, seconds):
    t.running_function().detach("old", "logs")
    t.after(seconds).delete_role("old")
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == (["deleted-in-use role/old open"], [])


def test_a_stripped_role_deleted_much_later_has_one_finding(t, judge):
    t.running_function().detach("old", "logs")
    t.after(HOUR).delete_role("old")
    assert judge(t).harms == ["deleted-in-use role/old open"]


def test_a_role_that_comes_back_without_its_policies_is_stripped(t, judge):
    t.running_function(environment=False).detach("old", "logs")
    t.delete_role("old")
    t.after(HOUR).create_role("old")
    assert judge(t).harms == ["deleted-in-use role/old resolved", *OPEN]


@pytest.mark.parametrize("gap", [0, 2])
def test_a_new_role_and_function_owe_nothing_to_the_teardown_before_them(t, judge, gap):
    t.running_function().detach("old", "logs")
    t.delete_function("api")
    t.delete_role("old")
    t.after(HOUR).create_role("old")
    t.after(gap).create_function("api", "old")
    assert judge(t).findings == []


def test_each_stripping_is_an_episode(t, judge):
    t.running_function().detach("old", "logs")
    t.after(HOUR).attach("old", "logs")
    t.after(HOUR).detach("old", "logs")
    assert judge(t).harms == OPEN + RESOLVED


def recreate(t, gap=2):
    t.detach("old", "logs")
    t.after(gap).delete_role("old")
    t.after(gap).create_role("old")
    t.after(gap).attach("old", "logs")


@pytest.mark.parametrize("gap", [0, 2])
def test_a_role_recreated_under_a_function_with_variables(t, judge, gap):
    recreate(t.running_function(environment=True), gap)
    verdict = judge(t)
    assert (verdict.harms, verdict.only["severity"]) == ([REPLACED + "open"], "critical")


@pytest.mark.parametrize("gap", [0, 2])
def test_a_function_without_variables_takes_to_the_new_role(t, judge, gap):
    recreate(t.running_function(environment=False), gap)
    assert judge(t).harms == []


def test_a_bare_environment_proves_no_variables_and_a_memory_update_mends_nothing(t, judge):
    recreate(t.running_function())
    t.after(10).update_function("api", MemorySize=512)
    finding = judge(t).only
    assert (finding["status"], finding["severity"]) == ("open", "warning")
    assert "if it has environment variables" in finding["impact"]


def test_a_bare_environment_does_not_disprove_variables_that_a_record_has_shown(t, judge):
    t.running_function(environment=True).update_function("api", environment={})
    recreate(t.after(HOUR))
    assert judge(t).only["severity"] == "critical"


def test_only_functions_with_variables_are_affected(t, judge):
    t.running_function(environment=False).create_function("worker", "old", environment=False)
    t.update_function("worker", environment={})
    recreate(t.after(HOUR))
    assert judge(t).affected == ["function:worker"]


def test_a_role_that_comes_back_late_was_deleted_and_is_then_replaced(t, judge):
    t.running_function(environment=True).delete_role("old")
    t.after(HOUR).create_role("old", "logs")
    assert judge(t).harms == ["deleted-in-use role/old resolved", REPLACED + "open"]


def test_a_role_older_than_the_log_is_replaced_too(t, judge):
    t.create_function("api", "old", environment=True)
    recreate(t.after(HOUR))
    assert judge(t).harms == [REPLACED + "open"]


def test_only_a_move_to_another_role_and_back_binds_a_function_anew(t, judge):
    recreate(t.running_function(environment=True))
    t.after(HOUR).update_code("api")
    assert judge(t).harms == [REPLACED + "open"]
    t.update_function("api", "new")
    t.update_function("api", "old")
    assert judge(t).harms == [REPLACED + "resolved"]


def test_a_function_created_on_the_new_role_is_bound_to_it(t, judge):
    t.running_function(environment=True).delete_function("api")
    t.delete_role("old")
    t.create_role("old")
    t.after(0).create_function("api", "old", environment=True)
    assert judge(t).findings == []


def test_a_published_version_stays_bound_when_latest_is_mended(t, judge):
    t.running_function(environment=True, publish=1).create_alias("api", "live", 1)
    recreate(t.after(HOUR))
    t.update_function("api", "new")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == ([REPLACED + "open"], ["function:api:1"])


@pytest.mark.parametrize("order", [("a", "b", "c"), ("c", "b", "a"), ("b", "c", "a")])
def test_each_stripping_is_found_in_whatever_order_the_policies_were_first_attached(t, judge, order):
    t.create_role("old", "a", "b", "c")
    t.create_function("api", "old")
    for _ in range(2):
        last = [t.after(HOUR).detach("old", policy) for policy in order][-1]
        for policy in order:
            t.after(HOUR).attach("old", policy)
    findings = judge(t).findings
    assert [each["status"] for each in findings] == ["resolved"] * 2
    assert findings[-1]["cause"]["event_id"] == last["eventID"]


def test_a_renamed_attachment_is_mended_by_the_next_attach(t, judge):
    t.create_role("old", "logs", "metrics")
    t.create_function("api", "old")
    t.after(HOUR).attach("old", "logs")
    t.detach("old", "logs")
    t.after(HOUR).attach("old", "logs")
    assert judge(t).only["resolution"] == "AttachRolePolicy on role old ended it."


def test_a_role_that_was_recreated_bare_is_blamed_on_its_last_detach(t, judge):
    detach = t.running_function(environment=False).detach("old", "logs")
    t.delete_role("old")
    t.create_role("old")
    assert judge(t).only["cause"]["event_id"] == detach["eventID"]


def test_a_renamed_attachment_is_mended_by_a_policy_that_the_role_once_had(t, judge):
    t.create_role("old", "tracing", "logs", "metrics")
    t.detach("old", "tracing")
    t.create_function("api", "old")
    t.after(HOUR).attach("old", "logs")
    t.detach("old", "logs")
    t.after(HOUR).attach("old", "tracing")
    assert judge(t).harms == ["stripped-in-use role/old resolved"]


def test_a_move_back_to_a_role_that_was_deleted_may_only_mean_a_lost_create(t, judge):
    t.running_function().update_function("api", "new")
    t.after(HOUR).delete_role("old")
    t.after(HOUR).update_function("api", "old")
    assert judge(t).findings == []

import pytest

from guardian.model.times import HOUR, MINUTE

ALIAS, VERSION = "left-behind function:api:live ", "left-behind function:api:1 "
MISMATCH = "version-mismatch function:api "


def following(t, *, delay=2, versions=(1, 2)):
    """`live` follows two publishes."""
    t.running_function()
    for version, point in zip(versions, (t.create_alias, t.update_alias), strict=True):
        t.publish("api", version)
        t.after(delay)
        point("api", "live", version)
        t.after(HOUR)
    return t


def warm(t):
    """Version 1 has provisioned concurrency."""
    t.running_function(publish=1).put_concurrency("api", 1)
    return t.after(HOUR)


@pytest.mark.parametrize(
    "mend",
    [
        lambda t: t.update_alias("api", "live", 3),
        lambda t: t.update_alias("api", "live", 2, {"3": 0.1}),
        lambda t: (t.publish("api", 4), t.update_alias("api", "live", 4)),
        lambda t: t.delete_alias("api", "live"),
        lambda t: t.delete_function("api"),
    ],
    ids=["follows", "by weight", "follows the next", "alias gone", "function gone"],
)
def test_an_alias_that_stops_following(t, judge, mend):
    following(t).publish("api", 3)
    verdict = judge(t)
    assert (verdict.harms, verdict.only["severity"]) == ([ALIAS + "open"], "warning")
    mend(t)
    assert judge(t).harms == [ALIAS + "resolved"]


@pytest.mark.parametrize(("seconds", "harms"), [(900, []), (1000, [ALIAS + "resolved"])])
def test_an_alias_has_fifteen_minutes(t, judge, seconds, harms):
    following(t).publish("api", 3)
    t.after(seconds).update_alias("api", "live", 3)
    assert judge(t).harms == harms


@pytest.mark.parametrize(("delay", "harms"), [(0, [ALIAS + "open"]), (900, [ALIAS + "open"]), (901, [])])
def test_an_alias_promoted_by_hand_is_no_follower(t, judge, delay, harms):
    following(t, delay=delay).publish("api", 3)
    assert judge(t).harms == harms


def test_one_publish_followed_is_no_habit(t, judge):
    t.running_function(publish=1).publish("api", 2)
    t.create_alias("api", "live", 2)
    t.after(HOUR).publish("api", 3)
    assert judge(t).findings == []


def test_a_log_that_ends_too_soon_leaves_it_pending(t, judge):
    following(t).publish("api", 3)
    verdict = judge(t, then=10 * MINUTE)
    assert (verdict.findings, verdict.pending) == ([], [ALIAS.strip()])
    assert judge(t, then=5 * MINUTE).harms == [ALIAS + "open"]


def test_publish_true_is_a_publish_and_a_log_may_start_late(t, judge):
    for version in (9, 10):
        t.after(HOUR).update_code("api", publish=version)
        t.update_alias(t.arn("lambda", "function:api"), "live", version)
    t.after(HOUR).update_code("api", publish=11)
    assert judge(t).harms == [ALIAS + "open"]


def test_versions_need_not_be_numbers(t, judge):
    following(t, versions=("zeta", "beta")).publish("api", "alpha")
    assert judge(t).harms == [ALIAS + "open"]


def test_further_publishes_are_the_same_episode(t, judge):
    following(t).publish("api", 3)
    t.after(HOUR).publish("api", 4)
    t.after(HOUR).publish("api", 5)
    verdict = judge(t)
    assert verdict.harms == [ALIAS + "open"]
    assert "--function-version 5" in verdict.only["fix"]


def test_an_alias_that_skips_to_a_newer_version_has_followed(t, judge):
    following(t).publish("api", 3)
    t.publish("api", 4)
    t.update_alias("api", "live", 4)
    assert judge(t).harms == []


def test_publishing_unchanged_code_makes_no_version(t, judge):
    following(t).publish("api", 2)
    t.refused("ResourceConflictException").publish("api", 3)
    assert judge(t).findings == []


def test_a_version_deleted_at_once_leaves_no_one_behind(t, judge):
    following(t).publish("api", 3)
    t.after(MINUTE).delete_function("api", 3)
    assert judge(t).harms == []


@pytest.mark.parametrize("weights", [None, {"3": 0.1}])
def test_an_alias_moved_back_is_only_info(t, judge, weights):
    following(t).publish("api", 3)
    t.update_alias("api", "live", 2 if weights else 3, weights)
    t.after(5 * MINUTE).update_alias("api", "live", 2, {})
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == ([], [ALIAS + "open"])


def test_a_canary_has_followed(t, judge):
    following(t).publish("api", 3)
    t.update_alias("api", "live", 2, {"3": 0.05})
    assert judge(t).findings == []


def test_an_alias_on_latest_is_never_behind(t, judge):
    following(t).update_alias("api", "live", "$LATEST")
    t.after(HOUR).publish("api", 3)
    assert judge(t).harms == []


def test_cleaning_up_old_versions_and_layers_is_safe(t, judge):
    following(t).delete_function("api", 1)
    t.call("lambda", "DeleteLayerVersion", {"LayerName": "deps", "VersionNumber": 1})
    assert judge(t).findings == []


@pytest.mark.parametrize(
    "mend",
    [
        lambda t: (t.delete_concurrency("api", 1), t.put_concurrency("api", 2)),
        lambda t: t.create_alias("api", "stable", 1),
        lambda t: t.delete_function("api", 1),
        lambda t: t.delete_function("api"),
        lambda t: t.delete_concurrency("api", 1),
    ],
    ids=["moved", "routed to", "version gone", "function gone", "removed"],
)
def test_concurrency_left_on_an_older_version(t, judge, mend):
    warm(t).publish("api", 2)
    assert judge(t).harms == [VERSION + "open"]
    mend(t)
    assert judge(t).harms == [VERSION + "resolved"]


def test_concurrency_that_piles_up_is_a_finding_for_each_version(t, judge):
    warm(t)
    for version in (2, 3):
        t.after(HOUR).publish("api", version)
        t.put_concurrency("api", version)
    assert judge(t).harms == [VERSION + "open", "left-behind function:api:2 open"]


def test_concurrency_that_is_put_on_an_old_version_after_the_publish_is_no_rollback(t, judge):
    t.running_function(publish=1).after(HOUR).publish("api", 2)
    t.after(MINUTE).put_concurrency("api", 1)
    assert judge(t).harms == [VERSION + "open"]


def test_stranded_concurrency_names_the_call_that_ended_it(t, judge):
    warm(t).publish("api", 2)
    t.after(HOUR).create_alias("api", "stable", 1)
    assert judge(t).only["evidence"][-1]["name"] == "CreateAlias"


def test_stranded_concurrency_is_sent_to_the_newest_version(t, judge):
    warm(t).publish("api", 2)
    t.after(HOUR).publish("api", 3)
    assert "--qualifier 3" in judge(t).only["fix"]


@pytest.mark.parametrize("gap", [0, 5])
def test_concurrency_moved_with_the_publish_is_safe(t, judge, gap):
    warm(t).delete_concurrency("api", 1)
    t.after(gap).publish("api", 2)
    t.after(gap).put_concurrency("api", 2)
    assert judge(t).findings == []


@pytest.mark.parametrize(("version", "weights"), [(1, None), (2, {"1": 0.5})])
def test_concurrency_on_a_version_that_is_routed_to_is_safe(t, judge, version, weights):
    warm(t).publish("api", 2)
    t.create_alias("api", "stable", version, weights)
    assert judge(t).findings == []


def test_concurrency_follows_its_alias(t, judge):
    following(t).put_concurrency("api", "live")
    t.after(HOUR).publish("api", 3)
    t.update_alias("api", "live", 3)
    assert judge(t).findings == []


@pytest.mark.parametrize("seconds", [-901, -900, 0, 900, 901])
def test_concurrency_removed_around_a_publish_and_never_put_back(t, judge, seconds):
    steps = [lambda: t.publish("api", 2), lambda: t.delete_concurrency("api", 1)]
    first, second = steps if seconds >= 0 else reversed(steps)
    warm(t)
    first()
    t.after(abs(seconds))
    second()
    still_open = [harm for harm in judge(t).harms if harm.endswith("open")]
    assert still_open == ([VERSION + "open"] if abs(seconds) <= 900 else [])


@pytest.mark.parametrize("target", [1, 2, "live"])
def test_dropped_concurrency_is_resolved_when_it_is_on_a_version_again(t, judge, target):
    t.delete_concurrency("api", 1)
    t.publish("api", 2)
    t.create_alias("api", "live", 2, {"1": 0.5})
    t.after(HOUR).put_concurrency("api", target)
    assert judge(t).harms == [VERSION + "resolved"]


def test_concurrency_dropped_from_an_alias_names_the_version_that_had_it(t, judge):
    t.running_function(publish=1).create_alias("api", "live", 1)
    t.put_concurrency("api", "live")
    t.after(HOUR).delete_concurrency("api", "live")
    t.publish("api", 2)
    t.update_alias("api", "live", 2)
    assert judge(t).harms == [VERSION + "open"]


def test_a_destroy_soon_after_a_publish_is_safe(t, judge):
    warm(t).publish("api", 2)
    t.delete_concurrency("api", 1)
    t.delete_function("api")
    assert judge(t).findings == []


def on_latest(t):
    message = "Provisioned Concurrency Configs cannot be applied to unpublished function versions."
    return t.refused("InvalidParameterValueException", message)


@pytest.mark.parametrize("qualifier", ["$LATEST", "dev"])
def test_concurrency_on_latest(t, judge, qualifier):
    t.running_function(publish=1).create_alias("api", "dev", "$LATEST")
    on_latest(t).put_concurrency("api", qualifier)
    on_latest(t.after(HOUR)).put_concurrency("api", qualifier)
    assert judge(t).harms == [MISMATCH + "open"]
    t.put_concurrency("api", 1)
    assert judge(t).harms == [MISMATCH + "resolved"]


def test_concurrency_on_latest_is_resolved_with_the_function(t, judge):
    on_latest(t).put_concurrency("api", "$LATEST")
    t.after(HOUR).delete_function("api")
    assert judge(t).harms == [MISMATCH + "resolved"]


def test_concurrency_refused_for_another_reason_is_no_mismatch(t, judge):
    t.running_function(publish=1).refused("InvalidParameterValueException", "Over the quota.")
    t.put_concurrency("api", 1)
    t.after(HOUR).publish("api", 2)
    assert judge(t).findings == []


def test_an_alias_that_regains_its_habit_can_be_left_behind_again(t, judge):
    following(t).publish("api", 3)
    for version in (4, 5):
        t.after(HOUR).publish("api", version)
        t.update_alias("api", "live", version)
    t.after(HOUR).publish("api", 6)
    assert judge(t).harms == [ALIAS + "open", ALIAS + "resolved"]


def test_concurrency_is_stranded_when_the_alias_moves_on_without_it(t, judge):
    warm(t).create_alias("api", "live", 1)
    t.after(HOUR).publish("api", 2)
    t.update_alias("api", "live", 2)
    assert judge(t).harms == [VERSION + "open"]


def weigh(t, weights):
    request = {"FunctionName": "api", "Name": "live", "RoutingConfig": {"AdditionalVersionWeights": weights}}
    t.call("lambda", "UpdateAlias", request)


def test_weights_alone_count_as_following_with_no_reply(t, judge):
    following(t).publish("api", 3)
    weigh(t, {"3": 0.05})
    assert judge(t).findings == []
    weigh(t.after(HOUR), {})
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == ([], [ALIAS + "open"])
    assert "moved back to version 2" in verdict.findings[0]["title"]


def test_weights_alone_leave_an_alias_on_its_version(t, judge):
    following(t).put_concurrency("api", 2)
    t.after(HOUR).publish("api", 3)
    weigh(t, {"3": 0.05})
    assert judge(t).findings == []


def test_a_missed_publish_is_blamed_on_the_publish_and_ended_by_the_move(t, judge):
    publish = following(t).publish("api", 3)
    t.after(HOUR).update_alias("api", "live", 3)
    finding = judge(t).only
    assert finding["title"] == (
        "Alias live of function api stayed on version 2 when 3 was published, "
        "though it had followed the two before"
    )
    assert (finding["opened_at"], finding["cause"]["name"]) == (publish["eventTime"], "PublishVersion")
    assert finding["resolution"].startswith("UpdateAlias on")


def test_a_missed_publish_ends_with_its_version(t, judge):
    following(t).publish("api", 3)
    t.after(HOUR).delete_function("api", 3)
    assert judge(t).only["resolution"].startswith("DeleteFunction on")


@pytest.mark.parametrize(("forward_again", "notes"), [(14 * MINUTE, []), (16 * MINUTE, [ALIAS + "resolved"])])
def test_a_move_back_is_noted_only_if_it_outlasts_the_time_to_follow(t, judge, forward_again, notes):
    following(t).publish("api", 3)
    t.update_alias("api", "live", 3)
    t.update_alias("api", "live", 2)
    t.after(forward_again).update_alias("api", "live", 3)
    verdict = judge(t)
    assert verdict.notes == notes
    assert [finding["cause"]["name"] for finding in verdict.findings] == ["UpdateAlias"] * len(notes)


def test_an_alias_sent_to_an_even_older_version_was_moved_on_purpose(t, judge):
    following(t).publish("api", 3)
    t.after(MINUTE).update_alias("api", "live", 1)
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == ([], [ALIAS + "open"])


def test_an_alias_that_is_rolled_back_an_hour_later_has_still_missed_the_publish(t, judge):
    following(t).publish("api", 3)
    t.after(HOUR).update_alias("api", "live", 1)
    assert judge(t).harms == [ALIAS + "open"]


def test_concurrency_that_is_moved_back_to_an_old_version_is_only_info(t, judge):
    warm(t).publish("api", 2)
    t.put_concurrency("api", 2)
    t.delete_concurrency("api", 1)
    t.after(5 * MINUTE).put_concurrency("api", 1)
    t.delete_concurrency("api", 2)
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == ([], [VERSION + "open"])


def test_concurrency_that_reaches_the_new_version_only_later_was_not_moved_back(t, judge):
    t.running_function(publish=1).after(HOUR).publish("api", 2)
    t.after(MINUTE).put_concurrency("api", 1)
    t.after(HOUR).put_concurrency("api", 2)
    assert judge(t).harms == [VERSION + "open"]


@pytest.mark.parametrize(("minutes", "harms"), [(5, []), (60, [VERSION + "resolved"])])
def test_concurrency_is_not_behind_a_version_that_was_deleted(t, judge, minutes, harms):
    warm(t).publish("api", 2)
    t.after(minutes * MINUTE).delete_function("api", 2)
    verdict = judge(t)
    assert verdict.harms == harms
    assert all(each["resolution"].startswith("DeleteFunction") for each in verdict.findings)


def test_stranded_concurrency_goes_on_behind_the_next_version_and_its_fix_skips_a_deleted_one(t, judge):
    publish = warm(t).publish("api", 2)
    t.after(HOUR).publish("api", 3)
    t.after(HOUR).publish("api", 4)
    t.after(HOUR).delete_function("api", 2)
    t.delete_function("api", 4)
    finding = judge(t).only
    assert (finding["status"], finding["opened_at"]) == ("open", publish["eventTime"])
    assert "--qualifier 3 --provisioned-concurrent-executions 5" in finding["fix"]


def dropped(t):
    """Version 1 loses its concurrency as version 2 is published. Returns the later of those calls."""
    warm(t).delete_concurrency("api", 1)
    return t.after(MINUTE).publish("api", 2)


@pytest.mark.parametrize(
    "end",
    [lambda t: t.delete_function("api"), lambda t: t.delete_function("api", 1)],
    ids=["function", "version"],
)
def test_dropped_concurrency_is_resolved_when_what_had_it_goes(t, judge, end):
    publish = dropped(t)
    finding = judge(t).only
    assert (finding["opened_at"], "--qualifier 2" in finding["fix"]) == (publish["eventTime"], True)
    end(t)
    assert judge(t).harms == [VERSION + "resolved"]


def test_dropped_concurrency_has_fifteen_minutes_from_the_publish(t, judge):
    dropped(t)
    t.after(14 * MINUTE + 30).put_concurrency("api", 1)
    t.create_alias("api", "stable", 1)
    assert judge(t).findings == []


def test_concurrency_removed_at_the_end_of_those_minutes_still_has_the_settling_period(t, judge):
    warm(t).publish("api", 2)
    t.after(15 * MINUTE - 10).delete_concurrency("api", 1)
    t.after(30).put_concurrency("api", 2)
    assert judge(t).findings == []


def test_concurrency_that_stands_on_another_version_was_not_dropped(t, judge):
    warm(t).publish("api", 2)
    t.put_concurrency("api", 2)
    t.create_alias("api", "blue", 1)
    t.create_alias("api", "green", 2)
    t.after(HOUR).publish("api", 3)
    t.delete_concurrency("api", 1)
    assert judge(t).findings == []


def test_concurrency_that_was_tried_on_the_new_version_and_given_up_was_not_dropped(t, judge):
    warm(t).publish("api", 2)
    t.put_concurrency("api", 2)
    t.delete_concurrency("api", 1)
    t.after(MINUTE).delete_concurrency("api", 2)
    assert judge(t).findings == []


def test_concurrency_that_goes_with_its_alias_was_not_dropped(t, judge):
    t.running_function(publish=1).create_alias("api", "live", 1)
    t.put_concurrency("api", "live")
    t.after(HOUR).publish("api", 2)
    t.delete_alias("api", "live")
    assert judge(t).findings == []


def test_concurrency_dropped_from_an_alias_is_put_back_on_it_and_ends_with_it(t, judge):
    t.running_function(publish=1).create_alias("api", "live", 1)
    t.delete_alias("api", "live")
    t.create_alias("api", "live", 1)
    t.put_concurrency("api", "live")
    t.after(HOUR).publish("api", 2)
    removal = t.after(MINUTE).delete_concurrency("api", "live")
    finding = judge(t).only
    assert (finding["opened_at"], "--qualifier live" in finding["fix"]) == (removal["eventTime"], True)
    t.delete_alias("api", "live")
    assert judge(t).harms == [VERSION + "resolved"]


def test_concurrency_that_is_tried_on_a_new_version_alone_is_not_lost_to_its_publish(t, judge):
    t.running_function(publish=1).after(HOUR).publish("api", 2)
    t.after(MINUTE).delete_concurrency("api", 2)
    assert judge(t).findings == []


def test_stranding_begins_when_the_last_alias_leaves(t, judge):
    warm(t).create_alias("api", "live", 1)
    t.after(HOUR).publish("api", 2)
    move = t.after(5 * MINUTE).update_alias("api", "live", 2)
    assert judge(t).only["opened_at"] == move["eventTime"]

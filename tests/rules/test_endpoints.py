import itertools

import pytest

from guardian.model.times import HOUR, MINUTE

CONFIG = "deleted-in-use endpoint-config/c1 "
FAILED = "update-failed endpoint/ranker "
REPLACED = "replaced-in-use endpoint-config/c1 "


def update(t, to, ends_on, status="IN_SERVICE", *, was="c1"):
    t.update_endpoint("ranker", to)
    t.endpoint_is("ranker", "UPDATING", was)
    t.after(8 * MINUTE).endpoint_is("ranker", status, ends_on)


def test_a_deleted_config_is_a_warning_since_the_endpoint_still_serves(t, judge):
    t.running_endpoint().delete_config("c1")
    verdict = judge(t)
    assert (verdict.harms, verdict.only["severity"]) == ([CONFIG + "open"], "warning")


def test_an_endpoint_whose_config_is_gone_still_uses_its_model(t, judge):
    t.running_endpoint().delete_config("c1")
    t.after(HOUR).delete_model("m1")
    assert judge(t).harms == [CONFIG + "open", "deleted-in-use model/m1 open"]


def test_every_variant_counts_and_so_do_shadows(t, judge):
    t.create_config("c1", "a", "b", shadow="c")
    t.create_endpoint("ranker", "c1")
    t.after(HOUR).delete_model("b")
    t.delete_model("c")
    assert judge(t).harms == ["deleted-in-use model/b open", "deleted-in-use model/c open"]


def test_names_compare_without_case(t, judge):
    t.create_config("Ranker-C1", "m1")
    t.create_endpoint("Ranker", "Ranker-C1")
    t.endpoint_is("ranker", "IN_SERVICE", "ranker-c1")
    t.after(HOUR).update_endpoint("Ranker", "Ranker-C2")
    t.after(HOUR).endpoint_is("ranker", "IN_SERVICE", "ranker-c2")
    t.delete_config("RANKER-C2")
    assert judge(t).harms == ["deleted-in-use endpoint-config/ranker-c2 open"]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_a_teardown_in_any_order_is_nothing(t, judge, order):
    steps = [(t.delete_model, "m1"), (t.delete_config, "c1"), (t.delete_endpoint, "ranker")]
    t.running_endpoint()
    for delete, name in (steps[position] for position in order):
        delete(name)
    t.endpoint_is("ranker", "DELETING", "c1")
    assert judge(t).findings == []


def test_an_endpoint_that_failed_to_come_up_is_not_live(t, judge):
    t.create_config("c1", "m1")
    t.create_endpoint("ranker", "c1")
    t.endpoint_is("ranker", "CREATING", "c1")
    t.after(9 * MINUTE).endpoint_is("ranker", "FAILED", "c1")
    t.delete_config("c1")
    assert judge(t).findings == []


@pytest.mark.parametrize(("deleted", "status"), [("c1", "resolved"), ("c2", "open")])
def test_an_update_uses_both_configs(t, judge, deleted, status):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c1")
    t.delete_config(deleted)
    t.after(8 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c2")
    assert judge(t).harms == [f"deleted-in-use endpoint-config/{deleted} {status}"]


def test_a_rollback_frees_the_new_config(t, judge):
    update(t.running_endpoint(), "c2", "c1")
    t.delete_config("c2")
    t.delete_model("m2")
    assert judge(t).harms == [FAILED + "open"]


def test_without_state_events_an_update_lands_when_asked_for(t, judge):
    t.running_endpoint(state_events=False).update_endpoint("ranker", "c2")
    t.delete_config("c1")
    t.delete_model("m1")
    assert judge(t, then=9 * HOUR).findings == []


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_rejection_shows_that_a_config_was_in_use_and_repeats_add_evidence(t, judge, seen_before):
    t.running_endpoint(state_events=False).update_endpoint("ranker", "c2")
    if not seen_before:
        t.forget()
    deletion = t.after(HOUR).delete_config("c1")
    rejections = [t.after(HOUR).config_is_missing("c1").update_endpoint("ranker", "c3") for _ in range(3)]
    verdict = judge(t)
    assert [harm for harm in verdict.harms if harm.startswith("deleted")] == [CONFIG + "open"]
    finding = next(each for each in verdict.findings if each["rule"] == "deleted-in-use")
    evidence = {each["event_id"] for each in finding["evidence"]}
    assert evidence >= {call["eventID"] for call in [deletion, *rejections]}


def test_a_rejection_alone_shows_a_delete_older_than_the_log(t, judge):
    t.config_is_missing("c1").update_endpoint("ranker", "c2")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == ([CONFIG + "open"], ["endpoint/ranker"])
    t.create_config("c1", "m1")
    t.update_endpoint("ranker", "c2")
    assert judge(t).harms == [CONFIG + "resolved"]


def test_evidence_is_capped_and_counted(t, judge):
    t.running_endpoint().delete_config("c1")
    for _ in range(110):
        t.config_is_missing("c1").update_endpoint("ranker", "c2")
    finding = judge(t).only
    assert len(finding["evidence"]) == 100
    assert finding["evidence_total"] >= 111


def test_asking_for_a_missing_config_or_endpoint_is_the_callers_mistake(t, judge):
    t.running_endpoint().delete_config("c2")
    t.config_is_missing("c2").update_endpoint("ranker", "c2")
    t.config_is_missing("c2").create_endpoint("other", "c2")
    missing = f'Could not find endpoint "{t.arn("sagemaker", "endpoint/other")}".'
    t.refused("ValidationException", missing).update_endpoint("other", "c1")
    assert judge(t).findings == []


@pytest.mark.parametrize(
    ("status", "ends_on"), [("IN_SERVICE", "c1"), ("FAILED", "c2"), ("UPDATE_ROLLBACK_FAILED", "c1")]
)
def test_an_update_that_fails_or_ends_elsewhere(t, judge, status, ends_on):
    update(t.running_endpoint(), "c2", ends_on, status)
    assert judge(t).harms == [FAILED + "open"]


def test_a_rollback_is_seen_without_the_updating_event(t, judge):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.after(8 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c1")
    assert judge(t, then=0).harms == [FAILED + "open"]


def test_a_rollback_is_seen_in_a_log_that_starts_with_the_update(t, judge):
    t.update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", "ROLLING_BACK", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c1")
    assert judge(t).harms == [FAILED + "open"]


def test_a_failed_rollback_serves_from_both_configs(t, judge):
    update(t.running_endpoint(), "c2", "c1", "UPDATE_ROLLBACK_FAILED")
    t.delete_model("m1")
    t.delete_model("m2")
    assert judge(t).harms == ["deleted-in-use model/m1 open", "deleted-in-use model/m2 open", FAILED + "open"]


def test_failures_in_a_row_are_one_episode_until_an_update_lands(t, judge):
    update(t.running_endpoint(), "c2", "c1")
    update(t.after(HOUR), "c2", "c1")
    assert judge(t).harms == [FAILED + "open"]
    update(t, "c2", "c2")
    assert judge(t).harms == [FAILED + "resolved"]
    update(t, "c3", "c2", was="c2")
    assert judge(t).harms == [FAILED + "open", FAILED + "resolved"]
    t.delete_endpoint("ranker")
    assert judge(t).harms == [FAILED + "resolved"] * 2


def test_a_retry_that_is_only_accepted_resolves_nothing(t, judge):
    update(t.running_endpoint(), "c2", "c1")
    t.update_endpoint("ranker", "c2")
    assert judge(t, then=5 * MINUTE).harms == [FAILED + "open"]


@pytest.mark.parametrize(
    ("hours", "harms", "notes"), [(0.1, [], []), (5.9, [], [FAILED + "open"]), (6.1, [FAILED + "open"], [])]
)
def test_an_update_that_is_still_running(t, judge, hours, harms, notes):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c1")
    verdict = judge(t, then=hours * HOUR)
    assert (verdict.harms, verdict.notes) == (harms, notes)
    assert verdict.pending == ([] if harms else [FAILED.strip()])


def test_a_stuck_update_is_resolved_when_it_lands(t, judge):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c1")
    t.after(7 * HOUR).endpoint_is("ranker", "IN_SERVICE", "c2")
    assert judge(t).harms == [FAILED + "resolved"]


def test_patching_scaling_and_rejected_updates_are_no_failures(t, judge):
    t.running_endpoint().refused("ResourceLimitExceeded").update_endpoint("ranker", "c2")
    for status in ("SYSTEM_UPDATING", "UPDATING"):
        t.endpoint_is("ranker", status, "c1")
        t.after(HOUR).endpoint_is("ranker", "IN_SERVICE", "c1", FailureReason="No capacity.")
    assert judge(t).findings == []


def test_an_update_in_the_second_that_the_last_one_landed(t, judge):
    update(t.running_endpoint(), "c2", "c2")
    update(t.after(0), "c3", "c3", was="c2")
    assert judge(t).findings == []


def test_an_endpoint_deleted_during_its_update_did_not_fail(t, judge):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.endpoint_is("ranker", "UPDATING", "c1")
    t.delete_endpoint("ranker")
    assert judge(t, then=9 * HOUR).findings == []


def test_a_lost_update_call_is_no_rollback(t, judge):
    update(t.running_endpoint(), "c2", "c2")
    t.after(HOUR).endpoint_is("ranker", "IN_SERVICE", "c3")
    t.delete_config("c2")
    assert judge(t).findings == []


@pytest.mark.parametrize("gap", [0, 2])
@pytest.mark.parametrize("state_events", [True, False])
def test_a_config_replaced_under_its_name(t, judge, gap, state_events):
    t.running_endpoint(state_events=state_events).delete_config("c1")
    t.after(gap).create_config("c1", "m1", size="ml.g5.xlarge")
    verdict = judge(t)
    assert (verdict.harms, verdict.affected) == ([REPLACED + "open"], ["endpoint/ranker"])
    update(t, "c2", "c2") if state_events else t.update_endpoint("ranker", "c2")
    assert judge(t).harms == [REPLACED + "resolved"]


def test_a_config_put_back_as_it_was_is_back(t, judge):
    t.running_endpoint().delete_config("c1")
    t.after(HOUR).create_config("c1", "m1")
    assert judge(t).harms == [CONFIG + "resolved"]


def test_a_model_replaced_under_its_name(t, judge):
    t.running_endpoint().delete_model("m1")
    t.create_model("m1", data="retrained")
    t.after(HOUR).endpoint_is("ranker", "IN_SERVICE", "c1")
    assert judge(t).harms == ["replaced-in-use model/m1 open"]
    t.create_config("c3", "m1")
    update(t, "c3", "c3")
    assert judge(t).harms == ["replaced-in-use model/m1 resolved"]


def test_an_endpoint_stays_on_the_model_of_the_config_that_it_started_with(t, judge):
    t.running_endpoint().delete_config("c1")
    t.create_config("c1", "m2")
    t.after(HOUR).delete_model("m1")
    assert judge(t).harms == ["deleted-in-use model/m1 open", REPLACED + "open"]


def test_a_replacement_for_a_config_never_seen_is_not_known_to_differ(t, judge):
    t.endpoint_is("ranker", "IN_SERVICE", "c1")
    t.after(HOUR).delete_config("c1")
    t.create_config("c1", "m1")
    assert judge(t).harms == []


@pytest.mark.parametrize("gap", [0, 2])
def test_a_stack_recreated_whole_is_not_replaced_in_use(t, judge, gap):
    t.running_endpoint().delete_config("c1")
    t.after(gap).delete_endpoint("ranker")
    t.after(gap).create_config("c1", "m2")
    t.after(gap).create_endpoint("ranker", "c1")
    t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c1")
    t.delete_model("m1")
    assert judge(t).harms == []


def test_a_clean_up_in_the_second_of_the_rollback_hits_what_is_in_service(t, judge):
    update(t.running_endpoint(), "c2", "c1")
    t.after(0).delete_config("c1")
    assert judge(t).harms == [CONFIG + "open", FAILED + "open"]


def test_a_state_event_shows_a_delete_whose_call_is_lost(t, judge):
    t.running_endpoint().endpoint_is("ranker", "DELETING", "c1")
    t.delete_config("c1")
    assert judge(t).findings == []


def test_a_config_that_is_replaced_twice_is_mended_by_the_one_that_it_began_with(t, judge):
    t.running_endpoint()
    for size in ("ml.m5.xlarge", "ml.m5.large"):
        t.after(HOUR).delete_config("c1")
        t.create_config("c1", "m1", size=size)
    finding = judge(t).only
    assert (finding["rule"], finding["resolution"]) == (
        "replaced-in-use",
        "CreateEndpointConfig on endpoint config c1 ended it.",
    )


def test_an_update_that_landed_earlier_does_not_mend_a_later_failure(t, judge):
    t.running_endpoint().update_endpoint("ranker", "c2")
    t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c2")
    for _ in range(2):
        t.after(HOUR).update_endpoint("ranker", "c1")
        t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "c2")
    assert judge(t).harms == ["update-failed endpoint/ranker open"]

"""A replay cannot read, so it says what the other order of one second's calls would have done."""

from guardian.model.times import HOUR


def test_a_renamed_attachment_is_worth_knowing_until_the_next_attach(t, judge):
    t.running_function().attach("old", "queue")
    calls = [t.after(HOUR).attach("old", "queue"), t.after(0).detach("old", "queue")]
    (finding,) = judge(t).findings
    assert (finding["rule"], finding["severity"], finding["status"]) == ("stripped-in-use", "info", "open")
    assert {each["eventID"] for each in calls} <= {each["event_id"] for each in finding["evidence"]}
    t.attach("old", "queue")
    assert judge(t).findings == []


def test_a_tie_that_would_harm_nobody_is_not_mentioned(t, judge):
    t.create_role("unused", "queue")
    t.after(HOUR).attach("unused", "queue")
    t.after(0).detach("unused", "queue")
    assert judge(t).findings == []


def test_either_role_that_a_function_was_given_in_one_second_may_be_in_use(t, judge):
    t.running_function().after(HOUR).update_function("api", "old")
    t.after(0).update_function("api", "new")
    t.after(HOUR).delete_role("old")
    t.delete_role("new")
    found = judge(t).findings
    assert sorted(each["severity"] for each in found) == ["critical", "info"]
    assert {each["resource"] for each in found} == {t.role_arn("old"), t.role_arn("new")}

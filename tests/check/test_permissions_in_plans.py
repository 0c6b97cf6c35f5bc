"""Plans that narrow a policy. Only a call that is still needed in the end counts."""

import pytest

from testkit.account_log import BASIC, QUEUE, QUEUE_URL, UUID
from testkit.plans import UNKNOWN, Plan, arn, attachment, function, policy, role
from testkit.policies import allow, document

BUCKET = "arn:aws:s3:::reports"
READS, FILES = allow("sqs:*", QUEUE), allow("s3:GetObject", f"{BUCKET}/*")
OLD = {"role": "api", "name": "work", "policy": document(READS, FILES, allow("ses:SendEmail"))}
MAPPING = {
    "id": UUID,
    "uuid": UUID,
    "event_source_arn": QUEUE,
    "function_name": arn("lambda", "function:api"),
}
API = function("api", "api", environment=[{"variables": {"BUCKET": "reports"}}])
CRITICAL, WARNING = (
    f"stripped-in-use {it} always aws_iam_role_policy.work" for it in ("critical", "warning")
)


def app(mapping="keep", changes=None):
    plan = Plan().keep("aws_iam_role.api", role("api", managed_policy_arns=[BASIC]))
    plan.keep("aws_sqs_queue.jobs", {"arn": QUEUE, "name": "jobs", "url": QUEUE_URL})
    plan.keep("aws_s3_bucket.reports", {"arn": BUCKET, "id": "reports", "bucket": "reports"})
    getattr(plan, mapping)("aws_lambda_event_source_mapping.jobs", MAPPING)
    return plan.update("aws_lambda_function.api", API, changes or {"memory_size": 256})


def narrowed(plan, *statements):
    return plan.update("aws_iam_role_policy.work", OLD, {"policy": document(*statements)})


@pytest.mark.parametrize(
    ("kept", "expected"), [([READS, FILES], []), ([FILES], [CRITICAL]), ([READS], [WARNING])]
)
def test_a_statement_goes(verdicts, kept, expected):
    assert verdicts(narrowed(app(), *kept)) == expected


def test_the_need_goes_with_it(verdicts):
    assert verdicts(narrowed(app("delete"), FILES)) == []
    assert verdicts(narrowed(app(changes={"environment": []}), READS)) == []


def test_it_moves_to_another_policy(verdicts):
    plan = app().delete("aws_iam_role_policy.work", OLD)
    assert verdicts(plan.create("aws_iam_role_policy.new", OLD | {"name": "new"})) == []


def test_it_moves_to_the_buckets_own_policy(verdicts):
    own = document(FILES | {"Principal": {"AWS": arn("iam", "role/api")}})
    plan = narrowed(app(), READS).create("aws_s3_bucket_policy.reports", {"bucket": "reports", "policy": own})
    assert verdicts(plan) == []


def test_a_managed_policy_is_edited(verdicts):
    plan = app().keep("aws_iam_role_policy_attachment.work", attachment("api", "work"))
    old = {"arn": policy("work"), "id": policy("work"), "name": "work", "policy": OLD["policy"]}
    plan.update("aws_iam_policy.work", old, {"policy": document(FILES)})
    assert verdicts(plan) == ["stripped-in-use critical always aws_iam_policy.work"]


@pytest.mark.parametrize(("old", "is_listed"), [(READS, True), (allow("ses:SendEmail"), False)])
def test_an_unknown_text_is_listed_only_if_the_old_one_was_needed(check, old, is_listed):
    result = check(
        app().update("aws_iam_role_policy.work", OLD | {"policy": document(old)}, {"policy": UNKNOWN})
    )
    assert result["findings"] == []
    listed = [(each["address"], each["why"]) for each in result["summary"]["not_checked"]]
    assert listed == [(None, "offline")] + [("aws_iam_role_policy.work", "unresolved")] * is_listed


def test_the_title_names_the_call_and_no_environment_value(check):
    (found,) = check(narrowed(app(), READS))["findings"]
    assert (
        found["title"] == f"Role api would no longer allow every action on {BUCKET}, which function api needs"
    )


@pytest.mark.parametrize(("name", "expected"), [("work", ["name-conflict warning"]), ("more", [])])
def test_an_inline_policy_is_overwritten_by_another_resource_of_the_same_name(verdicts, name, expected):
    plan = app().keep("aws_iam_role_policy.work", OLD)
    plan.create("aws_iam_role_policy.more", OLD | {"name": name, "policy": document(READS, FILES)})
    assert [" ".join(each.split()[:2]) for each in verdicts(plan)] == expected

"""A function's permission goes while the bucket or topic that it lets in still calls."""

import pytest

from testkit.plans import Plan, arn, function

FUNCTION, TOPIC, BUCKET = arn("lambda", "function:api"), arn("sns", "orders"), "arn:aws:s3:::uploads"
SUBSCRIPTION = {"arn": f"{TOPIC}:01", "topic_arn": TOPIC, "protocol": "lambda", "endpoint": FUNCTION}
NOTIFICATION = {"bucket": "uploads", "lambda_function": [{"lambda_function_arn": FUNCTION}]}


@pytest.mark.parametrize("fate", ["keep", "delete"])
@pytest.mark.parametrize(
    ("service", "source", "type", "trigger"),
    [
        ("sns", TOPIC, "aws_sns_topic_subscription", SUBSCRIPTION),
        ("s3", BUCKET, "aws_s3_bucket_notification", NOTIFICATION),
    ],
)
def test_the_permission_can_go_only_with_its_trigger(verdicts, fate, service, source, type, trigger):
    plan = Plan().keep("aws_lambda_function.api", function("api", "api"))
    plan.keep("aws_sns_topic.orders", {"arn": TOPIC, "name": "orders"})
    plan.keep("aws_s3_bucket.uploads", {"arn": BUCKET, "id": "uploads", "bucket": "uploads"})
    getattr(plan, fate)(f"{type}.it", trigger)
    permission = {"function_name": "api", "statement_id": "it", "action": "lambda:InvokeFunction"}
    caller = {"principal": f"{service}.amazonaws.com", "source_arn": source}
    plan.delete("aws_lambda_permission.it", permission | caller)
    assert verdicts(plan) == ["stripped-in-use critical always aws_lambda_permission.it"] * (fate == "keep")

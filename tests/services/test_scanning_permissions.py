"""A scan into an earlier scan's record shows what policies have stopped allowing since."""

import json

import pytest

from testkit import environments
from testkit.policies import allow, document
from testkit.verdicts import brief


@pytest.mark.parametrize(("kept", "is_harm"), [("sqs:GetQueueUrl", False), ("ses:SendEmail", True)])
def test_a_role_loses_every_call_on_what_its_function_names(guardian, shimmed, tmp_path, kept, is_harm):
    shimmed.client("sqs").create_queue(QueueName="jobs")
    iam = shimmed.client("iam")
    environments.function(shimmed, "api", QUEUE="jobs")
    role = shimmed.client("lambda").get_function(FunctionName="api")["Configuration"]["Role"]
    policy = iam.create_policy(PolicyName="work", PolicyDocument=document(allow("sqs:*")))["Policy"]["Arn"]
    iam.attach_role_policy(RoleName=role.rpartition("/")[2], PolicyArn=policy)

    def scan():
        return brief(
            json.loads(guardian("scan", "--db", tmp_path / "db", "--format", "json").out)["findings"]
        )

    assert scan() == []
    iam.create_policy_version(PolicyArn=policy, PolicyDocument=document(allow(kept)), SetAsDefault=True)
    assert scan() == [("stripped-in-use", role, "open")] * is_harm

"""Harm that is not critical passes with a warning, and only `--strict` stops it."""

from testkit import fleet, triggers
from tests.gate.deploys import refusal_of


def test_an_alarms_topic_and_a_role_that_only_oidc_callers_use(run, shimmed, only_services):
    only_services("iam", "sns", "cloudwatch")
    topic = triggers.topic(shimmed, "pages")
    triggers.alarm(shimmed, "errors", topic)
    fleet.use_role(shimmed, fleet.role(shimmed, "pipeline", fleet.provider(shimmed, "ci.example.com")))
    policy = {"RoleName": "pipeline", "PolicyName": "work"}

    def strict(script):
        assert "alarm errors" in refusal_of(script.sns.delete_topic, TopicArn=topic)
        assert "assumed through OIDC" in refusal_of(script.iam.delete_role_policy, **policy)

    def lenient(script):
        script.sns.delete_topic(TopicArn=topic)
        script.iam.delete_role_policy(**policy)

    run(strict, "--strict", "--wait", 0)
    result = run(lenient)
    assert (result.status, "Holding" in result.err) == (0, False)
    assert result.err.count("so only --strict stops it") == 2

"""A second opinion on the policy evaluator. ministack's simulator is not AWS's, but nor is it ours."""

from itertools import product

import pytest
from hypothesis import given, settings

from guardian.model.permissions import Answer, allows
from testkit.ministack import ministack
from testkit.policies import ACTIONS, RESOURCES, policies


@pytest.mark.e2e
def test_the_evaluator_agrees_with_ministacks_simulator():
    with ministack() as emulator:
        iam = emulator.client("iam")

        @settings(max_examples=100, deadline=None, derandomize=True)
        @given(policies())
        def agrees(documents):
            for action, resource in product(ACTIONS, RESOURCES):
                reply = iam.simulate_custom_policy(
                    PolicyInputList=documents, ActionNames=[action], ResourceArns=[resource]
                )
                is_allowed = reply["EvaluationResults"][0]["EvalDecision"] == "allowed"
                assert allows(documents, action, resource) is (Answer.YES if is_allowed else Answer.NO)

        agrees()

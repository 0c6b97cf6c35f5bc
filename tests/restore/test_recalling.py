"""What a resource was before the harm, and how that becomes valid input."""

import time

import pytest

from guardian import services
from guardian.graph.timeline import Timeline
from guardian.model.errors import AwsError
from guardian.model.facts import GRANT, Cleared, Exists, Fact, Gone, Set, Source, Tagged
from guardian.model.times import DAY
from guardian.restore import roles, values
from guardian.restore.applying import apply
from guardian.restore.inputs import conform, filled
from guardian.restore.past import recall
from guardian.restore.plan import Blank, CannotRestore, RestorePlan, RestoreStep, Unnamed
from guardian.services.iam import BOUNDARY, TRUST
from guardian.services.paths import HIDDEN
from tests.audit.records import ROLE, START, actor

ARN = ROLE + "orders"
LOSS = 30 * DAY
BORN = [
    (0, Exists(created=True, definition={"RoleName": "orders"})),
    (0, Set(TRUST, "t", document="{}")),
    *((1, Set(f"{GRANT}inline/{name}", name, document="{}")) for name in "abc"),
]


def removed(name, at, session="run"):
    return at, Cleared(f"{GRANT}inline/{name}"), session


def past_of(*history):
    facts = [
        Fact(ARN, START + at, says, Source(f"e{n}", "Call", actor=actor("deployer", *session)))
        for n, (at, says, *session) in enumerate([*history, (LOSS, Gone())])
    ]
    return recall(Timeline(ARN, facts, services.enabled().catalog), START + LOSS, is_deleted=True)


@pytest.mark.parametrize(
    ("removals", "expected"),
    [
        pytest.param([("a", LOSS), ("b", LOSS), ("c", LOSS)], "abc", id="in the same second"),
        pytest.param([("a", LOSS - 1500), ("b", LOSS - 700), ("c", LOSS)], "abc", id="a slow deploy"),
        pytest.param([("a", DAY), ("b", LOSS - 1), ("c", LOSS)], "bc", id="one on purpose, long before"),
        pytest.param(
            [("a", LOSS - 60, "admin"), ("b", LOSS), ("c", LOSS)], "bc", id="one by another session"
        ),
        pytest.param([("a", DAY), ("b", 9 * DAY), ("c", 9 * DAY + 1)], "bc", id="stripped days before"),
        pytest.param(
            [("a", LOSS - 9), ("b", LOSS - 5, "admin"), ("c", LOSS)], "c", id="another's in between"
        ),
        pytest.param([("a", DAY)], "bc", id="the last events were lost"),
    ],
)
def test_only_what_the_deploy_took_comes_back(removals, expected):
    past = past_of(*BORN, *(removed(*each) for each in removals))
    assert past.grants == {f"inline/{name}": "{}" for name in expected}
    assert len([gap for gap in roles.plan(ARN, past, None).gaps if "Left out" in gap]) == 3 - len(expected)


@pytest.mark.parametrize(("lifted", "expected"), [(LOSS - 5, "arn:limit"), (DAY, None)])
def test_a_boundary_comes_back_unless_it_was_lifted_long_before(lifted, expected):
    past = past_of(*BORN, (2, Set(BOUNDARY, "arn:limit")), (lifted, Set(BOUNDARY, None)))
    assert roles.plan(ARN, past, None).steps[0].params.get("PermissionsBoundary") == expected


def test_holds_and_the_tags_of_aws_never_come_back():
    tags = {"guardian:hold": "in-use", "aws:cloudformation:stack-name": "shop", "team": "shop"}
    assert past_of(*BORN, (2, Tagged(tags))).tags == {"team": "shop"}


def test_a_role_older_than_the_record_is_not_guessed_at():
    policy = "arn:aws:iam::aws:policy/ReadOnlyAccess"
    past = past_of((LOSS - 1, Cleared(GRANT + policy)), removed("a", LOSS - 1))
    with pytest.raises(CannotRestore, match=f"unknown.*run this again to give it back policy {policy}"):
        roles.plan(ARN, past, None)
    plan = roles.plan(ARN, past, roles.Present("{}", {}))
    assert plan.steps == []
    assert "inline policy a, which was never seen" in plan.withheld[0]
    plan = roles.plan(ARN, past, roles.Present("{}", {"inline/a": "{}"}))
    assert [step.params["PolicyArn"] for step in plan.steps] == [policy]
    assert "older than the record" in plan.gaps[0]


def test_an_event_becomes_valid_input():
    variant = {"variantName": "v", "ModelName": "m", "InitialInstanceCount": 2.0, "VolumeSizeInGb": "30"}
    definition = {
        "EndpointConfigName": "c",
        "ProductionVariants": [variant],
        "KmsKeyId": HIDDEN,
        "VpcConfig": {},
        "DataCaptureConfig": HIDDEN,
        "EnableNetworkIsolation": False,
        "Internal": 1,
    }
    made = conform("sagemaker", "CreateEndpointConfig", "c", definition, is_from_event=True)
    assert made.params == {
        "EndpointConfigName": "c",
        "ProductionVariants": [
            {"VariantName": "v", "ModelName": "m", "InitialInstanceCount": 2, "VolumeSizeInGB": 30}
        ],
        "KmsKeyId": Blank("c", "KmsKeyId"),
        "EnableNetworkIsolation": False,
    }
    assert made.left_out == ["DataCaptureConfig", "Internal"]
    with pytest.raises(CannotRestore, match="ProductionVariants"):
        conform(
            "sagemaker",
            "CreateEndpointConfig",
            "c",
            definition | {"ProductionVariants": HIDDEN},
            is_from_event=True,
        )


def test_a_model_waits_for_its_new_role_to_be_known(monkeypatch):
    pauses, errors = [], [AwsError("CreateModel", "ValidationException", "Could not assume role orders")] * 2

    class Slow:
        def call(self, service, region, operation):
            if service == "sagemaker" and errors:
                raise errors.pop()

    monkeypatch.setattr(time, "sleep", pauses.append)
    steps = [
        RestoreStep(what="", service=each, region="", operation="", params={})
        for each in ("iam", "sagemaker")
    ]
    assert [failure for _, failure in apply(RestorePlan(steps), {}, Slow())] == [None, None]
    assert pauses == [2, 4]


def test_an_environment_without_names_takes_what_is_given():
    definition = {"ModelName": "m", "Containers": [{"Image": "i", "Environment": {}}] * 2}
    assert (
        "Environment"
        not in conform("sagemaker", "CreateModel", "m", definition, is_from_event=False).params["Containers"][
            0
        ]
    )
    params = conform("sagemaker", "CreateModel", "m", definition, is_from_event=True).params
    assert params["Containers"][1]["Environment"] == Unnamed("m.2")
    plan = RestorePlan(
        [RestoreStep(what="", service="sagemaker", region="", operation="CreateModel", params=params)]
    )
    answers = values.collect(plan, {"A": "all", "m.2:B": "second"}, None)
    environments = [each["Environment"] for each in filled(params, answers.get)["Containers"]]
    assert environments == [{"A": "all"}, {"A": "all", "B": "second"}]

"""Any field of an event may be missing, hidden, or of another type."""

from msgspec.structs import replace

from guardian import services
from guardian.model.facts import Fact
from guardian.services.paths import HIDDEN
from guardian.store.codec import decode, encode
from guardian.trail.records import parse_event
from testkit.cases import ROOT, Case
from testkit.container_log import ContainerLog

ODD = (None, HIDDEN, 7, True, [], ["x"], {}, "", "a/b:c@d", "arn:aws:s3:::bucket")
SERVICES = ("ecs", "ecr", "dynamodb", "sqs", "lambda", "sagemaker")


def spoiled(value):
    """Each copy of the value that has one part replaced."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: odd} for odd in (*ODD, *spoiled(item)))
    elif isinstance(value, list) and value:
        yield from ([odd, *value[1:]] for odd in (*ODD, *spoiled(value[0])))


def test_an_odd_field_yields_facts_that_can_be_stored_or_none():
    enabled = services.enabled()
    events = (event for folder in sorted(ROOT.glob("wider/*")) for event in Case(folder).events)
    calls = {
        (call.name, *call.request): call for call in map(parse_event, events) if call.service in SERVICES
    }
    for call in calls.values():
        variants = [replace(call, request=odd) for odd in ({}, *spoiled(call.request))]
        variants += [replace(call, response=odd) for odd in ({}, *spoiled(call.response))]
        for variant in variants:
            for fact in enabled.interpret(variant, 0).facts:
                assert decode(encode(fact), Fact) == fact


def test_no_environment_value_reaches_a_fact():
    log, secret = ContainerLog(), {"PASSWORD": "hunter2"}
    log.register(1, environment=[{"name": "PASSWORD", "value": "hunter2"}])
    specification = {"Container": {"Image": "serving:1", "Environment": secret}}
    log.sagemaker(
        "CreateInferenceComponent", InferenceComponentName="c", EndpointName="e", Specification=specification
    )
    for event in log.events:
        facts = services.enabled().interpret(parse_event(event), 0).facts
        assert facts
        assert "hunter2" not in encode(facts)

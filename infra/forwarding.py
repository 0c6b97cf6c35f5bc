"""The stack that forwards one region's events to the home region's bus. It imports nothing from there."""

from collections.abc import Iterable

import msgspec
from aws_cdk import DefaultStackSynthesizer, Environment, Stack
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from guardian.aws.install import BUS, PARAMETER, Pointer
from guardian.services.service import Service
from guardian.settings.stack import NEW_KEY
from guardian.settings.stack import Stack as StackSettings

from . import access, encryption, events, takeover


class ForwardingStack(Stack):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: StackSettings,
        services: Iterable[Service],
        home: str,
        env: Environment,
    ) -> None:
        description = f"Guardian: forwards events to {home}"
        super().__init__(
            scope, id, env=env, description=description, synthesizer=synthesizer(settings), tags=settings.tags
        )
        access.apply_company_rules(self, settings)
        # A key given by ARN is in the home region, and SQS cannot use another region's key.
        key = encryption.key_for(self, NEW_KEY, self.region) if settings.kms_key == NEW_KEY else None
        dead_letters = events.dead_letter_queue(self, key, self.region)
        access.acknowledge(dead_letters, "SQS3", "It is the dead-letter queue of the rules.")
        bus = access.own_arn("events", home, f"event-bus/{BUS}")
        role = access.role(self, "Role", settings, "events", [access.allow(["events:PutEvents"], bus)])
        rules = events.Rules(self, services, events.target(bus, dead_letters, role))
        rules.wait_for(dead_letters)
        pointer = Pointer(home_region=home, dead_letter_queue_url=dead_letters.queue_url, rules=rules.names)
        lock = takeover.add_lock(self, home)
        for naming_home in (self.node.find_child("Role"), rules, publish(self, pointer, rules)):
            naming_home.node.add_dependency(lock)


def synthesizer(settings: StackSettings) -> DefaultStackSynthesizer | None:
    return (
        DefaultStackSynthesizer(qualifier=settings.bootstrap_qualifier)
        if settings.bootstrap_qualifier
        else None
    )


def publish(scope: Construct, pointer: Pointer, rules: events.Rules) -> ssm.StringParameter:
    parameter = ssm.StringParameter(
        scope,
        "Install",
        parameter_name=PARAMETER,
        description="How the guardian command finds its stack",
        string_value=msgspec.json.encode(pointer).decode(),
    )
    # The sweep function takes a rule that is listed and not yet made for one that was deleted.
    parameter.node.add_dependency(rules)
    return parameter

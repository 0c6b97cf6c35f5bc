"""What Ref and Fn::GetAtt give for one resource, deployed or to come."""

import re
from dataclasses import dataclass, field
from typing import Any

from guardian.model.arns import Arn, is_arn
from guardian.model.kinds import last_segment
from guardian.model.placeholders import placeholder
from guardian.services.declare.tools import Declared
from guardian.specification import ResourceType, resource_types

_RENEWED_BY = {"LatestVersionNumber": "LaunchTemplateData", "StreamArn": "StreamSpecification"}
"""The attributes that an update changes, each with the property that does it."""
_VERSION = "AWS::Lambda::Version"
_ALIAS = "AWS::Lambda::Alias"
_RULE = "AWS::Events::Rule"
_VARIABLE = re.compile(r"\$\{\w+\}")


@dataclass(frozen=True)
class Identity:
    type: str
    id: str
    arn: str | None
    properties: dict[str, Any] = field(repr=False)

    @property
    def values(self) -> dict[str, Any]:
        known = {"id": self.id} | ({"arn": self.arn} if self.arn else {})
        renewed = {name: self.attribute(name) for name, by in _RENEWED_BY.items() if by in self.properties}
        return self.properties | renewed | known

    def attribute(self, name: str) -> Any:
        """One that only AWS knows is a placeholder, which stays the same for as long as the value does."""
        noun = self.type.rpartition("::")[2]
        if self.arn and name in ("Arn", "FunctionArn", f"{noun}Arn"):
            return self.arn
        if name in self.properties:
            return self.properties[name]
        if self.arn and name in ("Name", "Id", "GroupId", "Version", f"{noun}Name", f"{noun}Id"):
            return last_segment(self.arn)
        stand_in = placeholder(f"{self.id} {name} {self.properties.get(_RENEWED_BY.get(name, ''))}")
        is_of_a_table = name == "StreamArn" and self.arn and self.type.startswith("AWS::DynamoDB::")
        return f"{self.arn}/stream/{stand_in}" if is_of_a_table else stand_in


def existing(
    type: str, declared: Declared | None, id: str, properties: dict[str, Any], near: Arn
) -> Identity:
    arn = None
    if declared and type == _RULE and not is_arn(id):
        # On a custom bus, its physical id is `BUS|NAME`. Only a bus's ARN can put it in another account.
        bus, _, name = id.rpartition("|")
        written = str(properties.get("EventBusName", "default"))
        arn = declared.arn(
            {"Name": name, "EventBusName": written if is_arn(written) else bus or written}, near
        )
    elif declared and not declared.is_attachment:
        arn = declared.arn(properties, near, id)
    elif not declared and not is_arn(id):
        arn = _published_arn(type, id, near)
    return Identity(type, id, arn or (id if is_arn(id) else None), properties)


def coming(
    type: str, declared: Declared | None, address: str, properties: dict[str, Any], near: Arn
) -> Identity:
    """A name that CloudFormation will generate is a placeholder."""
    generated = placeholder(address)
    if declared is None:
        facts = resource_types().get(type, ResourceType())
        is_named = (facts.name,) == (facts.ref or facts.identifier)
        name = properties.get(facts.name or "") if is_named else None
        return existing(type, None, name if isinstance(name, str) else generated, properties, near)
    if type in (_VERSION, _ALIAS) and (function := declared.arn(properties, near)):
        qualified = f"{function}:{properties.get('Name', generated)}"
        return Identity(type, qualified, qualified, properties)
    if declared.is_attachment:
        return Identity(type, generated, None, properties)
    if type == _RULE:
        bus, name = properties.get("EventBusName", "default"), properties.get("Name", generated)
        bus = str(bus).rpartition(":event-bus/")[2]
        return existing(type, declared, f"{bus}|{name}".removeprefix("default|"), properties, near)
    arn = declared.generated_arn(properties, near, generated)
    # Ref gives a role's name but a topic's ARN. Either finds the resource, and only a name fits into Fn::Sub.
    is_name_enough = arn and declared.kind.named(last_segment(arn), near) == arn
    return Identity(type, last_segment(arn) if arn and is_name_enough else arn or generated, arn, properties)


def _published_arn(type: str, id: str, near: Arn) -> str | None:
    """None for a part of something else, such as an API's deployment, whose ARN takes more than one id."""
    form = resource_types().get(type, ResourceType()).arn or ""
    for name, value in (("Partition", near.partition), ("Region", near.region), ("Account", near.account)):
        form = form.replace(f"${{{name}}}", value)
    arn, filled = _VARIABLE.subn(lambda _: id, form)
    return arn if filled == 1 and is_arn(arn) else None

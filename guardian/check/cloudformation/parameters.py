"""The values of a stack's parameters, before a deploy and after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from guardian.check.cloudformation.deployed import HIDDEN, Deployed, Stacks
from guardian.check.cloudformation.functions import NO_VALUE
from guardian.check.cloudformation.template import Template
from guardian.model.errors import AwsError
from guardian.model.placeholders import placeholder
from guardian.services import paths

_FROM_SSM = "AWS::SSM::Parameter::Value<"


def without_secrets(given: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    """A NoEcho value could end up in a name, and so in a finding. A new one is taken as unknown."""
    marked = (name for name, each in declared.items() if str(paths.first(each, "NoEcho")).lower() == "true")
    return {**given, **dict.fromkeys(name for name in marked if given.get(name) != HIDDEN)}


@dataclass(frozen=True)
class Parameters:
    stacks: Stacks
    deployed: Deployed
    template: Template = field(repr=False)
    given: Mapping[str, Any] = field(repr=False)
    is_resolved: bool = False
    """The given values are CloudFormation's own, so none is still to be looked up in Parameter Store."""

    def value(self, name: str) -> Any:
        """Of a parameter or a pseudo parameter. None if it is neither."""
        declared = (self.template.parameters or {}).get(name)
        if declared is None:
            return self._pseudo(name)
        kind, value = str(declared.get("Type")), self.given.get(name, declared.get("Default"))
        if kind.startswith(_FROM_SSM) and isinstance(value, str) and not self.is_resolved:
            value = self._stored(value)
        if not isinstance(value, str) or value == HIDDEN:
            why = "is hidden by NoEcho" if value == HIDDEN else "has no value that could be read"
            return self.stacks.doubts.about(f"parameter {name}, which {why}", self.deployed.name)
        return [each.strip() for each in value.split(",")] if "List" in kind else value

    def _stored(self, name: str) -> str | None:
        try:
            return self.stacks.ssm_value(name)
        except AwsError:
            return None

    def _pseudo(self, name: str) -> Any:
        near = self.stacks.near
        return {
            "AWS::AccountId": near.account,
            "AWS::NoValue": NO_VALUE,
            "AWS::Partition": near.partition,
            "AWS::Region": near.region,
            "AWS::StackId": self.deployed.id or placeholder(self.deployed.name),
            "AWS::StackName": self.deployed.name,
            "AWS::URLSuffix": "amazonaws.com.cn" if near.partition == "aws-cn" else "amazonaws.com",
        }.get(name)

"""Reads a Terraform or CloudFormation resource as the kind that it is declared to be."""

import re
from dataclasses import dataclass
from typing import Any

from guardian.model.arns import Arn
from guardian.model.facts import Exists, Set
from guardian.model.kinds import ANY
from guardian.services import paths
from guardian.services.declare.resource import Resource
from guardian.services.declare.types import Attachment, Type


@dataclass(frozen=True)
class Declared:
    """One Terraform or CloudFormation type. `values` are its attributes, or its resolved properties."""

    kind: Resource
    type: Type

    @property
    def is_attachment(self) -> bool:
        return isinstance(self.type, Attachment)

    @property
    def exclusive(self) -> str | None:
        return self.type.exclusive if isinstance(self.type, Attachment) else None

    def arn(self, values: dict[str, Any], near: Arn, physical_id: str | None = None) -> str | None:
        """For an attachment, its owner's. None if the values do not name it yet."""
        return next(iter(self.arns(values, near, physical_id)), None)

    def arns(self, values: dict[str, Any], near: Arn, physical_id: str | None = None) -> list[str]:
        """An attachment can have several owners, as AWS::IAM::Policy has roles."""
        kind, path = self.kind, self.type.named_by
        if self.is_attachment:
            return kind.all_in(values, near, path)
        given = physical_id or paths.arn(values, "arn")
        if given and (arn := kind.named(given, near)):
            return [arn]
        if path:
            return kind.all_in(values, near, path)
        # A node group's physical id is `CLUSTER/NAME`.
        name = {"name": given.rpartition("/")[2]} if given else {}
        arns = kind.all_in(values, near) or kind.all_in(values | name, near, "name")
        return [self.type.in_full(arn, values) for arn in arns] if self.type.in_full else arns

    def generated_arn(self, values: dict[str, Any], near: Arn, name: str) -> str | None:
        """For one that is yet to be made. `name` stands in for what AWS or the tool will generate."""
        name = self.type.id_prefix + name
        # Some ARNs have more to them than a name: a revision, or a cluster.
        form = self.kind.arn.replace("{region}", near.region).replace("{account}", near.account)
        whole = (
            self.kind.named(f"arn:{near.partition}:" + re.sub(r"\{.+?\}", each, form), near)
            for each in (name, f"{name}:1", f"{name}/{name}")
        )
        spellings = (self.arn(values, near), self.arn(values, near, name), *whole)
        return next((arn for arn in spellings if arn and self.kind.owns(arn)), None)

    def slots(self, arn: str, values: dict[str, Any]) -> tuple[Set, ...]:
        """Those that the values fill. `arn` is what `arn()` gave, or a placeholder for it."""
        said = [] if self.is_attachment else [*self.kind.settings(arn, values)]
        if not self.is_attachment:
            for part in (part for part in self.kind.parts if part.within):
                said += [says for each in paths.every(values, part.within) for says in part.slots(arn, each)]
        said = [says for says in said if says.refs or says.value]
        said += self.type.slots(arn, values) if self.type.slots else ()
        return tuple({says.slot: says for says in said}.values())

    def versions(self, arn: str, values: dict[str, Any]) -> tuple[tuple[str, Exists | Set], ...]:
        return tuple(self.type.versions(arn, values)) if self.type.versions else ()


UNDECLARED = Declared(Resource(name=ANY.name, arn=":{region}:{account}:{Arn}", guarded=False), Type("any"))
"""Stands for any other type. It exists, and fills no slot."""

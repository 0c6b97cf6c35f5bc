"""How Terraform and CloudFormation spell a resource."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from guardian.model.facts import Exists, Gone, Set
from guardian.services.declare.quirks import Plan, Planned, Quirk

Slots = Callable[[str, dict[str, Any]], Iterable[Set]]
"""From a resource's ARN and a tool's values, the slots that these fill."""
_DELETED = Gone()


@dataclass(frozen=True)
class Type:
    name: str
    """`aws_sns_topic`, or `AWS::SNS::Topic`. Several that are alike in all else are separated by spaces."""
    named_by: str | None = None
    """The path to its name, where neither the ARN form's path nor `name` finds it. It is `arn` where AWS
    generates a part of the ARN, so that no name tells it."""
    _: KW_ONLY
    id_prefix: str = ""
    """How the id that AWS gives it starts, where a reference is known by that: `sg-`."""
    slots: Slots | None = None
    """What it fills besides the slots of its references."""
    versions: Callable[[str, dict[str, Any]], Iterable[tuple[str, Exists | Set]]] | None = None
    """What it fills in the versions that come with it, by their ARNs, as a launch template's `$Latest`."""
    in_full: Callable[[str, dict[str, Any]], str] | None = None
    """Completes the ARN that its name gives, as a role's is by its path."""
    deleted: Gone = _DELETED
    """What the tool's delete does to it: a KMS key is only scheduled for deletion."""
    out_of_use: Callable[[dict[str, Any]], Gone | None] | None = None
    """Whether these values leave it of no use, as they do a disabled key."""
    between_calls: Gone | None = None
    """What it is halfway through a move that takes two calls: an instance profile without its role."""
    waits_if: str | None = None
    """The setting without which the tool does not wait for its rollout to end."""
    needs_old_target: bool = False
    """AWS rejects its update once its present target is deleted, as it does for an endpoint's config."""
    quirks: Callable[[Planned, Plan], Iterable[Quirk]] | None = None
    """What the provider does to it during an apply, and the plan does not show."""


@dataclass(frozen=True)
class Attachment(Type):
    """A resource to the tool that is only a slot of its owner to Guardian, as a policy attachment is.

    `named_by` is the path to the owner, and `slots` gives all that it fills.
    """

    exclusive: str | None = None
    """It empties each slot of this family that it does not list. Deleting it changes nothing."""

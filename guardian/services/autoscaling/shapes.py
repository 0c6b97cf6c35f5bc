"""How a group is named, and what it launches from."""

from guardian.model.arns import Arn
from guardian.model.facts import Ref, Set
from guardian.services import paths
from guardian.services.autoscaling.configurations import CONFIGURATION
from guardian.services.ec2.images import IMAGE
from guardian.services.ec2.shapes import template_refs, version_in

TEMPLATE = "template"
"""What it launches from. An instance refresh is an update of this slot."""
TARGET_GROUP = "target-group:"

_NAMED = ":autoScalingGroupName/"


def name(arn: str) -> str:
    return arn.partition(_NAMED)[2]


def key(arn: str) -> str:
    """Only replies carry the generated id."""
    return Arn.parse(arn).sibling(f"autoScalingGroup:*{_NAMED}{name(arn)}")


def launch(group: str, values: object) -> Set | None:
    """None if the values say nothing of what to launch from."""
    near, mixed = Arn.parse(group), paths.first(values, "MixedInstancesPolicy.LaunchTemplate")
    main = paths.first(values, "LaunchTemplate") or paths.first(mixed, "LaunchTemplateSpecification")
    if not main:
        path = "LaunchConfigurationName|LaunchConfiguration"
        configuration = tuple(map(Ref, CONFIGURATION.all_in(values, near, path)))
        return Set(TEMPLATE, None, configuration) if paths.first(values, path) else None
    refs = list(template_refs(main, near))
    version = version_in(main) if refs else None
    for override in paths.every(mixed, "Overrides[]|Override[]"):
        refs += template_refs(paths.first(override, "LaunchTemplateSpecification"), near)
        refs += map(Ref, IMAGE.all_in(override, near))
    return Set(TEMPLATE, version and f"version {version}", tuple(dict.fromkeys(refs)))


def belongs_to_a_node_group(values: object) -> bool:
    """EKS then manages its template, and it is the node group that is the user."""
    return "eks:nodegroup-name" in paths.tags(values, "Tags")

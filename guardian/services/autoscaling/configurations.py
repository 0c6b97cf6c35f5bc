"""Launch configurations. AWS refuses to delete one that a group has, so only what it names can be lost."""

from guardian.model.arns import Arn
from guardian.services.declare import ANY_NAME, Get, Resource, Type
from guardian.services.ec2.shapes import LAUNCHES_WITH

_NAMED = ":launchConfigurationName/"

CONFIGURATION = Resource(
    name="launch configuration",
    arn="autoscaling:{region}:{account}:launchConfiguration:*:launchConfigurationName/"
    "{LaunchConfigurationName}",
    pattern=r"launchConfiguration:[^:]*:launchConfigurationName/(?P<name>.+)",
    names=ANY_NAME,
    # Only replies carry the generated id.
    key=lambda arn: Arn.parse(arn).sibling(f"launchConfiguration:*{_NAMED}{arn.partition(_NAMED)[2]}"),
    guarded=False,
    create="CreateLaunchConfiguration",
    get=Get(
        "DescribeLaunchConfigurations", {"LaunchConfigurationNames": ["{name}"]}, at="LaunchConfigurations[]"
    ),
    references=LAUNCHES_WITH,
    types=(
        Type("aws_launch_configuration"),
        Type("AWS::AutoScaling::LaunchConfiguration"),
    ),
)

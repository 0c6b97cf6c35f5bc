"""EC2: launch templates, their versions, and the AMIs, profiles and security groups that these name.

A group refers to its template, and to one version of it, which may be a moving target. So that a deleted
template is one finding, a version is gone only when it is deleted by itself.
"""

from guardian.model.facts import Exists, Gone
from guardian.model.kinds import Kind
from guardian.model.traits import Copied, ReportedAs
from guardian.services.declare import Get, Reference, Resource, Type
from guardian.services.ec2 import events, reads, shapes
from guardian.services.ec2.images import IMAGE
from guardian.services.ec2.security_groups import SECURITY_GROUP, foresee_delete
from guardian.services.remedies import DISABLED
from guardian.services.service import Service

TEMPLATE = Resource(
    name="launch template",
    arn="ec2:{region}:{account}:launch-template/{LaunchTemplateId}",
    pattern=r"launch-template/[^:]+",
    references=(Reference(None, lambda: (NAME,), slot=shapes.NAME),),
    get=Get(
        "DescribeLaunchTemplates",
        {"LaunchTemplateIds": ["{name}"]},
        at="LaunchTemplates[]",
        missing="InvalidLaunchTemplateId.NotFound",
        then=reads.template,
    ),
    types=(
        Type(
            "aws_launch_template AWS::EC2::LaunchTemplate",
            "id",
            id_prefix="lt-",
            slots=reads.named,
            versions=shapes.planned_versions,
        ),
    ),
)
VERSION = Kind(
    name="launch template version",
    service="ec2",
    pattern=r"launch-template/[^:]+:\d+",
    label=shapes.label,
    traits=(ReportedAs(shapes.template_of),),
    references=shapes.LAUNCHES_WITH,
    read=reads.version,
    actions=("ec2:DescribeLaunchTemplateVersions",),
)
_LEADS_TO_A_VERSION = Reference(None, lambda: (VERSION, FALLBACK), slot=shapes.TARGET)
POINTER = Kind(
    name="launch template pointer",
    service="ec2",
    pattern=r"launch-template/[^:]+:\$(Latest|Default)",
    label=shapes.label,
    guarded=False,
    references=(_LEADS_TO_A_VERSION, *shapes.LAUNCHES_WITH),
    read=reads.pointer,
    actions=("ec2:DescribeLaunchTemplateVersions",),
)
FALLBACK: Kind = Kind(
    name="launch template fallback",
    service="ec2",
    pattern=r"launch-template/[^:]+:newest-up-to-\d+",
    label=shapes.label,
    guarded=False,
    references=(_LEADS_TO_A_VERSION,),
)
# AWS looks a name up once, so a group stays with the template that had the name then.
NAME: Kind = Kind(
    name="launch template name",
    service="ec2",
    pattern=r"launch-template-name/.+",
    label=shapes.label,
    traits=(Copied(),),
    references=(Reference(None, (TEMPLATE, VERSION, POINTER), slot=shapes.TARGET),),
)
TEMPLATES = (TEMPLATE, VERSION, POINTER, NAME)
"""For other services: what a specification of a launch template can name."""

SERVICE = Service(
    name="ec2",
    kinds=(TEMPLATE, VERSION, POINTER, FALLBACK, NAME, IMAGE, SECURITY_GROUP),
    calls={
        "CreateLaunchTemplate": events.create_template,
        "CreateLaunchTemplateVersion": events.create_version,
        "ModifyLaunchTemplate": events.modify_template,
        "DeleteLaunchTemplate": events.delete_template,
        "DeleteLaunchTemplateVersions": events.delete_versions,
        "DeregisterImage": events.of_image(Gone(how="deregistered")),
        "DisableImage": events.of_image(Gone(how=DISABLED)),
        "EnableImage": events.of_image(Exists()),
        "RestoreImageFromRecycleBin": events.of_image(Exists()),
    },
    foresee={
        "DeleteSecurityGroup": foresee_delete,
        "DeleteLaunchTemplate": reads.foresee_template,
        "DeleteLaunchTemplateVersions": reads.foresee_versions,
    },
    foresee_actions=("ec2:DescribeNetworkInterfaces",),
    dangerous=frozenset(
        {"DeleteLaunchTemplate", "DeleteLaunchTemplateVersions", "DeregisterImage", "DisableImage"}
    ),
)

"""EKS: clusters use roles and a key; node groups use a role and a template, and follow their cluster."""

from guardian.model.kinds import Kind
from guardian.model.times import MINUTE
from guardian.model.traits import SlowDelete
from guardian.services.eks import addons, shapes
from guardian.services.eks.clusters import CLUSTER
from guardian.services.eks.nodegroups import NODEGROUP, rejected_release
from guardian.services.service import Service

# It is a slot of its cluster. This only names it in findings.
ADDON = Kind(
    name="add-on",
    service="eks",
    pattern=r"addon/[^/]+/[^/]+(/[^/]+)?",
    key=addons.key,
    label=lambda arn: "add-on {1} of cluster {0}".format(*shapes.names(arn)),
    guarded=False,
)
# It is a slot of its cluster too. A destroy waits for its delete, which drains its pods.
FARGATE_PROFILE = Kind(
    name="Fargate profile",
    service="eks",
    pattern=r"fargateprofile/[^/]+/[^/]+",
    guarded=False,
    traits=(SlowDelete(10 * MINUTE),),
)

SERVICE = Service(
    name="eks",
    kinds=(CLUSTER, NODEGROUP, ADDON, FARGATE_PROFILE),
    rejections=dict.fromkeys(
        ("CreateNodegroup", "UpdateNodegroupVersion"), NODEGROUP.handler(rejected_release)
    ),
    state_events=dict.fromkeys(addons.UPDATE_EVENTS, addons.update_ended),
    dangerous=frozenset({"UpdateNodegroupVersion"}),
    quotable=r"Requested [\w .-]{1,80} is (?:invalid|not valid)[\w .-]{0,100}",
)

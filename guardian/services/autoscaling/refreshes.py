"""Instance refreshes. Each is an update of what a group launches from."""

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Seen, State, UpdateStarted
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.autoscaling import shapes
from guardian.services.autoscaling.shapes import TEMPLATE
from guardian.services.reads import reason

_REFRESH = "EC2 Auto Scaling Instance Refresh"
EVENTS: dict[str, tuple[State, str | None]] = {
    f"{_REFRESH} Started": ("running", None),
    f"{_REFRESH} Succeeded": ("settled", None),
    f"{_REFRESH} Cancelled": ("cancelled", None),
    f"{_REFRESH} Failed": ("failed", "the instance refresh did not complete"),
    f"{_REFRESH} Rollback Succeeded": ("failed", "the instance refresh was rolled back"),
    f"{_REFRESH} Rollback Failed": ("failed", "the instance refresh could not be rolled back"),
}
_ENDS: dict[str, State] = {
    "Successful": "settled",
    "Cancelled": "cancelled",
    "Failed": "failed",
    "RollbackSuccessful": "failed",
    "RollbackFailed": "failed",
}


def _id(values: object) -> str | None:
    return paths.name(values, "InstanceRefreshId")


def start(call: Call, group: str) -> list[UpdateStarted]:
    if desired := shapes.launch(group, paths.first(call.request, "DesiredConfiguration")):
        return [UpdateStarted(TEMPLATE, desired.value, desired.refs, id=_id(call.response))]
    return [UpdateStarted(TEMPLATE, id=_id(call.response), rebinds=False)]


def changed(call: Call, _group: str) -> list[Seen]:
    state, why = EVENTS[call.name]
    return [Seen(TEMPLATE, state=state, id=_id(call.request), reason=why)]


def after_last(aws: Aws, group: str, template: Seen) -> Seen:
    newest = {"AutoScalingGroupName": shapes.name(group), "MaxRecords": 1}
    reply = aws.call("autoscaling", Arn.parse(group).region, "DescribeInstanceRefreshes", **newest)
    if not reply["InstanceRefreshes"]:
        return template
    refresh = reply["InstanceRefreshes"][0]
    seen = replace(template, state=_ENDS.get(refresh["Status"], "running"), id=_id(refresh))
    if seen.state == "failed":
        why = paths.text(refresh, "RollbackDetails.RollbackReason|StatusReason")
        return replace(seen, reason=reason(why) or f"the instance refresh ended as {refresh['Status']}")
    if seen.state == "running" and (desired := shapes.launch(group, refresh.get("DesiredConfiguration"))):
        return replace(seen, wanted=desired.value, wanted_refs=desired.refs)
    return seen

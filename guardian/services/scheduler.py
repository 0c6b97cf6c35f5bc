"""EventBridge Scheduler. An enabled schedule uses its target, and the role that it reaches that with."""

from guardian.model.facts import EXPIRES, Set
from guardian.model.times import HOUR, MINUTE, epoch, iso
from guardian.services import paths
from guardian.services.declare import Fix, Get, List, Resource, Service, Switch, Type
from guardian.services.events import target_references
from guardian.services.reads import moment

_RETARGET = Fix(
    "update the schedule with a target that exists. An update replaces all its settings, so start from these",
    "scheduler get-schedule --name {name} --group-name {group}",
)
# An application may make a one-time schedule for each of its orders. The sweep finds those that last.
_RECURRING = {"scheduleExpression": [{"anything-but": {"prefix": "at("}}]}
_FURTHEST_BEHIND_UTC = 12 * HOUR
_TOO_FAR_TO_MATTER = epoch("2200-01-01")


def _expiry(schedule: object) -> Set:
    """A schedule stays ENABLED after its last run, unless it deletes itself. Neither has an event."""
    expression = paths.text(schedule, "ScheduleExpression") or ""
    if not expression.startswith("at("):
        last = moment(paths.first(schedule, "EndDate"))
    elif last := moment(expression.removeprefix("at(").removesuffix(")")):
        is_utc = paths.first(schedule, "ScheduleExpressionTimezone") in (None, "UTC")
        window = paths.number(schedule, "FlexibleTimeWindow.MaximumWindowInMinutes") or 0
        last += window * MINUTE + (0 if is_utc else _FURTHEST_BEHIND_UTC)
    return Set(EXPIRES, iso(last) if last and 0 < last < _TOO_FAR_TO_MATTER else None)


GROUP = Resource(
    name="schedule group",
    arn="scheduler:{region}:{account}:schedule-group/{Name}",
    guarded=False,
    create="CreateScheduleGroup",
    delete="DeleteScheduleGroup",
)
SCHEDULE: Resource = Resource(
    name="schedule",
    arn="scheduler:{region}:{account}:schedule/{GroupName=default}/{Name}",
    pattern=r"schedule/(?P<group>[^/]+)/(?P<name>[^/]+)",
    workload=True,
    container=lambda arn: arn.replace(":schedule/", ":schedule-group/").rpartition("/")[0],
    create="CreateSchedule",
    put="UpdateSchedule",
    delete="DeleteSchedule",
    calls={"CreateSchedule UpdateSchedule": lambda call, _: [_expiry(call.request)]},
    switch=Switch("State", "DISABLED"),
    get=Get(
        "GetSchedule",
        {"Name": "{name}", "GroupName": "{group}"},
        missing="ResourceNotFoundException",
        more=lambda _, schedule: [_expiry(schedule)],
    ),
    listed=List("ListSchedules", "Schedules[]", {"State": "ENABLED", "MaxResults": 100}),
    references=target_references("schedule", _RETARGET, within="Target."),
    types=(Type("aws_scheduler_schedule"), Type("AWS::Scheduler::Schedule")),
)

SERVICE = Service(name="scheduler", kinds=(SCHEDULE, GROUP), only={"CreateSchedule": _RECURRING})

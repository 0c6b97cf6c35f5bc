"""CloudWatch alarms, which notify topics while their actions are enabled."""

from guardian.services.declare import (
    ANY_NAME,
    WARNING,
    Get,
    List,
    Loss,
    Reference,
    Resource,
    Service,
    Switch,
    Type,
)
from guardian.services.sns import TOPIC

_EVERY_TYPE = {"AlarmTypes": ["MetricAlarm", "CompositeAlarm", "LogAlarm"]}
_ALARMS = "MetricAlarms[]|CompositeAlarms[]|LogAlarms[]"
# Target tracking makes and deletes alarms all day, and none of them notifies a topic.
_NOT_TARGET_TRACKING = [{"anything-but": {"prefix": "TargetTracking-"}}]

ALARM = Resource(
    name="alarm",
    arn="cloudwatch:{region}:{account}:alarm:{AlarmName|AlarmNames[]}",
    names=ANY_NAME,
    workload=True,
    put="PutMetricAlarm PutCompositeAlarm PutLogAlarm",
    delete="DeleteAlarms",
    switch=Switch("ActionsEnabled", "false", enable="EnableAlarmActions", disable="DisableAlarmActions"),
    get=Get("DescribeAlarms", {"AlarmNames": ["{name}"], **_EVERY_TYPE}, at=_ALARMS),
    listed=List("DescribeAlarms", _ALARMS, {"MaxRecords": 100, **_EVERY_TYPE}, in_full=True),
    references=(
        Reference(
            "AlarmActions[]|OKActions[]|InsufficientDataActions[]",
            TOPIC,
            Loss(WARNING, "The alarm still changes its state, but nobody is told.", gap_is_harmless=True),
            leads_on=False,
        ),
    ),
    types=(
        Type("aws_cloudwatch_metric_alarm"),
        Type("aws_cloudwatch_composite_alarm"),
        Type("AWS::CloudWatch::Alarm"),
        Type("AWS::CloudWatch::CompositeAlarm"),
        Type("AWS::CloudWatch::LogAlarm"),
    ),
)

SERVICE = Service(
    name="cloudwatch",
    source="monitoring",
    kinds=(ALARM,),
    only={
        "PutMetricAlarm": {"alarmName": _NOT_TARGET_TRACKING},
        "DeleteAlarms": {"alarmNames": _NOT_TARGET_TRACKING},
    },
)

"""Do a region's EventBridge rules still pass its events on?"""

from guardian.aws.install import Pointer
from guardian.model.commands import command_in
from guardian.model.errors import AwsError
from guardian.model.reading import Aws
from guardian.ops.checks import DRIFT, Diagnosis


def check(aws: Aws, region: str, pointer: Pointer, own_bus: str | None) -> Diagnosis:
    rules = [("default", name) for name in pointer.rules] + ([(own_bus, own_bus)] if own_bus else [])
    for bus, name in rules:
        try:
            state = aws.call("events", region, "DescribeRule", Name=name, EventBusName=bus)["State"]
            targets = aws.call("events", region, "ListTargetsByRule", Rule=name, EventBusName=bus)["Targets"]
        except AwsError as error:
            if error.code != "ResourceNotFoundException":
                raise
            return Diagnosis("failed", f"Rule {name} has been deleted.", DRIFT)
        if state == "DISABLED":
            command = command_in(region, "events", "enable-rule", event_bus_name=bus, name=name)
            return Diagnosis("failed", f"Rule {name} is disabled.", f"Run `{command}`.")
        if not targets:
            return Diagnosis("failed", f"Rule {name} has no target.", DRIFT)
    return Diagnosis("ok", f"Every rule is enabled and has a target ({len(rules)}).")

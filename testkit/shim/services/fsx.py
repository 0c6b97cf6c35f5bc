"""moto leaves out when a file system was made."""

from datetime import UTC, datetime

from testkit.shim.service import Service, serves


class Fsx(Service):
    name = "fsx"

    @serves("DescribeFileSystems")
    def describe_file_systems(self, call):
        described = call.forward()["FileSystems"]
        return {"FileSystems": [{"CreationTime": datetime.now(UTC)} | each for each in described]}

"""An account with few regions. moto enables over thirty, and builds each one when it is first called."""

from testkit.emulator import REGION
from testkit.shim.service import Service, serves


class Ec2(Service):
    name = "ec2"

    def __init__(self, shim):
        super().__init__(shim)
        self.regions = [REGION]

    @serves("DescribeRegions")
    def describe_regions(self, call):
        return {
            "Regions": [{"RegionName": name, "OptInStatus": "opt-in-not-required"} for name in self.regions]
        }

"""The top level of guardian.toml."""

from typing import Annotated

from msgspec import Meta

from guardian.settings.alerts import Alerts
from guardian.settings.allow import Allow
from guardian.settings.holds import Holds
from guardian.settings.section import Region, Section
from guardian.settings.stack import Stack


class Sweep(Section, frozen=True):
    every_hours: Annotated[int, Meta(ge=1, le=72, description="a number of hours from 1 to 72")] = 6


class Settings(Section, frozen=True):
    home_region: Region | None = None
    """Where the table and the functions live. By default, the region of the AWS profile."""
    regions: tuple[Region, ...] | None = None
    """The regions to watch besides the home region. Once set, even to none, they also bound live reads."""
    settling_seconds: Annotated[int, Meta(ge=0, le=3600, description="a number of seconds up to 3600")] = 60
    history_days: Annotated[int, Meta(ge=1, le=3650, description="a number of days from 1 to 3650")] = 400
    """How long the table keeps the calls that `guardian timeline` shows."""
    services: dict[str, bool] = {}
    """`name = false` switches a service off."""
    sweep: Sweep = Sweep()
    stack: Stack = Stack()
    alerts: Alerts = Alerts()
    holds: Holds = Holds()
    allow: tuple[Allow, ...] = ()

    def watched_regions(self, home: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys((home, *(self.regions or ()))))

    @property
    def named_regions(self) -> tuple[str, ...]:
        return tuple(filter(None, self.watched_regions(self.home_region or "")))

    @property
    def is_everywhere(self) -> bool:
        """Are a role's users sought live in every enabled region?"""
        return self.regions is None

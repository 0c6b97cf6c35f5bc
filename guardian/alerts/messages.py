"""The messages that a destination is given, and the errors with which it refuses one."""

import re
from typing import Protocol

from msgspec import Struct

from guardian.model.errors import AwsError
from guardian.model.findings import Finding, Severity, Status
from guardian.model.times import MINUTE
from guardian.store.deliveries import Log, Thread
from guardian.store.outbox import Alert, AlertKind

SAMPLE_PREFIX = "test-"
"""Starts the id of a finding that `guardian alert-test` made up."""


class Unsent(Struct, frozen=True):
    """One finding's unsent alerts, oldest first. A message shows the finding as the last of them has it."""

    alerts: tuple[Alert, ...]
    log: Log

    @property
    def finding(self) -> Finding:
        return self.alerts[-1].finding

    @property
    def is_resolved(self) -> bool:
        return self.finding.status is Status.RESOLVED

    @property
    def is_sample(self) -> bool:
        return self.finding.id.startswith(SAMPLE_PREFIX)

    @property
    def change(self) -> AlertKind:
        """The change as this destination sees it: one that missed the opening gets no "updated"."""
        if self.is_resolved:
            return "resolved"
        return "updated" if self.log.believed_open else "opened"


class Message(Struct, frozen=True, kw_only=True):
    """One Slack message, SNS publish or PagerDuty event. It has a part for each finding."""

    parts: tuple[Unsent, ...]
    group: str | None = None
    send_at: float = 0
    """Until then, more findings of its group may join it."""
    is_digest: bool = False
    caveat: str = ""
    """How far the first sweep is, on a digest that could not wait for its end."""
    is_follow_up: bool = False
    """The destination has already been told of these findings."""
    thread: Thread | None = None
    """The earlier message that this one continues."""
    home: str = ""
    """The install's region. Whoever is on call may have another in their profile."""

    @property
    def findings(self) -> list[Finding]:
        return [unsent.finding for unsent in self.parts]

    @property
    def has_critical(self) -> bool:
        return any(not each.is_resolved and each.finding.severity is Severity.CRITICAL for each in self.parts)


class Pace(Struct, frozen=True, kw_only=True):
    """Whether a destination's findings are grouped, and how fast it takes messages."""

    groups: bool = False
    pages: bool = False
    """A group is one page, and the destination hears only when that opens, gets worse or is resolved."""
    window: float = 5 * MINUTE
    """A finding joins its group's message or page if another joined it this recently."""
    takes_digest: bool = True
    quiet: float = 0
    """A group is sent once it has had no new finding for this many seconds."""
    longest_wait: float = 0
    """A group is also sent once its first finding has waited this many seconds."""
    between_criticals: float = 0
    """A group's further critical findings gather for this many seconds after the last were sent."""
    burst: int | None = None
    """After this many messages, the dispatcher waits a second for each of them."""


class Destination(Protocol):
    pace: Pace

    def has_audience(self) -> bool:
        """False if a message would be taken and reach nobody, as on a topic with no subscriber."""
        return True

    def send(self, message: Message, now: float) -> Thread | None:
        """Returns the message, if it can be edited later. Raises `Down` or `Rejected`."""


class Undelivered(Exception):
    """Its text is stored and logged, so it holds Guardian's own words and error codes, and nothing else."""

    def __init__(self, why: str, retry_after: float = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class Down(Undelivered):
    """The destination takes nothing now."""


class Rejected(Undelivered):
    """The destination works, but will not take this message."""


Answer = Thread | Undelivered | None
"""What a send comes to: the message if it can be edited later, or why it was not taken."""


def error_code(error: BaseException) -> str:
    """Names a failure without quoting it: a library's message may hold a URL or a token."""
    if isinstance(error, AwsError):
        return error.code
    from_botocore = re.search(r"An error occurred \(([\w.]{1,64})\)", str(error))
    cause = getattr(error, "reason", None)
    return (
        from_botocore[1] if from_botocore else type(cause if isinstance(cause, OSError) else error).__name__
    )

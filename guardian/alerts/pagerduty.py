"""PagerDuty, on its Events API v2. A page is one alert there, and its first finding's id is the dedup key."""

import re
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from guardian.alerts import web, wording
from guardian.alerts.console import links
from guardian.alerts.messages import Destination, Down, Message, Pace, Rejected, Undelivered, error_code
from guardian.model.findings import Finding, Status
from guardian.model.times import MINUTE
from guardian.settings.alerts import PagerDuty
from guardian.store.codec import encode

_KEY = re.compile(r"[A-Za-z0-9]{32}")
_SUMMARY = 1024
_DETAIL = 10_000
"""Characters for each detail, which keeps an event far below PagerDuty's 512 KB."""
_THROTTLED_SECONDS = 30
"""What PagerDuty advises after a 429, which has no Retry-After."""


class PagerDutyDestination(Destination):
    # PagerDuty takes about 120 events a minute for each key. A digest there could never be resolved.
    # The window is for CloudFormation and for pipelines, whose deploys share one AWS session for ever.
    pace = Pace(groups=True, pages=True, window=15 * MINUTE, burst=10, takes_digest=False)

    def __init__(self, settings: PagerDuty, secret: web.ReadSecret) -> None:
        self._settings, self._secret = settings, secret

    def send(self, message: Message, now: float) -> None:
        key = web.credential(self._secret, self._settings.secret)
        if not _KEY.fullmatch(key):
            raise Down(f"secret {self._settings.secret} does not hold an integration key of 32 characters")
        page = message.thread
        assert page, "the dispatcher gives a pager its page"
        common = {"routing_key": key, "dedup_key": page.ts}
        # A `blocked` finding may be over when it opens. A resolve alone would leave no trace of it.
        alerts = (alert for unsent in message.parts for alert in unsent.alerts)
        if news := {
            a.finding.id: a.finding for a in alerts if a.finding.status is Status.OPEN or a.change == "opened"
        }:
            self._post(common | _trigger(wording.worst_first(news.values())[0], page.total, message.home))
        if not page.open:
            self._post(common | {"event_action": "resolve"})

    def _post(self, event: dict[str, Any]) -> None:
        request = Request(
            self._settings.api_url, encode(event).encode(), {"Content-Type": "application/json"}
        )
        try:
            with urlopen(request, timeout=web.TIMEOUT) as response:
                if response.status != 202:  # A proxy's or a web site's page is no delivery.
                    raise Down(f"`api_url` answered {response.status}, where the Events API answers 202")
        except HTTPError as error:
            with error:
                raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            raise Down(f"PagerDuty could not be reached: {error_code(error)}") from None

    def _refusal(self, error: HTTPError) -> Undelivered:
        """The body is searched and never quoted, as it may repeat the key."""
        why = f"PagerDuty answered {error.code}"
        if error.code == 400 and re.search(rb"(?i)routing.key", error.read(4096)):
            return Down(f"{why}: it does not know the key in secret {self._settings.secret}")
        if error.code in (400, 413):
            return Rejected(why)
        usual = _THROTTLED_SECONDS if error.code == 429 else 0
        return Down(why, web.retry_after(error.headers.items()) or usual)


def _trigger(finding: Finding, total: int, home: str) -> dict[str, Any]:
    # The summary is all that a phone call or a text message tells.
    more = f" (and {total - 1:,} more)" * (total > 1) + f" in account {finding.account}"
    details = {
        "impact": wording.explanation(finding),
        "fix": finding.fix if len(finding.fix) <= _DETAIL else "",  # Half a command may do something else.
        "who": wording.byline(finding),
        "affected": "\n".join(finding.affected),
        "more": wording.command(home, "show", finding.id),
        "others": f"Later findings of the same deploy join this page: {wording.command(home, 'findings')}",
    }
    return {
        "event_action": "trigger",
        "client": "Guardian",
        "links": [{"href": url, "text": label} for label, url in links(finding)],
        "payload": {
            "summary": wording.headline(finding).encode()[: _SUMMARY - len(more)].decode(errors="ignore")
            + more,
            "source": finding.resource,
            "severity": finding.severity,
            "timestamp": finding.opened_at,
            "group": f"{finding.account} {finding.region}",
            "class": finding.rule,
            "custom_details": {name: text[:_DETAIL] for name, text in details.items() if text},
        },
    }

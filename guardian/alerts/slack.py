"""Slack, by webhook or by bot token.

The credential is read at each send and never kept. No message of a library or a server is quoted, because it
may hold the credential.
"""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from http.client import HTTPException
from typing import Any

from msgspec.structs import replace
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError

from guardian.alerts import blocks, web, wording
from guardian.alerts.messages import Destination, Down, Message, Pace, Rejected, Undelivered, error_code
from guardian.model.findings import Finding, Severity, Status
from guardian.model.times import MINUTE
from guardian.settings.alerts import Slack
from guardian.store.deliveries import Thread, thread_id

_WEBHOOK = re.compile(r"(https://|http://(127\.0\.0\.1|localhost)[:/])[!-~]+")
_TOKEN = re.compile(r"xox[\w.-]+", re.ASCII)
_AS_TEXT: dict[str, Any] = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}

_ABOUT_THE_MESSAGE = {
    *("invalid_payload", "invalid_blocks", "invalid_blocks_format", "invalid_attachments", "no_text"),
    *("invalid_arguments", "msg_too_long", "msg_blocks_too_long", "too_many_attachments"),
}
_TEMPORARY = {
    *("ratelimited", "rate_limited", "internal_error", "fatal_error"),
    *("request_timeout", "service_unavailable"),
}

# slack_sdk logs addresses and headers. A logger made this way has no parent to pass them to.
_SILENT = logging.Logger("slack_sdk", logging.CRITICAL + 1)


class _ThreadGone(Down):
    """The earlier message cannot be edited or replied to, so the change goes out as a new message."""


class SlackDestination(Destination):
    def __init__(self, settings: Slack, secret: web.ReadSecret, timeout: float = web.TIMEOUT) -> None:
        self._settings, self._secret = settings, secret
        self._client_options: dict[str, Any] = {"timeout": timeout, "retry_handlers": [], "logger": _SILENT}
        # A webhook cannot add to a message, so it waits longer for the rest of a deploy's findings.
        quiet, longest = (5, 10) if settings.channel else (20, 45)
        self.pace = Pace(groups=True, quiet=quiet, longest_wait=longest, between_criticals=MINUTE, burst=5)

    def send(self, message: Message, now: float) -> Thread | None:
        credential = web.credential(self._secret, self._settings.secret)
        try:
            if _WEBHOOK.fullmatch(credential):
                self._by_webhook(credential, message)
                return None
            if not _TOKEN.fullmatch(credential):
                raise Down(
                    f"secret {self._settings.secret} holds neither an https webhook URL nor a bot token"
                )
            if not self._settings.channel:
                raise Down(f"secret {self._settings.secret} holds a token, so the settings need a `channel`")
            client = WebClient(credential, self._settings.api_url, **self._client_options)
            return _by_bot(client, self._settings.channel, message, now)
        except (OSError, HTTPException, SlackClientError, UnicodeError) as error:
            raise Down(f"Slack could not be reached: {error_code(error)}") from None

    def _by_webhook(self, url: str, message: Message) -> None:
        response = WebhookClient(url, **self._client_options).send_dict(_news(message) | _AS_TEXT)
        if response.status_code != 200:
            raise _refusal(response.status_code, response.body, response.headers)
        if response.body.lstrip().startswith("<"):  # A mistyped address may be redirected to a web page.
            raise Down(f"the URL in secret {self._settings.secret} leads to a web page, not to a webhook")


def _news(message: Message) -> blocks.Payload:
    return blocks.follow_up(message.parts, message.home) if message.is_follow_up else _incident(message)


def _incident(message: Message) -> blocks.Payload:
    return blocks.incident(
        message.findings,
        len(message.parts),
        is_digest=message.is_digest,
        caveat=message.caveat,
        home=message.home,
    )


def _by_bot(client: WebClient, channel: str, message: Message, now: float) -> Thread:
    if message.thread:
        try:
            return _continue(client, message.thread, message, now)
        except _ThreadGone:
            pass
    posted = _call(client.chat_postMessage, channel=channel, **_incident(message), **_AS_TEXT)
    return Thread(
        id=thread_id(message.group, now, posted["ts"]),
        channel=posted["channel"],  # An edit takes only the channel's id, and the settings may hold its name.
        ts=posted["ts"],
        findings=_to_keep(message.findings),
        total=len(message.parts),
        is_digest=message.is_digest,
        last_joined=now,
    )


def _continue(client: WebClient, before: Thread, message: Message, now: float) -> Thread:
    """Edit first: if the reply then fails, doing both again repeats nothing that anyone sees."""
    known = {finding.id: finding for finding in before.findings}
    joining = [] if message.is_follow_up else [f for f in message.findings if f.id not in known]
    findings = _to_keep([*(known | {finding.id: finding for finding in message.findings}).values()])
    total, last_joined = before.total + len(joining), now if joining else before.last_joined
    payload = blocks.incident(findings, total, is_digest=before.is_digest, home=message.home)
    _call(client.chat_update, channel=before.channel, ts=before.ts, parse="none", **payload)
    # Neither an edit nor a plain reply notifies the channel.
    is_urgent = bool(_critical(message.findings) - _critical(before.findings))
    if message.is_follow_up or is_urgent:
        reply = _news(message) | {"thread_ts": before.ts, "reply_broadcast": is_urgent}
        _call(client.chat_postMessage, channel=before.channel, **reply, **_AS_TEXT)
    return replace(before, findings=findings, total=total, last_joined=last_joined)


def _critical(findings: Sequence[Finding]) -> set[str]:
    return {f.id for f in findings if f.status is Status.OPEN and f.severity is Severity.CRITICAL}


def _to_keep(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings, cut to what a message can show, so that the thread's row stays under 400 KB."""
    return tuple(
        replace(
            finding,
            affected=finding.affected[:3],
            evidence=tuple(replace(call, error=None) for call in finding.evidence[:3]),
            paths=(),
            title=finding.title[:1001],
            impact=finding.impact[:1001],
            fix=finding.fix[:4000] + finding.fix[4000:].partition("\n")[0],
        )
        for finding in wording.worst_first(findings)[: blocks.LISTED]
    )


def _call(method: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return method(**arguments)
    except SlackApiError as error:
        response = error.response
        code = str(response.data.get("error")) if isinstance(response.data, dict) else ""
        # Slack has many lasting reasons to refuse an edit or a reply, such as message_not_found and
        # restricted_action_non_threadable_channel. Retrying one would block every later alert.
        is_lasting = response.status_code == 200 and code not in {"", *_TEMPORARY, *_ABOUT_THE_MESSAGE}
        if is_lasting and ("ts" in arguments or "thread_ts" in arguments):
            raise _ThreadGone("the earlier message cannot be continued") from None
        raise _refusal(response.status_code, code, response.headers) from None


def _refusal(status: int, body: str, headers: Mapping[str, Any]) -> Undelivered:
    code = body.strip() if re.fullmatch(r"[a-z_]{1,50}", body.strip()) else ""
    why = " ".join(filter(None, ("Slack answered", str(status) if status != 200 or not code else "", code)))
    if status == 413 or code in _ABOUT_THE_MESSAGE:
        return Rejected(why)
    return Down(why, web.retry_after(headers.items()))

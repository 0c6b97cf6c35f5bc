"""The SNS topic: JSON for programs, prose for e-mail, and attributes to filter on."""

import json
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from guardian.alerts import wording
from guardian.alerts.messages import Down, Message, Pace, Rejected, error_code
from guardian.aws.failures import is_transient
from guardian.model.arns import Arn
from guardian.model.drills import is_drill
from guardian.model.findings import Finding, report
from guardian.store.codec import encode

_ROOM = 256 * 1024 - 4096
"""SNS's limit, less room for the subject and the attributes."""
_LISTED = 100
_ABOUT_THE_MESSAGE = {
    "InvalidParameter",
    "ParameterValueInvalid",
    "InvalidParameterValue",
    "ValidationException",
}

Content = tuple[object, str]
"""The JSON value for programs, and the prose for e-mail."""


class SnsDestination:
    pace = Pace()

    def __init__(self, topic_arn: str, client: Callable[[str], Any], *, email_text: bool = True) -> None:
        self._topic_arn, self._client, self._email_text = topic_arn, client, email_text

    def has_audience(self) -> bool:
        """SNS drops what is published before a subscription is confirmed."""
        try:
            reply = self._sns().list_subscriptions_by_topic(TopicArn=self._topic_arn)
            confirmed = (each["SubscriptionArn"].startswith("arn:") for each in reply["Subscriptions"])
            return any(confirmed) or "NextToken" in reply
        except Exception as error:
            # Another account's topic may not show its subscribers, and then it is taken to have some.
            return not is_transient(error_code(error))

    def _sns(self) -> Any:
        return self._client(Arn.parse(self._topic_arn).region)

    def send(self, message: Message, now: float) -> None:
        request = self._digest(message) if message.is_digest else self._finding(message)
        if self._email_text:
            request["MessageStructure"] = "json"
        try:
            self._sns().publish(TopicArn=self._topic_arn, **request)
        except Exception as error:
            code = error_code(error)
            raise (Rejected if code in _ABOUT_THE_MESSAGE else Down)(f"sns:Publish failed: {code}") from None

    def _finding(self, message: Message) -> dict[str, Any]:
        unsent, finding = message.parts[0], message.findings[0]
        text = wording.plain(finding, message.home)
        # Only evidence can be so long, and `evidence_total` says that there is more of it.
        body = self._most_that_fits(
            len(finding.evidence), lambda kept: (replace(finding, evidence=finding.evidence[:kept]), text)
        )
        kind = "test" if unsent.is_sample else "drill" if is_drill(finding) else "finding"
        attributes = _attributes(finding, kind=kind, rule=finding.rule, change=unsent.change)
        return {"Subject": _subject(wording.headline(finding)), "Message": body, **attributes}

    def _digest(self, message: Message) -> dict[str, Any]:
        ranked = wording.worst_first(message.findings)
        title = wording.digest_headline(len(ranked))
        command = partial(wording.command, message.home)
        lines = [f"{wording.headline(f)[:300]}\n  {command('show', f.id)}" for f in ranked[:_LISTED]]
        if len(ranked) > _LISTED:
            lines.append(f"and {len(ranked) - _LISTED:,} more: {command('findings')}")
        text = "\n\n".join([f"{title}\n{wording.tally(ranked)}\n{message.caveat}".rstrip(), *lines])
        whole = report(ranked)

        def first(kept: int) -> Content:
            cut = {
                "omitted": len(ranked) - kept,
                "note": f"Cut to fit SNS. `{command('findings')}` lists them all.",
            }
            summary = whole["summary"] | (cut if kept < len(ranked) else {})
            summary |= {"unfinished": message.caveat} if message.caveat else {}
            return {"findings": ranked[:kept], "summary": summary}, text

        attributes = _attributes(
            ranked[0], kind="digest", rule=sorted({f.rule for f in ranked}), change="opened"
        )
        return {"Subject": _subject(title), "Message": self._most_that_fits(len(ranked), first), **attributes}

    def _most_that_fits(self, most: int, content: Callable[[int], Content]) -> str:
        def message(kept: int) -> str:
            value, text = content(kept)
            return encode({"default": encode(value), "email": text}) if self._email_text else encode(value)

        if len((whole := message(most)).encode()) <= _ROOM:
            return whole
        fitting = bisect_right(range(most), _ROOM, key=lambda kept: len(message(kept).encode()))
        return message(max(fitting - 1, 0))


def _attributes(finding: Finding, **own: str | list[str]) -> dict[str, Any]:
    shared = {
        "severity": finding.severity,
        "status": finding.status,
        "account": finding.account,
        "region": finding.region,
    }
    return {
        "MessageAttributes": {
            name: {"DataType": "String.Array", "StringValue": json.dumps(value)}
            if isinstance(value, list)
            else {"DataType": "String", "StringValue": str(value)}
            for name, value in (shared | own).items()
            if value
        }
    }


def _subject(title: str) -> str:
    """Under 100 characters, on one line, and printable ASCII."""
    folded = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    words = "".join(letter if letter.isprintable() else " " for letter in folded).split()
    subject = " ".join(["[Guardian]", *words])
    return subject if len(subject) < 100 else subject[:96] + "..."

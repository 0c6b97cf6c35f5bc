"""Stops asking for what AWS keeps refusing."""

from collections import Counter
from typing import Any

from guardian.aws.failures import is_transient
from guardian.model.errors import AwsError
from guardian.model.reading import Aws

_ENOUGH = 2


class Sparing:
    """For one short run. Once a call has been throttled or has timed out twice running, it fails at once.

    A refused call takes seconds, with its retries and its pacing. Three hundred harms that each waited for
    theirs would not even be alerted as unconfirmed, and would use up the quota that their repair needs.
    """

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._refusals: Counter[tuple[str, str, str]] = Counter()
        self._last: dict[tuple[str, str, str], AwsError] = {}
        self.page_tokens = getattr(aws, "page_tokens", None)

    @property
    def account(self) -> str:
        return self._aws.account

    def call(self, service: str, region: str, operation: str, /, **params: Any) -> dict[str, Any]:
        which = service, region, operation
        if (refusals := self._refusals.pop(which, 0)) >= _ENOUGH:
            self._refusals[which] = refusals
            raise self._last[which].with_traceback(None)
        try:
            return self._aws.call(*which, **params)
        except AwsError as error:
            if is_transient(error.code):
                self._refusals[which], self._last[which] = refusals + 1, error
            raise

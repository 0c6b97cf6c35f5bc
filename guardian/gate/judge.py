"""What the proxy asks of whoever decides."""

from typing import Protocol

from msgspec import Struct

from guardian.model.calls import Call

REFUSED = "GuardianRefused"
STILL_HOLDING = "GuardianStillHolding"
NOT_SENT = "GuardianNotSent"
"""The `error` of a call that was allowed, but never sent."""
NO_REPLY = "GuardianNoReply"
"""The `error` of a call that was sent and got no reply, so it may have run."""


class SignedCall(Call, frozen=True, kw_only=True):
    """A call as it crosses the gate. The wire names no account, so `account` is empty."""

    access_key_id: str | None = None
    user_agent: str = ""


class Refusal(Struct, frozen=True):
    message: str


class Resend(Struct, frozen=True):
    """Let the call pass, and send it again while IAM denies it, since its hold has only just been lifted."""

    seconds: float


CallVerdict = Refusal | Resend | None


class Judge(Protocol):
    """Every method runs on the proxy's event loop, so slow work belongs in a thread."""

    def wants(self, service: str, operation: str) -> bool:
        """Should `before` and `after` see this operation? Others are relayed as they come."""

    def note_region(self, service: str, region: str) -> None:
        """The command called a guarded service in this region. Said once for each pair."""

    def note_account(self, access_key_id: str, account: str) -> None:
        """STS said whose key this is. Said before the command can learn the same."""

    async def before(self, call: SignedCall) -> CallVerdict:
        """Decide, taking as long as needed. Cancelled if the client hangs up, or must sign the call anew.

        An exception is logged and lets the call pass, so a judge must catch its own for a dangerous call.
        """

    async def after(self, call: SignedCall) -> None:
        """Learn the outcome before the client does: once for each call that `before` let pass.

        `id` is the same, `at` is when the call left, and `error` may be NOT_SENT or NO_REPLY.
        """

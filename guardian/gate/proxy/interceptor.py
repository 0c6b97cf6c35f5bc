"""Requests on an opened connection: those that the judge wants are held, and the rest relayed."""

import asyncio
import logging
import math
import re
import time
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import h11
from msgspec.structs import replace

from guardian.gate.judge import (
    NO_REPLY,
    NOT_SENT,
    REFUSED,
    STILL_HOLDING,
    CallVerdict,
    Judge,
    Refusal,
    SignedCall,
)
from guardian.gate.proxy.peer import Client, ClientGone, ConnectionLost, to_the_end
from guardian.gate.proxy.relay import Relay
from guardian.gate.proxy.routes import UpstreamRoute
from guardian.gate.proxy.upstream import Dialer, Upstream
from guardian.gate.wire import calls
from guardian.gate.wire.apis import Api
from guardian.gate.wire.messages import Malformed, Reply, Request, by_name
from guardian.gate.wire.refusals import error_reply
from guardian.gate.wire.signing import scope_of, signed_at

log = logging.getLogger("guardian.gate")

REPLY_GRACE_SECONDS = 5.0
"""A call that has left runs whether or not its client stays, so its outcome is worth a short wait."""
RESEND_SECONDS = 1.0
SIGNATURE_SECONDS = 240
"""AWS rejects a signature after five minutes. The last one is for connecting, and for a `Resend`."""
BOTOCORE_SECONDS = 55
"""boto3 and the AWS CLI give up on a reply after a minute."""
_SHORTEST_HOLD = 1.0


class Interceptor:
    """What the connections of one run share."""

    def __init__(self, judge: Judge, apis: Sequence[Api], guarded: frozenset[str], dialer: Dialer) -> None:
        self.judge = judge
        self.apis = apis
        self.guarded = guarded
        self.dialer = dialer
        self.has_seen_aws = False
        self._regions: set[tuple[str, str]] = set()
        self._warnings: set[str] = set()

    async def serve(self, client: Client, route: UpstreamRoute) -> None:
        relay = Relay(client, self.dialer, route.upstream)
        try:
            while head := await client.receive_request():
                self.has_seen_aws = True
                await _Exchange(self, client, relay, route, head).run()
                if not client.start_next_exchange():
                    break
        finally:
            relay.close()

    def note_region(self, service: str, region: str) -> None:
        if region and service in self.guarded and (service, region) not in self._regions:
            self._regions.add((service, region))
            with logging_faults("noting a region"):
                self.judge.note_region(service, region)

    def unreachable(self, target: object, reason: ConnectionLost, protocol: str = "") -> Reply:
        message = f"The gate got no reply from {target}: {reason}."
        self.warn(message)
        return error_reply(protocol, 502, "GuardianBadGateway", message)

    def warn(self, message: str) -> None:
        if message not in self._warnings:  # Clients retry.
            self._warnings.add(message)
            log.warning(message)


class _Exchange:
    def __init__(
        self, shared: Interceptor, client: Client, relay: Relay, route: UpstreamRoute, head: h11.Request
    ):
        self._shared = shared
        self._judge = shared.judge
        self._client = client
        self._relay = relay
        self._route = route
        self._head = head
        self._request = _read_head(head, route)
        self._scope = scope_of(self._request.headers.get("authorization", ""), self._request.query)
        self._signer = self._scope.access_key_id if self._scope else None
        self._region = (self._scope and self._scope.region) or route.region
        signed_for = [api for api in shared.apis if self._scope is None or api.service == self._scope.service]
        self._apis: Sequence[Api] = signed_for if route.apis is None else route.apis
        self._body: IO[bytes] | None = None
        self._outcome: SignedCall | None = None

    async def run(self) -> None:
        protocol = self._apis[0].protocol_of(self._request) if self._apis else ""
        try:
            await self._dispatch()
        except Malformed as reason:
            await self._client.answer(bad_request(reason, protocol))
        except ConnectionLost as reason:
            await self._client.answer(self._shared.unreachable(self._route.upstream, reason, protocol))
        finally:
            if self._body:
                self._body.close()

    async def _dispatch(self) -> None:
        operation = await self._identify()
        if operation is None:
            return await self._relay.stream(self._head, self._body)
        service = operation.api.service
        self._shared.note_region(service, self._region)
        if service in self._shared.guarded and self._judge.wants(service, operation.name):
            return await self._hold(operation)
        if calls.reveals_account(operation):
            body = await self._whole_body()
            response, reply = await self._relay.fetch(await self._relay.connect(), self._head, body)
            self._note_account(operation, reply)
            return await self._relay.deliver(response, reply)
        return await self._relay.stream(self._head, self._body)

    async def _identify(self) -> calls.Operation | None:
        request = self._request
        if operation := calls.operation_in_head(self._apis, request):
            return operation
        # With neither host nor signature to go by, this may be anyone's upload.
        is_anonymous = self._route.apis is None and self._scope is None
        if is_anonymous and "x-www-form-urlencoded" not in request.headers.get("content-type", ""):
            return None
        if calls.is_named_in_body(self._apis, request):
            return calls.operation_in_body(self._apis, request, (await self._whole_body()).read())
        return None

    async def _whole_body(self) -> IO[bytes]:
        """Nothing is awaited between reading it and parsing it, so one upload at a time is in memory."""
        if self._body is None:
            self._body = await self._client.spool_body()
        self._body.seek(0)
        return self._body

    async def _hold(self, operation: calls.Operation) -> None:
        call = SignedCall(
            id=str(uuid.uuid4()),
            request=calls.parameters(operation, self._request, (await self._whole_body()).read()),
            at=time.time(),
            service=operation.api.service,
            name=operation.name,
            account="",
            region=operation.api.recorded_region(self._region),
            access_key_id=self._signer,
            user_agent=self._request.headers.get("user-agent", ""),
        )
        try:
            try:
                verdict = await self._client.while_connected(self._ask(call))
            except TimeoutError:
                return await self._client.answer(_send_again(operation))
            if isinstance(verdict, Refusal):
                refusal = error_reply(operation.protocol, 400, REFUSED, verdict.message)
                return await self._client.answer(refusal)
            response, reply = await self._send(operation, call, verdict.seconds if verdict else 0)
        finally:
            if self._outcome is not None:
                with logging_faults(f"recording {call.service}:{call.name}"):
                    await to_the_end(self._judge.after(self._outcome))
        return await self._relay.deliver(response, reply)

    async def _ask(self, call: SignedCall) -> CallVerdict:
        """Raises TimeoutError if the client must send the call again, with a new signature."""
        verdict = None
        async with asyncio.timeout(_longest_hold(self._request)):
            with logging_faults(f"judging {call.service}:{call.name}, so the call passes unchecked"):
                verdict = await self._judge.before(call)
        if isinstance(verdict, Refusal):
            return verdict
        # Set in the same step as the verdict, so that no cancellation can come between them.
        self._outcome = replace(call, error=NOT_SENT, message="The call was not sent.")
        return verdict

    async def _send(
        self, operation: calls.Operation, call: SignedCall, resend_for: float
    ) -> tuple[h11.Response, Reply]:
        until = time.monotonic() + resend_for
        while True:
            upstream = await self._client.while_connected(self._relay.connect())
            forwarding = self._forward(upstream, operation, call)
            answer = await self._client.while_connected(forwarding, REPLY_GRACE_SECONDS)
            error = self._outcome.error if self._outcome else None
            if not (error and error.startswith("AccessDenied") and time.monotonic() < until):
                return answer
            await self._client.while_connected(asyncio.sleep(RESEND_SECONDS))

    async def _forward(
        self, upstream: Upstream, operation: calls.Operation, call: SignedCall
    ) -> tuple[h11.Response, Reply]:
        if self._client.is_gone:
            raise ClientGone
        call = replace(call, at=time.time())
        self._outcome = replace(call, error=NO_REPLY, message="The call was sent, and no reply came.")
        response, reply = await self._relay.fetch(upstream, self._head, await self._whole_body())
        if reply.status < 300:
            self._outcome = replace(call, response=calls.elements(operation, reply))
            self._note_account(operation, reply)
        else:
            error, message = calls.failure(reply)
            self._outcome = replace(call, error=error, message=message)
        return response, reply

    def _note_account(self, operation: calls.Operation, reply: Reply) -> None:
        if calls.reveals_account(operation) and (
            found := calls.account_revealed(operation, self._signer, reply)
        ):
            with logging_faults("noting an account"):
                self._judge.note_account(*found)


def _longest_hold(request: Request) -> float:
    now = time.time()
    age = max(0, now - (signed_at(request.headers) or now))
    is_botocore = re.search("botocore|aws-cli", request.headers.get("user-agent", ""), re.IGNORECASE)
    return max(_SHORTEST_HOLD, min(SIGNATURE_SECONDS - age, BOTOCORE_SECONDS if is_botocore else math.inf))


def _send_again(operation: calls.Operation) -> Reply:
    """Every AWS SDK retries a 503."""
    message = (
        f"Guardian is still holding {operation.name}, and has not sent it. Send it again. "
        "If the client has run out of retries, give it more with AWS_MAX_ATTEMPTS."
    )
    return error_reply(operation.protocol, 503, STILL_HOLDING, message)


def bad_request(reason: Malformed, protocol: str = "") -> Reply:
    return error_reply(protocol, 400, "GuardianBadRequest", f"The gate cannot read this request: {reason}.")


@contextmanager
def logging_faults(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error("The gate failed while %s: %s", doing, fault_of(error))


def fault_of(error: Exception) -> str:
    """Its type and place. Its text might quote a request."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"


def _read_head(head: h11.Request, route: UpstreamRoute) -> Request:
    headers = by_name(head.headers)
    if not head.target.startswith(b"/") or head.method == b"CONNECT" or "host" not in headers:
        raise Malformed("it needs a path and a Host header")
    if "content-length" in headers and "transfer-encoding" in headers:
        raise Malformed("it has both Content-Length and Transfer-Encoding")
    path, _, query = head.target.decode().partition("?")
    return Request(
        method=head.method.decode(), path=path.removeprefix(route.base_path), query=query, headers=headers
    )

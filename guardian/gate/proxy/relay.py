"""Carrying requests to one upstream, and its replies back."""

import asyncio
from typing import IO

import h11

from guardian.gate.proxy.addresses import Address
from guardian.gate.proxy.peer import CHUNK, CONTINUE, Client, ConnectionLost
from guardian.gate.proxy.upstream import Dialer, Streams, Upstream
from guardian.gate.wire.messages import Reply, by_name

_ABOUT_THE_CONNECTION = (b"connection", b"keep-alive")


class Relay:
    """Each client connection has its own upstream connection, so the client's pool is the only pool."""

    def __init__(self, client: Client, dialer: Dialer, target: Address) -> None:
        self._client = client
        self._dialer = dialer
        self._target = target
        self._upstream: Upstream | None = None

    async def connect(self) -> Upstream:
        if self._upstream is None or self._upstream.is_gone or not self._upstream.start_next_exchange():
            self.close()
            self._upstream = await self._dialer.open(self._target)
        return self._upstream

    def close(self) -> None:
        if self._upstream:
            self._upstream.writer.transport.abort()
            self._upstream = None

    async def stream(self, head: h11.Request, body: IO[bytes] | None) -> None:
        """Relay an exchange as it comes. `body` is None unless it has been read already."""
        upstream = await self.connect()
        if body is not None:
            await upstream.send_whole(upstream.addressed(head), body)
            await self._stream_reply(upstream, pass_interim=False)
            return
        await upstream.send(upstream.addressed(head))
        # Both ways at once: the upstream may ask for the body, or reject it before its end.
        sending = asyncio.create_task(self._stream_request(upstream))
        try:
            await self._stream_reply(upstream, pass_interim=self._client.http.their_http_version != b"1.0")
        finally:
            sending.cancel()
            (outcome,) = await asyncio.gather(sending, return_exceptions=True)
            if isinstance(outcome, Exception):
                raise outcome

    async def fetch(
        self, upstream: Upstream, head: h11.Request, body: IO[bytes]
    ) -> tuple[h11.Response, Reply]:
        """Send a request and hold its reply, for `deliver`."""
        await upstream.send_whole(upstream.addressed(head), body)
        response = await self._receive_response(upstream, pass_interim=False)
        content = await upstream.receive_body()
        return response, Reply(status=response.status_code, headers=by_name(response.headers), body=content)

    async def deliver(self, response: h11.Response, reply: Reply) -> None:
        await self._client.send(response, h11.Data(reply.body), h11.EndOfMessage())

    async def _stream_request(self, upstream: Upstream) -> None:
        try:
            await self._client.stream_body_to(upstream)
        except ConnectionLost:
            pass  # The upstream stopped listening, and its reply may say why.
        except Exception:
            self.close()  # The body will never end, so no reply is coming.
            raise

    async def _stream_reply(self, upstream: Upstream, pass_interim: bool) -> None:
        await self._client.send(await self._receive_response(upstream, pass_interim))
        await upstream.stream_body_to(self._client)

    async def _receive_response(self, upstream: Upstream, pass_interim: bool) -> h11.Response:
        while isinstance(head := await upstream.receive(), h11.InformationalResponse):
            if head.status_code == 100 and pass_interim:
                await self._client.send(CONTINUE)
        if not isinstance(head, h11.Response):
            raise ConnectionLost("it sent no HTTP reply")
        headers = [pair for pair in head.headers.raw_items() if pair[0].lower() not in _ABOUT_THE_CONNECTION]
        return h11.Response(status_code=head.status_code, reason=head.reason, headers=headers)


async def splice(client: Streams, upstream: Streams) -> None:
    """Copy bytes both ways until both sides have finished."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while not writer.is_closing() and (data := await reader.read(CHUNK)):
                writer.write(data)
                await writer.drain()
            if writer.can_write_eof():
                writer.write_eof()
                return
        except OSError:
            pass
        writer.close()

    await asyncio.gather(copy(client[0], upstream[1]), copy(upstream[0], client[1]))

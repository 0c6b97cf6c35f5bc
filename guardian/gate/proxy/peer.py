"""One end of an HTTP/1.1 connection: h11's state, on asyncio's streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import ExitStack, suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

import h11

from guardian.gate.wire.messages import MAX_BODY, Malformed, Reply

CHUNK = 256 * 1024
CONTINUE = h11.InformationalResponse(status_code=100, reason=b"Continue", headers=[])
_MAX_HEAD = 128 * 1024
_MAX_IN_MEMORY = 2**20
_LINGER_SECONDS = 1

_Result = TypeVar("_Result")


class ConnectionLost(Exception):
    """A connection could not be made, or broke. The text is safe to show."""


class Peer:
    """A subclass names its own `lost` and `garbled`, so that a caller can tell which side failed."""

    lost: type[Exception] = ConnectionLost
    garbled: type[Exception] = ConnectionLost

    def __init__(self, role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http = h11.Connection(role, _MAX_HEAD)
        self.reader = reader
        self.writer = writer

    @property
    def is_gone(self) -> bool:
        return self.reader.at_eof() or self.writer.is_closing()

    async def receive(self) -> Any:
        try:
            while (event := self.http.next_event()) is h11.NEED_DATA:
                self.http.receive_data(await self.reader.read(CHUNK))
        except h11.RemoteProtocolError:
            # h11's own text quotes the offending line, which may hold a credential.
            raise self.garbled("the message is cut short, or is not HTTP/1.1") from None
        except OSError as error:
            raise self.lost(describe(error)) from None
        return event

    async def receive_body(self) -> bytes:
        return b"".join([piece async for piece in self._pieces()])

    async def _pieces(self) -> AsyncIterator[bytes]:
        size = 0
        while isinstance(event := await self.receive(), h11.Data):
            if (size := size + len(event.data)) > MAX_BODY:
                raise self.garbled(f"the body is over {MAX_BODY >> 20} MiB")
            yield event.data

    async def send(self, *events: h11.Event) -> None:
        if self.writer.is_closing():
            raise self.lost("the connection was closed")
        try:
            self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
            await self.writer.drain()
        except OSError as error:
            raise self.lost(describe(error)) from None

    async def send_whole(self, head: h11.Request, body: IO[bytes]) -> None:
        body.seek(0)
        events: list[h11.Event] = [head]
        while len(piece := body.read(CHUNK)) == CHUNK:
            await self.send(*events, h11.Data(piece))
            events = []
        await self.send(*events, h11.Data(piece), h11.EndOfMessage())

    async def stream_body_to(self, other: "Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(event if other.http.their_http_version != b"1.0" else h11.EndOfMessage())

    def start_next_exchange(self) -> bool:
        """False if the connection cannot carry another."""
        if self.http.our_state is not h11.DONE or self.http.their_state is not h11.DONE:
            return False
        self.http.start_next_cycle()
        return True


class ClientGone(Exception):
    """Nobody is left to answer."""


class Client(Peer):
    lost = ClientGone
    garbled = Malformed

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(h11.SERVER, reader, writer)
        self._method = b""
        self.keeps_alive = True

    def start_over(self) -> None:
        """Expect a new conversation, inside the TLS that a CONNECT has begun."""
        self.http = h11.Connection(h11.SERVER, _MAX_HEAD)

    async def receive_request(self) -> h11.Request | None:
        self._method = b""
        head = await self.receive()
        if not isinstance(head, h11.Request):
            return None
        self._method = head.method
        return head

    async def spool_body(self) -> IO[bytes]:
        """A function's code, which comes inside its JSON, waits in a file that has no name."""
        if self.http.they_are_waiting_for_100_continue:
            await self.send(CONTINUE)
        with ExitStack() as on_failure:
            body = on_failure.enter_context(SpooledTemporaryFile(_MAX_IN_MEMORY))
            try:
                async for piece in self._pieces():
                    body.write(piece)
            except OSError as error:
                raise Malformed(f"its body does not fit in TMPDIR ({describe(error)})") from None
            on_failure.pop_all()
        return body

    async def send(self, *events: h11.Event) -> None:
        await super().send(*(events if self.keeps_alive else map(_as_the_last, events)))

    async def answer(self, reply: Reply) -> None:
        """Send a reply of the gate's own, unless another has begun."""
        if self.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            return
        headers = [*reply.headers.items(), ("content-length", str(len(reply.body)))]
        if self.http.their_state is not h11.DONE:
            headers.append(("connection", "close"))
        head = h11.Response(status_code=reply.status, reason=HTTPStatus(reply.status).phrase, headers=headers)
        body = [] if self._method == b"HEAD" else [h11.Data(reply.body)]
        await self.send(head, *body, h11.EndOfMessage())

    async def linger(self) -> None:
        """Closing on unread bytes resets the connection, and the client may lose the reply."""
        with suppress(OSError):
            if self.writer.can_write_eof():
                self.writer.write_eof()
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self.reader.read(CHUNK):
                    pass

    async def while_connected(self, work: Coroutine[Any, Any, _Result], grace: float = 0) -> _Result:
        """Run `work`. If the client hangs up or the gate closes, cancel it after `grace` seconds."""
        task = asyncio.create_task(work)
        hang_up = asyncio.create_task(self._hang_up())
        try:
            await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hang_up.cancel()
            deadline = asyncio.get_running_loop().call_later(grace, task.cancel)
            await to_the_end(asyncio.gather(task, hang_up, return_exceptions=True))
            deadline.cancel()
        if task.cancelled():
            raise ClientGone
        return task.result()

    async def _hang_up(self) -> None:
        with suppress(OSError):
            # Pipelined requests wait their turn in h11's buffer.
            while len(self.http.trailing_data[0]) < MAX_BODY and (early := await self.reader.read(CHUNK)):
                self.http.receive_data(early)


def _as_the_last(event: h11.Event) -> h11.Event:
    if not isinstance(event, h11.Response):
        return event
    headers = [*event.headers.raw_items(), (b"connection", b"close")]
    return h11.Response(status_code=event.status_code, reason=event.reason, headers=headers)


async def to_the_end(work: Awaitable[object]) -> None:
    """Await `work`. A cancellation takes effect only once it has finished."""
    future = asyncio.ensure_future(work)
    try:
        await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


def describe(error: OSError) -> str:
    return getattr(error, "verify_message", None) or error.strerror or str(error) or type(error).__name__

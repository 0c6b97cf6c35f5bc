"""The gate's listeners: a proxy, and a local listener for each endpoint that clients would not proxy."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Self
from weakref import WeakSet

import h11

from guardian.gate.judge import Judge
from guardian.gate.proxy.addresses import LOOPBACK, Address, UserProxies
from guardian.gate.proxy.admission import is_own_user, make_room
from guardian.gate.proxy.authority import Authority
from guardian.gate.proxy.interceptor import Interceptor, bad_request, logging_faults
from guardian.gate.proxy.peer import CHUNK, Client, ClientGone, ConnectionLost
from guardian.gate.proxy.relay import splice
from guardian.gate.proxy.routes import ENDPOINT, S3_ENDPOINT, Routes, UpstreamRoute
from guardian.gate.proxy.trust import trusted_roots, verifying_context
from guardian.gate.proxy.upstream import Dialer
from guardian.gate.wire.apis import aws_domains, is_within, load_apis
from guardian.gate.wire.messages import Malformed
from guardian.gate.wire.refusals import error_reply

_ESTABLISHED = h11.Response(status_code=200, reason=b"Connection established", headers=[])
_BACKLOG = 1024
_ROOMY = 300
"""With room for fewer connections, none is kept open: idle ones would keep the rest waiting."""
_OTHER_USER = "The gate serves only the user who runs it, and has turned away another user's connection."

_Handler = Callable[[Client], Awaitable[None]]


class Proxy:
    """Listens inside `async with`. `environ` is the user's own, before the gate changes it."""

    def __init__(self, judge: Judge, services: Iterable[str], environ: Mapping[str, str]) -> None:
        guarded = load_apis(services)
        # STS is opened too, to learn which account each key belongs to.
        apis = tuple(dict.fromkeys((*guarded, *load_apis(["sts"]))))
        roots = trusted_roots(environ)
        self.user_proxies = UserProxies(environ)
        self._dialer = Dialer(self.user_proxies, verifying_context(roots, environ))
        self._interceptor = Interceptor(judge, apis, frozenset(api.service for api in guarded), self._dialer)
        self._authority = Authority()
        room = make_room()
        self._room, self._keeps_alive = asyncio.Semaphore(room), room >= _ROOMY
        self._listeners: dict[socket.socket, asyncio.Task[None]] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._transports: WeakSet[asyncio.WriteTransport] = WeakSet()
        self.routes = Routes(apis, environ)
        for route in self.routes.endpoints.values():
            self.user_proxies.choose(route.upstream)  # One that is of no use fails now, and not in mid-run.
        self.bundle = self._authority.certificate + roots
        """Every certificate that a client of this proxy should trust, as PEM."""
        self.url = ""
        self.endpoint_urls: dict[str, str] = {}
        """The new value of each endpoint variable that has to change."""
        self._environ = environ

    @property
    def has_seen_aws(self) -> bool:
        """Has any client called AWS through this proxy, guarded service or not?"""
        return self._interceptor.has_seen_aws

    async def __aenter__(self) -> Self:
        self.url = self._listen(self._serve_connect)
        urls = {}
        for variable, route in self.routes.endpoints.items():
            # Any other endpoint keeps its name, which is signed, and arrives by CONNECT.
            if not route.can_be_proxied:
                if route not in urls:
                    urls[route] = self._listen(partial(self._serve, route=route))
                self.endpoint_urls[variable] = urls[route] + route.base_path
        # Terraform saves its state to S3, and must be able to if the gate is killed.
        variable = S3_ENDPOINT if S3_ENDPOINT in self.routes.endpoints else ENDPOINT
        if variable in self.endpoint_urls:
            self.endpoint_urls[S3_ENDPOINT] = self._environ[variable]
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [*self._listeners.values(), *self._connections]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for listener in self._listeners:
            listener.close()
        # TLS would wait for a goodbye from clients that have exited.
        for transport in list(self._transports):
            transport.abort()
        await asyncio.sleep(0)

    def _listen(self, handler: _Handler) -> str:
        listener = socket.create_server((LOOPBACK, 0), backlog=_BACKLOG)
        listener.setblocking(False)
        self._listeners[listener] = asyncio.create_task(self._accept(listener, handler))
        return f"http://{LOOPBACK}:{listener.getsockname()[1]}"

    async def _accept(self, listener: socket.socket, handler: _Handler) -> None:
        """A client for which there is no room waits in the kernel's backlog, where it costs no file."""
        loop, port = asyncio.get_running_loop(), listener.getsockname()[1]

        def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            admit = partial(self._admit, handler, address, port)
            connection = asyncio.create_task(_attend(Client(reader, writer), admit))
            self._connections.add(connection)
            self._transports.add(writer.transport)
            connection.add_done_callback(self._connections.discard)
            connection.add_done_callback(lambda _: writer.close())
            connection.add_done_callback(lambda _: self._room.release())

        while True:
            await self._room.acquire()
            try:
                accepted, address = await loop.sock_accept(listener)
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                protocol = partial(asyncio.StreamReaderProtocol, asyncio.StreamReader(CHUNK), attend)
                await loop.connect_accepted_socket(protocol, accepted)
            except OSError:  # The client has left, or the gate's own reads have taken the last file.
                self._room.release()
                await asyncio.sleep(0.1)

    async def _admit(self, handler: _Handler, address: tuple[str, int], port: int, client: Client) -> None:
        if await asyncio.to_thread(is_own_user, address, port):
            await handler(client)
        elif not client.is_gone:  # Go's SDK dials spare connections, and drops them unused.
            self._interceptor.warn(_OTHER_USER)
            await client.answer(error_reply("", 403, "GuardianOtherUser", _OTHER_USER))
            await client.linger()

    async def _serve(self, client: Client, route: UpstreamRoute) -> None:
        client.keeps_alive = self._keeps_alive
        await self._interceptor.serve(client, route)

    async def _serve_connect(self, client: Client) -> None:
        head = await client.receive_request()
        if head is None:
            return
        target = _target_of(head)
        await client.receive_body()
        route = self.routes.opened(target)
        if route is None:
            await self._tunnel(client, target)
            return
        context = self._authority.context_for(target.host)
        await client.send(_ESTABLISHED)
        try:
            await client.writer.start_tls(context)
        except OSError as error:
            # Go's SDK dials spare connections, and drops them in mid-handshake when it exits.
            if isinstance(error, ssl.SSLError) or not self.has_seen_aws:
                self._interceptor.warn(
                    f"A client broke off TLS with the gate for {target.host}. If it has a CA bundle of its "
                    "own, have it use the file that AWS_CA_BUNDLE names."
                )
            raise ClientGone from None
        client.start_over()
        await self._serve(client, route)

    async def _tunnel(self, client: Client, target: Address) -> None:
        self._interceptor.has_seen_aws |= any(is_within(target.host, domain) for domain in aws_domains())
        try:
            reader, writer = await self._dialer.tunnel(target)
        except ConnectionLost as reason:
            await client.answer(self._interceptor.unreachable(target, reason))
            return
        with closing(writer):
            await client.send(_ESTABLISHED)
            writer.write(client.http.trailing_data[0])
            await splice((client.reader, client.writer), (reader, writer))


async def _attend(client: Client, handler: _Handler) -> None:
    with logging_faults("serving a connection"), suppress(ClientGone):
        try:
            await handler(client)
        except Malformed as reason:
            await client.answer(bad_request(reason))
        if client.http.their_state in (h11.SEND_BODY, h11.ERROR):
            await client.linger()


def _target_of(head: h11.Request) -> Address:
    if head.method != b"CONNECT":
        raise Malformed("this is a proxy for HTTPS, and takes only CONNECT")
    authority = head.target.decode()
    with suppress(ValueError):
        if authority.rpartition(":")[2].isdecimal() and not set(authority) & set("/@?#"):
            return Address.parse(f"https://{authority}")
    raise Malformed("CONNECT needs a host and a port")

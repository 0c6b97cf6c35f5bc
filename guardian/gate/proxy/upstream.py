"""Connections out of the gate, direct or through the user's own proxy."""

import asyncio
import ssl

import h11

from guardian.gate.proxy.addresses import Address, UserProxies, UserProxy
from guardian.gate.proxy.peer import CHUNK, ConnectionLost, Peer, describe

_CONNECT_SECONDS = 30

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Upstream(Peer):
    def __init__(self, streams: Streams, target: Address, plain_proxy: UserProxy | None) -> None:
        super().__init__(h11.CLIENT, *streams)
        self._target = target
        self._plain_proxy = plain_proxy

    def addressed(self, head: h11.Request) -> h11.Request:
        """The client's own head, since it is signed. Only a proxy for plain HTTP needs more."""
        if self._plain_proxy is None and head.http_version == b"1.1":
            return head
        target, headers = head.target, head.headers.raw_items()
        if self._plain_proxy:
            target, headers = f"http://{self._target}".encode() + target, headers + self._plain_proxy.headers
        return h11.Request(method=head.method, target=target, headers=headers)


class Dialer:
    def __init__(self, proxies: UserProxies, context: ssl.SSLContext) -> None:
        self._proxies = proxies
        self._context = context

    async def tunnel(self, target: Address) -> Streams:
        """Bytes to and from `target`, for a client that brings its own TLS."""
        return await self._dial(target, self._proxies.choose(target), with_tls=False)

    async def open(self, target: Address) -> Upstream:
        proxy = self._proxies.choose(target)
        streams = await self._dial(target, proxy, with_tls=target.is_tls)
        return Upstream(streams, target, None if target.is_tls else proxy)

    async def _dial(self, target: Address, proxy: UserProxy | None, with_tls: bool) -> Streams:
        first = proxy.address if proxy else target
        context = self._context if proxy and first.is_tls else None
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(
                    first.host, first.port, ssl=context, limit=CHUNK, happy_eyeballs_delay=0.25
                )
                try:
                    if proxy and target.is_tls:
                        await _ask_for_tunnel((reader, writer), proxy, target)
                    if with_tls:
                        await writer.start_tls(self._context, server_hostname=target.host)
                except BaseException:
                    writer.close()
                    raise
        except ssl.SSLCertVerificationError as error:
            hint = "If a private CA signed it, name that CA's file in AWS_CA_BUNDLE"
            raise ConnectionLost(f"its certificate is not trusted ({describe(error)}). {hint}") from None
        except OSError as error:
            raise ConnectionLost(
                describe(error) + (f" (through the proxy at {first})" if proxy else "")
            ) from None
        return reader, writer


async def _ask_for_tunnel(streams: Streams, proxy: UserProxy, target: Address) -> None:
    reader, writer = streams
    http, authority = h11.Connection(h11.CLIENT), str(target).encode()
    request = h11.Request(method="CONNECT", target=authority, headers=[(b"Host", authority), *proxy.headers])
    writer.write(http.send(request))
    try:
        # No further than the head: what follows belongs to the tunnel.
        http.receive_data(await reader.readuntil(b"\r\n\r\n"))
        reply = http.next_event()
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, h11.RemoteProtocolError):
        reply = h11.ConnectionClosed()
    if not isinstance(reply, h11.Response):
        raise ConnectionLost(f"the proxy at {proxy.address} did not answer in HTTP")
    if reply.status_code >= 300:
        raise ConnectionLost(f"the proxy at {proxy.address} answered {reply.status_code}")

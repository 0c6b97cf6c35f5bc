"""A stand-in for AWS over TLS, a user's proxy that leads only there, and the gate between them."""

import asyncio
import selectors
import socket
import ssl
import threading
from collections import namedtuple
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.config import Config

from guardian.aws.sessions import new_session
from guardian.gate.proxy.authority import Authority
from guardian.gate.proxy.server import Proxy

SERVICES = ("iam", "lambda", "sagemaker", "eks", "ec2", "ecr", "autoscaling")
PATIENCE = 10

Received = namedtuple("Received", "method target headers body port")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def finish_request(self, request, address):
        with suppress(OSError, ValueError), self._secured(request) as secured:
            super().finish_request(secured, address)

    def _secured(self, request):
        if self.tls is None:
            return request
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = lambda tls, name, _: setattr(
            tls, "context", self.tls.context_for(name or "127.0.0.1")
        )
        return context.wrap_socket(request, server_side=True)

    def stop(self):
        self.shutdown()
        self.server_close()


class FakeAws(_Server):
    """Answers for any host with `answer(received) -> (status, headers, body)`. None hangs up."""

    def __init__(self, tls=None):
        super().__init__(_AwsHandler, tls)
        self.received = []
        self.reply(b"{}")

    def reply(self, body, status=200, headers=None):
        self.answer = lambda _: (status, headers or {}, body)

    def lead_to(self, shim):
        def answer(received):
            status, headers, body = shim._answer(*received[:4])
            framing = ("content-length", "connection", "transfer-encoding")
            kept = {name: value for name, value in headers if name.lower() not in framing}
            return status, kept, b"" if status == 204 else body

        self.answer = answer


class _AwsHandler(_Handler):
    def _serve(self):
        received = Received(self.command, self.path, self.headers, self._body(), self.client_address[1])
        self.server.received.append(received)
        answer = self.server.answer(received)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        while self.rfile.readline().strip():
            pass
        return body

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = _serve


class UsersProxy(_Server):
    """Whatever host is asked for, the tunnel ends at `aws`."""

    def __init__(self, aws, tls=None):
        super().__init__(_ProxyHandler, tls)
        self.aws = aws
        self.asked = []
        self.status = 200


class _ProxyHandler(_Handler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_response_only(self.server.status)
        self.end_headers()
        self.wfile.flush()
        self.close_connection = True
        with (
            socket.create_connection(self.server.aws.server_address) as far,
            selectors.DefaultSelector() as ready,
        ):
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            other = {far: self.connection, self.connection: far}
            for end in other:  # select() takes no descriptor over 1023, which a long test run reaches.
                ready.register(end, selectors.EVENT_READ)
            while self.server.status == 200:
                source = ready.select()[0][0].fileobj
                if not (data := source.recv(2**16)):
                    return
                other[source].sendall(data)


class ToyJudge:
    """Wants everything but reads and invocations, and asks `decide`."""

    def __init__(self):
        self.asked, self.told, self.regions, self.accounts = [], [], [], {}
        self.was_asked, self.was_told = threading.Event(), threading.Event()

    def wants(self, service, operation):
        return not operation.startswith(("Get", "List", "Describe", "Invoke"))

    def note_region(self, service, region):
        self.regions.append((service, region))

    def note_account(self, access_key_id, account):
        self.accounts[access_key_id] = account

    async def decide(self, call):
        return None

    async def before(self, call):
        self.asked.append(call)
        self.was_asked.set()
        return await self.decide(call)

    async def after(self, call):
        await asyncio.sleep(0.002)  # A client that was answered too soon would find nothing here.
        self.told.append(call)
        self.was_told.set()


class Gate:
    """The proxy, on a loop in a thread of its own."""

    def __init__(self, judge, environ, directory, services=SERVICES):
        self.proxy = Proxy(judge, services, environ)
        self.bundle = directory / "gate.pem"
        self.bundle.write_text(self.proxy.bundle.partition("-----\n-----")[0] + "-----\n")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self.proxy.__aenter__())

    def client(self, service, **options):
        """It trusts only the gate's authority unless told otherwise, so success proves TLS was opened."""
        return client(service, self.proxy.url, **{"verify": str(self.bundle), **options})

    def connect(self, host=None):
        """A socket to the proxy; or, given a host, TLS to that host through it."""
        raw = socket.create_connection(("127.0.0.1", int(self.proxy.url.rpartition(":")[2])), PATIENCE)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if host is None:
            return raw
        raw.sendall(f"CONNECT {host}:443 HTTP/1.1\r\nHost: {host}:443\r\n\r\n".encode())
        assert raw.recv(1024).startswith(b"HTTP/1.1 200")
        context = ssl.create_default_context(cafile=self.bundle)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(["h2", "http/1.1"])
        return context.wrap_socket(raw, server_hostname=host)

    def stop(self):
        if not self._loop.is_closed():
            self._run(self.proxy.__aexit__())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)


def client(service, proxy_url=None, region="eu-west-1", config=None, key="KEYID", **options):
    settings = {"retries": {"total_max_attempts": 1}, "read_timeout": PATIENCE, **(config or {})}
    return _session().create_client(
        service,
        region,
        aws_access_key_id=key,
        aws_secret_access_key="testing",
        config=Config(proxies={"https": proxy_url} if proxy_url else {}, **settings),
        **options,
    )


def new_authority(directory):
    authority, path = Authority(), directory / "aws.pem"
    path.write_text(authority.certificate)
    return authority, str(path)


@cache
def _session():
    return new_session()

"""moto on 127.0.0.1, in a thread of the test process."""

import io
import json
import sys
import threading
import zipfile
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ACCOUNT = "111122223333"
REGION = "eu-west-1"


class Server:
    """Serves `answer(method, target, headers, body) -> (status, headers, body)` on loopback."""

    def __init__(self, answer, port=0):
        self._server = _Listener(("127.0.0.1", port), _Handler)
        self._server.answer = answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        # A client that gives up on a slow reply and retries is no fault, and tests read standard error.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        status, headers, body = self.server.answer(self.command, self.path, self.headers, self._body())
        self.send_response_only(status)
        framing = {"connection", "transfer-encoding"} | (
            set() if self.command == "HEAD" else {"content-length"}
        )
        for name, value in headers:
            if name.lower() not in framing:
                self.send_header(name, value)
        has_body = self.command != "HEAD" and status not in (204, 304)
        if has_body:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if has_body:
            self.wfile.write(body)

    def _body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size + 2)[:-2]
        while self.rfile.readline().strip():
            pass
        return body

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = _serve


class Emulator:
    """An endpoint, with SDK clients that are cached for the whole test run."""

    url: str

    def client(self, service, region=REGION):
        from botocore.config import Config

        if (self.url, service, region) not in _clients:
            _clients[self.url, service, region] = session().create_client(
                service,
                region,
                endpoint_url=self.url,
                aws_access_key_id="testing",
                aws_secret_access_key="testing",
                # Invoking the sweep on a busy machine can outlast botocore's minute.
                config=Config(retries={"total_max_attempts": 1}, read_timeout=240),
            )
        return _clients[self.url, service, region]


_clients = {}


@cache
def session():
    from guardian.aws.sessions import new_session

    return new_session()


class Moto(Emulator):
    def __init__(self, port=0):
        from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

        self._app = DomainDispatcherApplication(create_backend_app)
        # Otherwise moto lists its own folders for every request.
        self._app.get_backend_for_host = cache(self._app.get_backend_for_host)
        self._lock = threading.Lock()  # moto's DynamoDB loses writes under threads.
        self._server = Server(self._answer, port)
        self.url = self._server.url

    def reset(self):
        self._answer("POST", "/moto-api/reset", {}, b"")

    def stop(self):
        self._server.stop()

    def _answer(self, method, target, headers, body):
        from werkzeug.test import EnvironBuilder, run_wsgi_app

        kept = [(name, value) for name, value in headers.items() if name.lower() != "transfer-encoding"]
        request = EnvironBuilder(target, self.url, method=method, headers=kept, data=body)
        with self._lock:
            try:
                chunks, status, reply_headers = run_wsgi_app(self._app, request.get_environ(), buffered=True)
            except Exception as error:  # moto's own server answers these with such a page too.
                return 500, [("Content-Type", "text/html")], f"<!doctype html>{error!r}".encode()
        return int(status[:3]), list(reply_headers), b"".join(chunks)


def create_table(client, name="guardian"):
    """The table as the stack makes it."""
    from guardian.store.dynamo_items import INDEX_KEYS, PARTITION_KEY, SORT_KEY

    def schema(pk, sk):
        return [{"AttributeName": pk, "KeyType": "HASH"}, {"AttributeName": sk, "KeyType": "RANGE"}]

    keys = [PARTITION_KEY, SORT_KEY, *(name for pair in INDEX_KEYS.values() for name in pair)]
    client.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        KeySchema=schema(PARTITION_KEY, SORT_KEY),
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        GlobalSecondaryIndexes=[
            {"IndexName": index, "KeySchema": schema(*pair), "Projection": {"ProjectionType": "ALL"}}
            for index, pair in INDEX_KEYS.items()
        ],
    )
    return name


def install(emulator, region=REGION):
    """Make the stack's table, topic, queues and parameter. The functions are only named."""
    from guardian import __version__
    from guardian.aws.install import PARAMETER, Install
    from guardian.store.codec import encode

    def queue(name):
        return emulator.client("sqs", region).create_queue(QueueName=name)["QueueUrl"]

    made = Install(
        home_region=region,
        version=__version__,
        table=create_table(emulator.client("dynamodb", region)),
        topic_arn=emulator.client("sns", region).create_topic(Name="guardian")["TopicArn"],
        queue_url=queue("guardian-events"),
        dead_letter_queue_url=queue("guardian-dead-letters"),
        wake_queue_url=queue("guardian-wake"),
        bus_name="guardian",
        functions={"ingest": "guardian-ingest"},
    )
    emulator.client("ssm", region).put_parameter(Name=PARAMETER, Type="String", Value=encode(made))
    return made


def deploy_settings(emulator, made, settings):
    """Make the ingest function of `install`, so that `deployed_settings` finds these."""
    from guardian.aws.install import INGEST, SETTINGS_VARIABLE
    from guardian.settings import to_json

    variables = {SETTINGS_VARIABLE: to_json(settings)}
    create_function(
        emulator, made.functions[INGEST], region=made.home_region, Environment={"Variables": variables}
    )


def create_role(emulator, name, service="lambda"):
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": f"{service}.amazonaws.com"},
        "Action": "sts:AssumeRole",
    }
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    return emulator.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]


def create_function(emulator, name, role=None, region=REGION, **options):
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("index.py", "def handler(event, context): pass")
    return emulator.client("lambda", region).create_function(
        FunctionName=name,
        Role=role or create_role(emulator, name),
        Runtime="python3.13",
        Handler="index.handler",
        Code={"ZipFile": code.getvalue()},
        **options,
    )

"""Bytes cross the gate unchanged, to the right place, over verified TLS."""

import base64
import http.client
import threading

import pytest
from botocore.exceptions import ClientError, SSLError

from guardian.gate.proxy.addresses import Address, UserProxies
from guardian.gate.proxy.server import Proxy
from guardian.model.errors import GuardianError
from testkit import rig

LAMBDA = "lambda.eu-west-1.amazonaws.com"
INVOKE = "/2015-03-31/functions/api/invocations"
PUBLISH = "/2015-03-31/functions/api/versions"


def read_reply(connection, method="POST"):
    reply = http.client.HTTPResponse(connection, method=method)
    reply.begin()
    return reply.status, reply.read()


def test_signed_bytes_arrive_unchanged_on_one_kept_connection(gate, aws):
    client, sent = gate.client("lambda"), []
    client.meta.events.register("before-send", lambda request, **_: sent.append(request))
    client.update_alias(FunctionName="arn:aws:lambda:eu-west-1:111122223333:function:a", Name="live")
    client.invoke(FunctionName="api", Qualifier="$LATEST", Payload=bytes(range(256)) * 8000)

    for request, received in zip(sent, aws.received, strict=True):
        assert (f"https://{received.headers['Host']}{received.target}", received.body) == (
            request.url,
            request.body,
        )
        for name, value in request.headers.items():
            assert (name, value if isinstance(value, str) else value.decode()) in received.headers.items()
    assert len({each.port for each in aws.received}) == 1


def test_other_hosts_are_tunnelled(gate, aws, judge):
    runtime = gate.client("sagemaker-runtime", verify=aws.bundle)
    aws.reply(b"y" * 2_000_000)
    assert runtime.invoke_endpoint(EndpointName="e", Body=b"x" * 2_000_000)["Body"].read() == b"y" * 2_000_000
    assert aws.received[0].body == b"x" * 2_000_000
    assert judge.regions == []


def test_only_http_1_1_is_offered(gate):
    with gate.connect(LAMBDA) as connection:
        assert connection.selected_alpn_protocol() == "http/1.1"


@pytest.mark.parametrize("path", [INVOKE, PUBLISH])
def test_a_chunked_body_is_asked_for_once(gate, aws, path):
    with gate.connect(LAMBDA) as connection:
        head = (
            f"POST {path} HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        connection.sendall(head.encode())
        assert connection.recv(1024) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"1\r\n{\r\n1\r\n}\r\n0\r\n\r\n")
        assert connection.recv(1024).startswith(b"HTTP/1.1 200")
    assert aws.received[0].body == b"{}"


def test_a_reply_is_streamed_before_it_ends(gate, aws):
    aws.reply(b"first", headers={"Content-Length": 1000})
    with gate.connect(LAMBDA) as connection, connection.makefile("rb") as stream:
        connection.sendall(f"POST {INVOKE} HTTP/1.1\r\nHost: h\r\n\r\n".encode())
        while stream.readline().strip():
            pass
        assert stream.read(5) == b"first"


def test_pipelined_requests_are_each_judged(gate, aws, judge):
    request = f"POST {PUBLISH} HTTP/1.1\r\nHost: h\r\n".encode()
    with gate.connect(LAMBDA) as connection, connection.makefile("rb") as stream:
        connection.sendall(request + b"\r\n" + request + b"Connection: close\r\n\r\n")
        assert stream.read().count(b"HTTP/1.1 200") == 2
    assert [each.region for each in judge.told] == ["eu-west-1"] * 2


def test_the_client_keeps_its_connection_when_the_upstream_does_not(gate, aws):
    aws.reply(b"{}", headers={"Connection": "close"})
    with gate.connect(LAMBDA) as connection:
        for path in (INVOKE, PUBLISH, INVOKE):
            connection.sendall(f"POST {path} HTTP/1.1\r\nHost: h\r\n\r\n".encode())
            assert read_reply(connection) == (200, b"{}")


def test_many_calls_can_be_under_way_at_once(gate, aws):
    together = threading.Barrier(12, timeout=rig.PATIENCE)
    aws.answer = lambda _: (together.wait(), (200, {}, b"{}"))[1]
    connections = [gate.connect(LAMBDA) for _ in range(together.parties)]
    for connection in connections:
        connection.sendall(f"POST {PUBLISH} HTTP/1.1\r\nHost: h\r\n\r\n".encode())
    for connection in connections:
        with connection:
            assert read_reply(connection) == (200, b"{}")


def test_an_untrusted_upstream_is_sent_nothing(open_gate, aws):
    with pytest.raises(ClientError, match=r"certificate is not trusted.*AWS_CA_BUNDLE"):
        open_gate(AWS_CA_BUNDLE="").client("lambda").list_functions()
    assert aws.received == []


def test_a_certificate_for_another_host_is_not_accepted(gate, aws):
    other = aws.tls.context_for("other.example")
    aws.tls.context_for = lambda _: other
    with pytest.raises(ClientError, match="mismatch"):
        gate.client("lambda").list_functions()


def test_a_client_that_does_not_trust_the_gate_is_explained(gate, aws, caplog):
    with pytest.raises(SSLError):
        gate.client("lambda", verify=aws.bundle).list_functions()
    gate.client("lambda").list_functions()
    assert f"broke off TLS with the gate for {LAMBDA}" in caplog.text


def test_the_profiles_bundle_is_honoured(open_gate, aws, tmp_path):
    (tmp_path / "config").write_text(f"[profile ci]\nca_bundle = {aws.bundle}\n")
    gate = open_gate(AWS_CA_BUNDLE="", AWS_PROFILE="ci", AWS_CONFIG_FILE=str(tmp_path / "config"))
    gate.client("lambda").list_functions()
    assert aws.tls.certificate in gate.proxy.bundle


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_users_proxy_gets_its_credentials_and_aws_does_not(open_gate, started, aws, scheme):
    proxy = started(rig.UsersProxy(aws, aws.tls if scheme == "https" else None))
    gate = open_gate(https_proxy=proxy.url.replace("://", "://me:p%40ss@"))
    gate.client("lambda").list_functions()
    gate.client("sqs", verify=aws.bundle).list_queues()
    basic = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert proxy.asked == [(f"{LAMBDA}:443", basic), ("sqs.eu-west-1.amazonaws.com:443", basic)]
    assert not any("Proxy-Authorization" in each.headers for each in aws.received)


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("*", LAMBDA, True),
        ("a.example, .AmazonAWS.com", LAMBDA, True),
        ("*.amazonaws.com:443", LAMBDA, True),
        ("amazonaws.com:8443", LAMBDA, False),
        ("aws.com", LAMBDA, False),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("", "localhost", True),
    ],
)
def test_the_gate_obeys_the_users_no_proxy(no_proxy, host, is_direct):
    proxies = UserProxies({"HTTPS_PROXY": "proxy.example:3128", "NO_PROXY": no_proxy})
    assert (proxies.choose(Address(host, 443, True)) is None) == is_direct


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS_PROXY", "socks5://me:planted@proxy.example"),
        ("AWS_ENDPOINT_URL", "localhost:4566"),
        ("AWS_ENDPOINT_URL_IAM", "http://127.0.0.1:port"),
        ("AWS_CA_BUNDLE", "no-such-file.pem"),
    ],
)
def test_a_setting_of_no_use_is_named(judge, environ, name, value):
    with pytest.raises(GuardianError, match=name) as raised:
        Proxy(judge, ["iam"], environ | {name: value})
    assert "planted" not in str(raised.value)


def test_an_endpoint_gets_every_services_calls(open_gate, started, aws, judge):
    emulator = started(rig.FakeAws())
    gate = open_gate(AWS_ENDPOINT_URL=f"{emulator.url}/base/", AWS_ENDPOINT_URL_SAGEMAKER=aws.url)
    everything, sagemaker, _ = gate.proxy.endpoint_urls.values()

    rig.client("lambda", endpoint_url=everything).delete_function(FunctionName="api")
    emulator.reply(b"")
    rig.client("s3", endpoint_url=everything).put_object(Bucket="clusters", Key="k", Body=b"x")
    rig.client("sagemaker", endpoint_url=sagemaker).delete_model(ModelName="m")

    assert [each.target for each in emulator.received] == [
        "/base/2015-03-31/functions/api",
        "/base/clusters/k",
    ]
    assert len(aws.received) == 1
    assert [each.name for each in judge.told] == ["DeleteFunction", "DeleteModel"]


def test_a_client_that_ignores_the_endpoint_still_goes_nowhere_else(open_gate, started, users_proxy, judge):
    emulator = started(rig.FakeAws())
    gate = open_gate(AWS_ENDPOINT_URL=emulator.url)
    gate.client("lambda").delete_function(FunctionName="api")
    gate.client("sqs").list_queues()
    assert (len(emulator.received), len(judge.told), users_proxy.asked) == (2, 1, [])


def test_a_remote_tls_endpoint_keeps_its_signed_name(open_gate, aws, judge):
    gate = open_gate(AWS_ENDPOINT_URL_LAMBDA="https://private.example")
    gate.client("lambda", endpoint_url="https://private.example").delete_function(FunctionName="api")
    assert gate.proxy.endpoint_urls == {}
    assert (aws.received[0].headers["Host"], judge.told[0].name) == ("private.example", "DeleteFunction")


def test_a_plain_endpoint_is_reached_through_the_users_http_proxy(open_gate, started):
    proxy = started(rig.FakeAws())
    gate = open_gate(AWS_ENDPOINT_URL="http://emulator.example:4566", HTTP_PROXY=proxy.url)
    rig.client("eks", endpoint_url=gate.proxy.endpoint_urls["AWS_ENDPOINT_URL"]).list_clusters()
    assert proxy.received[0].target == "http://emulator.example:4566/clusters"


def test_a_spare_connection_that_is_dropped_is_not_blamed_on_a_ca_bundle(gate, caplog):
    client = gate.client("lambda")
    client.list_functions()
    with gate.connect() as spare:
        spare.sendall(f"CONNECT {LAMBDA}:443 HTTP/1.1\r\nHost: {LAMBDA}:443\r\n\r\n".encode())
        assert spare.recv(1024).startswith(b"HTTP/1.1 200")
    client.list_functions()
    assert "broke off TLS" not in caplog.text
